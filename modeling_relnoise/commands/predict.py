"""`relnoise predict`."""

from modeling_relnoise.data.output import check_not_input, write_jsonl
from modeling_relnoise.data.reading import read_records
from modeling_relnoise.data.records import to_table
from modeling_relnoise.models.prediction import Predictor

RECORDS_AT_ONCE = 20_000


def run(model: str, file: str, output_file: str) -> None:
    check_not_input(output_file, file)
    records = to_table(read_records(file)).select(["text", "entities", "relations", "all_pairs"])
    predictor = Predictor.from_pretrained(model)
    parts = (records.slice(first, RECORDS_AT_ONCE).to_pylist() for first in range(0, len(records), RECORDS_AT_ONCE))
    write_jsonl((prediction for part in parts for prediction in predictor.predict(part)), output_file)
