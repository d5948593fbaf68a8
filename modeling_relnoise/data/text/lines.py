"""Telling a line that was wrapped from one that is complete."""

import re
from collections.abc import Iterable, Iterator, Sequence

MAX_PARAGRAPH_CHARACTERS = 100_000
CLOSING_QUOTES = "\"'”’»」』"
# Shares of a paragraph's lines.
MOSTLY, NEARLY_ALL = 0.6, 0.9

_SENTENCE_END = rf"[.!?。！？][{CLOSING_QUOTES})]*"
_ENDS_A_SENTENCE = re.compile(rf"{_SENTENCE_END}$")
_GOES_ON_AFTER_A_SENTENCE = re.compile(r"[a-z]{3}[.!?] +[A-Z]|[。！？].")
_CANNOT_END = re.compile(r"(?:[,，、(-]|\b(?:an?|the|of|in|at|to|by|for|from|with|and|or))$")
_FIRST_WORD = re.compile(r"[!-\u024f]+|.")


def passages(lines: Iterable[str]) -> Iterator[str]:
    """The text, cut at blank lines and at each line break that is no mere wrap. The lines must keep their endings."""
    for paragraph in _paragraphs(lines):
        start = 0
        for end, wraps in enumerate([*_wraps([line.rstrip() for line in paragraph]), False], 1):
            if not wraps:
                yield "".join(paragraph[start:end])
                start = end


def _paragraphs(lines: Iterable[str]) -> Iterator[list[str]]:
    """A blank line is a paragraph of its own."""
    paragraph: list[str] = []
    size = 0
    for line in lines:
        blank = not line.strip()
        long = size > MAX_PARAGRAPH_CHARACTERS and _ENDS_A_SENTENCE.search(paragraph[-1].rstrip()[-8:])
        if paragraph and (blank or long or size > 2 * MAX_PARAGRAPH_CHARACTERS):
            yield paragraph
            paragraph, size = [], 0
        if blank:
            yield [line]
        else:
            paragraph.append(line)
            size += len(line)
    if paragraph:
        yield paragraph


def _wraps(lines: Sequence[str]) -> Iterator[bool]:
    """For each line but the last, whether the next goes on from it."""
    if len(lines) < 2:
        return
    width = max(map(len, lines))
    following = [line.lstrip() for line in lines[1:]]
    next_words = [_FIRST_WORD.findall(after[:100])[0] for after in following]
    full = [len(line) + 1 + len(word) > width for line, word in zip(lines, next_words, strict=False)]
    ended = [bool(_ENDS_A_SENTENCE.search(line[-8:])) for line in lines]
    # In text that has no capitals, a small letter says nothing.
    has_capitals = not all(line.islower() for line in lines)
    small = [has_capitals and after[0].islower() for after in following]
    prose = any(ended) or any(map(_GOES_ON_AFTER_A_SENTENCE.search, lines))
    # A list has lines of like length too, but stops at the end of none of them, or of all.
    listed = sum(ended[:-1]) >= NEARLY_ALL * len(full) or not (ended[-1] or (prose and any(small)))
    wrapped = not listed and sum(full) >= MOSTLY * len(full)
    for line, is_full, is_ended, next_is_small in zip(lines, full, ended, small, strict=False):
        if is_ended:
            # The stop may be an abbreviation's, which is for the sentence splitter to say.
            yield is_full and (wrapped or not next_is_small)
        else:
            unfinished = _CANNOT_END.search(line[-8:]) or _GOES_ON_AFTER_A_SENTENCE.search(line)
            yield bool(unfinished or (is_full and wrapped) or (next_is_small and (wrapped or ended[-1])))
