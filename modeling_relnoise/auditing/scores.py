"""Audits: a noise score, a suggested label and a reason for every row."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from datasets import Dataset, concatenate_datasets
from scipy.special import expit

from modeling_relnoise.auditing import reasons
from modeling_relnoise.auditing.reviews import apply_reviews
from modeling_relnoise.auditing.rows import RECORDS_AT_ONCE, AuditRow, Claims, audit_rows
from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.data.files import AnyPath, Reading
from modeling_relnoise.data.labels import check_negative_label, labelled_records
from modeling_relnoise.data.reading import Data, as_records
from modeling_relnoise.denoising.crossfit import Crossfit
from modeling_relnoise.models.schema import InputError, Wording
from modeling_relnoise.supervision.assessment import STRONG_EVIDENCE, Assessment
from modeling_relnoise.supervision.entailment import Entailment
from modeling_relnoise.supervision.plan import NOT_NEEDED, Plan

logger = logging.getLogger(__name__)

# How likely a change must be to be suggested: to or from no relation, and between relations.
SURE_OF_NONE, SURE_OF_RELATION = 0.9, 0.5
# A reason names another relation from this probability on.
WORTH_NAMING = 0.1


def audit(
    data: Data,
    train_data: Data | None = None,
    word_vectors: AnyPath | None = None,
    seed: int = 42,
    negative_label: str | None = None,
    reviews: Sequence[AnyPath] = (),
    **settings: Any,
) -> Iterator[AuditRow]:
    """One row for each label of `data`, in order, with `noise_score`, `suggested`, `reason` and each source's score.

    Args:
        data: anything that `as_records` reads.
        train_data: more labelled data for the fold models to learn from. It is not audited.
        word_vectors: GloVe or word2vec text, for the fold models.
        seed: for the folds, and the rows on which templates are tried.
        negative_label: as for `build_model`.
        reviews: sheets of verdicts, which settle their own rows and teach the sources.
        settings: `entailment_model`, `templates`, `sources`, `max_claims`, `folds` and `hide_names`, as for crossfit;
            `encoding` and `skip_bad_rows`, as for `as_records`.

    Returns:
        The rows.

    Example:
        >>> sorted(next(audit("train.jsonl", entailment_model="none")))
        ['claim', 'h', 'id', 'noise_score', 'reason', 'relation', 'scores', 'suggested', 'suggested_score', 't', 'text']
    """
    reading = {name: settings.pop(name) for name in Reading.__annotations__ if name in settings}
    crossfit = Crossfit(**settings)
    given = [data] if train_data is None else [data, train_data]
    parts = [
        labelled_records(as_records(each, negative_label=negative_label, keep=crossfit.fields, **reading))
        for each in given
    ]
    parts, added = apply_reviews(parts, reviews, crossfit.templates, **reading)
    records = concatenate_datasets(parts if added is None else [*parts, added])
    if negative_label is None:
        check_negative_label(records)
    corpus = Corpus.of_words(records)
    corpus.require_labels()
    count = int(np.searchsorted(corpus.rows.records, len(parts[0])))
    audited = np.bincount(corpus.rows.examples[:count], minlength=len(corpus)) > 0
    assessment = crossfit.assess(corpus, seed, audited | corpus.reviewed, word_vectors)
    if not any(say.weight for say in assessment.label_model.says):
        raise InputError(
            "no source can tell this data's labels from wrong ones; give each relation a sentence with --templates, "
            "or more labelled rows with --train_file"
        )
    claims = Claims(corpus.relations, _wordings(assessment))
    return audit_rows(parts[0], corpus, findings(corpus.as_given, assessment, count), claims)


def audit_trail(records: Dataset, corpus: Corpus, plan: Plan, templates: Mapping[str, Wording]) -> Iterator[AuditRow]:
    """What a training run's plan did to each row. `noise_score` is the share of the label that it took away."""
    examples, labels = corpus.rows.examples, corpus.rows.labels
    # Neither weighting a bag by its size nor using only its best sentence is a doubt of its labels.
    weights = np.minimum(plan.weights / Plan.by_bag(corpus).weights, 1)
    weights[(np.array(plan.reason_texts) == NOT_NEEDED)[plan.reasons]] = 1
    noise = 1 - plan.targets[examples, labels] * weights[examples]
    planned = plan.labels
    suggested = np.where(planned[examples, labels], labels, (plan.targets * planned).argmax(axis=1)[examples])
    changes = (
        {"noise_score": score, "suggested": corpus.relations[suggestion], "reason": plan.reason_texts[reason]}
        for score, suggestion, reason in zip(noise.tolist(), suggested, plan.reasons[examples], strict=True)
    )
    return audit_rows(records, corpus, changes, Claims(corpus.relations, templates))


