"""The only way from text to tensors, in training and in use."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast, ProcessorMixin

from .arrays import offsets_of, ranges
from .corpus import UNLABELLED, Columns, Corpus
from .schema import InputError, Record
from .sharing import shipped
from .tokens import Tokens

Batch = dict[str, torch.Tensor]

# The joint model's attention graphs grow with the square of a sentence's length.
MAX_SENTENCE_TOKENS = 2000


def tensors(**arrays: np.ndarray) -> Batch:
    return {name: torch.from_numpy(array.astype(np.int64, copy=False)) for name, array in arrays.items()}


class RelNoiseProcessor(ProcessorMixin):
    """Turns records into a `Corpus`, and units of a corpus into a batch. Calling it does both, as a data collator."""

    def __init__(self, tokenizer: PreTrainedTokenizerFast, relations: list[str], entity_types: list[str]) -> None:
        super().__init__(tokenizer)
        self.relations = relations
        self.entity_types = entity_types

    def __call__(self, records: Sequence[Record]) -> Batch:
        """A batch of all the records' distinct pairs, with `labels` if they all have them."""
        if not all("text" in record for record in records):
            raise InputError("the records have no text; a stock Trainer needs remove_unused_columns=False")
        corpus = self.corpus(Columns.of(records))
        batch = self.batch(corpus, self.units(corpus))
        if UNLABELLED not in corpus.rows.labels:
            batch["labels"] = torch.from_numpy(corpus.labels[:, : len(self.relations)]).float()
        return batch

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"auto_map": {"AutoProcessor": shipped(type(self).__name__)}}

    def corpus(self, columns: Columns) -> Corpus:
        backend: Tokenizer = self.tokenizer.backend_tokenizer
        # A Hub tokenizer may be saved with either switched on.
        backend.no_truncation()
        backend.no_padding()
        return Corpus.of(columns, Tokens.of(columns.texts.values, backend), self.relations, self.entity_types)

    def units(self, corpus: Corpus) -> np.ndarray:
        """What batches are made of: examples for a pair model, sentences for the joint model."""
        raise NotImplementedError

    def examples(self, corpus: Corpus, units: np.ndarray) -> np.ndarray:
        """The examples that a batch of these units scores, in order."""
        raise NotImplementedError

    def lengths(self, corpus: Corpus, units: np.ndarray) -> np.ndarray:
        """The number of tokens in each unit."""
        raise NotImplementedError

    def batch(self, corpus: Corpus, units: np.ndarray) -> Batch:
        raise NotImplementedError


