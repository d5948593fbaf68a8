import evaluate
import pytest

from modeling_relnoise.evaluation.modules import metric_path
from modeling_relnoise.models.schema import InputError


@pytest.fixture
def load(tmp_path):
    return lambda name: evaluate.load(metric_path(name), cache_dir=str(tmp_path))


@pytest.mark.parametrize("predictions", [["born", "born", "NA"], [["born"], ["born"], []], [[], ["born"], ["born"]]])
@pytest.mark.parametrize("references", [["NA", "born", "NA"], [[], ["born"], ["NA"]]])
def test_sentence_takes_names_or_lists_of_names(load, predictions, references):
    result = load("sentence").compute(predictions=predictions, references=references)
    assert (result["precision"], result["recall"], result["semeval_macro_f1"]) == (0.5, 1, None)


def test_bag_pools_a_pair_across_batches(load):
    metric = load("bag")
    metric.add_batch(predictions=[[0, 0.9], [0, 0.8]], references=[[0], []], pair_ids=["a", "b"])
    metric.add_batch(predictions=[[0, 0.1], [0, 0.7]], references=[[1], [1]], pair_ids=["a", "c"])
    result = metric.compute(threshold=0.75)
    assert result["auc"] == pytest.approx((1 / 2 + 2 / 3) / 2 / 2)
    assert result["bag_micro_f1"] == 0.5


def test_extraction_takes_predictions_and_records_as_they_are(load):
    ada, york = {"text": "Ada", "start": 0, "end": 3, "type": "PER"}, {"text": "York", "start": 7, "end": 11}
    prediction = {"entities": [ada], "triples": [{"head": ada, "relation": "born", "tail": york, "score": 0.9}]}
    record = {
        "text": "Ada of York",
        "entities": [{"start": 0, "end": 3, "type": "PER"}, {"start": 7, "end": 11, "type": "LOC"}],
        "relations": [{"head": 0, "tail": 1, "label": "born"}],
        "all_pairs": True,
    }
    result = load("extraction").compute(predictions=[prediction], references=[record])
    assert (result["f1"], result["strict_f1"], result["entity_recall"]) == (1, 0, 0.5)


def test_noise(load):
    assert load("noise").compute(predictions=[0.9, 0.5, 0.1], references=[False, True, False]) == {"auroc": 0.5}


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(InputError, match="bag, extraction, noise, sentence"):
        metric_path("f1")
