"""The batches of a round."""

import math

import numpy as np
import torch

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.models.arrays import distinct, number_sets, offsets_of, ranges
from modeling_relnoise.models.base_model import RelNoisePreTrainedModel
from modeling_relnoise.models.processing import Batch, RelNoiseProcessor
from modeling_relnoise.models.schema import InputError
from modeling_relnoise.supervision.plan import Plan

# A larger bag gives a fresh sample of this size each round, which bounds a batch's memory.
MAX_BAG_SIZE = 500
# For a model that pads, this many batches' worth is sorted by length at a time.
SORTED_BATCHES = 16


class RoundBatches(torch.utils.data.Dataset):
    """Item i is this process's i-th batch under the current plan.

    The Trainer reads the length of an epoch once, so the number of batches is fixed and their size follows the plan.
    They depend only on the seed and the plan, which makes a resumed run exact. A bag is never split.
    """

    def __init__(
        self,
        model: RelNoisePreTrainedModel,
        processor: RelNoiseProcessor,
        corpus: Corpus,
        batch_size: int,
        negatives_per_positive: float,
        rank: int = 0,
        world_size: int = 1,
        examples: np.ndarray | None = None,
    ) -> None:
        """`examples`, a mask, restricts a pair model to part of the corpus."""
        if batch_size < 1:
            raise InputError(f"per_device_train_batch_size must be at least 1, not {batch_size}")
        if not negatives_per_positive >= 0:
            raise InputError(f"negatives_per_positive must be at least 0, not {negatives_per_positive}")
        self.model, self.processor, self.corpus = model, processor, corpus
        self.negatives_per_positive = negatives_per_positive
        self.rank, self.world_size = rank, world_size
        self.allowed = np.ones(len(corpus), bool) if examples is None else examples
        self.bagged = getattr(model.config, "bag_pooling", None) is not None
        units, sizes = self._draw(Plan.as_given(corpus), np.random.default_rng(0))
        self.units_per_round = len(units)
        self.count = max(math.ceil(len(sizes) / (batch_size * world_size)), 1)

    def __len__(self) -> int:
        return self.count

    def steps_per_round(self, accumulation: int) -> int:
        return math.ceil(self.count / accumulation)

    def follow(self, plan: Plan, seed: int) -> None:
        """Deals the batches of the plan's round."""
        rng = np.random.default_rng([seed, plan.round + 1])
        self.plan = plan
        self.units, self.sizes = self._draw(plan, rng)
        self.starts = offsets_of(self.sizes)[:-1]
        total = self.count * self.world_size
        # With fewer groups than batches, some are repeated so that no process waits on an empty one.
        groups = np.resize(rng.permutation(len(self.sizes)), max(len(self.sizes), total))
        if self.model.pads and not self.bagged:
            pools = np.arange(len(groups)) * total // len(groups) // SORTED_BATCHES
            groups = groups[np.lexsort((self.processor.lengths(self.corpus, self.units[groups]), pools))]
        batches = np.array_split(groups, total)
        self.batches = [batches[index] for index in rng.permutation(total)[self.rank :: self.world_size]]

    def __getitem__(self, index: int) -> Batch:
        groups = self.batches[index]
        units = self.units[ranges(self.starts[groups], self.sizes[groups])]
        examples = self.processor.examples(self.corpus, units)
        batch = self.processor.batch(self.corpus, units)
        batch["labels"] = torch.from_numpy(self.plan.targets[examples]).float()
        batch["weights"] = torch.from_numpy(self.plan.weights[examples])
        if self.bagged:
            batch["bag_sizes"] = torch.from_numpy(self.sizes[groups])
        if self.model.config.denoising_head == "attention_guide":
            batch["guided"] = torch.from_numpy(self.plan.guided[examples])
        return batch

    def _draw(self, plan: Plan, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The units to train on, and the sizes of the groups that consecutive ones form."""
        corpus = self.corpus
        if self.processor.reads_sentences:
            # A sentence whose pairs are all dropped still teaches its entities.
            sentences = self.processor.units(corpus)
            return sentences, np.ones(len(sentences), np.int64)
        examples = rng.permutation(np.flatnonzero((plan.weights > 0) & self.allowed))
        labels = plan.labels[examples]
        negative = labels[:, 0] & corpus.labels[examples, 0] & ~corpus.reviewed[examples]
        groups = np.arange(len(examples))
        if self.bagged:
            groups = distinct(corpus.entity_pairs[examples], number_sets(labels))[1]
        sizes = np.bincount(groups)
        is_negative = np.bincount(groups, negative) == sizes
        quota = self.negatives_per_positive * max((~is_negative).sum(), 1)
        negatives = rng.permutation(np.flatnonzero(is_negative))
        taken = np.minimum(sizes, MAX_BAG_SIZE)
        taken[negatives[int(min(quota, len(sizes))) :]] = 0
        by_group = examples[np.argsort(groups, kind="stable")]
        return by_group[ranges(offsets_of(sizes)[:-1], taken)], taken[taken > 0]
