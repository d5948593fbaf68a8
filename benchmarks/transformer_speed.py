"""The entailment model and backbones, beside transformers' own pipeline and Trainer, and ONNX Runtime.

pip install onnx onnxruntime scikit-learn
"""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from protocols import data_file, raw_rows, records, sentence_scores
from sklearn.metrics import roc_auc_score
from timing import TRAIN, RoundClock, Row, now
from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments, pipeline

from modeling_relnoise import RelNoiseTrainer, build_model
from modeling_relnoise.hub.defaults import SHIPPED_DEFAULT
from modeling_relnoise.hub.loading import best_device
from modeling_relnoise.models.claims import Claim, claims_of, filled
from modeling_relnoise.models.precision import gains_from_bf16
from modeling_relnoise.supervision.teacher import entailment_model
from modeling_relnoise.supervision.templates import read_templates, worded
from modeling_relnoise.supervision.verifier import verified
from modeling_relnoise.training.arguments import parse_arguments
from modeling_relnoise.training.comparison import train_system

CHEMPROT, TEMPLATES = "chemprot/train.jsonl.gz", "chemprot/templates.json"
# Each file with its templates. NYT's are built in.
DOMAINS = {CHEMPROT: TEMPLATES, "crowd/test.jsonl.gz": "crowd/templates.json", "nyt/manual_test.jsonl.gz": None}
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
CLAIMS, BATCH = 800, 16


def entailment() -> Iterator[Row]:
    """From rows to scores, on rows that no setting was chosen on. The baselines read whole sentences, as users do."""
    predictor = entailment_model(SHIPPED_DEFAULT).to(best_device()).predictor()
    baselines = {"transformers' pipeline": _pipeline(), "ONNX Runtime in int8": _onnx()}
    for file, templates_file in DOMAINS.items():
        rows = raw_rows(file)[-CLAIMS:]
        given = read_templates(templates_file and data_file(templates_file))
        wordings = worded(sorted({row["relation"] for row in rows}), given)
        asked = [(row, wordings[row["relation"]]["templates"][0]) for row in rows]
        whole = [(row["text"], filled(template, row["h"]["name"], row["t"]["name"])) for row, template in asked]
        rate, auroc = _measured(partial(_ours, predictor, asked), rows)
        for name, score in baselines.items():
            theirs, their_auroc = _measured(partial(score, whole), rows)
            yield Row.of_rates(f"{file}, beside {name} (AUROC {auroc:.3f} and {their_auroc:.3f})", rate, theirs)


def _ours(predictor: Any, asked: list[tuple[dict, str]], count: int) -> np.ndarray:
    claims = (claims_of(row["text"], row["h"]["pos"], row["t"]["pos"], [template]) for row, template in asked[:count])
    return predictor.entail([claim for (claim,) in claims])


def _measured(score: Callable[[int], Any], rows: list[dict]) -> tuple[float, float]:
    score(2 * BATCH)
    start, scores = now(), score(len(rows))
    return len(rows) / (now() - start), roc_auc_score([not row["is_noise"] for row in rows], scores)


def _pipeline() -> Callable[[list[Claim], int], list[float]]:
    classify = pipeline("text-classification", SHIPPED_DEFAULT, dtype=torch.float32, top_k=None)

    def score(claims: list[Claim], count: int) -> list[float]:
        answers = classify([{"text": one, "text_pair": other} for one, other in claims[:count]], batch_size=BATCH)
        return [each["score"] for answer in answers for each in answer if each["label"] == "entailment"]

    return score