def _wordings(assessment: Assessment) -> dict[str, Wording]:
    """The templates as the entailment model read them. A guess is shown only if the data has borne it out."""
    sources = zip(assessment.sources, assessment.label_model.says, strict=True)
    heard = [(trial, say) for source, say in sources if isinstance(source, Entailment) for trial in source.trials]
    return {
        trial.relation: {"templates": trial.best_templates} for trial, say in heard if say.weight or not trial.guessed
    }


def findings(corpus: Corpus, assessment: Assessment, count: int) -> Iterator[AuditRow]:
    """The scores, suggestion and reason of each of the corpus's first `count` rows."""
    says = zip(assessment.sources, assessment.label_model.says, assessment.votes, strict=True)
    heard = [(source, say, votes) for source, say, votes in says if say.weight]
    keys, titles = zip(*((source.name, source.title) for source, _, _ in heard), strict=True)
    for first in range(0, count, RECORDS_AT_ONCE):
        rows = slice(first, min(first + RECORDS_AT_ONCE, count))
        examples, labels = corpus.rows.examples[rows], corpus.rows.labels[rows]
        own, others = _own_and_others(corpus, assessment.pred_probs[examples], examples, labels)
        by_source = [say.evidence(votes[examples]) for _, say, votes in heard]
        suggested = _suggestions(others, labels, np.sum(by_source, axis=0), assessment.label_model.picks_one)
        rivals = others[:, 1:].argmax(axis=1) + 1
        # Of a row with no relation, the sources' opinion of its likeliest one is told.
        cells = np.arange(len(labels)), np.where(labels > 0, labels, rivals)
        scores = np.stack([expit(votes[examples][cells]) for _, _, votes in heard], axis=1).astype(float).round(4)
        scores = np.where(np.isnan(scores), np.array(None), scores).tolist()
        evidence = np.stack([each[cells] for each in by_source], axis=1)
        leanings = (np.sign(evidence) * (np.abs(evidence) > reasons.FAINT)).astype(int).tolist()
        named = others[:, 1:].max(axis=1) > np.maximum(own * (labels > 0), WORTH_NAMING)
        for row, label in enumerate(labels.tolist()):
            explain = reasons.of_label if label else reasons.of_no_relation
            reason = explain(titles, tuple(leanings[row]), corpus.relations[rivals[row]] if named[row] else None)
            yield {
                "noise_score": 1 - float(own[row]),
                "suggested": corpus.relations[suggested[row]],
                "suggested_score": float(own[row] if suggested[row] == label else others[row, suggested[row]]),
                "reason": reason,
                "scores": dict(zip(keys, scores[row], strict=True)),
            }


def _own_and_others(
    corpus: Corpus, pred_probs: np.ndarray, examples: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The probability that each row's label is right, and for each other label that it holds instead."""
    cells = np.arange(len(labels)), labels
    own = pred_probs[cells]
    others = np.where(corpus.labels[examples], pred_probs * (1 - own[:, None]), pred_probs)
    others[cells] = 0
    if corpus.is_closed_set:
        # A suggestion is always a label of the data.
        others[:, 0] = 0
    return own, others


def _suggestions(others: np.ndarray, labels: np.ndarray, evidence: np.ndarray, picks_one: bool) -> np.ndarray:
    best, chances = others.argmax(axis=1), others.max(axis=1)
    # Unless some relation has to hold, a common one would win merely because the label is wrong.
    stated = picks_one | (evidence[np.arange(len(best)), best] > STRONG_EVIDENCE)
    sure = np.where((labels == 0) | (best == 0), chances > SURE_OF_NONE, (chances > SURE_OF_RELATION) & stated)
    return np.where(sure, best, labels)
