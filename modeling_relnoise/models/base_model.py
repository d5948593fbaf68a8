"""What all models share."""

from dataclasses import dataclass
from os import PathLike
from typing import Any, ClassVar

from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.utils import PROCESSOR_NAME, ModelOutput, cached_file

from .configuration import RelNoiseConfig
from .denoising_heads import DENOISING_HEADS
from .pipeline import RelationExtractionPipeline
from .prediction import Predictor
from .processing import Batch, RelNoiseProcessor
from .progress_bars import without_weight_bars
from .schema import InputError

_WHERE_FROM = ("cache_dir", "force_download", "local_files_only", "proxies", "revision", "subfolder", "token")
# Format 1 kept the classifier's hidden layer in the place of a denoising head.
RENAMED_WEIGHTS = {r"^denoising_head\.0\.": "hidden_classifier.0.", r"^denoising_head\.2\.": "hidden_classifier.2."}


@dataclass
class RelationOutput(ModelOutput):
    """What `forward` gives.

    Args:
        loss: if `labels` were given.
        logits: [pair, relation], as they were trained. `apply_priors` makes the final ones of them.
        hidden_states: on request, the tokens' vectors before and after the encoder, each [sequence, token, size].
        attentions: the BiLSTM's weight for each token, with the sequences end to end.
        vectors: [pair, size], the classifier's input.
        name_logits: [pair, relation], from the two names alone.
        divergence: for each pair, KL(m || a) of the attention a from a guide m that spans the entities evenly.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    attentions: Tensor | None = None
    vectors: Tensor | None = None
    name_logits: Tensor | None = None
    divergence: Tensor | None = None


class RelNoisePreTrainedModel(PreTrainedModel):
    """An embedder, an encoder and a task head, with at most one denoising head."""

    config_class = RelNoiseConfig
    # These two are the model's task: how text becomes its input, and how its output becomes predictions.
    processor_class: ClassVar[type[RelNoiseProcessor]]
    predictor_class: ClassVar[type[Predictor]] = Predictor
    pipeline_class: ClassVar = RelationExtractionPipeline
    auto_classes: ClassVar[tuple[str, ...]] = ("AutoModel",)
    # A model that pads its batches is quicker when their sentences are of like length.
    pads: ClassVar[bool] = True
    # Set where relnoise is installed. It writes cards and replaces folders safely; shipped code saves the stock way.
    exporter: ClassVar[Any] = None

    vector_size: int
    # Saved and loaded with the model, whose weights mean nothing without its words.
    processor: RelNoiseProcessor | None = None
    # How many of the labels, from the first, the weights have been trained on.
    learned_labels: int = 0
    # The config that they were trained under, if `build_model` has since fitted the model to other data.
    former_config: RelNoiseConfig | None = None

    def add_heads(self, vector_size: int) -> None:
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

    def apply_priors(self, outputs: RelationOutput, inputs: Batch) -> Tensor:
        """The one step after `forward`: the logits that scores are made of.

        Args:
            outputs: what `forward` gave.
            inputs: what it was given.

        Returns:
            [pair, relation] logits. Their softmax, or their sigmoid if `config.multi_label`, is the pipeline's scores,
            but for the relations that `processor.possible` rules out by type.

        Example:
            >>> inputs = processor("Ada was born in Leeds.", entity_spans=[(0, 3), (16, 21)], return_tensors="pt")
            >>> model.apply_priors(model(**inputs), inputs).shape
            torch.Size([1, 6])
        """
        return self.calibrated(outputs["logits"])

    def calibrated(self, logits: Tensor) -> Tensor:
        logits, offsets = logits.float(), self.config.calibration_offsets
        return self.config.calibration_scale * logits + logits.new_tensor(offsets or 0)

    def freeze(self) -> None:
        """Called as training starts, to fix the weights that should not move."""
        if self.config.backbone:
            # Each step would update all of its rows, for the few that a batch has.
            self.get_input_embeddings().requires_grad_(False)

    def predictor(self) -> Predictor:
        if self.processor is None:
            raise InputError("this model was saved without its processor: set `model.processor`, or give `processor`")
        return self.predictor_class(self, self.processor)

    def get_input_embeddings(self) -> nn.Module:
        return self.embedder.table

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | PathLike[str], *args: Any, **kwargs: Any) -> Any:
        """Also loads the processor that was saved with the model."""
        source = pretrained_model_name_or_path
        where = {name: kwargs[name] for name in _WHERE_FROM if name in kwargs}
        with without_weight_bars():
            loaded = super().from_pretrained(source, *args, **{"key_mapping": RENAMED_WEIGHTS, **kwargs})
        model = loaded[0] if kwargs.get("output_loading_info") else loaded
        model.learned_labels = model.config.num_labels
        try:
            cached_file(source, PROCESSOR_NAME, **where)
        except OSError:
            return loaded
        model.processor = cls.processor_class.from_pretrained(source, config=model.config, **where)
        model.processor.multi_label = model.config.multi_label
        return loaded

    def save_pretrained(self, save_directory: str | PathLike[str], *args: Any, **kwargs: Any) -> None:
        """Writes a complete repository: weights, config, processor, code and card."""
        if self.exporter:
            self.exporter.save(self, save_directory, *args, **kwargs)
        else:
            self.write_files(save_directory, *args, **kwargs)

    def push_to_hub(self, repo_id: str, **kwargs: Any) -> str | None:
        """Uploads what `save_pretrained` writes, and nothing else."""
        return self.exporter.push(self, repo_id, **kwargs) if self.exporter else super().push_to_hub(repo_id, **kwargs)

    def write_files(self, folder: str | PathLike[str], *args: Any, **kwargs: Any) -> None:
        if self.processor is not None:
            self.processor.save_pretrained(folder)
        with without_weight_bars():
            super().save_pretrained(folder, *args, **kwargs | {"save_original_format": False})

    def returned(self, output: RelationOutput, return_dict: bool | None) -> RelationOutput | tuple:
        as_dict = self.config.return_dict if return_dict is None else return_dict
        return output if as_dict else output.to_tuple()

    def _build_denoising_head(self) -> nn.Module | None:
        name = self.config.denoising_head
        return DENOISING_HEADS[name](self.config, self.vector_size) if name else None

    def _init_weights(self, module: nn.Module) -> None:
        # The default, N(0, 0.02) for every layer, suits Transformers but starves these small networks.
        if callable(reset := getattr(module, "reset_parameters", None)):
            reset()
