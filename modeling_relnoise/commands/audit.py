"""`relnoise audit`."""

import logging
from collections.abc import Sequence
from typing import Any

from modeling_relnoise.auditing.report import audit_output, write_audit
from modeling_relnoise.auditing.reviews import apply_reviews
from modeling_relnoise.auditing.scores import audit
from modeling_relnoise.commands.reading import beside, reading_flags
from modeling_relnoise.data.reading import as_records
from modeling_relnoise.denoising.crossfit import Crossfit

logger = logging.getLogger(__name__)


def run(
    file: str,
    output_file: str,
    train_file: str | None = None,
    reviews: Sequence[str] = (),
    negative_label: str | None = None,
    overwrite: bool = False,
    encoding: Sequence[str] = (),
    skip_bad_rows: bool = False,
    word_vectors: str | None = None,
    seed: int = 42,
    **settings: Any,
) -> None:
    output = audit_output(output_file, overwrite, [file, train_file, *reviews, word_vectors, settings.get("templates")])
    with reading_flags(encoding, skip_bad_rows, beside(output_file)) as reading:
        reading_all: dict[str, Any] = {"negative_label": negative_label, "keep": Crossfit(**settings).fields, **reading}
        records = as_records(file, **reading_all)
        for sheet in reviews:
            records = apply_reviews(records, sheet, **reading)
        more = as_records(train_file, **reading_all) if train_file else None
        write_audit(audit(records, more, word_vectors, seed, negative_label, **settings), output)
    logger.info("Wrote the audit to %s", output)
