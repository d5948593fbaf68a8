"""Pushes by every route. Its arguments are the folders of a PCNN, a BiLSTM, a joint model and one with a backbone."""

import json
import sys
from pathlib import Path

import datasets
import loopback  # noqa: F401
from support import CLEAN, SMALL, train
from transformers import AutoModel, pipeline

import relnoise_cli
from modeling_relnoise.hub.loading import load_model

pcnn, bilstm, joint, backbone = sys.argv[1:]
AutoModel.from_pretrained(pcnn).push_to_hub("me/pcnn")
AutoModel.from_pretrained(bilstm).save_pretrained("bilstm", push_to_hub=True, repo_id="me/bilstm")
pipeline("relation-extraction", model=joint).push_to_hub("me/joint", private=True)
AutoModel.from_pretrained(backbone).push_to_hub("me/backbone")
AutoModel.from_pretrained(pcnn).push_to_hub("me/written")
AutoModel.from_pretrained(pcnn).push_to_hub("me/licensed")
AutoModel.from_pretrained(pcnn).push_to_hub("them/locked", create_pr=True, revision="next")

output = Path("trained")
output.mkdir()
for name in ("audit.csv", "reviews.csv", "notes.py", "patterns.json", "README.md", "training_args.bin"):
    (output / name).write_text(CLEAN[0]["text"])
arguments = {"num_train_epochs": 2, "push_to_hub": True, "hub_strategy": "all_checkpoints", "keep_checkpoints": True}
arguments["save_strategy"] = "epoch"
trainer = train("bilstm", CLEAN[:100], output.resolve(), "arnor", arguments=arguments)
trainer.push_to_hub(license="mit")
trainer.push_to_hub(language="en")

# The mock has no viewer service, which `datasets` would ask for a Parquet copy.
datasets.config.USE_PARQUET_EXPORT = False
flags = "--model pcnn --denoiser none --dataset me/rows --num_train_epochs 2 --output_dir command"
flags += " --push_to_hub --hub_strategy checkpoint --hub_model_id team/command"
relnoise_cli.main(["train", *flags.split(), "--model_settings", json.dumps(SMALL["pcnn"])])

# Where relnoise is installed, a Hub id needs no flag, and no shipped code is run.
assert pipeline("relation-extraction", model="me/joint")(CLEAN[:3]) == load_model(joint).predictor().predict(CLEAN[:3])
assert "transformers_modules" not in sys.modules
