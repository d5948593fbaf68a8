"""Relation extraction from noisy, distantly supervised labels. Importing it registers the models with transformers."""

from modeling_relnoise.data.reading import as_records, read_records
from modeling_relnoise.denoising import DENOISERS, Denoiser, Evidence, Plan
from modeling_relnoise.models.card import add_to_card, model_card
from modeling_relnoise.models.configuration import BiLSTMConfig, JointConfig, PCNNConfig
from modeling_relnoise.models.joint_model import JointModel
from modeling_relnoise.models.pair_models import BiLSTMModel, PCNNModel
from modeling_relnoise.models.pipeline import RelationExtractionPipeline
from modeling_relnoise.models.prediction import Predictor
from modeling_relnoise.models.processing import JointProcessor, PairProcessor
from modeling_relnoise.models.registry import register
from modeling_relnoise.models.schema import InputError
from modeling_relnoise.training.arguments import RelNoiseTrainingArguments
from modeling_relnoise.training.audit import audit
from modeling_relnoise.training.building import build_model
from modeling_relnoise.training.trainer import RelNoiseTrainer

__all__ = [
    "DENOISERS",
    "BiLSTMConfig",
    "BiLSTMModel",
    "Denoiser",
    "Evidence",
    "InputError",
    "JointConfig",
    "JointModel",
    "JointProcessor",
    "PCNNConfig",
    "PCNNModel",
    "PairProcessor",
    "Plan",
    "Predictor",
    "RelNoiseTrainer",
    "RelNoiseTrainingArguments",
    "RelationExtractionPipeline",
    "add_to_card",
    "as_records",
    "audit",
    "build_model",
    "model_card",
    "read_records",
]

register()
