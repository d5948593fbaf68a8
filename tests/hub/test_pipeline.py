import functools

import numpy as np
import pytest
import torch
from datasets import Dataset
from scipy.special import softmax
from support import UNSEEN, bare, one_pair_each, pair, scores, small_model
from transformers import pipeline

from modeling_relnoise import InputError, PCNNForEntityPairClassification

TEXT = "York Museum is in York, said Ada."
BAG = ["Ada was born in Leeds.", "Ada left Leeds.", "In Leeds, Ada lives.", "Ada left Leeds."]


@pytest.fixture(scope="module")
def load(saved):
    return functools.cache(lambda name: pipeline("relation-extraction", model=saved(name), device="cpu"))


def values(prediction):
    return np.array(list(prediction["scores"].values()))


def by_name(record):
    row = {"text": record["text"]}
    for role, entity in zip(("head", "tail"), record["entities"], strict=True):
        row |= {role: record["text"][entity["start"] : entity["end"]], f"{role}_type": entity["type"]}
    return row


@pytest.mark.parametrize("name", ["pcnn", "bilstm", "joint"])
def test_every_way_to_give_a_pair_scores_the_same_pair(load, name):
    extract, types = load(name), {"head_type": "ORGANIZATION", "tail_type": "LOCATION"}
    head, tail = {"type": "ORGANIZATION"}, {"type": "LOCATION"}
    spaced = "York Museum is in York , said Ada ."
    forms = [
        {"text": TEXT, "head": "York Museum", "tail": "York", **types},
        {"text": TEXT, "head": "york museum", "tail": (18, 22), **types},
        {"text": TEXT, "head": {"text": "York Museum", **head}, "tail": {"start": 18, "end": 22, **tail}},
        {"sentence": TEXT, "head": "York Museum", "tail": "York", "tail_start": 18, "relation": 3, **types},
        {"text": TEXT, "h": {"pos": [0, 11], **head}, "t": {"pos": [18, 22], "name": "York", **tail}},
        {"token": spaced.split(), "h": {"pos": [0, 2], **head}, "t": {"pos": [4, 5], **tail}},
        {"sentences": [TEXT], "head": "York Museum", "tail": "York", **types},
    ]
    (expected,) = scores(extract.predictor, [pair(TEXT, (0, 11), (18, 22), types=types.values())])
    for prediction in [*extract(forms), extract(TEXT, head="York Museum", tail="York", **types)]:
        assert list(prediction["scores"]) == extract.model.config.relations
        assert values(prediction) == pytest.approx(expected, abs=1e-5)


def test_offsets_win_over_the_closest_mention(load):
    extract = load("pcnn")
    far = extract({"text": TEXT, "head": "Ada", "tail": "York", "tail_start": 0})
    assert far == extract(pair(TEXT, (29, 32), (0, 4)))
    assert far != extract({"text": TEXT, "head": "Ada", "tail": "York"})


@pytest.mark.parametrize("name", ["pcnn", "bilstm", "joint"])
def test_it_names_the_stated_relation(load, name):
    stated = [row for row in one_pair_each(UNSEEN) if row["relations"][0]["label"] != "NA"]
    said = load(name)([by_name(row) for row in stated])
    assert np.mean([b["relations"][0]["label"] in a["relations"] for a, b in zip(said, stated, strict=True)]) > 0.7


def test_the_joint_model_reads_raw_text_and_types_a_given_pair_itself(load):
    extract = load("joint")
    texts = [record["text"] for record in UNSEEN[:20]]
    found = extract(texts)
    assert found == extract.predictor.predict([bare(text) for text in texts])
    text, triple = next((text, each["triples"][0]) for text, each in zip(texts, found, strict=True) if each["triples"])
    asked = extract({"text": text, "head": triple["head"]["text"], "tail": triple["tail"]["text"]})
    # Entities that are given are certain, and found ones nearly so.
    assert 0 < asked["scores"][triple["relation"]] - triple["score"] < 0.01


@pytest.mark.parametrize("pooling", [None, "best", "mean", "attention"])
def test_a_bag_is_pooled_as_the_model_was_trained(pooling):
    model, processor = small_model("pcnn", UNSEEN, bag_pooling=pooling)
    with torch.no_grad():
        inputs = processor([pair(text, "Ada", "Leeds") for text in BAG])
        logits = model.apply_priors(model.eval()(**inputs), inputs).numpy()
    expected = {
        None: softmax(logits, axis=1).max(axis=0),
        "best": softmax(logits.max(axis=0)),
        "mean": softmax(logits.mean(axis=0)),
        "attention": softmax((softmax(logits, axis=0) * logits).sum(axis=0)),
    }[pooling]
    extract = pipeline("relation-extraction", model=model)
    rows = [{"text": text, "head": "Ada", "tail": "Leeds"} for text in BAG]
    shared, _, separate = extract([{"sentences": BAG, "head": "Ada", "tail": "Leeds"}, rows[0], {"sentences": rows}])
    assert values(shared) == pytest.approx(expected, abs=1e-5)
    assert values(separate) == pytest.approx(expected, abs=1e-5)


