"""The plan that each denoiser makes of evidence written by hand."""

import json
from dataclasses import dataclass, field, replace
from types import SimpleNamespace

import numpy as np
import pytest
from support import pair, small_model

from modeling_relnoise import InputError, Plan
from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.denoising import build_denoiser
from modeling_relnoise.denoising.crossfit import Crossfit
from modeling_relnoise.models.columns import Columns
from modeling_relnoise.supervision.fold_models import folds_by_pair


@dataclass
class Given:
    """Evidence that is looked up rather than computed."""

    corpus: object
    model: object
    outputs: dict
    validation_f1: list = field(default_factory=list)
    progress: float = 1.0
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def read(self, examples, *names):
        return tuple(np.asarray(self.outputs[name.removeprefix("final_")], np.float32)[examples] for name in names)


def prepared(name, records, settings=None, model="pcnn", **outputs):
    network, processor = small_model(model, records)
    corpus, denoiser = Corpus.read(Columns.of(records), processor), build_denoiser(name, settings or {})
    denoiser.check(network)
    network.set_denoising_head(denoiser.head)
    denoiser.prepare(network, corpus)
    return denoiser, Given(corpus, network, outputs)


def planned(*args, **kwargs):
    denoiser, evidence = prepared(*args, **kwargs)
    return denoiser.plan(evidence, denoiser.first_plan(evidence.corpus))


def advised(name, records, opinion, settings=None, model="pcnn", progress=1.0, **outputs):
    """The plan, given the label model's probabilities for the positives."""
    denoiser, evidence = prepared(name, records, settings, model, **outputs)
    previous = Plan.as_given(evidence.corpus).remember(opinion=np.array(opinion, np.float16))
    return denoiser.plan(replace(evidence, progress=progress), previous)


def row(head, words, tail, label):
    return pair(f"{head} {words} {tail}", head, tail, label)


def names(plan):
    return [["NA", "born", "died"][column] for column in plan.labels.argmax(axis=1)]


BAGS = [
    *(row("Ada", words, "Leeds", "born") for words in ("was born in", "came from", "died in", "saw")),
    row("Bo", "died in", "York", "died"),
    row("Cy", "saw", "Hull", "NA"),
]
# The first bag's attention is about 0.73, 0.27, 0 and 0.
LOGITS = [[0, 9, 0], [0, 8, 0], [0, 0, 9], [9, 0, 0], [0, 0, 9], [9, 0, 0]]


def test_the_papers_dcre_keeps_the_best_relabels_the_noisy_and_ignores_the_rest():
    denoiser, evidence = prepared("dcre", BAGS, {"form": "paper"}, logits=LOGITS)
    plan = denoiser.plan(evidence, Plan.as_given(evidence.corpus))
    assert names(plan) == ["born", "born", "died", "NA", "died", "NA"]
    # On its centre, and at least 162 from the two others in squared distance: lambda times q is 0.6 * 163 / 165.
    np.testing.assert_allclose(plan.weights, [1, 0, 0.593, 0.593, 1, 1], atol=0.02)
    assert plan.counts(evidence.corpus) == {"kept": 3, "dropped": 1, "relabelled": 2}
    np.testing.assert_allclose(evidence.model.denoising_head.centres, 9 * np.eye(3), atol=1)


def test_the_papers_dcre_keeps_one_sentence_of_an_unrelated_pair_too_and_never_relabels_it():
    plan = planned(
        "dcre", [*BAGS, row("Cy", "was born in", "Hull", "NA")], {"form": "paper"}, logits=[*LOGITS, [0, 9, 0]]
    )
    assert (plan.weights[5:].tolist(), names(plan)[5:]) == ([1, 0], ["NA", "NA"])


# The sources cannot tell what holds in place of the two labels that they doubt.
OPINION = [[0, 1, 0], [0.1, 0.9, 0], [0.5, 0, 0.5], [0.5, 0, 0.5], [0, 0, 1]]


