"""A source that never saw the labels: does the sentence entail the relation, put into words?"""

import logging
from copy import copy

import numpy as np
from scipy.special import expit

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.data.files import AnyPath
from modeling_relnoise.hub.defaults import DEFAULT_MODEL
from modeling_relnoise.hub.scripts import foreign_script
from modeling_relnoise.models.arrays import distinct
from modeling_relnoise.models.names import keyword
from modeling_relnoise.supervision.decoys import decoy_cells
from modeling_relnoise.supervision.linear import Features, LinearModel
from modeling_relnoise.supervision.profiles import Profile
from modeling_relnoise.supervision.source import Source
from modeling_relnoise.supervision.teacher import Teacher
from modeling_relnoise.supervision.template_trials import Trial, report, try_templates
from modeling_relnoise.supervision.templates import Templates, guess_templates, read_templates, wordings_for

logger = logging.getLogger(__name__)

MAX_CLAIMS = 32_000
# Shares of the budget: for trying templates, and at most for the given labels. The rest goes to other relations.
TRIAL_SHARE, LABEL_SHARE = 0.2, 0.55
# Other relations that are less likely than this are not worth a claim, or a second one.
LEAST_INTEREST, LEAST_INTEREST_AGAIN = 0.01, 0.05
# Of a relation with n labels, this many times the root of n further examples are sought first.
SEARCH_DEPTH = 20
# The quick model learns the teacher's log-odds divided by this, since they are too extreme to be probabilities.
TEMPERATURE = 2.5


