"""What to train on in one round: at once the training input, the resume state and the audit trail."""

import json
import logging
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from safetensors import safe_open
from safetensors.numpy import save_file

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.models.schema import InputError

logger = logging.getLogger(__name__)

_ARRAYS = ("targets", "weights", "guided", "reasons")
_MEMORY = "memory."
# An example that would count for less than this is not worth its time.
LEAST_TRUST = 0.25
# The reason for dropping an example whose label is not in doubt.
NOT_NEEDED = "not needed, as its bag has a better sentence"


@dataclass(frozen=True)
class Plan:
    """What to train on. Each array has a row for each example of the corpus. Methods return a changed copy.

    Args:
        targets: [example, relation], from 0 to 1. Column 0 is no relation.
        weights: each example's share in the loss; 0 drops it.
        guided: whether its attention is regularised.
        reasons: why it is as it is, as an index into `reason_texts`.
        memory: whatever JSON or arrays the denoiser needs in its next round.
        round: the round that the plan was made for.

    Example:
        >>> plan = Plan.as_given(corpus).drop(corpus.positives[:2], "they came first")
        >>> plan.counts(corpus)["dropped"]
        2
    """

    targets: np.ndarray
    weights: np.ndarray
    guided: np.ndarray
    reasons: np.ndarray
    reason_texts: tuple[str, ...] = ("kept as given",)
    memory: dict[str, Any] = field(default_factory=dict)
    round: int = -1

    @classmethod
    def as_given(cls, corpus: Corpus) -> "Plan":
        size = len(corpus)
        return cls(corpus.labels.astype(np.float16), np.ones(size, "f"), np.zeros(size, bool), np.zeros(size, np.uint8))

    @classmethod
    def by_bag(cls, corpus: Corpus) -> "Plan":
        """The labels as given, with a bag of n sentences counting as the square root of n.

        A knowledge base labels a pair once, however often it is mentioned, and famous pairs are mentioned most loosely.
        """
        return replace(cls.as_given(corpus), weights=corpus.bag_sizes.astype(np.float32) ** -0.5)

    def change(self, examples: np.ndarray, reason: str, **values: ArrayLike) -> "Plan":
        """Gives these examples new `targets`, `weights` or `guided`."""
        texts = tuple(dict.fromkeys([*self.reason_texts, reason]))
        arrays = {}
        for name, value in {**values, "reasons": texts.index(reason)}.items():
            arrays[name] = getattr(self, name).copy()
            arrays[name][examples] = value
        _check_range("targets", values.get("targets", 0), 1)
        _check_range("weights", values.get("weights", 0), float(np.finfo(np.float32).max))
        return replace(self, reason_texts=texts, **arrays)

    def drop(self, examples: np.ndarray, reason: str) -> "Plan":
        return self.change(examples, reason, weights=0)

    def soften(self, examples: np.ndarray, reason: str, trust: ArrayLike) -> "Plan":
        """Scales their relations by `trust`, a number, [example] or [example, relation]; no relation gets the rest."""
        trust = np.asarray(trust, np.float32)
        targets = self.targets[examples] * (trust[:, None] if trust.ndim == 1 else trust)
        targets[:, 0] = 1 - targets[:, 1:].max(axis=1)
        return self.change(examples, reason, targets=targets)

    def distrust(self, corpus: Corpus, examples: np.ndarray, reason: str, trust: np.ndarray) -> "Plan":
        """`soften`, for [example, relation] trust. Where some relation must hold, they count for less instead."""
        if not corpus.is_closed_set:
            return self.soften(examples, reason, trust)
        kept = trust.max(axis=1, where=corpus.labels[examples], initial=0)
        return self.change(examples, reason, weights=self.weights[examples] * np.where(kept < LEAST_TRUST, 0, kept))

    def remember(self, **memory: Any) -> "Plan":
        return replace(self, memory=self.memory | memory)

    @property
    def labels(self) -> np.ndarray:
        """The targets, rounded."""
        labels = self.targets >= np.float16(0.5)
        labels[:, 0] = ~labels[:, 1:].any(axis=1)
        return labels

    def safeguarded(self, corpus: Corpus) -> "Plan":
        """Undoes what no denoiser may do: wipe out a relation, or override a person's verdict."""
        plan, given = self, corpus.labels
        lost = given.any(axis=0) & ~(self.labels & given)[self.weights > 0].any(axis=0)
        if lost.any():
            names = ", ".join(np.array(corpus.relations)[lost])
            logger.warning("The denoiser rejected every example of %s; they are kept as given.", names)
            plan = plan._restore(
                corpus, np.flatnonzero(given[:, lost].any(axis=1)), "kept so that its relation survives"
            )
        return plan._restore(corpus, corpus.reviewed, "a person's verdict") if corpus.reviewed.any() else plan

    def _restore(self, corpus: Corpus, examples: np.ndarray, reason: str) -> "Plan":
        return self.change(examples, reason, targets=corpus.labels[examples], weights=1)

    def counts(self, corpus: Corpus) -> dict[str, int]:
        """How many rows of the data are kept, dropped and relabelled."""
        rows = corpus.rows
        dropped = self.weights[rows.examples] == 0
        changed = (self.labels != corpus.labels)[rows.examples, rows.labels] & ~dropped
        counts = {"dropped": int(dropped.sum()), "relabelled": int(changed.sum())}
        return {"kept": len(dropped) - sum(counts.values()), **counts}

    def save(self, path: Path) -> None:
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        remembered = {name: value for name, value in self.memory.items() if isinstance(value, np.ndarray)}
        arrays |= {_MEMORY + name: np.ascontiguousarray(value) for name, value in remembered.items()}
        memory = {name: value for name, value in self.memory.items() if name not in remembered}
        notes = {"reason_texts": self.reason_texts, "memory": memory, "round": self.round}
        save_file(arrays, path, {name: json.dumps(value) for name, value in notes.items()})

    @classmethod
    def load(cls, path: Path) -> "Plan":
        with safe_open(path, "numpy") as file:
            notes = {name: json.loads(text) for name, text in file.metadata().items()}
            arrays = {name: file.get_tensor(name).copy() for name in file.keys()}  # noqa: SIM118
        own = {name: arrays.pop(name) for name in _ARRAYS}
        notes["memory"] |= {name.removeprefix(_MEMORY): array for name, array in arrays.items()}
        return cls(**own, **notes)


def _check_range(name: str, values: ArrayLike, most: float) -> None:
    values = np.asarray(values, np.float32)
    if (outside := values[~((values >= 0) & (values <= most))]).size:
        raise InputError(f"a plan's {name} cannot be {outside[0]}")
