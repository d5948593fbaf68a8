"""Reruns the audit tables of docs/accuracy.md: how well each method finds the labels that people found wrong.

pip install cleanlab
RELNOISE_DATA=... python benchmarks/noise.py [--data crowd chemprot] [--seed 42]
"""

import argparse
from collections.abc import Iterator
from copy import copy
from typing import Any, NamedTuple

import numpy as np
import torch
from cleanlab.rank import get_label_quality_scores
from protocols import data_file, raw_rows, records
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from transformers import AutoModel, AutoTokenizer

from modeling_relnoise.auditing.scores import audit, findings
from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.denoising.crossfit import Crossfit
from modeling_relnoise.evaluation.metrics import noise_metrics
from modeling_relnoise.supervision.assessment import Assessment
from modeling_relnoise.supervision.label_model import Say

SENTENCE_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
NYT_TRAIN = "nyt/train.jsonl.gz"
Figures = Iterator[tuple[str, float | None]]


class Data(NamedTuple):
    file: str
    # NYT's are built in.
    templates: str | None = None
    train_file: str | None = None


DATA = {
    "manual_test": Data("nyt/manual_test.jsonl.gz", train_file=NYT_TRAIN),
    "noise_test": Data("nyt/noise_test.jsonl.gz", train_file=NYT_TRAIN),
    "crowd": Data("crowd/test.jsonl.gz", "crowd/templates.json"),
    "chemprot": Data("chemprot/train.jsonl.gz", "chemprot/templates.json"),
}


def measure(data: Data, seed: int) -> Figures:
    rows, corpus = raw_rows(data.file), Corpus.of_words(records(data.file))

    def ranking(pred_probs: np.ndarray) -> float | None:
        return auroc(1 - pred_probs[corpus.rows.examples, corpus.rows.labels], rows)

    default = Crossfit(templates=data.templates and data_file(data.templates)).assess(corpus, seed)
    yield "With the templates", ranking(default.pred_probs)
    for index, source in enumerate(default.sources):
        yield f"The same, with no say for {source.title}", ranking(without(default, index))
    if data.templates:
        yield "With no templates", ranking(Crossfit().assess(corpus, seed).pred_probs)
    yield "`--entailment_model none`", ranking(Crossfit(entailment_model="none").assess(corpus, seed).pred_probs)
    if data.train_file:
        for title, settings in (
            ("With the templates", {}),
            ("`--entailment_model none`", {"entailment_model": "none"}),
        ):
            audited = audit(records(data.file), records(data.train_file), seed=seed, **settings)
            yield f"{title}, with `--train_file`", auroc(np.array([row["noise_score"] for row in audited]), rows)
    yield "cleanlab", auroc(cleanlab_scores(rows), rows)
    yield "Wrong labels, estimated", default.label_model.counted_share
    yield "Wrong labels, by people", float(np.mean([row["is_noise"] for row in rows if row["relation"] != "NA"]))
    yield from suggestions(list(findings(corpus, default, len(rows))), rows)


def auroc(noise: np.ndarray, rows: list[dict]) -> float | None:
    judged = [index for index, row in enumerate(rows) if row["relation"] != "NA"]
    return noise_metrics(noise[judged], [rows[index]["is_noise"] for index in judged])["auroc"]


def without(assessment: Assessment, silenced: int) -> np.ndarray:
    """The label model's probabilities from the same votes and weights, less one source's."""
    model = copy(assessment.label_model)
    model.says = [Say() if index == silenced else say for index, say in enumerate(model.says)]
    return model.pred_probs(assessment.votes)


def suggestions(found: list[dict[str, Any]], rows: list[dict]) -> Figures:
    if "anno_relation_list" not in rows[0]:
        return
    changed, was_right, is_right = np.array(
        [
            (each["suggested"] != row["relation"], is_true(row["relation"], row), is_true(each["suggested"], row))
            for each, row in zip(found, rows, strict=True)
        ]
    ).T
    yield "Rows with a suggested change", changed.mean()
    yield "Suggested changes that are right", is_right[changed].mean() if changed.any() else None
    yield "Right labels, as given", was_right.mean()
    yield "Right labels, with the changes", is_right.mean()


def is_true(label: str, row: dict) -> bool:
    return label in (row["anno_relation_list"] or ["NA"])


def cleanlab_scores(rows: list[dict]) -> np.ndarray:
    """cleanlab's default score, from five folds of logistic regression on sentence vectors."""
    labels = np.unique([row["relation"] for row in rows], return_inverse=True)[1]
    vectors = sentence_vectors([f"{row['h']['name']} ; {row['t']['name']} ; {row['text']}" for row in rows])
    pred_probs = cross_val_predict(LogisticRegression(C=10, max_iter=500), vectors, labels, method="predict_proba")
    return 1 - get_label_quality_scores(labels, pred_probs)


@torch.inference_mode()
def sentence_vectors(texts: list[str]) -> np.ndarray:
    tokenizer, encoder = AutoTokenizer.from_pretrained(SENTENCE_ENCODER), AutoModel.from_pretrained(SENTENCE_ENCODER)
    vectors = np.empty((len(texts), encoder.config.hidden_size), np.float32)
    for part in np.array_split(np.argsort(list(map(len, texts))), len(texts) // 16):
        inputs = tokenizer([texts[each] for each in part], padding=True, truncation=True, return_tensors="pt")
        totals = (encoder(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(dim=1)
        vectors[part] = torch.nn.functional.normalize(totals).numpy()
    return vectors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", nargs="+", choices=list(DATA), default=list(DATA))
    parser.add_argument("--seed", type=int, default=42)
    flags = parser.parse_args()
    table: dict[str, dict[str, str]] = {}
    for name in flags.data:
        for row, figure in measure(DATA[name], flags.seed):
            table.setdefault(row, {})[name] = "" if figure is None else f"{100 * figure:.1f}"
    print(f"| | {' | '.join(flags.data)} |\n|{' --- |' * (len(flags.data) + 1)}")
    for row, cells in table.items():
        print(f"| {row} | {' | '.join(cells.get(name, '') for name in flags.data)} |")


if __name__ == "__main__":
    main()
