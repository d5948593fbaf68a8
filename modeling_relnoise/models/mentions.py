"""Finding names in a sentence, for formats that give no offsets."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache

from .schema import InputError

Span = tuple[int, int]
MAX_MENTIONS = 200

# In these scripts no space marks the end of a name (Korean attaches its particles), so any position is a boundary.
_UNSPACED_SCRIPT = re.compile(r"\b(?:CJK|IDEOGRAPHIC|HIRAGANA|KATAKANA|HANGUL|THAI|LAO|KHMER|MYANMAR)\b")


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


def same_name(one: str, other: str) -> bool:
    """Whether two spellings differ at most in case, accents, spacing and punctuation."""
    return one.lower() == other.lower() or _letters(one) == _letters(other)


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, "".join(map(_fold, name))))


@cache
def _fold(character: str) -> str:
    return "".join(part for part in unicodedata.normalize("NFKD", character) if not _is_ignored(part)).casefold()


def _is_ignored(character: str) -> bool:
    if character.isspace() or character == "_" or unicodedata.category(character) == "Cf":
        return True
    # Latin letters with no ASCII base, such as ø, are missing from CoType's names altogether.
    latin = not character.isascii() and unicodedata.name(character, "").startswith("LATIN")
    return latin or "\u0300" <= character <= "\u036f"


@cache
def _is_letter(character: str) -> bool:
    return unicodedata.category(character)[0] in "LNM" and not _UNSPACED_SCRIPT.search(unicodedata.name(character, ""))


def _occurrences(text: str, name: str) -> Iterator[Span]:
    start = text.find(name) if name else -1
    while start >= 0:
        yield start, start + len(name)
        start = text.find(name, start + 1)


def _folded_occurrences(text: str, name: str) -> Iterator[Span]:
    pieces = list(map(_fold, text))
    origins = [index for index, piece in enumerate(pieces) for _ in piece]
    for first, last in _occurrences("".join(pieces), "".join(map(_fold, name))):
        start, end = origins[first], origins[last - 1] + 1
        # Letters and accents that fold to nothing still belong to the word.
        while start and not pieces[start - 1] and _is_letter(text[start - 1]):
            start -= 1
        while end < len(text) and not pieces[end] and _is_letter(text[end]):
            end += 1
        yield start, end


def _whole_words(text: str, spans: Iterable[Span]) -> list[Span]:
    def cuts_word(at: int) -> bool:
        return 0 < at < len(text) and _is_letter(text[at - 1]) and _is_letter(text[at])

    return [(start, end) for start, end in spans if not cuts_word(start) and not cuts_word(end)]


def _outside(spans: list[Span], claimed: list[Span]) -> list[Span]:
    return [(start, end) for start, end in spans if not any(start < stop and begin < end for begin, stop in claimed)]
