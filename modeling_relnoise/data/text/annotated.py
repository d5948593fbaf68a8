"""A document that comes with its entities and relations, whatever its format."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from modeling_relnoise.data.tables import cell_text
from modeling_relnoise.data.text.segmentation import Sentence, split_sentences
from modeling_relnoise.data.text.windows import Mention
from modeling_relnoise.models.fields import Row
from modeling_relnoise.models.names import canonical_label, keyword
from modeling_relnoise.models.schema import Entity, Relation

ID_KEYS = ("document_id", "doc_id", "doc_key", "pmid", "id")


class Annotated(NamedTuple):
    """A text of any length.

    Attributes:
        relations: between `entities`, by index.
        id: the document's, if its file gives one.
        by_id: whether a relation holds of its two entities' ids, wherever those are mentioned.
        starts: where each sentence starts, if the file says.
        accepted: false for a row that nobody has annotated, or that was turned down. It gives no labels.
    """

    text: str
    entities: Sequence[Entity] = ()
    relations: Sequence[Relation] = ()
    id: str | None = None
    by_id: bool = False
    starts: Sequence[int] | None = None
    accepted: bool = True

    def sentences(self) -> list[Sentence]:
        """None ends inside an entity."""
        found = list(split_sentences(self.text.splitlines(keepends=True))) if self.starts is None else []
        parted = {sentence.offset for sentence in found if sentence.gap is None}
        inside = {at for entity in self.entities for at in range(entity["start"] + 1, entity["end"])}
        starts = sorted({0, *(self.starts or (sentence.offset for sentence in found))} - inside)
        sentences: list[Sentence] = []
        end = 0
        for start, stop in pairwise([*starts, len(self.text)]):
            if text := self.text[start:stop].strip():
                offset = self.text.index(text[0], start)
                sentences.append(Sentence(text, offset, None if offset in parted else self.text[end:offset]))
                end = offset + len(text)
        return sentences

    def placed(self, sentences: Sequence[Sentence]) -> list[list[tuple[int, Mention]]]:
        """For each sentence its entities in order, each after its index."""
        offsets = [sentence.offset for sentence in sentences]
        placed: list[list[tuple[int, Mention]]] = [[] for _ in sentences]
        for index, entity in sorted(enumerate(self.entities), key=lambda each: (each[1]["start"], each[1]["end"])):
            # A selection by mouse often takes in a space.
            written = self.text[entity["start"] : entity["end"]]
            name = written.strip()
            start = entity["start"] + written.index(name)
            at = bisect_right(offsets, start) - 1
            start -= offsets[at]
            mention = Mention(start, start + len(name), entity.get("type"), entity.get("id"), name, annotated=True)
            placed[at].append((index, mention))
        return placed


def relation(head: int, tail: int, label: str) -> Relation:
    return {"head": head, "tail": tail, "label": canonical_label(label)}


def document_id(row: Row) -> str | None:
    given = {keyword(str(key)): value for key, value in row.items() if isinstance(value, str | int | float)}
    return next((text for key in ID_KEYS if (text := cell_text(given.get(keyword(key))).strip())), None)
