"""The settings of the three models."""

from dataclasses import field
from typing import Any, ClassVar

from transformers import PreTrainedConfig

from .schema import InputError
from .sharing import code_references, is_shipped_code

FORMAT_VERSION = 1


class RelNoiseConfig(PreTrainedConfig):
    """What all three models share. Label 0 is no relation; entity type 0 is an unknown type."""

    choices: ClassVar[dict[str, tuple[str | None, ...]]] = {}
    # The stock Trainer would gather these too, with the logits.
    keys_to_ignore_at_inference: ClassVar = ["vectors", "attentions", "divergence"]

    format_version: int = FORMAT_VERSION
    vocab_size: int = 2
    word_size: int = 50
    # How many of the commonest words may move from their vectors. Those that do get memorised with their wrong labels.
    trainable_words: int = 0
    # How fast they move, as a multiple of the learning rate.
    word_rate: float = 1.0
    word_dropout: float = 0.0
    # The config of a Hub encoder that replaces the word vectors, and the token ids that it needs.
    backbone: dict[str, Any] | None = None
    special_tokens: dict[str, int] = field(default_factory=dict)
    entity_types: list[str] = field(default_factory=list)
    type_size: int = 5
    dropout: float = 0.3
    threshold: float = 0.5
    denoising_head: str | None = None

    def __post_init__(self, **kwargs: Any) -> None:
        if not is_shipped_code():
            # With this entry, `pipeline` would insist on the shipped code and ignore the installed one.
            kwargs.pop("custom_pipelines", None)
        super().__post_init__(**kwargs)
        if self.format_version > FORMAT_VERSION:
            raise InputError(f"this model is saved in format {self.format_version}: upgrade relnoise to load it")
        for name, allowed in self.choices.items():
            if getattr(self, name) not in allowed:
                raise InputError(f"{name} must be one of {allowed}, not {getattr(self, name)!r}")

    def to_dict(self) -> dict[str, Any]:
        references = code_references(type(self).__name__, self.architectures[0]) if self.architectures else {}
        return super().to_dict() | references

    @property
    def relations(self) -> list[str]:
        return list(map(self.id2label.__getitem__, range(self.num_labels)))

    @property
    def multi_label(self) -> bool:
        return self.problem_type == "multi_label_classification"


class PairConfig(RelNoiseConfig):
    """A model that classifies a given pair of entities."""

    choices: ClassVar = {"bag_pooling": (None, "best", "mean", "attention")}

    position_size: int = 5
    max_distance: int = 40
    # Teaches the unknown type, so that input without types still gets sound scores.
    type_dropout: float = 0.05
    # None trains on single sentences.
    bag_pooling: str | None = None
    # The say of the name scorer in each score; at 0 there is none, as in the papers.
    name_weight: float = 0.4
    # Lowers the logits by this much times the log of the entities' distance. Names far apart are seldom related by
    # their sentence, which distant labels cannot teach; so denoisers set it, and the loss leaves it out.
    distance_penalty: float = 0.0


class PCNNConfig(PairConfig):
    model_type = "relnoise-pcnn"

    filters: int = 128
    kernel_size: int = 3
    # False gives the plain CNN.
    piecewise: bool = True


class BiLSTMConfig(PairConfig):
    model_type = "relnoise-bilstm"
    choices: ClassVar = {**PairConfig.choices, "pooling": ("attention", "max")}

    trainable_words: int = 20_000
    word_rate: float = 0.3
    word_dropout: float = 0.1
    name_weight: float = 0.25
    position_size: int = 15
    dropout: float = 0.5
    # On the LSTM's inputs and on its states.
    token_dropout: float = 0.35
    lstm_size: int = 128
    pooling: str = "attention"


class JointConfig(RelNoiseConfig):
    model_type = "relnoise-joint"
    choices: ClassVar = {"graph": ("attention", "gat", "gcn")}

    type_size: int = 32
    dropout: float = 0.4
    word_dropout: float = 0.05
    character_size: int = 24
    character_filters: int = 50
    lstm_size: int = 128
    # "attention" learns a graph over all tokens; the "gat" and "gcn" baselines link neighbouring tokens.
    graph: str = "attention"
    graph_heads: int = 4
    graph_layers: int = 1
    selection_size: int = 128
    max_distance: int = 40
