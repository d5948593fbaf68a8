"""Formats with a syntax of their own: NYT-10's tab-separated text and SemEval-2010 task 8."""

import re
from collections.abc import Iterator

from modeling_relnoise.data.files import AnyPath, numbered_lines
from modeling_relnoise.models.fields import Remarks, Row, character_span, entity, pair_record
from modeling_relnoise.models.schema import InputError, Record

_END = "###END###"
_SEMEVAL_SENTENCE = re.compile(r"\d+\s+(.*</?e[12]>.*)")
_TAG = re.compile(r"(</?e[12]>)")


def is_nyt10(line: str) -> bool:
    cells = line.split("\t")
    return _END in line or (len(cells) == 6 and all(name and name in cells[5] for name in cells[2:4]))


def nyt10_rows(path: AnyPath) -> Iterator[tuple[int, Row]]:
    """Each line as the cells of a table row."""
    for number, line in numbered_lines(path):
        if not line.strip():
            continue
        cells = [cell.strip() for cell in line.rstrip().removesuffix(_END).rstrip().split("\t")]
        if len(cells) != 6:
            raise InputError(
                f"{path}, line {number}: {len(cells)} tab-separated fields where NYT-10 has 6: "
                "two ids, two names, relation, sentence"
            )
        if _END in cells[5]:
            raise InputError(f"{path}, line {number}: text follows {_END}; NYT-10 files have no quotes around cells")
        row = {"head_id": cells[0], "tail_id": cells[1], "relation": cells[4]}
        for name, cell in (("head", cells[2]), ("tail", cells[3]), ("sentence", cells[5])):
            row[name] = cell.replace("_", " ")
        yield number, row


def is_semeval(line: str) -> bool:
    return bool(_SEMEVAL_SENTENCE.match(line))


def semeval_rows(path: AnyPath) -> Iterator[tuple[int, Row]]:
    """Each numbered sentence with the label that follows it, if any."""
    start = 0
    row: dict[str, str] = {}
    for number, line in numbered_lines(path):
        line = line.strip()
        if not line or line.lower().startswith("comment"):
            continue
        if found := _SEMEVAL_SENTENCE.match(line):
            if row:
                yield start, row
            start, row = number, {"tagged": found[1]}
        elif row and "relation" not in row and not re.match(r"\d+\s", line):
            row["relation"] = line
        else:
            raise InputError(f"{path}, line {number}: expected a numbered sentence with <e1> and <e2> tags")
    if row:
        yield start, row


def from_semeval(row: Row, remarks: Remarks) -> Record:
    """The head is always <e1>: the label keeps the direction, as in `Cause-Effect(e2,e1)`."""
    tagged = row["tagged"]
    pieces = _TAG.split(tagged[1:-1] if tagged[0] == tagged[-1] == '"' else tagged)
    if sorted(pieces[1::2]) != ["</e1>", "</e2>", "<e1>", "<e2>"]:
        raise InputError("the sentence must have each of <e1>, </e1>, <e2> and </e2> once")
    text, at = pieces[0], {}
    for tag, following in zip(pieces[1::2], pieces[2::2], strict=True):
        at[tag] = len(text)
        text += following
    head, tail = (entity(character_span(text, at[f"<{tag}>"], at[f"</{tag}>"], tag)) for tag in ("e1", "e2"))
    return pair_record(text, head, tail, row.get("relation"))
