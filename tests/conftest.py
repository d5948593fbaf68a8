import functools
import os

# Before the package is imported, and for every process that a test starts: by default nothing is downloaded.
os.environ["RELNOISE_ENTAILMENT_MODEL"] = "none"

import pytest
import torch
from huggingface_hub import constants
from hypothesis import settings
from readers import ScriptedReader, save_nli
from support import CLEAN, train
from transformers import BertConfig, BertModel, BertTokenizer

from modeling_relnoise.data.words import common_words
from modeling_relnoise.models.entailment_prediction import EntailmentPredictor

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")
# The models here are tiny: more threads would only wait on each other.
torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def seeded_torch():
    torch.manual_seed(0)


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Keeps relnoise's notes and scores out of the user's cache. Downloaded models still go there."""
    constants.HF_HOME = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def offline(monkeypatch):
    """A name that could be a Hub id fails at once, without a request."""
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """The folder of an untrained encoder. It reads 16 tokens at a time, so the longer sentences go in parts."""
    folder = tmp_path_factory.mktemp("bert")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "##s", *common_words([each["text"] for each in CLEAN])]
    sizes = {"hidden_size": 24, "intermediate_size": 24, "num_hidden_layers": 1, "num_attention_heads": 2}
    torch.manual_seed(0)
    config = BertConfig(vocab_size=len(words), max_position_embeddings=20, initializer_range=0.2, **sizes)
    BertModel(config).save_pretrained(folder)
    BertTokenizer(vocab={word: index for index, word in enumerate(words)}).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_nli(tmp_path_factory):
    """The folder of an untrained natural language inference model."""
    return str(save_nli(tmp_path_factory.mktemp("nli")))


@pytest.fixture
def empty_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(constants, "HF_HOME", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def reader(monkeypatch, empty_cache):
    """Makes every entailment model, such as `tiny_nli`, read the invented world right."""
    scripted = ScriptedReader()
    monkeypatch.setattr(EntailmentPredictor, "entail", scripted)
    return scripted


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """Gives the folder of a small model that has learned the invented task. Each is trained once; do not change it."""

    @functools.cache
    def folder_of(model, denoiser="none"):
        folder = tmp_path_factory.mktemp(model)
        train(model, CLEAN, folder, denoiser, arguments={"num_train_epochs": 12, "eval_strategy": "no"}).save_model()
        return folder

    return folder_of
