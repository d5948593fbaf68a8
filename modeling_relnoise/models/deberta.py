"""DeBERTa-v3's classifier, for short inputs. It gives what transformers' own gives, in little over half the time.

Of the 512 relative positions it attends only to those that occur, and its last layer works out only the first token.
Padding is there only for attention.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel

from .dropout import Dropout

Linear = Callable[[Tensor], Tensor]
# Takes a weight, a bias, and whether a GELU follows.
LinearMaker = Callable[[Tensor, Tensor, bool], Linear]


def is_deberta_v3(model: PreTrainedModel) -> bool:
    config = model.config
    expected = {"model_type": "deberta-v2", "relative_attention": True, "share_att_key": True, "hidden_act": "gelu"}
    if any(getattr(config, name, None) != value for name, value in expected.items()):
        return False
    return set(config.pos_att_type) == {"c2p", "p2c"} and model.deberta.encoder.conv is None


def float_linear(weight: Tensor, bias: Tensor, gelu: bool) -> Linear:
    def linear(inputs: Tensor) -> Tensor:
        outputs = functional.linear(inputs, weight, bias)
        return functional.gelu(outputs) if gelu else outputs

    return linear


class ShortDeberta:
    """Reads the model's weights as they are now. With `float_linear`, gradients reach them."""

    def __init__(
        self,
        model: PreTrainedModel,
        linear: LinearMaker = float_linear,
        width: int | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        """`width` is the most tokens that it will be given, if known. `dtype` is what its linear layers give."""
        self.model = model
        self.encoder = model.deberta.encoder
        positions = self.encoder.get_rel_embedding()
        self.reach = min(width or len(positions), len(positions) // 2)
        positions = positions[len(positions) // 2 - self.reach : len(positions) // 2 + self.reach]
        self.layers = [_Layer(layer, positions, linear, dtype or positions.dtype) for layer in self.encoder.layer]

    def __call__(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        states = self.model.deberta.embeddings(input_ids=input_ids)
        distances = (self.encoder.get_rel_pos(states)[0] + self.reach).clamp(0, 2 * self.reach - 1)
        padding = torch.zeros_like(attention_mask, dtype=states.dtype).masked_fill_(attention_mask == 0, -1e4)
        # Each place takes the nearest real token before it, so padding needs no zeros written.
        real = attention_mask.flatten().bool()
        tokens, places = real.nonzero()[:, 0], (real.cumsum(0) - 1).clamp(min=0).view_as(attention_mask)
        states = states.flatten(0, 1)[tokens]
        for layer in self.layers[:-1]:
            states = layer(states, places, distances, padding[:, None], tokens)
        states = self.layers[-1](states, places, distances, padding[:, None], None)
        return self.model.classifier(self.model.dropout(self.model.pooler(states[:, None])))


class _Layer:
    def __init__(self, layer: nn.Module, positions: Tensor, linear: LinearMaker, dtype: torch.dtype) -> None:
        attention = layer.get_submodule("attention.self")
        query, key, value = (attention.get_submodule(f"{name}_proj") for name in ("query", "key", "value"))
        self.heads = int(attention.num_attention_heads)  # type: ignore[arg-type]
        scale = (3 * len(positions[0]) / self.heads) ** -0.5
        weights, biases = ([each.get_parameter(name) for each in (query, key, value)] for name in ("weight", "bias"))
        self.project = linear(
            torch.cat([weights[0] * scale, *weights[1:]]), torch.cat([biases[0] * scale, *biases[1:]]), False
        )
        # [head, size, position]
        self.position_keys, self.position_queries = (
            each.to(dtype).unflatten(1, (self.heads, -1)).permute(1, 2, 0)
            for each in (key(positions), query(positions) * scale)
        )
        self.mix, self.widen, self.narrow = (
            linear(layer.get_parameter(f"{name}.dense.weight"), layer.get_parameter(f"{name}.dense.bias"), gelu)
            for name, gelu in (("attention.output", False), ("intermediate", True), ("output", False))
        )
        self.first_norm = layer.get_submodule("attention.output.LayerNorm")
        self.second_norm = layer.get_submodule("output.LayerNorm")
        self.dropout = Dropout(layer.get_submodule("output.dropout").p).train(layer.training)  # type: ignore[arg-type]

    def __call__(
        self, states: Tensor, places: Tensor, distances: Tensor, padding: Tensor, tokens: Tensor | None
    ) -> Tensor:
        """`states` has the real tokens end to end. So has the result, or without `tokens` each sequence's first."""
        projected = self.project(states).index_select(0, places.flatten()).view(*places.shape, 3, self.heads, -1)
        queries, keys, values = projected.permute(2, 3, 0, 1, 4).contiguous()
        to_keys = _by_distance(keys, self.position_queries, distances.T).mT
        if tokens is None:
            queries, to_keys, distances = queries[:, :, :1], to_keys[:, :, :1], distances[:1]
            states = states[places[:, 0]]
        # For sequences this short, the plain products are quicker than the fused kernel.
        scores = (queries @ keys.mT + _by_distance(queries, self.position_keys, distances)).float()
        attended = (scores + to_keys.float() + padding).softmax(dim=3).to(values.dtype) @ values
        attended = attended.permute(1, 2, 0, 3).reshape(-1, states.shape[1])
        mixed = self.dropout(self.mix(attended if tokens is None else attended.index_select(0, tokens)))
        states = self.first_norm(mixed.to(states.dtype) + states)
        changed = self.dropout(self.narrow(self.widen(states)))
        return self.second_norm(changed.to(states.dtype) + states)


def _by_distance(vectors: Tensor, positions: Tensor, distances: Tensor) -> Tensor:
    """[head, sequence, token, other token]: each token's product with the position of the other, seen from it."""
    heads, batch, width, _ = vectors.shape
    lowest, highest = int(distances.min()), int(distances.max())
    products = vectors.flatten(1, 2) @ positions[:, :, lowest : highest + 1].contiguous()
    return products.view(heads, batch, width, -1).gather(3, (distances - lowest).expand(heads, batch, -1, -1))
