"""TACRED, which has one entity pair a row, given by offsets."""

from modeling_relnoise.models.fields import Remarks, Row, entity, list_of, optional, pair_record, required, token_span
from modeling_relnoise.models.schema import Entity, Record


def from_tacred(row: Row, remarks: Remarks) -> Record:
    tokens = list_of(row, "token", str)
    text = " ".join(tokens)

    def argument(role: str) -> Entity:
        first, last = required(row, f"{role}_start", int), required(row, f"{role}_end", int)
        span = token_span(tokens, text, first, last + 1, f"{role}_start/{role}_end")
        return entity(span, optional(row, f"{role}_type", str))

    return pair_record(text, argument("subj"), argument("obj"), optional(row, "relation", str))
