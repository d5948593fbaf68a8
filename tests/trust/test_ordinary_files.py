"""Ordinary files and settings that must not be refused, and faults that must not stop everything."""

import os
import sys
import zipfile
from importlib.metadata import version
from pathlib import Path

import pytest
import torch
from huggingface_hub import ModelCard
from openpyxl import Workbook
from support import CLEAN, UNSEEN, one_pair_each, pair, small_model, train
from transformers import AlbertConfig, AutoModel, AutoProcessor, BertTokenizer, ElectraConfig, pipeline
from user_files import FACT, TRAIN, corpus_records, flat, read, stated, triples, write

from modeling_relnoise import InputError, read_records
from modeling_relnoise.data.alignment import label_documents

ROWS = flat(one_pair_each(UNSEEN[:40]))
LABEL = "label --kb facts.csv --documents news.txt --output_dir corpus"
NEWS = "Zoë was born in Malmö."


def workbook(name, **sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(list(row))
        if title == "Merged":
            sheet.merge_cells("B2:B3")
    book.save(name)


def test_the_version_is_printed(relnoise, capsys):
    with pytest.raises(SystemExit):
        relnoise("--version")
    assert capsys.readouterr().out == f"relnoise {version('relnoise')}\n"


def test_bad_rows_are_all_counted_and_can_be_skipped_in_their_places(relnoise, refusal, saved):
    write("rows.jsonl", [FACT | {"head": "Bo"}, *ROWS[:2], *[FACT | {"tail": ""}] * 6, ROWS[2]])
    with Path("rows.jsonl").open("a") as file:
        file.write('\n{"cut')
    predict = "predict MODEL rows.jsonl --output_file out.jsonl"
    message = refusal(predict, saved("pcnn"))
    assert "line 1: 'head' 'Bo'" in message and "line 4: 'tail' is empty" in message and "8 of 11 rows" in message
    relnoise(f"{predict} --skip_bad_rows", saved("pcnn"))
    answered = [number for number, line in enumerate(read("out.jsonl")) if "scores" in line]
    assert (answered, len(read("out.jsonl"))) == ([1, 2, 9], 11)
    assert [row["place"] for row in read("out.jsonl.skipped.log")] == [f"line {n}" for n in (1, 4, 5, 6, 7, 8, 9, 12)]


def test_an_empty_tag_or_a_blank_cell_costs_one_row(relnoise):
    Path("tagged.txt").write_text('1\t"<e1></e1> saw <e2>Bo</e2>"\nsaw\n\n2\t"<e1>Cy</e1> saw <e2>Di</e2>"\nsaw\n')
    assert triples(read_records("tagged.txt", skip_bad_rows=True)) == [("Cy", "saw", "Di")]
    Path("facts.csv").write_text("head,relation,tail\nBo,,York\nZoë,born_in,Malmö\n")
    Path("news.txt").write_text(NEWS)
    relnoise(f"{LABEL} --skip_bad_rows")
    assert [row["problem"] for row in read("corpus/skipped_rows.log")] == ["the fact has no relation"]


def test_the_pipeline_skips_a_bad_input_on_request(saved):
    extract = pipeline("relation-extraction", model=saved("joint"))
    inputs = [ROWS[0], FACT | {"head": "Bo"}, "so " * 3000, UNSEEN[0]["text"]]
    first, unnamed, too_long, last = extract(inputs, skip_bad_rows=True)
    assert [first, last] == [extract(inputs[0]), extract(inputs[3])]
    assert "'Bo' is not in the text" in unnamed["error"] and "3,000 tokens" in too_long["error"]


def test_a_bad_test_file_does_not_block_training_and_a_good_one_is_scored(relnoise):
    write("data/train.jsonl", CLEAN[:60])
    Path("data/test.jsonl").write_text("{broken")
    relnoise(f"{TRAIN} --dataset data --output_dir model")
    write("data/test.jsonl", UNSEEN)
    assert relnoise("evaluate model data") == relnoise("evaluate model data/test.jsonl")


def test_workbooks_are_read_for_rows_facts_documents_and_verdicts(relnoise):
    first, second = ([ROWS[0].keys(), *(row.values() for row in part)] for part in (ROWS[:50], ROWS[50:]))
    workbook("rows.xlsx", Notes=[["About these rows"]], May=[["Our rows"], [], *first], June=second)
    write("rows.jsonl", ROWS)
    assert read_records("rows.xlsx").to_list() == read_records("rows.jsonl").to_list()

    workbook("facts.xlsx", Facts=[["Head ID", "Head", "Relation", "Tail"], [7, "Zoë", "born_in", 1951]])
    workbook("news.xlsx", News=[["Text"], ["Zoë was born in 1951."]])
    relnoise("label --kb facts.xlsx --documents news.xlsx --output_dir corpus")
    assert [entity["id"] for entity in corpus_records("corpus")[0]["entities"]] == ["7", "1951"]

    audited = f"{TRAIN} --train_file rows.xlsx --validation_file rows.xlsx --audit_file trail.jsonl --output_dir"
    relnoise(f"{audited} first")
    row = next(row for row in read("trail.jsonl") if row["relation"] != "NA")
    workbook("reviews.xlsx", Audit=[["verdict", "id"], [False, row["id"]]])
    relnoise(f"{audited} second --reviews reviews.xlsx")
    assert {each["id"]: each["verdict"] for each in read("trail.jsonl") if "verdict" in each} == {row["id"]: "wrong"}


def test_a_merged_cell_counts_in_each_of_its_rows():
    rows = [
        ["sentence", "relation", "head", "tail"],
        ["Ada saw Bo", "saw", "Ada", "Bo"],
        ["Cy saw Di", None, "Cy", "Di"],
    ]
    workbook("rows.xlsx", Merged=rows)
    assert triples(read_records("rows.xlsx")) == [("Ada", "saw", "Bo"), ("Cy", "saw", "Di")]


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16"])
def test_other_encodings_are_read_with_the_flag_that_the_error_names(relnoise, refusal, encoding):
    Path("facts.csv").write_text("head;relation;tail\r\nZoë;born_in;Malmö\r\n", encoding=encoding)
    Path("news.txt").write_text(NEWS, encoding="utf-8")
    assert "--encoding" in refusal(LABEL)
    relnoise(f"{LABEL} --encoding facts.csv={encoding}")
    assert stated(corpus_records("corpus")) == {("Zoë", "born_in", "Malmö")}
    Path("rows.csv").write_text(f"sentence\thead\ttail\n{NEWS}\tZoë\tMalmö\n", encoding=encoding)
    assert read_records("rows.csv", encoding=encoding)[0]["text"] == NEWS


def test_a_zip_is_called_a_zip():
    with zipfile.ZipFile("rows.zip", "w") as archive:
        archive.write("spacy_types.jsonl")
    with pytest.raises(InputError, match="is a zip file"):
        read_records("rows.zip")


@pytest.mark.parametrize("config_class", [AlbertConfig, ElectraConfig])
def test_a_backbone_with_narrow_embeddings_trains(tiny_bert, tmp_path, config_class):
    tokenizer = BertTokenizer.from_pretrained(tiny_bert)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    AutoModel.from_config(config_class(vocab_size=len(tokenizer), embedding_size=8, **sizes)).save_pretrained("narrow")
    tokenizer.save_pretrained("narrow")
    trainer = train("pcnn", CLEAN[:100], tmp_path / "model", backbone="narrow", arguments={"num_train_epochs": 3})
    first, *_, last = (entry["loss"] for entry in trainer.state.log_history if "loss" in entry)
    assert last < first


@pytest.mark.parametrize("with_backbone", [False, True])
def test_treebank_brackets_are_brackets(tiny_bert, with_backbone):
    plain = pair("Ada [ of ( Leeds ) ] { or }", "Ada", "Leeds", "born_in")
    small_model(
        "pcnn", [plain, plain | {"text": plain["text"] + "."}], backbone=str(tiny_bert) if with_backbone else None
    )[0].save_pretrained("model")
    processor = AutoProcessor.from_pretrained("model")
    spelled = pair("Ada -LSB- of -LRB- Leeds -rrb- -RSB- -LCB- or -RCB-", "Ada", "Leeds", "born_in")
    assert torch.equal(processor([spelled])["input_ids"], processor([plain])["input_ids"])


def test_card_entries_have_their_stock_meanings(tmp_path):
    trainer = train("pcnn", CLEAN[:60], tmp_path / "model", arguments={"num_train_epochs": 1})
    trainer.create_model_card(dataset_tags="me/news", dataset="Our news", model_name="x", finetuned_from="me/old")
    data = ModelCard.load(tmp_path / "model/README.md").data
    assert (data.datasets, data.base_model) == ("me/news", "me/old")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_file_name_that_is_not_utf8_is_read(relnoise):
    Path("news").mkdir()
    Path(os.fsdecode(b"news/caf\xe9.txt")).write_text(NEWS)
    Path("facts.csv").write_text("head,relation,tail\nZoë,born_in,Malmö\n")
    relnoise("label --kb facts.csv --documents news --output_dir corpus")
    assert corpus_records("corpus")[0]["source"] == r"news/caf\xe9.txt"


def test_many_ids_with_one_name_take_no_step_for_each_id_in_each_sentence():
    """Counts calls, since a time would depend on the machine."""
    facts = [{"head": "John Smith", "head_id": f"p{n}", "relation": "born_in", "tail": f"Town{n}"} for n in range(2000)]
    calls = []
    sys.setprofile(lambda *_: calls.append(None))
    try:
        splits, _ = label_documents(facts, [f"John Smith left Town{n}." for n in range(1000)], 0)
    finally:
        sys.setprofile(None)
    assert {record["entities"][0]["id"] for split in splits.values() for record in split} == {
        f"p{n}" for n in range(1000)
    }
    assert len(calls) < 2000 * 1000
