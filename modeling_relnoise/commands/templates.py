"""`relnoise templates`."""

import json
import logging
from collections.abc import Sequence

from modeling_relnoise.commands.reading import beside, reading_flags
from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.data.labels import labelled_records
from modeling_relnoise.data.output import Output
from modeling_relnoise.data.reading import as_records
from modeling_relnoise.data.writing import write_text
from modeling_relnoise.hub.defaults import DEFAULT_MODEL, is_off
from modeling_relnoise.supervision.entailment import Entailment
from modeling_relnoise.supervision.templates import guess_templates, wordings_for

logger = logging.getLogger(__name__)


def run(
    file: str,
    output_file: str | None = None,
    templates: str | None = None,
    entailment_model: str = DEFAULT_MODEL,
    negative_label: str | None = None,
    overwrite: bool = False,
    encoding: Sequence[str] = (),
    skip_bad_rows: bool = False,
) -> None:
    output = Output(output_file, "templates", overwrite, [file, templates]) if output_file else None
    source = Entailment(entailment_model, templates)
    with reading_flags(encoding, skip_bad_rows, beside(output_file) if output_file else None) as reading:
        corpus = Corpus.of_words(labelled_records(as_records(file, negative_label=negative_label, **reading)))
    if not is_off(entailment_model):
        source.try_templates(corpus)
    if source.excuse:
        logger.warning("No template was tried, as %s.", source.excuse)

    tried = {trial.relation: trial.best_templates for trial in source.trials}
    starter: dict[str, object] = {}
    for relation, wording in wordings_for(corpus.relations[1:], source.given).items():
        sentences = tried.get(relation) or wording["templates"] or guess_templates(relation)[:1] or [""]
        starter[relation] = sentences if len(wording) == 1 else wording | {"templates": sentences}
    lines = [f"  {json.dumps({name: entry}, ensure_ascii=False)[1:-1]}" for name, entry in starter.items()]
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    if output:
        write_text(text, output)
        logger.info("Wrote %s. Make each sentence say what its relation means, and give it as --templates.", output)
    else:
        print(text, end="")
