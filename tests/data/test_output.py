import csv
import os

import numpy as np
import pytest

from modeling_relnoise.data.output import Output
from modeling_relnoise.data.writing import write_csv, write_jsonl


def test_json_lines_are_readable_and_take_numpy_values(tmp_path):
    path = tmp_path / "new" / "out.jsonl"
    write_jsonl(iter([{"text": "李明\n", "score": np.float32(0.1)}, {"pos": np.arange(2)}]), path)
    assert path.read_text(encoding="utf-8") == '{"text":"李明\\n","score":0.1}\n{"pos":[0,1]}\n'


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.jsonl"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), Output(path, overwrite=True).open() as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"out.jsonl": "old"}


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and permissions")
def test_replacing_keeps_links_and_permissions(tmp_path):
    private, link = tmp_path / "private.jsonl", tmp_path / "link.jsonl"
    private.touch(mode=0o600)
    link.symlink_to(private)
    write_jsonl([{}], link)
    assert (private.read_text(), private.stat().st_mode & 0o777, link.is_symlink()) == ("{}\n", 0o600, True)


def test_csv_text_cannot_run_as_a_formula(tmp_path):
    formulas = ["=1+1", "+1", "-1", "@SUM(A1)", " \t=1", "＝1"]
    plain = ['a "b",\nc', "x;=1", "杭州"]
    write_csv(
        [{"text": text, "score": -0.5} for text in formulas + plain], tmp_path / "out.csv", ["text", "score", "x"]
    )
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["text", "score", "x"]
    assert rows == [[text, "-0.5", ""] for text in [f"'{formula}" for formula in formulas] + plain]
    content = (tmp_path / "out.csv").read_bytes()
    assert content.startswith(b"\xef\xbb\xbf")
    assert b'"x;=1"' in content
