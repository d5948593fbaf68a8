"""PubTator: a title, an abstract, a line for each mention, and a line for each relation between two ids."""

import re

from modeling_relnoise.data.files import InputFile, PlacedRows
from modeling_relnoise.data.layouts import FileLayout
from modeling_relnoise.data.text.annotated import Annotated, relation
from modeling_relnoise.models.fields import Remarks, Row, character_span, entity
from modeling_relnoise.models.schema import Entity, InputError

UNMENTIONED = "relate an id that no mention has; that relation was left out"

_TEXT = re.compile(r"([^|\s]+)\|([tTaA])\|(.*)")
_MENTION = re.compile(r"[^\t]+\t(\d+)\t\d+\t([^\t]+)")
# A mention such as "renal and liver failure" has several ids. A variant's one id has the same separators.
_SEVERAL_IDS = re.compile(r"(?:-1|[A-Za-z:]*\d+)(?:[|,;+](?:-1|[A-Za-z:]*\d+))+")
_NO_ID = ("", "-", "-1", "None")


def is_pubtator(file: InputFile) -> bool:
    found = _TEXT.match(file.first_line())
    return bool(found and found[2] in "tT")


def pubtator_rows(file: InputFile) -> PlacedRows:
    """Each document's lines, with their numbers."""
    lines: list[tuple[int, str]] = []
    for number, line in file.lines():
        line = line.removeprefix("\ufeff").lstrip().rstrip("\r\n")
        found = _TEXT.match(line)
        if lines and found and found[2] in "tT":
            yield lines[0][0], {"lines": lines}
            lines = []
        if line:
            lines.append((number, line))
    yield lines[0][0], {"lines": lines}


def from_pubtator(row: Row, remarks: Remarks) -> Annotated:
    texts = [found for _, line in row["lines"] if (found := _TEXT.match(line))]
    identifier, text = texts[0][1], _text([found[3] for found in texts], [line for _, line in row["lines"]])
    entities: list[Entity] = []
    facts = []
    for number, line in row["lines"]:
        cells = [cell.strip() for cell in line.split("\t")]
        try:
            if re.split(r"[|\t]", line)[0] != identifier:
                raise InputError(f"it does not start with the document's id, {identifier}, and a tab")
            if _TEXT.match(line):
                continue
            if len(cells) > 4 and cells[1].isdecimal() and cells[2].isdecimal():
                entities += _mention(text, cells)
            elif len(cells) > 3 and not cells[1].isdecimal():
                facts.append(cells[1:4])
            else:
                raise InputError(
                    "it is neither a mention (id, start, end, text, type) nor a relation (id, type, 2 ids)"
                )
        except InputError as error:
            raise InputError(f"at line {number}, {error}") from None
    places = {each["id"]: place for place, each in enumerate(entities)}
    relations = [
        relation(places[head], places[tail], name) for name, head, tail in facts if {head, tail} <= set(places)
    ]
    if len(relations) < len(facts):
        remarks.add(UNMENTIONED)
    return Annotated(text, entities, relations, identifier, by_id=True)


def _text(parts: list[str], lines: list[str]) -> str:
    """Spaces at the end of the title may have come before the offsets were counted, or after."""
    mentions = [found for line in lines if (found := _MENTION.match(line))]
    # Offsets count one character after the title. As a line break, it ends a title that has no full stop.
    readings = "\n".join(parts), "\n".join(map(str.rstrip, parts))
    return max(readings, key=lambda text: sum(text.startswith(found[2], int(found[1])) for found in mentions))


def _mention(text: str, cells: list[str]) -> list[Entity]:
    span = character_span(text, int(cells[1]), int(cells[2]), "the mention", cells[3])
    given = cells[5] if len(cells) > 5 else ""
    ids = re.split("[|,;+]", given) if _SEVERAL_IDS.fullmatch(given) else [given]
    known: list[str | None] = [each for each in dict.fromkeys(ids) if each not in _NO_ID]
    return [entity(span, cells[4], each) for each in known or [None]]


LAYOUTS = [FileLayout(is_pubtator, pubtator_rows, from_pubtator, holds_documents=True)]
