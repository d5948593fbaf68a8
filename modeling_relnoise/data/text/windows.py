"""The pairs of entities in a document, each in the one sentence or the two neighbouring ones that hold it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, permutations
from typing import NamedTuple

from modeling_relnoise.data.text.segmentation import Sentence
from modeling_relnoise.models.schema import Entity

Pair = tuple[int, int]


class Mention(NamedTuple):
    """Mentions of one entity share a `key`. `name` is the entity's, and `listed` its key in a table of facts."""

    start: int
    end: int
    type: str | None = None
    id: str | None = None
    name: str = ""
    key: str = ""
    listed: str | None = None
    # The table has several entities of this name, and nothing tells which is meant.
    ambiguous: bool = False
    annotated: bool = False

    def shifted(self, by: int) -> "Mention":
        return Mention(self.start + by, self.end + by, *self[2:])

    def entity(self) -> Entity:
        return {"start": self.start, "end": self.end, "type": self.type, "id": self.id}


class Window(NamedTuple):
    """`text` starts at `offset` in its document. It is two sentences if `across`. `pairs` index `mentions`."""

    text: str
    offset: int
    mentions: Sequence[Mention]
    pairs: list[Pair]
    across: bool = False


def sentence_windows(sentences: Sequence[Sentence], mentions: Sequence[Sequence[Mention]]) -> Iterator[Window]:
    """Each sentence that names two entities, with every ordered pair of their mentions."""
    for sentence, own in zip(sentences, mentions, strict=True):
        if len(own) > 1 and (pairs := distinct_pairs(own)):
            yield Window(sentence.text, sentence.offset, own, pairs)


def neighbour_windows(sentences: Sequence[Sentence], mentions: Sequence[Sequence[Mention]]) -> Iterator[Window]:
    """Each two neighbouring sentences, with the closest mentions of the entities that share no sentence at all."""
    if len(sentences) < 2:
        return
    together = {(one.key, other.key) for own in mentions for one in own for other in own}
    for (first, early), (second, late) in pairwise(zip(sentences, mentions, strict=True)):
        if not early or not late or second.gap is None:
            continue
        lasts = {mention.key: place for place, mention in enumerate(early)}
        firsts = {mention.key: place for place, mention in reversed(list(enumerate(late, len(early))))}
        onward = [(lasts[one], firsts[other]) for one in lasts for other in firsts if (one, other) not in together]
        if onward:
            joined = [*early, *(mention.shifted(second.offset - first.offset) for mention in late)]
            pairs = sorted([*onward, *((tail, head) for head, tail in onward)])
            yield Window(first.text + second.gap + second.text, first.offset, joined, pairs, across=True)


def distinct_pairs(mentions: Sequence[Mention]) -> list[Pair]:
    """The ordered pairs of mentions that differ in entity and in place."""
    return [
        (head, tail)
        for (head, one), (tail, other) in permutations(enumerate(mentions), 2)
        if one.key != other.key and (one.start != other.start or one.end != other.end)
    ]


def closest_pairs(mentions: Sequence[Mention], pairs: list[Pair]) -> list[Pair]:
    """For each ordered pair of entities, only its two closest mentions."""
    if len({mention.key for mention in mentions}) == len(mentions):
        return pairs

    def gap(pair: Pair) -> int:
        head, tail = mentions[pair[0]], mentions[pair[1]]
        return max(tail.start - head.end, head.start - tail.end)

    closest: dict[tuple[str, str], Pair] = {}
    for head, tail in sorted(pairs, key=gap):
        closest.setdefault((mentions[head].key, mentions[tail].key), (head, tail))
    return sorted(closest.values())
