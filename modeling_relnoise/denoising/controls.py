"""The two controls that a denoiser has to beat."""

from dataclasses import dataclass

from modeling_relnoise.denoising.base import Denoiser, Evidence
from modeling_relnoise.models.schema import InputError
from modeling_relnoise.supervision.plan import Plan


@dataclass
class NoDenoising(Denoiser):
    name = "none"
    warmup = 0.0

    def plan(self, evidence: Evidence, previous: Plan) -> Plan:
        return previous


@dataclass
class RandomDropping(Denoiser):
    """Drops a share of the positive examples, chosen once and blindly."""

    name = "random"
    warmup = 0.0
    share: float = 0.3

    def __post_init__(self) -> None:
        if not 0 <= self.share <= 1:
            raise InputError(f"share must be from 0 to 1, not {self.share}")

    def plan(self, evidence: Evidence, previous: Plan) -> Plan:
        if previous.memory:
            return previous
        positives = evidence.corpus.positives
        chosen = evidence.rng.choice(positives, round(self.share * len(positives)), replace=False)
        return previous.drop(chosen, "dropped at random").remember(chosen=True)
