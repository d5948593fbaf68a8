"""Running a model over documents and gathering what it reads into one row per fact."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from os import PathLike
from typing import Any, Literal, TypedDict, Unpack

from tqdm.auto import tqdm

from modeling_relnoise.data.alignment.documents import Documents, Sentence, read_sentences
from modeling_relnoise.data.alignment.entities import Entry
from modeling_relnoise.data.alignment.fact_rows import Facts
from modeling_relnoise.data.alignment.knowledge_base import KnowledgeBase, as_knowledge_base
from modeling_relnoise.data.alignment.matching import MAX_NAMES_IN_SENTENCE
from modeling_relnoise.data.files import AnyPath, Reading
from modeling_relnoise.extraction.entities import EntityFinder, Tagger, knowledge_base_finder
from modeling_relnoise.hub.loading import load_model
from modeling_relnoise.models.names import fold
from modeling_relnoise.models.pipeline import RelationExtractionPipeline
from modeling_relnoise.models.prediction import Predictor
from modeling_relnoise.models.schema import InputError, Record

logger = logging.getLogger(__name__)

MAX_EVIDENCE = 10
_BATCH_SENTENCES = 2_000

Triple = Mapping[str, Any]


class Mention(TypedDict):
    text: str
    start: int
    end: int


class Statement(TypedDict):
    """A sentence that states a fact. `offset` counts from the start of `source`, the mentions from that of `text`."""

    text: str
    source: str
    offset: int
    head: Mention
    tail: Mention
    score: float


class ExtractedFact(TypedDict):
    """`score` is that of the best sentence. `sentences` counts all of them; `evidence` holds the best few."""

    head: str
    relation: str
    tail: str
    score: float
    status: Literal["known", "new"] | None
    sentences: int
    head_id: str | None
    tail_id: str | None
    head_type: str | None
    tail_type: str | None
    evidence: list[Statement]


def extract_facts(
    model: RelationExtractionPipeline | Predictor | AnyPath,
    documents: Documents,
    kb: KnowledgeBase | Facts | None = None,
    ner_model: str | None = None,
    **reading: Unpack[Reading],
) -> list[ExtractedFact]:
    """The facts that the documents state. Only the facts are held in memory, not the documents.

    Args:
        model: a saved model's folder or Hub id, or a loaded pipeline.
        documents: a folder, a file, or any iterable of texts.
        kb: a table of facts. It marks each fact as known or new, and gives a pair model its entities.
        ner_model: a token-classification model that gives a pair model its entities instead.
        reading: `encoding` and `skip_bad_rows`, as for `as_records`.

    Returns:
        One row for each fact, best first.

    Example:
        >>> table = [{"head": "Adela Alvorn", "relation": "lives_in", "tail": "Arnwick"}]
        >>> (fact,) = extract_facts("my-model", ["Adela Alvorn was born in Arnwick."], table)
        >>> fact["relation"], fact["status"]
        ('born_in', 'new')
    """
    predictor = _predictor_of(model)
    if predictor.config.closed_set:
        raise InputError(
            "this model saw no unrelated pair, so it would report a relation for every pair of names; "
            "train it with some rows labelled NA, such as `relnoise label` makes"
        )
    kb = None if kb is None else as_knowledge_base(kb, **reading)
    find_entities = _entity_finder(predictor, kb, ner_model)
    facts: dict[tuple[str, str, str], ExtractedFact] = {}
    for sentence, triples in _read_triples(predictor, find_entities, read_sentences(documents, **reading)):
        seen = set()
        # A sentence that repeats a name gives the same fact more than once. The best reading counts.
        for triple in sorted(triples, key=lambda triple: -triple["score"]):
            key, fact = _identify(triple, kb)
            if key[0] != key[2] and key not in seen:
                seen.add(key)
                _add_evidence(facts.setdefault(key, fact), sentence, triple)
    return sorted(facts.values(), key=lambda fact: -fact["score"])


def _predictor_of(model: RelationExtractionPipeline | Predictor | AnyPath) -> Predictor:
    if isinstance(model, str | PathLike):
        return load_model(model).predictor()
    return model.predictor if isinstance(model, RelationExtractionPipeline) else model


def _entity_finder(model: Predictor, kb: KnowledgeBase | None, ner_model: str | None) -> EntityFinder:
    if not model.needs_entities:
        if ner_model:
            raise InputError("this model finds its own entities: leave out --ner_model")
        return lambda texts: [[] for _ in texts]
    if ner_model:
        return Tagger(ner_model)
    if kb is None:
        raise InputError("this model needs to be given entities: add --kb, or --ner_model such as dslim/bert-base-NER")
    return knowledge_base_finder(kb)


def _read_triples(
    model: Predictor, find_entities: EntityFinder, sentences: Iterable[Sentence]
) -> Iterator[tuple[Sentence, list[Triple]]]:
    stream = iter(tqdm(sentences, desc="Extracting", unit=" sentences", disable=None, leave=False))
    total = scored = lists = 0
    while batch := list(islice(stream, _BATCH_SENTENCES)):
        kept, records = [], []
        for sentence, entities in zip(batch, find_entities([sentence.text for sentence in batch]), strict=True):
            if len(entities) > MAX_NAMES_IN_SENTENCE:
                lists += 1
            elif len(entities) > 1 or not model.needs_entities:
                kept.append(sentence)
                records.append(Record(text=sentence.text, entities=entities, relations=[], all_pairs=True))
        total, scored = total + len(batch), scored + len(kept)
        if records:
            yield from zip(kept, (prediction["triples"] for prediction in model.predict(records)), strict=True)
    if not total:
        raise InputError("the documents hold no text")
    if lists:
        logger.warning("Skipped %d sentence(s) with more than %d names", lists, MAX_NAMES_IN_SENTENCE)
    if not scored:
        logger.warning("None of the %d sentence(s) names two entities, so there was nothing to score", total)


def _identify(triple: Triple, kb: KnowledgeBase | None) -> tuple[tuple[str, str, str], ExtractedFact]:
    """The triple as a fact with no evidence yet, and a key that is the same for every spelling of it."""
    relation = triple["relation"]
    head_name, tail_name = fold(triple["head"]["text"]), fold(triple["tail"]["text"])
    head_key, head = _entry(triple["head"], head_name, tail_name, kb)
    tail_key, tail = _entry(triple["tail"], tail_name, head_name, kb)
    return (head_key, relation, tail_key), ExtractedFact(
        head=head.name,
        relation=relation,
        tail=tail.name,
        score=0.0,
        status=None if kb is None else "known" if kb.has_fact(head_name, relation, tail_name) else "new",
        sentences=0,
        head_id=head.id,
        tail_id=tail.id,
        head_type=head.type or triple["head"].get("type"),
        tail_type=tail.type or triple["tail"].get("type"),
        evidence=[],
    )


def _entry(mention: Mapping[str, Any], name: str, other_name: str, kb: KnowledgeBase | None) -> tuple[str, Entry]:
    if kb and (key := kb.resolve(name, [other_name])):
        return key, kb.entries[key]
    return name, Entry(" ".join(mention["text"].split()), id=None, type=None)


def _add_evidence(fact: ExtractedFact, sentence: Sentence, triple: Triple) -> None:
    head, tail = (Mention(text=at["text"], start=at["start"], end=at["end"]) for at in (triple["head"], triple["tail"]))
    statement = Statement(
        text=sentence.text, source=sentence.source, offset=sentence.offset, head=head, tail=tail, score=triple["score"]
    )
    fact["evidence"] = sorted([*fact["evidence"], statement], key=lambda each: -each["score"])[:MAX_EVIDENCE]
    fact["score"] = fact["evidence"][0]["score"]
    fact["sentences"] += 1
