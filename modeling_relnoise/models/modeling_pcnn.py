"""The piecewise convolutional network."""

from torch import Tensor

from .base_model import RelationOutput
from .convolution import PiecewiseConvolution
from .pair_model import PairConfig, PairModel
from .ragged import Ragged


class PCNNConfig(PairConfig):
    """The settings of `PCNNForEntityPairClassification`, beside those of `PairConfig` and `RelNoiseConfig`.

    Args:
        filters: the number of convolution filters.
        kernel_size: how many tokens each filter reads.
        piecewise: whether the three pieces that the entities cut are pooled apart. False gives the plain CNN.

    Example:
        >>> PCNNConfig(filters=230).filters
        230
    """

    model_type = "relnoise-pcnn"

    filters: int = 128
    kernel_size: int = 3
    piecewise: bool = True


class PCNNForEntityPairClassification(PairModel):
    """A piecewise convolutional network that classifies the relation between two given entities.

    After Zeng et al. 2015, "Distant Supervision for Relation Extraction via Piecewise Convolutional Neural Networks".

    Args:
        config: its settings. `build_model` makes a model whose labels and words fit a data set.

    Example:
        >>> model = PCNNForEntityPairClassification.from_pretrained("my-model")
        >>> inputs = model.processor("Ada was born in Leeds.", entity_spans=[(0, 3), (16, 21)], return_tensors="pt")
        >>> model(**inputs).logits.shape
        torch.Size([1, 6])
    """

    config_class = PCNNConfig
    pads = False

    def __init__(self, config: PCNNConfig) -> None:
        super().__init__(config)
        pieces = 3 if config.piecewise else 1
        self.convolution = PiecewiseConvolution(self.token_size, config.filters, config.kernel_size, pieces)
        self.add_heads(pieces * config.filters)

    def encode(self, tokens: Tensor, layout: Ragged, distances: Tensor) -> RelationOutput:
        entities_passed = (distances > 0).sum(dim=1)
        pieces = entities_passed if self.config.piecewise else entities_passed.zero_()
        return RelationOutput(vectors=self.convolution(tokens, layout, pieces).relu())

    def token_states(self, tokens: Tensor, layout: Ragged) -> Tensor:
        return layout.unpad(self.convolution.responses(layout.pad(tokens)))
