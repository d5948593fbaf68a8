"""Reruns the table of extracted facts in docs/accuracy.md, on CDR, with the commands that a user would type.

RELNOISE_DATA=... python benchmarks/facts.py --output_dir benchmark_output [--systems pcnn zero-shot] [--split dev]

Models that the folder holds already are not trained again.
"""

import argparse
import contextlib
import gzip
import io
import json
import time
from pathlib import Path
from typing import Any

from protocols import data_file

from modeling_relnoise.data.writing import write_csv, write_jsonl, write_text
from relnoise_cli import main as command

SYSTEMS = ("pcnn", "entailment", "verified-pcnn", "zero-shot", "taught-pcnn")
COLUMNS = {"precision": "Precision", "recall": "Recall", "f1": "F1", "baseline_f1": "Every pair"}


def relnoise(*words: Any) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        command(list(map(str, words)))
    return printed.getvalue()


def fields_of(split: str) -> list[list[str]]:
    with gzip.open(data_file(f"cdr/{split}.pubtator.gz"), "rt", encoding="utf-8") as lines:
        return [line.rstrip("\n").split("\t") for line in lines]


def write_inputs(folder: Path, split: str) -> None:
    """The training abstracts without their relations, a list of their names, and the scored ones as plain text."""
    train = fields_of("train")
    write_text("".join("\t".join(cells) + "\n" for cells in train if len(cells) != 4), folder / "abstracts.pubtator")
    named = {tuple(cells[3:6]) for cells in train if len(cells) > 5 and cells[5] != "-1" and "|" not in cells[5]}
    columns = ("name", "type", "id")
    write_csv((dict(zip(columns, row, strict=True)) for row in sorted(named)), folder / "names.csv", columns)
    texts: dict[str, list[str]] = {}
    for identifier, _, text in (cells[0].split("|", 2) for cells in fields_of(split) if "|" in cells[0]):
        texts.setdefault(identifier, []).append(text)
    write_jsonl(({"id": key, "text": "\n".join(parts)} for key, parts in texts.items()), folder / "plain.jsonl")


def trained(system: str, folder: Path, seed: int) -> Path:
    model = folder / f"{system}-{seed}"
    if (model / "config.json").exists():
        return model
    flags = ["--templates", data_file("cdr/templates.json"), "--output_dir", model, "--seed", seed]
    if system == "zero-shot":
        relnoise("train", "--model", "entailment", *flags)
        return model
    corpus = folder / ("model-labelled" if system == "taught-pcnn" else "distant")
    if not corpus.exists():
        teacher = ["--kb", data_file("cdr/facts.csv")]
        if system == "taught-pcnn":
            teacher = ["--model", trained("zero-shot", folder, seed)]
        relnoise("label", *teacher, "--documents", folder / "abstracts.pubtator", "--output_dir", corpus)
    relnoise("train", "--model", system.removeprefix("taught-"), "--dataset", corpus, *flags)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--output_dir", type=Path, required=True)
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=SYSTEMS)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--seed", type=int, default=1)
    flags = parser.parse_args()
    folder, gold = flags.output_dir, data_file(f"cdr/{flags.split}.pubtator.gz")
    write_inputs(folder, flags.split)
    inputs = {"given": [gold], "from a list": [folder / "plain.jsonl", "--entities", folder / "names.csv"]}
    print(f"| System | Entities | {' | '.join(COLUMNS.values())} | Seconds |\n|{' --- |' * (len(COLUMNS) + 3)}")
    for system in flags.systems:
        model = trained(system.removeprefix("verified-"), folder, flags.seed)
        options = ["--per_document", "--gold", gold]
        if system.startswith("verified-"):
            options += ["--verify", trained("entailment", folder, flags.seed)]
        for entities, documents in inputs.items():
            output, start = folder / f"{system}-{flags.seed} {entities}.jsonl", time.perf_counter()
            printed = relnoise("extract", model, *documents, *options, "--output_file", output)
            cells = " | ".join(f"{100 * json.loads(printed)[key]:.1f}" for key in COLUMNS)
            print(f"| {system} | {entities} | {cells} | {time.perf_counter() - start:.1f} |", flush=True)


if __name__ == "__main__":
    main()
