"""Rows of an audit, written by hand."""

from modeling_relnoise.auditing.rows import row_id


def audit_row(text, head, tail, score, relation="born_in", suggested=None):
    h, t = ({"name": name, "pos": [text.index(name), text.index(name) + len(name)]} for name in (head, tail))
    row = {
        "id": row_id(text, h["pos"], t["pos"], relation),
        "text": text,
        "h": h,
        "t": t,
        "relation": relation,
        "noise_score": score,
    }
    return {**row, "suggested": suggested or relation, "reason": "a reason"}


ROWS = [
    audit_row("😀𠮷 李明出生于杭州。", "李明", "杭州", 0.1),
    audit_row("=Ada left York", "=Ada", "York", 0.9, suggested="NA"),
    audit_row("The Bank of China grew", "Bank of China", "China", 0.5, relation="based_in"),
    audit_row("New York Times", "New York", "York Times", 0.3, relation="based_in", suggested="NA"),
]
