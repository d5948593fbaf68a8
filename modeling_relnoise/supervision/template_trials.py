"""Trying each relation's templates on a few of its rows and a few decoys, before any is run over a whole file."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.models.claim_processing import sentences_for
from modeling_relnoise.models.claims import swapped
from modeling_relnoise.models.schema import Wording
from modeling_relnoise.supervision.decoys import decoy_cells
from modeling_relnoise.supervision.teacher import Teacher
from modeling_relnoise.supervision.templates import guess_templates

MOST_ROWS, LEAST_ROWS = 48, 8
GUESSES_KEPT = 2
# A template is the wrong way round if swapping gains this many log-odds on its rows, and as many standard errors.
SWAP_GAIN, SWAP_SIGNIFICANCE = 1.5, 4


@dataclass(frozen=True)
class Trial:
    """How one relation's templates did. The scores are [row, template]."""

    relation: str
    templates: list[str]
    guessed: bool
    # The given templates that the data reads the other way round. They stand in `templates` swapped.
    backwards: list[str]
    rows: np.ndarray
    row_scores: np.ndarray
    decoys: np.ndarray
    decoy_scores: np.ndarray

    @property
    def best_templates(self) -> list[str]:
        return self.templates[:1] if self.guessed else self.templates

    def separation(self, template: int) -> float | None:
        """The chance that a row with the label outscores a decoy: 0.5 is chance. Wrong labels lower it too."""
        gaps = self.row_scores[:, template, None] - self.decoy_scores[:, template]
        return float((np.sign(gaps).mean() + 1) / 2) if gaps.size else None


def try_templates(
    teacher: Teacher, corpus: Corpus, wordings: Mapping[str, Wording], budget: int, rng: np.random.Generator
) -> list[Trial]:
    """A trial for each relation that has templates or whose name suggests some, in about `budget` claims."""
    given = {relation: sentences_for(wordings[relation]) for relation in corpus.relations[1:]}
    tried = {relation: templates or guess_templates(relation) for relation, templates in given.items()}
    size = int(np.clip(budget / max(3 * sum(map(len, tried.values())), 1), LEAST_ROWS, MOST_ROWS))
    decoy_mask, samples, questions = decoy_cells(corpus), {}, []
    for column, relation in enumerate(corpus.relations):
        if tried.get(relation):
            rows, decoys = (_sample(mask[:, column], size, rng) for mask in (corpus.labels, decoy_mask))
            samples[relation] = rows, decoys
            questions += [(row, tried[relation] + list(map(swapped, given[relation]))) for row in rows]
            questions += [(decoy, tried[relation]) for decoy in decoys]
    answers = iter(teacher.ask(corpus, questions, "Trying the templates"))

    trials = []
    for relation, (rows, decoys) in samples.items():
        templates, count = tried[relation], len(tried[relation])
        row_scores = np.array([next(answers) for _ in rows]).reshape(len(rows), count + len(given[relation]))
        decoy_scores = np.array([next(answers) for _ in decoys]).reshape(len(decoys), count)
        if not given[relation]:
            kept = _best_guesses(row_scores, decoy_scores)
            best = [templates[index] for index in kept]
            trials.append(Trial(relation, best, True, [], rows, row_scores[:, kept], decoys, decoy_scores[:, kept]))
            continue
        wrong_way = _gain_by_swapping(row_scores[:, count:] - row_scores[:, :count])
        backwards = [
            each for each, wrong in zip(templates, wrong_way, strict=True) if wrong and swapped(each) not in templates
        ]
        if backwards:
            templates = [swapped(each) if each in backwards else each for each in templates]
        scores = teacher.ask(corpus, [(example, templates) for example in (*rows, *decoys)], "Trying the templates")
        row_scores, decoy_scores = np.split(np.array(scores).reshape(-1, count), [len(rows)])
        trials.append(Trial(relation, templates, False, backwards, rows, row_scores, decoys, decoy_scores))
    return trials


def report(trials: list[Trial]) -> str:
    lines = [f"{'separation':>10}  relation: template"]
    for trial in trials:
        for index, template in enumerate(trial.templates):
            separation = trial.separation(index)
            remark = "  (guessed)" if trial.guessed else ""
            if swapped(template) in trial.backwards:
                remark = "  (given with head and tail the other way round)"
            figure = "" if separation is None else f"{separation:.2f}"
            lines.append(f"{figure:>10}  {trial.relation}: {template}{remark}")
    return "\n".join(lines)


def _sample(mask: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    return rng.permutation(np.flatnonzero(mask))[:size]


def _best_guesses(row_scores: np.ndarray, decoy_scores: np.ndarray) -> np.ndarray:
    """Those that favour the relation's rows most over the decoys; without both, the likeliest by grammar."""
    if not len(row_scores):
        return np.arange(1)
    margins = row_scores.mean(axis=0) - (decoy_scores.mean(axis=0) if len(decoy_scores) else 0)
    return np.argsort(-margins, kind="stable")[:GUESSES_KEPT]


def _gain_by_swapping(gains: np.ndarray) -> np.ndarray:
    if len(gains) < LEAST_ROWS:
        return np.zeros(gains.shape[1], bool)
    errors = gains.std(axis=0) / np.sqrt(len(gains))
    return gains.mean(axis=0) > np.maximum(SWAP_GAIN, SWAP_SIGNIFICANCE * errors)
