"""Fine-tuning the entailment model on a few claims whose truth people have settled."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np
import torch
from torch.nn import functional
from tqdm.auto import tqdm

from modeling_relnoise import processes
from modeling_relnoise.models.claims import Claim
from modeling_relnoise.models.modeling_entailment import UNTRAINED_SCALE
from modeling_relnoise.models.precision import quick_precision
from modeling_relnoise.supervision.teacher import Teacher

ROUNDS, BATCH_SIZE, LEARNING_RATE = 4, 8, 5e-5
# More would take long, and the label model has other uses for them.
MOST_STEPS = 300


def taught(teacher: Teacher, claims: Sequence[Sequence[Claim]], truths: np.ndarray) -> Teacher:
    """A copy of the teacher, trained so that the best of each group of claims has that group's truth.

    It is the same from run to run, so that its scores are found in the cache.
    """
    model, processor, rng = deepcopy(teacher.model), teacher.predictor.processor, np.random.default_rng(0)
    # With so few claims every layer can be afforded, and it helps in a field that is new to the model.
    model.config.frozen_layers = 0
    model.backbone.requires_grad_(True)
    model.freeze()
    learning = {name: each for name, each in model.backbone.named_parameters() if each.requires_grad}
    optimizer = torch.optim.AdamW(learning.values(), LEARNING_RATE, weight_decay=0)
    order = np.concatenate([rng.permutation(len(claims)) for _ in range(ROUNDS)])[: MOST_STEPS * BATCH_SIZE]
    batches = np.array_split(order, max(len(order) // BATCH_SIZE, 1))
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min((step + 1) / 5, 1 - step / len(batches)))
    for batch in tqdm(batches, "Learning from the verdicts", disable=True if processes.rank() else None, leave=False):
        inputs = processor.padded(processor.encode([claim for group in batch for claim in claims[group]]))
        with quick_precision(model.device):
            log_odds = model.entail(classify=None, **{name: each.to(model.device) for name, each in inputs.items()})
        best = torch.stack([each.max() for each in log_odds.split([len(claims[group]) for group in batch])])
        wanted = torch.from_numpy(truths[batch]).to(best)
        functional.binary_cross_entropy_with_logits(UNTRAINED_SCALE * best, wanted).backward()
        torch.nn.utils.clip_grad_norm_(learning.values(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    weights = processes.agreed({name: each.detach().cpu() for name, each in learning.items()})
    model.backbone.load_state_dict(weights, strict=False)
    return Teacher(model)
