"""A bidirectional LSTM over sentences laid end to end."""

import torch
from torch import Tensor, nn

from .ragged import Ragged


class BiLSTM(nn.Module):
    """One LSTM reads each sentence and one reads it reversed.

    Padding then trails in both directions and cannot reach a token, so the fused kernels give exact results. Packed
    sequences would too, but have no fused kernel on a CPU.
    """

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.size = 2 * hidden_size
        self.ahead = nn.LSTM(input_size, hidden_size, batch_first=True)
        self.behind = nn.LSTM(input_size, hidden_size, batch_first=True)

    def forward(self, tokens: Tensor, layout: Ragged) -> Tensor:
        # Half precision is slower and less stable in a recurrence of this size.
        with torch.autocast(tokens.device.type, enabled=False):
            tokens = tokens.to(next(self.parameters()).dtype)
            ahead = layout.unpad(self.ahead(layout.pad(tokens))[0])
            behind = layout.unpad(self.behind(layout.pad(tokens, reverse=True))[0], reverse=True)
        return torch.cat([ahead, behind], dim=1)
