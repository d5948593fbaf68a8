"""`relnoise predict`."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, count
from pathlib import Path

import pyarrow as pa

from modeling_relnoise import processes
from modeling_relnoise.commands.reading import beside, reading_flags
from modeling_relnoise.data.columns import columns_of
from modeling_relnoise.data.files import BadRow
from modeling_relnoise.data.output import Output
from modeling_relnoise.data.reading import as_records
from modeling_relnoise.data.records import from_table, to_table
from modeling_relnoise.data.writing import json_line
from modeling_relnoise.hub.loading import load_model
from modeling_relnoise.models.prediction import Predictor
from modeling_relnoise.models.schema import InputError
from modeling_relnoise.supervision.verifier import verified

RECORDS_AT_ONCE, SLOW_RECORDS_AT_ONCE = 20_000, 500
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
        placed = to_table(records)["offset"].null_count < len(records)
        parts = records.with_format("arrow").iter(SLOW_RECORDS_AT_ONCE if predictor.is_slow else RECORDS_AT_ONCE)
        lines = chain.from_iterable(processes.shared_map(partial(_lines, predictor, threshold, placed), parts))
        if processes.rank():
            deque(lines, maxlen=0)
            return
        skipped = reading["skip_bad_rows"]
        with output.open() as out:
            out.writelines(_aligned(lines, skipped) if isinstance(skipped, list) else lines)


def _lines(predictor: Predictor, threshold: float | None, placed: bool, part: pa.Table) -> list[bytes]:
    predictions = predictor.predict_columns(columns_of(from_table(part)), threshold)
    if placed:
        # A record that was cut from a document says where, since its line is not that of a row.
        places = part.select(["source", "offset"]).to_pylist()
        predictions = (prediction | place for prediction, place in zip(predictions, places, strict=True))
    return list(map(json_line, predictions))


def _aligned(lines: Iterator[bytes], skipped: Iterable[BadRow]) -> Iterator[bytes]:
    """With a line for each skipped row, so that line n still answers row n."""
    errors = {row.row: json_line({"error": f"{row.place}: {row.problem}"}) for row in skipped}
    for number in count(1):
        line = errors.get(number) or next(lines, None)
        if line is None:
            return
        yield line
