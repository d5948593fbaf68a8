"""`relnoise extract`: documents in, one row per fact out."""

import logging
from collections.abc import Sequence
from pathlib import Path

from modeling_relnoise.auditing.facts import fact_rows
from modeling_relnoise.auditing.page import write_page
from modeling_relnoise.auditing.rows import Claims
from modeling_relnoise.commands.reading import beside, reading_flags
from modeling_relnoise.data.alignment.documents import check_not_among
from modeling_relnoise.data.output import Output
from modeling_relnoise.extraction import extract_facts
from modeling_relnoise.extraction.writers import writer_for
from modeling_relnoise.hub.loading import load_model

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
    write = None if Path(output_file).suffix.lower() == ".html" else writer_for(Path(output_file))
    check_not_among(Path(output_file), path)
    output = Output(output_file, "facts", overwrite, [model, path, kb, entities])
    with reading_flags(encoding, skip_bad_rows, beside(output_file)) as reading:
        predictor = load_model(model).predictor()
        facts = extract_facts(predictor, path, kb, ner_model, entities, verify, threshold, **reading)
        if write:
            write(facts, output)
        else:
            relations = predictor.config.relations
            write_page(
                list(fact_rows(facts, Claims(relations, predictor.processor.templates))), output, path, relations
            )
    new = f", {sum(fact['status'] == 'new' for fact in facts):,} of them new," if kb else ""
    logger.info("Wrote %s facts%s to %s", f"{len(facts):,}", new, output)
