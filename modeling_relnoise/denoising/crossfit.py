"""Crossfit: labels are judged by models that have not seen the pair, and that must read the sentence."""

from dataclasses import dataclass

import numpy as np

from modeling_relnoise.denoising.base import Denoiser, Evidence
from modeling_relnoise.denoising.plan import Plan
from modeling_relnoise.models.arrays import distinct
from modeling_relnoise.models.base_model import RelNoisePreTrainedModel
from modeling_relnoise.models.corpus import Corpus


@dataclass
class Crossfit(Denoiser):
    name = "crossfit"
    warmup: float = 0.0
    folds: int = 3
    hide_names: bool | None = None
    doubt: float = 0.1
    add: float = 0.9
    mix: float = 0.0
    entailment_model: str | None = None
    templates: str | None = None

    def prepare(self, model: RelNoisePreTrainedModel, corpus: Corpus) -> None:
        if self.hides_names(corpus) and not model.finds_entities:
            model.set_denoising_head("name_scorer")

    def hides_names(self, corpus: Corpus) -> bool:
        return labelled_by_pair(corpus) if self.hide_names is None else self.hide_names

    def weighted(self, corpus: Corpus) -> Plan:
        sizes = np.bincount(corpus.bags)[corpus.bags]
        return Plan.as_given(corpus).change(
            sizes > 1, "weighted by the size of its bag", weights=sizes[sizes > 1] ** -0.5
        )

    def plan(self, evidence: Evidence, previous: Plan) -> Plan:
        if previous.memory:
            return previous
        corpus = evidence.corpus
        plan = self.weighted(corpus)
        if not self.folds:
            return plan.remember(judged=True)
        beliefs = evidence.held_out(plan, folds_by_pair(corpus, self.folds, evidence.rng), self.hides_names(corpus))
        labels = corpus.labels
        typical = (beliefs * labels).sum(axis=0) / np.maximum(labels.sum(axis=0), 1)
        trust = np.minimum(beliefs / np.maximum(self.doubt * typical, 1e-9), 1)
        doubted = (labels & (trust < 1))[:, 1:].any(axis=1)
        plan = plan.soften(doubted, "doubted", trust[doubted])
        found = labels[:, 0] & (beliefs[:, 1:].max(axis=1) > self.add)
        plan = plan.change(found, "found", targets=beliefs[found])
        if self.mix:
            plan.targets[:] = (1 - self.mix) * plan.targets + self.mix * beliefs
        return plan.remember(judged=True)


def labelled_by_pair(corpus: Corpus) -> bool:
    """Whether the labels look distant: pairs recur, and keep their labels in every sentence."""
    pairs, bags = corpus.entity_pairs[corpus.positives], corpus.bags[corpus.positives]
    pair_sizes, bag_sizes = np.bincount(corpus.entity_pairs)[pairs], np.bincount(corpus.bags)[bags]
    recurring = pair_sizes > 1
    return bool(recurring.mean() > 0.25 and (bag_sizes == pair_sizes)[recurring].mean() > 0.8)


def folds_by_pair(corpus: Corpus, count: int, rng: np.random.Generator) -> np.ndarray:
    """A fold for each example, the same for all sentences of two entities, in either order."""
    first, pairs = distinct(*np.sort(corpus.mentions.entities[corpus.pairs], axis=1).T)
    return (rng.permutation(len(first)) % count)[pairs]
