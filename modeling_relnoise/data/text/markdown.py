"""Hiding Markdown's marks from a model."""

import re
from collections.abc import Sequence

from modeling_relnoise.data.text.windows import Mention

_MARKS = re.compile(
    r"^(?:#+|>|[-+*])(?= )"  # a heading, a quotation or an item
    r"|[*`]+|~~|(?<!\w)_+|_+(?!\w)"  # emphasis and code
    r"|!?\[(?=[^\]]{0,300}\]\()|\]\([^)]{0,2000}\)"  # a link's brackets and its address
)


def is_markdown(source: str) -> bool:
    return source.lower().endswith((".md", ".md.gz"))


def without_marks(text: str, mentions: Sequence[Mention]) -> str:
    """With spaces in their place, so that offsets stay right. A mark that touches the inside of a name stays."""

    def blanked(mark: re.Match) -> str:
        in_name = any(each.start < mark.end() and mark.start() < each.end for each in mentions)
        return mark[0] if in_name else " " * len(mark[0])

    return _MARKS.sub(blanked, text)
