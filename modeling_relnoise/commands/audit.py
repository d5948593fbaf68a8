"""`relnoise audit`."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from modeling_relnoise import processes
from modeling_relnoise.auditing.corrections import write_corrected
from modeling_relnoise.auditing.report import audit_output, write_audit
from modeling_relnoise.auditing.rows import AuditRow
from modeling_relnoise.auditing.scores import audit
from modeling_relnoise.commands.reading import beside, reading_flags
from modeling_relnoise.data.correcting.files import readable_rows
from modeling_relnoise.data.files import InputFile, suffix_of
from modeling_relnoise.data.output import Output
from modeling_relnoise.data.reading import as_records
from modeling_relnoise.denoising.crossfit import Crossfit
from modeling_relnoise.models.schema import InputError

logger = logging.getLogger(__name__)

_LAYOUT_SUFFIXES = {".csv", ".jsonl", ".xlsx", ".parquet"}


def run(
    file: str,
    output_file: str,
    train_file: str | None = None,
    reviews: Sequence[str] = (),
    corrected_file: str | None = None,
    apply_suggestions: bool = False,
    negative_label: str | None = None,
    overwrite: bool = False,
    encoding: Sequence[str] = (),
    skip_bad_rows: bool = False,
    word_vectors: str | None = None,
    seed: int = 42,
    **settings: Any,
) -> None:
    inputs = [file, train_file, *reviews, word_vectors, settings.get("templates")]
    output = audit_output(output_file, overwrite, inputs)
    if apply_suggestions and not corrected_file:
        raise InputError("--apply_suggestions needs a --corrected_file to write")
    if corrected_file and not reviews and not apply_suggestions:
        raise InputError("--corrected_file takes its changes from --reviews, --apply_suggestions or both")
    if corrected_file and Path(corrected_file).resolve() == output.path.resolve():
        raise InputError("--corrected_file and --output_file must differ")
    suffixes = {suffix_of(Path(name)) for name in (file, corrected_file or file)}
    if len(suffixes & _LAYOUT_SUFFIXES) > 1:
        raise InputError(f"--corrected_file keeps the layout of {file}, so give it the same suffix")
    names = [corrected_file, f"{corrected_file}.changes.log"] if corrected_file else []
    corrected = [Output(name, "corrections", overwrite, inputs) for name in names]

    with reading_flags(encoding, skip_bad_rows, beside(output_file)) as reading:
        records = as_records(file, negative_label=negative_label, keep=Crossfit(**settings).fields, **reading)
        if corrected:
            # A layout that cannot be written back is refused before the slow work.
            next(readable_rows(InputFile(file, **reading)))
        rows: Iterable[AuditRow]
        rows = audit(records, train_file, word_vectors, seed, negative_label, reviews, **settings, **reading)
        if processes.rank():
            return
        rows = list(rows) if corrected else rows
        write_audit(rows, output, file)
    logger.info("Wrote the audit to %s", output)
    if corrected:
        write_corrected(InputFile(file, **reading), records, rows, apply_suggestions, *corrected)