def test_improved_dcre_relabels_what_the_sources_doubt_by_its_cluster():
    plan = advised("dcre", BAGS, OPINION, logits=LOGITS)
    assert names(plan) == ["born", "born", "died", "NA", "died", "NA"]
    # A bag of four counts as two.
    np.testing.assert_allclose(plan.weights, [0.5, 0.5, 0.5, 0.5, 1, 1], atol=0.01)


@pytest.mark.parametrize(("settings", "progress"), [({"noisy_weight": 0}, 1), ({}, 0.2)])
def test_without_clusters_or_before_them_dcre_drops_those_rows(settings, progress):
    assert advised("dcre", BAGS, OPINION, settings, progress=progress).weights.tolist() == [0.5, 0.5, 0, 0, 1, 1]


PATTERNED = [
    row("Ada", "was born in", "Leeds", "born"),
    row("Bo", "was born in", "York", "born"),
    row("Cy", "hails from", "Hull", "born"),
    row("Di", "once saw the old town of", "Bath", "born"),
    row("Ed", "saw", "Ely", "NA"),
]
DIVERGENCE = [0, 0, 0.1, 2, 0]


def test_arnor_redistributes_then_bootstraps_until_validation_stalls():
    denoiser, evidence = prepared("arnor", PATTERNED, {"form": "paper"}, "bilstm", divergence=DIVERGENCE)
    first = denoiser.plan(evidence, Plan.as_given(evidence.corpus))
    assert first.memory["patterns"] == {"born": ["<head> was born in <tail>"]}
    assert names(first) == ["born", "born", "NA", "NA", "NA"]
    assert first.guided.tolist() == [True, True, False, False, False]

    def after(previous, *history):
        return denoiser.plan(replace(evidence, validation_f1=list(history)), replace(previous, round=len(history)))

    # A loop is two rounds, and one poor round does not end the bootstrap.
    assert names(after(first, 0.4)) == names(first)
    assert names(after(first, 0.5, 0.4))[2:] == names(after(first, 0.5, 0.4, 0.6, 0.3))[2:] == ["born", "NA", "NA"]
    stalled = after(first, 0.5, 0.4, 0.45, 0.5)
    assert names(after(stalled, 0.5, 0.4, 0.45, 0.5, 0.9, 0.9)) == names(first)


def test_improved_arnor_adds_the_patterns_that_the_sources_and_the_model_bear_out():
    opinion, outputs = [[0, 1], [0, 1], [0.4, 0.6], [0.6, 0.4]], {"logits": np.zeros((5, 2)), "divergence": DIVERGENCE}
    early, late = (advised("arnor", PATTERNED, opinion, model="bilstm", progress=at, **outputs) for at in (0, 1))
    np.testing.assert_allclose(early.targets[:, 1], [1, 1, 0.5**4, 0.5**4, 0], atol=1e-3)
    np.testing.assert_allclose(late.targets[:, 1], [1, 1, 1, 0.4**4, 0], atol=1e-3)
    assert late.memory["patterns"] == {"born": ["<head> was born in <tail>", "<head> hails from <tail>"]}


def test_improved_arnor_does_not_trust_a_pattern_for_being_common():
    plan = advised("arnor", PATTERNED, [[0.9, 0.1], [0.7, 0.3], [0, 1], [1, 0]], model="bilstm", progress=0)
    assert plan.memory["patterns"] == {"born": ["<head> hails from <tail>"]}


def test_each_stage_of_arnor_can_be_switched_off():
    off = {"redistribution": False, "beta": 0, "bootstrap": False}
    denoiser, evidence = prepared("arnor", PATTERNED, off, "bilstm", divergence=DIVERGENCE)
    first = denoiser.plan(evidence, Plan.as_given(evidence.corpus))
    assert np.array_equal(first.targets, evidence.corpus.labels)
    assert evidence.model.denoising_head.beta == 0
    assert denoiser.plan(evidence, first).memory["patterns"] == first.memory["patterns"]


