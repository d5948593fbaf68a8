"""Audits: a noise score, a suggested label and a reason for every row."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from datasets import Dataset

from modeling_relnoise.auditing.reviews import row_id
from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.data.labels import labelled_records
from modeling_relnoise.data.reading import as_records
from modeling_relnoise.data.records import from_table, to_table
from modeling_relnoise.denoising.crossfit import Crossfit, Judgement
from modeling_relnoise.hub.loading import best_device
from modeling_relnoise.models.schema import InputError
from modeling_relnoise.supervision.plan import Plan
from modeling_relnoise.training.building import build_model
from modeling_relnoise.training.evidence import ModelEvidence

AuditRow = dict[str, Any]

# The entailment model's share in a label's support.
ENTAILMENT_WEIGHT = 0.6
# From this belief on, a rival relation is suggested in place of a doubted label.
SURE_RIVAL = 0.5
RECORDS_AT_ONCE = 10_000


def audit(
    data: Dataset | str | Path,
    train_data: Dataset | str | Path | None = None,
    word_vectors: str | Path | None = None,
    seed: int = 42,
    negative_label: str | None = None,
    **settings: Any,
) -> Iterator[AuditRow]:
    """One row for each label of `data`, in order, with `noise_score`, `suggested` and `reason`.

    Args:
        data: anything that `as_records` reads.
        word_vectors, seed, negative_label: as for `build_model`.
        train_data: more labelled data for the judges to learn from. It is not audited.
        settings: those of `Crossfit`, such as `entailment_model` and `templates`.

    Returns:
        The rows.

    Example:
        >>> sorted(next(audit("train.jsonl")))
        ['h', 'id', 'noise_score', 'reason', 'relation', 'suggested', 't', 'text']
    """
    given = [data] if train_data is None else [data, train_data]
    parts = [labelled_records(as_records(each, negative_label=negative_label)) for each in given]
    audited = parts[0]
    records = from_table(pa.concat_tables(map(to_table, parts)))
    crossfit = Crossfit(**settings)
    model, processor = build_model("pcnn", records, word_vectors, seed=seed, negative_label=negative_label)
    corpus = Corpus.read(records, processor)
    corpus.require_labels()
    if not corpus.label_sets.any() and not crossfit.entailment_model:
        raise InputError(
            "every row has the same label, so no model can learn to doubt it; "
            "add rows of other relations or of none, or give an entailment model"
        )
    crossfit.check(model)
    crossfit.prepare(model, corpus)
    count = int(np.searchsorted(corpus.rows.records, len(audited)))
    with torch.random.fork_rng([]):
        evidence = ModelEvidence(corpus, model.to(best_device()), np.random.default_rng(seed))
        judgement = crossfit.judge(evidence, np.unique(corpus.rows.examples[:count]))
    return _rows(audited, corpus, *_assess(corpus, judgement, count))


def audit_trail(records: Dataset, corpus: Corpus, plan: Plan) -> Iterator[AuditRow]:
    """What a training run's plan did to each row. `noise_score` is the share of the label that it took away."""
    examples, labels = corpus.rows.examples, corpus.rows.labels
    # Weighting a bag by its size is no doubt of its labels.
    weights = np.minimum(plan.weights / Plan.by_bag(corpus).weights, 1)
    noise = 1 - plan.targets[examples, labels] * weights[examples]
    planned = plan.labels
    suggested = np.where(planned[examples, labels], labels, (plan.targets * planned).argmax(axis=1)[examples])
    reasons = (plan.reason_texts[code] for code in plan.reasons[examples].tolist())
    return _rows(records, corpus, noise, suggested, reasons)


