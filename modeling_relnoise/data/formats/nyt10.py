"""NYT-10's tab-separated text: two ids, two names, a relation and a sentence."""

from collections.abc import Iterator

from modeling_relnoise.data.files import AnyPath, numbered_lines
from modeling_relnoise.models.fields import Row
from modeling_relnoise.models.schema import InputError

_END = "###END###"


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
