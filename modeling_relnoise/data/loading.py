"""Whole data sets with their splits: by name, from a folder or from the Hub."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import aiohttp
import datasets
from datasets import Dataset, DatasetDict, DownloadConfig, DownloadManager

from modeling_relnoise.data.files import AnyPath
from modeling_relnoise.data.reading import as_records
from modeling_relnoise.models.schema import InputError

STALL_SECONDS = 120
UPSTREAM = "https://thunlp.oss-cn-qingdao.aliyuncs.com/opennre/benchmark"
NAMED = {
    "nyt10": {"train": "nyt10_train.txt", "test": "nyt10_test.txt"},
    "nyt10m": {"train": "nyt10m_train.txt", "validation": "nyt10m_val.txt", "test": "nyt10m_test.txt"},
}
_SPLIT_WORDS = {"train": "train", "validation": "validation|valid|val|dev", "test": "test"}
_DATA_FILE = re.compile(r"[^.~].*\.(parquet|jsonl|json|txt|csv|tsv|xlsx)(\.gz)?")
_SHARD = re.compile(r"-\d{5}-of-\d{5}")


def load_splits(dataset: AnyPath, wanted: Collection[str] = tuple(_SPLIT_WORDS), **options: Any) -> DatasetDict:
    """Those of the wanted splits that a data set has, as records. The first must be there; no other is read.

    `dataset` is `nyt10`, `nyt10m`, a folder with a file for each split, or any id or folder that `load_dataset` opens.
    `options` are those of `as_records`.
    """
    name = str(dataset)
    sources: Mapping[str, Path | Dataset] | None = None
    if Path(name).is_dir():
        sources = _split_files(Path(name), wanted)
    elif name in NAMED:
        sources = {split: _download(name, file) for split, file in NAMED[name].items() if split in wanted}
    sources = sources or _hub_splits(name, wanted)
    if (needed := next(iter(wanted))) not in sources:
        raise InputError(f"{name} has no {needed} split, such as a file {needed}.parquet or {needed}.jsonl")
    return DatasetDict({split: as_records(source, **options) for split, source in sources.items()})


def _names_split(name: str, split: str) -> bool:
    return bool(re.search(rf"(?<![a-z])({_SPLIT_WORDS[split]})(?![a-z])", name.lower()))


def _split_files(folder: Path, wanted: Collection[str]) -> dict[str, Path] | None:
    """None if the splits come in shards, which `load_dataset` joins."""
    paths = [path for path in sorted(folder.iterdir()) if _DATA_FILE.fullmatch(path.name.lower())]
    if any(_SHARD.search(path.name) for path in paths):
        return None
    files = {}
    for split in wanted:
        found = [path for path in paths if _names_split(path.name, split)]
        if len(found) > 1:
            names = ", ".join(path.name for path in found)
            raise InputError(f"{folder} has several {split} files: {names}; move away all but one")
        if found:
            files[split] = found[0]
    return files


def _hub_splits(name: str, wanted: Collection[str]) -> dict[str, Dataset]:
    try:
        saved = Path(name, datasets.config.DATASETDICT_JSON_FILENAME).is_file()
        loaded = datasets.load_from_disk(name) if saved else datasets.load_dataset(name)
    except Exception as error:  # the loaders' errors share no narrower base
        reason = " ".join(str(error.__cause__ or error).split())[:300]
        raise InputError(
            f"{name} is not {' or '.join(NAMED)}, nor a folder with a file such as train.jsonl, "
            f"and `load_dataset` cannot open it ({reason})"
        ) from None
    splits = {}
    for split in wanted:
        found = [split] if split in loaded else [each for each in loaded if _names_split(each, split)]
        if len(found) > 1:
            raise InputError(f"{name} has several {split} splits: {', '.join(found)}; save one as a file")
        if found:
            splits[split] = loaded[found[0]]
    return splits


def _download(name: str, file: str) -> Path:
    url = f"{UPSTREAM}/{name}/{file}"
    # A folder for each file, so that clearing up after a failure touches no other download.
    cache = Path(datasets.config.DOWNLOADED_DATASETS_PATH, "relnoise", file)
    # By default the whole download would have to end within five minutes.
    timeout = aiohttp.ClientTimeout(total=None, sock_connect=STALL_SECONDS, sock_read=STALL_SECONDS)
    storage = {url.partition(":")[0]: {"client_kwargs": {"timeout": timeout}}}
    # The files never change: without the ETag request, a cached copy works offline.
    config = DownloadConfig(cache_dir=cache, use_etag=False, storage_options=storage)
    manager = DownloadManager(download_config=config, record_checksums=False)
    try:
        return Path(manager.download(url))
    except Exception as error:  # the HTTP stack's errors share no narrower base
        reason = " ".join(str(error.__cause__ or error).split()) or type(error).__name__
        raise InputError(
            f"could not download {url} ({reason}); try again, or put the dataset's files in a folder and give its path"
        ) from None
    finally:
        for partial in cache.glob("*.incomplete"):
            partial.unlink(missing_ok=True)
