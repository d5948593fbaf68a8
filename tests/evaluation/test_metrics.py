import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score, roc_auc_score

from modeling_relnoise.evaluation import metrics
from modeling_relnoise.evaluation.triples import extraction_metrics, set_metrics

seeded = settings(derandomize=True, deadline=None, max_examples=40)
seeds = st.integers(0, 2**32 - 1)


def one_hot(columns, width):
    return np.eye(width, dtype=bool)[columns]


def tied_sample(seed, rows=30):
    """Few distinct scores, so that ties are everywhere."""
    random = np.random.default_rng(seed)
    gold = random.random((rows, 4)) < 0.3
    gold[0, 1:] = True
    return random.integers(0, 6, (rows, 4)).astype(np.float32) / 5, gold, random.integers(0, rows // 2, rows)


def test_counts_give_precision_recall_and_f1():
    assert metrics.precision_recall_f1(3, 4, 6) == {"precision": 0.75, "recall": 0.5, "f1": 0.6}
    assert metrics.precision_recall_f1(0, 0, 0) == {"precision": 0, "recall": 0, "f1": 0}
    assert set_metrics({1, 2, 3, 4}, {2, 3, 4, 5, 6, 7})["f1"] == 0.6


def test_sentence_metrics_ignore_no_relation_and_average_over_gold_relations():
    result = metrics.sentence_metrics(one_hot([0, 1, 1, 0, 2, 3], 4), one_hot([0, 1, 2, 2, 2, 1], 4))
    assert result == pytest.approx({"precision": 2 / 4, "recall": 2 / 5, "f1": 4 / 9, "macro_f1": (2 / 4 + 2 / 4) / 2})
    assert {type(value) for value in result.values()} == {float}


def test_predicting_only_no_relation_scores_zero():
    assert metrics.sentence_metrics(one_hot([0, 0, 0], 2), one_hot([0, 0, 1], 2))["f1"] == 0


@seeded
@given(seeds)
def test_sentence_metrics_agree_with_scikit_learn(seed):
    scores, gold, _ = tied_sample(seed)
    result = metrics.sentence_metrics(scores > 0.5, gold)
    for name, average in (("f1", "micro"), ("macro_f1", "macro")):
        assert result[name] == pytest.approx(f1_score(gold[:, 1:], scores[:, 1:] > 0.5, average=average))


def test_semeval_joins_directions_but_counts_the_wrong_one_as_an_error():
    labels = ["NA", "Cause(e1,e2)", "Part(e1,e2)", "Cause(e2,e1)"]
    predicted, gold = one_hot([1, 1, 3, 2, 2, 0], 4), one_hot([1, 3, 3, 2, 0, 0], 4)
    # Cause: 2 hits of 3 predicted and 3 true. Part: 1 of 2 and 1.
    assert metrics.semeval_macro_f1(predicted, gold, labels) == pytest.approx((4 / 6 + 2 / 3) / 2)
    assert metrics.semeval_macro_f1(predicted, gold, [*labels[:3], "born_in"]) is None


def test_threshold_lies_between_neighbouring_scores():
    scores, gold = np.array([0.9, 0.8, 0.6, 0.4, 0.2]), np.array([True, True, False, False, True])
    assert metrics.best_threshold(scores, gold) == pytest.approx(0.7)  # 4/5, against 6/8 for all five
    assert metrics.best_threshold(scores, gold, true=10) == pytest.approx(0.1)  # 6/15, against 4/12
    assert metrics.best_threshold(scores, np.zeros(5, dtype=bool)) == 0.5


def test_threshold_separates_adjacent_floats():
    scores = np.array([1, np.nextafter(np.float32(1), 0)], dtype=np.float32)
    assert (scores > metrics.best_threshold(scores, np.array([True, False]))).tolist() == [True, False]


@seeded
@given(seeds)
def test_no_cut_beats_the_best_threshold(seed):
    scores, gold, _ = tied_sample(seed)

    def f1(cut):
        return 2 * (gold & (scores > cut)).sum() / ((scores > cut).sum() + gold.sum())

    assert f1(metrics.best_threshold(scores, gold)) == max(map(f1, [0, *np.unique(scores)]))


def test_bag_metrics_by_hand():
    scores = np.array([[1, 0.9, 0.1, -np.inf], [1, 0.8, 0.6, -np.inf], [1, 0.3, 0.2, -np.inf]])
    gold, pairs = one_hot([0, 2, 1], 4), ["b", "a", "b"]
    gold[1, 3] = True  # A fact of a relation that the model does not know.
    curve = metrics.bag_curve(scores, gold, pairs)
    assert curve.precision == pytest.approx([1, 1 / 2, 2 / 3, 2 / 4])
    assert curve.recall == pytest.approx([1 / 3, 1 / 3, 2 / 3, 2 / 3])
    figures = metrics.bag_metrics(scores, gold, pairs, 0.5)
    assert [figures.pop(name) for name in ("max_micro_f1", "max_macro_f1", "avg_p300")] == pytest.approx(
        [2 / 3, 5 / 9, None]
    )
    assert figures == pytest.approx(
        {
            "auc": (1 / 2 + 2 / 3) / 2 / 3,
            "average_precision": (1 + 2 / 3) / 3,
            **dict.fromkeys(["p@100", "p@200", "p@300"]),
            "bag_micro_f1": 4 / 6,
            "bag_macro_f1": (2 / 3 + 1 + 0) / 3,
        }
    )


def test_precision_at_a_rank_needs_that_many_candidates():
    scores = np.stack([np.zeros(200), np.linspace(1, 0, 200)], axis=1)
    result = metrics.bag_metrics(scores, one_hot([1] * 50 + [0] * 150, 2), np.arange(200), 0.5)
    assert (result["p@100"], result["p@200"], result["p@300"]) == (0.5, 0.25, None)


@pytest.mark.parametrize("rows", [0, 3])
def test_without_facts_there_is_no_area(rows):
    result = metrics.bag_metrics(np.ones((rows, 2)), one_hot([0] * rows, 2), np.arange(rows), 0.5)
    assert json.loads(json.dumps(result, allow_nan=False))["auc"] is None


@seeded
@given(seeds)
def test_bag_ties_rank_by_first_appearance_then_column(seed):
    scores, gold, pairs = tied_sample(seed)
    ranked = sorted(
        (-scores[pairs == pair, column].max(), position, column, gold[pairs == pair, column].any())
        for position, pair in enumerate(dict.fromkeys(pairs))
        for column in (1, 2, 3)
    )
    found = np.cumsum([hit for *_, hit in ranked])
    assert metrics.bag_curve(scores, gold, pairs).recall.tolist() == (found / found[-1]).tolist()


def entity(text, start, kind):
    return {"text": text, "start": start, "end": start + len(text), "type": kind}


def extraction(*triples, entities=()):
    keys = ("head", "relation", "tail")
    return {"entities": list(entities), "triples": [dict(zip(keys, triple, strict=True)) for triple in triples]}


def record(text, entities, *relations):
    relations = [dict(zip(("head", "label", "tail"), relation, strict=True)) for relation in relations]
    return {"text": text, "entities": entities, "relations": relations, "all_pairs": True}


def test_extraction_measures_differ_in_what_must_match():
    ada, york, leeds = entity("Ada", 0, "PER"), entity("York", 9, "LOC"), entity("Leeds", 18, "LOC")
    relations = [(0, "left", 1), (0, "lives", 2), (0, "born", 1), (1, "NA", 2), (2, None, 1)]
    gold = record("Ada left York for Leeds, not York", [ada, york, leeds], *relations)
    mistyped, other_york = entity("Leeds", 18, "ORG"), entity("York", 29, "LOC")
    triples = [(ada, "left", york), (ada, "lives", mistyped), (ada, "born", other_york), (york, "left", ada)]
    result = extraction_metrics([extraction(*triples, entities=[ada, york, mistyped, other_york])], [gold])
    expected = {"precision": 3 / 4, "recall": 1, "f1": 6 / 7, "boundary_f1": 4 / 7, "strict_f1": 2 / 7}
    assert {name: result[name] for name in expected} == pytest.approx(expected)
    assert result["entity_f1"] == pytest.approx(4 / 7)


def test_a_triple_counts_only_in_its_own_record():
    a, b = entity("A", 0, None), entity("B", 2, None)
    records = [record("A B", [a, b], (0, "r", 1)), record("A B", [a, b])]
    assert extraction_metrics([extraction(), extraction((a, "r", b))], records)["f1"] == 0


def test_types_do_not_count_when_the_records_have_none():
    gold = record("A B", [entity("A", 0, None), entity("B", 2, None)], (0, "r", 1))
    a, b = entity("A", 0, "PER"), entity("B", 2, "LOC")
    assert set(extraction_metrics([extraction((a, "r", b), entities=[a, b])], [gold]).values()) == {1}


@pytest.mark.parametrize(("name", "other", "f1"), [("José", "Jose", 1), ("李明", "杭州", 0)])
def test_names_match_without_accents_but_other_scripts_stay_distinct(name, other, f1):
    a, b, c = entity("A", 0, None), entity(name, 2, None), entity(other, 3 + len(name), None)
    gold = record(f"A {name} {other}", [a, b], (0, "r", 1))
    assert extraction_metrics([extraction((a, "r", c))], [gold])["f1"] == f1


def test_auroc_counts_a_tie_as_half():
    assert metrics.noise_metrics([0.9, 0.5, 0.5, 0.1], [True, True, False, False]) == {"auroc": 3.5 / 4}
    assert metrics.noise_metrics([0.9, 0.5], [False, False]) == {"auroc": None}


@seeded
@given(seeds)
def test_auroc_agrees_with_scikit_learn(seed):
    scores, gold, _ = (array.ravel() for array in tied_sample(seed))
    assert metrics.noise_metrics(scores, gold)["auroc"] == pytest.approx(roc_auc_score(gold, scores))


def test_average_precision_prefers_a_perfect_ranking_of_one_fact_where_auc_does_not():
    first, third = (metrics.pr_curve(np.array([3, 2, 1]), np.arange(3) == place, facts=1) for place in (0, 2))
    assert first.auc < third.auc
    assert (first.average_precision, third.average_precision) == pytest.approx((1, 1 / 3))
