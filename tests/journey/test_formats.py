"""The files of annotation tools and of document-level data sets. Each holds the same invented statement."""

import json
import os
from pathlib import Path

import pytest
from datasets import ClassLabel, Dataset

from modeling_relnoise import InputError, as_records, read_records
from modeling_relnoise.data.alignment.documents import read_documents
from relnoise_cli import main

TEXT = "Ada King was born in Leeds ."
TOKENS = TEXT.split()
ADA, LEEDS = {"start": 0, "end": 8}, {"start": 21, "end": 26}
TAGGED = "<e1>Ada King</e1> was born in <e2>Leeds</e2> ."
STATED = [("Ada King", "born_in", "Leeds")]

DOCCANO = {
    "id": 4,
    "text": TEXT,
    "entities": [
        {"id": 9, "label": "LOC", "start_offset": 21, "end_offset": 26},
        {"id": 3, "label": "PER", "start_offset": 0, "end_offset": 9},
    ],
    "relations": [{"id": 1, "from_id": 3, "to_id": 9, "type": "born_in"}],
}
RESULTS = [
    {"id": "a", "type": "labels", "to_name": "body", "value": {**ADA, "text": "Ada King", "labels": ["PER"]}},
    {"id": "b", "type": "labels", "to_name": "body", "value": {**LEEDS, "text": "Leeds", "labels": ["LOC"]}},
    {"type": "relation", "from_id": "b", "to_id": "a", "direction": "left", "labels": ["born_in"]},
]
LABEL_STUDIO = {"id": 4, "data": {"url": "x", "body": TEXT}, "annotations": [{"result": RESULTS}], "predictions": []}
PRODIGY = {
    "text": TEXT,
    "tokens": [{"text": token} for token in TOKENS],
    "spans": [{**ADA, "label": "PER"}],
    "relations": [
        {"head": 1, "child": 5, "head_span": ADA, "child_span": {**LEEDS, "label": "LOC"}, "label": "born_in"}
    ],
    "answer": "accept",
}
DOCRED = {
    "title": "4",
    "sents": [["It", "rained", "."], TOKENS],
    "vertexSet": [[{"sent_id": 1, "pos": [0, 2], "type": "PER"}], [{"sent_id": 1, "pos": [5, 6], "type": "LOC"}]],
    "labels": [{"h": 0, "t": 1, "r": "born_in", "evidence": [1]}],
}
DYGIE = {
    "doc_key": "4",
    "sentences": [["It", "rained", "."], TOKENS],
    "ner": [[], [[3, 4, "PER"], [8, 8, "LOC"]]],
    "relations": [[], [[3, 4, 8, 8, "born_in"]]],
}
PUBTATOR = f"4|t|No title\n4|a|{TEXT}\n4\t9\t17\tAda King\tPER\tP1\n4\t30\t35\tLeeds\tLOC\tL1\n4\tborn_in\tP1\tL1\n"
BRAT = "T1\tPER 0 8\tAda King\nT2\tLOC 21 26\tLeeds\nR1\tborn_in Arg1:T1 Arg2:T2\t\n#1\tAnnotatorNotes T1\tsure\n"
FEWREL = {"tokens": TOKENS, "h": ["ada king", "Q1", [[0, 1]]], "t": ["leeds", "Q2", [[5]]]}
HUB_FEWREL = {
    "relation": "P19",
    "tokens": TOKENS,
    "head": {"text": "ada king", "type": "Q1", "indices": [[0, 1]]},
    "tail": {"text": "leeds", "type": "Q2", "indices": [[5]]},
    "names": ["born_in", "where someone was born"],
}
DOCUMENTS = {
    "doccano": json.dumps(DOCCANO),
    "label studio": json.dumps([LABEL_STUDIO], indent=2),
    "prodigy": json.dumps(PRODIGY),
    "docred": json.dumps([DOCRED]),
    "hub docred": json.dumps(DOCRED | {"labels": {"head": [0], "tail": [1], "relation_text": ["born_in"]}}),
    "dygie": json.dumps(DYGIE),
    "pubtator": PUBTATOR,
    "pubtator with spaces at the ends": PUBTATOR.replace("\n", "  \n"),
    "pubtator that counts such a space": PUBTATOR.replace("No title", "Nothing "),
    "one indented document": json.dumps(DOCCANO, indent=2),
    "pubtator from Windows": "\ufeff\r\n" + PUBTATOR.replace("\n", "\r\n"),
}
PAIRS = {
    "fewrel": json.dumps({"born_in": [FEWREL]}, indent=1),
    "hub fewrel": json.dumps(HUB_FEWREL),
    "tagged rows": json.dumps({"sentence": TAGGED, "relation": "born_in"}),
    "tagged table": f"My sentences\n\nText;Label\n{TAGGED};born_in\n",
}


