"""Makes scores mean what they say, whatever the sampling in training: one scale, and an offset for each relation."""

import numpy as np
import torch

from modeling_relnoise.evaluation.metrics import best_threshold, precision_recall_f1
from modeling_relnoise.models.classifier import RULED_OUT, relation_loss
from modeling_relnoise.models.configuration import RelNoiseConfig

# How far the scale's log, the offset that all relations share and each one's own may stray.
SCALE_SPREAD, SHARED_SPREAD, OWN_SPREAD = 0.2, 2.0, 0.3
STEPS = 60
KEPT_F1 = 0.8
# Distant labels list only some of a sentence's entities, so they cannot show the wrong triples among the others.
LEAST_FOR_TRIPLES = 0.6
UNCALIBRATED = {"calibration_scale": 1.0, "calibration_offsets": [], "rivalry": {}}


def offsets_for(config: RelNoiseConfig, labels: int) -> dict[str, list[float]]:
    """A saved model's offsets, with the mean of its relations' for each label that it gains."""
    offsets = config.calibration_offsets
    gained = [float(np.mean(offsets[1:]))] * (labels - len(offsets)) if offsets else []
    return {"calibration_offsets": [*offsets, *gained]}


def fit_calibration(
    logits: np.ndarray, targets: np.ndarray, multi_label: bool, trained: np.ndarray, by_relation: bool
) -> tuple[float, list[float]]:
    """Platt scaling on held-out [example, relation] arrays. Relations that `trained` leaves out keep their level."""
    given = torch.from_numpy(logits)
    wanted = torch.from_numpy(targets.astype(np.float32)) * (given > RULED_OUT)
    movable = torch.from_numpy(trained)
    is_relation = torch.arange(len(trained)) > 0
    # In units of their spreads: the scale's log, the shared offset, no relation's, and then each relation's.
    free = torch.zeros(2 + len(trained), requires_grad=True)

    def calibration() -> tuple[torch.Tensor, torch.Tensor]:
        offsets = torch.where(
            is_relation, SHARED_SPREAD * free[1] + by_relation * OWN_SPREAD * free[2:], SHARED_SPREAD * free[2]
        )
        return (SCALE_SPREAD * free[0]).exp(), offsets * movable

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        scale, offsets = calibration()
        total = (relation_loss(scale * given + offsets, wanted, multi_label).sum() + free @ free / 2) / len(
            given
        ) ** 0.5
        total.backward()
        return total.detach()

    optimizer = torch.optim.LBFGS([free], max_iter=STEPS, line_search_fn="strong_wolfe")
    optimizer.step(loss)
    scale, offsets = (each.detach().double().round(decimals=4) for each in calibration())
    return scale.item(), offsets.tolist()


def cautious_threshold(scores: np.ndarray, gold: np.ndarray, least: float = 0) -> float:
    """The best cut, but not under `least`, or half its F1, where calibrated scores have it (Lipton et al. 2014).

    Wrong labels that are left in the validation data would reward a lower one. A barely trained model's scores are not
    spread enough for that rule, which would then cost most of its F1.
    """
    threshold = best_threshold(scores, gold)
    best = _f1(scores > threshold, gold)
    floor = max(best / 2, least)
    return max(threshold, floor) if _f1(scores > floor, gold) >= KEPT_F1 * best else threshold


def _f1(said: np.ndarray, gold: np.ndarray) -> float:
    return precision_recall_f1((said & gold).sum(), said.sum(), gold.sum())["f1"]
