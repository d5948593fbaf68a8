import pytest
import torch
from support import layout_of, pair, small_model
from torch.nn import functional
from torch.testing import assert_close

from modeling_relnoise.models.convolution import PiecewiseConvolution, SparseConvolveAndPool, convolve_and_pool

# The second sentence ends with an entity, so its third piece is empty; the last is narrower than the kernels.
PIECES = [[0, 0, 1, 1, 1, 2, 2], [0, 1, 1], [0] * 30 + [1] * 30 + [2] * 9, [0]]


def padded_conv1d(layer, sentence, pieces):
    """One sentence on its own. An empty piece has a response of zero."""
    width = layer.kernel_size
    kernel = layer.weight.unflatten(1, (width, -1)).mT
    responses = functional.conv1d(functional.pad(sentence.T, (width // 2, (width - 1) // 2)), kernel).T
    parts = [responses[torch.tensor(pieces) == piece] for piece in range(layer.pieces)]
    return torch.cat([layer.bias + (part.amax(0) if len(part) else 0) for part in parts])


# Float32 on a CPU takes the sparse path; all else takes the plain one.
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("kernel_size", [1, 2, 3, 4, 5])
def test_values_and_gradients_equal_a_padded_conv1d(kernel_size, dtype):
    layer = PiecewiseConvolution(4, 6, kernel_size, pieces=3).to(dtype)
    lengths = [len(each) for each in PIECES]
    tokens = torch.randn(sum(lengths), 4, dtype=dtype, requires_grad=True)

    pooled = layer(tokens, layout_of(*lengths), torch.cat([torch.tensor(each) for each in PIECES]))
    expected = torch.stack([padded_conv1d(layer, *each) for each in zip(tokens.split(lengths), PIECES, strict=True)])

    assert_close(pooled, expected)
    inputs, upstream = [tokens, layer.weight, layer.bias], torch.randn_like(pooled)
    assert_close(torch.autograd.grad(pooled, inputs, upstream), torch.autograd.grad(expected, inputs, upstream))


@pytest.mark.parametrize("chunk", [1, 4, 5])
def test_segments_that_span_chunks_pool_and_learn_as_in_the_plain_form(chunk, monkeypatch):
    monkeypatch.setattr("modeling_relnoise.models.convolution.CHUNK", chunk)
    tokens, weight = torch.randn(16, 2, requires_grad=True), torch.randn(5, 6, requires_grad=True)
    segments, spare = torch.tensor([0] * 7 + [3] + [2] * 5 + [3]), 3
    upstream, results = torch.randn(spare, 5), []
    for form in (SparseConvolveAndPool.apply, convolve_and_pool):
        pooled = form(tokens, weight, segments, spare + 1)[:spare]
        results.append([pooled, *torch.autograd.grad(pooled, [tokens, weight], upstream)])
    assert_close(*results)


def test_one_of_several_tied_windows_takes_the_gradient():
    # Tokens repeat, so whole windows do; small integers keep their responses exactly equal.
    tokens = torch.tensor([[1.0, 2], [3, 1]]).repeat(7, 1).requires_grad_()
    weight = torch.randint(1, 5, (5, 6)).float().requires_grad_()
    segments, spare = torch.tensor([0] * 6 + [3] + [1] * 4 + [3]), 3
    upstream = torch.randn(spare, 5)
    sparse, plain = (
        torch.autograd.grad(form(tokens, weight, segments, spare + 1)[:spare], [tokens, weight], upstream)
        for form in (SparseConvolveAndPool.apply, convolve_and_pool)
    )
    assert_close(sparse[1], plain[1])
    assert_close(sparse[0].sum(dim=0), plain[0].sum(dim=0))


@pytest.mark.parametrize(
    ("piecewise", "head", "tail", "expected"),
    [
        (True, "b c", "f", [0, 0, 0, 1, 1, 1, 2]),
        (True, "f", "b c", [0, 0, 0, 1, 1, 1, 2]),
        (True, "a", "g", [0, 1, 1, 1, 1, 1, 1]),
        (False, "b c", "f", [0] * 7),
    ],
)
def test_each_entity_ends_a_piece(piecewise, head, tail, expected):
    model, processor = small_model("pcnn", piecewise=piecewise, context_tokens=8)
    seen = []
    model.convolution.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs[2].tolist()))
    model(**processor([pair("a b c d e f g", head, tail)]))
    assert seen == expected
