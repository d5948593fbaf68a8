"""`relnoise predict`."""

from pathlib import Path

from modeling_relnoise.data.output import check_not_input, write_jsonl
from modeling_relnoise.data.reading import read_records
from modeling_relnoise.data.records import to_table
from modeling_relnoise.models.prediction import Predictor
from modeling_relnoise.models.schema import InputError

RECORDS_AT_ONCE = 20_000
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx")


def run(model: str, file: str, output_file: str) -> None:
    check_not_input(output_file, file)
    if Path(output_file).suffix.lower() in TABLE_SUFFIXES:
        raise InputError(f"{output_file}: predictions are JSON Lines, so name the file .jsonl")
    records = to_table(read_records(file)).select(["text", "entities", "relations", "all_pairs"])
    predictor = Predictor.from_pretrained(model)
    parts = (records.slice(first, RECORDS_AT_ONCE).to_pylist() for first in range(0, len(records), RECORDS_AT_ONCE))
    write_jsonl((prediction for part in parts for prediction in predictor.predict(part)), output_file)
