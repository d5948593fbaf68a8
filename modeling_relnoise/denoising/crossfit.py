"""Crossfit: sources that have not learned a pair's label each give an opinion of it, and a label model weighs them."""

from dataclasses import dataclass

import numpy as np

from modeling_relnoise.denoising.base import Evidence
from modeling_relnoise.denoising.informed import Informed
from modeling_relnoise.supervision.plan import Plan


@dataclass
class Crossfit(Informed):
    """Trains on the label model's probabilities in place of the labels that it doubts.

    Attributes:
        doubt: a label less likely than this gives way to the label model's opinion. At 0 none does.
        certainty: the probability over which a row gains a label. At 1 none does.
    """

    name = "crossfit"
    doubt: float = 0.9
    certainty: float = 0.5

    def plan(self, evidence: Evidence, previous: Plan) -> Plan:
        if previous.memory:
            return previous
        corpus = evidence.corpus
        assessment = self.assess(corpus, int(evidence.rng.integers(2**31)))
        targets, unrelated = assessment.targets(), corpus.labels[:, 0]
        doubted = np.flatnonzero(~unrelated & (targets.min(axis=1, where=corpus.labels, initial=1) < self.doubt))
        found = np.flatnonzero(targets[:, 1:].max(axis=1, where=~corpus.labels[:, 1:], initial=0) > self.certainty)
        plan = Plan.by_bag(corpus).change(found, "the sentence states a further relation", targets=targets[found])
        return plan.change(doubted, "the sources doubt its label", targets=targets[doubted]).remember(judged=True)
