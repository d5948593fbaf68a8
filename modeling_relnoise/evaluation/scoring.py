"""Scores a model on labelled records."""

import logging
from functools import cached_property
from typing import NamedTuple

import numpy as np
from datasets import Dataset

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.evaluation import metrics, triples
from modeling_relnoise.evaluation.symmetry import bags_of, one_way
from modeling_relnoise.models.classifier import eligible_scores
from modeling_relnoise.models.joint_prediction import JointPredictor
from modeling_relnoise.models.prediction import Predictor
from modeling_relnoise.models.processing import RelNoiseProcessor
from modeling_relnoise.models.schema import InputError, Record

logger = logging.getLogger(__name__)

# Triples below it are left off the precision-recall curve, and no threshold is chosen there.
LOWEST_TRIPLE_SCORE = 0.01


class Evaluation(NamedTuple):
    metrics: metrics.Metrics
    curve: metrics.PRCurve
    by_relation: dict[str, metrics.Metrics] | None = None


class LabelledSet:
    """Labelled records, tokenised once for any number of evaluations."""

    def __init__(self, records: Dataset, processor: RelNoiseProcessor) -> None:
        self.dataset = records
        self.processor = processor
        self.corpus = Corpus.read(records, processor)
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
            first_place = place if record["all_pairs"] else first_places.setdefault(record["text"], place)
            first = merged.setdefault(first_place, record)
            if first is not record:
                shift = len(first["entities"])
                first["entities"] += record["entities"]
                first["relations"] += [
                    each | {"head": each["head"] + shift, "tail": each["tail"] + shift} for each in record["relations"]
                ]
        for record in merged.values():
            for each in record["relations"]:
                head, tail = (record["entities"][end]["start"] for end in (each["head"], each["tail"]))
                # The model too gives a symmetric triple with its earlier entity first.
                if head > tail and each["label"] in self.processor.symmetric:
                    each["head"], each["tail"] = each["tail"], each["head"]
        return merged

    def evaluate(
        self, predictor: Predictor, threshold: float | None = None, logits: np.ndarray | None = None
    ) -> Evaluation:
        """Without a threshold, it takes the one with the best F1 here, as only validation data may."""
        if isinstance(predictor, JointPredictor):
            return self._triples(predictor, threshold)
        return self._pairs(predictor, threshold, predictor.logits(self.corpus) if logits is None else logits)

    def threshold_for(self, precision: float, predictor: Predictor, logits: np.ndarray) -> float:
        """The lowest that gives this precision."""
        if isinstance(predictor, JointPredictor):
            found = predictor.extract(self.corpus, LOWEST_TRIPLE_SCORE)
            scores, gold, _ = triples.triple_candidates(map(found.__getitem__, self.sentences), self.sentences.values())
        else:
            _, scores, gold = self._decidable(predictor, logits)
        return metrics.precise_threshold(scores, gold, precision)

    @cached_property
    def _symmetric(self) -> np.ndarray:
        return np.array([name in self.processor.symmetric for name in self.corpus.relations])

    def _decidable(self, predictor: Predictor, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """All scores; those that a threshold can turn into predictions; and the labels that those answer."""
        scores = self._with_unknown(predictor.bag_scores(logits, np.ones(len(logits), int)))
        eligible = eligible_scores(scores.clip(min=0), predictor.config.multi_label)
        gold = one_way(self.corpus, self._symmetric, self.corpus.labels)
        return scores, one_way(self.corpus, self._symmetric, eligible), gold

    def _pairs(self, predictor: Predictor, threshold: float | None, logits: np.ndarray) -> Evaluation:
        corpus, symmetric = self.corpus, self._symmetric
        scores, eligible, gold = self._decidable(predictor, logits)
        if threshold is None:
            threshold = metrics.best_threshold(eligible[:, 1:], gold[:, 1:])
        figures = metrics.sentence_metrics(eligible > threshold, gold)
        figures["calibration_error"] = metrics.calibration_error(scores, corpus.labels)
        possible = self.processor.possible(corpus.mentions.types[corpus.pairs])
        possible = np.pad(possible, ((0, 0), (0, gold.shape[1] - possible.shape[1])))
        figures["baseline_f1"] = metrics.baseline_f1(one_way(corpus, symmetric, possible), gold)
        by_relation = metrics.relation_metrics(eligible > threshold, eligible, gold, corpus.relations)
        if (official := metrics.semeval_macro_f1(eligible > threshold, gold, corpus.relations)) is not None:
            figures["semeval_macro_f1"] = official
        if getattr(predictor.config, "bag_pooling", None):
            scores, facts = self._pooled(predictor, logits)
            figures |= {"sentence_macro_f1": figures["macro_f1"], **metrics.opennre_metrics(scores, facts)}
            scores = scores[corpus.entity_pairs]
        bags = bags_of(corpus, symmetric, scores, corpus.labels)
        figures |= metrics.bag_metrics(*bags, threshold)
        if predictor.config.closed_set and not predictor.config.multi_label:
            # Its threshold is 0, which every relation passes; only each row's best is ever reported.
            chosen = metrics.bag_metrics(*bags_of(corpus, symmetric, eligible, corpus.labels), threshold)
            figures |= {name: chosen[name] for name in ("bag_micro_f1", "bag_macro_f1")}
        curve = metrics.bag_curve(*bags)
        return Evaluation(figures | {"threshold": threshold}, curve, by_relation)

    def _pooled(self, predictor: Predictor, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each entity pair's scores, pooled as in training, and its labels."""
        order, sizes = np.argsort(self.corpus.entity_pairs, kind="stable"), np.bincount(self.corpus.entity_pairs)
        facts = np.logical_or.reduceat(self.corpus.labels[order], sizes.cumsum() - sizes)
        return self._with_unknown(predictor.bag_scores(logits[order], sizes)), facts

    def _with_unknown(self, scores: np.ndarray) -> np.ndarray:
        unknown = len(self.corpus.relations) - scores.shape[1]
        return np.pad(scores, ((0, 0), (0, unknown)), constant_values=-np.inf)

    def _triples(self, predictor: JointPredictor, threshold: float | None) -> Evaluation:
        found = predictor.extract(self.corpus, min(LOWEST_TRIPLE_SCORE, 1 if threshold is None else threshold))
        found, records = [found[place] for place in self.sentences], self.sentences.values()
        scores, hits, facts = triples.triple_candidates(found, records)
        if threshold is None:
            threshold = metrics.best_threshold(scores, hits, facts)
        said = [each | {"triples": [t for t in each["triples"] if t["score"] > threshold]} for each in found]
        curve = metrics.pr_curve(scores, hits, facts)
        ranking = {"auc": curve.auc, "average_precision": curve.average_precision}
        return Evaluation({**triples.extraction_metrics(said, records), **ranking, "threshold": threshold}, curve)
