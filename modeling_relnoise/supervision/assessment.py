"""Asking every source, and weighing the answers."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

import numpy as np
from scipy.special import expit, logit

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.models.schema import InputError
from modeling_relnoise.supervision.label_model import LabelModel
from modeling_relnoise.supervision.rules import LabelColumn, Rule
from modeling_relnoise.supervision.source import Source

logger = logging.getLogger(__name__)

SHARPNESS, LEAST_TARGET = 1.5, 0.3
# A relation is rare with under this share of the commonest one's labels, and is found on this much evidence.
RARE_SHARE, STRONG_EVIDENCE = 0.2, 2.0
HABITS_UNSEEN = "faults that recur are counted only by an entailment model with good templates"

GivenSource = Source | Callable | str


@dataclass(frozen=True)
class Assessment:
    """`votes`, one for each source, and `pred_probs` are [example, relation]. Verdicts are `settled`."""

    sources: Sequence[Source]
    votes: Sequence[np.ndarray]
    label_model: LabelModel
    pred_probs: np.ndarray
    settled: np.ndarray | None = None

    def targets(self) -> np.ndarray:
        """The probabilities as a model learns best from them: sharpened, and with the finds of rare relations."""
        targets = self._sharpened()
        return targets if self.settled is None else np.where(self.settled[:, None], self.pred_probs, targets)

    def _sharpened(self) -> np.ndarray:
        model, labels = self.label_model, self.label_model.corpus.labels
        if model.picks_one:
            sharpened = self.pred_probs**SHARPNESS * (np.arange(labels.shape[1]) > 0)
            return sharpened / sharpened.sum(axis=1, keepdims=True).clip(1e-30)
        targets = np.where(labels | (self.pred_probs > LEAST_TARGET), expit(SHARPNESS * logit(self.pred_probs)), 0)
        if model.sees_habits:
            # Being rare, they would never be likely enough, however plainly a sentence stated them.
            counts, evidence = model.given.sum(axis=0), model.evidence(self.votes)
            found = (counts < RARE_SHARE * counts.max()) & ~labels & (evidence > STRONG_EVIDENCE)
            targets[found] = expit(evidence[found])
        targets[:, 0] = 1 - targets[:, 1:].max(axis=1)
        return targets

    def summary(self) -> str:
        lines = []
        for source, say in zip(self.sources, self.label_model.says, strict=True):
            excuse = source.excuse or "it neither favours the labels nor bears out the other sources"
            lines.append(f"  {source.title}: " + (f"weight {say.weight:.2f}" if say.weight else f"no say, as {excuse}"))
        share = f"{self.label_model.counted_share:.0%}"
        if self.label_model.sees_habits:
            opening = f"About {share} of the relation labels seem wrong."
        elif share == "0%":
            opening = f"The share of wrong labels is unknown; {HABITS_UNSEEN}."
        else:
            opening = f"At least {share} of the relation labels seem wrong; {HABITS_UNSEEN}."
        return "\n".join([opening, *lines])


def assess(corpus: Corpus, sources: Sequence[Source]) -> Assessment:
    if not len(corpus.positives):
        raise InputError("no row is labelled with a relation")
    names = [source.name for source in sources]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two sources are named {repeated[0]!r}")
    votes = [_checked(source, source.vote(corpus), corpus) for source in sources]
    label_model = LabelModel(corpus, sources, votes)
    for index, source in enumerate(sources):
        if source.votes_twice and label_model.says[index].weight:
            votes[index] = source.vote_again(corpus, votes[index], label_model.pred_probs(votes))
    assessment = Assessment(sources, votes, label_model, label_model.pred_probs(votes))
    logger.info("%s", assessment.summary())
    return assessment


@contextmanager
def quiet_sources() -> Iterator[None]:
    """For a second assessment, whose report would repeat the first."""
    reports = logging.getLogger(__package__)
    level = reports.level
    reports.setLevel(logging.ERROR)
    try:
        yield
    finally:
        reports.setLevel(level)


def as_source(given: Any) -> Source:
    """A function is a rule. A text is `column:NAME`, or `module:name` of a function or a source."""
    if isinstance(given, str):
        if given.startswith("column:"):
            return LabelColumn(given.removeprefix("column:"))
        try:
            given = resolve_name(given)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"cannot import the source {given} ({error}); give module:name or column:NAME") from error
    if isinstance(given, type) and issubclass(given, Source):
        given = given()
    if isinstance(given, Source):
        return given
    if not callable(given):
        raise InputError(f"a source must be a function or a Source, not {given!r}")
    return Rule(given)


def fields_read_by(sources: Sequence[GivenSource]) -> list[str]:
    return [name for source in map(as_source, sources) for name in source.fields]


def _checked(source: Source, votes: np.ndarray, corpus: Corpus) -> np.ndarray:
    votes, (examples, relations) = np.asarray(votes, np.float32), corpus.labels.shape
    if votes.shape not in ((examples, relations), (examples, 1)):
        raise InputError(f"{source.title} gave {votes.shape} votes, not {examples, relations} or {examples, 1}")
    if np.isinf(votes).any():
        raise InputError(f"{source.title} gave an infinite vote; give log-odds, or NaN to abstain")
    return np.broadcast_to(votes, corpus.labels.shape)
