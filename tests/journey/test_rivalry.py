"""Facts that compete within a passage: in extraction, and how training finds that they do."""

from types import SimpleNamespace

import numpy as np
import pytest
from phrase_model import PhraseModel
from scipy.special import expit, logit

from modeling_relnoise import as_records, build_model
from modeling_relnoise.evaluation.scoring import LabelledSet
from modeling_relnoise.extraction import extract_facts
from modeling_relnoise.supervision.rivalry import PASSAGE_CHARACTERS, Rivalry
from modeling_relnoise.training.rivalry_fitting import fit_rivalry

NAMES = [{"head": head, "relation": "lives_in", "tail": tail} for head, tail in [("Ada", "Leeds"), ("Bo", "York")]]
CLEAR, FAINT = "Ada was born in Leeds.", "Bo is from York."


def scores(documents):
    model = PhraseModel()
    model.config.rivalry = {"weight": 1.0}
    return {fact["head"]: fact["score"] for fact in extract_facts(model, documents, NAMES, threshold=0.1)}


def test_the_fainter_fact_of_a_passage_loses_its_lag():
    # Odds of 1.5 lag behind odds of 9 by a factor of 6, and become 0.25.
    assert scores([f"{CLEAR} {FAINT}"]) == pytest.approx({"Ada": 0.9, "Bo": 0.2})


@pytest.mark.parametrize(
    "documents",
    [[CLEAR, FAINT], [f"{CLEAR} {'It rains. ' * (PASSAGE_CHARACTERS // 10)}{FAINT}"], [f"Ada married Bo. {FAINT}"]],
    ids=["another document", "another passage", "another relation"],
)
def test_only_a_passages_own_facts_of_one_relation_compete(documents):
    assert scores(documents)["Bo"] == pytest.approx(0.6)


def test_a_fact_is_not_its_own_rival_and_nothing_ruled_out_returns():
    given, same = np.array([[0, 0.9], [0, 0.6]]), np.zeros(2, int)
    assert Rivalry(1).apply(given, same, same) == pytest.approx(given)


def fitted(competing, seed, source="paper"):
    """Passages of three pairs, of which the first is held out. A pair's logit is written in its sentence."""
    rng = np.random.default_rng(seed)
    logits = rng.normal(0, 1.5, (1800, 3)).round(2)
    lags = logits.max(axis=1, keepdims=True) - logits
    truths = rng.random(logits.shape) < expit(logits - competing * lags)
    rows = [
        {
            "text": f"A B {logits[place]} {place}",
            "entities": [{"start": 0, "end": 1, "id": f"a{place}"}, {"start": 2, "end": 3, "id": f"b{place}"}],
            "relations": [{"head": 0, "tail": 1, "label": "cures" if truths[place] else "NA"}],
            "all_pairs": False,
            "source": source and f"{source} {place[0]}",
        }
        for place in np.ndindex(logits.shape)
    ]
    train = as_records([row for at, row in enumerate(rows) if at % 3])
    validation = LabelledSet(as_records(rows[::3]), build_model("pcnn", train, word_vectors="none")[1])

    def read(corpus):
        chances = expit([float(corpus.pair_in_text(each)[0].split()[2]) for each in range(len(corpus))])
        return np.c_[1 - chances, chances]

    return fit_rivalry(SimpleNamespace(scores=read), validation, train, validation.corpus.labels)


@pytest.mark.parametrize("seed", range(3))
def test_training_finds_rivalry_only_where_there_is_some(seed):
    rivalry = fitted(0.7, seed)
    assert rivalry.weight == pytest.approx(0.7, abs=0.3)
    assert rivalry.scale * logit(0.75) + rivalry.offset == pytest.approx(logit(0.75), abs=0.5)
    assert fitted(0, seed) is None


def test_sentences_without_a_source_have_no_rivals():
    assert fitted(0.7, 0, source=None) is None
