"""Runs commands in small batches, and notes how much of the model's work this process did."""

import json
import sys
from pathlib import Path

import relnoise_cli
from modeling_relnoise.commands import predict
from modeling_relnoise.data.alignment import linking
from modeling_relnoise.models.entailment_prediction import EntailmentPredictor
from modeling_relnoise.models.prediction import Predictor
from modeling_relnoise.supervision.linear import LinearModel

COUNTED = [
    (linking.Linker, "link"),
    (Predictor, "predict_columns"),
    (EntailmentPredictor, "entail"),
    (LinearModel, "log_odds"),
]


def commands(inputs, outputs):
    world, model, rows, nli = (str(inputs[name]) for name in ("world", "model", "rows", "nli"))
    documents, kb = f"{world}/documents", f"{world}/facts.csv"
    return {
        "predict": ["predict", model, rows, f"--output_file={outputs}/predictions.jsonl"],
        "extract": ["extract", model, documents, f"--kb={kb}", f"--gold={kb}", f"--output_file={outputs}/facts.jsonl"],
        "label": ["label", f"--kb={kb}", f"--documents={documents}", f"--output_dir={outputs}/corpus"],
        "audit": ["audit", rows, f"--entailment_model={nli}", f"--output_file={outputs}/audit.jsonl"],
    }


def run_all(inputs, outputs, patch=setattr):
    """For each command, how often each piece of work was done here."""
    patch(linking, "BATCH_SENTENCES", 70)
    patch(predict, "RECORDS_AT_ONCE", 45)
    done = []

    def counting(work, name):
        return lambda *arguments, **options: done.append(name) or work(*arguments, **options)

    for kind, name in COUNTED:
        patch(kind, name, counting(getattr(kind, name), name))
    counts = {}
    for command, arguments in commands(inputs, outputs).items():
        relnoise_cli.main(arguments)
        counts[command] = {name: done.count(name) for _, name in COUNTED}
        done.clear()
    return counts


if __name__ == "__main__":
    folder = Path(sys.argv[2])
    counts = run_all(json.loads(sys.argv[1]), folder / "out")
    (folder / "counts.json").write_text(json.dumps(counts))