def test_lists_datasets_and_generators_are_batched_in_order(load):
    extract, rows = load("pcnn"), [by_name(row) for row in one_pair_each(UNSEEN)[:40]]
    singly = np.array([values(extract(row)) for row in rows])
    dataset, batches = Dataset.from_list(rows), []
    with extract.model.register_forward_hook(lambda *_: batches.append(1)):
        for inputs in (rows, dataset, dataset.to_pandas(), iter(rows)):
            assert np.array([values(each) for each in extract(inputs)]) == pytest.approx(singly, abs=1e-5)
    assert len(batches) == 4
    assert extract([]) == []


def test_a_generator_is_read_as_needed(load):
    rows = iter([{"text": TEXT, "head": "Ada", "tail": "York"}] * 10)
    next(load("pcnn")(rows, batch_size=3))
    assert len(list(rows)) == 7


def test_kinds_of_input_may_be_mixed(load):
    kinds = [set(each) for each in load("pcnn")([UNSEEN[0], {"text": TEXT, "head": "Ada", "tail": "York"}, UNSEEN[1]])]
    assert kinds == [{"entities", "triples"}, {"relations", "scores"}, {"entities", "triples"}]


def test_the_threshold_can_be_changed(load, saved):
    row = {"text": TEXT, "head": "Ada", "tail": "York"}
    assert load("pcnn")(row, threshold=0)["relations"]
    assert load("pcnn")(UNSEEN[0], threshold=0)["triples"]
    with pytest.raises(ValueError, match="threshold must be from 0 to 1"):
        load("pcnn")(row, threshold=50)
    strict = pipeline("relation-extraction", model=saved("joint"), threshold=1)
    assert not any(each["triples"] for each in strict(UNSEEN[:10]))


@pytest.mark.parametrize("name", ["pcnn", "bilstm", "joint"])
def test_it_runs_in_bfloat16(load, saved, name):
    rows = [by_name(row) for row in one_pair_each(UNSEEN)[:10]]
    half = pipeline("relation-extraction", model=saved(name), dtype="bfloat16")
    assert np.array([*map(values, half(rows))]) == pytest.approx(np.array([*map(values, load(name)(rows))]), abs=0.1)


def test_a_joint_model_on_a_backbone_finds_its_entities_in_bfloat16(tiny_bert, tmp_path):
    small_model("joint", backbone=str(tiny_bert))[0].save_pretrained(tmp_path)
    half = pipeline("relation-extraction", model=tmp_path, dtype="bfloat16")
    assert {each.dtype for each in half.model.parameters()} == {torch.bfloat16}
    assert sorted(half(TEXT)) == ["entities", "triples"]


def test_a_batch_of_columns_gives_what_its_rows_do(load):
    rows = [by_name(row) for row in one_pair_each(UNSEEN)[:3]]
    assert load("pcnn")(Dataset.from_list(rows)[:]) == load("pcnn")(rows)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"text": TEXT, "head": "Bob", "tail": "York"}, "'head' 'Bob' is not in the text"),
        ({"text": TEXT, "head": "Ada", "tail": "Yor"}, "'tail' 'Yor' is not in the text"),
        ({"text": TEXT, "head": "Ada", "tail": [30, 40]}, r"'tail' \[30, 40\] is empty or outside"),
        ({"text": TEXT, "head": "Ada", "tail": {"text": "York", "start": 5, "end": 11}}, "covers 'Museum'"),
        ({"text": TEXT, "head": "Ada", "tail": ["first", 4]}, "'tail.start' must be a whole number"),
        ({"text": TEXT, "head": "Ada"}, "'tail' must be a name"),
        ({"text": TEXT, "head": "Ada", "tail": " "}, "'tail' has no name"),
        ({"head": "Ada", "tail": "York"}, "'text' is missing"),
        ({"text": TEXT, "h": {"pos": [0, 99]}, "t": {"pos": [0, 4]}}, "'h.pos'"),
        ({"text": TEXT, "entities": [{"start": 0, "end": 99}]}, "outside the text"),
        ({"sentences": [], "head": "Ada", "tail": "York"}, "'sentences' is empty"),
        ({"sentences": [TEXT, "Ada left."], "head": "Ada", "tail": "York"}, r"sentences\[1\]: 'tail' 'York'"),
        (TEXT, "A joint model finds the entities"),
        ([UNSEEN[0], TEXT], "input 2: this model classifies a given pair"),
        (None, "a text or a dict, not NoneType"),
    ],
)
def test_bad_input_is_explained(load, inputs, message):
    with pytest.raises(InputError, match=message):
        load("pcnn")(inputs)


def test_a_model_needs_its_processor(load):
    with pytest.raises(InputError, match="without its processor"):
        pipeline("relation-extraction", model=PCNNForEntityPairClassification(load("pcnn").model.config))
