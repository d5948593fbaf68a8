import numpy as np
import pytest
from support import CLEAN
from transformers import AutoModel, AutoTokenizer

from modeling_relnoise import InputError, build_model
from modeling_relnoise.hub.word_vectors import load_word_vectors

ENGLISH = ["Ada was born in Leeds."]


def test_an_encoders_whole_words_keep_their_geometry(tiny_bert):
    words, vectors = load_word_vectors(tiny_bert, ENGLISH)
    assert "born" in words and "##s" not in words
    table = AutoModel.from_pretrained(tiny_bert).get_input_embeddings().weight.detach().numpy()
    own = table[AutoTokenizer.from_pretrained(tiny_bert).convert_tokens_to_ids(words)]
    # The encoder is narrower than the vectors, so no direction is lost.
    distances = [np.linalg.norm(each[1:] - each[0], axis=1) for each in (vectors, own)]
    assert np.corrcoef(*distances)[0, 1] > 0.999


def test_text_in_another_script_learns_its_own_words(tiny_bert):
    assert load_word_vectors(tiny_bert, ["李明出生于杭州"])[0] == []


def test_a_failed_download_names_the_flags_that_need_none(offline):
    with pytest.raises(InputError, match=r"nobody/nothing.*--word_vectors none"):
        build_model("pcnn", CLEAN, "nobody/nothing")