class PairProcessor(RelNoiseProcessor):
    """Cuts a window for each pair: both entities, the words between, and up to `context_tokens` on either side.

    To fit `max_length` it gives up context first, then the middle of the words between. It never cuts an entity.
    """

    def __init__(
        self,
        tokenizer: PreTrainedTokenizerFast,
        relations: list[str],
        entity_types: list[str],
        context_tokens: int = 15,
        max_length: int = 128,
    ) -> None:
        super().__init__(tokenizer, relations, entity_types)
        self.context_tokens = context_tokens
        self.max_length = max_length

    def corpus(self, columns: Columns) -> Corpus:
        corpus, nowhere = super().corpus(columns), np.empty(0, np.int32)
        # Once the entities are placed, windows need only the ids, which are a third of the tokens' memory.
        return replace(corpus, tokens=replace(corpus.tokens, starts=nowhere, ends=nowhere))

    def units(self, corpus: Corpus) -> np.ndarray:
        return np.arange(len(corpus))

    def examples(self, corpus: Corpus, units: np.ndarray) -> np.ndarray:
        return units

    def lengths(self, corpus: Corpus, units: np.ndarray) -> np.ndarray:
        start, cut_start, cut_end, end = self._windows(corpus, units)
        return cut_start - start + end - cut_end

    def batch(self, corpus: Corpus, units: np.ndarray) -> Batch:
        start, cut_start, cut_end, end = self._windows(corpus, units)
        kept = np.stack([cut_start - start, end - cut_end], axis=1)
        mentions = corpus.pairs[units]
        spans = corpus.mentions.tokens[mentions]
        skipped = start[:, None] + (spans[:, :, 0] >= cut_end[:, None]) * (cut_end - cut_start)[:, None]
        return tensors(
            input_ids=corpus.tokens.ids[ranges(np.stack([start, cut_end], axis=1).ravel(), kept.ravel())],
            lengths=kept.sum(axis=1),
            spans=spans - skipped[:, :, None],
            entity_types=corpus.mentions.types[mentions],
        )

    def _windows(self, corpus: Corpus, examples: np.ndarray) -> tuple[np.ndarray, ...]:
        """Where each window starts, where the part cut from its middle starts and ends, and where it ends."""
        (head_start, tail_start), (head_end, tail_end) = corpus.mentions.tokens[corpus.pairs[examples]].T
        first, last = np.minimum(head_start, tail_start), np.maximum(head_end, tail_end)
        gap_start = np.minimum(head_end, tail_end)
        gap = np.maximum(np.maximum(head_start, tail_start) - gap_start, 0)
        spare = self.max_length - (last - first)
        context = np.minimum(np.maximum(spare // 2, 0), self.context_tokens)
        cut = np.minimum(np.maximum(-spare, 0), gap)
        cut_start = gap_start + (gap - cut) // 2
        sentences, offsets = corpus.sentences[examples], corpus.tokens.token_offsets
        start, end = np.maximum(first - context, offsets[sentences]), np.minimum(last + context, offsets[sentences + 1])
        return start, cut_start, cut_start + cut, end


class JointProcessor(RelNoiseProcessor):
    """Gives whole sentences, with their spellings, entities and BIO tags."""

    def units(self, corpus: Corpus) -> np.ndarray:
        lengths = corpus.tokens.lengths
        if lengths.max(initial=0) > MAX_SENTENCE_TOKENS:
            raise InputError(
                f"the text starting {corpus.tokens.texts[int(lengths.argmax())][:40]!r} has {lengths.max():,} tokens; "
                f"the joint model reads up to {MAX_SENTENCE_TOKENS:,}, so split it into sentences"
            )
        return np.flatnonzero(lengths)

    def examples(self, corpus: Corpus, units: np.ndarray) -> np.ndarray:
        return ranges(*_runs(corpus.sentences, units))

    def lengths(self, corpus: Corpus, units: np.ndarray) -> np.ndarray:
        return corpus.tokens.lengths[units]

    def places(self, corpus: Corpus, units: np.ndarray) -> np.ndarray:
        """Where in the corpus each token of the batch is."""
        return ranges(corpus.tokens.token_offsets[units], self.lengths(corpus, units))

    def text_batch(self, corpus: Corpus, units: np.ndarray) -> Batch:
        """The input of `JointModel.extract`."""
        places = self.places(corpus, units)
        spellings, spelling_of_token = corpus.tokens.spellings
        used, spelling_ids = np.unique(spelling_of_token[places], return_inverse=True)
        return tensors(
            input_ids=corpus.tokens.ids[places],
            lengths=self.lengths(corpus, units),
            spellings=spellings[used],
            spelling_ids=spelling_ids,
        )

    def batch(self, corpus: Corpus, units: np.ndarray) -> Batch:
        token_offsets = offsets_of(self.lengths(corpus, units))
        first_mentions, mention_counts = _runs(corpus.mentions.sentences, units)
        mentions = ranges(first_mentions, mention_counts)
        token_shifts = np.repeat(token_offsets[:-1] - corpus.tokens.token_offsets[units], mention_counts)
        spans, types = corpus.mentions.tokens[mentions] + token_shifts[:, None], corpus.mentions.types[mentions]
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
