"""The flags that say how a command reads its files."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from modeling_relnoise import processes
from modeling_relnoise.data.files import AnyPath, BadRow, Reading
from modeling_relnoise.data.output import Output
from modeling_relnoise.data.writing import write_jsonl

logger = logging.getLogger(__name__)

# JSON Lines, under a suffix that no reader of a folder takes for data.
SKIPPED_IN_FOLDER = "skipped_rows.log"


def beside(output_file: AnyPath) -> Path:
    """Where the rows are listed that were skipped in making a file."""
    output = Path(output_file)
    # A pipe or a device has no folder of its own.
    return Path(SKIPPED_IN_FOLDER) if output.exists() and not output.is_file() else Path(f"{output}.skipped.log")


@contextmanager
def reading_flags(encoding: Sequence[str], skip_bad_rows: bool, record: Path | None) -> Iterator[Reading]:
    """The options for the readers. When the block ends, `record` lists the rows that they skipped."""
    encodings = {path: name for path, _, name in (each.rpartition("=") for each in encoding)}
    skipped: list[BadRow] = []
    output = Output(record, "skipped rows", overwrite=not skip_bad_rows) if record and not processes.rank() else None
    yield Reading(encoding=encodings, skip_bad_rows=skipped if skip_bad_rows else False)
    if output and skipped:
        write_jsonl((row._asdict() for row in skipped), output)
        logger.warning("The %s skipped rows are listed in %s", f"{len(skipped):,}", output)
    elif output:
        output.remove_if_ours()
