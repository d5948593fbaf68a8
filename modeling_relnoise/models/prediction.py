"""From records to predictions: the one path behind the pipeline, the commands and evaluation."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from contextlib import contextmanager
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from transformers import CONFIG_NAME, AutoConfig, AutoModel, AutoProcessor, logging

from .arrays import offsets_of
from .base_model import RelNoisePreTrainedModel
from .classifier import contenders, pool_bags, probabilities
from .configuration import RelNoiseConfig
from .corpus import Columns, Corpus
from .processing import Batch, RelNoiseProcessor
from .ragged import Ragged
from .schema import Entity, InputError, Record

logger = logging.get_logger(__name__)

Prediction = dict[str, Any]

# A CPU is quickest while a batch fits its cache; a GPU, when it is launched as seldom as possible.
CPU_BATCH_TOKENS = 8192
GPU_BATCH_TOKENS = 131_072


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


@contextmanager
def loading(folder_or_id: str | PathLike[str], what: str) -> Iterator[None]:
    """Says what was being loaded when transformers fails, whose errors speak of the Hub even for a mistyped folder."""
    try:
        yield
    except (OSError, TypeError, ValueError, SafetensorError) as error:
        cause = str(error).partition("\n")[0]
        if not Path(folder_or_id).is_dir():
            cause = f"there is no such folder, and as a Hub id: {cause}"
        raise InputError(f"cannot load {what} from {folder_or_id}: {cause}") from error


class Predictor:
    """A model with its processor."""

    def __init__(self, model: RelNoisePreTrainedModel, processor: RelNoiseProcessor) -> None:
        self.model = model
        self.processor = processor
        self.config = model.config
        self.finds_entities = model.finds_entities
        self.entity_types = model.config.entity_types

    @classmethod
    def from_pretrained(cls, folder_or_id: str | PathLike[str]) -> "Predictor":
        """Loads both, with the model on the accelerator if there is one."""
        if (folder := Path(folder_or_id)).is_dir() and not (folder / CONFIG_NAME).exists():
            unfinished = "; finish its training with --resume_from_checkpoint true" * any(folder.glob("checkpoint-*"))
            raise InputError(f"cannot load a model from {folder}: it has no {CONFIG_NAME}{unfinished}")
        with loading(folder_or_id, "a model"):
            config = AutoConfig.from_pretrained(folder_or_id, trust_remote_code=False)
            if isinstance(config, RelNoiseConfig):
                model = AutoModel.from_pretrained(folder_or_id, trust_remote_code=False).to(best_device())
                return cls(
                    model, model.processor or AutoProcessor.from_pretrained(folder_or_id, trust_remote_code=False)
                )
        raise InputError(f"{folder_or_id} is a {config.model_type} model, not one that relnoise trained")

    def predict(self, records: Sequence[Record], threshold: float | None = None) -> list[Prediction]:
        """One prediction for each record: `relations` and `scores` for a single pair, else `entities` and `triples`."""
        return list(self.predict_columns(Columns.of(records), threshold))

    def predict_columns(self, columns: Columns, threshold: float | None = None) -> Iterable[Prediction]:
        """`predict` for records that are flat already, as a large file's are."""
        threshold = self.config.threshold if threshold is None else threshold
        corpus = self.processor.corpus(columns)
        if self.finds_entities:
            return self.extract(corpus, threshold)
        if columns.texts.values and not len(columns.spans):
            raise InputError(
                f"this model needs the entities of {columns.texts.values[0][:40]!r}; a joint model finds its own"
            )
        return self._describe_pairs(columns, corpus, self.scores(corpus), threshold)

    def classify(self, bags: Sequence[Sequence[Record]], threshold: float | None = None) -> list[Prediction]:
        """`relations` and `scores` for each bag of single-pair records."""
        records = [record for bag in bags for record in bag]
        corpus = self.processor.corpus(Columns.of(self._with_types(records) if self.finds_entities else records))
        logits = torch.from_numpy(
            self.read(corpus, self.processor.units(corpus), ["logits"])["logits"][corpus.rows.examples]
        )
        multi_label = self.config.multi_label
        if len(records) == len(bags):
            scores = probabilities(logits, multi_label).numpy()
        elif pooling := getattr(self.config, "bag_pooling", None):
            scores = probabilities(pool_bags(logits, _layout(bags), pooling), multi_label).numpy()
        else:
            # A softmax trained on single sentences gives logits that cannot be compared across them.
            scores = pool_bags(probabilities(logits, multi_label), _layout(bags), "best").numpy()
        names = self.config.relations
        predictions: list[Prediction] = [
            {"relations": [], "scores": dict(zip(names, row, strict=True))} for row in scores.tolist()
        ]
        for bag, relation, _ in self._decisions(scores, self.config.threshold if threshold is None else threshold):
            predictions[bag]["relations"].append(relation)
        return predictions

    def scores(self, corpus: Corpus, units: np.ndarray | None = None) -> np.ndarray:
        """[example, relation] probabilities, for ascending units or for all."""
        logits = self.read(corpus, self.processor.units(corpus) if units is None else units, ["logits"])["logits"]
        return probabilities(torch.from_numpy(logits), self.config.multi_label).numpy()

    def read(self, corpus: Corpus, units: np.ndarray, fields: Sequence[str]) -> dict[str, np.ndarray]:
        """The model's outputs of these names, for the examples of ascending units."""
        examples = self.processor.examples(corpus, units)
        if self.entity_types and not self.finds_entities and len(examples) and not corpus.mentions.types.any():
            logger.warning_once(
                "No entity has one of the types that the model was trained with (%s), so it may miss many relations. "
                "Give head_type and tail_type.",
                ", ".join(self.entity_types),
            )
        shapes = {"logits": (self.config.num_labels,), "vectors": (self.model.vector_size,), "divergence": ()}
        if unknown := [name for name in fields if name not in shapes]:
            raise InputError(f"the model has no output {unknown[0]!r}; choose from {', '.join(shapes)}")
        outputs = {name: np.empty((len(examples), *shapes[name]), np.float32) for name in fields}
        with self._inference():
            for part in self._parts(corpus, units):
                output = self.model(**self._on_device(self.processor.batch(corpus, part)))
                places = np.searchsorted(examples, self.processor.examples(corpus, part))
                for name, values in outputs.items():
                    values[places] = output[name].float().cpu().numpy()
        return outputs

    def extract(self, corpus: Corpus, threshold: float) -> list[Prediction]:
        """The joint model's own entities and triples for each record."""
        tokens, types = corpus.tokens, [None, *self.entity_types]
        found: list[Prediction] = [{"entities": [], "triples": []} for _ in tokens.texts]
        with self._inference():
            for part in self._parts(corpus, self.processor.units(corpus)):
                batch = self._on_device(self.processor.text_batch(corpus, part))
                spans, type_ids, pairs, logits = (values.cpu() for values in self.model.extract(**batch))
                first, last = self.processor.places(corpus, part)[spans.numpy() - [0, 1]].T
                sentences = np.searchsorted(tokens.token_offsets, first, side="right") - 1
                characters = np.stack([tokens.starts[first], tokens.ends[last]]) - tokens.character_offsets[sentences]
                entities = []
                for sentence, start, end, kind in zip(sentences, *characters.tolist(), type_ids.tolist(), strict=True):
                    entities.append(_describe(tokens.texts[sentence], start, end, types[kind]))
                    found[sentence]["entities"].append(entities[-1])
                scores = probabilities(logits, self.config.multi_label).numpy()
                ends = pairs.tolist()
                for pair, relation, score in self._decisions(scores, threshold):
                    head, tail = ends[pair]
                    found[sentences[head]]["triples"].append(_triple(entities[head], relation, entities[tail], score))
        return [found[sentence] for sentence in corpus.record_sentences]

    def _with_types(self, records: list[Record]) -> list[Record]:
        """The joint model relies on types, so an entity without one takes that of the entity it finds there."""
        if not self.entity_types or all(entity.get("type") for record in records for entity in record["entities"]):
            return records

        def typed(entity: Entity, found: list[Prediction]) -> Entity:
            kinds = (each["type"] for each in found if each["start"] < entity["end"] and entity["start"] < each["end"])
            return {**entity, "type": entity.get("type") or next(kinds, None)}

        return [
            {**record, "entities": [typed(entity, prediction["entities"]) for entity in record["entities"]]}
            for record, prediction in zip(records, self.predict(records), strict=True)
        ]

    def _describe_pairs(
        self, columns: Columns, corpus: Corpus, scores: np.ndarray, threshold: float
    ) -> Iterator[Prediction]:
        names, rows = self.config.relations, corpus.rows
        chosen: dict[int, list[tuple[str, float]]] = {}
        for example, relation, score in self._decisions(scores, threshold):
            chosen.setdefault(example, []).append((relation, score))
        row_bounds = np.searchsorted(rows.records, np.arange(len(columns.all_pairs) + 1)).tolist()
        examples, entity_bounds = rows.examples.tolist(), offsets_of(columns.entity_counts)
        for record, (first, last) in enumerate(pairwise(row_bounds)):
            if len(set(examples[first:last])) == 1 and not columns.all_pairs[record]:
                relations = [relation for relation, _ in chosen.get(examples[first], ())]
                yield {
                    "relations": relations,
                    "scores": dict(zip(names, scores[examples[first]].tolist(), strict=True)),
                }
                continue
            text, own = columns.texts.values[columns.texts.codes[record]], slice(*entity_bounds[record : record + 2])
            entities = [
                _describe(text, start, end, columns.types.values[kind])
                for (start, end), kind in zip(columns.spans[own].tolist(), columns.types.codes[own], strict=True)
            ]
            candidates = dict(zip(examples[first:last], rows.pairs[first:last].tolist(), strict=True))
            triples = [
                _triple(entities[head], relation, entities[tail], score)
                for example, (head, tail) in candidates.items()
                for relation, score in chosen.get(example, ())
            ]
            yield {"entities": entities, "triples": triples}

    def _decisions(self, scores: np.ndarray, threshold: float) -> Iterator[tuple[int, str, float]]:
        """The row, relation and score of each prediction, best first."""
        rows, columns = np.nonzero(contenders(scores, self.config.multi_label) > threshold)
        order = np.argsort(-scores[rows, columns], kind="stable")
        rows, columns = rows[order], columns[order]
        relations = map(self.config.id2label.__getitem__, columns.tolist())
        return zip(rows.tolist(), relations, scores[rows, columns].tolist(), strict=True)

    def _parts(self, corpus: Corpus, units: np.ndarray) -> list[np.ndarray]:
        """Batches of like length and bounded size."""
        if len(units) < 2:
            return [units] * len(units)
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


def _layout(bags: Sequence[Sized]) -> Ragged:
    return Ragged(torch.tensor([len(bag) for bag in bags]))


def _describe(text: str, start: int, end: int, entity_type: str | None) -> Prediction:
    # Some sub-word tokenizers count the space before a word as part of it.
    name = text[start:end].lstrip()
    return {"text": name, "start": end - len(name), "end": end, "type": entity_type}


def _triple(head: Prediction, relation: str, tail: Prediction, score: float) -> Prediction:
    return {"head": head, "relation": relation, "tail": tail, "score": score}
