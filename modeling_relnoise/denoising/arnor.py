"""ARNOR: Jia et al. 2019.

"Attention Regularization based Noise Reduction for Distant Supervision Relation Classification".
"""

import logging
import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from scipy.special import expit, logit

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.denoising.base import Evidence, PairingError
from modeling_relnoise.denoising.method import Method
from modeling_relnoise.denoising.patterns import PatternExtractor, loosely, patterns_of, read_patterns, words_between
from modeling_relnoise.models.arrays import group_sums
from modeling_relnoise.models.base_model import RelNoisePreTrainedModel
from modeling_relnoise.models.classifier import probabilities
from modeling_relnoise.models.columns import Categorical
from modeling_relnoise.models.schema import InputError
from modeling_relnoise.supervision.plan import Plan

logger = logging.getLogger(__name__)

FIRST_SHARE = 0.1
BETA = {"paper": 1.0, "improved": 0.2}
# The paper's form trains for this many rounds between two steps of its bootstrap.
LOOP_ROUNDS = 2
# In the improved form, a row's log-odds are the sources', this part of the model's, and its attention's standard score.
MODEL_SAY = 0.5
# If a share of a relation's unmatched labels seem right, each keeps that share to this power.
RESIDUAL_POWER = 4


@dataclass
class ARNOR(Method):
    """Trusts the positives that match a pattern, and learns new patterns from the model as it trains.

    Attributes:
        redistribution: whether positives without a trusted pattern lose their label, or part of it.
        beta: the weight of attention regularisation; 0 switches it off. Default: that of the model's saved head, or
            else 1 in the paper's form and 0.2 in the improved.
        bootstrap: whether it adds patterns.
        first_patterns: the most that a relation starts with.
        new_patterns: in the paper's form, the most that it gains in a loop,
        min_confidence: from the rows whose attention is this close to the guide.
        patterns: trusted from the start, beside the commonest: a JSON file or a dict from relation to patterns.
        extractor: gives the pattern of (text, head, tail).
    """

    name = "arnor"
    head = "attention_guide"
    redistribution: bool = True
    beta: float | None = None
    bootstrap: bool = True
    first_patterns: int = 20
    new_patterns: int = 5
    min_confidence: float = 0.85
    patterns: str | Path | dict[str, list[str]] | None = None
    extractor: PatternExtractor = words_between

    def check(self, model: RelNoisePreTrainedModel) -> None:
        super().check(model)
        if getattr(model.config, "pooling", None) != "attention":
            raise PairingError("arnor regularises attention over words: use bilstm with attention pooling")

    def prepare(self, model: RelNoisePreTrainedModel, corpus: Corpus) -> None:
        super().prepare(model, corpus)
        beta = model.get_buffer("denoising_head.beta")
        beta.fill_(float(beta) or BETA[self.form] if self.beta is None else self.beta)
        self._found = patterns_of(corpus, corpus.positives, self.extractor)
        self._supplied = self._match_supplied(corpus.relations)

    def plan_as_published(self, evidence: Evidence, previous: Plan) -> Plan:
        corpus, history = evidence.corpus, evidence.validation_f1
        labels = corpus.labels[corpus.positives]
        if "patterns" not in previous.memory:
            trusted = self._first_patterns(self._totals(labels))
        elif not self.bootstrap or previous.memory.get("finished") or previous.round % LOOP_ROUNDS:
            return previous
        elif len(history) > LOOP_ROUNDS and max(history[-LOOP_ROUNDS:]) <= max(history[:-LOOP_ROUNDS]):
            return previous.remember(finished=True)
        else:
            trusted = self._table(previous.memory["patterns"], corpus.relations, self._found)
            (divergence,) = evidence.read(corpus.positives, "divergence")
            counts = self._totals(labels & (confidence(divergence) > self.min_confidence)[:, None]) * ~trusted
            trusted |= commonest(counts, np.full(counts.shape[1], self.new_patterns))
        return self._follow(Plan.as_given(corpus), corpus, trusted, np.zeros(1))

    def plan_improved(self, evidence: Evidence, previous: Plan, opinion: np.ndarray) -> Plan:
        corpus = evidence.corpus
        plan = replace(Plan.by_bag(corpus), guided=np.ones(len(corpus), bool))
        votes = corpus.labels[corpus.positives] * plan.weights[corpus.positives, None]
        counts = self._totals(votes)
        trusted = self._first_patterns(counts * (self._totals(votes * opinion) > counts / 2))
        if self.bootstrap and self.is_ready(evidence):
            logits, divergence = evidence.read(corpus.positives, "final_logits", "divergence")
            stated = probabilities(torch.from_numpy(logits), evidence.model.config.multi_label).numpy()
            odds = logit(opinion.clip(1e-3, 1 - 1e-3)) + MODEL_SAY * logit(stated.clip(1e-3, 1 - 1e-3))
            odds -= ((divergence - divergence.mean()) / max(divergence.std(), 1e-6))[:, None]
            trusted |= self._totals(votes * expit(odds)) > counts / 2
        # On clean data the others are right too, and so lose little.
        others = votes * ~trusted[self._found.codes]
        residual = ((others * opinion).sum(axis=0) / others.sum(axis=0).clip(1e-6)) ** RESIDUAL_POWER
        return self._follow(plan, corpus, trusted, residual)

    def _first_patterns(self, counts: np.ndarray) -> np.ndarray:
        limits = [min(math.ceil(FIRST_SHARE * seen), self.first_patterns) for seen in (counts > 0).sum(axis=0)]
        return commonest(counts, np.array(limits)) | self._supplied

    def _totals(self, values: np.ndarray) -> np.ndarray:
        """[pattern, relation] sums of [positive, relation] values."""
        return group_sums(values, self._found.codes)

    def _follow(self, plan: Plan, corpus: Corpus, trusted: np.ndarray, residual: np.ndarray) -> Plan:
        """The plan for a [pattern, relation] table of what is trusted. Other labels keep their `residual`."""
        positives = corpus.positives
        matches = trusted[self._found.codes] & corpus.labels[positives]
        if self.redistribution:
            plan = plan.distrust(corpus, positives, "matches no trusted pattern", np.where(matches, 1, residual))
        plan = plan.change(positives[matches.any(axis=1)], "matches a trusted pattern", guided=True)
        learned = {
            relation: [self._found.values[pattern] for pattern in np.flatnonzero(column).tolist()]
            for relation, column in zip(corpus.relations[1:], trusted.T[1:], strict=True)
        }
        return plan.remember(patterns=learned)

    def _match_supplied(self, relations: list[str]) -> np.ndarray:
        supplied = read_patterns(self.patterns) if isinstance(self.patterns, str | Path) else self.patterns or {}
        if unknown := sorted(set(supplied) - set(relations)):
            raise InputError(f"patterns are given for {unknown[0]!r}, which is no relation of the data")
        table = self._table(supplied, relations, self._found)
        if missed := sum(map(len, supplied.values())) - int(table.sum()):
            logger.warning(
                "%d given patterns match no positive row; one that would is %r", missed, self._found.values[0]
            )
        return table

    @staticmethod
    def _table(patterns: dict[str, list[str]], relations: list[str], found: Categorical) -> np.ndarray:
        keys = Categorical.of(map(loosely, found.values))
        listed = ([loosely(pattern) for pattern in patterns.get(name, [])] for name in relations)
        return np.stack([keys.among(each, default=-1) >= 0 for each in listed], axis=1)


def confidence(divergence: np.ndarray) -> np.ndarray:
    """c = 1 / (1 + KL(m || a))."""
    return 1 / (1 + divergence)


def commonest(counts: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Marks in each column of [pattern, relation] counts the highest, up to that column's limit."""
    top = np.argsort(-counts, axis=0, kind="stable")[: limits.max()]
    marks = np.zeros(counts.shape, bool)
    np.put_along_axis(marks, top, np.arange(len(top))[:, None] < limits, axis=0)
    return marks & (counts > 0)
