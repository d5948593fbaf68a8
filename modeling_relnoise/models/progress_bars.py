"""Quiet loading and saving."""

from collections.abc import Iterator
from contextlib import contextmanager

from transformers.utils.logging import set_tqdm_hook


@contextmanager
def without_weight_bars() -> Iterator[None]:
    """Hides the bars of reading and writing weights, which take an instant. Downloads keep theirs."""
    previous = set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
    try:
        yield
    finally:
        set_tqdm_hook(previous)
