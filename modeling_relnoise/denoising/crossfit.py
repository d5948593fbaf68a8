"""Crossfit: sources that have not learned a pair's label each give an opinion of it, and a label model weighs them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.data.files import AnyPath
from modeling_relnoise.denoising.base import Denoiser, Evidence
from modeling_relnoise.hub.defaults import DEFAULT_MODEL, is_off
from modeling_relnoise.models.base_model import RelNoisePreTrainedModel
from modeling_relnoise.models.schema import InputError
from modeling_relnoise.supervision.assessment import (
    Assessment,
    GivenSource,
    as_source,
    assess,
    fields_read_by,
    quiet_sources,
)
from modeling_relnoise.supervision.distance import Distance
from modeling_relnoise.supervision.entailment import MAX_CLAIMS, Entailment
from modeling_relnoise.supervision.fold_models import FoldModels
from modeling_relnoise.supervision.plan import Plan
from modeling_relnoise.supervision.templates import Templates
from modeling_relnoise.supervision.verdicts import learn_from_verdicts

# Validation data gets one part in so many of the budget of claims.
VALIDATION_PART = 6


@dataclass
class Crossfit(Denoiser):
    """Trains on the label model's probabilities in place of the labels that it doubts.

    Attributes:
        folds: how many fold models; each is trained on the others' entity pairs.
        hide_names: whether the fold models read sentences without their names.
        doubt: a label less likely than this gives way to the label model's opinion. At 0 none does.
        certainty: the probability over which a row gains a label. At 1 none does.
        entailment_model: a natural language inference model's folder or Hub id, or "none".
        templates: each relation as a sentence, for that model.
        max_claims: the most sentences and templates that it is asked about.
        sources: further sources, in any form that `as_source` takes.
    """

    name = "crossfit"
    warmup = 0.0
    folds: int = 5
    hide_names: bool = True
    doubt: float = 0.9
    certainty: float = 0.5
    entailment_model: AnyPath | None = DEFAULT_MODEL
    templates: Templates | None = None
    max_claims: int = MAX_CLAIMS
    sources: Sequence[GivenSource] = ()
    _stored_templates = None

    def __post_init__(self) -> None:
        if self.folds < 2:
            raise InputError("crossfit needs at least 2 folds")
        if self.templates and is_off(self.entailment_model):
            raise InputError("templates are for an entailment model, which is set to none")

    @property
    def fields(self) -> list[str]:
        return fields_read_by(self.sources)

    def prepare(self, model: RelNoisePreTrainedModel, corpus: Corpus) -> None:
        self._stored_templates = model.processor.templates if model.processor else None

    def plan(self, evidence: Evidence, previous: Plan) -> Plan:
        if previous.memory:
            return previous
        corpus = evidence.corpus
        assessment = self.assess(corpus, int(evidence.rng.integers(2**31)))
        targets, unrelated = assessment.targets(), corpus.labels[:, 0]
        doubted = np.flatnonzero(~unrelated & (targets.min(axis=1, where=corpus.labels, initial=1) < self.doubt))
        found = np.flatnonzero(targets[:, 1:].max(axis=1, where=~corpus.labels[:, 1:], initial=0) > self.certainty)
        plan = Plan.by_bag(corpus).change(found, "the sentence states a further relation", targets=targets[found])
        return plan.change(doubted, "the sources doubt its label", targets=targets[doubted]).remember(judged=True)

    def mend(self, corpus: Corpus, wanted: np.ndarray, seed: int) -> np.ndarray:
        sparing = replace(self, templates=self._templates, max_claims=self.max_claims // VALIDATION_PART, sources=())
        with quiet_sources():
            return sparing.assess(corpus, seed, wanted).targets()

    def assess(
        self, corpus: Corpus, seed: int, wanted: np.ndarray | None = None, word_vectors: AnyPath | None = None
    ) -> Assessment:
        """`wanted` marks the examples that are worth the entailment model's time; by default all."""
        sources = list(map(as_source, self.sources))
        if not is_off(self.entailment_model):
            sources.append(Entailment(str(self.entailment_model), self._templates, self.max_claims, seed, wanted))
        sources += [FoldModels(self.folds, seed, self.hide_names, word_vectors), Distance()]
        assessment = assess(corpus.as_given, sources)
        return learn_from_verdicts(assessment, corpus) if corpus.reviewed.any() else assessment

    @property
    def _templates(self) -> Templates | None:
        return None if is_off(self.entailment_model) else self.templates or self._stored_templates
