"""Write NYT-10, NYT10m or a folder of train, validation and test files as Parquet that `load_dataset` opens."""

import argparse
import json
import sys
from pathlib import Path

import pyarrow.parquet as pq
from datasets import DatasetDict

from modeling_relnoise.data.output import atomic_output
from modeling_relnoise.data.records import to_table
from modeling_relnoise.data.sources import load_named
from modeling_relnoise.data.splits import summarise
from modeling_relnoise.models.schema import InputError


def write_splits(splits: DatasetDict, folder: Path) -> None:
    for name, split in splits.items():
        with atomic_output(folder / f"{name}.parquet") as file:
            pq.write_table(to_table(split), file, row_group_size=50_000)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", help="nyt10, nyt10m, or a folder")
    parser.add_argument("--output_dir", type=Path, required=True, help="a folder with no Parquet files in it yet")
    options = parser.parse_args(arguments)
    try:
        if any(options.output_dir.glob("*.parquet")):
            raise InputError(f"{options.output_dir} already holds Parquet files; choose another folder")
        splits = load_named(options.dataset)
        write_splits(splits, options.output_dir)
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
    print(json.dumps(summarise(splits), indent=2))


if __name__ == "__main__":
    main()
