"""Running a model over documents."""

import logging
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from tqdm.auto import tqdm

from modeling_relnoise.data.alignment.documents import Document
from modeling_relnoise.data.alignment.linking import Linker
from modeling_relnoise.data.alignment.matching import MAX_NAMES_IN_SENTENCE
from modeling_relnoise.data.text.windows import Window
from modeling_relnoise.extraction.pair_types import PairTypes, Types, types_of
from modeling_relnoise.models.prediction import Predictor
from modeling_relnoise.models.schema import InputError, Record
from modeling_relnoise.supervision.rivalry import Rivalry, numbered, passage_of

logger = logging.getLogger(__name__)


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


def scored_batches(model: Predictor, linker: Linker, documents: Iterable[Document]) -> Iterator[list[Scored]]:
    """Only the pairs whose types some relation allows are read."""
    types, read = PairTypes(model), 0
    ruled_out: set[Types] = set()

    def score(windows: list[Window]) -> np.ndarray:
        return model.pair_scores(list(map(_record, windows)))

    with tqdm(desc="Extracting", unit=" sentences", disable=None, leave=False) as bar:
        for batch in linker.batches(documents, model.config.across_sentences):
            types.discover((window for _, window in batch), score)
            kept = []
            for document, window in batch:
                if pairs := [pair for pair in window.pairs if any(types.possible(window, pair))]:
                    kept.append((document, window._replace(pairs=pairs)))
                elif not read:
                    ruled_out.update(types_of(window, pair) for pair in window.pairs)
            read += len(kept)
            yield _scored(kept, score([window for _, window in kept]), types, model.config.rivalry) if kept else []
            bar.update(linker.sentences - bar.n)
    _report(linker, read, ruled_out, model)
    types.explain_silence(model.config.entity_types)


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


def _record(window: Window) -> Record:
    return Record(
        text=window.text,
        entities=[mention.entity() for mention in window.mentions],
        relations=[{"head": head, "tail": tail} for head, tail in window.pairs],
        all_pairs=False,
    )


def _report(linker: Linker, read: int, ruled_out: set[Types], model: Predictor) -> None:
    if linker.lists_skipped:
        logger.warning("Skipped %d sentence(s) with more than %d names", linker.lists_skipped, MAX_NAMES_IN_SENTENCE)
    if not read and ruled_out:
        found = ", ".join(sorted({kind for pair in ruled_out for kind in pair if kind}))
        raise InputError(
            f"no pair of entities has types that a relation allows: the documents have {found}, "
            f"and the model knows {', '.join(model.config.entity_types)}"
        )
    if not read:
        logger.warning("None of the %d sentence(s) names two entities, so there was nothing to score", linker.sentences)
