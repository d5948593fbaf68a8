"""The one place where evidence is fused: it weighs the sources, and gives each (example, relation) a probability.

A vote becomes a log-likelihood ratio, weight x (vote - midpoint). The ratios are summed, and Bayes' rule then sets each
given label against the relations that could hold in its place, and against no relation.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.supervision.decoys import decoy_cells, rival_cells
from modeling_relnoise.supervision.profiles import Profile
from modeling_relnoise.supervision.regression import Regression
from modeling_relnoise.supervision.source import Source

# Sources share some mistakes, so none counts in full.
MOST_WEIGHT = 0.5
LEAST_WEIGHT = 0.01
# A source that learned from the labels gains this much weight for each share of them that it finds out of line.
WEIGHT_BY_SHARE = 1.5
# A source that bears out the others gets this part of the slope between them as its weight.
AGREEMENT = 0.7
# How far a relation's labels are doubted together, where a sound source can hardly tell them from decoys.
RELATION_DOUBT = 0.5
LEAST_WRONG_SHARE = 0.02
# Where nothing can count them: of labels given to a pair whatever its sentence says, about this share is wrong.
WRONG_IF_UNREAD = 1 / 3
# The odds that a typical example labelled with no relation does state one.
MISSED_ODDS = 0.03
# How far evidence for another relation counts against a label: in general, and where each pair has exactly one.
EXCLUSION, EXCLUSION_IN_CLOSED_SET = 0.1, 0.9
# With fewer pairs of several labels than this, relations exclude each other.
FEW_WITH_SEVERAL = 0.03
MOST_EVIDENCE = 30
# How far verdicts are expected to move a source's weight, the log-odds of one relation's labels, and those of all.
WEIGHT_SPREAD, RELATION_SPREAD, SHIFT_SPREAD = 0.15, 0.5, 0.7


@dataclass(frozen=True)
class Say:
    """What a source's votes count for. `midpoints` has, for each relation, the vote that leans neither way."""

    weight: float = 0.0
    midpoints: np.ndarray | float = 0.0

    def evidence(self, votes: np.ndarray) -> np.ndarray:
        return np.nan_to_num(np.float32(self.weight) * (votes - np.asarray(self.midpoints, np.float32)), copy=False)


