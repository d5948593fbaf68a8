"""`relnoise label`: documents and a table of facts or a model in, a training corpus out."""

from collections.abc import Sequence
from pathlib import Path

from modeling_relnoise.commands.reading import SKIPPED_IN_FOLDER, reading_flags
from modeling_relnoise.data.alignment.labelling import NEGATIVES_PER_POSITIVE, label_documents
from modeling_relnoise.data.alignment.lexicon import Lexicon
from modeling_relnoise.data.files import printable
from modeling_relnoise.data.writing import SPLIT_FILES, check_corpus_folder, write_corpus
from modeling_relnoise.extraction.entities import entity_finder
from modeling_relnoise.extraction.model_labels import label_by_model
from modeling_relnoise.hub.loading import load_model
from modeling_relnoise.models.schema import InputError


def run(
    documents: str,
    output_dir: str,
    kb: str | None = None,
    model: str | None = None,
    entities: str | None = None,
    ner_model: str | None = None,
    negatives_per_positive: float = NEGATIVES_PER_POSITIVE,
    seed: int = 0,
    overwrite: bool = False,
    encoding: Sequence[str] = (),
    skip_bad_rows: bool = False,
) -> None:
    if kb and (entities or ner_model):
        raise InputError("with --kb, the entities are the table's own; --entities and --ner_model go with --model")
    folder = Path(output_dir)
    check_corpus_folder(folder, overwrite, [each for each in (kb, documents, entities) if each])
    with reading_flags(encoding, skip_bad_rows, folder / SKIPPED_IN_FOLDER) as reading:
        if kb:
            splits, coverage = label_documents(kb, documents, negatives_per_positive, seed, **reading)
            report = str(coverage)
        else:
            predictor = load_model(str(model)).predictor()
            finder = entity_finder(predictor, None, ner_model, Lexicon(entities, **reading) if entities else None)
            splits, counts = label_by_model(predictor, finder, documents, negatives_per_positive, seed, **reading)
            report = "\n".join(
                ["Model-labelled pairs:", *(f"{count:>9,}  {name}" for name, count in counts.most_common())]
            )
        write_corpus(splits, folder, overwrite)
    print(report, end="\n\n")
    for split, records in splits.items():
        print(f"{printable(folder / SPLIT_FILES[split])}: {len(records):,} sentences")