def test_arnor_takes_patterns_as_people_type_them_and_an_extractor(tmp_path):
    file = tmp_path / "patterns.json"
    file.write_text(json.dumps({"born": ["<HEAD>  Hails from <tail>"]}), encoding="utf-8-sig")
    assert names(planned("arnor", PATTERNED, {"form": "paper", "patterns": file}, "bilstm"))[2:4] == ["born", "NA"]
    own = planned(
        "arnor", PATTERNED, {"form": "paper", "extractor": lambda text, head, tail: text[head.end + 1]}, "bilstm"
    )
    assert own.memory["patterns"] == {"born": ["w"]}
    with pytest.raises(InputError, match="'lived', which is no relation"):
        planned("arnor", PATTERNED, {"patterns": {"lived": ["<head> in <tail>"]}}, "bilstm")


def test_the_papers_selector_learns_to_reject_what_the_model_finds_unlikely():
    records = [row(f"P{n // 2}", f"w{n}", "Leeds", "born") for n in range(80)]
    bad = np.arange(80) % 4 == 0
    logits, vectors = np.zeros((80, 2)), np.zeros((80, 128))
    logits[:, 1], vectors[:, 0] = np.where(bad, -3, 3), np.where(bad, -1, 1)
    settings = {"form": "paper", "learning_rate": 0.1}
    denoiser, evidence = prepared("rl", records, settings, "joint", logits=logits, vectors=vectors)
    assert np.array_equal(denoiser.plan(evidence, Plan.as_given(evidence.corpus)).weights == 0, bad)
    assert evidence.model.denoising_head.weight[0, 0] > 0


@pytest.mark.parametrize("wrong", [0, 20, 60])
def test_the_improved_selector_has_no_quota_and_overrules_the_sources_by_what_it_learns(wrong):
    records = [*(row(f"P{n}", f"w{n}", "Leeds", "born") for n in range(80)), row("Ed", "saw", "Ely", "NA")]
    bad, vectors = np.arange(81) < wrong, np.zeros((81, 128))
    vectors[:, 0] = np.where(bad, -1, 1)
    chances = np.where(bad[:80], 0.1, 0.9)
    # The sources are wrong about the first row and the last, which look like their neighbours.
    chances[[0, -1]] = 0.7, 0.3
    plan = advised("rl", records, np.stack([1 - chances, chances], axis=1), model="joint", vectors=vectors)
    assert np.array_equal(plan.labels[:80, 0], bad[:80])


def test_crossfit_gives_way_on_doubted_labels_adds_missed_ones_and_keeps_the_rest(monkeypatch):
    records = [row(f"P{n}", "in", "Leeds", label) for n, label in enumerate(["born", "born", "died", "NA", "NA"])]
    targets = np.array([[0.05, 0.95, 0], [0.8, 0.2, 0], [0.3, 0.7, 0.1], [0.1, 0, 0.9], [0.6, 0.4, 0]])
    monkeypatch.setattr(Crossfit, "assess", lambda *_: SimpleNamespace(targets=lambda: targets))
    plan = planned("crossfit", records)
    np.testing.assert_allclose(plan.targets, [[0, 1, 0], *targets[1:4], [1, 0, 0]], atol=1e-3)
    assert names(planned("crossfit", records, {"doubt": 0, "certainty": 1})) == ["born", "born", "died", "NA", "NA"]


def test_verdicts_do_not_make_distant_labels_look_otherwise():
    records = json.loads(json.dumps(BAGS))
    records[3]["relations"][0] |= {"label": "NA", "reviewed": True}
    assert prepared("none", records)[1].corpus.share_labelled_by_pair == 3 / 4


def test_names_are_hidden_only_when_labels_follow_the_pair():
    by_sentence = [*BAGS[:2], row("Ada", "died in", "Leeds", "died"), *BAGS[4:]]
    masked = [small_model("pcnn", records)[0].config.mask_entities for records in (BAGS, PATTERNED, by_sentence)]
    assert masked == [True, False, False]


