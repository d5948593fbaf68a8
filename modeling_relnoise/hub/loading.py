"""Loading models from a folder or the Hub, with errors that say what went wrong."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from safetensors import SafetensorError
from transformers import CONFIG_NAME, AutoConfig, AutoModel, AutoProcessor, PreTrainedModel, logging

from modeling_relnoise.data.files import AnyPath
from modeling_relnoise.models.base_model import RelNoisePreTrainedModel
from modeling_relnoise.models.configuration import RelNoiseConfig
from modeling_relnoise.models.progress_bars import without_weight_bars
from modeling_relnoise.models.schema import InputError


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


@contextmanager
def loading(folder_or_id: AnyPath, what: str, advice: str = "") -> Iterator[None]:
    """Says what was being loaded when transformers fails, whose errors speak of the Hub even for a mistyped folder."""
    try:
        yield
    except (OSError, TypeError, ValueError, SafetensorError) as error:
        cause = str(error).partition("\n")[0]
        if not Path(folder_or_id).is_dir():
            cause = f"there is no such folder, and as a Hub id: {cause}"
        raise InputError(f"cannot load {what} from {folder_or_id}: {cause} {advice}".rstrip()) from error


def load_model(folder_or_id: AnyPath) -> RelNoisePreTrainedModel:
    """A model of ours with its processor, on the accelerator if there is one."""
    folder = Path(folder_or_id)
    if folder.is_dir() and not (folder / CONFIG_NAME).exists():
        advice = "; finish its training with --resume_from_checkpoint true" if any(folder.glob("checkpoint-*")) else ""
        raise InputError(f"cannot load a model from {folder}: it has no {CONFIG_NAME}{advice}")
    with loading(folder_or_id, "a model"):
        config = AutoConfig.from_pretrained(folder_or_id, trust_remote_code=False)
        if isinstance(config, RelNoiseConfig):
            model = AutoModel.from_pretrained(folder_or_id, trust_remote_code=False)
            model.processor = model.processor or AutoProcessor.from_pretrained(folder_or_id, trust_remote_code=False)
            return model.to(best_device())
    raise InputError(f"{folder_or_id} is a {config.model_type} model, not one that relnoise trained")


def load_encoder(name: str) -> PreTrainedModel:
    """Without transformers' report on the task's head, which every encoder leaves behind."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        with without_weight_bars():
            encoder, report = AutoModel.from_pretrained(
                name, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
            )
    finally:
        logging.set_verbosity(verbosity)
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise ValueError(f"it lacks the weights {missing[0]}")
    return encoder
