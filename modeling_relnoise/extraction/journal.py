"""What a long extraction has finished, kept beside its output so that a killed one goes on from there."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import orjson
from huggingface_hub import CONFIG_NAME, try_to_load_from_cache
from xxhash import xxh3_128_hexdigest

from modeling_relnoise import processes
from modeling_relnoise.data.alignment.linking import TextBatch
from modeling_relnoise.data.writing import json_line
from modeling_relnoise.models.schema import InputError

logger = logging.getLogger(__name__)


class Journal:
    """A line of JSON for each batch of documents, in order. Its key covers the batch's text and the run's settings.

    A batch whose key differs is done anew, with all that follow it, so a stale journal costs only time.
    """

    def __init__(self, output: Path, inputs: Sequence[str | None], options: object) -> None:
        """`inputs` are the files, folders and Hub ids that the results depend on, beside the documents."""
        self.path = output.with_name(f".{output.name}.journal")
        self.inputs, self.options = inputs, options
        self._read_to = self._batches = 0

    def map(self, work: Callable[[TextBatch], Any], batches: Iterator[TextBatch], rules: object) -> Iterator[Any]:
        """`shared_map`, but for the batches that are done. Only the first process reads and writes the file.

        `rules` is whatever else `work` has settled on.
        """
        is_first = not processes.rank()
        # By now the models are loaded, so a Hub id has its revision in the cache.
        self._run = [_described(each) for each in self.inputs], self.options, rules
        for batch in batches:
            if (result := processes.agreed(self._recall(self._key(batch)) if is_first else None)) is None:
                batches = chain([batch], batches)
                break
            yield result
        for key, result in processes.shared_map(lambda batch: (self._key(batch), work(batch)), batches):
            if is_first:
                self._add(key, result)
            yield result

    def __enter__(self) -> "Journal":
        return self

    def __exit__(self, fault: type[BaseException] | None, *_: object) -> None:
        """It goes once the output is written, or if it holds too little to be worth a copy of the user's text."""
        if not processes.rank() and (fault is None or (issubclass(fault, InputError) and self._batches == 1)):
            self.path.unlink(missing_ok=True)

    def _key(self, batch: TextBatch) -> str:
        return xxh3_128_hexdigest(repr((self._run, batch.content)).encode(errors="backslashreplace"))

    def _recall(self, key: str) -> Any:
        """The result on the next line, if it is whole and has this key."""
        if not self.path.is_file():
            return None
        with self.path.open("rb") as file:
            file.seek(self._read_to)
            line = file.readline()
        if not (line.startswith(key.encode()) and line.endswith(b"\n")):
            return None
        if not self._read_to:
            logger.info("Going on from where an earlier run stopped.")
        self._read_to += len(line)
        self._batches += 1
        return orjson.loads(line[len(key) :])

    def _add(self, key: str, result: Any) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # It quotes the documents, so it is for its owner alone.
        with open(self.path, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.truncate(self._read_to)
            self._read_to += file.write(key.encode() + json_line(result))
        self._batches += 1


def _described(name: str | None) -> object:
    """By sizes and times or by its revision, as a name may stand for something else tomorrow."""
    if name is None:
        return None
    path = Path(name)
    if not path.exists():
        return name, str(try_to_load_from_cache(name, CONFIG_NAME))
    files = [each for each in sorted(path.rglob("[!.]*")) if each.is_file()] if path.is_dir() else [path]
    return [(each.name, each.stat().st_size, each.stat().st_mtime_ns) for each in files]
