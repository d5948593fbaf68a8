"""An entailment model beside a fast one: it checks its candidates, or labels its training data."""

import json
from pathlib import Path

import pytest
from readers import TEMPLATES
from support import CLEAN, UNSEEN, labels_of, one_pair_each, train
from transformers import pipeline

from modeling_relnoise import as_records, build_model
from modeling_relnoise.data.invented import SIGNATURES, TYPES, Fact, invented_records, write_world
from modeling_relnoise.data.writing import write_jsonl
from relnoise_cli import main

ROWS = one_pair_each(UNSEEN)


@pytest.fixture(scope="module")
def credulous(tmp_path_factory):
    """A model that was taught to take small talk for statements."""
    folder = tmp_path_factory.mktemp("credulous")
    train("pcnn", invented_records(500, noise=0.7)[0], folder, templates=TEMPLATES).save_model()
    return str(folder)


def errors(predictions):
    return sum(
        (each["relations"] or ["NA"]) != [label] for each, label in zip(predictions, labels_of(ROWS), strict=True)
    )


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def test_verifying_reads_only_the_candidates_and_mends_most_errors(credulous, tiny_nli, reader, tmp_path):
    checked = pipeline("relation-extraction", model=credulous, verify=tiny_nli)(ROWS)
    assert 0 < len(reader.asked) < len(ROWS) * len(TEMPLATES) / 3
    assert errors(checked) < errors(pipeline("relation-extraction", model=credulous)(ROWS)) / 3
    write_jsonl(ROWS, data := tmp_path / "rows.jsonl")
    main(["predict", credulous, str(data), "--verify", tiny_nli, "--output_file", str(tmp_path / "out.jsonl")])
    assert [each["relations"] for each in read_lines(tmp_path / "out.jsonl")] == [each["relations"] for each in checked]


@pytest.mark.parametrize("model", ["pcnn", "joint"])
def test_a_checker_that_denies_everything_leaves_few_sure_facts(saved, model, tiny_nli, reader, monkeypatch):
    inputs = CLEAN[:20] if model == "pcnn" else [each["text"] for each in CLEAN[:20]]
    extract = pipeline("relation-extraction", model=saved(model), verify=tiny_nli)
    monkeypatch.setattr("readers.entails", lambda *_: True)
    accepted = sum(len(each["triples"]) for each in extract(inputs, threshold=0.95))
    monkeypatch.setattr("readers.entails", lambda *_: False)
    assert sum(len(each["triples"]) for each in extract(inputs, threshold=0.95)) < accepted / 2


def test_a_checker_that_accepts_everything_raises_no_score_of_the_joint_model(saved, tiny_nli, reader, monkeypatch):
    def scores(**checking):
        found = pipeline("relation-extraction", model=saved("joint"), **checking)(texts, threshold=0.001)
        return {
            (place, each["head"]["start"], each["relation"], each["tail"]["start"]): each["score"]
            for place, prediction in enumerate(found)
            for each in prediction["triples"]
        }

    texts = [each["text"] for each in CLEAN[:20]]
    monkeypatch.setattr("readers.entails", lambda *_: True)
    plain, checked = scores(), scores(verify=tiny_nli)
    assert checked and all(score <= plain.get(triple, 0) + 1e-6 for triple, score in checked.items())


@pytest.fixture
def world(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("names.csv").write_text("Name;Type\n" + "".join(f"{name};{kind}\n" for name, kind in TYPES.items()))
    return write_world(".", sentences=600)


def test_extract_verifies(world, credulous, tiny_nli, reader):
    def precision(*flags):
        main(["extract", credulous, "documents", "--entities", "names.csv", "--output_file", "facts.jsonl", *flags])
        facts = [Fact(each["head"], each["relation"], each["tail"]) for each in read_lines("facts.jsonl")]
        return len(set(facts) & set(world.stated.values())) / len(facts)

    assert precision("--verify", tiny_nli) > precision() + 0.1


def test_from_relation_names_and_text_to_a_fast_model(world, tiny_nli, reader, capsys):
    templates = {
        name: {"templates": TEMPLATES[name], "head_types": head, "tail_types": tail}
        for name, (head, tail) in SIGNATURES.items()
    }
    build_model("entailment", templates=templates, backbone=tiny_nli)[0].save_pretrained("zero")
    main(["label", "--model", "zero", "--documents", "documents", "--entities", "names.csv", "--output_dir", "corpus"])
    assert "Model-labelled pairs" in capsys.readouterr().out
    for record in as_records("corpus/train.parquet"):
        names = [record["text"][each["start"] : each["end"]] for each in record["entities"]]
        for each in record["relations"]:
            assert each["label"] == world.true_label(record["text"], names[each["head"]], names[each["tail"]])
    main(["train", "--model", "pcnn", "--dataset", "corpus", "--output_dir", "fast"])
    assert errors(pipeline("relation-extraction", model="fast")(ROWS)) < 0.2 * (labels_of(ROWS) != "NA").sum()


def test_labelling_needs_a_source_of_entities(world, credulous):
    with pytest.raises(SystemExit, match="needs to be given entities"):
        main(["label", "--model", credulous, "--documents", "documents", "--output_dir", "corpus"])
