"""Relation extraction from noisy, distantly supervised labels. Importing it registers the models with transformers."""

from modeling_relnoise.auditing.scores import audit
from modeling_relnoise.data.reading import as_records, read_records
from modeling_relnoise.denoising import Denoiser, Evidence
from modeling_relnoise.hub.card import add_to_card, model_card
from modeling_relnoise.hub.registry import register
from modeling_relnoise.models.claim_processing import EntailmentProcessor
from modeling_relnoise.models.joint_processing import JointProcessor
from modeling_relnoise.models.modeling_bilstm import BiLSTMConfig, BiLSTMForEntityPairClassification
from modeling_relnoise.models.modeling_entailment import EntailmentConfig, EntailmentForEntityPairClassification
from modeling_relnoise.models.modeling_joint import JointConfig, JointForRelationExtraction
from modeling_relnoise.models.modeling_pcnn import PCNNConfig, PCNNForEntityPairClassification
from modeling_relnoise.models.pair_processing import PairProcessor
from modeling_relnoise.models.pipeline import RelationExtractionPipeline
from modeling_relnoise.models.schema import InputError
from modeling_relnoise.supervision.plan import Plan
from modeling_relnoise.supervision.rules import LabelColumn, Rule
from modeling_relnoise.supervision.source import Source
from modeling_relnoise.supervision.verifier import verified
from modeling_relnoise.training.arguments import RelNoiseTrainingArguments
from modeling_relnoise.training.building import build_model
from modeling_relnoise.training.trainer import RelNoiseTrainer

__all__ = [
    "BiLSTMConfig",
    "BiLSTMForEntityPairClassification",
    "Denoiser",
    "EntailmentConfig",
    "EntailmentForEntityPairClassification",
    "EntailmentProcessor",
    "Evidence",
    "InputError",
    "JointConfig",
    "JointForRelationExtraction",
    "JointProcessor",
    "LabelColumn",
    "PCNNConfig",
    "PCNNForEntityPairClassification",
    "PairProcessor",
    "Plan",
    "RelNoiseTrainer",
    "RelNoiseTrainingArguments",
    "RelationExtractionPipeline",
    "Rule",
    "Source",
    "add_to_card",
    "as_records",
    "audit",
    "build_model",
    "model_card",
    "read_records",
]

register()
RelationExtractionPipeline.verified = staticmethod(verified)
