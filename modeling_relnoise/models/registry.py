"""The three models by name, and their registration with the Auto classes and `pipeline`.

It is also the way into the code that is shipped with a saved model.
"""

from transformers import AutoConfig, AutoModel, AutoProcessor
from transformers.pipelines import PIPELINE_REGISTRY

from .base_model import RelNoisePreTrainedModel
from .configuration import BiLSTMConfig, JointConfig, PCNNConfig
from .joint_model import JointModel
from .pair_models import BiLSTMModel, PCNNModel
from .pipeline import RelationExtractionPipeline
from .processing import JointProcessor, PairProcessor, RelNoiseProcessor
from .sharing import TASK

__all__ = ["MODELS", "BiLSTMConfig", "JointConfig", "PCNNConfig", "register"]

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
    PIPELINE_REGISTRY.register_pipeline(TASK, RelationExtractionPipeline, pt_model=AutoModel, type="text")
