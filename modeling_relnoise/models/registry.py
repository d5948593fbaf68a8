"""The three models by name, and their registration with the Auto classes."""

from transformers import AutoConfig, AutoModel, AutoProcessor

from .base_model import RelNoisePreTrainedModel
from .joint_model import JointModel
from .pair_models import BiLSTMModel, PCNNModel
from .processing import JointProcessor, PairProcessor, RelNoiseProcessor

MODELS: dict[str, tuple[type[RelNoisePreTrainedModel], type[RelNoiseProcessor]]] = {
    "pcnn": (PCNNModel, PairProcessor),
    "bilstm": (BiLSTMModel, PairProcessor),
    "joint": (JointModel, JointProcessor),
}


def register() -> None:
    for model_class, processor_class in MODELS.values():
        config_class = model_class.config_class
        AutoConfig.register(config_class.model_type, config_class)
        AutoModel.register(config_class, model_class)
        AutoProcessor.register(config_class, processor_class)
