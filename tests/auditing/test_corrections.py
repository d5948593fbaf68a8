"""A corrected file reads as the input with its verdicts applied, and differs from it in nothing else."""

import gzip
import io
import json
import re
import zipfile

import openpyxl
import pytest
from datasets import ClassLabel, Dataset
from readers import TEMPLATES
from support import labels_of, one_pair_each

from modeling_relnoise import InputError, read_records
from modeling_relnoise.auditing.corrections import write_corrected
from modeling_relnoise.auditing.rows import row_id
from modeling_relnoise.data.files import InputFile
from modeling_relnoise.data.invented import invented_records
from modeling_relnoise.data.output import Output
from modeling_relnoise.data.writing import write_jsonl
from relnoise_cli import main

NAMES = ["Ada", "Bob", "Cyd", "Dee", "Eve"]
GIVEN = ["born", "born", "born", "no_relation", "died"]
# Ada's label is wrong, Bob's is another, Cyd's is the wrong way round, and Dee's was missed.
VERDICTS = {"Ada": ("wrong", "NA"), "Bob": ("suggested", "died"), "Cyd": ("swap", "NA"), "Dee": ("suggested", "born")}
EXPECTED = {("Bob", "died", "York"), ("York", "born", "Cyd"), ("Dee", "born", "York"), ("Eve", "died", "York")}


def finding(name, label):
    verdict, suggested = VERDICTS[name]
    text, label = f"{name} of York", label.replace("no_relation", "NA")
    ends = {"h": {"name": name, "pos": [0, 3]}, "t": {"name": "York", "pos": [7, 11]}}
    fields = {"relation": label, "suggested": suggested, "suggested_score": 1, "verdict": verdict}
    return {"id": row_id(text, (0, 3), (7, 11), label), "text": text, **ends, **fields}


def corrected(path, **reading):
    target, findings = path.with_name(f"new-{path.name}"), map(finding, VERDICTS, GIVEN)
    records = read_records(path, **reading)
    write_corrected(InputFile(path, **reading), records, findings, False, Output(target), Output(f"{target}.log"))
    facts = set()
    for record in read_records(target, **reading):
        names = [record["text"][each["start"] : each["end"]] for each in record["entities"]]
        facts |= {(names[each["head"]], each["label"], names[each["tail"]]) for each in record["relations"]}
    assert {fact for fact in facts if fact[1] != "NA"} == EXPECTED
    return target


def stated(label, entry):
    return [] if label == "no_relation" else [entry]


SPANS = [{"start": 0, "end": 3}, {"start": 7, "end": 11}]
LAYOUTS = {
    "table": lambda name, label: {"Sentence": f"{name} of York", "subject": name, "object": "York", "Label": label},
    "opennre": lambda name, label: {
        "text": f"{name} of York",
        "h": {"pos": [0, 3]},
        "t": {"pos": [7, 11]},
        "relation": label,
    },
    "tacred": lambda name, label: {
        "token": [name, "of", "York"],
        "subj_start": 0,
        "subj_end": 0,
        "obj_start": 2,
        "obj_end": 2,
        "relation": label,
    },
    "records": lambda name, label: {
        "text": f"{name} of York",
        "entities": SPANS,
        "relations": stated(label, {"head": 0, "tail": 1, "label": label}),
    },
    "spert": lambda name, label: {
        "tokens": [name, "of", "York"],
        "entities": [{"start": 0, "end": 1}, {"start": 2, "end": 3}],
        "relations": stated(label, {"head": 0, "tail": 1, "type": label}),
    },
    "cotype": lambda name, label: {
        "sentText": f"{name} of York",
        "entityMentions": [{"text": name}, {"text": "York"}],
        "relationMentions": [{"em1Text": name, "em2Text": "York", "label": label}],
    },
}


def rows_in(layout):
    return [LAYOUTS[layout](name, label) | {"note": f"é{name}"} for name, label in zip(NAMES, GIVEN, strict=True)]


