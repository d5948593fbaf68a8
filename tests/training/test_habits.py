"""What a user of transformers would try without reading the manual."""

import numpy as np
import pytest
import torch
from datasets import ClassLabel, Dataset
from support import CLEAN, UNSEEN, one_pair_each, small_model
from torch.testing import assert_close
from transformers import (
    AutoModel,
    AutoModelForSequenceClassification,
    AutoProcessor,
    DataCollatorWithPadding,
    Trainer,
    TrainerCallback,
    TrainingArguments,
    pipeline,
)

from modeling_relnoise import InputError, RelNoiseTrainer, build_model
from modeling_relnoise.denoising.controls import NoDenoising

MODELS = ["pcnn", "bilstm", "joint"]
TEXTS = ["Adela Alvorn was born in Arnwick.", "We hear that Veldt Labs has hired Elin Esmark, the paper said."]
SPANS = [[(0, 12), (25, 32)], [(34, 45), (13, 23)]]
TYPES = [["PERSON", "LOCATION"], ["PERSON", "ORGANIZATION"]]


def table(records):
    rows = []
    for record in one_pair_each(records):
        head, tail = (record["text"][each["start"] : each["end"]] for each in record["entities"])
        rows.append({"sentence": record["text"], "head": head, "tail": tail, "label": record["relations"][0]["label"]})
    return Dataset.from_list(rows)


TRAIN, TEST = table(CLEAN[:250]), table(UNSEEN[:40])


def accuracy(predicted):
    assert predicted.label_ids.dtype == np.int64 and predicted.label_ids.ndim == 1
    return {"accuracy": (predicted.predictions.argmax(axis=1) == predicted.label_ids).mean()}


@pytest.mark.parametrize("name", MODELS)
def test_a_text_with_spans_a_batch_and_flat_rows_give_the_pipelines_scores(saved, name):
    model, processor = AutoModel.from_pretrained(saved(name)), AutoProcessor.from_pretrained(saved(name))
    rows = [
        {"text": text, "head": spans[0], "tail": spans[1], "head_type": types[0], "tail_type": types[1]}
        for text, spans, types in zip(TEXTS, SPANS, TYPES, strict=True)
    ]
    inputs = processor(TEXTS, entity_spans=SPANS, entity_types=TYPES, padding=True, return_tensors="pt")
    outputs = model(**inputs)
    single = processor(TEXTS[0], entity_spans=SPANS[0], entity_types=TYPES[0], return_tensors="pt")
    assert_close(model(**single).logits, outputs.logits[:1])
    assert_close(model(**processor(rows[0], return_tensors="pt")).logits, outputs.logits[:1])
    assert_close(model(**processor([rows[1], rows[0], rows[1]])).logits, outputs.logits[[1, 0, 1]])

    types = np.array([[processor.entity_types.index(name) + 1 for name in pair] for pair in TYPES])
    final = model.apply_priors(outputs, inputs).masked_fill(~torch.from_numpy(processor.possible(types)), -30)
    scores = [list(each["scores"].values()) for each in pipeline("relation-extraction", model=model)(rows)]
    assert_close(final.sigmoid() if model.config.multi_label else final.softmax(dim=1), torch.tensor(scores))


@pytest.mark.parametrize("name", MODELS)
def test_the_usual_outputs_and_embeddings(saved, name):
    model = AutoModel.from_pretrained(saved(name))
    inputs = model.processor(TEXTS, entity_spans=SPANS, return_tensors="pt")
    logits, *_ = model(**inputs, return_dict=False)
    assert_close(logits, model(**inputs).logits)
    embedded, encoded = model(**inputs, output_hidden_states=True).hidden_states
    assert embedded.shape[:2] == encoded.shape[:2] == (2, 14)
    embeddings = model.get_input_embeddings()
    assert_close(embeddings(torch.tensor([[3]]))[0, 0], embeddings.weight[3])


def test_the_loss_is_the_cross_entropy_of_the_logits(saved):
    model = AutoModelForSequenceClassification.from_pretrained(saved("pcnn"), name_weight=0, distance_penalty=2.0)
    labels = torch.tensor([2, 5])
    outputs = model(**model.processor(TEXTS, entity_spans=SPANS, return_tensors="pt"), labels=labels)
    assert_close(outputs.loss, torch.nn.functional.cross_entropy(outputs.logits, labels))


@pytest.mark.parametrize("way", ["raw", "raw with a collator", "mapped", "mapped with the padding collator"])
def test_the_stock_trainer_needs_no_special_arguments(tmp_path, way):
    model, processor = small_model("pcnn", TRAIN)
    train, test = (each.map(processor, batched=True) if "mapped" in way else each for each in (TRAIN, TEST))
    options = {"processing_class": processor}
    if "collator" in way:
        options = {"data_collator": DataCollatorWithPadding(processor) if "padding" in way else processor}
    args = TrainingArguments(str(tmp_path), learning_rate=0.01, use_cpu=True)
    trainer = Trainer(model, args, train_dataset=train, eval_dataset=test, compute_metrics=accuracy, **options)
    trainer.train()
    assert trainer.evaluate()["eval_accuracy"] > 0.85


