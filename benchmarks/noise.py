"""Reruns a table of docs/accuracy.md: how well each method ranks the labels that people found wrong.

pip install cleanlab
RELNOISE_DATA=... python benchmarks/noise.py
"""

import argparse

import numpy as np
from cleanlab.rank import get_label_quality_scores
from datasets import Dataset, concatenate_datasets
from protocols import data_file, raw_rows, records
from sklearn.model_selection import StratifiedKFold
from systems import ENTAILMENT, GLOVE

from modeling_relnoise import Plan, audit, build_model
from modeling_relnoise.data.columns import columns_of
from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.evaluation.metrics import noise_metrics
from modeling_relnoise.training.comparison import markdown_table
from modeling_relnoise.training.evidence import ModelEvidence

FILES = {"nyt/manual_test.jsonl.gz": "AUROC, manual_test", "nyt/noise_test.jsonl.gz": "AUROC, noise_test"}


def cleanlab_scores(audited: Dataset, train: Dataset, seed: int) -> np.ndarray:
    """cleanlab's default score, from PCNNs that see the names, on its usual five stratified folds of rows."""
    joined = concatenate_datasets([audited, train])
    model, processor = build_model("pcnn", joined, data_file(GLOVE), seed=seed)
    corpus = Corpus.read(columns_of(joined), processor)
    folds = np.empty(len(corpus), np.int64)
    splitter = StratifiedKFold(5, shuffle=True, random_state=seed)
    for fold, (_, held_out) in enumerate(splitter.split(folds, corpus.labels.argmax(axis=1))):
        folds[held_out] = fold
    evidence = ModelEvidence(corpus, model, np.random.default_rng(seed))
    beliefs = evidence.held_out(Plan.as_given(corpus), folds, mask_entities=False)
    return 1 - get_label_quality_scores(corpus.rows.labels, beliefs[corpus.rows.examples])[: len(audited)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    audited, train = concatenate_datasets(list(map(records, FILES))), records("nyt/train.jsonl.gz")
    rows = [(name, row) for name in FILES for row in raw_rows(name)]
    runs = []
    for seed in parser.parse_args().seeds:
        scores = {"cleanlab": cleanlab_scores(audited, train, seed)}
        for system, settings in {"relnoise audit": {}, "with entailment": ENTAILMENT}.items():
            found = audit(audited, train, data_file(GLOVE), seed, **settings)
            scores[system] = np.array([row["noise_score"] for row in found])
        for system, noise in scores.items():
            runs.append({"system": system} | {name: _auroc(noise, rows, name) for name in FILES})
    print(markdown_table(runs, FILES))


def _auroc(noise: np.ndarray, rows: list[tuple[str, dict]], file: str) -> float | None:
    judged = [index for index, (name, row) in enumerate(rows) if name == file and row["relation"] != "NA"]
    return noise_metrics(noise[judged], [rows[index][1]["is_noise"] for index in judged])["auroc"]


if __name__ == "__main__":
    main()
