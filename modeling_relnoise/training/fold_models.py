"""The small, short-lived PCNNs that give each label an opinion without having seen it."""

import math

import numpy as np
import torch
from transformers import TrainingArguments

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.models.base_model import RelNoisePreTrainedModel
from modeling_relnoise.models.modeling_pcnn import PCNNConfig, PCNNForEntityPairClassification
from modeling_relnoise.models.pair_processing import PairProcessor
from modeling_relnoise.supervision.plan import Plan
from modeling_relnoise.training import processes
from modeling_relnoise.training.batches import RoundBatches
from modeling_relnoise.training.loop import fit
from modeling_relnoise.training.recipes import Recipe

RECIPE = Recipe(steps=800, min_rounds=3, max_rounds=20)
CONTEXT_TOKENS = 12
MAX_WORD_SIZE = 100


def train_fold_model(
    model: RelNoisePreTrainedModel,
    corpus: Corpus,
    plan: Plan,
    examples: np.ndarray,
    mask_entities: bool,
    seed: int,
    args: TrainingArguments | None,
) -> RelNoisePreTrainedModel:
    """One that shares the model's words and labels, trained on the examples that a mask marks."""
    torch.manual_seed(seed)
    fold_model = _new_model(model, mask_entities)
    processor = model.predictor().processor
    fold_model.processor = PairProcessor(
        processor.tokenizer, processor.relations, processor.entity_types, CONTEXT_TOKENS
    )
    # Sampling the negatives saves time but inflates belief in wrong labels, and a small corpus has time to spare.
    negatives = math.inf if examples.sum() * RECIPE.max_rounds <= RECIPE.steps * RECIPE.batch_size else 1
    rank, world_size = processes.rank(), processes.world_size()
    batch_size = max(RECIPE.batch_size // world_size, 1)
    batches = RoundBatches(fold_model, fold_model.processor, corpus, batch_size, negatives, rank, world_size, examples)
    fit(batches, plan, RECIPE, seed, args)
    return fold_model.eval()


def _new_model(model: RelNoisePreTrainedModel, mask_entities: bool) -> RelNoisePreTrainedModel:
    config = model.config
    # On the CPU, since not every accelerator can factor a matrix.
    vectors = model.embedder.table.weight.detach().float().cpu()
    if config.backbone:
        # A Hub encoder's table is too wide for a quick model; its main directions stand in for it.
        vectors = vectors @ torch.pca_lowrank(vectors, min(MAX_WORD_SIZE, *vectors.shape))[2]
        vectors *= 0.5 / vectors.std()
    shared = ("id2label", "problem_type", "entity_types", "trainable_words", "word_rate", "word_dropout")
    fold_model = PCNNForEntityPairClassification(
        PCNNConfig(
            **{name: getattr(config, name) for name in shared},
            vocab_size=len(vectors),
            word_size=vectors.shape[1],
            name_weight=getattr(config, "name_weight", PCNNConfig.name_weight),
            mask_entities=mask_entities,
            hidden_classifier_size=128 if mask_entities else 0,
            distance_penalty=0.7 if mask_entities else 0.0,
        )
    )
    fold_model.get_buffer("embedder.vectors").copy_(vectors)
    return fold_model.to(model.device)
