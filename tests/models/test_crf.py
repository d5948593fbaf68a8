from itertools import pairwise, product

import pytest
import torch
from support import layout_of
from torch.testing import assert_close

from modeling_relnoise.models.crf import CRF, MAX_TAGS_TO_MULTIPLY, tagged_spans


def valid_paths(types, length):
    names = ["O", *(f"{part}-{kind}" for kind in range(types) for part in "BI")]
    return [
        path
        for path in product(range(len(names)), repeat=length)
        if all(names[b][0] != "I" or names[a][2:] == names[b][2:] for a, b in pairwise((0, *path)))
    ]


# Past the limit on its tags, the partition function is computed another way.
@pytest.mark.parametrize(("types", "lengths"), [(1, [7, 1, 6]), (2, [3, 5, 1, 2, 4]), (MAX_TAGS_TO_MULTIPLY, [2, 1])])
@pytest.mark.parametrize("seed", range(3))
def test_likelihood_gradients_and_viterbi_equal_enumeration(types, lengths, seed):
    torch.manual_seed(seed)
    crf, layout = CRF(types), layout_of(*lengths)
    torch.nn.init.normal_(crf.transitions)
    emissions = (2 * torch.randn(sum(lengths), 2 * types + 1)).requires_grad_()

    gold, losses, best = [], [], []
    for sentence in emissions.split(lengths):
        paths = torch.tensor(valid_paths(types, len(sentence)))
        previous = torch.nn.functional.pad(paths[:, :-1], (1, 0))
        totals = (sentence[torch.arange(len(sentence)), paths] + crf.transitions[previous, paths]).sum(1)
        chosen = torch.randint(len(paths), ())
        gold.append(paths[chosen])
        losses.append(-totals.log_softmax(0)[chosen])
        best.append(paths[totals.argmax()])

    ours, expected, inputs = crf(emissions, torch.cat(gold), layout), torch.stack(losses), [emissions, crf.transitions]
    assert_close(ours, expected)
    assert_close(torch.autograd.grad(ours.sum(), inputs), torch.autograd.grad(expected.sum(), inputs))
    assert_close(crf.decode(emissions, layout), torch.cat(best))


def test_an_entity_never_continues_into_the_next_sentence():
    crf = CRF(1)
    crf.reset_parameters()
    keen_on_inside = torch.tensor([[0.0, 1, 50]]).repeat(4, 1)
    assert crf.decode(keen_on_inside, layout_of(2, 2)).tolist() == [1, 2, 1, 2]


@pytest.mark.parametrize(
    ("tags", "spans", "types"),
    [
        ([1, 2, 0, 3, 3, 4, 4, 1], [[0, 2], [3, 4], [4, 7], [7, 8]], [0, 1, 1, 0]),
        ([0, 0], [], []),
        ([3], [[0, 1]], [1]),
    ],
)
def test_tags_become_spans(tags, spans, types):
    assert [each.tolist() for each in tagged_spans(torch.tensor(tags))] == [spans, types]
