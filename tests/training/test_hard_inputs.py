"""Inputs that are easy to get wrong, from records to predictions and metrics."""

from dataclasses import dataclass

import numpy as np
import pytest
from support import CLEAN, QUICK, UNSEEN, bare, one_pair_each, pair, scores, small_model, train

from modeling_relnoise import Denoiser, InputError, RelNoiseTrainer, RelNoiseTrainingArguments, as_records
from modeling_relnoise.evaluation.scoring import LabelledSet
from modeling_relnoise.hub.loading import load_model
from modeling_relnoise.models.prediction import CPU_BATCH_TOKENS

PEOPLE, TOWNS = ["Ada", "Bea", "Cal", "Dov", "Eli", "Fay"], ["Leeds", "York", "Hull", "Bath"]
BORN = pair("Adela Alvorn was born in Arnwick.", "Adela Alvorn", "Arnwick", "born_in", ("PERSON", "LOCATION"))
WORKS = pair("Elin Esmark works for Veldt Labs.", "Elin Esmark", "Veldt Labs", "works_for", ("PERSON", "ORGANIZATION"))
SMALL_BATCHES = {"per_device_train_batch_size": 8, "num_train_epochs": 12, "eval_strategy": "no"}


@pytest.fixture(scope="module", params=["pcnn", "bilstm", "joint"])
def predictor(request, saved):
    return load_model(saved(request.param)).predictor()


@pytest.fixture(scope="module")
def pcnn(saved):
    return load_model(saved("pcnn")).predictor()


def told(statements, people=PEOPLE, towns=TOWNS):
    """A row for each label of each statement, about every person and town."""
    return [
        pair(template.format(person, town), person, town, label)
        for person in people
        for town in towns
        for template, labels in statements.items()
        for label in labels
    ]


def whole(rows):
    """As sentences, in which the reversed pair has no relation. The joint model has to be shown that."""
    return [row | {"all_pairs": True} for row in rows]


def relabelled(record, label):
    return record | {"relations": [{"head": 0, "tail": 1, "label": label}]}


def evaluate(predictor, records, threshold=0.5):
    return LabelledSet(as_records(records), predictor.processor).evaluate(predictor, threshold).metrics


@pytest.mark.parametrize(("model", "denoiser"), [("pcnn", "dcre"), ("joint", "none")])
def test_two_labels_on_one_pair_are_both_learned_and_neither_is_noise(model, denoiser, tmp_path):
    both = {"{} was born and died in {}": ["born_in", "died_in"]}
    trainer = train(model, whole(told(both | {"{} saw {}": ["NA"]})), tmp_path, denoiser, arguments=SMALL_BATCHES)
    assert trainer.model.config.multi_label
    assert trainer.corpus.labels[trainer.corpus.positives, 1:].all()
    assert np.array_equal(trainer.plan.labels, trainer.corpus.labels)
    assert trainer.evaluate(told(both))["eval_f1"] == 1


@pytest.mark.parametrize("model", ["pcnn", "joint"])
def test_chinese_trains_and_spans_slice_back_to_the_names(model, tmp_path):
    statements = {"{}出生于{}。": ["出生地"], "{}批评了{}。": ["NA"]}
    rows = told(statements, ["李明", "王芳", "张伟", "欧阳静", "刘洋"], ["杭州", "北京", "哈尔滨", "上海"])
    trainer = train(model, whole(rows), tmp_path, arguments=SMALL_BATCHES)
    (found,) = trainer.model.predictor().predict(whole(rows[:1]))
    best = found["triples"][0]
    assert (best["head"]["text"], best["relation"], best["tail"]["text"]) == ("李明", "出生地", "杭州")
    assert (best["tail"]["start"], best["tail"]["end"]) == (5, 7)


