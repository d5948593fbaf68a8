"""Whole datasets, by name or from a folder, with their splits."""

import logging
import re
from collections.abc import Mapping
from pathlib import Path

import datasets
from datasets import DatasetDict, DownloadConfig, DownloadManager

from modeling_relnoise.data.files import AnyPath
from modeling_relnoise.data.reading import read_records
from modeling_relnoise.data.splits import split_by_pair
from modeling_relnoise.models.schema import InputError

logger = logging.getLogger(__name__)

UPSTREAM = "https://thunlp.oss-cn-qingdao.aliyuncs.com/opennre/benchmark"
NAMED = {
    "nyt10": {"train": "nyt10_train.txt", "test": "nyt10_test.txt"},
    "nyt10m": {"train": "nyt10m_train.txt", "validation": "nyt10m_val.txt", "test": "nyt10m_test.txt"},
}
_SPLIT_WORDS = {"train": "train", "validation": "validation|valid|val|dev", "test": "test"}
_DATA_FILE = re.compile(r"(.*)\.(parquet|jsonl|json|txt|csv|tsv)(\.gz)?")


def load_named(name_or_folder: AnyPath) -> DatasetDict:
    """The train, validation and, if there is one, test split of `nyt10`, `nyt10m` or a folder.

    A missing validation split is taken from train by entity pair, the same rows every time.
    """
    name = str(name_or_folder)
    if Path(name).is_dir():
        files = _split_files(Path(name))
    elif name in NAMED:
        files = {split: _download(name, file) for split, file in NAMED[name].items()}
    else:
        raise InputError(f"{name} is neither a folder nor a known dataset ({', '.join(NAMED)})")
    splits = {split: read_records(path) for split, path in files.items()}
    if "validation" not in splits:
        splits["train"], splits["validation"] = split_by_pair(splits["train"])
        logger.info("%s has no validation split: holding out %d training rows", name, len(splits["validation"]))
    return DatasetDict({split: splits[split] for split in _SPLIT_WORDS if split in splits})


def _split_files(folder: Path) -> Mapping[str, Path]:
    stems = {
        path: found[1]
        for path in sorted(folder.iterdir())
        if (found := _DATA_FILE.fullmatch(path.name.lower())) and not path.name.startswith(".")
    }
    files = {}
    for split, words in _SPLIT_WORDS.items():
        paths = [path for path, stem in stems.items() if re.search(rf"(?<![a-z])({words})(?![a-z])", stem)]
        # Parquet that was written beside the raw files supersedes them.
        paths = [path for path in paths if path.name == f"{split}.parquet"] or paths
        if len(paths) > 1:
            raise InputError(f"{folder} has several {split} files: {', '.join(path.name for path in paths)}")
        if paths:
            files[split] = paths[0]
    if "train" not in files:
        raise InputError(f"{folder} has no training file, such as train.parquet, train.jsonl or nyt10_train.txt")
    return files


def _download(name: str, file: str) -> Path:
    url = f"{UPSTREAM}/{name}/{file}"
    # A folder for each file, so that clearing up after a failure touches no other download.
    cache = Path(datasets.config.DOWNLOADED_DATASETS_PATH, "relnoise", file)
    # The files never change: without the ETag request, a cached copy works offline.
    manager = DownloadManager(download_config=DownloadConfig(cache_dir=cache, use_etag=False), record_checksums=False)
    try:
        return Path(manager.download(url))
    except Exception as error:  # the HTTP stack's errors share no narrower base
        reason = " ".join(str(error.__cause__ or error).split())
        raise InputError(
            f"could not download {url} ({reason}); try again, or put the dataset's files in a folder and give its path"
        ) from None
    finally:
        for partial in cache.glob("*.incomplete"):
            partial.unlink(missing_ok=True)
