import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import layout_of
from torch.nn.utils.rnn import pad_sequence
from torch.testing import assert_close

from modeling_relnoise.models.arrays import distinct, offsets_of, owners, ranges
from modeling_relnoise.models.ragged import slices


def columns(pairs):
    return np.array(pairs, np.int64).reshape(-1, 2).T


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(0, 4))))
def test_runs_equal_their_loops(runs):
    starts, lengths = columns(runs)
    assert ranges(starts, lengths).tolist() == [start + step for start, length in runs for step in range(length)]
    assert owners(lengths).tolist() == [run for run, length in enumerate(lengths) for _ in range(length)]
    assert offsets_of(lengths).tolist() == [sum(lengths[:run]) for run in range(len(runs) + 1)]


@given(st.lists(st.tuples(st.integers(-2, 2), st.integers(0, 2))))
def test_distinct_groups_equal_rows_in_sorted_order(rows):
    first, groups = distinct(*columns(rows))
    kinds = sorted(set(rows))
    assert first.tolist() == [rows.index(kind) for kind in kinds]
    assert groups.tolist() == [kinds.index(row) for row in rows]


@given(st.lists(st.integers(1, 5), min_size=1, max_size=5))
def test_ragged_operations_equal_those_on_each_sequence(lengths):
    layout, values = layout_of(*lengths), torch.randn(sum(lengths), 3)
    sequences = values.split(lengths)
    assert_close(layout.sum(values), torch.stack([each.sum(0) for each in sequences]))
    assert_close(layout.mean(values), torch.stack([each.mean(0) for each in sequences]))
    assert_close(layout.max(values), torch.stack([each.amax(0) for each in sequences]))
    assert_close(layout.log_softmax(values), torch.cat([each.log_softmax(0) for each in sequences]))
    backwards = layout.pad(values, reverse=True)
    assert_close(layout.unpad(backwards), torch.cat([each.flip(0) for each in sequences]))
    assert_close(layout.unpad(backwards, reverse=True), values)
    assert_close(layout.pad(values), pad_sequence(sequences, batch_first=True))
    assert_close(layout.unpad(layout.pad(values)), values)


def test_log_softmax_survives_large_values():
    assert layout_of(2, 1).log_softmax(torch.tensor([[1e4], [0], [-1e4]])).flatten().tolist() == [0, -1e4, 0]


def test_an_empty_or_backward_slice_reduces_to_zero():
    values, layout = slices(-torch.arange(5.0)[:, None], torch.tensor([1, 2, 4]), torch.tensor([4, 2, 3]))
    assert layout.max(values).flatten().tolist() == [-1, 0, 0]
    assert layout.mean(values).flatten().tolist() == [-2, 0, 0]
