"""Splitting a document into sentences, a paragraph at a time."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sentencex import get_sentence_boundaries

from modeling_relnoise.data.text.lines import CLOSING_QUOTES, passages

# A longer sentence is read in pieces, which overlap so that no statement is cut in two.
MAX_SENTENCE_TOKENS = 1_000
OVERLAP_TOKENS = 100
# The splitter's cost grows with the square of the length of non-ASCII text, so it is shown this much at a time.
_WINDOW_CHARACTERS = 2_000

_TOKEN = re.compile(r"[A-Za-z0-9\u00c0-\u052f]{1,20}|\S")
_QUOTE_OR_LINE_BREAK = re.compile(r"""[\r\n"“”«»「」『』`'‘’](?<!\w['’](?=\w))""")
_TRAILING_QUOTES = re.compile(rf"(?: (?=''))?[{CLOSING_QUOTES}]*")


class Sentence(NamedTuple):
    """`text` starts `offset` characters into its document.

    `gap` is the white space since the sentence before, or None if that is not its neighbour in one paragraph.
    """

    text: str
    offset: int
    gap: str | None


def split_sentences(lines: Iterable[str]) -> Iterator[Sentence]:
    """The lines must keep their endings."""
    offset, gap = 0, None
    for passage in passages(lines):
        if passage.isspace():
            gap = None
        for start, end in _sentence_spans(passage):
            text = passage[start:end].strip()
            first = passage.index(text[0], start) if text else end
            gap = None if gap is None else gap + passage[start:first]
            if len(text) > MAX_SENTENCE_TOKENS and len(pieces := list(_pieces(text, offset + first))) > 1:
                yield from pieces
                gap = None
            elif text:
                yield Sentence(text, offset + first, gap)
                gap = passage[first + len(text) : end]
        offset += len(passage)


def _pieces(sentence: str, offset: int) -> Iterator[Sentence]:
    tokens = [match.span() for match in _TOKEN.finditer(sentence)]
    for first in range(0, max(len(tokens) - OVERLAP_TOKENS, 1), MAX_SENTENCE_TOKENS - OVERLAP_TOKENS):
        piece = tokens[first : first + MAX_SENTENCE_TOKENS]
        yield Sentence(sentence[piece[0][0] : piece[-1][1]], offset + piece[0][0], None)


def _sentence_spans(passage: str) -> Iterator[tuple[int, int]]:
    # The splitter never cuts inside a quotation, so a stray quote would swallow a page. It also does not know "Ms.".
    masked = _QUOTE_OR_LINE_BREAK.sub(" ", passage).replace("Ms.", "Mr.")
    start = 0
    for end in _sentence_ends(masked):
        if end > start and (quotes := _TRAILING_QUOTES.match(passage, end)):
            yield start, quotes.end()
            start = quotes.end()


def _sentence_ends(text: str) -> Iterator[int]:
    start = 0
    while True:
        window = text[start : start + _WINDOW_CHARACTERS]
        pieces = [each for each in get_sentence_boundaries("en", window) if each["text"].strip()]
        # The last piece may run on, so the next window starts with it, or else in its second half.
        ends = [start + each["start_index"] + len(each["text"].rstrip()) for each in pieces[:-1]]
        yield from ends
        if start + len(window) == len(text):
            break
        middle = len(window) // 2
        start = ends[-1] if ends else start + max(window.find(" ", middle), middle)
    yield len(text)
