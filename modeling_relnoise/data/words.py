"""What counts as a word, and the commonest words of a text."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

from modeling_relnoise.models.claims import BRACKETS
from modeling_relnoise.models.tokens import UNKNOWN, in_parts

# Clitics are cut as GloVe's corpus cuts them, so that "don't" and "do n't" are the same two tokens. Every other
# mark is a token of its own, whether or not spaces surround it.
TOKEN = r"(?:[a-z]\.){2,}|\w+?(?=n't\b)|n't\b|'(?:s|re|ve|ll|d|m)\b|\w+|\S"
# A sample of this many texts shows the common words of any more.
MOST_TEXTS = 1_000_000


def word_tokenizer(words: Iterable[str] = ()) -> Tokenizer:
    """Lower-cases, drops accents, and splits words, marks and Chinese characters. Ids follow the order of `words`."""
    vocabulary = {word: index for index, word in enumerate(dict.fromkeys(chain([UNKNOWN], words)))}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, UNKNOWN))
    quotes = [normalizers.Replace(Regex("''|``|[“”]"), '"'), normalizers.Replace("’", "'")]
    tokenizer.normalizer = normalizers.Sequence([normalizers.BertNormalizer(), *quotes])
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(TOKEN), "removed", invert=True)
    return with_brackets(tokenizer)


def with_brackets(tokenizer: Tokenizer) -> Tokenizer:
    """Makes the tokenizer read `-LRB-` and its kin as the brackets that they stand for."""
    steps = [normalizers.Replace(Regex(f"(?i)-{name}-"), bracket) for name, bracket in BRACKETS.items()]
    own = [] if tokenizer.normalizer is None else [tokenizer.normalizer]
    tokenizer.normalizer = normalizers.Sequence([*steps, *own])
    return tokenizer


def common_words(texts: Sequence[str], min_count: int = 2) -> list[str]:
    """The words of the texts, commonest first."""
    tokenizer, written, counts = word_tokenizer(), Counter[str](), Counter[str]()
    for part in in_parts(texts, every=len(texts) // MOST_TEXTS + 1):
        written.update(" ".join(part).split(" "))
    normalise, split = tokenizer.normalizer.normalize_str, tokenizer.pre_tokenizer.pre_tokenize_str
    for text, times in written.items():
        for word, _ in split(normalise(text)):
            counts[word] += times
    return sorted((word for word in counts if counts[word] >= min_count), key=lambda word: (-counts[word], word))
