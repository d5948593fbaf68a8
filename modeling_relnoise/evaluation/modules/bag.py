"""Bag-level metrics for `evaluate`."""

import evaluate
import numpy as np
from datasets import Features, List, Value

from modeling_relnoise.evaluation.metrics import Metrics, bag_metrics


class BagRelations(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description="PR area, P@N and F1 of (entity pair, relation) facts, each scored by the pair's best row.",
            citation="",
            inputs_description=(
                "predictions: for each row, a score for each label, with no relation first. "
                "references: for each row, the indices of its gold labels. "
                "pair_ids: for each row, a string that names its entity pair. threshold: the cut for F1."
            ),
            features=Features(
                predictions=List(Value("float64")), references=List(Value("int32")), pair_ids=Value("string")
            ),
        )

    def _compute(
        self, predictions: list[list[float]], references: list[list[int]], pair_ids: list[str], threshold: float = 0.5
    ) -> Metrics:
        scores = np.array(predictions)
        gold = np.zeros(scores.shape, dtype=bool)
        for row, labels in zip(gold, references, strict=True):
            row[labels] = True
        return bag_metrics(scores, gold, pair_ids, threshold)
