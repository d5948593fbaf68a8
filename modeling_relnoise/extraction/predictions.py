"""Running a model over documents."""

import logging
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, starmap
from typing import Any, NamedTuple, TypeVar

import numpy as np
from tqdm.auto import tqdm

from modeling_relnoise import processes
from modeling_relnoise.data.alignment.documents import Document
from modeling_relnoise.data.alignment.linking import Linker, TextBatch
from modeling_relnoise.data.alignment.matching import MAX_NAMES_IN_SENTENCE
from modeling_relnoise.data.text.markdown import is_markdown, pairs_in_prose, without_marks
from modeling_relnoise.data.text.windows import Window
from modeling_relnoise.extraction.journal import Journal
from modeling_relnoise.extraction.pair_types import PairTypes, Types, types_of
from modeling_relnoise.models.prediction import Predictor
from modeling_relnoise.models.schema import InputError, Record
from modeling_relnoise.supervision.rivalry import Rivalry, numbered, passage_of

logger = logging.getLogger(__name__)

T = TypeVar("T")
# A batch's sentences, skipped lists and scored windows; the types of its pairs; and its summary.
_Reading = tuple[tuple[int, int, int], list[Types], Any]

# With a slow model, smaller batches share out more evenly, and a killed run loses less.
SLOW_BATCH_SENTENCES = 200


class Scored(NamedTuple):
    """`scores` and `possible` are [the window's pair, relation]."""

    document: Document
    window: Window
    scores: np.ndarray
    possible: np.ndarray


def check_open_set(predictor: Predictor) -> None:
    if predictor.config.closed_set:
        raise InputError(
            "this model saw no unrelated pair, so it would report a relation for every pair of names; "
            "train it with some rows labelled NA, such as `relnoise label` makes"
        )


def read_by(
    model: Predictor,
    linker: Linker,
    documents: Iterable[Document],
    summarise: Callable[[list[Scored]], T],
    journal: Journal | None = None,
) -> Iterator[T]:
    """The summary of each batch's scores. Only the pairs whose types some relation allows are read."""
    types, across = PairTypes(model), model.config.across_sentences

    def score(windows: list[Window]) -> np.ndarray:
        return model.pair_scores(list(map(_record, windows)))

    def read(batch: TextBatch) -> _Reading:
        windows, tally = linker.link(batch, across)
        kept, met = [], {types_of(window, pair) for _, window in windows for pair in window.pairs}
        for document, window in windows:
            window = pairs_in_prose(window) if is_markdown(document.source) else window
            if pairs := [pair for pair in window.pairs if any(types.possible(window, pair))]:
                kept.append((document, window._replace(pairs=pairs)))
        scored = _scored(kept, score(list(starmap(_as_read, kept))), types, model.config.rivalry) if kept else []
        return (tally.sentences, tally.lists_skipped, len(kept)), list(met), summarise(scored)

    batches = linker.batches(documents)
    if types.are_open:
        first = next(batches)
        types.discover((window for _, window in linker.link(first, across)[0]), score)
        batches = chain([first], batches)
    if model.is_slow:
        batches = chain.from_iterable(batch.split(SLOW_BATCH_SENTENCES) for batch in batches)
    readings = journal.map(read, batches, types.ruled_out) if journal else processes.shared_map(read, batches)
    totals = np.zeros(3, np.int64)
    met: set[Types] = set()
    with tqdm(desc="Extracting", unit=" sentences", disable=True if processes.rank() else None, leave=False) as bar:
        for counts, kinds, summary in readings:
            totals += counts
            met.update((head, tail) for head, tail in kinds)
            bar.update(counts[0])
            yield summary
    sentences, lists_skipped, windows_read = totals.tolist()
    _report(sentences, lists_skipped, windows_read, met, model)
    types.explain_silence(met, model.config.entity_types)


def _scored(
    windows: list[tuple[Document, Window]], scores: np.ndarray, types: PairTypes, rivalry: dict[str, float]
) -> list[Scored]:
    possible = np.array([types.possible(window, pair) for _, window in windows for pair in window.pairs])
    scores, scored, first = scores * possible, [], 0
    if rivalry:
        scores = Rivalry(**rivalry).apply(scores, *_passages_and_pairs(windows))
    for document, window in windows:
        own = slice(first, first + len(window.pairs))
        scored.append(Scored(document, window, scores[own], possible[own]))
        first = own.stop
    return scored


def _passages_and_pairs(windows: list[tuple[Document, Window]]) -> tuple[np.ndarray, np.ndarray]:
    passages = (passage_of(document.source, window.offset) for document, window in windows for _ in window.pairs)
    pairs = (tuple(window.mentions[end].key for end in pair) for _, window in windows for pair in window.pairs)
    return numbered(passages), numbered(pairs)


def _as_read(document: Document, window: Window) -> Window:
    return without_marks(window) if is_markdown(document.source) else window


def _record(window: Window) -> Record:
    return Record(
        text=window.text,
        entities=[mention.entity() for mention in window.mentions],
        relations=[{"head": head, "tail": tail} for head, tail in window.pairs],
        all_pairs=False,
    )


def _report(sentences: int, lists_skipped: int, read: int, met: set[Types], model: Predictor) -> None:
    if lists_skipped:
        logger.warning("Skipped %d sentence(s) with more than %d names", lists_skipped, MAX_NAMES_IN_SENTENCE)
    if not read and met:
        found = ", ".join(sorted({kind for pair in met for kind in pair if kind}))
        raise InputError(
            f"no pair of entities has types that a relation allows: the documents have {found}, "
            f"and the model knows {', '.join(model.config.entity_types)}"
        )
    if not read:
        logger.warning("None of the %d sentence(s) names two entities, so there was nothing to score", sentences)
