"""Write NYT-10, NYT10m or a folder of train, validation and test files as Parquet that `load_dataset` opens."""

import argparse
import json
import sys
from pathlib import Path

import pyarrow as pa
from datasets import Dataset, DatasetDict

from modeling_relnoise.data.loading import load_splits
from modeling_relnoise.data.reading import HUMAN_LABELS
from modeling_relnoise.data.records import from_table, to_table
from modeling_relnoise.data.splits import split_by_pair, summarise
from modeling_relnoise.data.writing import write_corpus
from modeling_relnoise.models.schema import InputError


def with_same_columns(splits: DatasetDict) -> dict[str, Dataset]:
    """`load_dataset` wants that, and often only the test split has human labels."""
    tables = {name: to_table(split) for name, split in splits.items()}
    empty = pa.unify_schemas([table.schema for table in tables.values()]).empty_table()
    return {
        name: from_table(pa.concat_tables([empty, table], promote_options="default")) for name, table in tables.items()
    }


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", help="nyt10, nyt10m, or a folder")
    parser.add_argument("--output_dir", type=Path, required=True, help="a folder with no Parquet files in it yet")
    options = parser.parse_args(arguments)
    try:
        if any(options.output_dir.glob("*.parquet")):
            raise InputError(f"{options.output_dir} already holds Parquet files; choose another folder")
        splits = load_splits(options.dataset, keep=[HUMAN_LABELS, "is_noise"])
        if "validation" not in splits:
            splits["train"], splits["validation"] = split_by_pair(splits["train"])
        write_corpus(with_same_columns(splits), options.output_dir)
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
    print(json.dumps(summarise(splits), indent=2))


if __name__ == "__main__":
    main()
