"""Commands that could destroy a user's files, or publish their text."""

import errno
import json
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import CLEAN, UNSEEN, one_pair_each, small_model
from transformers import AutoModel, pipeline
from user_files import FACT, TRAIN, contents, corpus_records, flat, read, write

from modeling_relnoise import read_records
from modeling_relnoise.data.invented import write_world

LABEL = "label --kb facts.csv --documents documents --output_dir corpus"
TO_PARQUET = Path(__file__).parents[2] / "dataset_scripts" / "to_parquet.py"


def test_label_replaces_a_corpus_only_when_asked(relnoise, refusal):
    write_world(".", sentences=200)
    relnoise(LABEL)
    before, smaller = contents("corpus"), "label --kb one.csv --documents reused_ids.txt --output_dir corpus"
    Path("one.csv").write_text("head,relation,tail\nJonas Alvorn,born_in,Arngate\n")
    assert "--overwrite_output_dir" in refusal(smaller)
    assert contents("corpus") == before
    relnoise(f"{smaller} --overwrite_output_dir")
    assert list(contents("corpus")) == ["train.parquet"]


@pytest.mark.parametrize(
    "command",
    [
        "predict MODEL spacy_types.jsonl --output_file",
        "extract MODEL reused_ids.txt --kb reused_ids.csv --output_file",
        f"{TRAIN} --train_file rows.jsonl --output_dir model --overwrite_output_dir --audit_file",
    ],
)
def test_only_an_unedited_output_is_replaced_unasked(relnoise, refusal, saved, command):
    write("rows.jsonl", CLEAN[:60])
    write("mine.jsonl", [FACT])
    assert "not an earlier, unedited output" in refusal(f"{command} mine.jsonl", saved("pcnn"))
    assert read("mine.jsonl") == [FACT]
    for _ in range(2):
        relnoise(f"{command} out.jsonl", saved("pcnn"))
    write("out.jsonl", edited := [row | {"checked": True} for row in read("out.jsonl")])
    refusal(f"{command} out.jsonl", saved("pcnn"))
    assert read("out.jsonl") == edited
    relnoise(f"{command} out.jsonl --overwrite", saved("pcnn"))
    assert "checked" not in read("out.jsonl")[0]


def test_an_output_of_another_kind_and_a_file_of_the_data_set_are_kept(relnoise, refusal, saved):
    relnoise("predict MODEL spacy_types.jsonl --output_file out.jsonl", saved("pcnn"))
    refusal("extract MODEL reused_ids.txt --kb reused_ids.csv --output_file out.jsonl", saved("pcnn"))
    write("data/train.jsonl", CLEAN[:60])
    train = f"{TRAIN} --dataset data --output_dir model --audit_file data/train.jsonl --overwrite"
    assert "part of the input" in refusal(train)
    assert read("data/train.jsonl") == CLEAN[:60]


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
@pytest.mark.parametrize(("method", "survived"), [("write_bytes", 0), ("replace", 1), ("replace", 40)])
def test_an_interrupted_save_leaves_the_old_model_whole(saved, monkeypatch, failure, method, survived):
    before, original, calls = contents(shutil.copytree(saved("pcnn"), "model")), getattr(Path, method), []

    def failing(*arguments):
        calls.append(arguments)
        if len(calls) == survived + 1:
            raise failure
        return original(*arguments)

    model = AutoModel.from_pretrained(saved("bilstm"))
    monkeypatch.setattr(Path, method, failing)
    with pytest.raises(type(failure)):
        model.save_pretrained("model")
    assert contents("model") == before and len(list(Path("model").iterdir())) == len(before)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file sizes")
