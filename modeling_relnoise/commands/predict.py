"""`relnoise predict`."""

from itertools import chain
from pathlib import Path

from modeling_relnoise.data.columns import columns_of
from modeling_relnoise.data.output import check_not_input, write_jsonl
from modeling_relnoise.data.reading import read_records
from modeling_relnoise.data.records import from_table
from modeling_relnoise.models.prediction import Predictor
from modeling_relnoise.models.schema import InputError

RECORDS_AT_ONCE = 20_000
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx")


def run(model: str, file: str, output_file: str) -> None:
    check_not_input(output_file, file)
    if Path(output_file).suffix.lower() in TABLE_SUFFIXES:
        raise InputError(f"{output_file}: predictions are JSON Lines, so name the file .jsonl")
    records = read_records(file)
    predictor = Predictor.from_pretrained(model)
    parts = map(from_table, records.with_format("arrow").iter(RECORDS_AT_ONCE))
    write_jsonl(chain.from_iterable(predictor.predict_columns(columns_of(part)) for part in parts), output_file)
