"""ARNOR: Jia et al. 2019.

"Attention Regularization based Noise Reduction for Distant Supervision Relation Classification".
"""

import logging
import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.denoising.base import Denoiser, Evidence, PairingError, check_form
from modeling_relnoise.denoising.patterns import PatternExtractor, loosely, patterns_of, read_patterns, words_between
from modeling_relnoise.models.arrays import distinct
from modeling_relnoise.models.base_model import RelNoisePreTrainedModel
from modeling_relnoise.models.columns import Categorical
from modeling_relnoise.models.schema import InputError
from modeling_relnoise.supervision.plan import Plan

logger = logging.getLogger(__name__)

FIRST_SHARE = 0.1
BETA = {"paper": 1.0, "improved": 0.2}
# In the improved form, a positive without a trusted pattern keeps this much of its label, and half of that at this gap.
RESIDUAL_TRUST = 0.7
HALVING_GAP = 6


@dataclass
class ARNOR(Denoiser):
    """Trusts the positives that match a pattern, and learns new patterns from those that the model attends to well.

    Attributes:
        form: "paper" turns positives without a trusted pattern into no relation. "improved" leaves them part of their
            label, less the farther apart the names are; counts a pattern once a bag; and guides every row's attention.
        redistribution: whether to change those labels at all.
        beta: the weight of attention regularisation; 0 switches it off. Default: 1 in the paper's form, else 0.2.
        bootstrap: adds patterns after each round, until validation F1 stops rising.
        patterns: trusted from the start, beside the commonest: a JSON file or a dict from relation to patterns.
        extractor: gives the pattern of (text, head, tail).
    """

    name = "arnor"
    warmup = 0.0
    head = "attention_guide"
    form: str = "improved"
    redistribution: bool = True
    beta: float | None = None
    bootstrap: bool = True
    first_patterns: int = 20
    new_patterns: int = 5
    min_confidence: float = 0.85
    patterns: str | Path | dict[str, list[str]] | None = None
    extractor: PatternExtractor = words_between

    def check(self, model: RelNoisePreTrainedModel) -> None:
        check_form(self.form)
        if getattr(model.config, "pooling", None) != "attention":
            raise PairingError("arnor regularises attention over words: use bilstm with attention pooling")

    def prepare(self, model: RelNoisePreTrainedModel, corpus: Corpus) -> None:
        model.get_buffer("denoising_head.beta").fill_(BETA[self.form] if self.beta is None else self.beta)
        self._found = patterns_of(corpus, corpus.positives, self.extractor)
        self._supplied = self._match_supplied(corpus.relations)

    def plan(self, evidence: Evidence, previous: Plan) -> Plan:
        corpus, history = evidence.corpus, evidence.validation_f1
        if not previous.memory:
            return self._follow(corpus, self._first_patterns(corpus) | self._supplied)
        stalled = len(history) > 1 and history[-1] <= max(history[:-1])
        if not self.bootstrap or stalled or previous.memory.get("finished"):
            return previous.remember(finished=True)
        trusted = self._table(previous.memory["patterns"], corpus.relations, self._found)
        (divergence,) = evidence.read(corpus.positives, "divergence")
        counts = self._count(corpus, confidence(divergence) > self.min_confidence) * ~trusted
        return self._follow(corpus, trusted | commonest(counts, np.full(counts.shape[1], self.new_patterns)))

    def _first_patterns(self, corpus: Corpus) -> np.ndarray:
        counts = self._count(corpus, np.ones(len(corpus.positives), bool))
        limits = [min(math.ceil(FIRST_SHARE * seen), self.first_patterns) for seen in (counts > 0).sum(axis=0)]
        return commonest(counts, np.array(limits))

    def _count(self, corpus: Corpus, chosen: np.ndarray) -> np.ndarray:
        """[pattern, relation] counts over the positives that a mask chooses."""
        patterns, examples = self._found.codes[chosen], corpus.positives[chosen]
        if self.form == "improved":
            once = distinct(patterns, corpus.bags[examples])[0]
            patterns, examples = patterns[once], examples[once]
        rows, relations = np.nonzero(corpus.labels[examples])
        counts = np.zeros((len(self._found.values), len(corpus.relations)), np.int32)
        np.add.at(counts, (patterns[rows], relations), 1)
        return counts

    def _follow(self, corpus: Corpus, trusted: np.ndarray) -> Plan:
        """The plan for a [pattern, relation] table of what is trusted."""
        positives = corpus.positives
        matches = trusted[self._found.codes] & corpus.labels[positives]
        plan, residual = Plan.as_given(corpus), np.zeros(1)
        if self.form == "improved":
            weights = np.where(corpus.labels[:, 0], plan.weights, Plan.by_bag(corpus).weights)
            plan = replace(plan, weights=weights, guided=np.ones(len(corpus), bool))
            residual = RESIDUAL_TRUST / (1 + (corpus.gaps[positives, None] / HALVING_GAP) ** 2)
        if self.redistribution:
            plan = plan.soften(positives, "matches no trusted pattern", np.where(matches, 1, residual))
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
