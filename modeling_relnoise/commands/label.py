"""`relnoise label`: a table of facts and documents in, a training corpus out."""

from collections.abc import Sequence
from pathlib import Path

from modeling_relnoise.commands.reading import SKIPPED_IN_FOLDER, reading_flags
from modeling_relnoise.data.alignment.labelling import NEGATIVES_PER_POSITIVE, label_documents
from modeling_relnoise.data.files import printable
from modeling_relnoise.data.writing import SPLIT_FILES, check_corpus_folder, write_corpus


def run(
    kb: str,
    documents: str,
    output_dir: str,
    negatives_per_positive: float = NEGATIVES_PER_POSITIVE,
    seed: int = 0,
    overwrite: bool = False,
    encoding: Sequence[str] = (),
    skip_bad_rows: bool = False,
) -> None:
    folder = Path(output_dir)
    check_corpus_folder(folder, overwrite, [kb, documents])
    with reading_flags(encoding, skip_bad_rows, folder / SKIPPED_IN_FOLDER) as reading:
        splits, coverage = label_documents(kb, documents, negatives_per_positive, seed, **reading)
        write_corpus(splits, folder, overwrite)
    print(coverage, end="\n\n")
    for split, records in splits.items():
        print(f"{printable(folder / SPLIT_FILES[split])}: {len(records):,} sentences")
