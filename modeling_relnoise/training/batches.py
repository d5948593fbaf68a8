"""The batches of a round."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.models.arrays import distinct, number_sets, offsets_of, ranges
from modeling_relnoise.models.base_model import RelNoisePreTrainedModel
from modeling_relnoise.models.claim_processing import EntailmentProcessor
from modeling_relnoise.models.pair_model import PairModel
from modeling_relnoise.models.processing import Batch, RelNoiseProcessor, rows_of
from modeling_relnoise.models.schema import InputError
from modeling_relnoise.supervision.plan import Plan
from modeling_relnoise.training.derived_negatives import DerivedNegatives

# A larger bag gives a fresh sample of this size each round, which bounds a batch's memory.
MAX_BAG_SIZE = 500
# For a model that pads, this many batches' worth is sorted by length at a time.
SORTED_BATCHES = 16
# A pair model's batches are cut this many at a time, since cutting one costs little more than its NumPy calls.
BATCHES_AT_ONCE = 32
# No example is drawn more often than this in a round.
MOST_REPEATS = 30
# A verdict is worth several labels that may be wrong.
VERDICT_REPEATS = 3
# The entailment model learns an example's likeliest relation against so many others.
RIVALS = 2


class Sampling(NamedTuple):
    """The fields are those of the training arguments and the recipe."""

    negatives_per_positive: float = 1.0
    balance: float = 0.0
    derived_negatives: float = 0.0
    most_examples: int | None = None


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
        sampling: Sampling,
        rank: int = 0,
        world_size: int = 1,
    ) -> None:
        if batch_size < 1:
            raise InputError(f"per_device_train_batch_size must be at least 1, not {batch_size}")
        if not sampling.negatives_per_positive >= 0:
            raise InputError(f"negatives_per_positive must be at least 0, not {sampling.negatives_per_positive}")
        self.model, self.processor, self.corpus = model, processor, corpus
        self.sampling = sampling
        self.rank, self.world_size = rank, world_size
        self.bagged = getattr(model.config, "bag_pooling", None) is not None
        derives = isinstance(model, PairModel) and not self.bagged and not corpus.is_closed_set
        share = sampling.derived_negatives
        self.negatives = DerivedNegatives(processor, corpus, share) if derives and share else None
        self._informative = np.ones(len(corpus), bool)
        if self.negatives or isinstance(processor, EntailmentProcessor):
            # What a pair of impossible types could teach, the derived negatives do, or the model knows already.
            possible = processor.possible(corpus.mentions.types[corpus.pairs])[:, 1:].any(axis=1)
            self._informative = possible | ~corpus.labels[:, 0]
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
        self.plan, self.seed = plan, seed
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
        self._ready: dict[int, Batch] = {}

    def __getitem__(self, index: int) -> Batch:
        if not isinstance(self.model, PairModel):
            return self._cut(self.batches[index], index)
        if index not in self._ready:
            first = index - index % BATCHES_AT_ONCE
            parts = self.batches[first : first + BATCHES_AT_ONCE]
            whole = self._cut(np.concatenate(parts), first)
            self._ready = dict(enumerate(self._split(whole, parts), first))
        return self._ready.pop(index)

    def __iter__(self) -> Iterator[Batch]:
        return map(self.__getitem__, range(self.count))

    def _split(self, whole: Batch, parts: list[np.ndarray]) -> list[Batch]:
        rows = [int(self.sizes[groups].sum()) for groups in parts]
        tokens = np.add.reduceat(whole["lengths"].numpy(), offsets_of(np.array(rows))[:-1]).tolist()
        sizes = {"input_ids": tokens, "bag_sizes": list(map(len, parts))}
        return rows_of({name: values.split(sizes.get(name, rows)) for name, values in whole.items()})

    def _cut(self, groups: np.ndarray, index: int) -> Batch:
        units = self.units[ranges(self.starts[groups], self.sizes[groups])]
        examples = self.processor.examples(self.corpus, units)
        rng = np.random.default_rng([self.seed, self.plan.round + 1, self.rank, index])
        targets = self.plan.targets[examples].astype(np.float32)
        if isinstance(self.processor, EntailmentProcessor):
            allowed = self.processor.allowed(self.corpus, examples)
            batch = self.processor.batch(
                self.corpus, units, _asked(targets, self.corpus.labels[examples], allowed, rng)
            )
        else:
            batch = self.processor.batch(self.corpus, units)
        batch["labels"] = torch.from_numpy(targets)
        if getattr(self.model.config, "mask_entities", False):
            # A fact holds of its names even where the sentence does not state it.
            batch["name_targets"] = torch.from_numpy(self.corpus.labels[examples]).float()
        elif self.negatives:
            batch["name_targets"] = batch["labels"].clone()
        if self.negatives:
            self.negatives.apply(batch, ~self.corpus.reviewed[examples], rng)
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
            dropped = np.setdiff1d(corpus.sentences, corpus.sentences[plan.weights > 0])
            sentences = np.setdiff1d(self.processor.units(corpus), dropped)
            return sentences, np.ones(len(sentences), np.int64)
        examples = rng.permutation(np.flatnonzero((plan.weights > 0) & self._informative))
        if self.sampling.balance and not self.bagged:
            examples = rng.permutation(examples.repeat(self._repeats(plan, examples, rng)))
        labels = plan.labels[examples]
        negative = labels[:, 0] & corpus.labels[examples, 0] & ~corpus.reviewed[examples]
        groups = np.arange(len(examples))
        if self.bagged:
            groups = distinct(corpus.entity_pairs[examples], number_sets(labels))[1]
        sizes = np.bincount(groups)
        is_negative = np.bincount(groups, negative) == sizes
        quota = self.sampling.negatives_per_positive * max((~is_negative).sum(), 1)
        negatives = rng.permutation(np.flatnonzero(is_negative))
        taken = np.minimum(sizes, MAX_BAG_SIZE)
        taken[negatives[int(min(quota, len(sizes))) :]] = 0
        if self.sampling.most_examples:
            taken[np.flatnonzero(taken)[self.sampling.most_examples :]] = 0
        by_group = examples[np.argsort(groups, kind="stable")]
        return by_group[ranges(offsets_of(sizes)[:-1], taken)], taken[taken > 0]

    def _repeats(self, plan: Plan, examples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """How often each example is drawn. A relation's rarity counts as far as the example is sure to state it."""
        related = np.flatnonzero(plan.targets[examples, 0] < 1)
        targets = plan.targets[examples[related], 1:].astype(np.float32)
        counts = plan.weights[examples[related]] @ targets
        rates = ((counts.max() / counts.clip(1)) ** self.sampling.balance).clip(1, MOST_REPEATS)
        repeats = np.ones(len(examples), np.int64)
        repeats[related] += ((targets * (rates - 1)).max(axis=1) + rng.random(len(related))).astype(np.int64)
        return np.maximum(repeats, VERDICT_REPEATS * self.corpus.reviewed[examples])


def _asked(targets: np.ndarray, labels: np.ndarray, allowed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each example's stated relations, and a draw of others that favours the plausible ones."""
    keys = np.log(targets + labels + 0.05) + rng.gumbel(size=targets.shape)
    keys[targets >= 0.5] = np.inf
    ranks = np.where(allowed, -keys, np.inf).argsort(axis=1).argsort(axis=1)
    return (ranks <= RIVALS) | (targets >= 0.5)
