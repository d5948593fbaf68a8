"""Splitting a document into sentences, a few lines at a time."""

import re
from collections.abc import Iterable, Iterator

from sentencex import get_sentence_boundaries

MAX_SENTENCE_CHARACTERS = 2_000
_MAX_PASSAGE_CHARACTERS = 100_000

_CLOSING_QUOTES = "\"'”’»」』"
_LINE_ENDERS = tuple(".!?。！？" + _CLOSING_QUOTES)
_QUOTE_BUT_NOT_APOSTROPHE = re.compile(r"""["“”«»「」『』`'‘’](?<!\w['’](?=\w))""")
_TRAILING_QUOTES = re.compile(rf"(?: (?=''))?[{_CLOSING_QUOTES}]*")


def split_sentences(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Each sentence, after its offset in characters. The lines must keep their endings."""
    offset = 0
    for passage in _passages(lines):
        for start, end in _sentence_spans(passage):
            if text := passage[start:end].strip():
                yield offset + passage.index(text[0], start), text
        offset += len(passage)


def _passages(lines: Iterable[str]) -> Iterator[str]:
    """Join wrapped lines. A passage ends at a blank line, or with a line that ends like a sentence."""
    passage = ""
    for line in lines:
        passage += line
        content = line.rstrip()
        if not content or content.endswith(_LINE_ENDERS) or len(passage) > _MAX_PASSAGE_CHARACTERS:
            yield passage
            passage = ""
    if passage:
        yield passage


def _sentence_spans(passage: str) -> Iterator[tuple[int, int]]:
    # The splitter never cuts inside a quotation, so a stray quote would swallow a page. It also does not know "Ms.".
    masked = _QUOTE_BUT_NOT_APOSTROPHE.sub(" ", passage).replace("Ms.", "Mr.")
    start = 0
    for end in _sentence_ends(masked):
        if end > start and (quotes := _TRAILING_QUOTES.match(passage, end)):
            yield start, quotes.end()
            start = quotes.end()


def _sentence_ends(text: str) -> Iterator[int]:
    """Split a window at a time: the splitter's cost grows with the square of the length of non-ASCII text."""
    start = 0
    while True:
        window = text[start : start + MAX_SENTENCE_CHARACTERS]
        pieces = [each for each in get_sentence_boundaries("en", window) if each["text"].strip()]
        # The last piece may run on, so the next window starts with it.
        ends = [start + each["start_index"] + len(each["text"].rstrip()) for each in pieces[:-1]]
        yield from ends
        if start + len(window) == len(text):
            break
        if ends:
            start = ends[-1]
        else:
            last_space = window.rfind(" ", 1)
            start += last_space if last_space > 0 else len(window)
            yield start
    yield len(text)
