"""What the three models share."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.utils import PROCESSOR_NAME, ModelOutput, cached_file

from .card import add_to_card
from .configuration import RelNoiseConfig
from .denoising_heads import DENOISING_HEADS
from .embedders import build_embedder
from .processing import JointProcessor, PairProcessor, RelNoiseProcessor
from .sharing import check_room, complete, push, without_weight_bars

_WHERE_FROM = ("cache_dir", "force_download", "local_files_only", "proxies", "revision", "subfolder", "token")


@dataclass
class RelationOutput(ModelOutput):
    """`logits`, `vectors` and `divergence` have a row for each pair; `attentions` has a weight for each token."""

    loss: Tensor | None = None
    logits: Tensor | None = None
    vectors: Tensor | None = None
    attentions: Tensor | None = None
    # KL(m || a) of the attention a from the guide m, which is uniform from the first entity to the last.
    divergence: Tensor | None = None


class RelNoisePreTrainedModel(PreTrainedModel):
    """An embedder, an encoder and a task head, with at most one denoising head."""

    config_class = RelNoiseConfig
    finds_entities: ClassVar[bool] = False
    # A model that pads its batches is quicker when their sentences are of like length.
    pads: ClassVar[bool] = True
    vector_size: int
    # Saved and loaded with the model, whose weights mean nothing without its words.
    processor: RelNoiseProcessor | None = None

    def __init__(self, config: RelNoiseConfig) -> None:
        super().__init__(config)
        self.embedder = build_embedder(config)

    def finish(self, vector_size: int) -> None:
        """Ends `__init__`, once the size of a pair's vector is known."""
        self.vector_size = vector_size
        self.denoising_head = self._build_denoising_head()
        self.post_init()

    def set_denoising_head(self, name: str | None) -> None:
        """Swaps the head for a new one, unless the model has that kind already."""
        if name != self.config.denoising_head:
            self.config.denoising_head = name
            head = self._build_denoising_head()
            self.denoising_head = head and head.apply(self._init_weights).to(self.device)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | PathLike[str], *args: Any, **kwargs: Any) -> Any:
        """Also loads the processor that was saved with the model."""
        source, where = pretrained_model_name_or_path, {name: kwargs[name] for name in _WHERE_FROM if name in kwargs}
        with without_weight_bars():
            loaded = super().from_pretrained(source, *args, **kwargs)
        model = loaded[0] if kwargs.get("output_loading_info") else loaded
        if cached_file(source, PROCESSOR_NAME, _raise_exceptions_for_missing_entries=False, **where):
            processor_class = JointProcessor if cls.finds_entities else PairProcessor
            model.processor = processor_class.from_pretrained(source, config=model.config, **where)
        return loaded

    def save_pretrained(
        self,
        save_directory: str | PathLike[str],
        is_main_process: bool = True,
        push_to_hub: bool = False,
        **kwargs: Any,
    ) -> None:
        """Writes a complete repository: weights, config, processor, code and card."""
        if not self.should_save_on_this_rank(is_main_process):
            return
        folder = Path(save_directory)
        check_room(folder)
        # Drops what the card knew of earlier weights.
        add_to_card(self)
        with without_weight_bars():
            super().save_pretrained(folder, **kwargs)
        complete(self, folder)
        if push_to_hub:
            kwargs.pop("state_dict", None)
            self.push_to_hub(kwargs.pop("repo_id", folder.resolve().name), **kwargs)

    def push_to_hub(self, repo_id: str, *, tags: list[str] | None = None, **kwargs: Any) -> str | None:
        """Uploads what `save_pretrained` writes, and nothing else."""
        if tags := tags or self.model_tags:
            add_to_card(self, metadata={"tags": tags})
        return push(self, repo_id, **kwargs) if self.should_save_on_this_rank(True) else None

    def _build_denoising_head(self) -> nn.Module | None:
        name = self.config.denoising_head
        return DENOISING_HEADS[name](self.config, self.vector_size) if name else None

    def _init_weights(self, module: nn.Module) -> None:
        # The default, N(0, 0.02) for every layer, suits Transformers but starves these small networks.
        if callable(reset := getattr(module, "reset_parameters", None)):
            reset()
