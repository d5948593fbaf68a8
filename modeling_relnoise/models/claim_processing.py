"""The input of the entailment model."""

from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np
import torch

from .claims import Claim, claims_of, swapped
from .columns import Columns
from .examples import Examples
from .processing import Batch, RelNoiseProcessor, rows_of
from .schema import Record, Wording

# No excerpt with its hypothesis comes near this, unless a name is a whole paragraph.
MAX_CLAIM_TOKENS = 256


def sentences_for(wording: Wording) -> list[str]:
    templates = wording.get("templates", [])
    return list(dict.fromkeys([*templates, *map(swapped, templates)])) if wording.get("symmetric") else templates


class EntailmentProcessor(RelNoiseProcessor):
    """Puts each relation that a pair's types allow as a claim: an excerpt of the sentence, and a filled template.

    Args:
        tokenizer, relations, entity_types, multi_label, hash_buckets, class_names, negative_label, templates: as for
            `RelNoiseProcessor`.

    Example:
        >>> templates = {"born_in": {"templates": ["{head} was born in {tail}."]}}
        >>> claims = EntailmentProcessor(processor.tokenizer, ["NA", "born_in"], [], templates=templates)
        >>> claims("Ada left York.", entity_spans=[(0, 3), (9, 13)], return_tensors="pt")["claims"].tolist()
        [[0, 1]]
    """

    def collate(self, features: Mapping[str, list], length: int = 0) -> Batch:
        corpus = self.prepare(Columns.of(cast(list[Record], rows_of(features))))
        return self.batch(corpus, corpus.in_record_order) | self.labels(corpus, corpus.in_record_order)

    def lengths(self, corpus: Examples, units: np.ndarray) -> np.ndarray:
        characters = corpus.mentions.characters[corpus.pairs[units]]
        return np.ptp(characters.reshape(-1, 4), axis=1).clip(max=100) + np.diff(characters).sum(axis=(1, 2))

    def batch(self, corpus: Examples, units: np.ndarray, asked: np.ndarray | None = None) -> Batch:
        """`asked`, an [example, relation] mask, narrows the claims to fewer than the types allow."""
        claims, cells = self.claims(corpus, units, asked)
        types = torch.from_numpy(corpus.mentions.types[corpus.pairs[units]])
        return self.padded(self.encode(claims)) | {"claims": torch.from_numpy(cells), "entity_types": types}

    def allowed(self, corpus: Examples, examples: np.ndarray) -> np.ndarray:
        """[example, relation]: the relations that have a template, and that the types allow."""
        worded = [bool(self.templates.get(relation, {}).get("templates")) for relation in self.relations]
        return self.possible(corpus.mentions.types[corpus.pairs[examples]]) & worded

    def claims(
        self, corpus: Examples, examples: np.ndarray, asked: np.ndarray | None = None
    ) -> tuple[list[Claim], np.ndarray]:
        """The claims, and for each its place among the examples and its relation."""
        allowed = self.allowed(corpus, examples)
        sentences = [sentences_for(self.templates.get(relation, {})) for relation in self.relations]
        claims, cells = [], []
        for place, wanted in enumerate(allowed if asked is None else allowed & asked):
            listed = [(template, column) for column in np.flatnonzero(wanted) for template in sentences[column]]
            if listed:
                claims += claims_of(*corpus.pair_in_text(examples[place]), [template for template, _ in listed])
                cells += [(place, column) for _, column in listed]
        return claims, np.array(cells, np.int64).reshape(-1, 2)

    def encode(self, claims: Sequence[Claim]) -> list[dict[str, list[int]]]:
        if not claims:
            return []
        premises, hypotheses = map(list, zip(*claims, strict=True))
        longest = min(MAX_CLAIM_TOKENS, self.tokenizer.model_max_length)
        # A "</s>" in a user's sentence is text, not a separator.
        encoded = self.tokenizer(premises, hypotheses, truncation=True, max_length=longest, split_special_tokens=True)
        return rows_of(encoded)

    def padded(self, encoded: Sequence[Mapping[str, list[int]]]) -> Batch:
        width = max((len(row["input_ids"]) for row in encoded), default=0)
        batch = {}
        for name in encoded[0] if encoded else ("input_ids", "attention_mask"):
            filler = self.tokenizer.pad_token_id if name == "input_ids" else 0
            rows = [row[name] + [filler] * (width - len(row[name])) for row in encoded]
            batch[name] = torch.from_numpy(np.array(rows, np.int64).reshape(len(rows), width))
        return batch
