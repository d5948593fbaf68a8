"""`pipeline("relation-extraction")`."""

from collections.abc import Iterable, Iterator, Mapping, Sized
from itertools import islice
from os import PathLike
from typing import Any, ClassVar, NamedTuple

from transformers import Pipeline, PreTrainedModel

from .garbage import without_collections
from .prediction import Prediction
from .processing import RelNoiseProcessor, rows_of
from .queries import Query, read_query
from .schema import InputError

# Only bounds memory: the predictor cuts these into batches that suit the device.
INPUTS_AT_ONCE = 2048
_ABOUT_ONE_TEXT = {"head", "tail", "head_type", "tail_type", "entities"}


class _Options(NamedTuple):
    threshold: float | None = None
    top_k: int | None = None
    batch_size: int = INPUTS_AT_ONCE
    skip_bad_rows: bool = False


class RelationExtractionPipeline(Pipeline):
    """Gives `relations` and `scores` for a pair or a bag, and `entities` and `triples` for a text or a record.

    Args:
        model: a relnoise model.
        processor: needed only if the model has none.
        verify: an entailment model, its folder or Hub id, or true for the default one, to check each candidate.
        kwargs: those of any pipeline, such as `device`, and defaults for the options of a call.

    Example:
        >>> extract = pipeline("relation-extraction", model="my-model")
        >>> extract("Ada was born in Leeds.", head="Ada", tail="Leeds", threshold=0)["relations"]
        ['born_in']
    """

    # Set where relnoise is installed, since a fast model does not ship the entailment model's code.
    verified: ClassVar[Any] = None
    # The model brings its processor.
    _load_processor = _load_tokenizer = False
    _load_image_processor = _load_video_processor = _load_feature_extractor = False

    def __init__(
        self, model: PreTrainedModel, processor: RelNoiseProcessor | None = None, verify: Any = None, **kwargs: Any
    ) -> None:
        if not hasattr(model, "predictor"):
            raise InputError(f"relation-extraction needs a relnoise model, not a {type(model).__name__}")
        model.processor = processor or model.processor
        if verify and not self.verified:
            raise InputError("verify needs the relnoise package: install it, and `import modeling_relnoise`")
        self.predictor = self.verified(model.predictor(), verify) if verify else model.predictor()
        self.options = _chosen(_Options(), kwargs)
        super().__init__(model, processor=model.processor, **kwargs)

    def __call__(self, inputs: Any, **options: Any) -> Prediction | list[Prediction] | Iterator[Prediction]:
        """Predicts.

        Args:
            inputs: a text, a row, or a list, data set, data frame or generator of them.
            options: `threshold`; `top_k`, which keeps only the best so many scores, relations or triples;
                `batch_size`, the inputs held at once; `skip_bad_rows`, which gives `{"error": ...}` for a faulty input
                among many and goes on. For a single text, also its `head` and `tail` with their types, or its
                `entities`, which may be a token-classification pipeline's output.

        Returns:
            One prediction for a single input, a generator for a generator, and otherwise a list.

        Example:
            >>> extract = pipeline("relation-extraction", model="my-model")
            >>> len(extract("Ada was born in Leeds.", head=(0, 3), tail=(16, 21), top_k=2)["scores"])
            2
        """
        chosen = _chosen(self.options, options)
        if unknown := sorted(options.keys() - _ABOUT_ONE_TEXT):
            raise TypeError(f"the pipeline has no parameter {unknown[0]!r}")
        if options:
            inputs = {"text": inputs, **options} if isinstance(inputs, str) else _spread(inputs, options)
        if isinstance(inputs, Mapping) and isinstance(inputs.get("text", inputs.get("sentence")), list):
            inputs = rows_of(inputs)
        if isinstance(inputs, str | Mapping) or not isinstance(inputs, Iterable):
            return self._forward([self.preprocess(inputs)], chosen)[0]
        predictions = self._stream(_rows(inputs), chosen)
        if not isinstance(inputs, Sized):
            return predictions
        with without_collections():
            return list(predictions)

    def preprocess(self, input_: Any) -> Query:
        query = read_query(input_)
        has_no_entities = isinstance(input_, str) or input_.get("entities") is None
        if self.predictor.needs_entities and not isinstance(query, list) and has_no_entities:
            raise InputError(
                "this model classifies a given pair: pass {'text': ..., 'head': ..., 'tail': ...}. "
                "A joint model finds the entities of raw text"
            )
        return query

    def postprocess(self, model_outputs: Prediction, top_k: int | None = None) -> Prediction:
        if top_k is None:
            return model_outputs
        if "triples" in model_outputs:
            triples = sorted(model_outputs["triples"], key=lambda triple: -triple["score"])
            return model_outputs | {"triples": triples[:top_k]}
        scores = sorted(model_outputs["scores"].items(), key=lambda item: -item[1])
        return model_outputs | {"relations": model_outputs["relations"][:top_k], "scores": dict(scores[:top_k])}

    def save_pretrained(self, save_directory: str | PathLike[str], **kwargs: Any) -> None:
        self.model.save_pretrained(save_directory, **kwargs)

    def push_to_hub(self, repo_id: str, **kwargs: Any) -> str:
        return self.model.push_to_hub(repo_id, **kwargs)

    def _sanitize_parameters(self, **_: Any) -> tuple[dict, dict, dict]:
        return {}, {}, {}

    def _forward(self, queries: list[Query], options: _Options) -> list[Prediction]:
        return [self.postprocess(each, options.top_k) for each in self._predict(queries, options.threshold)]

    def _predict(self, queries: list[Query], threshold: float | None) -> Iterator[Prediction]:
        bags = [query for query in queries if isinstance(query, list)]
        # A tagger may find nothing in a text, which is an answer and no fault.
        wanted = [query for query in queries if not isinstance(query, list) and not self._has_no_pairs(query)]
        of_bags = iter(self.predictor.classify(bags, threshold) if bags else ())
        of_records = iter(self.predictor.predict(wanted, threshold) if wanted else ())
        for query in queries:
            if isinstance(query, list):
                yield next(of_bags)
            else:
                yield {"entities": [], "triples": []} if self._has_no_pairs(query) else next(of_records)

    def _has_no_pairs(self, record: Mapping[str, Any]) -> bool:
        return self.predictor.needs_entities and not record["entities"]

    def _stream(self, inputs: Iterable[Any], options: _Options) -> Iterator[Prediction]:
        numbered = enumerate(inputs, 1)
        while part := list(islice(numbered, max(options.batch_size, 1))):
            yield from self._answer(part, options)

    def _answer(self, part: list[tuple[int, Any]], options: _Options) -> list[Prediction]:
        """Halves a part that has a fault until the faulty inputs stand alone."""
        try:
            return self._forward([self.preprocess(each) for _, each in part], options)
        except InputError as error:
            if len(part) == 1 and options.skip_bad_rows:
                return [{"error": str(error)}]
            if len(part) == 1:
                raise InputError(f"input {part[0][0]}: {error}") from None
        middle = len(part) // 2
        return self._answer(part[:middle], options) + self._answer(part[middle:], options)


