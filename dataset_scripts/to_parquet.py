"""Write NYT-10, NYT10m or a folder of train, validation and test files as Parquet that `load_dataset` opens."""

import argparse
import json
import sys
from pathlib import Path

from modeling_relnoise.data.output import write_parquet
from modeling_relnoise.data.sources import load_named
from modeling_relnoise.data.splits import summarise
from modeling_relnoise.models.schema import InputError


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", help="nyt10, nyt10m, or a folder")
    parser.add_argument("--output_dir", type=Path, required=True, help="a folder with no Parquet files in it yet")
    options = parser.parse_args(arguments)
    try:
        if any(options.output_dir.glob("*.parquet")):
            raise InputError(f"{options.output_dir} already holds Parquet files; choose another folder")
        splits = load_named(options.dataset)
        for name, split in splits.items():
            write_parquet(split, options.output_dir / f"{name}.parquet")
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
    print(json.dumps(summarise(splits), indent=2))


if __name__ == "__main__":
    main()
