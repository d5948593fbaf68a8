"""Entity and triple metrics for `evaluate`."""

from typing import Any

import evaluate
from datasets import Features, Json

from modeling_relnoise.evaluation.triples import extraction_metrics
from modeling_relnoise.models.schema import Record


class JointExtraction(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description="Precision, recall and F1 of entities, and of triples by name, by span, and by span and type.",
            citation="",
            inputs_description="predictions: the joint model's entities and triples. references: the records.",
            # As JSON, because `evaluate` allows neither optional nor extra keys in a typed structure.
            features=Features(predictions=Json(), references=Json()),
        )

    def _compute(self, predictions: list[dict[str, Any]], references: list[Record]) -> dict[str, float]:
        return extraction_metrics(predictions, references)
