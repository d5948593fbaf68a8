"""NYT-10's tab-separated text: two ids, two names, a relation and a sentence."""

from modeling_relnoise.data.files import InputFile, PlacedRows
from modeling_relnoise.data.formats.table import from_cells
from modeling_relnoise.data.layouts import FileLayout
from modeling_relnoise.models.schema import InputError

_END = "###END###"


def is_nyt10(file: InputFile) -> bool:
    line = file.first_line()
    if line.startswith(("{", "[")):
        return False
    cells = line.split("\t")
    return _END in line or (len(cells) == 6 and all(name and name in cells[5] for name in cells[2:4]))


def nyt10_rows(file: InputFile) -> PlacedRows:
    """Each line as the cells of a table row."""
    for number, line in file.lines():
        if not line.strip():
            continue
        cells = [cell.strip() for cell in line.rstrip().removesuffix(_END).rstrip().split("\t")]
        if len(cells) != 6:
            wanted = "6: two ids, two names, relation, sentence"
            yield number, InputError(f"{len(cells)} tab-separated fields where NYT-10 has {wanted}")
            continue
        if _END in cells[5]:
            yield number, InputError(f"text follows {_END}; NYT-10 files have no quotes around cells")
            continue
        row = {"head_id": cells[0], "tail_id": cells[1], "relation": cells[4]}
        for name, cell in (("head", cells[2]), ("tail", cells[3]), ("sentence", cells[5])):
            row[name] = cell.replace("_", " ")
        yield number, row


LAYOUTS = [FileLayout(is_nyt10, nyt10_rows, from_cells)]
