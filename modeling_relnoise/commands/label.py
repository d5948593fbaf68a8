"""`relnoise label`: documents and a table of facts or a model in, a training corpus out."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from modeling_relnoise import processes
from modeling_relnoise.commands.reading import SKIPPED_IN_FOLDER, reading_flags
from modeling_relnoise.data.alignment.documents import read_documents
from modeling_relnoise.data.alignment.labelling import label_documents
from modeling_relnoise.data.alignment.sampling import NEGATIVES_PER_POSITIVE
from modeling_relnoise.data.files import printable
from modeling_relnoise.data.labels import label_counts
from modeling_relnoise.data.records import to_table
from modeling_relnoise.data.writing import SPLIT_FILES, check_corpus_folder, write_corpus
from modeling_relnoise.extraction.entities import entity_finders, linker_for
from modeling_relnoise.extraction.model_labels import label_by_model
from modeling_relnoise.hub.loading import load_model
from modeling_relnoise.models.schema import InputError
from modeling_relnoise.supervision.templates import read_templates


def run(
    documents: str,
    output_dir: str,
    kb: str | None = None,
    model: str | None = None,
    entities: str | None = None,
    ner_model: str | None = None,
    templates: str | None = None,
    negatives_per_positive: float = NEGATIVES_PER_POSITIVE,
    seed: int = 0,
    overwrite: bool = False,
    encoding: Sequence[str] = (),
    skip_bad_rows: bool = False,
) -> None:
    if templates and model:
        raise InputError("a model has its own templates; --templates goes with --kb")
    folder = Path(output_dir)
    check_corpus_folder(folder, overwrite, [each for each in (kb, documents, entities, templates) if each])
    with reading_flags(encoding, skip_bad_rows, folder / SKIPPED_IN_FOLDER) as reading:
        finders, ratio = entity_finders(entities, ner_model, **reading), negatives_per_positive
        if kb:
            splits, coverage = label_documents(
                kb, documents, ratio, seed, finders, read_templates(templates), **reading
            )
            report = str(coverage)
        else:
            predictor = load_model(str(model)).predictor()
            linker = linker_for(predictor, None, finders)
            splits, drawn = label_by_model(predictor, linker, read_documents(documents, **reading), ratio, seed)
            counts = sum((Counter(label_counts(to_table(split))) for split in splits.values()), Counter())
            rows = (f"{count:>9,}  {name}" for name, count in counts.most_common())
            report = "\n".join([str(drawn), "Model-labelled pairs:", *rows])
        if processes.rank():
            return
        write_corpus(splits, folder, overwrite)
    print(report, end="\n\n")
    for split, records in splits.items():
        print(f"{printable(folder / SPLIT_FILES[split])}: {len(records):,} sentences")