def test_folds_keep_a_pair_together_in_either_order_and_share_out_a_rare_relation():
    records = [row(f"P{n}", "in", "Leeds", "died" if n < 3 else "born") for n in range(30)]
    records += [row("Leeds", "has", f"P{n}", "NA") for n in range(30)]
    folds = folds_by_pair(prepared("none", records)[1].corpus, 3, np.random.default_rng(0))
    assert np.array_equal(folds[:30], folds[30:])
    assert sorted(folds[:3]) == [0, 1, 2]


def test_random_dropping_drops_its_share_of_positives_once():
    denoiser, evidence = prepared("random", BAGS, {"share": 0.4})
    plan = denoiser.plan(evidence, Plan.as_given(evidence.corpus))
    assert (plan.weights[:5].sum(), plan.weights[5]) == (3, 1)
    assert np.array_equal(denoiser.plan(evidence, plan).weights, plan.weights)


def test_no_plan_wipes_out_a_relation_or_overrides_a_verdict(caplog):
    records = json.loads(json.dumps(BAGS))
    records[1]["relations"][0]["reviewed"] = True
    corpus = prepared("none", records)[1].corpus
    plan = Plan.as_given(corpus).soften(np.arange(1, 4), "doubted", 0).drop(np.array([4]), "bad").safeguarded(corpus)
    assert names(plan) == ["born", "born", "NA", "NA", "died", "NA"]
    assert plan.weights.all()
    assert "every example of died" in caplog.text


def test_a_plan_survives_saving(tmp_path):
    plan = advised("arnor", PATTERNED, [[0, 1]] * 4, model="bilstm", progress=0)
    plan.save(tmp_path / "plan")
    loaded = Plan.load(tmp_path / "plan")
    np.testing.assert_equal(vars(loaded) | {"reason_texts": tuple(loaded.reason_texts)}, vars(plan))


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("dcre", {"phy": 1}, "no setting 'phy'"),
        ("dcre", {"phi": "high"}, "phi of the denoiser dcre must be"),
        ("rl", {"form": "best"}, "form must be"),
        ("crossfit", {"folds": 1}, "at least 2"),
        ("crossfit", {"templates": "t.json"}, "which is set to none"),
        ("random", {"share": 2}, "from 0 to 1"),
    ],
)
def test_bad_settings_are_refused(name, settings, message):
    with pytest.raises(InputError, match=message):
        prepared(name, BAGS, settings)


def test_a_plan_takes_one_trust_for_each_example_and_refuses_impossible_values():
    corpus = prepared("none", [row("Ada", "of", "York", "born"), row("Bea", "in", "Hull", "died")])[1].corpus
    plan = Plan.as_given(corpus)
    assert plan.soften(corpus.positives, "", [0.25, 0.5]).targets.tolist() == [[0.75, 0.25, 0], [0.5, 0, 0.5]]
    with pytest.raises(InputError, match="targets cannot be -2"):
        plan.soften(corpus.positives, "", -2)
    with pytest.raises(InputError, match="weights cannot be nan"):
        plan.change(corpus.positives, "", weights=np.nan)


def test_the_sources_are_asked_about_a_label_that_a_verdict_removed(monkeypatch):
    records, asked = json.loads(json.dumps(BAGS)), []
    records[3]["relations"][0] |= {"label": "NA", "reviewed": True}
    denoiser, evidence = prepared("dcre", records)
    answer = SimpleNamespace(targets=lambda: evidence.corpus.labels)
    monkeypatch.setattr(denoiser, "assess", lambda corpus, seed, wanted: asked.extend(wanted) or answer)
    denoiser.plan(replace(evidence, progress=0), Plan.as_given(evidence.corpus))
    assert asked == [True] * 5 + [False]
