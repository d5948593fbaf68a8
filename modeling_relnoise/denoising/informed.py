"""What the denoisers that ask the label model share: its sources, and its opinion of validation data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.data.files import AnyPath
from modeling_relnoise.denoising.base import Denoiser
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
from modeling_relnoise.supervision.templates import Templates
from modeling_relnoise.supervision.verdicts import learn_from_verdicts

# Validation data gets one part in so many of the budget of claims.
VALIDATION_PART = 6


@dataclass(kw_only=True)
class Informed(Denoiser):
    """A denoiser that consults sources which have not learned a pair's label.

    Attributes:
        folds: how many fold models; each is trained on the others' entity pairs.
        hide_names: whether the fold models read sentences without their names.
        entailment_model: a natural language inference model's folder or Hub id, or "none".
        templates: each relation as a sentence, for that model.
        max_claims: the most sentences and templates that it is asked about.
        sources: further sources, in any form that `as_source` takes.
    """

    warmup = 0.0
    folds: int = 5
    hide_names: bool = True
    entailment_model: AnyPath | None = DEFAULT_MODEL
    templates: Templates | None = None
    max_claims: int = MAX_CLAIMS
    sources: Sequence[GivenSource] = ()
    _stored_templates = None

    def __post_init__(self) -> None:
        if self.folds < 2:
            raise InputError("the fold models need at least 2 folds")
        if self.templates and is_off(self.entailment_model):
            raise InputError("templates are for an entailment model, which is set to none")

    @property
    def fields(self) -> list[str]:
        return fields_read_by(self.sources)

    def prepare(self, model: RelNoisePreTrainedModel, corpus: Corpus) -> None:
        self._stored_templates = model.processor.templates if model.processor else None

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
