"""Tokenised text as flat arrays."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from typing import NamedTuple
from zlib import crc32

import numpy as np
from tokenizers import Tokenizer, models

from .arrays import distinct, number_values, offsets_of, owners, ranges

UNKNOWN, UNKNOWN_ID = "[UNK]", 0
CHARACTER_BUCKETS = 1024
SPELLING_LENGTH = 12
TEXTS_AT_ONCE = 32_768
# Fewer texts repeat too few words for `encode_by_word` to pay.
MANY_TEXTS = 16


def bucket_of(word: str, buckets: int) -> str:
    """The name under which a vocabulary lists a word that it may not spell out. Endless words share each name."""
    return f"[{crc32(word.encode()) % buckets:X}]"


class Encoded(NamedTuple):
    """Some texts' tokens. `spans` counts characters of the texts laid end to end."""

    ids: np.ndarray
    spans: np.ndarray
    lengths: np.ndarray


def encode(texts: Sequence[str], tokenizer: Tokenizer, buckets: int = 0) -> Encoded:
    """With `buckets`, a word that the tokenizer does not list is looked up again by its bucket."""
    encodings = tokenizer.encode_batch(texts, add_special_tokens=False)
    lengths = _lengths(encodings)
    ids = np.fromiter(chain.from_iterable(each.ids for each in encodings), np.int32)
    spans = np.fromiter(chain.from_iterable(chain.from_iterable(each.offsets for each in encodings)), np.int64)
    spans = spans.reshape(-1, 2) + offsets_of(_lengths(texts))[owners(lengths), None]
    if buckets:
        unknown, joined = ids == UNKNOWN_ID, "".join(texts)
        ids[unknown] = [_bucket_id(joined[start:end], tokenizer, buckets) for start, end in spans[unknown].tolist()]
    return Encoded(ids, spans, lengths)


def _bucket_id(written: str, tokenizer: Tokenizer, buckets: int) -> int:
    plain = written.isascii() and written.isalnum()
    word = written.lower() if plain else tokenizer.normalizer.normalize_str(written).strip()
    return tokenizer.token_to_id(bucket_of(word, buckets)) or UNKNOWN_ID


def encode_by_word(texts: Sequence[str], tokenizer: Tokenizer, buckets: int = 0) -> Encoded:
    """`encode` for the word tokenizer, which never looks across a space: each distinct word is tokenised once."""
    spellings, words = number_values(" ".join(texts).split(" "))
    listed = encode([" ".join(spellings)], tokenizer, buckets)
    widths = _lengths(spellings) + 1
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
    def of(cls, texts: Sequence[str], tokenizer: Tokenizer, buckets: int = 0) -> "Tokens":
        by_word = len(texts) >= MANY_TEXTS and isinstance(tokenizer.model, models.WordLevel)
        ids, spans, lengths = (encode_by_word if by_word else encode)(texts, tokenizer, buckets)
        return cls(texts, ids, spans[:, 0], spans[:, 1], offsets_of(lengths), offsets_of(_lengths(texts)))

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.token_offsets)

    def covering(self, texts: np.ndarray, spans: np.ndarray) -> np.ndarray:
        """The tokens that overlap each span of characters. A span that overlaps none takes the nearest."""
        starts, ends = (spans + self.character_offsets[texts, None]).T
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


def tokenised(
    texts: Sequence[str],
    sentences: np.ndarray,
    spans: np.ndarray,
    tokenizer: Tokenizer,
    buckets: int = 0,
    with_places: bool = False,
) -> tuple[Tokens, np.ndarray]:
    """The tokens of any number of texts, and those that cover each span. The spans' `sentences` must ascend.

    `starts` and `ends` would be two thirds of the tokens' memory, and stay empty unless `with_places` is set.
    """
    character_offsets = offsets_of(_lengths(texts))
    place = np.int32 if character_offsets[-1] < 2**31 else np.int64
    token_offsets, covering = np.zeros_like(character_offsets), np.empty(spans.shape, np.int64)
    # These grow in place, where joining parts would hold a large corpus twice.
    ids, starts, ends = bytearray(), bytearray(), bytearray()
    for first, part in zip(count(0, TEXTS_AT_ONCE), in_parts(texts)):
        tokens, last = Tokens.of(part, tokenizer, buckets), first + len(part)
        own = slice(*np.searchsorted(sentences, np.array([first, last], sentences.dtype)))
        covering[own] = tokens.covering(sentences[own] - first, spans[own]) + token_offsets[first]
        token_offsets[first : last + 1] = tokens.token_offsets + token_offsets[first]
        ids += tokens.ids.tobytes()
        if with_places:
            starts += (tokens.starts + character_offsets[first]).astype(place).tobytes()
            ends += (tokens.ends + character_offsets[first]).astype(place).tobytes()
    arrays = np.frombuffer(ids, np.int32), np.frombuffer(starts, place), np.frombuffer(ends, place)
    return Tokens(texts, *arrays, token_offsets, character_offsets), covering


def untokenised(texts: Sequence[str], sentences: np.ndarray, spans: np.ndarray) -> tuple[Tokens, np.ndarray]:
    """In place of `tokenised`, for work that reads no words: each character stands for a token, and has no id."""
    offsets, none = offsets_of(_lengths(texts)), np.empty(0, np.int32)
    return Tokens(texts, none, none, none, offsets, offsets), spans + offsets[sentences, None]


def in_parts(texts: Sequence[str], every: int = 1) -> Iterator[Sequence[str]]:
    return (texts[first : first + TEXTS_AT_ONCE] for first in range(0, len(texts), every * TEXTS_AT_ONCE))


def _lengths(items: Iterable[Sized]) -> np.ndarray:
    return np.fromiter(map(len, items), np.int64)
