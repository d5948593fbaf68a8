"""The input of the models that classify a given pair."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedTokenizerFast

from .arrays import ranges
from .columns import Columns
from .examples import Examples
from .processing import Batch, RelNoiseProcessor, tensors
from .schema import Record, Wording


class PairProcessor(RelNoiseProcessor):
    """Cuts a window for each pair: both entities, the words between, and up to `context_tokens` on either side.

    To fit `max_length` it gives up context first, then the middle of the words between. It never cuts an entity.

    Args:
        tokenizer, relations, entity_types, multi_label, hash_buckets, class_names, negative_label, templates: as for
            `RelNoiseProcessor`.
        context_tokens: tokens kept on either side of the entities.
        max_length: tokens kept in all.

    Example:
        >>> texts = ["Ada was born in Leeds.", "Bo left York."]
        >>> spans = [[(0, 3), (16, 21)], [(0, 2), (8, 12)]]
        >>> processor(texts, entity_spans=spans, return_tensors="pt")["attention_mask"].tolist()
        [[1, 1, 1, 1, 1, 1], [1, 1, 1, 1, 0, 0]]
    """

    settings: ClassVar = ("context_tokens", "max_length")

    def __init__(
        self,
        tokenizer: PreTrainedTokenizerFast,
        relations: list[str],
        entity_types: list[str],
        context_tokens: int = 15,
        max_length: int = 128,
        multi_label: bool = True,
        hash_buckets: int = 0,
        class_names: list[str] | None = None,
        negative_label: str | None = None,
        templates: dict[str, Wording] | None = None,
    ) -> None:
        super().__init__(
            tokenizer, relations, entity_types, multi_label, hash_buckets, class_names, negative_label, templates
        )
        self.context_tokens = context_tokens
        self.max_length = max_length

    def features(self, records: list[Record]) -> dict[str, list]:
        corpus = self.prepare(Columns.of(records))
        examples = corpus.in_record_order
        batch = self.batch(corpus, examples)
        windows = [window.tolist() for window in batch["input_ids"].split(batch["lengths"].tolist())]
        features = {
            "input_ids": windows,
            "attention_mask": [[1] * len(window) for window in windows],
            "spans": batch["spans"].tolist(),
            "entity_types": batch["entity_types"].tolist(),
        }
        return features | {name: labels.tolist() for name, labels in self.labels(corpus, examples).items()}

    def collate(self, features: Mapping[str, list], length: int = 0) -> Batch:
        windows = [torch.as_tensor(window) for window in features["input_ids"]]
        masks = [torch.as_tensor(mask) for mask in features["attention_mask"]]
        batch = {
            "spans": torch.from_numpy(np.array(features["spans"], np.int64).reshape(-1, 2, 2)),
            "entity_types": torch.from_numpy(np.array(features["entity_types"], np.int64).reshape(-1, 2)),
        }
        for name, rows in (("input_ids", windows), ("attention_mask", masks)):
            # The spare row sets the least width, and lets a batch have no pairs.
            batch[name] = pad_sequence([*rows, torch.zeros(length, dtype=torch.int64)], batch_first=True)[:-1]
        if "labels" in features:
            batch["labels"] = torch.from_numpy(np.array(features["labels"]))
        return batch

    def lengths(self, corpus: Examples, units: np.ndarray) -> np.ndarray:
        start, cut_start, cut_end, end = self._windows(corpus, units)
        return cut_start - start + end - cut_end

    def batch(self, corpus: Examples, units: np.ndarray) -> Batch:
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

    def _windows(self, corpus: Examples, examples: np.ndarray) -> tuple[np.ndarray, ...]:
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
        start = np.maximum(first - context, offsets[sentences])
        end = np.minimum(last + context, offsets[sentences + 1])
        return start, cut_start, cut_start + cut, end
