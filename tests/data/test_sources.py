import json
import runpy
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import datasets
import pytest

from modeling_relnoise.data import sources
from modeling_relnoise.data.reading import as_records
from modeling_relnoise.models.schema import InputError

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
        self.wfile.write(ROWS[: self.server.bytes_sent])

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def upstream(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Upstream) as server:
        server.paths, server.status, server.bytes_sent = set(), 200, len(ROWS)
        monkeypatch.setattr(sources, "UPSTREAM", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(datasets.config, "DOWNLOADED_DATASETS_PATH", tmp_path / "cache")
        monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.chdir(tmp_path)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_download_is_cached(upstream):
    assert sources.load_named("nyt10").num_rows == {"train": 18, "validation": 2, "test": 20}
    assert upstream.paths == {"/nyt10/nyt10_train.txt", "/nyt10/nyt10_test.txt"}
    upstream.status = 500
    assert sources.load_named("nyt10").num_rows == {"train": 18, "validation": 2, "test": 20}


@pytest.mark.parametrize(("status", "bytes_sent"), [(200, len(ROWS) // 2), (404, len(ROWS))])
def test_a_failed_download_leaves_nothing_behind(upstream, tmp_path, status, bytes_sent):
    upstream.status, upstream.bytes_sent = status, bytes_sent
    with pytest.raises(InputError, match=r"could not download .*nyt10m_train\.txt"):
        sources.load_named("nyt10m")
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".lock"]
    upstream.status, upstream.bytes_sent = 200, len(ROWS)
    assert sources.load_named("nyt10m").num_rows == {"train": 20, "validation": 20, "test": 20}


def test_the_script_writes_parquet_that_both_loaders_open(tmp_path, capsys):
    for name in ("nyt10_train.txt", "nyt10_test.txt", "nyt10_rel2id.json"):
        (tmp_path / name).write_bytes(ROWS)
    main = runpy.run_path(str(SCRIPT))["main"]
    main([str(tmp_path), "--output_dir", "out"])
    summary = json.loads(capsys.readouterr().out)
    assert [summary[split]["pairs_also_in_train"] for split in ("validation", "test")] == [0, 18]

    theirs = datasets.load_dataset(str(tmp_path / "out"), cache_dir=str(tmp_path / "cache"))
    ours, raw = sources.load_named("out"), sources.load_named(tmp_path)
    for split in ("train", "validation", "test"):
        assert as_records(theirs[split]).to_list() == ours[split].to_list() == raw[split].to_list()
    with pytest.raises(SystemExit, match="already holds Parquet"):
        main(["out", "--output_dir", "out"])


def test_folders_that_cannot_be_used_say_why(tmp_path):
    with pytest.raises(InputError, match="neither a folder nor a known dataset"):
        sources.load_named("nyt11")
    with pytest.raises(InputError, match="no training file"):
        sources.load_named(tmp_path)
    for name in ("train.jsonl", "old_train.jsonl"):
        (tmp_path / name).write_bytes(ROWS)
    with pytest.raises(InputError, match="several train files"):
        sources.load_named(tmp_path)
