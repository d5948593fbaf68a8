"""Quick models that each give an opinion on the entity pairs that they were not trained on."""

import numpy as np

from modeling_relnoise import processes
from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.data.files import AnyPath
from modeling_relnoise.models.arrays import distinct, group_sums
from modeling_relnoise.supervision.linear import Features, LinearModel
from modeling_relnoise.supervision.source import Source

# More of either kind, related or not, would cost time and teach a linear model little.
MOST_EXAMPLES = 30_000


class FoldModels(Source):
    """They find labels that differ from how such sentences are usually labelled, but not a fault that is habitual."""

    name = "fold_models"
    learns_from_labels = counts_errors = votes_twice = True

    def __init__(
        self, folds: int = 5, seed: int = 0, hide_names: bool = True, word_vectors: AnyPath | None = None
    ) -> None:
        self.folds = folds
        self.seed = seed
        self.hide_names = hide_names
        self.word_vectors = word_vectors

    @property
    def title(self) -> str:
        return "a model of the other rows"

    def vote(self, corpus: Corpus) -> np.ndarray:
        rng = np.random.default_rng(self.seed)
        self._folds = folds_by_pair(corpus, self.folds, rng)
        if not corpus.label_sets.any() or not self._folds.any():
            self.excuse = "all rows have the same label or the same entities"
            return np.full(corpus.labels.shape, np.nan, np.float32)
        kinds = corpus.positives, np.flatnonzero(corpus.labels[:, 0])
        self._sample = np.concatenate([rng.permutation(kind)[:MOST_EXAMPLES] for kind in kinds])
        self._features = Features(corpus, self._sample, self.hide_names, self.word_vectors)
        return self._out_of_fold(corpus, corpus.labels)

    def vote_again(self, corpus: Corpus, votes: np.ndarray, pred_probs: np.ndarray) -> np.ndarray:
        """Where some relation must hold, the mended labels are a second guide to which."""
        if not corpus.is_closed_set:
            return votes
        return np.where(corpus.labels, votes, (votes + self._out_of_fold(corpus, pred_probs)) / 2)

    def _out_of_fold(self, corpus: Corpus, targets: np.ndarray) -> np.ndarray:
        def held_out(fold: int) -> np.ndarray:
            others = self._sample[self._folds[self._sample] != fold]
            model = LinearModel.fit(self._features, others, targets[others, 1:])
            return model.log_odds(np.flatnonzero(self._folds == fold))

        votes, folds = np.full(targets.shape, np.nan, np.float32), np.unique(self._folds)
        for fold, log_odds in zip(folds, processes.shared_map(held_out, folds), strict=True):
            votes[self._folds == fold, 1:] = log_odds
        return (votes + bag_means(votes, corpus.bags)) / 2


def folds_by_pair(corpus: Corpus, count: int, rng: np.random.Generator) -> np.ndarray:
    """A fold for each example, the same for all sentences of two entities, in either order.

    The pairs are dealt in turn, grouped by their labels, so that every fold has its share of a rare relation.
    """
    first, pairs = distinct(*np.sort(corpus.entities[corpus.pairs], axis=1).T)
    kinds = np.zeros(len(first), np.int64)
    np.maximum.at(kinds, pairs[corpus.positives], corpus.label_sets[corpus.positives] + 1)
    turns = np.argsort(np.lexsort((rng.random(len(first)), kinds)))
    return (turns % count)[pairs]


def bag_means(votes: np.ndarray, bags: np.ndarray) -> np.ndarray:
    return (group_sums(votes, bags) / np.bincount(bags)[:, None].astype(np.float32))[bags]
