"""Claims that are most likely false, against which a source's votes for the labels are measured."""

import numpy as np

from modeling_relnoise.data.corpus import Corpus

# Two relations go together, as a capital is also contained, if this share of either's examples has both.
TOGETHER_SHARE = 0.1
# With fewer examples of other relations than this, those of no relation serve too.
ENOUGH_DECOYS = 30


def going_together(corpus: Corpus) -> np.ndarray:
    """[relation, relation], true also on the diagonal."""
    labels = corpus.labels[corpus.positives].astype(np.float32)
    shares = labels.T @ labels / np.maximum(labels.sum(axis=0), 1)
    return (np.maximum(shares, shares.T) >= TOGETHER_SHARE) | np.eye(len(shares), dtype=bool)


def rival_cells(corpus: Corpus) -> np.ndarray:
    """[example, relation]: the relations that would hold in place of an example's labels, and not beside them."""
    rivals = ~(corpus.labels @ going_together(corpus))
    rivals[:, 0] = False
    return rivals


def decoy_cells(corpus: Corpus) -> np.ndarray:
    """[example, relation]: each relation on the examples of other relations."""
    rivals = rival_cells(corpus)
    related = rivals & ~corpus.labels[:, :1]
    return np.where(related.sum(axis=0) >= ENOUGH_DECOYS, related, rivals)
