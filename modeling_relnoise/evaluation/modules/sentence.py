"""Sentence-level metrics for `evaluate`."""

import evaluate
import numpy as np
from datasets import Features, List, Value

from modeling_relnoise.evaluation.metrics import Metrics, semeval_macro_f1, sentence_metrics
from modeling_relnoise.models.schema import NO_RELATION


class SentenceRelations(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description="Micro precision, recall and F1, macro F1 and SemEval's macro F1. NA never counts.",
            citation="",
            inputs_description="predictions, references: for each row, a relation's name or a list of names.",
            features=[
                Features(predictions=said, references=true)
                for said in (List(Value("string")), Value("string"))
                for true in (List(Value("string")), Value("string"))
            ],
        )

    def _compute(self, predictions: list[str | list[str]], references: list[str | list[str]]) -> Metrics:
        rows = [{names} if isinstance(names, str) else set(names) for names in predictions + references]
        labels = [NO_RELATION, *sorted(set().union(*rows) - {NO_RELATION})]
        predicted, gold = np.split(np.array([[label in names for label in labels] for names in rows]), 2)
        return {**sentence_metrics(predicted, gold), "semeval_macro_f1": semeval_macro_f1(predicted, gold, labels)}
