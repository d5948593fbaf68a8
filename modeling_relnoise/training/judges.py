"""The small, short-lived PCNNs that judge held-out labels."""

import math
from dataclasses import replace

import numpy as np
import torch
from tqdm.auto import tqdm

from modeling_relnoise.denoising import Plan
from modeling_relnoise.models.base_model import RelNoisePreTrainedModel
from modeling_relnoise.models.configuration import PCNNConfig
from modeling_relnoise.models.corpus import Corpus
from modeling_relnoise.models.pair_models import PCNNModel
from modeling_relnoise.models.prediction import Predictor
from modeling_relnoise.models.processing import PairProcessor, RelNoiseProcessor
from modeling_relnoise.training.arguments import Recipe
from modeling_relnoise.training.batches import RoundBatches

RECIPE = Recipe(learning_rate=3e-3, batch_size=128, steps=800, min_rounds=3, max_rounds=20)
DISTANCE_PENALTY = 0.7
CONTEXT_TOKENS = 12
MAX_WORD_SIZE = 100


def train_judge(
    model: RelNoisePreTrainedModel,
    processor: RelNoiseProcessor,
    corpus: Corpus,
    plan: Plan,
    examples: np.ndarray,
    hide_names: bool,
    seed: int,
) -> Predictor:
    """A judge that shares the model's words and labels, trained on the masked examples.

    It runs inside the Trainer's callback, where a second Trainer would reset the first one's accelerator.
    """
    torch.manual_seed(seed)
    judge = _new_judge(model, hide_names).train()
    windows = PairProcessor(processor.tokenizer, processor.relations, processor.entity_types, CONTEXT_TOKENS)
    # Sampling the negatives saves time but inflates belief in wrong labels, and a small corpus has time to spare.
    negatives = math.inf if examples.sum() * RECIPE.max_rounds <= RECIPE.steps * RECIPE.batch_size else 1
    batches = RoundBatches(judge, windows, corpus, RECIPE.batch_size, negatives, examples=examples)
    rounds = RECIPE.rounds(len(batches))
    optimizer = torch.optim.Adam(judge.parameters(), RECIPE.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, rounds * len(batches))
    for index in tqdm(range(rounds), "Training a judge", leave=False, disable=None):
        batches.follow(replace(plan, round=index), seed)
        for step in range(len(batches)):
            judge(**{name: values.to(judge.device) for name, values in batches[step].items()}).loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
    return Predictor(judge.eval(), windows)


def _new_judge(model: RelNoisePreTrainedModel, hide_names: bool) -> PCNNModel:
    config = model.config
    with torch.no_grad():
        vectors = model.embedder.look_up(torch.arange(config.vocab_size, device=model.device)).float()
    if config.backbone:
        # A Hub encoder's table is too wide for a quick judge; its main directions stand in for it.
        vectors = vectors @ torch.pca_lowrank(vectors, min(MAX_WORD_SIZE, *vectors.shape))[2]
        vectors *= 0.5 / vectors.std()
    judge = PCNNModel(
        PCNNConfig(
            id2label=config.id2label,
            problem_type=config.problem_type,
            entity_types=config.entity_types,
            vocab_size=len(vectors),
            word_size=vectors.shape[1],
            trainable_words=config.trainable_words,
            word_rate=config.word_rate,
            word_dropout=config.word_dropout,
            name_weight=getattr(config, "name_weight", PCNNConfig.name_weight),
            distance_penalty=DISTANCE_PENALTY * hide_names,
            denoising_head="context_reader" if hide_names else None,
        )
    )
    judge.get_buffer("embedder.vectors").copy_(vectors)
    return judge.to(model.device)
