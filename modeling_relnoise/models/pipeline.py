"""`pipeline("relation-extraction")`."""

from collections.abc import Iterable, Iterator, Mapping, Sized
from itertools import islice
from os import PathLike
from typing import Any

from transformers import Pipeline

from .base_model import RelNoisePreTrainedModel
from .prediction import Prediction, Predictor
from .processing import RelNoiseProcessor
from .queries import Query, read_query
from .schema import InputError

# Only bounds memory: `Predictor` cuts these into batches that suit the device.
INPUTS_AT_ONCE = 2048


class RelationExtractionPipeline(Pipeline):
    """Gives `relations` and `scores` for a pair or a bag, and `entities` and `triples` for a text or a record.

    A list or a dataset gives a list of those; a generator gives them as they are asked for.
    """

    # The model brings its processor.
    _load_processor = _load_tokenizer = False
    _load_image_processor = _load_video_processor = _load_feature_extractor = False

    def __init__(
        self,
        model: RelNoisePreTrainedModel,
        processor: RelNoiseProcessor | None = None,
        batch_size: int = INPUTS_AT_ONCE,
        **kwargs: Any,
    ) -> None:
        if not hasattr(model, "finds_entities"):
            raise InputError(f"relation-extraction needs a relnoise model, not a {type(model).__name__}")
        model.processor = processor or model.processor
        if model.processor is None:
            raise InputError("this model was saved without its processor: give `processor` too")
        self.predictor = Predictor(model, model.processor)
        self.batch_size = batch_size
        super().__init__(model, processor=model.processor, **kwargs)

    def __call__(
        self, inputs: Any, *, batch_size: int | None = None, threshold: float | None = None, **pair: Any
    ) -> Prediction | list[Prediction] | Iterator[Prediction]:
        """`pair` is the `head` and `tail`, and their types, of a single text."""
        if pair:
            if unknown := sorted(set(pair) - {"head", "tail", "head_type", "tail_type"}):
                raise TypeError(f"the pipeline has no parameter {unknown[0]!r}")
            inputs = {"text": inputs, **pair}
        threshold = self._forward_params.get("threshold") if threshold is None else threshold
        if not 0 <= (threshold or 0) <= 1:
            raise InputError(f"threshold must be from 0 to 1, not {threshold}")
        if isinstance(inputs, str | Mapping) or not isinstance(inputs, Iterable):
            return self._forward([self.preprocess(inputs)], threshold)[0]
        if hasattr(inputs, "iterrows") and hasattr(inputs, "to_dict"):
            # Iterating over a DataFrame would give its column names.
            inputs = inputs.to_dict("records")
        rows = _dataset_rows(inputs) if hasattr(inputs, "column_names") and hasattr(inputs, "iter") else inputs
        predictions = self._stream(rows, max(batch_size or self.batch_size, 1), threshold)
        return list(predictions) if isinstance(inputs, Sized) else predictions

    def preprocess(self, input_: Any) -> Query:
        return read_query(input_, self.model.finds_entities)

    def postprocess(self, model_outputs: list[Prediction]) -> list[Prediction]:
        return model_outputs

    def save_pretrained(self, save_directory: str | PathLike[str], **kwargs: Any) -> None:
        self.model.save_pretrained(save_directory, **kwargs)

    def push_to_hub(self, repo_id: str, **kwargs: Any) -> str:
        return self.model.push_to_hub(repo_id, **kwargs)

    def _sanitize_parameters(self, threshold: float | None = None, **_: Any) -> tuple[dict, dict, dict]:
        return {}, {"threshold": threshold}, {}

    def _forward(self, queries: list[Query], threshold: float | None = None) -> list[Prediction]:
        bags = [query for query in queries if isinstance(query, list)]
        records = [query for query in queries if not isinstance(query, list)]
        of_bags = iter(self.predictor.classify(bags, threshold) if bags else ())
        of_records = iter(self.predictor.predict(records, threshold) if records else ())
        return [next(of_bags if isinstance(query, list) else of_records) for query in queries]

    def _stream(self, inputs: Iterable[Any], size: int, threshold: float | None) -> Iterator[Prediction]:
        queries = (self._numbered(number, each) for number, each in enumerate(inputs, 1))
        while part := list(islice(queries, size)):
            yield from self._forward(part, threshold)

    def _numbered(self, number: int, input_: Any) -> Query:
        try:
            return self.preprocess(input_)
        except InputError as error:
            raise InputError(f"input {number}: {error}") from None


def _dataset_rows(dataset: Any) -> Iterator[dict[str, Any]]:
    """A `datasets` dataset is many times quicker to read in batches than row by row."""
    for columns in dataset.iter(INPUTS_AT_ONCE):
        yield from (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
