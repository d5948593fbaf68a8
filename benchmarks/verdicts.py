"""Reruns the verdict table and picture of docs/accuracy.md. The verdicts are filled in from the human labels.

RELNOISE_DATA=... python benchmarks/verdicts.py --output_dir benchmark_output [--data crowd] [--curve]

It leaves each sheet in the folder, for `relnoise train --reviews`.
"""

import argparse
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from datasets import concatenate_datasets
from least_sure import least_sure
from matplotlib.figure import Figure
from protocols import data_file, raw_rows, records

from modeling_relnoise.auditing.queue import review_queue
from modeling_relnoise.auditing.report import audit_output, write_audit
from modeling_relnoise.auditing.reviews import apply_reviews
from modeling_relnoise.auditing.rows import AuditRow, Claims, audit_rows
from modeling_relnoise.auditing.scores import findings
from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.denoising.crossfit import Crossfit
from modeling_relnoise.evaluation.metrics import binned_gap, noise_metrics
from modeling_relnoise.supervision.assessment import Assessment
from modeling_relnoise.supervision.verdicts import learn_from_verdicts

VERDICTS, CURVE = 200, (50, 200, 500)


class Data(NamedTuple):
    """Verdicts are given on `pool`. `scored` is scored; if there is none, the rest of the pool is."""

    pool: str
    scored: str | None
    templates: str | None = None


DATA = {
    "nyt": Data("nyt/manual_extra.jsonl.gz", "nyt/manual_test.jsonl.gz"),
    "crowd": Data("crowd/dev.jsonl.gz", "crowd/test.jsonl.gz", "crowd/templates.json"),
    "chemprot": Data("chemprot/train.jsonl.gz", None, "chemprot/templates.json"),
}


class Review:
    """One audit, from which any number of sheets are filled in and learned from."""

    def __init__(self, data: Data, seed: int = 42) -> None:
        files = [data.pool, data.scored] if data.scored else [data.pool]
        self.records = concatenate_datasets(list(map(records, files)))
        self.raw, self.pool_size = [row for file in files for row in raw_rows(file)], len(records(data.pool))
        self.corpus = Corpus.of_words(self.records)
        self.before = Crossfit(templates=data.templates and data_file(data.templates)).assess(self.corpus, seed)
        found = findings(self.corpus, self.before, len(self.raw))
        self.rows = list(audit_rows(self.records, self.corpus, found, Claims(self.corpus.relations, {})))
        self.scored = np.arange(len(self.raw)) >= (self.pool_size if data.scored else 0)

    def sheet(self, count: int, offered: bool, path: Path) -> Path:
        pool = self.rows[: self.pool_size]
        truths = {row["id"]: raw["anno_relation_list"] or ["NA"] for row, raw in zip(pool, self.raw, strict=False)}
        chosen = islice(review_queue(pool) if offered else least_sure(pool), count)
        write_audit((self._filled(row, truths[row["id"]]) for row in chosen), audit_output(path, overwrite=True))
        return path

    def figures(self, sheet: Path) -> Iterator[float]:
        """AUROC and calibration error on the rows without a verdict: before the verdicts, and after."""
        corpus = Corpus.of_words(apply_reviews([self.records], [sheet]).parts[0])
        judged = self.scored & ~corpus.reviewed[corpus.rows.examples] & (self.corpus.rows.labels > 0)
        for assessment in (self.before, learn_from_verdicts(self.before, corpus)):
            yield from self._figures(assessment, judged)

    def _figures(self, assessment: Assessment, judged: np.ndarray) -> tuple[float, float]:
        rows, wrong = self.corpus.rows, np.array([row["is_noise"] for row in self.raw])[judged]
        noise = 1 - assessment.pred_probs[rows.examples, rows.labels][judged]
        return noise_metrics(noise, wrong)["auroc"] or 0, binned_gap(noise, wrong)

    def _filled(self, row: AuditRow, true: list[str]) -> AuditRow:
        known = [name for name in true if name in self.corpus.relations]
        return row | {"verdict": "correct" if row["relation"] in true else known[0] if known else "wrong"}


def measure_curves(review: Review, folder: Path) -> dict[str, list[float]]:
    curves = {}
    for name, offered in (("random rows, as offered", True), ("the least sure rows", False)):
        runs = [list(review.figures(review.sheet(count, offered, folder / "curve.csv"))) for count in CURVE]
        curves[name] = [runs[0][0], *(run[2] for run in runs)]
        print(name, *(f"{100 * each:.1f}" for each in curves[name]), flush=True)
    return curves


def draw_curves(curves: dict[str, list[float]], folder: Path) -> None:
    figure = Figure(figsize=(5.5, 3.4), layout="constrained")
    axes = figure.subplots()
    for name, aurocs in curves.items():
        axes.plot([0, *CURVE], aurocs, marker="o", label=name)
    axes.set(xlabel="Verdicts", ylabel="AUROC on other rows", xticks=[0, *CURVE])
    axes.legend(frameon=False)
    figure.savefig(folder / "verdicts.png", dpi=120)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--output_dir", type=Path, required=True)
    parser.add_argument("--data", nargs="+", choices=list(DATA), default=list(DATA))
    parser.add_argument("--curve", action="store_true", help="draw the picture in place of the table")
    flags = parser.parse_args()
    if flags.curve:
        draw_curves(measure_curves(Review(DATA[flags.data[0]]), flags.output_dir), flags.output_dir)
        return
    print(
        "| | AUROC | Calibration error | AUROC, with verdicts | Calibration error, with verdicts |\n"
        + "| --- " * 5
        + "|"
    )
    for name in flags.data:
        review = Review(DATA[name])
        figures = review.figures(review.sheet(VERDICTS, True, flags.output_dir / f"{name}.csv"))
        print(f"| {name} | {' | '.join(f'{100 * each:.1f}' for each in figures)} |", flush=True)


if __name__ == "__main__":
    main()
