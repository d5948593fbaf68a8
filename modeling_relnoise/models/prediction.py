"""From records to predictions: the one path behind the pipeline, the commands and evaluation."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import torch
from transformers import PreTrainedModel, logging

from .arrays import offsets_of
from .classifier import RULED_OUT, eligible_scores, pool_bags, probabilities
from .columns import Columns
from .constraints import said_once
from .examples import Examples
from .processing import Batch, RelNoiseProcessor
from .ragged import Ragged
from .schema import InputError, Record

logger = logging.get_logger(__name__)

Prediction = dict[str, Any]

# A CPU is quickest while a batch fits its cache; a GPU, when it is launched as seldom as possible.
CPU_BATCH_TOKENS = 8192
GPU_BATCH_TOKENS = 131_072


class Predictor:
    """The task of classifying given pairs. `model.predictor()` gives the one for a model's task."""

    needs_entities: ClassVar[bool] = True
    # Gives checked logits for final ones, and a function from a row of them to its sentence and spans.
    verifier: Callable[[np.ndarray, Callable], np.ndarray] | None = None

    def __init__(self, model: PreTrainedModel, processor: RelNoiseProcessor) -> None:
        self.model = model
        self.processor = processor
        self.config = model.config

    @property
    def is_slow(self) -> bool:
        """Whether it runs a Transformer."""
        return bool(self.config.backbone or self.verifier)

    def predict(self, records: Sequence[Record], threshold: float | None = None) -> list[Prediction]:
        """One prediction for each record: `relations` and `scores` for a single pair, else `entities` and `triples`."""
        return list(self.predict_columns(Columns.of(records), threshold))

    def predict_columns(self, columns: Columns, threshold: float | None = None) -> Iterator[Prediction]:
        """`predict` for records that are flat already, as a large file's are."""
        predictions = self._predictions(columns, self.config.threshold if threshold is None else threshold)
        return self._marked(predictions)

    def classify(self, bags: Sequence[Sequence[Record]], threshold: float | None = None) -> list[Prediction]:
        """`relations` and `scores` for each bag of single-pair records."""
        corpus = self.prepare(Columns.of([record for bag in bags for record in bag]))
        scores = self.bag_scores(self.logits(corpus)[corpus.rows.examples], [len(bag) for bag in bags])
        names = self.config.relations
        predictions: list[Prediction] = [
            {"relations": [], "scores": dict(zip(names, row, strict=True))} for row in scores.tolist()
        ]
        for bag, relation, _ in self._decisions(scores, self.config.threshold if threshold is None else threshold):
            predictions[bag]["relations"].append(relation)
        return list(self._marked(predictions))

    def prepare(self, columns: Columns) -> Examples:
        corpus = self.processor.prepare(columns)
        if self.config.entity_types and len(corpus) and not any(columns.types.values):
            message = "The model was trained with entity types (%s), and is surer with head_type and tail_type."
            logger.warning_once(message, ", ".join(self.config.entity_types))
        return corpus

    def scores(self, corpus: Examples, units: np.ndarray | None = None) -> np.ndarray:
        """[example, relation] probabilities, for ascending units or for all."""
        return probabilities(torch.from_numpy(self.logits(corpus, units)), self.config.multi_label).numpy()

    def logits(self, corpus: Examples, units: np.ndarray | None = None) -> np.ndarray:
        units = self.processor.units(corpus) if units is None else units
        logits = self.read(corpus, units, ["final_logits"])["final_logits"]
        examples = self.processor.examples(corpus, units)
        logits = self.within_types(logits, corpus.mentions.types[corpus.pairs[examples]])
        if self.verifier is None:
            return logits
        return self.verifier(logits, lambda row: corpus.pair_in_text(examples[row]))

    def within_types(self, logits: np.ndarray, types: np.ndarray) -> np.ndarray:
        """Rules out the relations that each pair's types do not allow. A closed set has no answer but a relation."""
        if self.config.closed_set:
            return logits
        return np.where(self.processor.possible(types), logits, np.float32(RULED_OUT))

    def pair_scores(self, records: Sequence[Record]) -> np.ndarray:
        """[listed pair, relation] probabilities, with 0 for what no threshold would make a prediction."""
        corpus = self.prepare(Columns.of(records))
        return eligible_scores(self.scores(corpus), self.config.multi_label)[corpus.rows.examples]

    def bag_scores(self, logits: np.ndarray, sizes: Sequence[int] | np.ndarray) -> np.ndarray:
        """[bag, relation] probabilities of consecutive rows, pooled as the model was trained to."""
        rows, multi_label = torch.from_numpy(logits), self.config.multi_label
        if len(rows) == len(sizes):
            return probabilities(rows, multi_label).numpy()
        bags = Ragged(torch.as_tensor(sizes))
        if pooling := getattr(self.config, "bag_pooling", None):
            return probabilities(pool_bags(rows, bags, pooling), multi_label).numpy()
        # A softmax trained on single sentences gives logits that cannot be compared across them.
        return bags.max(probabilities(rows, multi_label)).numpy()

    def read(self, corpus: Examples, units: np.ndarray, fields: Sequence[str]) -> dict[str, np.ndarray]:
        """The model's outputs of these names, for the examples of ascending units."""
        examples = self.processor.examples(corpus, units)
        relations = (self.config.num_labels,)
        shapes = {
            "logits": relations,
            "final_logits": relations,
            "vectors": (self.model.vector_size,),
            "divergence": (),
        }
        if unknown := [name for name in fields if name not in shapes]:
            raise InputError(f"the model has no output {unknown[0]!r}; choose from {', '.join(shapes)}")
        arrays = {name: np.empty((len(examples), *shapes[name]), np.float32) for name in fields}
        with self._inference():
            for part in self._parts(corpus, units):
                inputs = self._on_device(self.processor.batch(corpus, part))
                outputs = self.model(**inputs, return_dict=True)
                places = np.searchsorted(examples, self.processor.examples(corpus, part))
                for name, array in arrays.items():
                    values = self.model.apply_priors(outputs, inputs) if name == "final_logits" else outputs[name]
                    array[places] = values.float().cpu().numpy()
        return arrays

    def _predictions(self, columns: Columns, threshold: float) -> Iterator[Prediction]:
        if columns.texts.values and not len(columns.spans):
            opening = columns.texts.values[0][:40]
            raise InputError(f"this model needs the entities of {opening!r}; a joint model finds its own")
        corpus = self.prepare(columns)
        return self._describe(columns, corpus, self.scores(corpus), threshold, singly=~columns.all_pairs)

    def _describe(
        self, columns: Columns, corpus: Examples, scores: np.ndarray, threshold: float, singly: np.ndarray
    ) -> Iterator[Prediction]:
        """`singly` marks the records that give `relations` and `scores` if they hold one pair."""
        names, rows, symmetric = self.config.relations, corpus.rows, self.processor.symmetric
        chosen: dict[int, list[tuple[str, float]]] = {}
        for example, relation, score in self._decisions(scores, threshold):
            chosen.setdefault(example, []).append((relation, score))
        row_bounds = np.searchsorted(rows.records, np.arange(len(singly) + 1)).tolist()
        examples, entity_bounds = rows.examples.tolist(), offsets_of(columns.entity_counts)
        for record, (first, last) in enumerate(pairwise(row_bounds)):
            if len(set(examples[first:last])) == 1 and singly[record]:
                relations = [relation for relation, _ in chosen.get(examples[first], ())]
                named_scores = dict(zip(names, scores[examples[first]].tolist(), strict=True))
                yield {"relations": relations, "scores": named_scores}
                continue
            text = columns.texts.values[columns.texts.codes[record]]
            own = slice(*entity_bounds[record : record + 2])
            entities = [
                describe_entity(text, start, end, columns.types.values[kind])
                for (start, end), kind in zip(columns.spans[own].tolist(), columns.types.codes[own], strict=True)
            ]
            candidates = dict(zip(examples[first:last], rows.pairs[first:last].tolist(), strict=True))
            triples = [
                describe_triple(entities[head], relation, entities[tail], score)
                for example, (head, tail) in candidates.items()
                for relation, score in chosen.get(example, ())
            ]
            yield {"entities": entities, "triples": said_once(triples, symmetric) if symmetric else triples}

    def _marked(self, predictions: Iterable[Prediction]) -> Iterator[Prediction]:
        return (each | {"closed_set": True} for each in predictions) if self.config.closed_set else iter(predictions)

    def _decisions(self, scores: np.ndarray, threshold: float) -> Iterator[tuple[int, str, float]]:
        """The row, relation and score of each prediction, best first."""
        rows, columns = np.nonzero(eligible_scores(scores, self.config.multi_label) > threshold)
        order = np.argsort(-scores[rows, columns], kind="stable")
        rows, columns = rows[order], columns[order]
        relations = map(self.config.id2label.__getitem__, columns.tolist())
        return zip(rows.tolist(), relations, scores[rows, columns].tolist(), strict=True)

    def _parts(self, corpus: Examples, units: np.ndarray) -> list[np.ndarray]:
        """Batches of like length and bounded size."""
        if len(units) < 2:
            return [units] if len(units) else []
        lengths = self.processor.lengths(corpus, units)
        order = np.argsort(lengths, kind="stable")
        budget = CPU_BATCH_TOKENS if self.model.device.type == "cpu" else GPU_BATCH_TOKENS
        # The second key keeps a very long sentence from being the width that many short ones are padded to.
        keys = offsets_of(lengths[order])[:-1] // budget + lengths[order] // 128
        return np.split(units[order], np.flatnonzero(np.diff(keys)) + 1)

    def _on_device(self, batch: Batch) -> Batch:
        device = self.model.device
        return {name: values.to(device) for name, values in batch.items()}

    @contextmanager
    def _inference(self) -> Iterator[None]:
        training = self.model.training
        if training:
            self.model.eval()
        try:
            with torch.inference_mode():
                yield
        finally:
            if training:
                self.model.train()


def describe_entity(text: str, start: int, end: int, entity_type: str | None) -> Prediction:
    # Some sub-word tokenizers count the space before a word as part of it.
    name = text[start:end].lstrip()
    return {"text": name, "start": end - len(name), "end": end, "type": entity_type}


def describe_triple(head: Prediction, relation: str, tail: Prediction, score: float) -> Prediction:
    return {"head": head, "relation": relation, "tail": tail, "score": score}
