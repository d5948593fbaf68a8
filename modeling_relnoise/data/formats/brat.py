"""brat's standoff format: a text file, and beside it an `.ann` file of the same name."""

import re
from itertools import permutations
from pathlib import Path

from modeling_relnoise.data.files import InputFile, PlacedRows
from modeling_relnoise.data.layouts import FileLayout
from modeling_relnoise.data.text.annotated import Annotated, relation
from modeling_relnoise.models.fields import Remarks, Row, character_span, entity
from modeling_relnoise.models.schema import Entity, InputError

FRAGMENTS = "have an entity in several fragments; it was read from the first to the last"
EVENTS = "have events or attributes, which are not read"

_ENTITY = re.compile(r"(T\w+)\t(\S+) (\d+) (?:\d+;\d+ )*(\d+)\t(.*)")
_RELATION = re.compile(r"R\w+\t(\S+) [^\s:]+:(\w+) [^\s:]+:(\w+)")
_EQUIVALENCE = re.compile(r"\*\t(\S+)((?: \w+)+)")
_EVENT = re.compile(r"(E\w+)\t[^\s:]+:(\w+)")
_NORMALISATION = re.compile(r"N\w+\t\S+ (\w+) (\S+)")


def is_brat(file: InputFile) -> bool:
    return bool(_annotation_files(file.path))


def brat_rows(file: InputFile) -> PlacedRows:
    """A row for the file, or for each annotated file of a folder."""
    for path in _annotation_files(file.path):
        place = f"1 of {path.relative_to(file.path)}" if file.path.is_dir() else 1
        if not path.with_suffix(".txt").is_file():
            yield place, InputError(f"its text, {path.with_suffix('.txt').name}, is missing")
            continue
        text = "".join(line for _, line in InputFile(path.with_suffix(".txt"), file.encoding).lines(split_long=True))
        yield place, {"id": path.stem, "text": text, "lines": list(InputFile(path, file.encoding).lines())}


def from_brat(row: Row, remarks: Remarks) -> Annotated:
    entities: dict[str, Entity] = {}
    triggers: dict[str, str] = {}
    ids: dict[str, str] = {}
    links: list[tuple[int, str, str, str]] = []
    for number, line in row["lines"]:
        line = line.strip("\r\n ")
        if found := _ENTITY.match(line):
            entities[found[1]] = _entity(row["text"], found, number, remarks)
        elif found := _RELATION.match(line):
            links.append((number, found[1], found[2], found[3]))
        elif found := _EQUIVALENCE.match(line):
            links += [(number, found[1], *pair) for pair in permutations(found[2].split(), 2)]
        elif found := _NORMALISATION.match(line):
            ids[found[1]] = found[2]
        elif (found := _EVENT.match(line)) or re.match(r"[AM]\w+\t", line):
            remarks.add(EVENTS)
            triggers |= {found[1]: found[2]} if found else {}
        elif line.strip() and not line.startswith("#"):
            raise InputError(f"line {number} of the .ann file is no brat annotation; a tab must follow its id")

    places = {name: place for place, name in enumerate(entities)}
    places |= {event: places[trigger] for event, trigger in triggers.items() if trigger in places}
    relations = []
    for number, label, head, tail in links:
        if missing := sorted({head, tail} - places.keys()):
            raise InputError(f"line {number} of the .ann file relates {missing[0]}, which no line defines")
        relations.append(relation(places[head], places[tail], label))
    for name in entities.keys() & ids.keys():
        entities[name]["id"] = ids[name]
    return Annotated(row["text"], list(entities.values()), relations, row["id"])


def _entity(text: str, found: re.Match, number: int, remarks: Remarks) -> Entity:
    start, end, name = int(found[3]), int(found[4]), found[5]
    if ";" in found[0].split("\t")[1]:
        remarks.add(FRAGMENTS)
        name = None
    return entity(character_span(text, start, end, f"{found[1]}, at line {number} of the .ann file,", name), found[2])


def _annotation_files(path: Path) -> list[Path]:
    if path.is_dir():
        return sorted(each for each in path.rglob("*.ann") if not each.name.startswith("."))
    beside = path.with_suffix(".ann") if path.suffix in (".txt", ".ann") else None
    return [beside] if beside and beside.is_file() else []


LAYOUTS = [FileLayout(is_brat, brat_rows, from_brat, holds_documents=True)]
