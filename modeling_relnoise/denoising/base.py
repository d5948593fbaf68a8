"""The shape of every denoiser: evidence in, plan out."""

import math
from dataclasses import dataclass, fields
from pkgutil import resolve_name
from typing import Any, ClassVar, Protocol, get_type_hints

import numpy as np

from modeling_relnoise.data.settings import check_settings
from modeling_relnoise.denoising.plan import Plan
from modeling_relnoise.models.base_model import RelNoisePreTrainedModel
from modeling_relnoise.models.corpus import Corpus
from modeling_relnoise.models.schema import InputError

DENOISERS: dict[str, type["Denoiser"]] = {}


class PairingError(InputError):
    """A denoiser cannot work with a model."""


class Evidence(Protocol):
    """What a denoiser may know before a round. Every process sees the same, and nothing is computed until asked for."""

    corpus: Corpus
    model: RelNoisePreTrainedModel
    rng: np.random.Generator
    # After each round so far.
    validation_f1: list[float]

    def read(self, examples: np.ndarray, *outputs: str) -> tuple[np.ndarray, ...]:
        """The model's `logits`, `vectors` or `divergence` for these examples."""

    def held_out(self, plan: Plan, folds: np.ndarray, hide_names: bool) -> np.ndarray:
        """[example, relation] probabilities, each from a small new model that followed `plan` on the other folds."""


@dataclass
class Denoiser:
    """Subclass it as a dataclass whose fields are its settings. A `name` makes it a choice for `denoiser`."""

    name: ClassVar[str]
    # The share of the rounds that train on `first_plan`, for the model to have an opinion.
    warmup: ClassVar[float] = 0.25

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            DENOISERS[cls.name] = cls

    def prepare(self, model: RelNoisePreTrainedModel, corpus: Corpus) -> None:
        """Gives the model its denoising head, or raises `PairingError` if the two cannot work together."""

    def first_plan(self, corpus: Corpus) -> Plan:
        return Plan.as_given(corpus)

    def plan(self, evidence: Evidence, previous: Plan) -> Plan:
        """The plan for the coming round. All that lasts between rounds belongs in the plan or the head."""
        raise NotImplementedError

    def first_round(self, rounds: int) -> int:
        return min(math.ceil(self.warmup * rounds), max(rounds - 1, 1))


def build_denoiser(name: str, settings: dict[str, Any]) -> Denoiser:
    """`name` is a denoiser's own, or `module:Class`."""
    try:
        kind = resolve_name(name) if ":" in name else DENOISERS.get(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot import the denoiser {name}: {error}") from error
    if not (isinstance(kind, type) and issubclass(kind, Denoiser)):
        raise InputError(f"unknown denoiser {name!r}; choose from {', '.join(DENOISERS)}, or give module:Class")
    types = get_type_hints(kind)
    check_settings(f"the denoiser {name}", settings, {each.name: types[each.name] for each in fields(kind)})
    return kind(**settings)


def check_form(form: str) -> None:
    if form not in ("improved", "paper"):
        raise InputError(f"form must be 'improved' or 'paper', not {form!r}")
