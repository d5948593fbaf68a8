"""The review page: one file that needs no server."""

import base64
import hashlib
import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from heapq import nlargest
from operator import itemgetter
from pathlib import Path
from statistics import fmean
from typing import Any

import orjson

from modeling_relnoise.auditing.queue import random_order, review_queue
from modeling_relnoise.auditing.rows import AuditRow
from modeling_relnoise.data.files import AnyPath
from modeling_relnoise.data.output import Output
from modeling_relnoise.models.schema import NO_RELATION

# The page holds so many rows to review, and so many of the most doubtful ones to browse.
MOST_QUEUED, MOST_DOUBTFUL = 5_000, 10_000
_SCRIPTS = ("elements.js", "sheet.js", "verdicts.js", "browse.js", "review.js")


def write_page(rows: Sequence[AuditRow], output: Output, origin: AnyPath, relations: Collection[str] = ()) -> None:
    """The browser keeps verdicts under the path of the `origin`. `relations` may name labels that no row has."""
    script = "".join(map(_asset, _SCRIPTS))
    # The page's security policy lets this one script run, and nothing else.
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    template = _asset("page.html").replace("@SCRIPT_HASH@", script_hash).replace("@STYLE@", _asset("page.css"))
    before, after = template.replace("@SCRIPT@", script).split("@DATA@")
    key = hashlib.sha256(os.fsencode(Path(origin).resolve())).hexdigest()[:16]
    data = orjson.dumps({"key": key, **_contents(rows, relations)}, option=orjson.OPT_SERIALIZE_NUMPY)
    with output.open() as file:
        # Without a literal "<", no text can end the element that holds the data.
        file.writelines([before.encode(), data.replace(b"<", rb"\u003c"), after.encode()])


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _contents(rows: Sequence[AuditRow], relations: Collection[str]) -> dict[str, Any]:
    queue = review_queue(rows)[:MOST_QUEUED]
    settled = [row for row in rows if "verdict" in row]
    chosen = [*nlargest(MOST_DOUBTFUL, rows, key=itemgetter("noise_score")), *queue, *settled]
    held = sorted({id(row): row for row in chosen}.values(), key=itemgetter("noise_score"), reverse=True)
    by_relation = defaultdict(list)
    for row in rows:
        by_relation[row["relation"]].append(row)
    return {
        "rows": list(map(_page_row, held)),
        "queue": [row["id"] for row in queue],
        "sample": [row["id"] for row in random_order(rows)[: len(held)]],
        "tallies": [{"name": name, **_tally(group)} for name, group in by_relation.items()],
        "relations": sorted({*relations, *by_relation} - {NO_RELATION}),
    }


def _tally(rows: list[AuditRow]) -> dict[str, float]:
    changed = sum(row["suggested"] != row["relation"] for row in rows)
    return {"size": len(rows), "changed": changed, "mean": fmean(row["noise_score"] for row in rows)}


def _page_row(row: AuditRow) -> dict[str, Any]:
    return {
        **{name: row[name] for name in ("id", "text", "relation", "suggested", "claim", "verdict") if row.get(name)},
        "head": row["h"]["pos"],
        "tail": row["t"]["pos"],
        "types": [row["h"].get("type"), row["t"].get("type")],
        "score": round(float(row["noise_score"]), 4),
        "note": " · ".join(filter(None, (row["reason"], row.get("source"), row["id"]))),
    }
