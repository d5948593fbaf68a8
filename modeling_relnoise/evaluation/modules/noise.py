"""The quality of noise scores, for `evaluate`."""

import evaluate
from datasets import Features, Value

from modeling_relnoise.evaluation.metrics import Metrics, noise_metrics


class LabelNoise(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description="AUROC of noise scores against known wrong labels.",
            citation="",
            inputs_description="predictions: each row's noise score. references: whether its label is wrong.",
            features=Features(predictions=Value("float64"), references=Value("bool")),
        )

    def _compute(self, predictions: list[float], references: list[bool]) -> Metrics:
        return noise_metrics(predictions, references)