def _onnx() -> Callable[[list[Claim], int], np.ndarray]:
    """With batches sorted by length, which the pipeline does not do."""
    from onnxruntime import InferenceSession
    from onnxruntime.quantization import quantize_dynamic

    tokenizer = AutoTokenizer.from_pretrained(SHIPPED_DEFAULT)
    model = AutoModelForSequenceClassification.from_pretrained(SHIPPED_DEFAULT, dtype=torch.float32)
    names, sample = ["input_ids", "attention_mask"], tokenizer(["a b c", "a"], padding=True, return_tensors="pt")
    with tempfile.TemporaryDirectory() as folder:
        exported, quantised = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        axes = {name: {0: "claims", 1: "tokens"} for name in names}
        torch.onnx.export(
            model, tuple(map(sample.get, names)), exported, input_names=names, dynamic_axes=axes, dynamo=False
        )
        quantize_dynamic(exported, quantised, per_channel=True)
        session = InferenceSession(quantised)

    def score(claims: list[Claim], count: int) -> np.ndarray:
        order, scores = np.argsort([len("".join(claim)) for claim in claims[:count]]), np.empty(count)
        for part in np.array_split(order, count // BATCH):
            inputs = tokenizer([claims[each] for each in part], padding=True, return_tensors="np")
            logits = session.run(None, {name: inputs[name] for name in names})[0]
            scores[part] = logits[:, 0] - logits[:, 1]
        return scores

    return score


def verifying() -> Iterator[Row]:
    """Both models are trained on the NYT slice, and score the pairs of its human-labelled sentences."""
    fast, accurate = (
        train_system(name, "crossfit", 1, records(TRAIN), None).model.predictor() for name in ("pcnn", "entailment")
    )
    size = sum(len(records(f"nyt/sentence_{split}.jsonl.gz")) for split in ("dev", "test"))
    rates, f1 = [], []
    for predictor in (verified(fast, accurate.model), accurate):
        start = now()
        f1.append(sentence_scores(predictor).metrics["f1"])
        rates.append(size / (now() - start))
    yield Row.of_rates(f"PCNN with `--verify`, beside its checker alone (F1 {f1[0]:.3f} and {f1[1]:.3f})", *rates)


def training() -> Iterator[Row]:
    """The second of two epochs. The stock Trainer gets the same texts tokenised, and the same batch size."""
    rows = records(TRAIN).shuffle(seed=0).take(1280)
    ours, trainer = _our_rate("pcnn", rows, backbone=ENCODER)
    texts = list(rows["text"])
    theirs = _stock_rate(ENCODER, texts, trainer.args.per_device_train_batch_size)
    yield Row.of_rates("Training on MiniLM, rows", ours, theirs)

    ours, trainer = _our_rate("entailment", records(CHEMPROT).take(160), templates=data_file(TEMPLATES))
    batches = [trainer.batches[index] for index in range(len(trainer.batches))]
    decode = partial(trainer.processing_class.tokenizer.decode, skip_special_tokens=True)
    claims = [decode(ids) for batch in batches for ids in batch["input_ids"]]
    theirs = _stock_rate(SHIPPED_DEFAULT, claims, len(claims) // len(batches))
    yield Row.of_rates(
        "Training `--model entailment`, claims", ours * len(claims) / trainer.batches.units_per_round, theirs
    )


def _our_rate(model: str, rows: Any, **building: Any) -> tuple[float, RelNoiseTrainer]:
    flags = "--denoiser none --eval_strategy no --save_strategy no --disable_tqdm true --num_train_epochs 2"
    every_row = "--negatives_per_positive inf --balance 0 --derived_negatives 0"
    with tempfile.TemporaryDirectory() as folder:
        args, clock = parse_arguments(["--output_dir", folder, *flags.split(), *every_row.split()]), RoundClock()
        network, processor = build_model(model, rows, **building)
        trainer = RelNoiseTrainer(network, args, rows, processor, rows.take(20), callbacks=[clock])
        trainer.train()
    return trainer.batches.units_per_round / clock.last_round, trainer


def _stock_rate(name: str, texts: list[str], batch_size: int) -> float:
    tokenizer, clock = AutoTokenizer.from_pretrained(name), RoundClock()
    model = AutoModelForSequenceClassification.from_pretrained(name, dtype=torch.float32)
    rows = [{**tokenizer(text, truncation=True, max_length=128), "label": at % 2} for at, text in enumerate(texts)]
    device = {"use_cpu": best_device().type == "cpu", "bf16": gains_from_bf16(best_device())}
    quiet = {"save_strategy": "no", "disable_tqdm": True}
    with tempfile.TemporaryDirectory() as folder:
        args = TrainingArguments(folder, per_device_train_batch_size=batch_size, num_train_epochs=2, **device, **quiet)
        Trainer(model, args, train_dataset=rows, processing_class=tokenizer, callbacks=[clock]).train()
    return len(rows) / clock.last_round
