"""The task of finding entities and the relations between them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
import torch

from .arrays import owners
from .classifier import probabilities
from .columns import Categorical, Columns
from .constraints import said_once
from .examples import Examples
from .joint_processing import JointProcessor
from .mentions import Span, overlap
from .prediction import Prediction, Predictor, describe_entity, describe_triple


class JointPredictor(Predictor):
    """Scores a record's own entities or, if it has none, those that the model finds."""

    needs_entities: ClassVar = False
    processor: JointProcessor

    def prepare(self, columns: Columns) -> Examples:
        return self.processor.prepare(self._with_types(columns))

    def extract(self, corpus: Examples, threshold: float, sentences: np.ndarray | None = None) -> list[Prediction]:
        """The model's own entities and triples for each record, whatever entities it has; or only for `sentences`."""
        found: list[Prediction] = [{"entities": [], "triples": []} for _ in range(len(corpus.tokens.texts))]
        units = self.processor.units(corpus)
        with self._inference():
            for part in self._parts(corpus, units if sentences is None else np.intersect1d(units, sentences)):
                self._extract_batch(corpus, part, threshold, found)
        if symmetric := self.processor.symmetric:
            found = [each | {"triples": said_once(each["triples"], symmetric)} for each in found]
        return [found[sentence] for sentence in corpus.record_sentences]

    def _extract_batch(self, corpus: Examples, part: np.ndarray, threshold: float, found: Sequence[Prediction]) -> None:
        tokens, types = corpus.tokens, [None, *self.config.entity_types]
        batch = self._on_device(self.processor.text_batch(corpus, part))
        spans, type_ids, confidences, pairs, logits = (values.cpu() for values in self.model.extract(**batch))
        first, last = self.processor.places(corpus, part)[spans.numpy() - [0, 1]].T
        sentences = np.searchsorted(tokens.token_offsets, first, side="right") - 1
        starts = (tokens.starts[first] - tokens.character_offsets[sentences]).tolist()
        ends = (tokens.ends[last] - tokens.character_offsets[sentences]).tolist()
        entities = []
        for sentence, start, end, kind in zip(sentences, starts, ends, type_ids.tolist(), strict=True):
            entities.append(describe_entity(tokens.texts[sentence], start, end, types[kind]))
            found[sentence]["entities"].append(entities[-1])
        logits = self.within_types(self.model.calibrated(logits).float().numpy(), type_ids[pairs].numpy())
        pair_entities = pairs.tolist()

        def pair_in_text(pair: int) -> tuple[str, Span, Span]:
            head, tail = pair_entities[pair]
            return tokens.texts[sentences[head]], (starts[head], ends[head]), (starts[tail], ends[tail])

        if self.verifier:
            # Among all the pairs of the entities that it found, what a checker would add is mostly wrong.
            logits = np.minimum(logits, self.verifier(logits, pair_in_text))
        # A triple is wrong if either entity is.
        sureness = confidences[pairs].float().prod(dim=1, keepdim=True)
        scores = probabilities(torch.from_numpy(logits), self.config.multi_label) * sureness
        for pair, relation, score in self._decisions(scores.numpy(), threshold):
            head, tail = pair_entities[pair]
            found[sentences[head]]["triples"].append(describe_triple(entities[head], relation, entities[tail], score))

    def _predictions(self, columns: Columns, threshold: float) -> Iterator[Prediction]:
        columns = self._with_types(columns)
        corpus, bare = self.processor.prepare(columns), columns.entity_counts == 0
        found = self.extract(corpus, threshold, corpus.record_sentences[bare])
        if bare.all():
            return iter(found)
        scores = self.scores(corpus, np.unique(corpus.sentences))
        given = self._describe(columns, corpus, scores, threshold, singly=np.zeros_like(bare))
        return (own if is_bare else scored for is_bare, own, scored in zip(bare, found, given, strict=True))

    def _with_types(self, columns: Columns) -> Columns:
        """The model relies on types, so an entity without one takes that of the entity that it finds there."""
        if not self.config.entity_types or None not in columns.types.values:
            return columns
        types = [columns.types.values[code] for code in columns.types.codes]
        found = self.extract(self.processor.prepare(columns), threshold=1)
        for index, (record, span) in enumerate(zip(owners(columns.entity_counts), columns.spans.tolist(), strict=True)):
            there = (each["type"] for each in found[record]["entities"] if overlap((each["start"], each["end"]), span))
            types[index] = types[index] or next(there, None)
        return replace(columns, types=Categorical.of(types))