def _chosen(defaults: _Options, given: dict[str, Any]) -> _Options:
    """Takes the options out of `given`."""
    taken = {name: given.pop(name, None) for name in _Options._fields}
    options = defaults._replace(**{name: value for name, value in taken.items() if value is not None})
    if not 0 <= (options.threshold or 0) <= 1:
        raise InputError(f"threshold must be from 0 to 1, not {options.threshold}")
    if options.top_k is not None and options.top_k < 1:
        raise InputError(f"top_k must be at least 1, not {options.top_k}")
    return options


def _spread(texts: Any, about: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Rows from a list of texts and a list for each of their details."""
    if not isinstance(texts, list) or not all(
        isinstance(each, list) and len(each) == len(texts) for each in about.values()
    ):
        raise InputError(f"give one text with {', '.join(about)}, or lists of the same length")
    return rows_of({"text": texts, **about})


def _rows(inputs: Any) -> Iterable[Any]:
    if hasattr(inputs, "iterrows"):
        # Iterating over a DataFrame would give its column names.
        return inputs.to_dict("records")
    if hasattr(inputs, "column_names") and hasattr(inputs, "iter"):
        # A `datasets` dataset is many times quicker to read in batches than row by row.
        return (row for columns in inputs.iter(INPUTS_AT_ONCE) for row in rows_of(columns))
    return inputs
