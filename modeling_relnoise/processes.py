"""Sharing work among the processes of a distributed run. With one process, these do the plain thing."""

import atexit
import gc
import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from accelerate import PartialState
from torch import accelerator, distributed, nn

from modeling_relnoise.models.garbage import without_collections
from modeling_relnoise.models.schema import InputError

logger = logging.getLogger(__name__)

T = TypeVar("T")
R = TypeVar("R")

# Set by a command. A function that a user's own distributed script calls, perhaps in one process only, works alone.
_command_is_shared = False


def join() -> None:
    """Under a launcher, makes the processes share a command's work, each with its own accelerator."""
    global _command_is_shared
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        PartialState(cpu=not accelerator.is_available())
    check_launch()
    _command_is_shared = world_size() > 1


def shared_map(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map`, with a command's processes taking the items in turn. Each gives the same, and gets all results."""
    work = without_collections()(work)
    if not _command_is_shared:
        yield from map(work, items)
        return
    stream = iter(items)
    while group := list(islice(stream, world_size())):
        with failing_together():
            own = list(map(work, group[rank() : rank() + 1]))
        for results in gathered(own):
            yield from results


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def world_size() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def own_share(items: np.ndarray) -> np.ndarray:
    """This process's part of some work. The parts, in order of rank, make up the whole."""
    return np.array_split(items, world_size())[rank()]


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


def agree_on_buffers(module: nn.Module) -> None:
    """Gives every process the first one's buffers, which no gradient keeps in step."""
    if world_size() > 1:
        for buffer in module.buffers():
            distributed.broadcast(buffer, 0)


def wait_for_all() -> None:
    gathered(None)


@contextmanager
def failing_together() -> Iterator[None]:
    """An `InputError` in any process is raised in all, so that none is left waiting for it."""
    fault = None
    try:
        yield
    except InputError as error:
        fault = str(error)
    if faults := [each for each in gathered(fault) if each]:
        raise InputError(faults[0])


def check_same_run(args: Any, run: dict[str, Any]) -> None:
    if gathered(run) != [run] * world_size():
        raise InputError("the processes of this run differ in their data or settings")
    if world_size() == 1 and not args.use_cpu and (count := accelerator.device_count()) > 1:
        logger.warning("Training on one of %d GPUs. To use all: torchrun --nproc_per_node %d", count, count)


def check_launch() -> None:
    """Refuses a launch of several processes that have not joined up, each of which would train its own model."""
    if world_size() > 1:
        return
    # `accelerate launch` leaves these two when it is asked for several processes and starts a plain one.
    plain = "ACCELERATE_USE_CPU" in os.environ and "MASTER_ADDR" in os.environ
    if int(os.environ.get("WORLD_SIZE", 2 if plain else 1)) > 1:
        raise InputError(
            "this launch asks for several processes, but they would not work together: "
            "use torchrun or `accelerate launch --multi_gpu`, with --use_cpu on a Mac"
        )


@atexit.register
def _leave() -> None:
    # A process group that outlives the interpreter aborts it. It ends only once no wrapped model refers to it.
    if distributed.is_initialized():
        gc.collect()
        distributed.destroy_process_group()
