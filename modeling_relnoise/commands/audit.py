"""`relnoise audit`."""

import logging
from collections.abc import Sequence
from functools import reduce
from typing import Any

from modeling_relnoise.data.output import check_not_input
from modeling_relnoise.data.reading import read_records
from modeling_relnoise.data.reviews import apply_reviews
from modeling_relnoise.evaluation.audit_report import check_audit_path, write_audit
from modeling_relnoise.training.audit import audit

logger = logging.getLogger(__name__)


def run(
    file: str, output_file: str, train_file: str | None = None, reviews: Sequence[str] = (), **options: Any
) -> None:
    check_not_input(output_file, file, train_file, *reviews)
    check_audit_path(output_file)
    records = reduce(apply_reviews, reviews, read_records(file))
    write_audit(audit(records, train_file, **options), output_file)
    logger.info("Wrote the audit to %s", output_file)