def test_a_full_disk_gives_one_line_and_keeps_the_old_model(saved):
    write("rows.jsonl", CLEAN[:60])
    before = contents(shutil.copytree(saved("bilstm"), "model"))
    limited = "import resource as r, relnoise_cli; r.setrlimit(r.RLIMIT_FSIZE, (99_000, 99_000)); relnoise_cli.main()"
    flags = f"{TRAIN} --train_file rows.jsonl --output_dir model --overwrite_output_dir".split()
    run = subprocess.run([sys.executable, "-B", "-c", limited, *flags], capture_output=True, text=True)
    assert run.stderr.splitlines()[-1].startswith("relnoise train: cannot write") and "Traceback" not in run.stderr
    assert contents("model") == before


def test_overwriting_removes_the_old_models_files_and_no_others(relnoise, refusal):
    write("rows.jsonl", CLEAN[:60])
    train = f"{TRAIN} --train_file rows.jsonl --overwrite_output_dir --output_dir"
    relnoise(f"{train} model --model bilstm --denoiser arnor")
    assert Path("model/patterns.json").exists()
    Path("model/notes.py").write_text("mine")
    relnoise(f"{train} model")
    assert set(contents("model")) & {"patterns.json", "modeling_bilstm.py", "notes.py"} == {"notes.py"}

    write("mine/tokenizer.json", [FACT])
    assert "tokenizer.json, which is yours" in refusal(f"{train} mine")
    assert read("mine/tokenizer.json") == [FACT]


@pytest.mark.parametrize("name", ["pcnn", "bilstm", "joint"])
def test_a_saved_model_lists_no_word_of_its_training_text_but_still_knows_it(name):
    Path("vectors.txt").write_text("born 1 0\nwas 0 1\n")
    private = [record | {"text": record["text"] + " Account gb29nwbk6016 of Zzyzx."} for record in CLEAN[:50]]
    small_model(name, private, word_vectors="vectors.txt")[0].save_pretrained("first")
    small_model("first", [record | {"text": record["text"] + " Qwfpg"} for record in private])[0].save_pretrained(
        "model"
    )
    listed = b"".join(contents("model").values()).lower()
    assert [word for word in (b"gb29nwbk6016", b"zzyzx", b"qwfpg", b"alvorn") if word in listed] == []
    assert "born" in json.loads(Path("model/tokenizer.json").read_text())["model"]["vocab"]
    extract = pipeline("relation-extraction", model="model")
    ids = extract.processor("ZZYZX qwfpg unheard", entity_spans=[(0, 5), (6, 11)], return_tensors="pt")["input_ids"]
    assert (ids.flatten() > 0).tolist() == [True, True, False]


def test_parquet_keeps_the_human_labels():
    write("data/train.jsonl", flat(one_pair_each(UNSEEN)))
    write("data/test.jsonl", [FACT | {"anno_relation_list": ["died_in", "lived_in"], "is_noise": True}])
    runpy.run_path(str(TO_PARQUET))["main"](["data", "--output_dir", "out"])
    for human, expected in [(True, ["died_in", "lived_in"]), (False, ["born_in"])]:
        (record,) = read_records("out/test.parquet", human_labels=human)
        assert [relation["label"] for relation in record["relations"]] == expected


def test_two_files_for_one_split_are_refused(relnoise, refusal):
    write_world(".", sentences=200)
    relnoise(LABEL)
    write("corpus/train.jsonl", CLEAN)
    assert "train.jsonl, train.parquet" in refusal(f"{TRAIN} --dataset corpus --output_dir model")


def test_a_linked_folder_of_documents_is_read_once(relnoise):
    for folder in ("documents", "archive"):
        Path(folder).mkdir()
    Path("documents/other.txt").write_text("It rained.")
    Path("archive/news.txt").write_text("Jonas Alvorn was born in Arngate.")
    Path("facts.csv").write_text("head,relation,tail\nJonas Alvorn,born_in,Arngate\n")
    Path("documents/linked").symlink_to("../archive")
    Path("archive/loop").symlink_to("../documents")
    relnoise(LABEL)
    assert [record["source"] for record in corpus_records("corpus")] == ["documents/linked/news.txt"]
