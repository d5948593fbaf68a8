import gzip
import json
import os
from itertools import combinations
from pathlib import Path

import pytest

from modeling_relnoise.commands import label
from modeling_relnoise.data.alignment import label_documents
from modeling_relnoise.data.invented import invented_records, write_world
from modeling_relnoise.data.loading import load_splits
from modeling_relnoise.models.names import fold
from modeling_relnoise.models.schema import InputError


def facts(*lines):
    return [dict(zip(("head", "relation", "tail", "tail_id"), line.split(), strict=False)) for line in lines]


def labels(*splits):
    """(text, head, label, tail) for every relation of every record."""
    rows = []
    for record in (record for split in splits for record in split):
        names = [record["text"][entity["start"] : entity["end"]] for entity in record["entities"]]
        rows += [(record["text"], names[r["head"]], r["label"], names[r["tail"]]) for r in record["relations"]]
    return rows


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    return write_world(tmp_path_factory.mktemp("world"), sentences=800)


def test_a_pair_gets_all_its_relations_at_its_closest_mentions():
    text = "Leeds mourns the poet and painter Ada, born and dead in Leeds."
    kb = facts("Ada born_in Leeds", "Ada died_in Leeds", "Bo born_in York")
    splits, coverage = label_documents(kb, [f"It rained. {text}"])
    (record,) = splits["train"]
    assert (record["text"], record["source"], record["offset"], record["all_pairs"]) == (text, "row:1", 11, False)
    assert [(entity["start"], entity["end"]) for entity in record["entities"]] == [(0, 5), (34, 37), (56, 61)]
    assert [(relation["head"], relation["label"], relation["tail"]) for relation in record["relations"]] == [
        (1, "born_in", 2),
        (1, "died_in", 2),
        (2, "NA", 1),
    ]
    assert (coverage.matched_facts, coverage.thin_relations) == ({"born_in": 1, "died_in": 1}, ["born_in", "died_in"])
    assert "Facts matched: 2 of 3 (66.7%)\nSentences with a fact: 1 of 2\n" in str(coverage)


def test_a_shared_name_is_settled_by_a_fact_or_left_out():
    kb = facts("Ada born_in Paris FR", "Bo born_in Paris TX", "Cy knows Di")
    splits, coverage = label_documents(kb, ["Bo left Paris. Ada and Bo left Paris. Cy left Paris."], 100)
    records = {record["text"]: record for split in splits.values() for record in split}
    assert [entity["id"] for entity in records["Bo left Paris."]["entities"]] == ["bo", "TX"]
    assert {row[0] for row in labels(*splits.values()) if "Paris" in row[1:]} == {"Bo left Paris."}
    assert "Ambiguous names left unlabelled: 1, most often Paris (2)" in str(coverage)


def test_chinese_is_labelled_and_lists_are_skipped():
    kb = facts("李明 出生地 杭州")
    splits, coverage = label_documents(kb, ["天气很好。李明出生于杭州。" + "李明、杭州、" * 30], 0)
    assert labels(*splits.values()) == [("李明出生于杭州。", "李明", "出生地", "杭州")]
    assert "long lists of names: 1" in str(coverage)


@pytest.mark.parametrize(
    ("document", "message"),
    [(" ", "hold no text"), ("Nobody came.", "such as 'Ada', 'Leeds'"), ("Ada came. Leeds won.", "never both ends")],
)
def test_matching_nothing_stops_and_says_why(document, message):
    with pytest.raises(InputError, match=message):
        label_documents(facts("Ada born_in Leeds"), [document])


def test_negatives_are_sampled_to_the_ratio_and_repeat_with_the_seed(world):
    first, again, other = (
        labels(*label_documents(world.knowledge_base, world.documents, 0.25, seed)[0].values()) for seed in (0, 0, 1)
    )
    related = {(fact.head, fact.tail) for fact in world.known}
    negatives = [(head, tail) for _, head, name, tail in first if name == "NA"]
    assert len(negatives) == round(0.25 * (len(first) - len(negatives)))
    assert related.isdisjoint(negatives)
    assert first == again and set(first) != set(other)


def test_the_command_writes_splits_that_share_no_pair_and_point_at_the_files(world, tmp_path, capsys):
    label.run(str(world.documents), str(tmp_path), str(world.knowledge_base))
    assert "Facts matched" in capsys.readouterr().out
    splits = load_splits(tmp_path)
    assert set(splits) == {"train", "validation", "test"}
    pairs = [{frozenset(row[1::2]) for row in labels(split)} for split in splits.values()]
    assert all(one.isdisjoint(other) for one, other in combinations(pairs, 2))
    for record in splits["test"]:
        assert Path(record["source"]).read_text()[record["offset"] :].startswith(record["text"])

    positives = [row for row in labels(*splits.values()) if row[2] != "NA"]
    assert {row[1:] for row in positives} <= world.known
    wrong = sum(world.true_label(text, head, tail) != name for text, head, name, tail in positives)
    assert wrong / len(positives) == pytest.approx(0.3, abs=0.05)


def test_a_pair_keeps_its_split_when_documents_are_added(world):
    texts = [file.read_text(encoding="utf-8") for file in sorted(world.documents.iterdir())]
    few, all_ = (
        {
            frozenset(row[1::2]): name
            for name, split in label_documents(world.knowledge_base, part)[0].items()
            for row in labels(split)
        }
        for part in (texts[: len(texts) // 2], texts)
    )
    shared = few.keys() & all_.keys()
    assert {few[pair] for pair in shared} == {"train", "validation", "test"}
    assert all(few[pair] == all_[pair] for pair in shared)


def test_the_command_does_not_overwrite_its_input(world, tmp_path):
    (tmp_path / "test.parquet").write_text("mine")
    with pytest.raises(InputError, match="is an input"):
        label.run(str(tmp_path / "test.parquet"), str(tmp_path), str(world.knowledge_base))
    assert (tmp_path / "test.parquet").read_text() == "mine"


@pytest.mark.parametrize("noise", [0, 0.3])
def test_invented_records_are_as_noisy_as_asked(noise):
    distant, true = invented_records(900, seed=1, noise=noise)
    wrong = sum(one != other for one, other in zip(distant, true, strict=True))
    assert wrong / sum(bool(record["relations"]) for record in distant) == pytest.approx(noise, rel=0.2)


@pytest.mark.skipif("RELNOISE_DATA" not in os.environ, reason="needs the NYT data")
def test_labelling_recovers_the_triples_of_nyt():
    with gzip.open(Path(os.environ["RELNOISE_DATA"]) / "nyt" / "joint_train.jsonl.gz") as file:
        rows = [json.loads(line) for line in file]
    triples = {
        (f"row:{number}", mention["em1Text"], mention["label"], mention["em2Text"])
        for number, row in enumerate(rows, start=1)
        for mention in row["relationMentions"]
        if mention["label"] != "None"
    }
    kb = [{"head": head, "relation": relation, "tail": tail} for _, head, relation, tail in sorted(triples)]
    splits, _ = label_documents(kb, rows, negatives_per_positive=0)
    recovered = {
        (record["source"], fold(head), relation, fold(tail))
        for split in splits.values()
        for record in split
        for _, head, relation, tail in labels([record])
    }
    hits = sum((source, fold(head), relation, fold(tail)) in recovered for source, head, relation, tail in triples)
    assert hits / len(triples) >= 0.98
