"""`relnoise evaluate`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from modeling_relnoise.commands.reading import SKIPPED_IN_FOLDER, reading_flags
from modeling_relnoise.data.labels import labelled_records
from modeling_relnoise.data.loading import load_splits
from modeling_relnoise.data.output import Output
from modeling_relnoise.data.reading import as_records
from modeling_relnoise.data.writing import write_jsonl
from modeling_relnoise.evaluation.plots import plot_pr_curves
from modeling_relnoise.evaluation.scoring import LabelledSet
from modeling_relnoise.hub.loading import load_model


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
    metrics, curve = labelled.evaluate(predictor, predictor.config.threshold)
    if predictor.config.closed_set:
        metrics["closed_set"] = True
    if outputs:
        write_jsonl([metrics], outputs[0])
        plot_pr_curves({Path(model).name: curve}, outputs[1])
    print(json.dumps(metrics))