class LabelModel:
    """Fitted to the votes alone, with no human labels.

    Attributes:
        says: one for each source.
        counted_share: the share of the relation labels that the sources show to be wrong.
        sees_habits: whether that count rests on a sound source that never saw the labels. If not, it is a floor.
        wrong_share: the share that the probabilities imply.
        picks_one: whether each pair has exactly one relation.
    """

    def __init__(self, corpus: Corpus, sources: Sequence[Source], votes: Sequence[np.ndarray]) -> None:
        self.corpus = corpus
        # Verdicts set it. Without them it is whatever gives `wrong_share`.
        self.shift: float | None = None
        self.given = corpus.labels & (np.arange(len(corpus.relations)) > 0)
        self.picks_one = corpus.is_closed_set and (self.given.sum(axis=1) > 1).mean() < FEW_WITH_SEVERAL
        decoys = decoy_cells(corpus)
        # Where a rule keeps silent says as much as where it speaks. The others abstain only for want of time.
        heard = (
            each if source.counts_errors else np.nan_to_num(each) for source, each in zip(sources, votes, strict=True)
        )
        profiles = [Profile.of(each, self.given, decoys) for each in heard]
        self.says = _says(sources, profiles, bool(decoys.any()))

        trust, self.sees_habits = np.ones(self.given.sum()), False
        self.relation_log_odds = np.zeros(len(corpus.relations))
        for source, profile in zip(sources, profiles, strict=True):
            if not source.counts_errors or profile is None or profile.is_useless:
                continue
            soundness = 1.0 if source.learns_from_labels else profile.soundness
            if source.guesses and corpus.seems_annotated:
                # People follow guidelines, by which "lives in" may cover a birthplace too.
                soundness = 0.0
            trust *= 1 - soundness * (1 - profile.trust)
            if not source.learns_from_labels:
                self.sees_habits |= soundness > 0.5
                self.relation_log_odds += RELATION_DOUBT * soundness * np.log(profile.separations.clip(0.15, 2))
        self.counted_share = 1 - float(trust.mean())
        assumed = 0 if self.sees_habits else WRONG_IF_UNREAD * corpus.share_labelled_by_pair
        self.wrong_share = float(np.clip(max(self.counted_share, assumed), LEAST_WRONG_SHARE, 1 - LEAST_WRONG_SHARE))

    def evidence(self, votes: Sequence[np.ndarray]) -> np.ndarray:
        """[example, relation]: the summed log-likelihood ratios."""
        evidence = np.zeros(self.given.shape, np.float32)
        for say, each in zip(self.says, votes, strict=True):
            evidence += say.evidence(each)
        return evidence.clip(-MOST_EVIDENCE, MOST_EVIDENCE, out=evidence)

    def pred_probs(self, votes: Sequence[np.ndarray]) -> np.ndarray:
        """[example, relation]: the probability that the sentence states it. Column 0 is that it states none."""
        corpus, given = self.corpus, self.given
        log_odds, rival_odds = self._odds(votes)
        right, any_rival = expit(log_odds + self._shift(log_odds)), rival_odds.sum(axis=1)
        examples = np.nonzero(given)[0]

        all_wrong = np.ones(len(corpus))
        np.multiply.at(all_wrong, examples, 1 - right)
        # The prior odds that some other relation holds, if no label does.
        odds = np.full(len(corpus), self._exclusion / (1 - self._exclusion) if self.picks_one else 1.0)
        odds[corpus.labels[:, 0]] = _missed_odds(any_rival[corpus.labels[:, 0]])
        unrelated = all_wrong / (1 + odds * any_rival)
        pred_probs = rival_odds * (unrelated * odds).astype(np.float32)[:, None]
        pred_probs[:, 0] = unrelated
        pred_probs[given] = right
        pred_probs[corpus.reviewed] = corpus.labels[corpus.reviewed]
        return pred_probs

    def with_says(self, says: list[Say]) -> "LabelModel":
        model = copy(self)
        model.says = says
        return model

    def regression(self, votes: Sequence[np.ndarray], examples: np.ndarray, relations: np.ndarray) -> Regression:
        """Of these labels' truth on each source's vote, on the relation and on a constant."""
        log_odds, guesses = self._odds(votes)[0], np.zeros(self.given.shape)
        guesses[self.given] = log_odds + self._shift(log_odds)
        leanings = [
            replace(say, weight=1.0).evidence(each[examples])[np.arange(len(examples)), relations]
            for say, each in zip(self.says, votes, strict=True)
        ]
        count = self.given.shape[1]
        features = np.column_stack([*leanings, np.eye(count)[relations], np.ones(len(examples))])
        spreads = np.repeat([WEIGHT_SPREAD, RELATION_SPREAD, SHIFT_SPREAD], [len(votes), count, 1])
        return Regression(guesses[examples, relations], features, spreads)

    def adjusted(self, votes: Sequence[np.ndarray], changes: np.ndarray) -> "LabelModel":
        """With the changes that its `regression` found."""
        weights, relations, (shift,) = np.split(changes, [len(votes), -1])
        says = [replace(say, weight=max(say.weight + each, 0.0)) for say, each in zip(self.says, weights, strict=True)]
        model = self.with_says(says)
        model.relation_log_odds = self.relation_log_odds + relations
        model.shift = self._shift(self._odds(votes)[0]) + shift
        return model

    @property
    def _exclusion(self) -> float:
        return EXCLUSION_IN_CLOSED_SET if self.picks_one else EXCLUSION

    def _odds(self, votes: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Each given label's log-odds before the shift, and the [example, relation] odds of its rivals."""
        given, evidence = self.given, self.evidence(votes)
        frequencies = (given.sum(axis=0) / given.sum()).astype(np.float32)
        rival_odds = np.exp(evidence) * frequencies * rival_cells(self.corpus)
        otherwise = 1 - self._exclusion + self._exclusion * rival_odds.sum(axis=1)
        examples, relations = np.nonzero(given)
        return evidence[given] + self.relation_log_odds[relations] - np.log(otherwise[examples]), rival_odds

    def _shift(self, log_odds: np.ndarray) -> float:
        if self.shift is not None:
            return self.shift
        reach = np.abs(log_odds).max() + 10
        return brentq(lambda shift: expit(log_odds + shift).mean() - (1 - self.wrong_share), -reach, reach)


def _says(sources: Sequence[Source], profiles: Sequence[Profile | None], has_decoys: bool) -> list[Say]:
    """A source earns weight by favouring the labels over decoys, or by doubting the same labels as the others."""
    voters = [(source, profile) for source, profile in zip(sources, profiles, strict=True) if profile]
    earned = {source: _own_weight(source, profile, has_decoys) for source, profile in voters}
    has_witness = any(weight and not source.learns_from_labels for source, weight in earned.items())
    says = {}
    for source, profile in voters:
        weight, midpoints = earned[source], (profile.decoy + profile.confirmation) / 2
        if source.learns_from_labels and has_witness:
            # Its votes are partly how common a relation is, which is worth hearing only for want of anything better.
            midpoints = profile.decoy + profile.separation / 2
        if not source.counts_errors:
            others = [earned[other] * theirs.leanings for other, theirs in voters if other is not source]
            weight = max(weight, min(AGREEMENT * profile.slope(np.sum(others, axis=0)), MOST_WEIGHT) if others else 0)
        says[source] = Say(weight if weight >= LEAST_WEIGHT else 0.0, midpoints)
    return [says.get(source, Say()) for source in sources]


def _own_weight(source: Source, profile: Profile, has_decoys: bool) -> float:
    if profile.is_useless or not (has_decoys or source.counts_errors):
        return 0.0
    if source.learns_from_labels:
        return MOST_WEIGHT + WEIGHT_BY_SHARE * (1 - float(profile.trust.mean()))
    return min(profile.separation / profile.variance, MOST_WEIGHT)


def _missed_odds(any_rival: np.ndarray) -> float:
    """What turns the evidence for a relation, on examples labelled with none, into odds."""
    return MISSED_ODDS / max(float(np.median(any_rival)), 0.05) if len(any_rival) else 0.0
