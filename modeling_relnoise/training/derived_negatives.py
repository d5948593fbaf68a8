"""Negatives made from positives, since labelled text seldom denies a relation or puts two names idly side by side."""

import numpy as np

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.models.arrays import offsets_of, ranges
from modeling_relnoise.models.processing import Batch, RelNoiseProcessor

DENIALS = ("not", "not", "not", "never", "never", "would", "might", "could", "may")
CONDITION = "if"
# Of the derived negatives, these shares are denials and conditions. The others are mere mentions.
DENIAL_SHARE, CONDITION_SHARE = 0.3, 0.08
# With more words between the names, a cue may well belong to another clause.
LONGEST_GAP = 8


class DerivedNegatives:
    """Overwrites words of some positives in a batch, which keeps its shape. Cues are used only on English text."""

    def __init__(self, processor: RelNoiseProcessor, corpus: Corpus, share: float) -> None:
        self.share = share
        self.words = corpus.tokens.ids
        cues = [processor.ids_of(word) for word in (CONDITION, *DENIALS)]
        self.condition, *self.denials = (ids[-1] for ids in cues)
        self.has_cues = all(len(ids) == 1 for ids in cues) and bool(np.isin(self.denials[0], self.words[:100_000]))

    def apply(self, batch: Batch, eligible: np.ndarray, rng: np.random.Generator) -> None:
        ids, spans, labels = (batch[name].numpy() for name in ("input_ids", "spans", "labels"))
        first_name, gap_start = spans.min(axis=1).T
        gaps = spans[:, :, 0].max(axis=1) - gap_start
        windows = offsets_of(batch["lengths"].numpy())[:-1]
        draws = rng.random(len(gaps)) / self.share
        chosen = eligible & (labels[:, 0] < 0.5) & (draws < 1) & (gaps > 1) & (gaps <= LONGEST_GAP)
        denied = chosen & (draws < DENIAL_SHARE) & self.has_cues
        supposed = chosen & (draws > 1 - CONDITION_SHARE) & (first_name > 0) & self.has_cues
        mentioned = chosen & ~denied & ~supposed

        gap_start = gap_start + windows
        ids[gap_start[denied] + rng.integers(gaps[denied] - 1)] = rng.choice(self.denials, denied.sum())
        ids[(windows + first_name - 1)[supposed]] = self.condition
        # The last word, often a preposition, may stay: it must not be enough by itself.
        sizes = gaps[mentioned] - ((gaps[mentioned] > 2) & (rng.random(mentioned.sum()) < 0.6))
        elsewhere = ranges(rng.integers(len(self.words), size=len(sizes)), sizes)
        ids[ranges(gap_start[mentioned], sizes)] = self.words.take(elsewhere, mode="wrap")
        labels[chosen] = np.arange(labels.shape[1]) == 0
