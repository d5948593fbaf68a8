"""What an earlier release stored must open whole: models, a checkpoint, a corpus and a review sheet.

Never regenerate `format_1`: it was made from invented data by code that wrote that format. A new format gets a folder
of its own.
"""

import json
import shutil
from pathlib import Path

import pytest
from transformers import AutoModel, pipeline

from modeling_relnoise import InputError, RelNoiseTrainer, RelNoiseTrainingArguments, build_model, read_records
from modeling_relnoise.auditing.reviews import apply_reviews

RELEASED = Path(__file__).with_name("format_1")
HEADS = {"pcnn": None, "bilstm": "attention_guide", "joint": "selection_policy"}
TRAIN, VALIDATION = (RELEASED / f"corpus/{split}.parquet" for split in ("train", "validation"))


def roughly(number):
    return pytest.approx(float(number), rel=1e-3, abs=1e-6)


@pytest.mark.parametrize(("name", "head"), HEADS.items())
def test_every_saved_weight_has_its_place(name, head):
    model, report = AutoModel.from_pretrained(RELEASED / name, output_loading_info=True)
    assert model.config.denoising_head == head
    assert not any(report.values()), report


@pytest.mark.parametrize("name", HEADS)
def test_predictions_are_as_they_were_even_after_saving_again(name, tmp_path):
    lines = (RELEASED / name / "predictions.jsonl").read_bytes().splitlines()
    cases = [json.loads(line, parse_float=roughly) for line in lines]
    AutoModel.from_pretrained(RELEASED / name).save_pretrained(tmp_path)
    for folder in (RELEASED / name, tmp_path):
        extract = pipeline("relation-extraction", model=folder, device="cpu")
        assert [extract(case["input"]) for case in cases] == [case["output"] for case in cases]


def test_the_corpus_takes_the_verdicts_of_its_review_sheet():
    (records,), _ = apply_reviews([read_records(TRAIN)], [RELEASED / "reviews.csv"])
    reviewed = {each["label"] for record in records for each in record["relations"] if each["reviewed"]}
    assert len(reviewed) == 3 and {"NA", "founded"} < reviewed


def resumed_trainer(folder, records):
    sizes = {"filters": 4, "word_size": 3, "position_size": 2, "type_size": 1, "max_distance": 10, "name_weight": 0}
    model, processor = build_model("pcnn", records, **sizes)
    flags = {"num_train_epochs": 3, "per_device_train_batch_size": 16, "save_steps": 12, "learning_rate": 0.02}
    args = RelNoiseTrainingArguments(str(shutil.copytree(RELEASED / "run", folder / "run")), use_cpu=True, **flags)
    return RelNoiseTrainer(model, args, records, processor, VALIDATION), model


def test_the_checkpoint_resumes_to_the_loss_that_its_release_reached(tmp_path):
    trainer, model = resumed_trainer(tmp_path, TRAIN)
    trainer.train(resume_from_checkpoint=True)
    losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    assert losses[-1] == pytest.approx(json.loads((RELEASED / "losses.json").read_text())[-1], rel=1e-3)
    trainer.save_model()
    assert AutoModel.from_pretrained(tmp_path / "run").classifier.weight.equal(model.classifier.weight)


def test_the_checkpoint_does_not_resume_on_other_data(tmp_path):
    trainer, _ = resumed_trainer(tmp_path, read_records(TRAIN).shuffle(seed=0))
    with pytest.raises(InputError, match="differs from it in its training data"):
        trainer.train(resume_from_checkpoint=True)
