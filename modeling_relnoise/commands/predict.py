"""`relnoise predict`."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from pathlib import Path

from datasets import Dataset

from modeling_relnoise.commands.reading import beside, reading_flags
from modeling_relnoise.data.columns import columns_of
from modeling_relnoise.data.files import BadRow
from modeling_relnoise.data.output import Output
from modeling_relnoise.data.reading import as_records
from modeling_relnoise.data.records import from_table, to_table
from modeling_relnoise.data.writing import write_jsonl
from modeling_relnoise.hub.loading import load_model
from modeling_relnoise.models.prediction import Prediction
from modeling_relnoise.models.processing import rows_of
from modeling_relnoise.models.schema import InputError
from modeling_relnoise.supervision.verifier import verified

RECORDS_AT_ONCE = 20_000
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx")


def run(
    model: str,
    file: str,
    output_file: str,
    verify: str | bool = False,
    threshold: float | None = None,
    overwrite: bool = False,
    encoding: Sequence[str] = (),
    skip_bad_rows: bool = False,
) -> None:
    if Path(output_file).suffix.lower() in TABLE_SUFFIXES:
        raise InputError(f"{output_file}: predictions are JSON Lines, so name the file .jsonl")
    output = Output(output_file, "predictions", overwrite, [model, file])
    with reading_flags(encoding, skip_bad_rows, beside(output_file)) as reading:
        records = as_records(file, **reading)
        predictor = verified(load_model(model).predictor(), verify)
        parts = map(from_table, records.with_format("arrow").iter(RECORDS_AT_ONCE))
        predictions: Iterator[Prediction]
        predictions = chain.from_iterable(predictor.predict_columns(columns_of(part), threshold) for part in parts)
        skipped = reading["skip_bad_rows"]
        if to_table(records)["offset"].null_count < len(records):
            predictions = _placed(predictions, records)
        write_jsonl(_aligned(predictions, skipped) if isinstance(skipped, list) else predictions, output)


def _placed(predictions: Iterator[Prediction], records: Dataset) -> Iterator[Prediction]:
    """A record that was cut from a document says where, since its line is not that of a row."""
    places = chain.from_iterable(map(rows_of, records.select_columns(["source", "offset"]).iter(RECORDS_AT_ONCE)))
    return (prediction | place for prediction, place in zip(predictions, places, strict=True))


def _aligned(predictions: Iterator[Prediction], skipped: Iterable[BadRow]) -> Iterator[Prediction]:
    """With a line for each skipped row, so that line n still answers row n."""
    errors = {row.row: {"error": f"{row.place}: {row.problem}"} for row in skipped}
    for number in count(1):
        line = errors.get(number) or next(predictions, None)
        if line is None:
            return
        yield line
