"""`relnoise extract`: documents in, one row per fact out."""

import logging
from collections.abc import Sequence
from pathlib import Path

from modeling_relnoise.commands.reading import beside, reading_flags
from modeling_relnoise.data.alignment.documents import check_not_among
from modeling_relnoise.data.output import Output
from modeling_relnoise.extraction import extract_facts
from modeling_relnoise.extraction.writers import writer_for

logger = logging.getLogger(__name__)


def run(
    model: str,
    path: str,
    output_file: str,
    kb: str | None = None,
    ner_model: str | None = None,
    entities: str | None = None,
    verify: str | bool = False,
    threshold: float | None = None,
    overwrite: bool = False,
    encoding: Sequence[str] = (),
    skip_bad_rows: bool = False,
) -> None:
    write = writer_for(Path(output_file))
    check_not_among(Path(output_file), path)
    output = Output(output_file, "facts", overwrite, [model, path, kb, entities])
    with reading_flags(encoding, skip_bad_rows, beside(output_file)) as reading:
        facts = extract_facts(model, path, kb, ner_model, entities, verify, threshold, **reading)
        write(facts, output)
    new = f", {sum(fact['status'] == 'new' for fact in facts):,} of them new," if kb else ""
    logger.info("Wrote %s facts%s to %s", f"{len(facts):,}", new, output)
