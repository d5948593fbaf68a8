"""Finding names in a sentence, for formats that give no offsets."""

from collections.abc import Iterable, Iterator

from .names import cuts_word, fold_loosely, is_letter
from .schema import InputError

Span = tuple[int, int]
MAX_MENTIONS = 200


def find_mentions(text: str, names: Iterable[str]) -> dict[str, list[Span]]:
    """Every whole-word mention of each name: as written or, failing that, ignoring case, accents and spacing.

    Longer names claim their text first. A shorter name is found inside a longer one only if it is nowhere else.
    """
    mentions: dict[str, list[Span]] = {}
    claimed: list[Span] = []
    for name in sorted(dict.fromkeys(names), key=len, reverse=True):
        exact = _whole_words(text, _occurrences(text, name))
        spans = _outside(exact, claimed)
        if not spans:
            loose = _whole_words(text, _folded_occurrences(text, name))
            spans = _outside(loose, claimed) or exact or loose
        if len(spans) > MAX_MENTIONS:
            raise InputError(f"{name!r} occurs over {MAX_MENTIONS} times; split the text into sentences")
        mentions[name] = spans
        claimed += spans
    return mentions


def closest_pair(heads: list[Span], tails: list[Span]) -> tuple[Span, Span]:
    """The two different mentions with the least text between them; the earliest on a tie."""

    def distance(pair: tuple[Span, Span]) -> tuple[bool, int]:
        head, tail = pair
        return head == tail, max(head[0], tail[0]) - min(head[1], tail[1])

    return min(((head, tail) for head in heads for tail in tails), key=distance)


def _occurrences(text: str, name: str) -> Iterator[Span]:
    start = text.find(name) if name else -1
    while start >= 0:
        yield start, start + len(name)
        start = text.find(name, start + 1)


def _folded_occurrences(text: str, name: str) -> Iterator[Span]:
    pieces = list(map(fold_loosely, text))
    origins = [index for index, piece in enumerate(pieces) for _ in piece]
    for first, last in _occurrences("".join(pieces), "".join(map(fold_loosely, name))):
        start, end = origins[first], origins[last - 1] + 1
        # Letters and accents that fold to nothing still belong to the word.
        while start and not pieces[start - 1] and is_letter(text[start - 1]):
            start -= 1
        while end < len(text) and not pieces[end] and is_letter(text[end]):
            end += 1
        yield start, end


def _whole_words(text: str, spans: Iterable[Span]) -> list[Span]:
    return [(start, end) for start, end in spans if not cuts_word(text, start) and not cuts_word(text, end)]


def _outside(spans: list[Span], claimed: list[Span]) -> list[Span]:
    return [span for span in spans if not any(overlap(span, other) for other in claimed)]


def overlap(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]
