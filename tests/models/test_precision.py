import pytest
import torch

from modeling_relnoise.models.precision import quick_precision


@pytest.mark.parametrize(
    ("instructions", "wanted", "dtype"),
    [(True, True, torch.bfloat16), (False, True, torch.float32), (True, False, torch.float32)],
)
def test_bfloat16_is_used_only_with_its_instructions(monkeypatch, instructions, wanted, dtype):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": instructions})
    with quick_precision(torch.device("cpu"), wanted):
        assert (torch.ones(2, 2) @ torch.ones(2, 2)).dtype == dtype
