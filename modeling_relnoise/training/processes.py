"""Sharing work among the processes of a distributed run. With one process, these do the plain thing."""

from typing import TypeVar

from torch import distributed

T = TypeVar("T")


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def world_size() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def gathered(share: T) -> list[T]:
    """Every process's share, in order of rank."""
    shares = [share] * world_size()
    if len(shares) > 1:
        distributed.all_gather_object(shares, share)
    return shares


def agreed(value: T) -> T:
    """The first process's value. Devices round differently, and processes that disagree would hang."""
    box = [value]
    if world_size() > 1:
        distributed.broadcast_object_list(box)
    return box[0]
