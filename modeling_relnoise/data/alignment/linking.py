"""From documents to windows of text whose entities are found and told apart, for labelling and for extraction."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import NamedTuple

from modeling_relnoise.data.alignment.documents import Document
from modeling_relnoise.data.alignment.knowledge_base import KnowledgeBase
from modeling_relnoise.data.alignment.local_ids import IdScope, without_local_ids
from modeling_relnoise.data.alignment.matching import MAX_NAMES_IN_SENTENCE
from modeling_relnoise.data.alignment.short_names import with_short_names
from modeling_relnoise.data.text.segmentation import Sentence
from modeling_relnoise.data.text.windows import Mention, Window, neighbour_windows, sentence_windows
from modeling_relnoise.models.names import fold, type_group
from modeling_relnoise.models.schema import InputError

# Gives the mentions in each of some sentences.
EntityFinder = Callable[[list[str]], list[list[Mention]]]

# A longer document is linked in parts, so that memory stays flat.
PART_SENTENCES = 500
BATCH_SENTENCES = 2_000


class _Part(NamedTuple):
    document: Document
    sentences: list[Sentence]

    @property
    def content(self) -> object:
        """Without the rest of its document."""
        given = self.document.mentions
        own = given and {each.offset: given.get(each.offset, []) for each in self.sentences}
        return self.document._replace(sentences=self.sentences, mentions=own)


class TextBatch(NamedTuple):
    """Work that any process can do alone. With `local_ids`, an entity's id counts only within its document."""

    parts: list[_Part]
    local_ids: bool

    @property
    def size(self) -> int:
        return sum(len(part.sentences) for part in self.parts)

    @property
    def content(self) -> object:
        """All that its results depend on."""
        return self.local_ids, [part.content for part in self.parts]

    def split(self, size: int) -> Iterator["TextBatch"]:
        return (TextBatch(parts, self.local_ids) for parts in _batched(self.parts, size))


@dataclass
class Tally:
    """What linking has met."""

    sentences: int = 0
    lists_skipped: int = 0
    names: Counter[str] = field(default_factory=Counter)
    ambiguous_names: Counter[str] = field(default_factory=Counter)

    def add(self, other: "Tally") -> None:
        self.sentences += other.sentences
        self.lists_skipped += other.lists_skipped
        self.names.update(other.names)
        self.ambiguous_names.update(other.ambiguous_names)


@dataclass
class Linker:
    """Annotated mentions always count. Of other names that overlap, the longest wins, and then the first finder's.

    Attributes:
        kb: its names are looked for in the documents that are not annotated, and every mention is linked to it.
        finders: further sources of entities, for every document.
        fallback: one more for the documents that are not annotated.
        keep_ambiguous: whether to pair a name that belongs to several of the table's entities.
    """

    kb: KnowledgeBase | None = None
    finders: Sequence[EntityFinder] = ()
    fallback: EntityFinder | None = None
    keep_ambiguous: bool = True

    def batches(self, documents: Iterable[Document]) -> Iterator[TextBatch]:
        scope, empty, has_entities = IdScope(), True, bool(self.kb or self.finders or self.fallback)
        for parts in _batched(_parts_of(documents), BATCH_SENTENCES):
            empty, has_entities = False, has_entities or any(part.document.mentions is not None for part in parts)
            if not has_entities:
                raise InputError(
                    "this model needs to be given entities: add --entities, --kb, or --ner_model such as "
                    "dslim/bert-base-NER, or give annotated documents"
                )
            scope.judge(_annotated(part) for part in parts if part.document.mentions and not part.document.public_ids)
            yield TextBatch(parts, bool(scope.is_local))
        if empty:
            raise InputError("the documents hold no text")

    def link(self, batch: TextBatch, across: bool) -> tuple[list[tuple[Document, Window]], Tally]:
        """With `across`, there are windows of two neighbouring sentences too."""
        linked, tally = [], Tally(batch.size)
        for (document, sentences), found in zip(batch.parts, self._found(batch.parts), strict=True):
            found = without_local_ids(found) if batch.local_ids and not document.public_ids else found
            mentions = [self._worth_pairing(own, tally) for own in with_short_names(sentences, self._linked(found))]
            windows = sentence_windows(sentences, mentions)
            neighbours = neighbour_windows(sentences, mentions) if across else ()
            linked += [(document, window) for window in chain(windows, neighbours)]
        return linked, tally

    def _found(self, parts: list[_Part]) -> Iterator[list[list[Mention]]]:
        texts = [sentence.text for part in parts for sentence in part.sentences]
        bare = [sentence.text for part in parts if part.document.mentions is None for sentence in part.sentences]
        fallbacks = [*([self.kb.find] if self.kb else ()), *([self.fallback] if self.fallback else ())]
        everywhere, in_bare = [iter(find(texts)) for find in self.finders], [iter(find(bare)) for find in fallbacks]
        for document, sentences in parts:
            streams = everywhere + in_bare if document.mentions is None else everywhere
            given = document.mentions or {}
            yield [_merged(given.get(each.offset, []), list(map(next, streams))) for each in sentences]

    def _linked(self, found: list[list[Mention]]) -> list[list[Mention]]:
        linked = [self.kb.link(mentions) for mentions in found] if self.kb else found
        # Where one mention of an id is in the table, its synonyms are too.
        both = zip(chain(*found), chain(*linked), strict=True)
        listed = {_own_key(given): known for given, known in both if given.id and known.listed}
        return [[_keyed(each, listed) for each in own] for own in linked]

    def _worth_pairing(self, mentions: list[Mention], tally: Tally) -> list[Mention]:
        tally.names.update(mention.name for mention in mentions)
        if len(mentions) > MAX_NAMES_IN_SENTENCE:
            tally.lists_skipped += 1
            return []
        if self.keep_ambiguous or len(mentions) < 2:
            return mentions
        tally.ambiguous_names.update(mention.name for mention in mentions if mention.ambiguous)
        return [mention for mention in mentions if not mention.ambiguous]


def _parts_of(documents: Iterable[Document]) -> Iterator[_Part]:
    for document in documents:
        stream = iter(document.sentences)
        while sentences := list(islice(stream, PART_SENTENCES)):
            yield _Part(document, sentences)


def _batched(parts: Iterable[_Part], least_sentences: int) -> Iterator[list[_Part]]:
    batch, size = [], 0
    for part in parts:
        batch.append(part)
        size += len(part.sentences)
        if size >= least_sentences:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _annotated(part: _Part) -> Iterator[Mention]:
    given = part.document.mentions or {}
    return chain.from_iterable(given.get(sentence.offset, ()) for sentence in part.sentences)


def _merged(annotated: list[Mention], found: list[list[Mention]]) -> list[Mention]:
    if not annotated and len(found) == 1:
        return found[0]
    kept = list(annotated)
    for mention in sorted(chain.from_iterable(found), key=lambda each: each.start - each.end):
        if not any(mention.start < other.end and other.start < mention.end for other in kept):
            kept.append(mention)
    return sorted(kept, key=lambda each: (each.start, each.end))


def _own_key(mention: Mention) -> str:
    """Each type may number its entities from 1."""
    return f"{type_group(mention.type or '')}\n{mention.id}" if mention.id else fold(mention.name)


def _keyed(mention: Mention, listed: dict[str, Mention]) -> Mention:
    if mention.key:
        return mention
    own = _own_key(mention)
    if known := listed.get(own):
        return Mention(mention.start, mention.end, *known[2:])._replace(key=known.key or _own_key(known))
    return mention._replace(key=own)
