"""Tokenised text as flat arrays, and the word tokenizer."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

from .arrays import distinct, number_values, offsets_of, owners, ranges

UNKNOWN, UNKNOWN_ID = "[UNK]", 0
CHARACTER_BUCKETS = 1024
SPELLING_LENGTH = 12
TEXTS_AT_ONCE = 8192
# Fewer texts repeat too few words for `encode_by_word` to pay.
MANY_TEXTS = 16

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


def common_words(texts: Sequence[str], min_count: int = 2) -> list[str]:
    """The words of the texts, commonest first."""
    tokenizer, written, counts = word_tokenizer(), Counter[str](), Counter[str]()
    for part in _in_parts(texts):
        written.update(" ".join(part).split(" "))
    normalise, split = tokenizer.normalizer.normalize_str, tokenizer.pre_tokenizer.pre_tokenize_str
    for text, times in written.items():
        for word, _ in split(normalise(text)):
            counts[word] += times
    return sorted((word for word in counts if counts[word] >= min_count), key=lambda word: (-counts[word], word))


class Encoded(NamedTuple):
    """Some texts' tokens. `spans` counts characters of the texts laid end to end."""

    ids: np.ndarray
    spans: np.ndarray
    lengths: np.ndarray


def encode(texts: Sequence[str], tokenizer: Tokenizer) -> Encoded:
    encodings = tokenizer.encode_batch(texts, add_special_tokens=False)
    lengths = _lengths(encodings)
    ids = np.fromiter(chain.from_iterable(each.ids for each in encodings), np.int32)
    spans = np.fromiter(chain.from_iterable(chain.from_iterable(each.offsets for each in encodings)), np.int64)
    return Encoded(ids, spans.reshape(-1, 2) + offsets_of(_lengths(texts))[owners(lengths), None], lengths)


def encode_by_word(texts: Sequence[str], tokenizer: Tokenizer) -> Encoded:
    """`encode` for the word tokenizer, which never looks across a space: each distinct word is tokenised once."""
    spellings, words = number_values(" ".join(texts).split(" "))
    listed, widths = encode([" ".join(spellings)], tokenizer), _lengths(spellings) + 1
    listed_starts = offsets_of(widths)
    first_tokens = np.searchsorted(listed.spans[:, 0], listed_starts)
    token_counts = np.diff(first_tokens)[words]
    tokens = ranges(first_tokens[words], token_counts)

    word_counts = np.array([text.count(" ") + 1 for text in texts])
    # The spaces that joined the texts are no part of them.
    moves = offsets_of(widths[words])[:-1] - owners(word_counts) - listed_starts[words]
    spans = listed.spans.take(tokens, axis=0) + np.repeat(moves, token_counts)[:, None]
    return Encoded(listed.ids[tokens], spans, np.diff(offsets_of(token_counts)[offsets_of(word_counts)]))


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
        by_word = len(texts) >= MANY_TEXTS and isinstance(tokenizer.model, models.WordLevel)
        character_offsets = offsets_of(_lengths(texts))
        place = np.int32 if character_offsets[-1] < 2**31 else np.int64
        # These grow in place, where joining parts would hold a large corpus twice.
        ids, starts, ends, lengths = (bytearray() for _ in range(4))
        for part, shift in zip(_in_parts(texts), character_offsets[::TEXTS_AT_ONCE], strict=False):
            encoded = (encode_by_word if by_word else encode)(part, tokenizer)
            spans = (encoded.spans + shift).astype(place)
            ids += encoded.ids.tobytes()
            starts += spans[:, 0].tobytes()
            ends += spans[:, 1].tobytes()
            lengths += encoded.lengths.tobytes()
        arrays = np.frombuffer(ids, np.int32), np.frombuffer(starts, place), np.frombuffer(ends, place)
        return cls(texts, *arrays, offsets_of(np.frombuffer(lengths, np.int64)), character_offsets)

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


def _in_parts(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    return (texts[first : first + TEXTS_AT_ONCE] for first in range(0, len(texts), TEXTS_AT_ONCE))


def _lengths(items: Iterable[Sized]) -> np.ndarray:
    return np.fromiter(map(len, items), np.int64)
