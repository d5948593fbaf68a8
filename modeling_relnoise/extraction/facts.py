"""From documents to facts."""

from collections.abc import Callable, Iterator
from os import PathLike
from typing import TypeVar, Unpack

from modeling_relnoise.data.alignment.documents import Documents, read_documents
from modeling_relnoise.data.alignment.fact_rows import Facts
from modeling_relnoise.data.alignment.knowledge_base import KnowledgeBase, as_knowledge_base
from modeling_relnoise.data.files import AnyPath, Reading
from modeling_relnoise.extraction.entities import entity_finders, linker_for
from modeling_relnoise.extraction.journal import Journal
from modeling_relnoise.extraction.pooling import LEAST_EVIDENCE, ExtractedFact, FactPool, Finding
from modeling_relnoise.extraction.predictions import Scored, check_open_set, read_by
from modeling_relnoise.hub.loading import load_model
from modeling_relnoise.models.pipeline import RelationExtractionPipeline
from modeling_relnoise.models.prediction import Predictor
from modeling_relnoise.supervision.verifier import Checker, verified

T = TypeVar("T")


def extract_facts(
    model: RelationExtractionPipeline | Predictor | AnyPath,
    documents: Documents,
    kb: KnowledgeBase | Facts | None = None,
    ner_model: str | None = None,
    entities: AnyPath | None = None,
    verify: Checker | None = None,
    threshold: float | None = None,
    per_document: bool = False,
    **reading: Unpack[Reading],
) -> list[ExtractedFact]:
    """The facts that the documents state. Only the facts are held in memory, not the documents.

    Args:
        model: a saved model's folder or Hub id, or a loaded pipeline.
        documents: a folder, a file, or any iterable of texts. Entities that they are annotated with are used.
        kb: a table of facts. It marks each fact as known or new, and its names are entities.
        ner_model: a token-classification model that finds entities too.
        entities: a table of further names.
        verify: an entailment model that checks each candidate, or true for the default one.
        threshold: in place of the model's.
        per_document: gives a fact once for each document that states it, and not once in all.
        reading: `encoding` and `skip_bad_rows`, as for `as_records`.

    Returns:
        One row for each fact, best first.

    Example:
        >>> table = [{"head": "Adela Alvorn", "relation": "lives_in", "tail": "Arnwick"}]
        >>> (fact,) = extract_facts("my-model", ["Adela Alvorn was born in Arnwick."], table)
        >>> fact["relation"], fact["status"]
        ('born_in', 'new')
    """
    extraction = Extraction(model, kb, ner_model, entities, verify, threshold, per_document, **reading)
    extraction.read(documents)
    return extraction.facts()


class Extraction:
    """`extract_facts` in steps, with its arguments."""

    def __init__(
        self,
        model: RelationExtractionPipeline | Predictor | AnyPath,
        kb: KnowledgeBase | Facts | None = None,
        ner_model: str | None = None,
        entities: AnyPath | None = None,
        verify: Checker | None = None,
        threshold: float | None = None,
        per_document: bool = False,
        **reading: Unpack[Reading],
    ) -> None:
        self.predictor = verified(_predictor_of(model), verify)
        check_open_set(self.predictor)
        config, symmetric = self.predictor.config, self.predictor.processor.symmetric
        table = None if kb is None else as_knowledge_base(kb, **reading)
        self.threshold = config.threshold if threshold is None else threshold
        self.pool = FactPool(config.relations, symmetric, table, per_document, min(self.threshold, LEAST_EVIDENCE))
        self._linker = linker_for(self.predictor, table, entity_finders(entities, ner_model, **reading))
        self._reading = reading

    def read(self, documents: Documents, journal: Journal | None = None) -> None:
        for findings in self.summaries(documents, self.findings, journal):
            self.pool.add(findings)

    def summaries(
        self, documents: Documents, summarise: Callable[[list[Scored]], T], journal: Journal | None
    ) -> Iterator[T]:
        return read_by(self.predictor, self._linker, read_documents(documents, **self._reading), summarise, journal)

    def findings(self, batch: list[Scored]) -> list[Finding]:
        return [finding for scored in batch for finding in self.pool.findings(scored)]

    def facts(self) -> list[ExtractedFact]:
        found = (fact for fact in self.pool.facts() if fact["score"] > self.threshold)
        return sorted(found, key=lambda fact: -fact["score"])


def _predictor_of(model: RelationExtractionPipeline | Predictor | AnyPath) -> Predictor:
    if isinstance(model, str | PathLike):
        return load_model(model).predictor()
    return model.predictor if isinstance(model, RelationExtractionPipeline) else model
