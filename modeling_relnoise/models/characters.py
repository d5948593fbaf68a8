"""A token's spelling as a vector."""

from torch import Tensor, nn
from torch.nn import functional

from .tokens import CHARACTER_BUCKETS


class CharacterEncoder(nn.Module):
    """A max-pooled convolution over each token's characters, which keep their letter case."""

    def __init__(self, character_size: int, filters: int) -> None:
        super().__init__()
        self.size = filters
        self.embedding = nn.Embedding(CHARACTER_BUCKETS, character_size, padding_idx=0)
        self.convolution = nn.Linear(3 * character_size, filters)

    def forward(self, spellings: Tensor) -> Tensor:
        trigrams = self.embedding(functional.pad(spellings, (1, 1)).unfold(1, 3, 1)).flatten(2)
        return self.convolution(trigrams).max(dim=1).values.tanh()
