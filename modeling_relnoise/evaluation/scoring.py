"""Scores a model on labelled records."""

import logging
from functools import cached_property
from typing import NamedTuple

import numpy as np
from datasets import Dataset

from modeling_relnoise.data.columns import columns_of
from modeling_relnoise.evaluation import metrics
from modeling_relnoise.models.classifier import contenders
from modeling_relnoise.models.prediction import Predictor
from modeling_relnoise.models.processing import RelNoiseProcessor
from modeling_relnoise.models.schema import InputError, Record

logger = logging.getLogger(__name__)

# Triples below it are left off the precision-recall curve, and no threshold is chosen there.
LOWEST_TRIPLE_SCORE = 0.01


class Evaluation(NamedTuple):
    metrics: metrics.Metrics
    curve: metrics.PRCurve


class LabelledSet:
    """Labelled records, tokenised once for any number of evaluations."""

    def __init__(self, records: Dataset, processor: RelNoiseProcessor) -> None:
        self.dataset = records
        self.corpus = processor.corpus(columns_of(records))
        self.corpus.require_labels()
        if not len(self.corpus):
            raise InputError("there is nothing to score against: the data has no labelled pair of entities")
        if unknown := self.corpus.relations[len(processor.relations) :]:
            logger.warning("These labels are unknown to the model, and count as missed: %s", ", ".join(unknown))

    @cached_property
    def sentences(self) -> dict[int, Record]:
        """The records by place. Rows that each give one pair of a sentence are merged, as extraction finds them all."""
        merged: dict[int, Record] = {}
        first_places: dict[str, int] = {}
        for place, record in enumerate(self.dataset.to_list()):
            first = merged.setdefault(
                place if record["all_pairs"] else first_places.setdefault(record["text"], place), record
            )
            if first is not record:
                shift = len(first["entities"])
                first["entities"] += record["entities"]
                first["relations"] += [
                    each | {"head": each["head"] + shift, "tail": each["tail"] + shift} for each in record["relations"]
                ]
        return merged

    def evaluate(self, predictor: Predictor, threshold: float | None = None) -> Evaluation:
        """Without a threshold, it takes the one with the best F1 here, as only validation data may."""
        return (self._triples if predictor.finds_entities else self._pairs)(predictor, threshold)

    def _pairs(self, predictor: Predictor, threshold: float | None) -> Evaluation:
        corpus, gold = self.corpus, self.corpus.labels
        scores = predictor.scores(corpus)
        scores = np.pad(scores, ((0, 0), (0, gold.shape[1] - scores.shape[1])), constant_values=-np.inf)
        eligible = contenders(scores.clip(min=0), predictor.config.multi_label)
        if threshold is None:
            threshold = metrics.best_threshold(eligible[:, 1:], gold[:, 1:])
        figures = metrics.sentence_metrics(eligible > threshold, gold)
        if (official := metrics.semeval_macro_f1(eligible > threshold, gold, corpus.relations)) is not None:
            figures["semeval_macro_f1"] = official
        figures |= metrics.bag_metrics(scores, gold, corpus.entity_pairs, threshold)
        return Evaluation(figures | {"threshold": threshold}, metrics.bag_curve(scores, gold, corpus.entity_pairs))

    def _triples(self, predictor: Predictor, threshold: float | None) -> Evaluation:
        found = predictor.extract(self.corpus, min(LOWEST_TRIPLE_SCORE, 1 if threshold is None else threshold))
        found, records = [found[place] for place in self.sentences], self.sentences.values()
        scores, hits, facts = metrics.triple_candidates(found, records)
        if threshold is None:
            threshold = metrics.best_threshold(scores, hits, facts)
        said = [each | {"triples": [t for t in each["triples"] if t["score"] > threshold]} for each in found]
        curve = metrics.pr_curve(scores, hits, facts)
        ranking = {"auc": curve.auc, "average_precision": curve.average_precision}
        return Evaluation({**metrics.extraction_metrics(said, records), **ranking, "threshold": threshold}, curve)
