"""A fast model proposes, and an entailment model checks only those candidates."""

import logging
from collections.abc import Callable
from typing import cast

import numpy as np
import torch

from modeling_relnoise.data.files import AnyPath
from modeling_relnoise.hub.defaults import DEFAULT_MODEL
from modeling_relnoise.hub.loading import best_device
from modeling_relnoise.models.claim_processing import sentences_for
from modeling_relnoise.models.claims import claims_of
from modeling_relnoise.models.classifier import probabilities
from modeling_relnoise.models.entailment_prediction import EntailmentPredictor
from modeling_relnoise.models.mentions import Span
from modeling_relnoise.models.modeling_entailment import UNTRAINED_SCALE, EntailmentForEntityPairClassification
from modeling_relnoise.models.names import keyword
from modeling_relnoise.models.prediction import Predictor
from modeling_relnoise.supervision.teacher import entailment_model
from modeling_relnoise.supervision.templates import worded, wordings_for

logger = logging.getLogger(__name__)

Checker = AnyPath | bool | EntailmentForEntityPairClassification

# A pair's candidates are its few best relations, of those that score over this.
LEAST_SCORE, MOST_CANDIDATES = 0.02, 3
# The two models' log-odds are mixed in these parts. A relation that is not checked counts as a mild no.
PROPOSER_PART, CHECKER_PART, UNCHECKED = 0.5, 0.8, -2.0


class Verifier:
    """A trained checker judges the relations that it knows. Any other is put in the proposer's own templates."""

    def __init__(self, proposer: Predictor, checker: Checker) -> None:
        if not isinstance(checker, EntailmentForEntityPairClassification):
            checker = entailment_model(DEFAULT_MODEL if isinstance(checker, bool) else checker).to(best_device())
        self.multi_label, self.checker = proposer.config.multi_label, cast(EntailmentPredictor, checker.predictor())
        relations, config = proposer.config.relations, checker.config
        columns = {keyword(name): column for column, name in enumerate(config.relations)}
        others = [name for name in relations[1:] if keyword(name) not in columns]
        stored = proposer.processor.templates
        if guessed := [name for name, each in wordings_for(others, stored).items() if not each["templates"]]:
            logger.warning("The model has no templates for %s, so they are guessed from the names.", ", ".join(guessed))
        wordings = worded(others, stored)

        learned = checker.calibrated(checker.classifier.weight.detach()[None])[0].cpu().numpy()
        # A softmax sets its relations against column 0, or in a closed set against each other.
        level = 0 if config.multi_label else learned[1:].mean() if config.closed_set else learned[0]
        self.templates: list[list[str]] = [[] for _ in relations]
        self.scales, self.offsets = np.full(len(relations), UNTRAINED_SCALE), np.zeros(len(relations))
        for column, name in enumerate(relations[1:], 1):
            if theirs := columns.get(keyword(name)):
                wordings[name] = self.checker.processor.templates[config.relations[theirs]]
                self.scales[column], self.offsets[column] = config.calibration_scale, learned[theirs] - level
            self.templates[column] = sentences_for(wordings[name])

    def __call__(self, logits: np.ndarray, pair: Callable[[int], tuple[str, Span, Span]]) -> np.ndarray:
        """New [pair, relation] logits. `pair` gives a row's sentence, head and tail."""
        scores = probabilities(torch.from_numpy(logits), self.multi_label).numpy()[:, 1:]
        ranks = (-scores).argsort(axis=1, kind="stable").argsort(axis=1)
        claims, cells = [], []
        for row, column in np.argwhere((scores > LEAST_SCORE) & (ranks < MOST_CANDIDATES)) + np.array([0, 1]):
            claims += claims_of(*pair(row), self.templates[column])
            cells += [(row, column)] * len(self.templates[column])
        best = np.full(logits.shape, -np.inf)
        np.maximum.at(best, tuple(np.array(cells, np.int64).reshape(-1, 2).T), self.checker.entail(claims))
        mixed = PROPOSER_PART * logits + CHECKER_PART * np.where(
            best > -np.inf, self.scales * best + self.offsets, UNCHECKED
        )
        mixed[:, 0] = -mixed[:, 1:].max(axis=1) if self.multi_label else PROPOSER_PART * logits[:, 0]
        return mixed.astype(np.float32)


def verified(predictor: Predictor, checker: Checker | None) -> Predictor:
    """The predictor, with its candidates checked if there is a checker. True stands for the default one."""
    if not checker:
        return predictor
    checked = type(predictor)(predictor.model, predictor.processor)
    checked.verifier = Verifier(predictor, checker)
    return checked
