"""Better labels for noisy validation data, on which scores are calibrated and the threshold is chosen."""

import numpy as np
from datasets import Dataset, concatenate_datasets

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.denoising import Denoiser
from modeling_relnoise.evaluation.scoring import LabelledSet

# Small validation data teaches the fold models too little, so training records make it up to this many.
ENOUGH_RECORDS = 5_000


def mended_labels(denoiser: Denoiser, validation: LabelledSet, train: Dataset, corpus: Corpus, seed: int) -> np.ndarray:
    """[example, relation] targets. `corpus` is that of `train`, whose verdicts the denoiser is shown too."""
    own = validation.corpus
    drawn = np.random.default_rng(seed).permutation(len(train))[: max(ENOUGH_RECORDS - len(validation.dataset), 0)]
    borrowed = np.union1d(drawn, corpus.rows.records[corpus.rows.reviewed])
    joined = Corpus.read(concatenate_datasets([validation.dataset, train.select(borrowed)]), validation.processor)
    places = np.empty(len(own), np.int64)
    places[own.rows.examples] = joined.rows.examples[: len(own.rows.examples)]
    wanted = joined.reviewed.copy()
    wanted[places] = True
    return denoiser.mend(joined, wanted, seed)[places]
