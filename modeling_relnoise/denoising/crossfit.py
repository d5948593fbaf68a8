"""Crossfit: each label is judged by a model that has not seen its pair of entities, and has to read the sentence."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.denoising.base import Denoiser, Evidence
from modeling_relnoise.hub.loading import best_device
from modeling_relnoise.models.arrays import distinct
from modeling_relnoise.models.base_model import RelNoisePreTrainedModel
from modeling_relnoise.models.schema import InputError
from modeling_relnoise.supervision.entailment import Claim, Entailment
from modeling_relnoise.supervision.plan import Plan

# Judges have learned too little of a relation with fewer entity pairs for their doubt to count against it.
MIN_PAIRS = 5
# Below this trust, a label that would fade is dropped.
LEAST_TRUST = 0.05
# Entailment models are sure of themselves; this root turns their probability into trust.
ENTAILMENT_ROOT = 0.25


class Judgement(NamedTuple):
    """[example, relation] arrays, from 0 to 1."""

    # The judges' probability that the sentence states the relation.
    beliefs: np.ndarray
    # The share of each given label that survives.
    trust: np.ndarray
    # The entailment model's probability of each given label; NaN where it was not asked.
    entailed: np.ndarray
    # The examples labelled no relation that do state one.
    missed: np.ndarray


@dataclass
class Crossfit(Denoiser):
    """Weakens the labels that the judges doubt, and labels the no-relation rows in which they clearly read one.

    Attributes:
        folds: how many judges; each is trained on the others' entity pairs.
        hide_names: whether the judges and the model must read sentences without their names. Default: only if the
            labels look distant, since elsewhere the names may carry the meaning.
        doubt: a label loses trust below this share of the mean belief in its relation's labels. Default: 0.5
            with names hidden, else 0.25, since the labels may then be clean.
        certainty: the belief at which a no-relation row gains a label.
        entailment_model: a Hub NLI model, whose opinion of each label then replaces the judges'.
        templates: a JSON file of that model's hypotheses for each relation.
    """

    name = "crossfit"
    warmup = 0.0
    folds: int = 3
    hide_names: bool | None = None
    doubt: float | None = None
    certainty: float = 0.9
    entailment_model: str | None = None
    templates: str | None = None

    def check(self, model: RelNoisePreTrainedModel) -> None:
        if self.folds < 2:
            raise InputError("crossfit needs at least 2 folds")
        if self.templates and not self.entailment_model:
            raise InputError("templates are for an entailment model: give entailment_model too")

    def prepare(self, model: RelNoisePreTrainedModel, corpus: Corpus) -> None:
        self._entailment = None
        if self.entailment_model:
            self._entailment = Entailment(self.entailment_model, self.templates, device=best_device())
        self._hides_names = corpus.labelled_by_pair if self.hide_names is None else self.hide_names

    def plan(self, evidence: Evidence, previous: Plan) -> Plan:
        if previous.memory:
            return previous
        corpus = evidence.corpus
        beliefs, trust, _, missed = self.judge(evidence, corpus.positives)
        doubted = np.flatnonzero((trust < 1).any(axis=1))
        plan, reason = Plan.by_bag(corpus), "the sentence gives its label little support"
        if self._hides_names:
            plan = plan.soften(doubted, reason, trust[doubted])
        else:
            # A wrong distant label mostly means no relation. Other labels may be right but hard, so they only fade.
            kept = trust[doubted].min(axis=1)
            plan = plan.change(doubted, reason, weights=plan.weights[doubted] * kept * (kept > LEAST_TRUST))
        return plan.change(missed, "the sentence states a relation", targets=beliefs[missed]).remember(judged=True)

    def judge(self, evidence: Evidence, examples: np.ndarray) -> Judgement:
        """Judges the whole corpus. The entailment model, which is slow, sees only the labels of `examples`."""
        corpus = evidence.corpus
        stated = corpus.labels & (np.arange(len(corpus.relations)) > 0)
        folds = folds_by_pair(corpus, self.folds, evidence.rng)
        beliefs = evidence.held_out(Plan.as_given(corpus), folds, self._hides_names)
        pairs = (stated / corpus.bag_sizes[:, None].astype(np.float32)).sum(axis=0)
        doubt = (0.5 if self._hides_names else 0.25) if self.doubt is None else self.doubt
        trust = np.where(stated & (pairs.round() >= MIN_PAIRS), relative_trust(beliefs, stated, doubt), 1)

        entailed = np.full(stated.shape, np.nan, np.float32)
        if self._entailment:
            rows, relations = np.nonzero(stated[examples])
            cells = examples[rows], relations
            entailed[cells] = self._entailment.score(claims(corpus, *cells))
            trust[cells] = entailed[cells] ** ENTAILMENT_ROOT
        missed = corpus.labels[:, 0] & (beliefs[:, 1:].max(axis=1) > self.certainty)
        return Judgement(beliefs, trust, entailed, missed)


def folds_by_pair(corpus: Corpus, count: int, rng: np.random.Generator) -> np.ndarray:
    """A fold for each example, the same for all sentences of two entities, in either order.

    The pairs are dealt in turn, grouped by their labels, so that every fold has its share of a rare relation.
    """
    first, pairs = distinct(*np.sort(corpus.entities[corpus.pairs], axis=1).T)
    if len(first) < count:
        raise InputError(f"crossfit needs at least {count} different pairs of entities, and the data has {len(first)}")
    kinds = np.zeros(len(first), np.int64)
    np.maximum.at(kinds, pairs[corpus.positives], corpus.label_sets[corpus.positives] + 1)
    turns = np.argsort(np.lexsort((rng.random(len(first)), kinds)))
    return (turns % count)[pairs]


def relative_trust(beliefs: np.ndarray, labels: np.ndarray, doubt: float) -> np.ndarray:
    """Measures a belief against its own relation's mean, because one threshold for all would wipe out the rare ones."""
    typical = beliefs.sum(axis=0, where=labels) / np.maximum(labels.sum(axis=0), 1)
    return np.minimum(beliefs / np.maximum(doubt * typical, 1e-9).astype(np.float32), 1)


def claims(corpus: Corpus, examples: np.ndarray, relations: np.ndarray) -> list[Claim]:
    spans = corpus.mentions.characters[corpus.pairs[examples]].tolist()
    return [
        Claim(corpus.tokens.texts[sentence], tuple(head), tuple(tail), corpus.relations[relation])
        for sentence, (head, tail), relation in zip(corpus.sentences[examples], spans, relations, strict=True)
    ]