def support(corpus: Corpus, judgement: Judgement) -> np.ndarray:
    """How likely each label is to be right: a geometric mean of the sentence's evidence and its whole bag's."""
    own = np.log(judgement.beliefs.clip(min=1e-9))
    totals = np.zeros((corpus.bags.max() + 1, own.shape[1]), np.float32)
    np.add.at(totals, corpus.bags, own)
    sizes = corpus.bag_sizes[:, None].astype(np.float32)
    judged = (own + totals[corpus.bags] / sizes) / 2
    entailed = judged + ENTAILMENT_WEIGHT * (np.log(judgement.entailed.clip(min=1e-9)) - judged)
    return np.exp(np.where(np.isnan(entailed), judged, entailed))


def _assess(corpus: Corpus, judgement: Judgement, count: int) -> tuple[np.ndarray, np.ndarray, Iterator[str]]:
    """The noise score, suggested label and reason of each of the first `count` rows."""
    examples, labels = corpus.rows.examples[:count], corpus.rows.labels[:count]
    # A row's rival is the likeliest relation that its example is not labelled with.
    rivals = np.where(corpus.labels, 0, judgement.beliefs)[examples]
    rivals[:, 0] = 0
    rival, rival_belief = rivals.argmax(axis=1), rivals.max(axis=1)
    stated = labels > 0
    noise = np.where(stated, 1 - support(corpus, judgement)[examples, labels], rival_belief)
    doubted = np.where(stated, judgement.trust[examples, labels] < 0.5, judgement.missed[examples])
    suggested = np.where(doubted, rival * (rival_belief >= SURE_RIVAL), labels)
    columns = (labels, judgement.beliefs[examples, labels], judgement.entailed[examples, labels], rival, rival_belief)
    reasons = map(_reason, [corpus.relations] * count, *(each.tolist() for each in columns))
    reviewed = corpus.rows.reviewed[:count]
    noise[reviewed], suggested[reviewed] = 0, labels[reviewed]
    told = ("A person's verdict." if settled else reason for settled, reason in zip(reviewed, reasons, strict=True))
    return noise, suggested, told


def _reason(relations: list[str], label: int, belief: float, entailed: float, rival: int, rival_belief: float) -> str:
    reading = f"{relations[rival]} ({rival_belief:.0%})"
    if not label:
        return f"A model that never saw this pair reads {reading if rival_belief >= 0.1 else 'no relation'}."
    parts = [f"A model that never saw this pair gives the label {belief:.0%}"]
    if rival_belief > belief and rival_belief >= 0.1:
        parts.append(f"it prefers {reading}" if rival_belief >= SURE_RIVAL else f"its likeliest relation is {reading}")
    if not np.isnan(entailed):
        parts.append(f"the entailment model gives the label {entailed:.0%}")
    return "; ".join(parts) + "."


def _rows(
    records: Dataset, corpus: Corpus, noise: np.ndarray, suggested: np.ndarray, reasons: Iterator[str]
) -> Iterator[AuditRow]:
    table, rows, names = to_table(records).drop_columns("relations"), corpus.rows, corpus.relations
    for first in range(0, len(table), RECORDS_AT_ONCE):
        part = table.slice(first, RECORDS_AT_ONCE).to_pylist()
        chosen = slice(*np.searchsorted(rows.records, [first, first + len(part)]))
        columns = (
            rows.records[chosen] - first,
            rows.pairs[chosen],
            rows.labels[chosen],
            noise[chosen],
            suggested[chosen],
        )
        for index, pair, label, score, suggestion in zip(*(column.tolist() for column in columns), strict=True):
            record = part[index]
            head, tail = (_entity(record["text"], **record["entities"][end]) for end in pair)
            yield {
                "id": row_id(record["text"], head["pos"], tail["pos"], names[label]),
                "text": record["text"],
                "h": head,
                "t": tail,
                "relation": names[label],
                "noise_score": score,
                "suggested": names[suggestion],
                "reason": next(reasons),
                **{key: record[key] for key in ("source", "offset") if record[key] is not None},
            }


def _entity(text: str, start: int, end: int, **others: str | None) -> dict[str, Any]:
    return {"name": text[start:end], "pos": [start, end], **others}
