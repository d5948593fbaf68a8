from dataclasses import replace

import numpy as np
import pytest
from support import CLEAN, pair, small_model

from modeling_relnoise import Plan
from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.models.columns import Columns
from modeling_relnoise.training.batches import MAX_BAG_SIZE, RoundBatches


def deal(name, records=CLEAN, *, negatives=1.0, ranks=1, number=0, kept=slice(None), **settings):
    """The corpus and every rank's batches. Each example weighs its number plus one, so a batch tells which it has."""
    model, processor = small_model(name, records, **settings)
    corpus = Corpus.read(Columns.of(records), processor)
    weights = np.zeros(len(corpus), np.float32)
    weights[kept] = np.arange(len(corpus))[kept] + 1
    shares = [RoundBatches(model, processor, corpus, 16, negatives, rank, ranks) for rank in range(ranks)]
    for share in shares:
        share.follow(replace(Plan.as_given(corpus), weights=weights, round=number), seed=0)
    return corpus, [share[index] for share in shares for index in range(len(share))]


def examples(*batches):
    return [int(weight) - 1 for batch in batches for weight in batch["weights"]]


@pytest.mark.parametrize("name", ["pcnn", "bilstm"])
@pytest.mark.parametrize("ranks", [1, 3])
def test_a_round_has_every_positive_once_and_its_quota_of_negatives(name, ranks):
    corpus, batches = deal(name, negatives=0.5, ranks=ranks)
    dealt = examples(*batches)
    assert len(dealt) == len(set(dealt)) == int(1.5 * len(corpus.positives))
    assert set(corpus.positives) <= set(dealt)
    assert max(len(batch["lengths"]) for batch in batches) <= 16
    assert np.array_equal(np.concatenate([batch["labels"] for batch in batches]), corpus.labels[dealt])


def test_a_round_repeats_exactly_and_the_next_draws_other_negatives():
    first, again, second = (examples(*deal("pcnn", number=number)[1]) for number in (0, 0, 1))
    assert first == again
    assert set(first) != set(second)


def test_a_plan_that_drops_nearly_everything_leaves_no_batch_empty():
    corpus, whole = deal("bilstm", ranks=2)
    _, batches = deal("bilstm", ranks=2, kept=corpus.positives[:3])
    assert [len(batch["lengths"]) for batch in batches] == [1] * len(whole)
    assert set(examples(*batches)) == set(corpus.positives[:3])


def test_the_joint_model_gets_every_sentence_with_all_its_pairs():
    corpus, batches = deal("joint", ranks=2)
    assert sorted(examples(*batches)) == list(range(len(corpus)))


def test_no_bag_is_split_and_a_huge_one_is_sampled():
    huge = [pair(f"Ada of Leeds, no. {number}", "Ada", "Leeds", "born_in") for number in range(2500)]
    corpus, batches = deal("pcnn", CLEAN + huge, ranks=2, bag_pooling="attention")
    bags = [bag for each in batches for bag in np.split(corpus.bags[examples(each)], each["bag_sizes"].cumsum(0)[:-1])]
    assert len({bag[0] for bag in bags}) == len(bags)
    assert [bag.tolist() for bag in bags] == [
        [bag[0]] * min((corpus.bags == bag[0]).sum(), MAX_BAG_SIZE) for bag in bags
    ]
    assert max(map(len, bags)) == MAX_BAG_SIZE
