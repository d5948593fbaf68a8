import random

import pytest
import torch
from support import CLEAN, bare, layout_of, small_model, train
from torch.testing import assert_close

from modeling_relnoise.models.spans import SpanClassifier, with_nested


def test_each_span_is_scored_by_its_ends_its_mean_and_its_width():
    classifier, states = SpanClassifier(6, 4, longest=3, types=2), torch.randn(5, 6)
    log_probs = classifier(states, layout_of(3, 2))
    first, last, inside = classifier.parts(states).chunk(3, dim=1)
    for start, end in [(0, 1), (0, 3), (1, 3), (3, 5)]:
        summed = first[start] + last[end - 1] + inside[start:end].mean(0) + classifier.widths.weight[end - start - 1]
        assert_close(log_probs[start, end - start - 1], classifier.classes(summed.relu()).log_softmax(0))
    # These run into the next sentence, or off the end.
    assert log_probs[[1, 2, 4], [2, 1, 1], 0].tolist() == [0, 0, 0]


def test_the_loss_and_the_confidence_pass_over_a_span_that_is_too_long():
    classifier = SpanClassifier(1, 1, longest=2, types=1)
    log_probs = torch.tensor([0.8, 0.2]).log().expand(3, 2, 2)
    spans, types = torch.tensor([[0, 2], [0, 3]]), torch.tensor([0, 0])
    assert_close(classifier.loss(log_probs, spans, types), -torch.tensor(0.8**5 * 0.2).log())
    assert_close(classifier.confidence(log_probs, spans, types), torch.tensor([0.2, 1]))


def test_likely_spans_join_the_tagged_ones_unless_they_cross_or_repeat_them():
    chances = torch.zeros(6, 4, 3)
    for start, end, kind, chance in [(1, 4, 1, 0.9), (3, 4, 1, 0.6), (3, 5, 0, 0.9), (0, 4, 0, 0.9), (5, 6, 0, 0.4)]:
        chances[start, end - start - 1, kind + 1] = chance
    spans, types = with_nested(chances.log(), torch.tensor([[1, 4]]), torch.tensor([0]))
    assert spans.tolist() == [[0, 4], [1, 4], [3, 4]]
    assert types.tolist() == [0, 0, 1]


def nested_record(rng):
    person, place = ("".join(rng.choice("bdklmnt") + rng.choice("aeiou") for _ in range(3)).title() for _ in range(2))
    text, works = f"{person} joined Mill of {place} .", rng.random() < 0.7
    text = text if works else text.replace("joined", "mocked")
    entities = [(0, 6, "PER"), (14, 28, "ORG"), (22, 28, "LOC")]
    relations = [(1, 2, "based_in"), (0, 1, "works_for")][: 1 + works]
    return {
        "text": text,
        "entities": [dict(zip(("start", "end", "type"), each, strict=True)) for each in entities],
        "relations": [dict(zip(("head", "tail", "label"), each, strict=True)) for each in relations],
        "all_pairs": True,
    }


@pytest.mark.parametrize(("span_size", "found"), [(64, {"based_in", "works_for"}), (0, {"works_for"})])
def test_the_joint_model_finds_an_entity_inside_another(span_size, found, tmp_path):
    rng = random.Random(0)
    records = [nested_record(rng) for _ in range(200)]
    model = train("joint", records, tmp_path, arguments={"num_train_epochs": 10}, span_size=span_size).model
    (prediction,) = model.predictor().predict([bare("Tumeka joined Mill of Nolida .")])
    assert {triple["relation"] for triple in prediction["triples"]} == found
    assert ("Nolida" in [entity["text"] for entity in prediction["entities"]]) == bool(span_size)


def test_flat_data_gives_flat_entities():
    assert not small_model("joint", CLEAN)[0].config.nested_entities
