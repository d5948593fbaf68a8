"""SemEval-2010 task 8: a numbered sentence with tagged entities, and its label on the next line."""

import re

from modeling_relnoise.data.files import InputFile, PlacedRows
from modeling_relnoise.data.layouts import FileLayout
from modeling_relnoise.models.fields import Remarks, Row, character_span, entity, pair_record
from modeling_relnoise.models.schema import InputError, Record

_SENTENCE = re.compile(r"\d+\s+(.*</?e[12]>.*)")
_NUMBERED = re.compile(r"\d+\s+(.*)")
_TAG = re.compile(r"(</?e[12]>)")


def is_semeval(file: InputFile) -> bool:
    return bool(_SENTENCE.match(file.first_line()))


def semeval_rows(file: InputFile) -> PlacedRows:
    """Each numbered sentence with the label that follows it, if any."""
    start = 0
    row: dict[str, str] = {}
    for number, line in file.lines():
        line = line.strip()
        if not line or line.lower().startswith("comment"):
            continue
        if found := _NUMBERED.match(line):
            if row:
                yield start, row
            start, row = number, {"tagged": found[1]}
        elif row and "relation" not in row:
            row["relation"] = line
        else:
            raise InputError(f"{file}, line {number}: expected a numbered sentence with <e1> and <e2> tags")
    if row:
        yield start, row


def from_semeval(row: Row, remarks: Remarks) -> Record:
    return tagged_record(row["tagged"], row.get("relation"))


def tagged_record(tagged: str, label: str | None) -> Record:
    """The head is always <e1>: the label keeps the direction, as in `Cause-Effect(e2,e1)`."""
    pieces = _TAG.split(tagged[1:-1] if tagged[0] == tagged[-1] == '"' else tagged)
    if sorted(pieces[1::2]) != ["</e1>", "</e2>", "<e1>", "<e2>"]:
        raise InputError("the sentence must have each of <e1>, </e1>, <e2> and </e2> once")
    text, at = pieces[0], {}
    for tag, following in zip(pieces[1::2], pieces[2::2], strict=True):
        at[tag] = len(text)
        text += following
    entities = []
    for tag in ("e1", "e2"):
        start, end = at[f"<{tag}>"], at[f"</{tag}>"]
        entities.append(entity(character_span(text, start, end, tag, name=text[start:end])))
    return pair_record(text, entities[0], entities[1], label)


LAYOUTS = [FileLayout(is_semeval, semeval_rows, from_semeval)]
