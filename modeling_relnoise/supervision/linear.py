"""A quick model: logistic regression on the words around a pair."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack
from scipy.special import expit, logit

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.data.files import AnyPath
from modeling_relnoise.data.words import common_words, word_tokenizer
from modeling_relnoise.hub.word_vectors import load_word_vectors
from modeling_relnoise.models.arrays import number_values, offsets_of, owners, ranges
from modeling_relnoise.models.tokens import tokenised

CONTEXT_WORDS, MOST_WORDS_BETWEEN, STEM_LETTERS = 8, 60, 5
HASH_BITS = 22
STEPS, LEARNING_RATE, PRIOR_VARIANCE = 30, 0.3, 3.0
EXAMPLES_AT_ONCE = 50_000
# The parts of a pair's window, in order.
_BEFORE, _FIRST_NAME, _BETWEEN, _SECOND_NAME, _AFTER = range(5)


class Features:
    """tf-idf of words, stems and word pairs by their place, and of the pair's order, distance and types."""

    def __init__(
        self, corpus: Corpus, sample: np.ndarray, hide_names: bool = True, word_vectors: AnyPath | None = None
    ) -> None:
        """It keeps the features that recur among the `sample` examples."""
        self.corpus, self.hide_names = corpus, hide_names
        words = common_words(corpus.tokens.texts)
        mentions = corpus.mentions
        tokens, self.spans = tokenised(
            corpus.tokens.texts, mentions.sentences, mentions.characters, word_tokenizer(words)
        )
        self.token_offsets = tokens.token_offsets
        # Two more words stand for the head and the tail.
        self.ids = np.concatenate([tokens.ids, [len(words) + 1, len(words) + 2]], dtype=np.int32)
        self.stems = number_values(word[:STEM_LETTERS] for word in ["", *words, "", ""])[1]
        self.vectors = (
            _unit_vectors(words, *load_word_vectors(word_vectors, corpus.tokens.texts)) if word_vectors else None
        )
        counts = np.bincount(self._counts(sample).indices, minlength=2**HASH_BITS)
        self.columns = np.flatnonzero(counts > 1)
        self.idf = (1 + np.log((1 + len(sample)) / (1 + counts[self.columns]))).astype(np.float32)

    def __call__(self, examples: np.ndarray) -> csr_array:
        matrix = self._counts(examples)[:, self.columns]
        matrix.data *= self.idf[matrix.indices]
        norms = np.sqrt(matrix.power(2).sum(axis=1))
        matrix.data /= norms.repeat(np.diff(matrix.indptr))
        return matrix if self.vectors is None else hstack([matrix, csr_array(self._meanings(examples))], format="csr")

    def _meanings(self, examples: np.ndarray) -> np.ndarray:
        """The direction of the summed word vectors between the names, and of those around them."""
        starts, lengths, _ = self._windows(examples)
        words, ends = self.ids[ranges(starts.ravel(), lengths.ravel())], offsets_of(lengths.ravel())
        counts = csr_array((np.ones(len(words), np.float32), words, ends), shape=(lengths.size, len(self.stems)))
        sums = (counts @ self.vectors).reshape(len(examples), 5, -1)
        return np.hstack([_unit(sums[:, _BETWEEN]), _unit(sums[:, _BEFORE] + sums[:, _AFTER])])

    def _counts(self, examples: np.ndarray) -> csr_array:
        starts, lengths, head_first = self._windows(examples)
        words = self.ids[ranges(starts.ravel(), lengths.ravel())].astype(np.int64)
        rows, parts = np.divmod(owners(lengths.ravel()), 5)
        between, around, paired = parts == _BETWEEN, np.isin(parts, [_BEFORE, _AFTER]), rows[1:] == rows[:-1]
        types = self.corpus.mentions.types[self.corpus.pairs[examples]] @ [1 << 16, 1]
        each = np.arange(len(examples))
        kinds = [
            (rows[between], words[between]),
            (rows[between], self.stems[words[between]]),
            (rows[around], words[around]),
            (rows[1:][paired], (words[1:] + (words[:-1] << 24))[paired]),
            (each, 2 * np.log2(1 + lengths[:, _BETWEEN]).astype(np.int64) + head_first),
            (each, types),
            (each, 2 * types + head_first),
        ]
        for spans in () if self.hide_names else self.spans[self.corpus.pairs[examples]].transpose(1, 0, 2):
            sizes = spans[:, 1] - spans[:, 0]
            kinds.append((owners(sizes), self.ids[ranges(spans[:, 0], sizes)]))
        keys = np.concatenate([values.astype(np.int64) * len(kinds) + kind for kind, (_, values) in enumerate(kinds)])
        # Fibonacci hashing.
        columns = (keys.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - HASH_BITS)
        cells = np.concatenate([owner for owner, _ in kinds]).astype(np.int32), columns.astype(np.int32)
        return csr_array((np.ones(len(keys), np.float32), cells), shape=(len(examples), 2**HASH_BITS))

    def _windows(self, examples: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Where each of the five parts starts among the tokens, its length, and whether the head comes first."""
        head, tail = self.spans[self.corpus.pairs[examples]].transpose(1, 0, 2)
        head_first = head[:, 0] <= tail[:, 0]
        first, second = np.minimum(head, tail), np.maximum(head, tail)
        sentences, offsets = self.corpus.sentences[examples], self.token_offsets
        before = np.minimum(first[:, 0] - offsets[sentences], CONTEXT_WORDS)
        between = (second[:, 0] - first[:, 1]).clip(0, MOST_WORDS_BETWEEN)
        after = np.minimum(offsets[sentences + 1] - second[:, 1], CONTEXT_WORDS)
        marks, one = offsets[-1], np.ones_like(before)
        starts = [first[:, 0] - before, marks + ~head_first, first[:, 1], marks + head_first, second[:, 1]]
        return np.stack(starts, axis=1), np.stack([before, one, between, one, after], axis=1), head_first


@dataclass(frozen=True)
class LinearModel:
    features: Features
    weights: np.ndarray
    biases: np.ndarray

    @classmethod
    def fit(
        cls, features: Features, examples: np.ndarray, targets: np.ndarray, known: np.ndarray | None = None
    ) -> "LinearModel":
        """One regression for each column of `targets`, on the cells that `known` marks, by full-batch Adam."""
        inputs = features(examples)
        transposed = inputs.T.tocsr()
        known = np.ones(targets.shape, bool) if known is None else known
        biases = logit((targets.sum(axis=0, where=known) + 0.5) / (known.sum(axis=0) + 1)).astype(np.float32)
        weights, mean, variance = np.zeros((3, inputs.shape[1], targets.shape[1]), np.float32)
        for step in range(1, STEPS + 1):
            errors = np.where(known, expit(inputs @ weights + biases) - targets, 0).astype(np.float32)
            gradient = transposed @ errors + weights / PRIOR_VARIANCE
            mean += 0.3 * (gradient - mean)
            variance += (gradient * gradient - variance) / step
            weights -= LEARNING_RATE * mean / (np.sqrt(variance) + 0.05)
        return cls(features, weights, biases)

    def log_odds(self, examples: np.ndarray) -> np.ndarray:
        parts = np.array_split(examples, len(examples) // EXAMPLES_AT_ONCE + 1)
        return np.concatenate([self.features(part) @ self.weights + self.biases for part in parts])


def _unit_vectors(words: list[str], listed: list[str], vectors: np.ndarray) -> np.ndarray | None:
    """A row for each word id. What all words share is taken out."""
    if not listed:
        return None
    rows = {word.lower(): row for row, word in reversed(list(enumerate(listed)))}
    found = np.array([rows.get(word, -1) for word in ["", *words, "", ""]])
    known = found[:, None] >= 0
    return _unit((vectors[found] - vectors.mean(axis=0)) * known)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