def test_nested_adjacent_identical_and_distant_entities_get_finite_scores_of_their_own(predictor):
    text, long = "Bank of China Veldt Labs", "Ada " + "and " * 199 + "Leeds"
    records = [
        pair(text, "Bank of China", "China"),
        pair(text, "China", "Bank of China"),
        pair(text, "China", "Veldt Labs"),
        pair(text, "China", "China"),
        pair("Veldt", (0, 2), (2, 5)),
        pair(long, "Ada", "Leeds"),
        BORN,
    ]
    together = scores(predictor, records)
    assert np.isfinite(together).all()
    np.testing.assert_allclose(together, [scores(predictor, [each])[0] for each in records], atol=1e-5)
    assert len(predictor.predict(records)) == len(records)


def test_offsets_choose_among_equal_names(pcnn):
    first, second = (pair("York Museum is in York", "Museum", span) for span in [(0, 4), (18, 22)])
    assert not np.allclose(*scores(pcnn, [first, second]))


def test_no_input_gives_no_output(predictor):
    assert predictor.predict([]) == []


def test_a_sentence_without_words_entities_or_pairs_keeps_its_place(predictor):
    lonely = bare("Arnwick") | {"entities": [{"start": 0, "end": 7}]}
    found = predictor.predict([bare(""), lonely, BORN | {"all_pairs": True}, bare("  ")])
    assert found[0] == found[3] == {"entities": [], "triples": []}
    assert [entity["text"] for entity in found[2]["entities"]] == ["Adela Alvorn", "Arnwick"]
    assert predictor.predict([lonely])[0]["triples"] == []


def test_bare_text_needs_the_joint_model(pcnn, saved):
    assert load_model(saved("joint")).predictor().predict([bare("")]) == [{"entities": [], "triples": []}]
    with pytest.raises(InputError, match="needs the entities of 'Ada was born'"):
        pcnn.predict([bare("Ada was born")])


@pytest.mark.parametrize("model", ["pcnn", "bilstm"])
def test_a_typed_model_reads_input_without_types(model, saved):
    untyped = [each | {"entities": [entity | {"type": None} for entity in each["entities"]]} for each in UNSEEN]
    assert evaluate(load_model(saved(model)).predictor(), untyped, threshold=None)["f1"] > 0.6


@pytest.mark.parametrize("spelling", ["None", "no_relation", "No-rel", "Other", ""])
def test_the_spelling_and_place_of_the_negative_label_change_nothing(spelling, pcnn):
    rows = one_pair_each(UNSEEN[:20])
    negatives = [relabelled(each, spelling) for each in rows if each["relations"][0]["label"] == "NA"]
    respelled = [each for each in rows if each["relations"][0]["label"] != "NA"] + negatives
    assert evaluate(pcnn, respelled) == pytest.approx(evaluate(pcnn, rows))
    assert small_model("pcnn", respelled)[1].relations == small_model("pcnn", rows)[1].relations


def test_data_without_negatives_trains(tmp_path):
    rows = told({"{} was born in {}": ["born_in"], "{} died in {}": ["died_in"]})
    assert train("pcnn", rows, tmp_path, arguments=SMALL_BATCHES).validation_metrics["f1"] == 1


def test_predicting_nothing_or_having_nothing_to_find_scores_zero(predictor):
    assert evaluate(predictor, UNSEEN, threshold=1)["f1"] == 0
    assert evaluate(predictor, [relabelled(BORN, "NA")])["f1"] == 0


def test_a_label_unknown_to_the_model_counts_as_missed_and_is_named(predictor, caplog):
    metrics = evaluate(predictor, [WORKS, relabelled(BORN, "haunts")], threshold=0.2)
    assert metrics["recall"] == 0.5
    assert "haunts" in caplog.text


def test_precision_at_a_rank_past_the_last_candidate_is_unavailable(pcnn):
    rows = [pair(f"Ada of Town{number}", "Ada", f"Town{number}", "born_in") for number in range(41)]
    metrics = evaluate(pcnn, rows)
    assert metrics["p@300"] is None
    # Five relations make 205 candidates, of which 41 are facts.
    assert 36 / 200 <= metrics["p@200"] <= 41 / 200


