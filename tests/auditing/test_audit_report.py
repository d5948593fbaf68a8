import csv
import json

import numpy as np
import pytest
from audit_rows import ROWS

from modeling_relnoise.auditing import report
from modeling_relnoise.models.schema import InputError


def write_audit(rows, path):
    report.write_audit(rows, report.audit_output(path))


def test_json_lines_keep_order_and_every_field(tmp_path):
    write_audit(iter(ROWS), tmp_path / "audit.jsonl")
    assert list(map(json.loads, (tmp_path / "audit.jsonl").read_bytes().splitlines())) == ROWS


def test_csv_ranks_rows_and_leaves_verdicts_empty(tmp_path):
    write_audit(({**row, "noise_score": np.float32(row["noise_score"])} for row in ROWS), tmp_path / "audit.CSV")
    with (tmp_path / "audit.CSV").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["verdict"], row["noise_score"]) for row in rows] == [
        ("", "0.9"),
        ("", "0.5"),
        ("", "0.3"),
        ("", "0.1"),
    ]
    assert [rows[0][name] for name in ("id", "text", "head", "tail_start")] == [
        ROWS[1]["id"],
        "'=Ada left York",
        "'=Ada",
        "11",
    ]


@pytest.mark.parametrize("rows", [ROWS, []])
def test_a_csv_without_verdicts_is_replaced(tmp_path, rows):
    write_audit(rows, tmp_path / "audit.csv")
    write_audit(ROWS[:1], tmp_path / "audit.csv")
    assert len((tmp_path / "audit.csv").read_bytes().splitlines()) == 2


@pytest.mark.parametrize(
    "saved", ["verdict,id\n,row_1\nmaybe,row_2\n", "My review\n\nID;Verdict\r\nrow_1;ok\r\n", "verdict,x\nok,1\n"]
)
def test_a_csv_with_verdicts_is_never_replaced(tmp_path, saved):
    path = tmp_path / "audit.csv"
    path.write_bytes(saved.encode())
    with pytest.raises(InputError, match="not an earlier, unedited output"):
        write_audit(ROWS, path)
    assert path.read_bytes() == saved.encode()


def test_another_suffix_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"audit\.xlsx.*\.jsonl, \.csv, \.html"):
        report.audit_output(tmp_path / "audit.xlsx")
