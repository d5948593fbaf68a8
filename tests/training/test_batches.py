import itertools
from dataclasses import replace

import numpy as np
import pytest
from support import CLEAN, pair, small_model
from torch.testing import assert_close

from modeling_relnoise import Plan
from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.models.columns import Columns
from modeling_relnoise.training.batches import MAX_BAG_SIZE, RoundBatches, Sampling


def deal(name, records=CLEAN, *, negatives=1.0, ranks=1, number=0, kept=slice(None), **settings):
    """The corpus and every rank's batches. Each example weighs its number plus one, so a batch tells which it has."""
    model, processor = small_model(name, records, **settings)
    corpus = Corpus.read(Columns.of(records), processor)
    weights = np.zeros(len(corpus), np.float32)
    weights[kept] = np.arange(len(corpus))[kept] + 1
    shares = [RoundBatches(model, processor, corpus, 16, Sampling(negatives), rank, ranks) for rank in range(ranks)]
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


@pytest.mark.parametrize("settings", [{}, {"bag_pooling": "mean"}])
def test_batches_that_are_cut_together_equal_those_cut_singly(settings, monkeypatch):
    monkeypatch.setattr("modeling_relnoise.training.batches.BATCHES_AT_ONCE", 3)
    together = deal("pcnn", **settings)[1]
    monkeypatch.setattr("modeling_relnoise.training.batches.BATCHES_AT_ONCE", 1)
    assert len(together) > 3
    assert_close(together, deal("pcnn", **settings)[1])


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


def one_round(records, sampling):
    model, processor = small_model("pcnn", records, negative_label="NA")
    corpus = Corpus.read(Columns.of(records), processor)
    batches = RoundBatches(model, processor, corpus, len(records) * 9, sampling)
    batches.follow(Plan.as_given(corpus), seed=0)
    return processor, batches[0]


@pytest.mark.parametrize(("balance", "rare"), [(0, 4), (0.5, 16), (1, 64)])
def test_a_rare_relation_is_drawn_more_often(balance, rare):
    records = [pair(f"Ada {n} Leeds", "Ada", "Leeds", "rare" if n < 4 else "common") for n in range(68)]
    assert one_round(records, Sampling(balance=balance))[1]["labels"].sum(dim=0).tolist() == [0, 64, rare]


def test_a_slow_model_gets_a_bounded_round():
    assert len(one_round(CLEAN, Sampling(most_examples=50))[1]["labels"]) == 50


def test_derived_negatives_change_the_words_of_some_positives_but_no_name_and_no_verdict():
    records = [pair(f"Ada was once born in Leeds, {n}", "Ada", "Leeds", "born") for n in range(400)]
    records += [pair("Bo did not see Hull", "Bo", "Hull", "NA")]
    processor, batch = one_round(records, Sampling(negatives_per_positive=0, derived_negatives=0.5))
    windows = [each.tolist() for each in batch["input_ids"].split(batch["lengths"].tolist())]
    stated, derived = processor.ids_of("Ada was once born in Leeds"), batch["labels"][:, 0].bool().tolist()
    assert 0.35 < np.mean(derived) < 0.55
    for window, spans in zip(windows, batch["spans"].tolist(), strict=True):
        assert [window[start:end] for start, end in spans] == [stated[:1], stated[5:]]
    assert all(window[:6] == stated for window, changed in zip(windows, derived, strict=True) if not changed)
    changed = list(itertools.compress(windows, derived))
    assert np.mean([window[:6] != stated for window in changed]) > 0.9
    for denial in ("Ada was not once born in Leeds", "if Ada was once born in Leeds"):
        assert processor.ids_of(denial) in [window[:7] for window in changed]

    for record in records[:400]:
        record["relations"][0]["reviewed"] = True
    assert not one_round(records, Sampling(0, derived_negatives=0.5))[1]["labels"][:, 0].any()