def written(folder, content, name="data.txt"):
    (folder / name).write_bytes(content.encode())
    return folder / name


def stated(records):
    rows = []
    for record in records:
        names = [record["text"][each["start"] : each["end"]] for each in record["entities"]]
        rows += [(names[each["head"]], each["label"], names[each["tail"]]) for each in record["relations"]]
    return [row for row in rows if row[1] != "NA"]


def mentions(documents):
    return [
        (each.name, each.type) for whole in read_documents(documents) for own in whole.mentions.values() for each in own
    ]


@pytest.mark.parametrize("name", DOCUMENTS | PAIRS)
def test_each_format_gives_the_statement(tmp_path, name):
    records = read_records(written(tmp_path, (DOCUMENTS | PAIRS)[name]))
    assert stated(records) == STATED
    assert records[-1]["text"] == TEXT


@pytest.mark.parametrize("name", DOCUMENTS)
def test_each_format_of_documents_gives_its_entities_and_its_id(tmp_path, name):
    file = written(tmp_path, DOCUMENTS[name])
    assert mentions(file) == [("Ada King", "PER"), ("Leeds", "LOC")]
    assert [each.id for each in read_documents(file)] == [f"{file}:1" if name == "prodigy" else "4"]


@pytest.mark.parametrize("given", ["a.ann", "a.txt", ""])
def test_brat_is_read_from_either_file_or_from_their_folder(tmp_path, given):
    written(tmp_path, TEXT, "a.txt")
    written(tmp_path, BRAT, "a.ann")
    assert stated(read_records(tmp_path / given)) == STATED
    assert mentions(tmp_path / given) == [("Ada King", "PER"), ("Leeds", "LOC")]


def test_tagged_sentences_come_from_the_hub_and_from_a_workbook(tmp_path):
    rows = Dataset.from_dict({"sentence": [TAGGED], "relation": [1]})
    assert stated(as_records(rows.cast_column("relation", ClassLabel(names=["Other", "born_in"])))) == STATED
    rows.to_pandas().replace(1, "born_in").to_excel(tmp_path / "rows.xlsx")
    assert stated(read_records(tmp_path / "rows.xlsx")) == STATED


def test_a_long_document_is_cut_and_keeps_every_relation(tmp_path):
    text = "Ada sang. Leeds cheered. " + "It rained all day. " * 30 + "Bo left York."
    names = ["Ada", "Leeds", "Bo", "York"]
    lines = [f"T{at}\tX {text.index(name)} {text.index(name) + len(name)}\t{name}" for at, name in enumerate(names)]
    lines += ["R1\tnear Arg1:T0 Arg2:T1", "R2\tfar Arg1:T3 Arg2:T0", "*\tsame T2 T3"]
    written(tmp_path, text, "a.txt")
    records = read_records(written(tmp_path, "\n".join(lines), "a.ann"))
    assert stated(records) == [
        ("Bo", "same", "York"),
        ("York", "same", "Bo"),
        ("Ada", "near", "Leeds"),
        ("York", "far", "Ada"),
    ]
    assert [each["text"] for each in records][-3:] == ["Bo left York.", "Ada sang. Leeds cheered.", text]
    assert all(text[each["offset"] :].startswith(each["text"]) and each["source"] == "a" for each in records)


