"""Where a new model's words come from: a Hub encoder, a table of vectors, or the training text alone.

A word that only the training text has is listed by its hash bucket, never spelled out, so a shared model names none.
"""

import string
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from tokenizers import Tokenizer
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from modeling_relnoise.data.words import common_words, with_brackets, word_tokenizer
from modeling_relnoise.hub.loading import load_encoder, loading
from modeling_relnoise.models.base_model import RelNoisePreTrainedModel
from modeling_relnoise.models.schema import InputError
from modeling_relnoise.models.tokens import UNKNOWN, bucket_of

# Without vectors, this many of the commonest words are learned from scratch.
LEARNED_WORDS = 20_000
LEARNING_FROM_SCRATCH = {"word_rate": 10.0, "word_dropout": 0.15}
# Enough that the learned words seldom share one, and so few that thousands of account numbers do.
HASH_BUCKETS = 2**18


class Vocabulary(NamedTuple):
    """A tokenizer, with the config's settings and the embedder's weights that go with it."""

    tokenizer: PreTrainedTokenizerFast
    settings: dict[str, Any]
    weights: dict[str, torch.Tensor]
    hash_buckets: int = 0
    from_scratch: bool = False


def of_backbone(name: str) -> Vocabulary:
    with loading(name, "an encoder"):
        encoder = load_encoder(name)
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    frame = tokenizer("")["input_ids"]
    blank = tokenizer.unk_token_id if tokenizer.mask_token_id is None else tokenizer.mask_token_id
    if len(frame) != 2 or blank is None or encoder.config.is_encoder_decoder:
        raise InputError(f"{name} is not an encoder like BERT, which frames a sentence with two special tokens")
    settings = {
        "backbone": encoder.config.to_dict() | {"_name_or_path": ""},
        "special_tokens": {"start": frame[0], "end": frame[1], "blank": blank},
        "vocab_size": encoder.get_input_embeddings().num_embeddings,
        # The Trainer would copy these itself, with a warning.
        **{key: getattr(tokenizer, key) for key in ("pad_token_id", "bos_token_id", "eos_token_id")},
    }
    return Vocabulary(reading_brackets(tokenizer), settings, encoder.state_dict(prefix="backbone."))


def reading_brackets(tokenizer: PreTrainedTokenizerFast) -> PreTrainedTokenizerFast:
    """A copy of the generic class: a model's own class would build its normaliser afresh at each load."""
    backend = with_brackets(Tokenizer.from_str(tokenizer.backend_tokenizer.to_str()))
    return PreTrainedTokenizerFast(tokenizer_object=backend, **tokenizer.special_tokens_map)


def of_saved_model(saved: RelNoisePreTrainedModel, texts: Sequence[str]) -> Vocabulary:
    """Its words as it has learned them, and the new words of the texts."""
    config, tokenizer = saved.config, saved.predictor().processor.tokenizer
    if config.backbone:
        return Vocabulary(tokenizer, {}, {})
    # They come in another order in every process, and all must give a word the same id.
    ids = dict(sorted(tokenizer.get_vocab().items(), key=lambda word: word[1]))
    vectors = saved.embedder.weight.detach().cpu().numpy()[list(ids.values())]
    learns_all = config.trainable_words >= min(config.vocab_size, LEARNED_WORDS)
    return _of_listed(list(ids), vectors, texts, learns_all)


def of_vectors(words: list[str], vectors: np.ndarray, texts: Sequence[str]) -> Vocabulary:
    normalise = word_tokenizer().normalizer.normalize_str
    return _of_listed([normalise(word).strip() for word in words], vectors, texts)


def _of_listed(listed: list[str], vectors: np.ndarray, texts: Sequence[str], learns_all: bool = False) -> Vocabulary:
    """The words of the texts, commonest first, and then every other listed word."""
    rows: dict[str, int] = {}
    for row, word in enumerate(listed):
        rows.setdefault(word, row)
    public = rows.keys() | set(string.punctuation)
    common = [word if word in public else bucket_of(word, HASH_BUCKETS) for word in common_words(texts)]
    surplus = set([word for word in dict.fromkeys(common) if word not in rows][LEARNED_WORDS:])
    words = [word for word in dict.fromkeys([UNKNOWN, *common, *rows]) if word not in surplus]

    table = torch.randn(len(words), vectors.shape[1]) * (float(vectors.std()) if rows else 0.3)
    table[0] = 0
    table[[word in rows for word in words]] = torch.from_numpy(vectors[[rows[word] for word in words if word in rows]])

    settings: dict[str, Any] = {"vocab_size": len(words), "word_size": table.shape[1]}
    from_scratch = not rows or sum(word in rows for word in common) < len(common) / 2
    if learns_all:
        settings["trainable_words"] = min(len(words), LEARNED_WORDS)
    elif from_scratch:
        settings |= {"trainable_words": min(len(set(common)) + 1, LEARNED_WORDS), **LEARNING_FROM_SCRATCH}
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=word_tokenizer(words))
    return Vocabulary(tokenizer, settings, {"vectors": table}, HASH_BUCKETS, from_scratch)
