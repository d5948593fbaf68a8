"""The shape of every denoiser: evidence in, plan out."""

import dataclasses
import math
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, ClassVar, Protocol, get_type_hints

import numpy as np

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.data.settings import check_settings
from modeling_relnoise.models.base_model import RelNoisePreTrainedModel
from modeling_relnoise.models.schema import InputError
from modeling_relnoise.supervision.plan import Plan

DENOISERS: dict[str, type["Denoiser"]] = {}


class PairingError(InputError):
    """A denoiser cannot work with a model."""


class Evidence(Protocol):
    """What a denoiser may know before a round. Every process sees the same, and nothing is computed until asked for.

    Args:
        corpus: the training data.
        model: the model in training.
        rng: the only randomness that a denoiser should use.
        validation_f1: after each round so far.
        progress: the share of the run's rounds that are over.

    Example:
        >>> def least_likely(evidence):
        ...     (logits,) = evidence.read(evidence.corpus.positives, "logits")
        ...     return evidence.corpus.positives[logits[:, 0].argmax()]
    """

    corpus: Corpus
    model: RelNoisePreTrainedModel
    rng: np.random.Generator
    validation_f1: list[float]
    progress: float

    def read(self, examples: np.ndarray, *outputs: str) -> tuple[np.ndarray, ...]:
        """The model's `logits`, `final_logits`, `vectors` or `divergence` for these examples."""


@dataclass
class Denoiser:
    """Decides what to train on: it changes labels and weights, and may keep a head in the model. Nothing else.

    Subclass it as a dataclass whose fields are its settings.

    Args:
        name: a class attribute, which makes it a choice for `denoiser`.
        warmup: a class attribute: the share of the rounds that train on `first_plan`, for the model to have an opinion.
        head: a class attribute: the name of the denoising head that the model is given when training starts.

    Example:
        >>> class DropFarApart(Denoiser):
        ...     def plan(self, evidence, previous):
        ...         corpus = evidence.corpus
        ...         return previous.drop(corpus.positives[corpus.gaps[corpus.positives] > 20], "far apart")
    """

    name: ClassVar[str]
    warmup: ClassVar[float] = 0.25
    head: ClassVar[str | None] = None

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            DENOISERS[cls.name] = cls

    @property
    def title(self) -> str:
        return getattr(self, "name", type(self).__name__)

    @property
    def settings(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in dataclasses.fields(self)}

    @property
    def fields(self) -> list[str]:
        """Further columns of the training data that it reads from `corpus.fields`."""
        return []

    def check(self, model: RelNoisePreTrainedModel) -> None:
        """Raises `PairingError` if it cannot work with the model, or `InputError` for a bad setting."""

    def prepare(self, model: RelNoisePreTrainedModel, corpus: Corpus) -> None:
        """Called as training starts, once the model has the denoiser's head."""

    def first_plan(self, corpus: Corpus) -> Plan:
        return Plan.as_given(corpus)

    def plan(self, evidence: Evidence, previous: Plan) -> Plan:
        """The plan for the coming round. All that lasts between rounds belongs in the plan or the head."""
        raise NotImplementedError

    def mend(self, corpus: Corpus, wanted: np.ndarray, seed: int) -> np.ndarray:
        """[example, relation] targets for noisy data. Those of the `wanted` examples calibrate the scores."""
        return corpus.labels

    def first_round(self, rounds: int) -> int:
        return round_after(self.warmup, rounds)

    def first_kept_round(self, rounds: int) -> int:
        """Validation labels are often as noisy as the training labels, and would favour a round before denoising."""
        return self.first_round(rounds)


def round_after(share: float, rounds: int) -> int:
    """The first round after a share of them. Of several, it is the last at the latest."""
    return min(math.ceil(share * rounds), max(rounds - 1, 1))


def denoiser_class(name: str) -> type[Denoiser]:
    """`name` is a denoiser's own, or `module:Class`."""
    try:
        kind = resolve_name(name) if ":" in name else DENOISERS.get(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot import the denoiser {name}: {error}") from error
    if not (isinstance(kind, type) and issubclass(kind, Denoiser)):
        raise InputError(f"unknown denoiser {name!r}; choose from {', '.join(DENOISERS)}, or give module:Class")
    return kind


def build_denoiser(name: str, settings: dict[str, Any], preset: str | None = None) -> Denoiser:
    """A model's `preset` is the default `form` of a denoiser that has forms."""
    kind = denoiser_class(name)
    types = get_type_hints(kind)
    if preset and "form" in types:
        settings = {"form": preset} | settings
    check_settings(f"the denoiser {name}", settings, {each.name: types[each.name] for each in dataclasses.fields(kind)})
    return kind(**settings)
