"""Tokenised text as flat arrays, and the word tokenizer."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, trainers

from .arrays import distinct, offsets_of

UNKNOWN, UNKNOWN_ID = "[UNK]", 0
CHARACTER_BUCKETS = 1024
SPELLING_LENGTH = 12
TEXTS_AT_ONCE = 8192

# Clitics are cut as GloVe's corpus cuts them, so that "don't" and "do n't" are the same two tokens. Every other
# mark is a token of its own, whether or not spaces surround it.
TOKEN = r"(?:[a-z]\.){2,}|\w+?(?=n't\b)|n't\b|'(?:s|re|ve|ll|d|m)\b|\w+|\S"


def word_tokenizer(words: Iterable[str] = ()) -> Tokenizer:
    """Lower-cases, drops accents, and splits words, marks and Chinese characters. Ids follow the order of `words`."""
    vocabulary = {word: index for index, word in enumerate(dict.fromkeys(chain([UNKNOWN], words)))}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, UNKNOWN))
    quotes = [normalizers.Replace(Regex("''|``|[“”]"), '"'), normalizers.Replace("’", "'")]
    # Treebank tokenisation, as in TACRED, spells brackets out.
    brackets = [normalizers.Replace("-lrb-", "("), normalizers.Replace("-rrb-", ")")]
    tokenizer.normalizer = normalizers.Sequence([normalizers.BertNormalizer(), *quotes, *brackets])
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(TOKEN), "removed", invert=True)
    return tokenizer


def common_words(texts: Iterable[str], min_count: int = 2) -> list[str]:
    """The words of the texts, commonest first."""
    tokenizer = word_tokenizer()
    trainer = trainers.WordLevelTrainer(vocab_size=2**31, min_frequency=min_count, show_progress=False)
    tokenizer.train_from_iterator(texts, trainer)
    vocabulary = tokenizer.get_vocab()
    return sorted(vocabulary, key=vocabulary.__getitem__)


@dataclass(frozen=True)
class Tokens:
    """The tokens of many texts, end to end. `starts` and `ends` count characters of the texts, also end to end."""

    texts: Sequence[str]
    ids: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    token_offsets: np.ndarray
    character_offsets: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str], tokenizer: Tokenizer) -> "Tokens":
        ids, spans = [np.empty(0, np.int32)], [np.empty(0, np.int32)]
        lengths: list[int] = []
        for first in range(0, len(texts), TEXTS_AT_ONCE):
            encodings = tokenizer.encode_batch(texts[first : first + TEXTS_AT_ONCE], add_special_tokens=False)
            lengths += map(len, encodings)
            ids.append(np.fromiter(chain.from_iterable(each.ids for each in encodings), np.int32))
            pairs = chain.from_iterable(each.offsets for each in encodings)
            spans.append(np.fromiter(chain.from_iterable(pairs), np.int32))
        character_offsets = offsets_of(np.fromiter(map(len, texts), np.int64))
        shifts = np.repeat(character_offsets[:-1].astype(np.min_scalar_type(-character_offsets[-1] - 1)), lengths)
        starts, ends = (np.concatenate([part[side::2] for part in spans]) + shifts for side in (0, 1))
        return cls(texts, np.concatenate(ids), starts, ends, offsets_of(np.array(lengths)), character_offsets)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.token_offsets)

    def covering(self, texts: np.ndarray, spans: np.ndarray) -> np.ndarray:
        """The tokens that overlap each span of characters. A span that overlaps none takes the nearest."""
        starts, ends = (spans + self.character_offsets[texts, None]).astype(self.starts.dtype).T
        first = np.searchsorted(self.ends, starts, side="right").clip(max=self.token_offsets[texts + 1] - 1)
        return np.stack([first, np.maximum(np.searchsorted(self.starts, ends), first + 1)], axis=1)

    @cached_property
    def spellings(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct tokens as written, as character ids cut or padded with 0 to one length, and each token's row."""
        code_points = np.frombuffer("".join(self.texts).encode("utf-32-le"), np.uint32)
        buckets = (code_points % (CHARACTER_BUCKETS - 1) + 1).astype(np.int16)
        places = np.arange(SPELLING_LENGTH, dtype=self.starts.dtype) + self.starts[:, None]
        spelled = buckets.take(places, mode="clip") * (places < self.ends[:, None])
        first, rows = distinct(*spelled.view(np.int64).T)
        return spelled[first], rows
