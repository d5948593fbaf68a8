"""Models that an earlier release saved must load, and predict what they predicted then.

Never regenerate `format_1`: its tiny models were trained on invented data by the code that introduced the format.
A new format gets a folder of its own.
"""

import json
from pathlib import Path

import pytest
from transformers import AutoModel, pipeline

RELEASED = Path(__file__).with_name("format_1")
HEADS = {"pcnn": "context_reader", "bilstm": "attention_guide", "joint": "selection_policy"}


def roughly(number):
    return pytest.approx(float(number), rel=1e-3, abs=1e-6)


@pytest.mark.parametrize(("name", "head"), HEADS.items())
def test_every_saved_weight_has_its_place(name, head):
    model, report = AutoModel.from_pretrained(RELEASED / name, output_loading_info=True)
    assert model.config.denoising_head == head
    assert not any(report.values()), report


@pytest.mark.parametrize("name", HEADS)
def test_predictions_are_as_they_were(name):
    extract = pipeline("relation-extraction", model=RELEASED / name, device="cpu")
    lines = (RELEASED / name / "predictions.jsonl").read_bytes().splitlines()
    cases = [json.loads(line, parse_float=roughly) for line in lines]
    assert [extract(case["input"]) for case in cases] == [case["output"] for case in cases]
