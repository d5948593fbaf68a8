"""An audit as JSON Lines for programs, as a CSV for verdicts, or as one page to browse."""

import base64
import hashlib
from collections.abc import Iterable
from operator import itemgetter
from pathlib import Path
from typing import Any

import orjson

from modeling_relnoise.auditing.rows import AuditRow
from modeling_relnoise.data.files import AnyPath
from modeling_relnoise.data.output import Output
from modeling_relnoise.data.writing import write_csv, write_jsonl
from modeling_relnoise.models.schema import InputError

# What a reviewer reads comes first, so that it fits on one screen with the cell to fill.
_CSV_COLUMNS = (
    *("verdict", "noise_score", "head", "relation", "tail", "suggested", "text", "reason", "id"),
    *("head_start", "head_end", "tail_start", "tail_end", "source", "offset"),
)


def audit_output(path: AnyPath, overwrite: bool = False, inputs: Iterable[AnyPath | None] = ()) -> Output:
    if Path(path).suffix.lower() not in _WRITERS:
        raise InputError(f"{path}: an audit file's name must end in one of {', '.join(_WRITERS)}")
    return Output(path, "audit", overwrite, inputs)


def write_audit(rows: Iterable[AuditRow], output: Output) -> None:
    """Write the form that the suffix names. JSON Lines keeps the rows' order; the others put doubtful rows first.

    A row has `id`, `text`, `h` and `t` (each with `name` and `pos`), `relation`, `noise_score`, `suggested` and
    `reason`, and may have `scores`, `source` and `offset`.
    """
    _WRITERS[output.path.suffix.lower()](rows, output)


def _most_doubtful_first(rows: Iterable[AuditRow]) -> list[AuditRow]:
    return sorted(rows, key=itemgetter("noise_score"), reverse=True)


def _write_sheet(rows: Iterable[AuditRow], output: Output) -> None:
    ordered = _most_doubtful_first(rows)
    sources = [f"score_{name}" for row in ordered[:1] for name in row.get("scores", ())]
    write_csv(map(_sheet_row, ordered), output, [*_CSV_COLUMNS, *sources], sentence="text")


def _sheet_row(row: AuditRow) -> dict[str, Any]:
    cells = {**row, "verdict": None, "noise_score": round(float(row["noise_score"]), 4)}
    cells |= {f"score_{name}": score for name, score in row.get("scores", {}).items()}
    for role, entity in (("head", row["h"]), ("tail", row["t"])):
        cells[role] = entity["name"]
        cells[f"{role}_start"], cells[f"{role}_end"] = entity["pos"]
    return cells


def _write_page(rows: Iterable[AuditRow], output: Output) -> None:
    template = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    # The page's security policy lets this one script run, and nothing else.
    script = template.partition("<script>")[2].partition("</script>")[0]
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    before, after = template.replace("@SCRIPT_HASH@", script_hash).split("@ROWS@")
    data = orjson.dumps([_page_row(row) for row in _most_doubtful_first(rows)], option=orjson.OPT_SERIALIZE_NUMPY)
    with output.open() as file:
        # Without a literal "<", no text can end the element that holds the data.
        file.writelines([before.encode(), data.replace(b"<", rb"\u003c"), after.encode()])


def _page_row(row: AuditRow) -> dict[str, Any]:
    return {
        "text": row["text"],
        "head": row["h"]["pos"],
        "tail": row["t"]["pos"],
        "relation": row["relation"],
        "suggested": row["suggested"],
        "score": round(float(row["noise_score"]), 4),
        "note": " · ".join(filter(None, (row["reason"], row.get("source"), row["id"]))),
    }


_WRITERS = {".jsonl": write_jsonl, ".csv": _write_sheet, ".html": _write_page}