@pytest.mark.parametrize("container", ["jsonl", "json", "indented", "parquet"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_in_every_container(tmp_path, layout, container):
    rows, path = rows_in(layout), tmp_path / f"data.{container}"
    if container == "parquet":
        Dataset.from_list(rows).to_parquet(path)
        after = Dataset.from_parquet(str(corrected(path))).to_list()
    elif container == "json":
        path.write_text(json.dumps(rows, indent=2))
        after = json.loads(corrected(path).read_bytes())
    elif container == "indented":
        path.write_text("\n".join(json.dumps(row, indent=2) for row in rows))
        after = json.loads("[" + corrected(path).read_text().replace("}\n{", "},{") + "]")
    else:
        write_jsonl(rows, path)
        after = list(map(json.loads, corrected(path).read_bytes().splitlines()))
    assert [(list(row), row["note"]) for row in after] == [(list(row), row["note"]) for row in rows]
    assert after[-1] == rows[-1]


def test_a_list_by_name(tmp_path):
    rows = [
        {"text": f"{name} of York", "triple_list": [[name, label, "York"]]}
        for name, label in zip(NAMES, GIVEN, strict=True)
    ]
    rows[3]["triple_list"] = [["York", "died", "Dee"]]
    write_jsonl(rows, path := tmp_path / "data.jsonl")
    write_corrected(
        InputFile(path),
        read_records(path),
        map(finding, VERDICTS, GIVEN),
        False,
        Output(tmp_path / "a"),
        Output(tmp_path / "b"),
    )
    assert [json.loads(line)["triple_list"] for line in (tmp_path / "a").read_bytes().splitlines()][:4] == [
        [],
        [["Bob", "died", "York"]],
        [["York", "born", "Cyd"]],
        [["York", "died", "Dee"], ["Dee", "born", "York"]],
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "windows-1252", "utf-16"])
def test_a_sheet_keeps_its_title_separator_encoding_and_bad_rows(tmp_path, encoding):
    def sheet(*rows):
        return "\r\n".join(["Café labels;;", "", "Text;Head;Tail;Relation;Note", *rows, ""]).encode(encoding)

    untouched = ["Fay;Gus;York;born;", '"Eve of York";Eve;York;died;=1+1']
    lines = [f'{name} of York;{name};York;{label};"a;\nb"' for name, label in zip(VERDICTS, GIVEN, strict=False)]
    (path := tmp_path / "data.csv").write_bytes(sheet(*lines[:2], untouched[0], *lines[2:], untouched[1]))
    assert corrected(path, encoding=encoding.removesuffix("-sig"), skip_bad_rows=True).read_bytes() == sheet(
        'Ada of York;Ada;York;no_relation;"a;\nb"',
        'Bob of York;Bob;York;died;"a;\nb"',
        untouched[0],
        'Cyd of York;York;Cyd;born;"a;\nb"',
        'Dee of York;Dee;York;born;"a;\nb"',
        untouched[1],
    )


def test_a_workbook_keeps_its_other_sheets_and_cells(tmp_path):
    workbook, rows = openpyxl.Workbook(), rows_in("table")
    workbook.active.append(["Read me"])
    for cells in [["My labels"], list(rows[0]), *(list((row | {"note": 7}).values()) for row in rows)]:
        (workbook["data"] if "data" in workbook else workbook.create_sheet("data")).append(cells)
    workbook.save(path := tmp_path / "data.xlsx")
    after = openpyxl.load_workbook(corrected(path))
    assert (after.worksheets[0]["A1"].value, after["data"]["A1"].value, after["data"]["E3"].value) == (
        "Read me",
        "My labels",
        7,
    )


def test_a_label_that_a_formula_gives_is_still_there(tmp_path):
    workbook, rows = openpyxl.Workbook(), rows_in("table")
    rows[-1]["Label"] = '=LOWER("DIED")'
    for cells in [list(rows[0]), *(list(row.values()) for row in rows)]:
        workbook.active.append(cells)
    workbook.save(unopened := io.BytesIO())
    # A spreadsheet stores each formula's result beside it, which openpyxl cannot.
    with zipfile.ZipFile(unopened) as source, zipfile.ZipFile(path := tmp_path / "data.xlsx", "w") as target:
        for name in source.namelist():
            target.writestr(
                name, re.sub(rb"><f>(.*?)</f><v ?/?>(</v>)?", rb' t="str"><f>\1</f><v>died</v>', source.read(name))
            )
    assert openpyxl.load_workbook(corrected(path)).active["D6"].value == "died"


def test_class_numbers_stay_numbers(tmp_path):
    classes = ClassLabel(names=["no_relation", "born", "died"])
    rows = [row | {"Label": classes.str2int(row["Label"])} for row in rows_in("table")]
    Dataset.from_list(rows).cast_column("Label", classes).to_parquet(path := tmp_path / "data.parquet")
    assert list(Dataset.from_parquet(str(corrected(path)))["Label"]) == [0, 2, 1, 1, 2]


@pytest.mark.parametrize(
    "line",
    [
        '{n}\t"<e1>{name}</e1> of <e2>York</e2>"\n{label}\nComment: kept\n\n',
        "m{n}\tkept\t{name}\tYork\t{label}\t{name} of York ###END###\n",
    ],
    ids=["semeval", "nyt10"],
)
def test_text_formats_gzipped(tmp_path, line):
    text = "".join(
        line.format(n=n, name=name, label=label) for n, (name, label) in enumerate(zip(NAMES, GIVEN, strict=True))
    )
    (path := tmp_path / "data.txt.gz").write_bytes(gzip.compress(text.encode()))
    assert gzip.decompress(corrected(path).read_bytes()).count(b"kept") == 5


def test_a_swap_that_would_lose_a_field_is_refused(tmp_path):
    write_jsonl([row | {"head_type": "PERSON"} for row in rows_in("table")], path := tmp_path / "data.jsonl")
    with pytest.raises(InputError, match="line 3: head and tail cannot be swapped"):
        corrected(path)


def test_suggestions_are_applied_only_on_request_and_every_change_is_listed(tmp_path, monkeypatch, tiny_nli, reader):
    monkeypatch.chdir(tmp_path)
    noisy = one_pair_each(invented_records(300)[0])
    write_jsonl(noisy, "data.jsonl")
    (tmp_path / "templates.json").write_text(json.dumps(TEMPLATES))
    flags = ["audit", "data.jsonl", "--entailment_model", tiny_nli, "--templates", "templates.json"]
    main([*flags, "--output_file", "audit.jsonl"])
    rows = list(map(json.loads, (tmp_path / "audit.jsonl").read_bytes().splitlines()))
    best = min((row for row in rows if row["relation"] != "NA"), key=lambda row: row["noise_score"])
    (tmp_path / "verdicts.csv").write_text(f"id,verdict\n{best['id']},wrong\n")

    flags += ["--reviews", "verdicts.csv", "--corrected_file", "new.jsonl", "--output_file", "audit.jsonl"]
    for request, causes in (([], {"verdict"}), (["--apply_suggestions"], {"verdict", "suggestion"})):
        main([*flags, *request])
        log = list(map(json.loads, (tmp_path / "new.jsonl.changes.log").read_bytes().splitlines()))
        labels = enumerate(zip(labels_of(noisy), labels_of(read_records("new.jsonl")), strict=True), 1)
        assert [(each["line"], (each["old"], each["new"])) for each in log] == [
            (n, (a, b)) for n, (a, b) in labels if a != b
        ]
        assert {each["by"] for each in log} == causes
    with pytest.raises(SystemExit, match="is an input"):
        main([*flags, "--corrected_file", "data.jsonl", "--overwrite"])


def test_a_corrected_file_is_not_given_another_formats_name(tmp_path, capsys):
    write_jsonl(rows_in("table"), path := tmp_path / "data.jsonl")
    outputs = ["--output_file", f"{tmp_path}/a.csv", "--corrected_file", f"{tmp_path}/c.xlsx"]
    with pytest.raises(SystemExit) as stop:
        main(["audit", str(path), *outputs, "--apply_suggestions"])
    assert "give it the same suffix" in f"{stop.value}{capsys.readouterr().err}"