class Entailment(Source):
    """Reads the given labels first and then the likeliest other relations, within a budget of claims."""

    name = "entailment"
    votes_twice = counts_errors = True

    def __init__(
        self,
        model: AnyPath | Teacher = DEFAULT_MODEL,
        templates: Templates | None = None,
        max_claims: int = MAX_CLAIMS,
        seed: int = 0,
        wanted: np.ndarray | None = None,
    ) -> None:
        """`wanted` marks the examples that it should spend claims on; by default all."""
        self.model = model
        self.given = read_templates(templates)
        self.max_claims = max_claims
        self.seed = seed
        self.wanted = wanted
        self.trials: list[Trial] = []

    @property
    def title(self) -> str:
        return "the entailment model"

    def try_templates(self, corpus: Corpus) -> None:
        if unknown := [name for name in self.given if keyword(name) not in map(keyword, corpus.relations)]:
            logger.warning("There are templates for %s, which no row has as its label.", ", ".join(unknown))
        wordings = wordings_for(corpus.relations[1:], self.given)
        mute = [name for name, wording in wordings.items() if not wording["templates"] and not guess_templates(name)]
        if len(mute) == len(wordings):
            self.excuse = f"labels such as {mute[0]!r} do not say what they mean; give each a sentence with --templates"
            return
        if mute:
            logger.warning(
                "The entailment model cannot read %s: give each a sentence with --templates", ", ".join(mute)
            )
        self.teacher = self.model if isinstance(self.model, Teacher) else Teacher(self.model)
        if script := foreign_script(self.teacher.predictor.processor.tokenizer, corpus.tokens.texts):
            self.excuse = f"it cannot read {script} text; name a model that can with --entailment_model"
            return
        rng = np.random.default_rng(self.seed)
        self.trials = try_templates(self.teacher, corpus, wordings, int(TRIAL_SHARE * self.max_claims), rng)
        self.guesses = any(trial.guessed for trial in self.trials)
        logger.info("%s", report(self.trials))
        for trial in self.trials:
            for template in trial.backwards:
                message = "The template %r for %s seems to have head and tail the wrong way round, so they are swapped."
                logger.warning(message, template, trial.relation)

    def vote(self, corpus: Corpus) -> np.ndarray:
        self.try_templates(corpus)
        self.trial_of = {corpus.relations.index(trial.relation): trial for trial in self.trials}
        self._spent = sum(trial.row_scores.size + trial.decoy_scores.size for trial in self.trials)
        votes = np.full(corpus.labels.shape, np.nan, np.float32)
        for column, trial in self.trial_of.items():
            votes[trial.rows, column] = _pooled(trial, trial.row_scores)
            votes[trial.decoys, column] = _pooled(trial, trial.decoy_scores)
        profile = Profile.of(votes, corpus.labels, decoy_cells(corpus))
        if profile is None or profile.is_useless:
            self.excuse = self.excuse or "it scores a sample of the labels no higher than other relations"
            return np.full_like(votes, np.nan)
        self._decoy_votes = profile.decoy
        self._read_labels(corpus, votes)
        return votes

    def vote_again(self, corpus: Corpus, votes: np.ndarray, pred_probs: np.ndarray) -> np.ndarray:
        votes = votes.copy()
        interest = _interest(pred_probs * (self._unasked(votes) & ~corpus.labels), corpus.labels)
        self._read_others(corpus, votes, interest, LEAST_INTEREST)
        self.asked = ~np.isnan(votes)
        unread = self._unasked(votes) & corpus.labels
        if unread.any():
            self._carry(corpus, votes, unread)
        # A relation that nothing else speaks for would most likely have scored as a decoy does.
        readable = np.isin(np.arange(votes.shape[1]), list(self.trial_of))
        return np.where(np.isnan(votes) & ~corpus.labels & readable, self._decoy_votes.astype(np.float32), votes)

    def read(self, teacher: Teacher, corpus: Corpus, rows: np.ndarray, columns: np.ndarray, title: str = "") -> list:
        """A teacher's votes on these cells."""
        trials = [self.trial_of[column] for column in columns]
        questions = [(row, trial.templates) for row, trial in zip(rows, trials, strict=True)]
        return list(map(_pooled, trials, teacher.ask(corpus, questions, title)))

    def read_again(self, teacher: Teacher, corpus: Corpus, pred_probs: np.ndarray) -> np.ndarray:
        """Another teacher's votes on the labels and on their likely rivals, within the same budget."""
        other, votes = copy(self), np.full(corpus.labels.shape, np.nan, np.float32)
        other.teacher, other._spent = teacher, 0
        other._read_labels(corpus, votes)
        other._read_others(corpus, votes, pred_probs * (self._unasked(votes) & ~corpus.labels), LEAST_INTEREST_AGAIN)
        return votes

    def _read_labels(self, corpus: Corpus, votes: np.ndarray) -> None:
        rows, columns = np.nonzero(self._unasked(votes) & corpus.labels)
        order = _evenly_by_relation(columns, np.random.default_rng(self.seed))
        self._ask(corpus, votes, rows[order], columns[order], LABEL_SHARE * self.max_claims, "Reading the labels")

    def _read_others(self, corpus: Corpus, votes: np.ndarray, interest: np.ndarray, least: float) -> None:
        rows, columns = np.nonzero(interest > least)
        order = np.argsort(-interest[rows, columns], kind="stable")
        self._ask(corpus, votes, rows[order], columns[order], self.max_claims - self._spent, "Trying other relations")

    def _unasked(self, votes: np.ndarray) -> np.ndarray:
        cells = np.isnan(votes) & np.isin(np.arange(votes.shape[1]), list(self.trial_of))
        return cells if self.wanted is None else cells & self.wanted[:, None]

    def _ask(
        self, corpus: Corpus, votes: np.ndarray, rows: np.ndarray, columns: np.ndarray, budget: float, title: str
    ) -> None:
        """Fills in the votes for these cells, in order, as far as the budget goes."""
        prices = np.zeros(votes.shape[1], np.int64)
        prices[list(self.trial_of)] = [len(trial.templates) for trial in self.trials]
        affordable = prices[columns].cumsum() <= budget
        rows, columns = rows[affordable], columns[affordable]
        self._spent += int(prices[columns].sum())
        votes[rows, columns] = self.read(self.teacher, corpus, rows, columns, title)

    def _carry(self, corpus: Corpus, votes: np.ndarray, unread: np.ndarray) -> None:
        """A quick model learns the teacher's opinion of the labels that it has read, and gives it on the others."""
        read = self.asked & corpus.labels
        examples, others = np.flatnonzero(read.any(axis=1)), np.flatnonzero(unread.any(axis=1))
        logger.info(
            "The entailment model read %s labels, and a quick model carries its opinion to the other %s.",
            f"{read.sum():,}",
            f"{unread.sum():,}",
        )
        targets = expit(np.nan_to_num(votes[examples]) / TEMPERATURE)
        student = LinearModel.fit(Features(corpus, examples), examples, targets, read[examples])
        votes[unread] = TEMPERATURE * student.log_odds(others)[unread[others]]


def _pooled(trial: Trial, scores: np.ndarray) -> np.ndarray:
    """A user's templates are alternatives, of which the best counts. Guesses are rough, and their mean is safer."""
    return scores.mean(axis=-1) if trial.guessed else scores.max(axis=-1)


def _interest(pred_probs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The probabilities, but each relation's likeliest rows of no relation go first, or rare ones would get no turn."""
    unrelated = np.flatnonzero(labels[:, 0])
    for column, count in zip(pred_probs.T, labels.sum(axis=0), strict=True):
        likeliest = unrelated[np.argsort(-column[unrelated], kind="stable")[: int(SEARCH_DEPTH * count**0.5)]]
        column[likeliest] += column[likeliest] > 0
    return pred_probs


def _evenly_by_relation(columns: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An order in which each relation takes its turn, so that a budget runs out on the common ones."""
    shuffled = rng.permutation(len(columns))
    by_relation = shuffled[np.argsort(columns[shuffled], kind="stable")]
    first, groups = distinct(columns[by_relation])
    return by_relation[np.argsort(np.arange(len(columns)) - first[groups], kind="stable")]
