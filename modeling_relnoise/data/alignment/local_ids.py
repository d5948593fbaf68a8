"""Annotations may number their entities afresh in each document. Such ids say nothing about other documents."""

import logging
from collections.abc import Iterable

from modeling_relnoise.data.identity import MOST_ALIASES
from modeling_relnoise.data.text.windows import Mention
from modeling_relnoise.models.names import fold

logger = logging.getLogger(__name__)


class IdScope:
    """The first documents in which ids recur decide: they are local if they mostly come back under new names."""

    def __init__(self) -> None:
        self.is_local: bool | None = None
        self._names: dict[tuple, set[str]] = {}

    def judge(self, documents: Iterable[Iterable[Mention]]) -> None:
        if self.is_local is not None:
            return
        renamed = []
        for mentions in documents:
            for key, names in _names_by_id(mentions).items():
                folded = set(map(fold, names))
                if key in self._names:
                    renamed.append(not folded & self._names[key])
                self._names.setdefault(key, set()).update(folded)
        if renamed:
            self.is_local, self._names = sum(renamed) > MOST_ALIASES * len(renamed), {}
        if self.is_local:
            logger.info("Most entity ids stand for other names in other documents, so they count only within one.")


def without_local_ids(sentences: list[list[Mention]]) -> list[list[Mention]]:
    """A document's mentions of one id all take the longest of their names."""
    names = _names_by_id(mention for own in sentences for mention in own)

    def renamed(mention: Mention) -> Mention:
        if not (mention.annotated and mention.id):
            return mention
        return mention._replace(id=None, name=max(names[mention.type, mention.id], key=len))

    return [list(map(renamed, own)) for own in sentences]


def _names_by_id(mentions: Iterable[Mention]) -> dict[tuple, list[str]]:
    names: dict[tuple, list[str]] = {}
    for mention in mentions:
        if mention.annotated and mention.id:
            names.setdefault((mention.type, mention.id), []).append(mention.name)
    return names
