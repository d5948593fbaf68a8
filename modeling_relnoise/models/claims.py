"""A relation between two mentions, put as a premise and a hypothesis."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from operator import itemgetter

from .mentions import Span

Claim = tuple[str, str]

# Words kept on each side of each entity. The rest of a sentence costs time and adds no accuracy.
CONTEXT_WORDS = 8

SLOT = re.compile(r"\{(head|tail)\}")
# Where a script has no spaces, two characters count as a word.
_WORD = re.compile(r"[\u0e00-\u0eff\u3000-\u9fff]{1,2}|[^\s\u0e00-\u0eff\u3000-\u9fff]{1,60}")
_BRACKET = re.compile(r"-([LR][RSC]B)-", re.IGNORECASE)
# Treebank tokenisation, as in TACRED and NYT, spells brackets out.
BRACKETS = {"LRB": "(", "RRB": ")", "LSB": "[", "RSB": "]", "LCB": "{", "RCB": "}"}


def excerpt(text: str, head: Span, tail: Span, context: int = CONTEXT_WORDS) -> str:
    """Both entities with `context` words on each side, joined by an ellipsis if they lie further apart."""
    words = [match.span() for match in _WORD.finditer(text)]

    def widened(start: int, end: int) -> Span:
        first = bisect_right(words, start, key=itemgetter(1))
        stop = bisect_left(words, end, key=itemgetter(0))
        kept = [(start, end), *words[max(first - context, 0) : stop + context]]
        return min(span[0] for span in kept), max(span[1] for span in kept)

    (start, gap_start), (gap_end, end) = sorted([widened(*head), widened(*tail)])
    if text[gap_start:gap_end].strip():
        premise = f"{text[start:gap_start].strip()} ... {text[gap_end:end].strip()}"
    else:
        premise = text[start : max(gap_start, end)].strip()
    return _BRACKET.sub(lambda match: BRACKETS[match[1].upper()], premise)


def filled(template: str, head: str, tail: str) -> str:
    """Fills in the names in one pass, so that any other braces stay text."""
    names = {"head": head, "tail": tail}
    return SLOT.sub(lambda slot: names[slot[1]], template)


def claims_of(text: str, head: Span, tail: Span, templates: Sequence[str]) -> list[Claim]:
    premise = excerpt(text, head, tail)
    return [(premise, filled(template, text[slice(*head)], text[slice(*tail)])) for template in templates]


def swapped(template: str) -> str:
    return filled(template, head="{tail}", tail="{head}")
