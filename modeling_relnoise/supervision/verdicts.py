"""What people's verdicts teach: they train the entailment model, and set the label model's weights.

No verdict is judged by a model that has learned from it.
"""

import logging
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.evaluation.metrics import noise_metrics
from modeling_relnoise.models.claims import claims_of
from modeling_relnoise.supervision.assessment import Assessment
from modeling_relnoise.supervision.entailment import Entailment
from modeling_relnoise.supervision.label_model import Say
from modeling_relnoise.supervision.source import Source
from modeling_relnoise.supervision.teaching import taught

logger = logging.getLogger(__name__)

# The entailment model is trained only on so many true claims and so many false ones.
LEAST_OF_EACH = 12
# It starts with this weight once trained, and its untrained self keeps this part of its own.
TAUGHT_WEIGHT, UNTAUGHT_PART = 0.4, 0.4
# It is dropped if its AUROC on verdicts that it has not seen is this much lower than before.
TOLERANCE = 0.02
WEIGHT_FOLDS = 10


class Cells(NamedTuple):
    """Claims whose truth is settled. `given` marks those that were labels of the data."""

    examples: np.ndarray
    relations: np.ndarray
    truths: np.ndarray
    given: np.ndarray

    def take(self, chosen: np.ndarray) -> "Cells":
        return Cells(*(each[chosen] for each in self))


class TaughtEntailment(Source):
    name = "taught_entailment"

    @property
    def title(self) -> str:
        return "the entailment model that learned from the verdicts"


def learn_from_verdicts(before: Assessment, corpus: Corpus) -> Assessment:
    """`before` is the assessment of `corpus.as_given`, which knows nothing of the verdicts."""
    cells, after = _settled_cells(before, corpus), before
    labels = cells.take(cells.given)
    if len(labels.truths):
        after = _reweighed(_with_taught_source(before, corpus, cells), before, labels)
    # A pair may have a further label, on which nobody has passed a verdict.
    open_labels = np.zeros(corpus.labels.shape, bool)
    open_labels[corpus.rows.examples, corpus.rows.labels] = True
    open_labels[cells.examples, cells.relations] = open_labels[:, 0] = False
    settled = corpus.reviewed & ~open_labels.any(axis=1)
    pred_probs = np.where(settled[:, None], corpus.labels, after.pred_probs)
    pred_probs[cells.examples, cells.relations] = cells.truths
    return replace(after, pred_probs=pred_probs, settled=settled)


def _settled_cells(assessment: Assessment, corpus: Corpus) -> Cells:
    rows, given = corpus.rows, corpus.as_given.rows
    labels = np.zeros(corpus.labels.shape, bool)
    changed = rows.reviewed & ~given.reviewed
    labels[rows.examples[changed], given.labels[changed]] = True
    settled = labels.copy()
    settled[rows.examples[rows.reviewed], rows.labels[rows.reviewed]] = True
    # Where a verdict rules out every other relation, the likeliest of them is the one worth learning.
    confirmed_none = labels[:, 0] & corpus.labels[:, 0]
    named = corpus.reviewed & ~corpus.labels[:, 0]
    exclusive = np.flatnonzero(confirmed_none | (named & assessment.label_model.picks_one))
    rivals = np.where(settled[exclusive], 0, assessment.pred_probs[exclusive])[:, 1:].argmax(axis=1) + 1
    settled[exclusive, rivals] = True
    settled[:, 0] = False
    examples, relations = np.nonzero(settled)
    return Cells(examples, relations, corpus.labels[settled], labels[settled])