def test_a_mapped_data_set_trains_the_joint_model_too(tmp_path):
    model, processor = small_model("joint", TRAIN)
    rows = TRAIN.take(64).map(processor, batched=True, remove_columns=TRAIN.column_names)
    args = TrainingArguments(str(tmp_path), learning_rate=0.01, use_cpu=True)
    trainer = Trainer(model, args, train_dataset=rows, eval_dataset=rows, processing_class=processor)
    before = trainer.evaluate()["eval_loss"]
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < before / 2


def test_class_numbers_keep_their_names_whatever_their_order():
    names = ["works_for", "lives_in", "founded", "NA", "born_in", "based_in"]
    numbered = TRAIN.cast_column("label", ClassLabel(names=names))
    model, processor = small_model("pcnn", numbered)
    expected = [model.config.label2id[label] for label in TRAIN["label"]]
    assert list(numbered.map(processor, batched=True)["labels"]) == expected
    assert processor(numbered.to_list())["labels"].tolist() == expected


def test_a_trainer_without_the_processor_is_told_so(tmp_path):
    args = TrainingArguments(str(tmp_path), use_cpu=True)
    with pytest.raises(InputError, match="processing_class=processor"):
        Trainer(small_model("pcnn", TRAIN)[0], args, train_dataset=[{"sentence": "x", "label": 1}]).train()


def test_our_trainer_takes_plain_arguments_metrics_and_callbacks(tmp_path):
    seen = []

    class Watch(TrainerCallback):
        def on_evaluate(self, args, state, control, metrics, **_):
            seen.append(metrics["eval_accuracy"])

    model, _ = build_model("pcnn", TRAIN)
    args = TrainingArguments(str(tmp_path), num_train_epochs=3, eval_strategy="epoch", use_cpu=True)
    options = {"compute_metrics": accuracy, "callbacks": [Watch()], "denoiser": NoDenoising()}
    trainer = RelNoiseTrainer(model=model, args=args, train_dataset=TRAIN, eval_dataset=TEST, **options)
    trainer.train()
    assert len(seen) == 3 and seen[-1] > 0.85
    predicted = trainer.predict(TEST)
    assert [model.config.id2label[label] for label in predicted.label_ids] == list(TEST["label"])
    assert predicted.metrics["test_accuracy"] == trainer.validation_metrics["accuracy"]
    assert trainer.predict(TEST.remove_columns("label")).label_ids is None


def test_the_best_round_may_be_chosen_by_loss_and_a_users_f1_is_not_the_cards(tmp_path):
    model, _ = build_model("pcnn", TRAIN)
    strategies = {"eval_strategy": "epoch", "save_strategy": "epoch", "load_best_model_at_end": True}
    args = TrainingArguments(str(tmp_path), num_train_epochs=3, use_cpu=True, **strategies)
    options = {"compute_metrics": lambda _: {"f1": 0.0123}, "denoiser": NoDenoising()}
    trainer = RelNoiseTrainer(model, args, TRAIN, eval_dataset=TEST, **options)
    trainer.train()
    assert trainer.state.best_metric == min(each.get("eval_loss", np.inf) for each in trainer.state.log_history)
    assert trainer.validation_metrics["f1"] == 0.0123 and "0.0123" not in model.config.to_json_string()

    unique = Dataset.from_pandas(TEST.to_pandas().drop_duplicates(), preserve_index=False)
    logits, labels = map(torch.from_numpy, trainer.predict(unique)[:2])
    metrics = trainer.evaluate({"first": unique, "second": unique.take(20)})
    assert metrics["eval_first_loss"] == pytest.approx(
        torch.nn.functional.cross_entropy(logits, labels).item(), rel=1e-4
    )
    assert "eval_second_precision" in metrics


def test_a_streamed_data_set_keeps_the_names_of_its_classes():
    streamed = TRAIN.class_encode_column("label").to_iterable_dataset()
    assert small_model("pcnn", streamed)[0].config.relations == small_model("pcnn", TRAIN)[0].config.relations


def test_top_k_keeps_the_best(saved):
    extract, row = pipeline("relation-extraction", model=saved("pcnn")), TEST[0]
    ranked = sorted(extract(row)["scores"].items(), key=lambda item: -item[1])
    assert list(extract(row, top_k=2)["scores"].items()) == ranked[:2]
    assert len(extract(UNSEEN[0], threshold=0, top_k=1)["triples"]) == 1


def test_a_taggers_output_gives_the_entities(saved):
    extract, score = pipeline("relation-extraction", model=saved("pcnn")), np.float32(0.9)
    groups = [
        {"entity_group": "PER", "word": "adela alvorn", "start": 0, "end": 12, "score": score},
        {"entity_group": "LOC", "word": " Arn", "start": 24, "end": 28, "score": score},
    ]
    pieces = [("B-PER", 0, 2), ("B-PER", 2, 5), ("I-PER", 6, 12), ("B-LOC", 25, 28), ("I-ORG", 28, 32)]
    tokens = [{"entity": tag, "start": start, "end": end, "score": score} for tag, start, end in pieces]
    for entities in (groups, tokens):
        (triple,) = extract(TEXTS[0], entities=entities)["triples"]
        assert (triple["head"]["text"], triple["relation"], triple["tail"]["text"]) == (
            "Adela Alvorn",
            "born_in",
            "Arnwick",
        )
    found, nothing = extract([TEXTS[0], "It rained."], entities=[groups, []])
    assert found["triples"] and nothing == {"entities": [], "triples": []}
