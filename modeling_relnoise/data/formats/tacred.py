"""TACRED, which has one entity pair a row. Its own files count the last token as the end; the Hub's, the next one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from modeling_relnoise.data.layouts import RowLayout
from modeling_relnoise.models.fields import (
    Converter,
    Remarks,
    Row,
    entity,
    list_of,
    optional,
    pair_record,
    required,
    token_span,
    whole_number,
)
from modeling_relnoise.models.rows import pair_label
from modeling_relnoise.models.schema import Entity, InputError, Record

INCLUSIVE, EXCLUSIVE = 1, 0
# Among so many entities, some are a single token, and an inclusive end then equals its start.
MANY_SPANS = 40
AGREEMENT = 0.9


def from_tacred(row: Row, remarks: Remarks, past_end: int | None) -> Record:
    tokens = list_of(row, "token", str)
    text = " ".join(tokens)
    if past_end is None:
        raise InputError(
            "the file does not show whether 'subj_end' and 'obj_end' are an entity's last token or the one after; "
            "give 'h' and 't', each with an end-exclusive 'pos'"
        )

    def argument(role: str) -> Entity:
        start, end = required(row, f"{role}_start", int), required(row, f"{role}_end", int)
        span = token_span(tokens, text, start, end + past_end, f"{role}_start/{role}_end")
        return entity(span, optional(row, f"{role}_type", str))

    return pair_record(text, argument("subj"), argument("obj"), pair_label(row))


def converter_for(rows: Sequence[Row]) -> Converter:
    return partial(from_tacred, past_end=_convention(list(_spans(rows))))


def _spans(rows: Sequence[Row]) -> Iterator[tuple[list, int, int]]:
    for row in rows:
        for role in ("subj", "obj"):
            match row.get("token"), whole_number(row.get(f"{role}_start")), whole_number(row.get(f"{role}_end")):
                case list(tokens), int(start), int(end) if 0 <= start <= end <= len(tokens) and start < len(tokens):
                    yield tokens, start, end


def _convention(spans: list[tuple[list, int, int]]) -> int | None:
    """What to add to an end to pass the entity; None if the spans do not say."""
    single = sum(start == end for _, start, end in spans)
    at_limit = sum(end == len(tokens) for tokens, _, end in spans)
    # One odd row in a large file is a fault, and no evidence.
    if not spans or (single >= at_limit and single * MANY_SPANS > len(spans)):
        return INCLUSIVE
    if at_limit or len(spans) >= MANY_SPANS:
        return EXCLUSIVE
    # A name that starts with a capital ends with one.
    votes = Counter(
        INCLUSIVE if str(tokens[end])[:1].isupper() else EXCLUSIVE
        for tokens, start, end in spans
        if str(tokens[start])[:1].isupper() and str(tokens[end - 1])[:1].isupper()
    )
    return next((way for way, count in votes.items() if count >= AGREEMENT * votes.total()), None)


LAYOUTS = [RowLayout(lambda keys: "subj_start" in keys or "obj_start" in keys, converter_for)]
