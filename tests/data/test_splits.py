import numpy as np
import pytest

from modeling_relnoise.data.reading import as_records
from modeling_relnoise.data.splits import split_by_pair, summarise
from modeling_relnoise.models.schema import InputError


def row(head, tail, relation="knows", **ids):
    return {"sentence": f"{head} and {tail}", "head": head, "tail": tail, "relation": relation, **ids}


def pairs(dataset):
    return {frozenset(text.casefold().split(" and ")) for text in dataset["text"]}


def labels(dataset):
    return {relation["label"] for relations in dataset["relations"] for relation in relations}


@pytest.fixture(scope="module")
def corpus():
    random = np.random.default_rng(0)
    names = [f"{spelling}{number}" for spelling in ("name", "NAME") for number in range(20)]
    rows = [row(*map(str, random.choice(names, 2)), str(random.choice(["knows", "NA"]))) for _ in range(600)]
    return as_records(rows + [row(f"a{number}", f"b{number}", f"rare{number}") for number in range(20)])


@pytest.mark.parametrize("seed", range(4))
def test_pairs_stay_apart_and_relations_stay_in_train(corpus, seed):
    train, validation = split_by_pair(corpus, 0.25, seed)
    assert sorted([*train["text"], *validation["text"]]) == sorted(corpus["text"])
    assert pairs(train).isdisjoint(pairs(validation))
    assert labels(train) == labels(corpus)
    assert len(validation) == pytest.approx(155, abs=6)


def test_the_seed_fixes_the_split(corpus):
    first, again, other = (split_by_pair(corpus, seed=seed)[1].to_list() for seed in (1, 1, 2))
    assert first == again != other


def test_selected_rows_are_respected(corpus):
    assert sum(map(len, split_by_pair(corpus.select(range(0, 600, 3))))) == 200


def test_an_id_joins_its_aliases():
    rows = [row(name, "Leeds", head_id=number % 2) for number, name in enumerate(["Ada", "Bo"] * 3 + ["Cy", "Di"] * 2)]
    train, validation = split_by_pair(as_records(rows))
    ids = [{entities[0]["id"] for entities in part["entities"]} for part in (train, validation)]
    assert ids == [{"0"}, {"1"}]


def test_related_pairs_chain_sentences_together():
    facts = [["AB"], ["BA", "CD"], ["CD"], ["AC"]]
    rows = [{"text": "A B C D", "triple_list": [[head, "r", tail] for head, tail in some]} for some in facts]
    dataset = as_records(rows)
    train, validation = split_by_pair(dataset, 0.5)
    assert (train.to_list(), validation.to_list()) == (dataset.to_list()[:3], dataset.to_list()[3:])


@pytest.mark.parametrize("rows", [[row("A", "B")] * 9, [row("A", "B"), row("C", "D", "NA")], [row("A", "B", "NA")]])
def test_too_little_data_is_refused(rows):
    with pytest.raises(InputError, match="give a validation file"):
        split_by_pair(as_records(rows))


def test_summary_counts_overlap():
    train, test = [row("A", "B"), row("A", "B"), row("C", "D")], [row("b", "a"), row("C", "D"), row("E", "F")]
    assert summarise({"train": as_records(train), "test": as_records(test)}) == {
        "train": {"rows": 3, "sentences": 2, "pairs": 2},
        "test": {"rows": 3, "sentences": 3, "sentences_also_in_train": 1, "pairs": 3, "pairs_also_in_train": 2},
    }