def test_a_bag_of_2500_sentences_is_scored_whole_in_bounded_batches(pcnn):
    idle = [BORN | {"text": f"Adela Alvorn criticised  Arnwick, no. {number}"} for number in range(2499)]
    # Only the last sentence states the fact, so only it reaches this threshold.
    threshold, sizes = scores(pcnn, [BORN])[0, pcnn.config.label2id["born_in"]] - 1e-3, []
    pcnn.model.cpu()
    with pcnn.model.embedder.register_forward_pre_hook(lambda _, inputs: sizes.append(len(inputs[0]))):
        metrics = evaluate(pcnn, [*idle, BORN], threshold)
    assert max(sizes) < 2 * CPU_BATCH_TOKENS < sum(sizes)
    assert (evaluate(pcnn, idle, threshold)["bag_micro_f1"], metrics["bag_micro_f1"]) == (0, 1)
    assert metrics == evaluate(pcnn, [*idle, BORN], threshold)


@dataclass
class RejectEverything(Denoiser):
    warmup: float = 0.0

    def plan(self, evidence, previous):
        return previous.drop(np.arange(len(evidence.corpus)), "rejected")


def test_a_relation_of_three_examples_survives_a_denoiser_that_rejects_everything(tmp_path, caplog):
    rare = told({"{} haunts {}": ["haunts"]}, PEOPLE[:3], TOWNS[:1])
    records = told({"{} was born in {}": ["born_in"], "{} saw {}": ["NA"]}) + rare
    model, processor = small_model("pcnn", records)
    args = RelNoiseTrainingArguments(str(tmp_path), **QUICK | SMALL_BATCHES)
    trainer = RelNoiseTrainer(model, args, records, processor, denoiser=RejectEverything())
    assert np.isfinite(trainer.train().training_loss)
    assert "haunts" in caplog.text
    assert scores(model.predictor(), rare).argmax(1).tolist() == [processor.relations.index("haunts")] * 3


@pytest.mark.parametrize("denoiser", ["crossfit", "dcre", "arnor", "rl"])
def test_every_denoiser_keeps_a_relation_of_three_examples(denoiser, tmp_path):
    records = CLEAN[:60] + told({"{} haunts {}": ["haunts"]}, PEOPLE[:3], TOWNS[:1])
    trainer = train("bilstm", records, tmp_path, denoiser, arguments={"num_train_epochs": 2})
    kept = trainer.plan.labels & trainer.corpus.labels & (trainer.plan.weights[:, None] > 0)
    assert kept.any(axis=0).all()
    assert np.isfinite(scores(trainer.model.predictor(), records)).all()


def test_without_validation_data_a_share_is_held_out_by_entity_pair(tmp_path):
    rows = told({"{} was born in {}": ["born_in"], "{} saw {}": ["NA"]})
    trainer = train("pcnn", rows, tmp_path, arguments={"num_train_epochs": 1})
    trained, held_out = (
        {(text.split()[0], text.split()[-1]) for text in part["text"]}
        for part in (trainer.train_dataset, trainer.eval_dataset)
    )
    assert held_out and not trained & held_out
    assert len(trainer.train_dataset) + len(trainer.eval_dataset) == len(rows)


def test_labels_and_types_are_the_same_however_they_are_typed(predictor):
    typed = pair(BORN["text"], "Adela Alvorn", "Arnwick", "Born In.", ("person", "Location"))
    config = small_model("pcnn", [BORN, WORKS, typed])[0].config
    assert config.relations == ["NA", "born_in", "works_for"]
    assert config.entity_types == ["LOCATION", "ORGANIZATION", "PERSON"]
    assert not config.multi_label
    np.testing.assert_array_equal(scores(predictor, [typed]), scores(predictor, [BORN]))
    assert LabelledSet(as_records([typed]), predictor.processor).evaluate(predictor).metrics["recall"] == 1
