"""`relnoise extract`: documents in, one row per fact out."""

import logging
from pathlib import Path

from modeling_relnoise.data.documents import check_not_among
from modeling_relnoise.data.output import check_not_input
from modeling_relnoise.extraction import extract_facts
from modeling_relnoise.extraction.writers import writer_for

logger = logging.getLogger(__name__)


def run(model: str, path: str, output_file: str, kb: str | None = None, ner_model: str | None = None) -> None:
    output = Path(output_file)
    write = writer_for(output)
    check_not_input(output, path, kb)
    check_not_among(output, path)
    facts = extract_facts(model, path, kb, ner_model)
    write(facts, output)
    new = f", {sum(fact['status'] == 'new' for fact in facts):,} of them new," if kb else ""
    logger.info("Wrote %s facts%s to %s", f"{len(facts):,}", new, output)
