"""Hiding Markdown's marks from a model."""

import re

from modeling_relnoise.data.text.windows import Window

_ADDRESS = re.compile(r"\]\([^)]{0,2000}\)")
_MARKS = re.compile(
    r"^(?:#+|>|[-+*])(?= )"  # a heading, a quotation or an item
    r"|`+|~~|(?<!\w)[*_]+|[*_]+(?!\w)"  # code and emphasis
    r"|!?\[(?=[^\]]{0,300}\]\()"  # the opening of a link
)


def is_markdown(source: str) -> bool:
    return source.lower().endswith((".md", ".md.gz"))


def pairs_in_prose(window: Window) -> Window:
    """Without the pairs that have a name inside a link's address."""
    addresses = [found.span() for found in _ADDRESS.finditer(window.text)]
    hidden = [any(start <= each.start < end for start, end in addresses) for each in window.mentions]
    return window._replace(pairs=[(head, tail) for head, tail in window.pairs if not hidden[head] and not hidden[tail]])


def without_marks(window: Window) -> Window:
    """With spaces in their place, so that offsets stay right. A mark inside a name stays."""

    def blanked(mark: re.Match) -> str:
        in_name = any(each.start < mark.end() and mark.start() < each.end for each in window.mentions)
        return mark[0] if in_name else " " * len(mark[0])

    text = _MARKS.sub(blanked, window.text)
    return window._replace(text=_ADDRESS.sub(lambda address: " " * len(address[0]), text))
