import csv

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modeling_relnoise.data import tables
from modeling_relnoise.data.files import InputFile
from modeling_relnoise.data.tables import Column
from modeling_relnoise.models.schema import InputError

COLUMNS = [Column("head", ("subject",)), Column("relation"), Column("tail"), Column("head_id", required=False)]
FACT = {"head": "Ada", "relation": "born_in", "tail": "Leeds, UK"}


def read_table(path, columns, **options):
    file = InputFile(path)
    return list(file.checked(tables.read_table(file, columns, **options), dict))


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "facts.csv").write_bytes(text.encode())
        return read_table(tmp_path / "facts.csv", COLUMNS, **options)

    return read


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ('head,relation,tail\nAda,born_in,"Leeds, UK"', 2),
        ("\ufeffHEAD;Relation;Tail\r\nAda;born_in;Leeds, UK\r\n", 2),
        ("tail\tnote\t Subject \trelation\rLeeds, UK\tx\t Ada \tborn_in\r", 2),
        ('head, relation, tail\nAda, born_in, "Leeds, UK"', 2),
        ("sep=;\nFacts, by head;;\n;;\nhead;relation;tail\n\n;;\nAda;born_in;Leeds, UK;;\n;;\n", 7),
        ("head|relation|tail\nhead|relation|tail\nAda|born_in|Leeds, UK", 3),
        ('\ufeff"head","relation","tail"\n\ufeff"head","relation","tail"\n"Ada","born_in","Leeds, UK"', 3),
    ],
)
def test_spreadsheet_habits_give_the_same_row(read, text, line):
    assert read(text) == read(text, header_optional=True) == [(line, FACT)]


def test_line_numbers_follow_cells_that_span_lines(read):
    assert read('head,relation,tail,Head ID\n"A\nB",r,C,007\nD,NA,E') == [
        (2, {"head": "A\nB", "relation": "r", "tail": "C", "head_id": "007"}),
        (4, {"head": "D", "relation": "NA", "tail": "E", "head_id": ""}),
    ]


def test_quotes_in_a_hand_written_tsv_are_text(read):
    assert read('head\trelation\ttail\n"Red" Ada\tr\t5" disk')[0][1]["head"] == '"Red" Ada'


def test_a_missing_header_is_allowed_only_on_request(read, caplog):
    text = "Ada\tborn_in\tLeeds, UK\t\ncat\thas\ttail\t\n"
    assert read(text, header_optional=True) == [(1, FACT), (2, {"head": "cat", "relation": "has", "tail": "tail"})]
    assert "has no header" in caplog.text
    with pytest.raises(InputError, match="no column is named"):
        read(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("head,relation,tail\nAda,born_in,Leeds, UK", "line 2: 4 cells where 3 are expected"),
        ('head,relation,tail\n"Ada,r,B\nC,r,D\n', "line 2: a quoted cell is not closed"),
        ("head,link,target\nA,r,B", "line 1: no column is named 'relation' or 'tail'; found 'head', 'link', 'target'"),
        ("head,relation,tail,Tail\nA,r,B,C", "two columns are named 'tail'"),
        ("A\tr\tB\nC\tr\n", "line 2: 2 cells where 3 are expected; with no header, every line must hold head"),
        ("A,r,B,0.5\n", "no column is named"),
    ],
)
def test_doubtful_tables_are_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text, header_optional=True)


def test_an_unnamed_index_column_is_not_part_of_the_only_wanted_one(tmp_path):
    (tmp_path / "texts.csv").write_text(",text\n0,Ada left\n")
    assert list(read_table(tmp_path / "texts.csv", [Column("text")])) == [(2, {"text": "Ada left"})]


def test_parquet_cells_become_text(tmp_path):
    cells = {"Subject": [" Ada", None], "relation": ["r", None], "tail": [["a", "b"], None], "head_id": [7.0, None]}
    pq.write_table(pa.table(cells), tmp_path / "facts")
    expected = {"head": "Ada", "relation": "r", "tail": "a|b", "head_id": "7"}
    assert list(read_table(tmp_path / "facts", COLUMNS)) == [(1, expected)]


CELL = st.text('ab ,;\t"\n\r|李', max_size=6)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.tuples(CELL, CELL).filter(lambda row: "".join(row).strip()), max_size=4), st.sampled_from(",;\t"))
def test_what_a_csv_writer_saves_comes_back(tmp_path_factory, rows, separator):
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([("x", "y"), *rows])
    columns = [Column("x", keep_spaces=True), Column("y", keep_spaces=True)]
    assert [(row["x"], row["y"]) for _, row in read_table(path, columns)] == rows