def test_a_pubtator_fact_holds_wherever_its_ids_are_and_a_mention_may_have_two(tmp_path):
    lines = [
        "1|t|Zinc harms heart and lung tissue.",
        "1|a|ZnO is bad for the heart.",
        "1\t0\t4\tZinc\tChemical\tC1",
        "1\t11\t32\theart and lung tissue\tDisease\tD1|D2\theart tissue|lung tissue",
        "1\t34\t37\tZnO\tChemical\tC1",
        "1\t53\t58\theart\tDisease\tD1",
        "1\tCID\tC1\tD1\tNovel",
    ]
    records = read_records(written(tmp_path, "\n".join(lines)))
    assert stated(records) == [("Zinc", "CID", "heart and lung tissue"), ("ZnO", "CID", "heart")]
    assert [each["id"] for each in records[0]["entities"]] == ["C1", "D1", "D2"]


@pytest.mark.parametrize(
    "row", [PRODIGY | {"answer": "reject"}, LABEL_STUDIO | {"annotations": [{"result": [], "was_cancelled": True}]}]
)
def test_a_row_that_was_turned_down_gives_no_labels_and_is_counted(row, caplog):
    row = row | {"data": {"text": TEXT}} if "data" in row else row
    assert len(as_records([DOCCANO, row])) == 1
    assert "1 of the rows were skipped, rejected or never annotated" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PUBTATOR.replace("\t9\t17", "\t8\t14"), "line 1: at line 3, 'the mention' covers"),
        (PUBTATOR.replace("\t", " "), "at line 3, it does not start with the document's id"),
        (json.dumps(DOCCANO | {"relations": [{"from_id": 0, "to_id": 1, "type": "x"}]}), "pairs the ids 0 and 1"),
        (json.dumps(DOCRED | {"labels": [{"h": 0, "t": 2, "r": "x"}]}), "'vertexSet' lacks one"),
        (json.dumps(DYGIE | {"ner": [[[3, 40, "PER"]]]}), "outside the 10 tokens"),
        (json.dumps({"passage": TEXT, "links": [1]}), "fields 'passage', 'links'"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_records(written(tmp_path, content))


def test_predictions_for_a_document_say_where_their_sentence_is(tmp_path, saved):
    main(
        [
            "predict",
            str(saved("pcnn")),
            str(written(tmp_path, DOCUMENTS["dygie"])),
            "--output_file",
            f"{tmp_path}/o.jsonl",
        ]
    )
    lines = map(json.loads, (tmp_path / "o.jsonl").read_text().splitlines())
    assert [(each["source"], each["offset"], len(each["entities"])) for each in lines] == [("4", 0, 0), ("4", 12, 2)]


def test_a_file_of_documents_is_not_written_back_corrected(tmp_path):
    outputs = ["--output_file", f"{tmp_path}/a.jsonl", "--corrected_file", f"{tmp_path}/c.jsonl", "--apply_suggestions"]
    with pytest.raises(SystemExit, match="cannot be written back"):
        main(["audit", str(written(tmp_path, DOCUMENTS["doccano"])), *outputs])
    assert [file.name for file in tmp_path.iterdir()] == ["data.txt"]


@pytest.mark.skipif("RELNOISE_DATA" not in os.environ, reason="needs the real samples")
@pytest.mark.parametrize(
    ("name", "key"), [("doccano.jsonl", "relations"), ("prodigy.jsonl", "relations"), ("dygie.json", "")]
)
def test_real_files_keep_all_their_relations(name, key):
    path = Path(os.environ["RELNOISE_DATA"], "formats", name)
    rows = list(map(json.loads, path.read_text(encoding="utf-8").splitlines()))
    listed = sum(len(row[key]) if key else sum(map(len, row["relations"])) for row in rows)
    unrelated = sum(each.get("label") == "No-rel" for row in rows for each in row.get(key, ()))
    assert len(stated(read_records(path))) == listed - unrelated
