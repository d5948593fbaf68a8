"""Negatives made from positives, since labelled text seldom denies a relation or puts two names idly side by side."""

import numpy as np
import torch

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.models.arrays import offsets_of, ranges
from modeling_relnoise.models.processing import Batch, RelNoiseProcessor

DENIALS = ("not", "not", "not", "never", "never", "does not", "did not", "is not", "was not", "has never")
DOUBTS = ("would", "might", "could", "may", "hopes to", "plans to", "wants to")
CONDITIONS = ("if", "If", "If", "whether", "denied that")
# Of the derived negatives, these shares are denials or doubts, and conditions. The others are mere mentions.
DENIAL_SHARE, CONDITION_SHARE = 0.45, 0.15
# With more words between the names, a cue may well belong to another clause.
LONGEST_GAP = 8
# Of the positives that their types allow only one way round, this share is shown the other way, without types.
REVERSED_SHARE = 0.08


class DerivedNegatives:
    """Changes the words of some positives in a batch. Cues are put only into English text."""

    def __init__(self, processor: RelNoiseProcessor, corpus: Corpus, share: float) -> None:
        self.share = share
        self.processor = processor
        self.words = corpus.tokens.ids
        self.denials = [processor.ids_of(cue) for cue in (*DENIALS, *DOUBTS)]
        self.conditions = [processor.ids_of(cue) for cue in CONDITIONS]
        self.has_cues = len(self.denials[0]) == 1 and bool(np.isin(self.denials[0][0], self.words[:100_000]))

    def apply(self, batch: Batch, eligible: np.ndarray, rng: np.random.Generator) -> None:
        self._reverse(batch, eligible, rng)
        ids, spans, labels = (batch[name].numpy() for name in ("input_ids", "spans", "labels"))
        first_name, gap_start = spans.min(axis=1).T
        gaps = spans[:, :, 0].max(axis=1) - gap_start
        windows = offsets_of(batch["lengths"].numpy())[:-1]
        draws = rng.random(len(gaps)) / self.share
        chosen = eligible & (labels[:, 0] < 0.5) & (draws < 1) & (gaps > 1) & (gaps <= LONGEST_GAP)
        denied = chosen & (draws < DENIAL_SHARE) & self.has_cues
        supposed = chosen & (draws > 1 - CONDITION_SHARE) & self.has_cues
        mentioned = chosen & ~denied & ~supposed

        # The last word, often a preposition, may stay: it must not be enough by itself.
        sizes = gaps[mentioned] - ((gaps[mentioned] > 2) & (rng.random(mentioned.sum()) < 0.6))
        elsewhere = ranges(rng.integers(len(self.words), size=len(sizes)), sizes)
        ids[ranges((windows + gap_start)[mentioned], sizes)] = self.words.take(elsewhere, mode="wrap")
        labels[chosen] = np.arange(labels.shape[1]) == 0

        rows = np.flatnonzero(denied | supposed)
        places = np.where(denied[rows], gap_start[rows] + rng.integers(gaps[rows] - 1), first_name[rows])
        kinds = [self.denials if is_denied else self.conditions for is_denied in denied[rows]]
        _insert(batch, rows, places, [cues[rng.integers(len(cues))] for cues in kinds])

    def _reverse(self, batch: Batch, eligible: np.ndarray, rng: np.random.Generator) -> None:
        """A model that is not given types must tell the direction from the words."""
        spans, types, labels = (batch[name].numpy() for name in ("spans", "entity_types", "labels"))
        one_way = ~self.processor.possible(types[:, ::-1])[:, 1:].any(axis=1)
        chosen = eligible & one_way & (labels[:, 0] < 0.5) & (rng.random(len(labels)) < REVERSED_SHARE)
        spans[chosen], types[chosen] = spans[chosen, ::-1], 0
        labels[chosen] = batch["name_targets"].numpy()[chosen] = np.arange(labels.shape[1]) == 0


def _insert(batch: Batch, rows: np.ndarray, places: np.ndarray, cues: list[list[int]]) -> None:
    """Every word of the statement stays, so that the cue alone makes it false."""
    if not cues:
        return
    lengths, spans, sizes = batch["lengths"].numpy(), batch["spans"].numpy(), np.array(list(map(len, cues)))
    positions = (offsets_of(lengths)[rows] + places).repeat(sizes)
    batch["input_ids"] = torch.from_numpy(np.insert(batch["input_ids"].numpy(), positions, np.concatenate(cues)))
    spans[rows] += ((spans[rows, :, 0] >= places[:, None]) * sizes[:, None])[:, :, None]
    lengths[rows] += sizes