def _with_taught_source(assessment: Assessment, corpus: Corpus, cells: Cells) -> Assessment:
    """Its votes on the settled cells come from two models, each trained on the other half of them."""
    says = list(assessment.label_model.says)
    heard = [at for at, source in enumerate(assessment.sources) if isinstance(source, Entailment) and says[at].weight]
    if not heard:
        return assessment
    source, say, untaught = assessment.sources[heard[0]], says[heard[0]], assessment.votes[heard[0]]
    assert isinstance(source, Entailment)
    cells = cells.take(np.isin(cells.relations, list(source.trial_of)))
    if min(cells.truths.sum(), (~cells.truths).sum()) < LEAST_OF_EACH:
        return assessment
    claims = [
        claims_of(*corpus.pair_in_text(example), source.trial_of[relation].templates)
        for example, relation in zip(cells.examples, cells.relations, strict=True)
    ]
    halves = np.unique(corpus.sentences[cells.examples], return_inverse=True)[1] % 2 == 0
    held_out = np.full_like(untaught, np.nan)
    for half in (halves, ~halves):
        teacher = taught(source.teacher, list(compress(claims, ~half)), cells.truths[~half])
        held_out[cells.examples[half], cells.relations[half]] = source.read(teacher, corpus, *cells.take(half)[:2])
    new, old = (
        noise_metrics(each[cells[:2]], cells.truths)["auroc"] or 0 for each in (held_out, say.evidence(untaught))
    )
    if new < old - TOLERANCE:
        logger.info("Training the entailment model on the verdicts made it no better, so it is left as it was.")
        return assessment

    votes = source.read_again(taught(source.teacher, claims, cells.truths), corpus.as_given, assessment.pred_probs)
    # Where it could not afford to read, it is taken to follow its untrained self.
    centred = untaught - say.midpoints
    both = ~np.isnan(votes + centred)
    slope, intercept = np.polyfit(centred[both], votes[both], 1)
    votes = np.where(np.isnan(votes), slope * centred + intercept, votes)
    votes = np.where(np.isnan(held_out), votes, held_out).astype(np.float32)
    says[heard[0]] = replace(say, weight=UNTAUGHT_PART * say.weight)
    label_model = assessment.label_model.with_says([*says, Say(TAUGHT_WEIGHT)])
    all_votes = [*assessment.votes, votes]
    return Assessment(
        [*assessment.sources, TaughtEntailment()], all_votes, label_model, label_model.pred_probs(all_votes)
    )


def _reweighed(start: Assessment, before: Assessment, labels: Cells) -> Assessment:
    """With weights fitted to the verdicts, unless those do worse on verdicts that are held out."""
    regression = start.label_model.regression(start.votes, labels.examples, labels.relations)
    folds = np.unique(labels.examples, return_inverse=True)[1] % WEIGHT_FOLDS
    new, old = np.empty(len(folds)), before.pred_probs[labels[:2]]
    for fold in np.unique(folds):
        new[folds == fold] = expit(regression.log_odds(regression.fit(labels.truths, folds != fold)))[folds == fold]
    gains = np.square(old - labels.truths) - np.square(new - labels.truths)
    # A taught model is judged here by copies that saw half the verdicts, so it has the benefit of the doubt.
    allowance = gains.std() / len(gains) ** 0.5 if len(start.sources) > len(before.sources) else 0
    if gains.mean() <= -allowance:
        logger.info("The %d verdicts on labels settle their own rows. They do not yet help with others.", len(folds))
        return before
    label_model = start.label_model.adjusted(start.votes, regression.fit(labels.truths))
    after = replace(start, label_model=label_model, pred_probs=label_model.pred_probs(start.votes))
    given = before.label_model.given
    logger.info(
        "With the verdicts, about %.0f%% of the relation labels seem wrong, and %s are now judged otherwise. Of the "
        "%d verdicts on labels, each hidden in turn, it would have guessed %.0f%% right, against %.0f%% without them.",
        100 * (1 - after.pred_probs[given].mean()),
        f"{((after.pred_probs[given] > 0.5) != (before.pred_probs[given] > 0.5)).sum():,}",
        len(folds),
        *(100 * ((each > 0.5) == labels.truths).mean() for each in (new, old)),
    )
    return after
