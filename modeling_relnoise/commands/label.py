"""`relnoise label`: a table of facts and documents in, a training corpus out."""

from pathlib import Path

from modeling_relnoise.data.alignment import NEGATIVES_PER_POSITIVE, label_documents
from modeling_relnoise.data.output import check_not_input, write_parquet


def run(
    kb: str, documents: str, output_dir: str, negatives_per_positive: float = NEGATIVES_PER_POSITIVE, seed: int = 0
) -> None:
    files = {split: Path(output_dir) / f"{split}.parquet" for split in ("train", "validation", "test")}
    for path in files.values():
        check_not_input(path, kb, documents)
    splits, coverage = label_documents(kb, documents, negatives_per_positive, seed)
    for split, path in files.items():
        if split in splits:
            write_parquet(splits[split], path)
        else:
            # Left from an earlier run, it could share pairs with the new training split.
            path.unlink(missing_ok=True)
    print(coverage, end="\n\n")
    for split, records in splits.items():
        print(f"{files[split]}: {len(records):,} sentences")
