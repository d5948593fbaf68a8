"""The settings that all models share. Each architecture's own are beside its model."""

import sys
from dataclasses import field
from typing import Any, ClassVar

from transformers import PreTrainedConfig

from .schema import InputError

FORMAT_VERSION = 2
TASK = "relation-extraction"


def shipped_name(kind: type) -> str:
    """How `trust_remote_code` finds a class."""
    return f"{kind.__module__.rpartition('.')[2]}.{kind.__name__}"


class RelNoiseConfig(PreTrainedConfig):
    """What all models share. Label 0 is no relation.

    Args:
        format_version: the layout of the saved files. An older one is upgraded as it loads; a newer one is refused.
        preset: "paper" for a model as its paper has it, which then trains as the paper does too.
        entity_types: the types that the model knows. Any other is read as the unknown type.
        threshold: a relation is reported when its score is over this.
        calibration_scale: the last step to a score multiplies the logits by this,
        calibration_offsets: and adds one of these for each label. Training fits both; empty is uncalibrated.
        closed_set: true if the training data had no unrelated pair, so that the model names a relation for any pair.
        across_sentences: whether extraction also reads pairs in neighbouring sentences. By default it does if the
            training data had such pairs.
        rivalry: how extraction lowers a fact that a passage states less clearly than another: `weight`, `scale` and
            `offset`. Training fits it where the data shows that; empty is off.
        denoising_head: the name of the tensors that a denoiser keeps in the model, if any.
        vocab_size: the rows of the word table.
        word_size: the width of a word's vector.
        trainable_words: how many of the commonest words may move from their vectors. Those that do get memorised
            with their wrong labels.
        word_rate: how fast they move, as a multiple of the learning rate.
        word_dropout: the share of words that training replaces by the unknown word.
        backbone: the config of a Hub encoder that replaces the word table.
        special_tokens: the ids of that encoder's `start`, `end` and `blank` tokens.
        type_size: the width of an entity type's embedding.
        dropout: on hidden vectors.
    """

    choices: ClassVar[dict[str, tuple[str | None, ...]]] = {}
    # The stock Trainer would gather these too, with the logits.
    keys_to_ignore_at_inference: ClassVar = ["hidden_states", "attentions", "vectors", "name_logits", "divergence"]

    format_version: int = FORMAT_VERSION
    preset: str | None = None
    entity_types: list[str] = field(default_factory=list)
    threshold: float = 0.5
    calibration_scale: float = 1.0
    calibration_offsets: list[float] = field(default_factory=list)
    closed_set: bool = False
    across_sentences: bool = False
    rivalry: dict[str, float] = field(default_factory=dict)
    denoising_head: str | None = None
    vocab_size: int = 2
    word_size: int = 50
    trainable_words: int = 0
    word_rate: float = 1.0
    word_dropout: float = 0.0
    backbone: dict[str, Any] | None = None
    special_tokens: dict[str, int] = field(default_factory=dict)
    type_size: int = 5
    dropout: float = 0.3

    def __post_init__(self, **kwargs: Any) -> None:
        if not __name__.startswith("transformers_modules."):
            # With this entry, `pipeline` would insist on the shipped code and ignore the installed one.
            kwargs.pop("custom_pipelines", None)
        super().__post_init__(**kwargs)
        if self.format_version > FORMAT_VERSION:
            raise InputError(f"this model is saved in format {self.format_version}: upgrade relnoise to load it")
        if self.format_version == 1:
            self._upgrade_format_1()
        self.format_version = FORMAT_VERSION
        for name, allowed in self.choices.items():
            if getattr(self, name) not in allowed:
                raise InputError(f"{name} must be one of {allowed}, not {getattr(self, name)!r}")

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | (self._code_references() if self.architectures else {})

    @property
    def relations(self) -> list[str]:
        return list(map(self.id2label.__getitem__, range(self.num_labels)))

    @property
    def multi_label(self) -> bool:
        return self.problem_type == "multi_label_classification"

    def _upgrade_format_1(self) -> None:
        self.closed_set = getattr(self, "card", {}).get("labels", {}).get(self.id2label[0]) == 0

    def _code_references(self) -> dict[str, Any]:
        """The entries of config.json that point to the shipped code. A model is in the same file as its config."""
        classes = vars(sys.modules[type(self).__module__]).values()
        model = next((each for each in classes if getattr(each, "config_class", None) is type(self)), None)
        if model is None:
            return {}
        auto_map = dict.fromkeys(model.auto_classes, shipped_name(model))
        return {
            "auto_map": {"AutoConfig": shipped_name(type(self)), **auto_map},
            "custom_pipelines": {TASK: {"impl": shipped_name(model.pipeline_class), "pt": ["AutoModel"]}},
        }
