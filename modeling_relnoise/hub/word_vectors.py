"""Word vectors from a text file, or from the word table of a Hub encoder."""

import errno
import logging
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from modeling_relnoise.data.files import AnyPath
from modeling_relnoise.data.vectors import read_word_vectors
from modeling_relnoise.hub.defaults import is_off
from modeling_relnoise.hub.loading import load_encoder, loading
from modeling_relnoise.hub.scripts import foreign_script
from modeling_relnoise.models.schema import InputError

logger = logging.getLogger(__name__)

WIDTH = 50
# As GloVe's, for which the recipes were made.
SPREAD = 0.6
# The rarer words, mostly names, would decide the directions that are kept.
COMMON_WORDS = 20_000
OFFLINE_ADVICE = "To go on without a download, add --entailment_model none, and --word_vectors none or a file."
_FILE_SUFFIXES = (".txt", ".vec", ".gz", ".bin", ".zip")


def load_word_vectors(
    name: AnyPath, texts: Sequence[str], width: int | None = None, encoder_width: int = WIDTH
) -> tuple[list[str], np.ndarray]:
    """Words and their vectors; none if `name` is "none", or an encoder that was made for another script.

    Unless a `width` is demanded, a file keeps its own, and an encoder's table is narrowed to `encoder_width`.
    """
    if Path(name).is_file():
        words, vectors = read_word_vectors(name)
        if width not in (None, vectors.shape[1]):
            raise InputError(f"word_size is {width}, but the word vectors are {vectors.shape[1]} wide")
        return words, vectors
    if is_off(name):
        return [], np.empty((0, width or WIDTH), np.float32)
    if Path(name).suffix in _FILE_SUFFIXES:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(name))
    width = width or encoder_width
    with loading(name, "word vectors", OFFLINE_ADVICE):
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        if script := foreign_script(tokenizer, texts):
            logger.info("%s was not made for %s text, so the words are learned from the data.", name, script)
            return [], np.empty((0, width), np.float32)
        table = load_encoder(str(name)).get_input_embeddings().weight.detach().numpy()
    ids = _whole_words(tokenizer)
    return list(ids), _narrowed(table[list(ids.values())], width)


def _whole_words(tokenizer: PreTrainedTokenizerFast) -> dict[str, int]:
    """The words that are one token, in the order of their ids."""
    pieces = tokenizer.backend_tokenizer.decode_batch([[each] for each in range(len(tokenizer))])
    words = [word for word in dict.fromkeys(map(str.strip, pieces)) if word]
    encoded = tokenizer.backend_tokenizer.encode_batch_fast([f" {word}" for word in words], add_special_tokens=False)
    ids = {word: each.ids[0] for word, each in zip(words, encoded, strict=True) if len(each) == 1}
    return {word: ids[word] for word in sorted(ids, key=ids.__getitem__) if ids[word] != tokenizer.unk_token_id}


def _narrowed(vectors: np.ndarray, width: int) -> np.ndarray:
    """Their principal components, with zeros beyond those that they have."""
    centred = vectors - vectors.mean(axis=0)
    common = centred[:COMMON_WORDS].astype(np.float64)
    directions = np.linalg.eigh(common.T @ common).eigenvectors[:, ::-1][:, :width]
    # A direction's sign is arbitrary, and every machine of a run must pick the same.
    narrow = centred @ (directions * np.sign(directions.sum(axis=0))).astype(np.float32)
    return np.pad(narrow * (SPREAD / narrow.std()), ((0, 0), (0, width - narrow.shape[1])))
