"""Writing and reading the files of a user who runs commands."""

import json
from pathlib import Path

import pyarrow.parquet as pq

TRAIN = "train --model pcnn --denoiser none --num_train_epochs 2"
FACT = {"sentence": "Ada was born in Leeds.", "head": "Ada", "tail": "Leeds", "relation": "born_in"}


def write(name, rows):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


def read(name):
    return [json.loads(line) for line in Path(name).read_bytes().splitlines()]


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir() if file.is_file()}


def names(record):
    return [record["text"][entity["start"] : entity["end"]] for entity in record["entities"]]


def triples(records):
    """The (head, label, tail) of every relation."""
    return [
        (names(record)[each["head"]], each["label"], names(record)[each["tail"]])
        for record in records
        for each in record["relations"]
    ]


def stated(records):
    return {triple for triple in triples(records) if triple[1] != "NA"}


def corpus_records(folder):
    return [record for file in sorted(Path(folder).glob("*.parquet")) for record in pq.read_table(file).to_pylist()]


def flat(records):
    """Single-pair records as the rows of a table."""
    rows = []
    for record in records:
        (head, tail), (head_entity, tail_entity) = names(record), record["entities"]
        row = {"sentence": record["text"], "head": head, "tail": tail, "relation": record["relations"][0]["label"]}
        rows.append(row | {"head_type": head_entity["type"], "tail_type": tail_entity["type"]})
    return rows
