"""The benchmark data, and how each test file is scored."""

import gzip
import json
import os
from functools import cache
from pathlib import Path

import numpy as np
from datasets import Dataset

from modeling_relnoise import RelNoiseTrainer, read_records
from modeling_relnoise.evaluation import metrics, triples
from modeling_relnoise.evaluation.scoring import Evaluation, LabelledSet
from modeling_relnoise.models.prediction import Predictor

CONTAINS, DIVISIONS = "/location/location/contains", "/location/country/administrative_divisions"
# Jia et al. annotated these relations only, and counted administrative divisions as containment.
ANNOTATED = [
    CONTAINS,
    "/business/company/founders",
    "/business/person/company",
    "/location/country/capital",
    "/location/neighborhood/neighborhood_of",
    "/people/deceased_person/place_of_death",
    "/people/person/children",
    "/people/person/nationality",
    "/people/person/place_lived",
    "/people/person/place_of_birth",
]


# The rows on which settings were chosen.
TUNING_ROWS = {"chemprot/train.jsonl.gz": 2000}


def data_file(name: str) -> Path:
    return Path(os.environ["RELNOISE_DATA"], name)


@cache
def records(name: str, human_labels: bool = False) -> Dataset:
    return read_records(data_file(name), human_labels=human_labels)


def raw_rows(name: str) -> list[dict]:
    with gzip.open(data_file(name)) as lines:
        return [json.loads(line) for line in lines]


def evaluated(predictor: Predictor, name: str) -> Evaluation:
    return LabelledSet(records(name, True), predictor.processor).evaluate(predictor, predictor.config.threshold)


def sentence_scores(predictor: Predictor) -> Evaluation:
    """A row's best annotated relation counts if it passes the threshold, a multiple of 0.05 chosen on the dev file."""

    def predicted(split: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows = records(f"nyt/sentence_{split}.jsonl.gz").to_list()
        gold = np.array([row["relations"][0]["label"] for row in rows])
        named = [prediction["scores"] for prediction in predictor.predict(rows)]
        scores = np.array([[row[relation] for relation in ANNOTATED] for row in named])
        scores[:, 0] = np.maximum(scores[:, 0], [row[DIVISIONS] for row in named])
        return scores.max(axis=1), np.array(ANNOTATED)[scores.argmax(axis=1)], gold

    def at(threshold: float, scores: np.ndarray, best: np.ndarray, gold: np.ndarray) -> metrics.Metrics:
        labels = np.array(["NA", *ANNOTATED])
        return metrics.sentence_metrics(
            np.where(scores > threshold, best, "NA")[:, None] == labels, gold[:, None] == labels
        )

    dev, (scores, best, gold) = predicted("dev"), predicted("test")
    threshold = max(np.arange(1, 20) / 20, key=lambda each: at(each, *dev)["f1"] or 0)
    curve = metrics.pr_curve(scores, best == gold, int((gold != "NA").sum()))
    return Evaluation({**at(threshold, scores, best, gold), "dev_f1": at(threshold, *dev)["f1"]}, curve)


def accuracy(predictor: Predictor, name: str) -> Evaluation:
    """The share of the rows whose best relation is right."""
    labelled = LabelledSet(records(name), predictor.processor)
    logits = predictor.logits(labelled.corpus)
    figures, curve, _ = labelled.evaluate(predictor, predictor.config.threshold, logits)
    examples, labels = labelled.corpus.rows.examples, labelled.corpus.rows.labels
    return Evaluation(figures | {"accuracy": float((logits[examples, 1:].argmax(axis=1) + 1 == labels).mean())}, curve)


def triple_scores(predictor: Predictor, name: str) -> Evaluation:
    """Triples by name. A pair model is given the file's entities, which the joint model has to find."""
    if not predictor.needs_entities:
        return evaluated(predictor, name)
    rows = records(name).to_list()
    found = predictor.predict(rows)
    figures = triples.extraction_metrics(found, rows)
    curve = metrics.pr_curve(*triples.triple_candidates(found, rows))
    return Evaluation({key: figures[key] for key in ("precision", "recall", "f1")}, curve)


def strict_f1_on_tokens(predictor: Predictor, name: str) -> float:
    """Spans widened to the file's own tokens, such as "Boise.", which is how published systems are scored."""

    def widened(entity: dict, text: str) -> dict:
        return entity | {"start": text.rfind(" ", 0, entity["start"]) + 1, "end": f"{text} ".index(" ", entity["end"])}

    rows = records(name).to_list()
    found = predictor.predict([row | {"entities": [], "relations": []} for row in rows])
    for prediction, row in zip(found, rows, strict=True):
        for triple in prediction["triples"]:
            triple |= {role: widened(triple[role], row["text"]) for role in ("head", "tail")}
    return triples.extraction_metrics(found, rows)["strict_f1"]


def noise_decisions(trainer: RelNoiseTrainer, name: str) -> metrics.Metrics:
    """Of the file's rows in the last plan. A wrong label is the positive class; one dropped or changed is rejected."""
    wrong = {
        (row["text"], tuple(row["h"]["pos"]), tuple(row["t"]["pos"]), row["relation"]): row["is_noise"]
        for row in raw_rows(name)[TUNING_ROWS.get(name, 0) :]
    }
    corpus, plan = trainer.corpus, trainer.plan
    rejected = ~plan.labels | (plan.weights == 0)[:, None]
    keys = {
        (*corpus.pair_in_text(example), corpus.relations[column]): rejected[example, column]
        for example in corpus.positives
        for column in np.flatnonzero(corpus.labels[example])
    }
    said, true = np.array([(keys[key], wrong[key]) for key in wrong.keys() & keys.keys()]).T
    figures = metrics.precision_recall_f1((said & true).sum(), said.sum(), true.sum())
    return {f"noise_{name}": value for name, value in figures.items()}


def measure(table: str, predictor: Predictor) -> Evaluation:
    if table == "chemprot":
        return accuracy(predictor, "chemprot/test.jsonl.gz")
    if table in ("default", "sentences", "paper_dcre", "paper_arnor"):
        sentences = sentence_scores(predictor)
        held_out, human = (evaluated(predictor, f"nyt/{name}_test.jsonl.gz") for name in ("heldout", "manual"))
        figures = {
            "heldout_auc": held_out.metrics["auc"],
            "p@300": held_out.metrics["p@300"],
            "human_auc": human.metrics["auc"],
            "calibration_error": human.metrics["calibration_error"],
        }
        return Evaluation(
            sentences.metrics | figures, (sentences if table in ("sentences", "paper_arnor") else human).curve
        )
    if table in ("joint", "paper_rl"):
        distant, human = (triple_scores(predictor, f"nyt/joint_{name}.jsonl.gz") for name in ("test", "human_test"))
        return Evaluation(human.metrics | {"distant_f1": distant.metrics["f1"]}, human.curve)
    if table == "conll04":
        exact, curve, _ = evaluated(predictor, "conll04/test.json.gz")
        return Evaluation({**exact, "token_f1": strict_f1_on_tokens(predictor, "conll04/test.json.gz")}, curve)
    return evaluated(predictor, "zh/test.csv.gz" if table == "chinese" else "semeval/TEST_FILE_FULL.TXT.gz")
