"""The input of the joint model."""

from collections.abc import Mapping
from typing import ClassVar, cast

import numpy as np

from .arrays import offsets_of, ranges
from .columns import Columns
from .examples import Examples
from .processing import Batch, RelNoiseProcessor, rows_of, tensors
from .schema import InputError, Record

# The joint model's attention graphs grow with the square of a sentence's length.
MAX_SENTENCE_TOKENS = 2000


class JointProcessor(RelNoiseProcessor):
    """Gives whole sentences, with their spellings, entities and BIO tags.

    Args:
        tokenizer, relations, entity_types, multi_label, hash_buckets, class_names, negative_label, templates: as for
            `RelNoiseProcessor`.

    Example:
        >>> _, processor = build_model("joint", "train.jsonl")
        >>> processor("Ada was born in Leeds.", entity_spans=[(0, 3), (16, 21)], return_tensors="pt")["spans"].tolist()
        [[0, 1], [4, 5]]
    """

    reads_sentences: ClassVar = True

    def collate(self, features: Mapping[str, list], length: int = 0) -> Batch:
        corpus = self.prepare(Columns.of(cast(list[Record], rows_of(features))))
        batch, examples = self.batch(corpus, self.units(corpus)), corpus.in_record_order
        batch["pairs"] = batch["pairs"][examples]
        return batch | self.labels(corpus, examples)

    def units(self, corpus: Examples) -> np.ndarray:
        lengths = corpus.tokens.lengths
        if lengths.max(initial=0) > MAX_SENTENCE_TOKENS:
            raise InputError(
                f"the text starting {corpus.tokens.texts[int(lengths.argmax())][:40]!r} has {lengths.max():,} tokens; "
                f"the joint model reads up to {MAX_SENTENCE_TOKENS:,}, so split it into sentences"
            )
        return np.flatnonzero(lengths)

    def units_of(self, corpus: Examples, examples: np.ndarray) -> np.ndarray:
        return corpus.sentences[examples]

    def examples(self, corpus: Examples, units: np.ndarray) -> np.ndarray:
        return ranges(*_runs(corpus.sentences, units))

    def lengths(self, corpus: Examples, units: np.ndarray) -> np.ndarray:
        return corpus.tokens.lengths[units]

    def places(self, corpus: Examples, units: np.ndarray) -> np.ndarray:
        """Where in the corpus each token of the batch is."""
        return ranges(corpus.tokens.token_offsets[units], self.lengths(corpus, units))

    def text_batch(self, corpus: Examples, units: np.ndarray) -> Batch:
        """The input of the model's `extract`."""
        places = self.places(corpus, units)
        spellings, spelling_of_token = corpus.tokens.spellings
        used, spelling_ids = np.unique(spelling_of_token[places], return_inverse=True)
        return tensors(
            input_ids=corpus.tokens.ids[places],
            lengths=self.lengths(corpus, units),
            spellings=spellings[used],
            spelling_ids=spelling_ids,
        )

    def batch(self, corpus: Examples, units: np.ndarray) -> Batch:
        token_offsets = offsets_of(self.lengths(corpus, units))
        first_mentions, mention_counts = _runs(corpus.mentions.sentences, units)
        mentions = ranges(first_mentions, mention_counts)
        token_shifts = np.repeat(token_offsets[:-1] - corpus.tokens.token_offsets[units], mention_counts)
        spans = corpus.mentions.tokens[mentions] + token_shifts[:, None]
        types = corpus.mentions.types[mentions]
        first_examples, example_counts = _runs(corpus.sentences, units)
        mention_shifts = np.repeat(offsets_of(mention_counts)[:-1] - first_mentions, example_counts)
        return self.text_batch(corpus, units) | tensors(
            spans=spans,
            entity_types=types,
            pairs=corpus.pairs[ranges(first_examples, example_counts)] + mention_shifts[:, None],
            tags=_bio_tags(spans, types, token_offsets[-1]),
        )


def _runs(sorted_values: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    starts = np.searchsorted(sorted_values, wanted)
    return starts, np.searchsorted(sorted_values, wanted, side="right") - starts


def _bio_tags(spans: np.ndarray, types: np.ndarray, length: int) -> np.ndarray:
    """Tags cannot overlap, so of overlapping entities the earliest is tagged, and of those the longest."""
    order = np.lexsort((-spans[:, 1], spans[:, 0]))
    (starts, ends), types = spans[order].T, types[order]
    free = starts >= np.concatenate([[0], np.maximum.accumulate(ends)])[:-1]
    starts, ends, types = starts[free], ends[free], types[free]
    tags = np.zeros(length, np.int64)
    tags[ranges(starts, ends - starts)] = np.repeat(2 * types + 2, ends - starts)
    tags[starts] -= 1
    return tags
