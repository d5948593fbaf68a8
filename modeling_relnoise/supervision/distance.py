"""The distance between the entities, as a source."""

import numpy as np
import torch

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.models.priors import distance_prior
from modeling_relnoise.supervision.source import Source


class Distance(Source):
    """In some text, names that lie far apart are seldom related. It counts only where other sources agree."""

    name = "distance"

    @property
    def title(self) -> str:
        return "the distance between the names"

    def vote(self, corpus: Corpus) -> np.ndarray:
        return distance_prior(torch.from_numpy(corpus.gaps)).numpy()[:, None]
