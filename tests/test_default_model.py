"""The model that default flags download, on sentences written here. These are skipped where it cannot be had."""

import numpy as np
import pytest
from huggingface_hub import snapshot_download
from readers import TEMPLATES
from sklearn.metrics import roc_auc_score
from support import labels_of, one_pair_each
from transformers import pipeline

from modeling_relnoise import audit, build_model
from modeling_relnoise.data.invented import invented_records
from modeling_relnoise.hub.defaults import SHIPPED_DEFAULT
from modeling_relnoise.hub.word_vectors import load_word_vectors
from modeling_relnoise.supervision.teacher import Teacher


@pytest.fixture(scope="module")
def folder():
    try:
        return snapshot_download(
            SHIPPED_DEFAULT, allow_patterns=["*.json", "*.model", "model.safetensors"], ignore_patterns="*/*"
        )
    except OSError as error:
        pytest.skip(f"{SHIPPED_DEFAULT} cannot be downloaded: {error}")


def test_the_quick_scores_are_those_of_transformers_pipeline(folder):
    claims = [
        (text, "Ada Marsh was born in Leeds.")
        for text in (
            "Ada Marsh, a native of Leeds, won the prize.",
            "Ada Marsh was not born in Leeds.",
            "Ada Marsh grew up in Leeds with her two brothers, and has never left it.",
        )
    ]
    theirs = pipeline("text-classification", folder, top_k=None)([{"text": a, "text_pair": b} for a, b in claims])
    expected = [next(each["score"] for each in scores if each["label"] == "entailment") for scores in theirs]
    assert 1 / (1 + np.exp(-Teacher(folder).predictor.entail(claims))) == pytest.approx(expected, abs=0.1)


def test_with_no_data_it_tells_a_statement_from_a_denial_and_a_mention(folder):
    extract = pipeline("relation-extraction", build_model("entailment", templates=TEMPLATES, backbone=folder)[0])
    texts = ["Ada Marsh works for Acme.", "Ada Marsh never worked for Acme.", "Ada Marsh sued Acme."]
    found = extract([{"text": text, "head": "Ada Marsh", "tail": "Acme"} for text in texts])
    assert ["works_for" in each["relations"] for each in found] == [True, False, False]


def test_an_audit_with_guessed_templates_finds_the_wrong_labels(folder):
    noisy, true = map(one_pair_each, invented_records(90))
    stated = labels_of(noisy) != "NA"
    noise = np.array([row["noise_score"] for row in audit(noisy, entailment_model=folder, max_claims=600)])
    assert roc_auc_score((labels_of(noisy) != labels_of(true))[stated], noise[stated]) > 0.9


def test_its_word_vectors_know_synonyms(folder):
    words, vectors = load_word_vectors(folder, ["Some English text."])
    founded, established, banana = (vectors[words.index(word)] for word in ("founded", "established", "banana"))
    assert np.corrcoef(founded, established)[0, 1] > np.corrcoef(founded, banana)[0, 1] + 0.3
