"""What the papers' three methods share: each comes in two forms."""

from dataclasses import dataclass

import numpy as np

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.denoising.base import Evidence, round_after
from modeling_relnoise.denoising.informed import Informed
from modeling_relnoise.models.base_model import RelNoisePreTrainedModel
from modeling_relnoise.models.schema import InputError
from modeling_relnoise.supervision.plan import Plan

# The share of the rounds that a new model trains for before its own outputs are worth reading.
PRETRAINING = 0.25


@dataclass
class Method(Informed):
    """A published method.

    Attributes:
        form: "paper" follows the paper, and asks no source. "improved" tells noise by the label model.
    """

    form: str = "improved"

    def check(self, model: RelNoisePreTrainedModel) -> None:
        if self.form not in ("improved", "paper"):
            raise InputError(f"form must be 'improved' or 'paper', not {self.form!r}")

    def plan(self, evidence: Evidence, previous: Plan) -> Plan:
        if self.form == "paper":
            return self.plan_as_published(evidence, previous)
        if "opinion" not in previous.memory:
            previous = previous.remember(opinion=self._opinion(evidence))
        opinion = previous.memory["opinion"]
        return self.plan_improved(evidence, previous, opinion.astype(np.float32)).remember(opinion=opinion)

    def plan_as_published(self, evidence: Evidence, previous: Plan) -> Plan:
        raise NotImplementedError

    def plan_improved(self, evidence: Evidence, previous: Plan, opinion: np.ndarray) -> Plan:
        """`opinion` is the label model's [positive, relation] probabilities."""
        raise NotImplementedError

    def is_ready(self, evidence: Evidence) -> bool:
        """Whether the model has trained enough to be asked. One that came with a fitted head has."""
        head = evidence.model.get_submodule("denoising_head")
        return evidence.progress >= PRETRAINING or head.is_fitted

    def first_kept_round(self, rounds: int) -> int:
        return round_after(PRETRAINING, rounds)

    def mend(self, corpus: Corpus, wanted: np.ndarray, seed: int) -> np.ndarray:
        return corpus.labels if self.form == "paper" else super().mend(corpus, wanted, seed)

    def _opinion(self, evidence: Evidence) -> np.ndarray:
        corpus = evidence.corpus
        # A label that a verdict has removed still teaches the sources.
        wanted = ~corpus.labels[:, 0] | corpus.reviewed
        assessment = self.assess(corpus, int(evidence.rng.integers(2**31)), wanted)
        return assessment.targets()[corpus.positives].astype(np.float16)
