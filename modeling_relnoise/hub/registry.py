"""The models by name, and their registration with transformers. Each `models/modeling_NAME.py` gives one."""

from importlib import import_module
from pkgutil import iter_modules

import transformers
from transformers import AutoConfig, AutoModel, AutoProcessor
from transformers.pipelines import PIPELINE_REGISTRY

from modeling_relnoise import models
from modeling_relnoise.hub import export
from modeling_relnoise.models.base_model import RelNoisePreTrainedModel
from modeling_relnoise.models.configuration import TASK
from modeling_relnoise.models.pipeline import RelationExtractionPipeline


def _model_in(module_name: str) -> type[RelNoisePreTrainedModel]:
    module = import_module(f"{models.__name__}.{module_name}")
    own = (each for each in vars(module).values() if getattr(each, "__module__", None) == module.__name__)
    return next(each for each in own if isinstance(each, type) and issubclass(each, RelNoisePreTrainedModel))


MODELS = {
    module.name.removeprefix("modeling_"): _model_in(module.name)
    for module in iter_modules(models.__path__)
    if module.name.startswith("modeling_")
}


def register() -> None:
    RelNoisePreTrainedModel.exporter = export
    for model_class in MODELS.values():
        config_class = model_class.config_class
        AutoConfig.register(config_class.model_type, config_class)
        AutoProcessor.register(config_class, model_class.processor_class)
        for auto_class in model_class.auto_classes:
            getattr(transformers, auto_class).register(config_class, model_class)
    PIPELINE_REGISTRY.register_pipeline(TASK, RelationExtractionPipeline, pt_model=AutoModel, type="text")
