"""Sentence-level metrics for `evaluate`."""

import evaluate
import numpy as np
from datasets import Features, List, Value

from modeling_relnoise.evaluation.metrics import Metrics, semeval_macro_f1, sentence_metrics
from modeling_relnoise.models.names import keyword, negative_labels
from modeling_relnoise.models.schema import NO_RELATION


class SentenceRelations(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description="Micro precision, recall and F1, macro F1 and SemEval's macro F1. NA never counts.",
            citation="",
            inputs_description=(
                "predictions, references: for each row, a relation's name or a list of names. "
                "negative_label: the one for no relation, if it is no common spelling of NA."
            ),
            features=[
                Features(predictions=said, references=true)
                for said in (List(Value("string")), Value("string"))
                for true in (List(Value("string")), Value("string"))
            ],
        )

    def _compute(
        self, predictions: list[str | list[str]], references: list[str | list[str]], negative_label: str | None = None
    ) -> Metrics:
        rows = [{names} if isinstance(names, str) else set(names) for names in predictions + references]
        written = set().union(*rows)
        negative = negative_labels(written, negative_label) | {""}
        spellings = {keyword(name): name for name in sorted(written - negative)}
        rows = [{spellings[keyword(name)] for name in names - negative} for names in rows]
        labels = [NO_RELATION, *spellings.values()]
        predicted, gold = np.split(np.array([[label in names for label in labels] for names in rows]), 2)
        return {**sentence_metrics(predicted, gold), "semeval_macro_f1": semeval_macro_f1(predicted, gold, labels)}
