"""An audit as JSON Lines for programs, as a CSV for verdicts, or as one page to review in."""

from collections.abc import Iterable
from operator import itemgetter
from pathlib import Path
from typing import Any

from modeling_relnoise.auditing.page import write_page
from modeling_relnoise.auditing.rows import AuditRow
from modeling_relnoise.data.files import AnyPath
from modeling_relnoise.data.output import Output
from modeling_relnoise.data.writing import write_csv, write_jsonl
from modeling_relnoise.models.schema import InputError

_SUFFIXES = (".jsonl", ".csv", ".html")
# What a reviewer reads comes first, so that it fits on one screen with the cell to fill.
_CSV_COLUMNS = (
    *("verdict", "noise_score", "head", "relation", "tail", "suggested", "text", "reason", "id"),
    *("head_start", "head_end", "tail_start", "tail_end", "head_type", "tail_type", "source", "offset"),
)


def audit_output(path: AnyPath, overwrite: bool = False, inputs: Iterable[AnyPath | None] = ()) -> Output:
    if Path(path).suffix.lower() not in _SUFFIXES:
        raise InputError(f"{path}: an audit file's name must end in one of {', '.join(_SUFFIXES)}")
    return Output(path, "audit", overwrite, inputs)


def write_audit(rows: Iterable[AuditRow], output: Output, origin: AnyPath | None = None) -> None:
    """Write the form that the suffix names. JSON Lines keeps the rows' order; the others put doubtful rows first.

    A row has `id`, `text`, `h` and `t` (each with `name` and `pos`), `relation`, `noise_score`, `suggested` and
    `reason`, and may have `scores`, `claim`, `verdict`, `source` and `offset`. `origin` is the audited data.
    """
    suffix = output.path.suffix.lower()
    if suffix == ".html":
        write_page(list(rows), output, origin or output.path)
    elif suffix == ".csv":
        _write_sheet(rows, output)
    else:
        write_jsonl(rows, output)


def _write_sheet(rows: Iterable[AuditRow], output: Output) -> None:
    ordered = sorted(rows, key=itemgetter("noise_score"), reverse=True)
    sources = [f"score_{name}" for row in ordered[:1] for name in row.get("scores", ())]
    write_csv(map(_sheet_row, ordered), output, [*_CSV_COLUMNS, *sources], sentence="text")


def _sheet_row(row: AuditRow) -> dict[str, Any]:
    cells = {**row, "noise_score": round(float(row["noise_score"]), 4)}
    cells |= {f"score_{name}": score for name, score in row.get("scores", {}).items()}
    for role, entity in (("head", row["h"]), ("tail", row["t"])):
        cells[role], cells[f"{role}_type"] = entity["name"], entity.get("type")
        cells[f"{role}_start"], cells[f"{role}_end"] = entity["pos"]
    return cells
