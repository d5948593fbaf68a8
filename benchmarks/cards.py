"""Writes model_cards/NAME.md for a saved model that was trained on the NYT slice or ChemProt, with its test results.

RELNOISE_DATA=... python benchmarks/cards.py NAME FOLDER [chemprot]
"""

import sys
from pathlib import Path

from protocols import accuracy, evaluated, sentence_scores

from modeling_relnoise import add_to_card, model_card
from modeling_relnoise.evaluation.metrics import Metrics
from modeling_relnoise.hub.loading import load_model
from modeling_relnoise.models.prediction import Predictor

MEASURES = ("precision", "recall", "f1", "auc", "accuracy")
PAIR_FILES = {"NYT slice, distant test": "heldout_test", "NYT slice, human test": "manual_test"}
JOINT_FILES = {"NYT slice, distant test": "joint_test", "NYT slice, human test": "joint_human_test"}


def nyt_results(predictor: Predictor) -> dict[str, Metrics]:
    files = PAIR_FILES if predictor.needs_entities else JOINT_FILES
    results = {title: evaluated(predictor, f"nyt/{file}.jsonl.gz").metrics for title, file in files.items()}
    if predictor.needs_entities:
        results["NYT slice, human sentence test"] = sentence_scores(predictor).metrics
    return results


def chemprot_results(predictor: Predictor) -> dict[str, Metrics]:
    return {"ChemProt, human test": accuracy(predictor, "chemprot/test.jsonl.gz").metrics}


def main(name: str, folder: str, data: str = "nyt") -> None:
    predictor = load_model(folder).predictor()
    results = {"nyt": nyt_results, "chemprot": chemprot_results}[data](predictor)
    kept = {title: {key: each[key] for key in MEASURES if key in each} for title, each in results.items()}
    add_to_card(predictor.model, results=kept, metadata={"language": "en"})
    Path(__file__).parents[1].joinpath("model_cards", f"{name}.md").write_text(model_card(predictor.model), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
