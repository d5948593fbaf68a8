"""`relnoise evaluate`."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from modeling_relnoise.commands.reading import SKIPPED_IN_FOLDER, reading_flags
from modeling_relnoise.data.labels import labelled_records
from modeling_relnoise.data.loading import load_splits
from modeling_relnoise.data.output import Output
from modeling_relnoise.data.reading import as_records
from modeling_relnoise.data.writing import write_jsonl
from modeling_relnoise.evaluation.metrics import Metrics
from modeling_relnoise.evaluation.plots import plot_pr_curves
from modeling_relnoise.evaluation.scoring import LabelledSet
from modeling_relnoise.hub.loading import load_model

logger = logging.getLogger(__name__)


def run(
    model: str,
    data: str,
    output_dir: str | None = None,
    negative_label: str | None = None,
    overwrite: bool = False,
    encoding: Sequence[str] = (),
    skip_bad_rows: bool = False,
) -> None:
    names = ("metrics.json", "pr_curve.png") if output_dir else ()
    outputs = [Output(Path(str(output_dir), name), "evaluation", overwrite, [data]) for name in names]
    predictor = load_model(model).predictor()
    with reading_flags(encoding, skip_bad_rows, Path(output_dir or ".", SKIPPED_IN_FOLDER)) as reading:
        negative_label = negative_label or predictor.processor.negative_label
        options: dict[str, Any] = {"negative_label": negative_label, "human_labels": True, **reading}
        records = (
            as_records(data, **options) if Path(data).is_file() else load_splits(data, ["test"], **options)["test"]
        )
        labelled = LabelledSet(labelled_records(records), predictor.processor)
    figures, curve, by_relation = labelled.evaluate(predictor, predictor.config.threshold)
    metrics: dict[str, Any] = dict(figures)
    if by_relation:
        metrics["by_relation"] = by_relation
        logger.info("%s", _table(by_relation))
    if predictor.config.closed_set:
        metrics["closed_set"] = True
    if outputs:
        write_jsonl([metrics], outputs[0])
        plot_pr_curves({Path(model).name: curve}, outputs[1])
    print(json.dumps(metrics))


def _table(by_relation: dict[str, Metrics]) -> str:
    lines = [f"{'rows':>8}{'precision':>11}{'recall':>11}{'F1':>11}{'mean score':>11}  relation"]
    for relation, figures in by_relation.items():
        rows, *shares = figures.values()
        cells = ("" if share is None else f"{share:.3f}" for share in shares)
        lines.append(f"{rows:>8,}{''.join(cell.rjust(11) for cell in cells)}  {relation}")
    return "\n".join(lines)
