import json
import runpy
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import aiohttp
import datasets
import pytest

from modeling_relnoise.data import loading
from modeling_relnoise.data.reading import as_records
from modeling_relnoise.data.splits import split_by_pair
from modeling_relnoise.models.schema import InputError
from relnoise_cli import main

ROWS = "".join(
    json.dumps({"text": f"{number} Leeds", "h": {"pos": [0, 2]}, "t": {"pos": [3, 8]}, "relation": "in"}) + "\n"
    for number in range(10, 30)
).encode()
SCRIPT = Path(__file__).parents[2] / "dataset_scripts" / "to_parquet.py"


class Upstream(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.paths.add(self.path)
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(ROWS)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        sent = ROWS[: self.server.bytes_sent]
        with suppress(ConnectionError):
            for first in range(0, len(sent), 500):
                self.wfile.write(sent[first : first + 500])
                time.sleep(self.server.pause)

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def upstream(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Upstream) as server:
        server.paths, server.status, server.bytes_sent, server.pause = set(), 200, len(ROWS), 0
        monkeypatch.setattr(loading, "UPSTREAM", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(datasets.config, "DOWNLOADED_DATASETS_PATH", tmp_path / "cache")
        monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.chdir(tmp_path)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_download_is_cached(upstream):
    assert loading.load_splits("nyt10").num_rows == {"train": 20, "test": 20}
    assert upstream.paths == {"/nyt10/nyt10_train.txt", "/nyt10/nyt10_test.txt"}
    upstream.status = 500
    assert loading.load_splits("nyt10").num_rows == {"train": 20, "test": 20}


@pytest.mark.parametrize(("status", "bytes_sent"), [(200, len(ROWS) // 2), (404, len(ROWS))])
def test_a_failed_download_leaves_nothing_behind(upstream, tmp_path, status, bytes_sent):
    upstream.status, upstream.bytes_sent = status, bytes_sent
    with pytest.raises(InputError, match=r"could not download .*nyt10m_train\.txt"):
        loading.load_splits("nyt10m")
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".lock"]
    upstream.status, upstream.bytes_sent = 200, len(ROWS)
    assert loading.load_splits("nyt10m").num_rows == {"train": 20, "validation": 20, "test": 20}


def test_the_script_writes_parquet_that_both_loaders_open(tmp_path, capsys):
    for name in ("nyt10_train.txt", "nyt10_test.txt", "nyt10_rel2id.json"):
        (tmp_path / name).write_bytes(ROWS)
    convert = runpy.run_path(str(SCRIPT))["main"]
    convert([str(tmp_path), "--output_dir", "out"])
    summary = json.loads(capsys.readouterr().out)
    assert [summary[split]["pairs_also_in_train"] for split in ("validation", "test")] == [0, 18]

    theirs = datasets.load_dataset(str(tmp_path / "out"), cache_dir=str(tmp_path / "cache"))
    ours, raw = loading.load_splits("out"), loading.load_splits(tmp_path)
    raw["train"], raw["validation"] = split_by_pair(raw["train"])
    for split in ("train", "validation", "test"):
        assert as_records(theirs[split]).to_list() == ours[split].to_list() == raw[split].to_list()
    with pytest.raises(SystemExit, match="already holds Parquet"):
        convert(["out", "--output_dir", "out"])


def test_folders_that_cannot_be_used_say_why(tmp_path, monkeypatch, offline):
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match="nyt11 is not nyt10 or nyt10m, nor a folder"):
        loading.load_splits("nyt11")
    with pytest.raises(InputError, match="nor a folder with a file such as train"):
        loading.load_splits(tmp_path)
    for name in ("train.jsonl", "old_train.jsonl"):
        (tmp_path / name).write_bytes(ROWS)
    with pytest.raises(InputError, match="several train files"):
        loading.load_splits(tmp_path)


def test_a_slow_download_finishes_and_only_a_stalled_one_fails(upstream, monkeypatch):
    monkeypatch.setattr(aiohttp.client, "DEFAULT_TIMEOUT", aiohttp.ClientTimeout(total=0.2))
    upstream.pause = 0.1
    assert len(loading.load_splits("nyt10", ["test"])["test"]) == 20
    monkeypatch.setattr(loading, "STALL_SECONDS", 0.01)
    with pytest.raises(InputError, match="could not download"):
        loading.load_splits("nyt10m", ["test"])


def test_evaluate_scores_the_test_split_of_a_named_data_set(upstream, saved, capsys):
    main(["evaluate", str(saved("pcnn")), "nyt10"])
    assert json.loads(capsys.readouterr().out)["recall"] == 0
    assert upstream.paths == {"/nyt10/nyt10_test.txt"}


@pytest.mark.parametrize("layout", ["shards", "save_to_disk"])
def test_a_folder_that_datasets_wrote_is_read(tmp_path, monkeypatch, layout):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    rows = datasets.Dataset.from_list(list(map(json.loads, ROWS.splitlines())))
    if layout == "shards":
        for shard in range(2):
            rows.shard(2, shard).to_parquet(tmp_path / f"rows/data/train-0000{shard}-of-00002.parquet")
    else:
        datasets.DatasetDict(train=rows).save_to_disk(tmp_path / "rows")
    assert loading.load_splits(tmp_path / "rows")["train"].to_list() == as_records(rows).to_list()
