"""`relnoise extract`: documents in, one row per fact out."""

import json
import logging
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from modeling_relnoise import processes
from modeling_relnoise.auditing.facts import fact_rows
from modeling_relnoise.auditing.page import write_page
from modeling_relnoise.auditing.rows import Claims
from modeling_relnoise.commands.reading import beside, reading_flags
from modeling_relnoise.data.alignment.documents import check_not_among
from modeling_relnoise.data.output import Output
from modeling_relnoise.evaluation.gold import Gold
from modeling_relnoise.evaluation.metrics import warn_if_trivial
from modeling_relnoise.extraction.checking import Check
from modeling_relnoise.extraction.facts import Extraction
from modeling_relnoise.extraction.journal import Journal
from modeling_relnoise.extraction.writers import writer_for
from modeling_relnoise.hub.defaults import DEFAULT_MODEL
from modeling_relnoise.models.schema import InputError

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
    per_document: bool = False,
    gold: str | None = None,
    target_precision: float | None = None,
    overwrite: bool = False,
    encoding: Sequence[str] = (),
    skip_bad_rows: bool = False,
) -> None:
    if target_precision is not None and (not gold or threshold is not None):
        raise InputError("--target_precision chooses the threshold on the true facts: give --gold, and no --threshold")
    check_not_among(Path(output_file), path)
    inputs = [model, path, kb, entities, gold]
    output = Output(output_file, "facts", overwrite, inputs)
    write = None if output.path.suffix.lower() == ".html" else writer_for(output, inputs)
    checker = DEFAULT_MODEL if verify is True else verify or None
    options = [threshold, per_document, list(encoding), skip_bad_rows, version("relnoise")]
    place = beside(output_file).with_name(output.path.name)
    journal = Journal(place, [model, kb, entities, gold, checker, ner_model], options)
    with journal, reading_flags(encoding, skip_bad_rows, beside(output_file)) as reading:
        extraction = Extraction(model, kb, ner_model, entities, verify, threshold, per_document, **reading)
        relations, processor = extraction.predictor.config.relations, extraction.predictor.processor
        check = Check(extraction, Gold(gold, relations, processor.symmetric, per_document, **reading)) if gold else None
        (check or extraction).read(path, journal)
        if processes.rank():
            return
        if check and target_precision is not None:
            extraction.threshold = check.threshold_for(target_precision)
        facts = extraction.facts()
        if write:
            write(facts)
        else:
            write_page(list(fact_rows(facts, Claims(relations, processor.templates))), output, path, relations)
    new = f", {sum(fact['status'] == 'new' for fact in facts):,} of them new," if kb else ""
    logger.info("Wrote %s facts%s to %s", f"{len(facts):,}", new, output)
    if check:
        figures = check.figures()
        warn_if_trivial(figures)
        print(json.dumps(figures))
