"""Running a model over sentences."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from tqdm.auto import tqdm

from modeling_relnoise.data.alignment.documents import Sentence
from modeling_relnoise.data.alignment.matching import MAX_NAMES_IN_SENTENCE
from modeling_relnoise.extraction.entities import EntityFinder
from modeling_relnoise.models.prediction import Predictor
from modeling_relnoise.models.schema import Entity, InputError, Record

logger = logging.getLogger(__name__)

_BATCH_SENTENCES = 2_000

Triple = Mapping[str, Any]


def check_open_set(predictor: Predictor) -> None:
    if predictor.config.closed_set:
        raise InputError(
            "this model saw no unrelated pair, so it would report a relation for every pair of names; "
            "train it with some rows labelled NA, such as `relnoise label` makes"
        )


def read_triples(
    model: Predictor, find_entities: EntityFinder, sentences: Iterable[Sentence], threshold: float | None = None
) -> Iterator[tuple[Record, list[Triple]]]:
    """Each sentence that could state something, as a record with its entities, and its triples."""
    stream = iter(tqdm(sentences, desc="Extracting", unit=" sentences", disable=None, leave=False))
    total = scored = lists = 0
    while batch := list(islice(stream, _BATCH_SENTENCES)):
        records = []
        for sentence, entities in zip(batch, find_entities([sentence.text for sentence in batch]), strict=True):
            if len(entities) > MAX_NAMES_IN_SENTENCE:
                lists += 1
            elif len(entities) > 1 or not model.needs_entities:
                records.append(
                    Record(
                        text=sentence.text,
                        entities=entities,
                        relations=[],
                        all_pairs=True,
                        source=sentence.source,
                        offset=sentence.offset,
                    )
                )
        total, scored = total + len(batch), scored + len(records)
        for record, prediction in zip(records, model.predict(records, threshold) if records else (), strict=True):
            for entity in () if record["entities"] else prediction["entities"]:
                record["entities"].append(Entity(start=entity["start"], end=entity["end"], type=entity["type"]))
            yield record, prediction["triples"]
    if not total:
        raise InputError("the documents hold no text")
    if lists:
        logger.warning("Skipped %d sentence(s) with more than %d names", lists, MAX_NAMES_IN_SENTENCE)
    if not scored:
        logger.warning("None of the %d sentence(s) names two entities, so there was nothing to score", total)
