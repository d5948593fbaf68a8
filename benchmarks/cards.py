"""Writes model_cards/NAME.md for a saved model that was trained on the NYT slice, with its test results.

RELNOISE_DATA=... python benchmarks/cards.py NAME FOLDER
"""

import sys
from pathlib import Path

from protocols import evaluated, sentence_scores

from modeling_relnoise import add_to_card, model_card
from modeling_relnoise.hub.loading import load_model

MEASURES = ("precision", "recall", "f1", "auc")
PAIR_FILES = {"NYT slice, distant test": "heldout_test", "NYT slice, human test": "manual_test"}
JOINT_FILES = {"NYT slice, distant test": "joint_test", "NYT slice, human test": "joint_human_test"}


def main(name: str, folder: str) -> None:
    predictor = load_model(folder).predictor()
    files = PAIR_FILES if predictor.needs_entities else JOINT_FILES
    results = {title: evaluated(predictor, f"nyt/{file}.jsonl.gz").metrics for title, file in files.items()}
    if predictor.needs_entities:
        results["NYT slice, human sentence test"] = sentence_scores(predictor).metrics
    kept = {title: {key: each[key] for key in MEASURES if key in each} for title, each in results.items()}
    add_to_card(predictor.model, results=kept, metadata={"language": "en"})
    Path(__file__).parents[1].joinpath("model_cards", f"{name}.md").write_text(model_card(predictor.model), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
