"""`relnoise evaluate`."""

import json
from pathlib import Path

from modeling_relnoise.data.output import write_jsonl
from modeling_relnoise.data.reading import read_records
from modeling_relnoise.evaluation.plots import plot_pr_curves
from modeling_relnoise.evaluation.scoring import LabelledSet
from modeling_relnoise.models.prediction import Predictor


def run(model: str, file: str, output_dir: str | None = None) -> None:
    records = read_records(file, human_labels=True)
    predictor = Predictor.from_pretrained(model)
    metrics, curve = LabelledSet(records, predictor.processor).evaluate(predictor, predictor.config.threshold)
    if output_dir:
        write_jsonl([metrics], Path(output_dir, "metrics.json"))
        plot_pr_curves({Path(model).name: curve}, Path(output_dir, "pr_curve.png"))
    print(json.dumps(metrics))
