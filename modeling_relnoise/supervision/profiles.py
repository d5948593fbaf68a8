"""What a source's votes show of the source itself, with no human labels to go by."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

# Each relation's figures lean on those of all relations, as if it had this many more rows like theirs.
BORROWED_ROWS = 5
# A source without decoys, as in a file of one label, is taken to vote so on them.
USUAL_DECOY_VOTE = -3.0
# A source must favour labels over decoys by so many standard errors, and so many standard deviations.
LEAST_SIGNIFICANCE, LEAST_SEPARATION = 2.5, 0.25
# A mean vote on right labels at which a source's doubts say nothing of how many are wrong, and one at which they do.
FAINT_YES, CLEAR_YES = 1.5, 3.0
MIXTURE_STEPS = 50


@dataclass(frozen=True)
class Profile:
    """A source's votes on the given labels, against its votes on decoys.

    Attributes:
        decoy: for each relation, its mean vote on decoys.
        separation: by how much its mean vote on the labels is higher.
        separations: the same for each relation, in standard deviations.
        variance: of a vote about its mean.
        significance: the separation, in standard errors.
        confirmation: its mean vote on the labels that seem right.
        leanings: for each label, its vote less the relation's mean; 0 where it cast none.
        trust: for each label, the probability that its vote is not like a decoy's.
    """

    decoy: np.ndarray
    separation: float
    separations: np.ndarray
    variance: float
    significance: float
    confirmation: float
    leanings: np.ndarray
    trust: np.ndarray

    @property
    def is_useless(self) -> bool:
        return self.significance < LEAST_SIGNIFICANCE or self.separation < LEAST_SEPARATION * self.variance**0.5

    @property
    def soundness(self) -> float:
        """From 0 to 1. A source that never says a clear yes, as with a poor template, doubts right labels too."""
        return float(np.clip((self.confirmation - FAINT_YES) / (CLEAR_YES - FAINT_YES), 0, 1))

    def slope(self, evidence: np.ndarray) -> float:
        """How much other evidence on the labels rises with its vote; 0 if that may be chance."""
        own, other = self.leanings - self.leanings.mean(), evidence - evidence.mean()
        shared = float(own @ other)
        significant = shared > LEAST_SIGNIFICANCE * np.linalg.norm(own * other) + 1e-6
        return shared / float(own @ own) if significant else 0.0

    @classmethod
    def of(cls, votes: np.ndarray, labelled_cells: np.ndarray, decoy_cells: np.ndarray) -> "Profile | None":
        """None if it votes on no label."""
        every_vote, every_relation, size = votes[labelled_cells], np.nonzero(labelled_cells)[1], votes.shape[1]
        cast = ~np.isnan(every_vote)
        if not cast.any():
            return None
        own, relations = every_vote[cast], every_relation[cast]
        decoy, decoy_variance, decoy_count = _decoy_statistics(votes, decoy_cells & ~np.isnan(votes))
        margins = own - decoy[relations]
        # A sample may hold more than their share of the rare relations.
        weights = labelled_cells.sum(axis=0) / np.maximum(np.bincount(relations, minlength=size), 1)
        separation = float(np.average(margins, weights=weights[relations]))
        separations = _shrunk_means(margins, relations, size, separation)
        leanings = np.zeros(len(cast))
        leanings[cast] = margins - separations[relations]
        variance = float((leanings[cast].var() + decoy_variance[relations].mean()) / 2)
        error = np.sqrt(variance / len(own) + (variance / decoy_count if decoy_count else 0))

        own_trust = _mixture(own, relations, decoy, decoy_variance)
        trust = _shrunk_means(own_trust, relations, size, own_trust.mean())[every_relation]
        trust[cast] = own_trust
        confirmation = float(np.average(own, weights=own_trust))
        spread = separations / variance**0.5
        return cls(decoy, separation, spread, variance, separation / error, confirmation, leanings, trust)


def _decoy_statistics(votes: np.ndarray, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Each relation's mean and variance, and the number of votes."""
    values, relations, size = votes[cells], np.nonzero(cells)[1], votes.shape[1]
    if not len(values):
        return np.full(size, USUAL_DECOY_VOTE), np.full(size, USUAL_DECOY_VOTE**2 / 2), 0
    means = _shrunk_means(values, relations, size, values.mean())
    squares = (values - means[relations]) ** 2
    return means, _shrunk_means(squares, relations, size, squares.mean()) + 0.05, len(values)


def _shrunk_means(values: np.ndarray, groups: np.ndarray, size: int, overall: float) -> np.ndarray:
    totals, counts = np.bincount(groups, values, size), np.bincount(groups, minlength=size)
    return (totals + BORROWED_ROWS * overall) / (counts + BORROWED_ROWS)


def _mixture(votes: np.ndarray, relations: np.ndarray, decoy: np.ndarray, decoy_variance: np.ndarray) -> np.ndarray:
    """Splits the votes for labels into two bell curves by EM: the decoys' own, and a higher one for right labels.

    Gives each vote's probability of belonging to the higher curve.
    """
    size, counts = len(decoy), np.bincount(relations, minlength=len(decoy))
    as_wrong = _log_density(votes, decoy[relations], decoy_variance[relations])
    trust = np.where(votes > decoy[relations] + np.sqrt(decoy_variance[relations]), 0.9, 0.1)
    right = np.full(size, np.average(votes, weights=trust))
    for _ in range(MIXTURE_STEPS):
        overall = np.average(votes, weights=trust)
        variance = np.average((votes - right[relations]) ** 2, weights=trust) + 0.05
        # Without this pull, a relation that is all wrong would pass for one whose right labels get low votes.
        pull = variance + 0.1 * counts
        trusted = np.bincount(relations, trust, size)
        right = np.maximum((np.bincount(relations, trust * votes, size) + pull * overall) / (trusted + pull), decoy)
        shares = _shrunk_means(trust, relations, size, trust.mean()).clip(0.01, 0.99)
        as_right = _log_density(votes, right[relations], variance)
        trust = expit(logit(shares)[relations] + as_right - as_wrong).clip(1e-6)
    return trust


def _log_density(values: np.ndarray, mean: np.ndarray, variance: np.ndarray | float) -> np.ndarray:
    return -((values - mean) ** 2 / variance + np.log(variance)) / 2
