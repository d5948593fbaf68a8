"""Running a model over documents and gathering what it reads into one row per fact."""

from collections.abc import Mapping
from os import PathLike
from typing import Any, Literal, TypedDict, Unpack

from modeling_relnoise.data.alignment.documents import Documents, read_sentences
from modeling_relnoise.data.alignment.entities import Entry
from modeling_relnoise.data.alignment.fact_rows import Facts
from modeling_relnoise.data.alignment.knowledge_base import KnowledgeBase, as_knowledge_base
from modeling_relnoise.data.alignment.lexicon import Lexicon
from modeling_relnoise.data.files import AnyPath, Reading
from modeling_relnoise.extraction.entities import entity_finder
from modeling_relnoise.extraction.predictions import Triple, check_open_set, read_triples
from modeling_relnoise.hub.loading import load_model
from modeling_relnoise.models.names import fold
from modeling_relnoise.models.pipeline import RelationExtractionPipeline
from modeling_relnoise.models.prediction import Predictor
from modeling_relnoise.models.schema import Record
from modeling_relnoise.supervision.verifier import Checker, verified

MAX_EVIDENCE = 10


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
    entities: AnyPath | None = None,
    verify: Checker | None = None,
    threshold: float | None = None,
    **reading: Unpack[Reading],
) -> list[ExtractedFact]:
    """The facts that the documents state. Only the facts are held in memory, not the documents.

    Args:
        model: a saved model's folder or Hub id, or a loaded pipeline.
        documents: a folder, a file, or any iterable of texts.
        kb: a table of facts. It marks each fact as known or new, and gives a pair model its entities.
        ner_model: a token-classification model that gives a pair model its entities instead.
        entities: a table of names that does so.
        verify: an entailment model that checks each candidate, or true for the default one.
        threshold: in place of the model's.
        reading: `encoding` and `skip_bad_rows`, as for `as_records`.

    Returns:
        One row for each fact, best first.

    Example:
        >>> table = [{"head": "Adela Alvorn", "relation": "lives_in", "tail": "Arnwick"}]
        >>> (fact,) = extract_facts("my-model", ["Adela Alvorn was born in Arnwick."], table)
        >>> fact["relation"], fact["status"]
        ('born_in', 'new')
    """
    predictor = verified(_predictor_of(model), verify)
    check_open_set(predictor)
    kb = None if kb is None else as_knowledge_base(kb, **reading)
    find_entities = entity_finder(predictor, kb, ner_model, Lexicon(entities, **reading) if entities else None)
    facts: dict[tuple[str, str, str], ExtractedFact] = {}
    for sentence, triples in read_triples(predictor, find_entities, read_sentences(documents, **reading), threshold):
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


def _add_evidence(fact: ExtractedFact, sentence: Record, triple: Triple) -> None:
    head, tail = (Mention(text=at["text"], start=at["start"], end=at["end"]) for at in (triple["head"], triple["tail"]))
    statement = Statement(
        text=sentence["text"],
        source=sentence["source"] or "",
        offset=sentence["offset"] or 0,
        head=head,
        tail=tail,
        score=triple["score"],
    )
    fact["evidence"] = sorted([*fact["evidence"], statement], key=lambda each: -each["score"])[:MAX_EVIDENCE]
    fact["score"] = fact["evidence"][0]["score"]
    fact["sentences"] += 1
