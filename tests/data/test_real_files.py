import os
from pathlib import Path

import pytest

from modeling_relnoise.data.files import InputFile
from modeling_relnoise.data.reading import read_records
from modeling_relnoise.data.tables import Column, read_table
from modeling_relnoise.data.vectors import read_word_vectors

DATA = Path(os.environ.get("RELNOISE_DATA", ""))
pytestmark = pytest.mark.skipif(not os.environ.get("RELNOISE_DATA"), reason="RELNOISE_DATA is not set")

ROW_COUNTS = {
    "nyt/train.jsonl.gz": 118_316,
    "nyt/sentence_dev.jsonl.gz": 2_363,
    "nyt/sentence_test.jsonl.gz": 2_145,
    "nyt/heldout_dev.jsonl.gz": 3_154,
    "nyt/heldout_test.jsonl.gz": 3_472,
    "nyt/manual_dev.jsonl.gz": 1_866,
    "nyt/manual_test.jsonl.gz": 2_128,
    "nyt/noise_test.jsonl.gz": 520,
    "nyt/joint_train.jsonl.gz": 9_078,
    "nyt/joint_dev.jsonl.gz": 537,
    "nyt/joint_test.jsonl.gz": 503,
    "nyt/joint_human_test.jsonl.gz": 395,
    "semeval/TRAIN_FILE.TXT.gz": 8_000,
    "semeval/TEST_FILE_FULL.TXT.gz": 2_717,
    "conll04/train.json.gz": 922,
    "conll04/dev.json.gz": 231,
    "conll04/test.json.gz": 288,
    "zh/train.csv.gz": 3_000,
    "zh/valid.csv.gz": 1_000,
    "zh/test.csv.gz": 1_000,
    "formats/nyt10_lin.txt": 400,
    "formats/nyt10m_opennre.txt": 200,
    "formats/wiki80_opennre_tokens.txt": 200,
    "chemprot/train.jsonl.gz": 11_061,
    "crowd/test.jsonl.gz": 3_948,
    "formats/webnlg_casrel.json": 500,
}


@pytest.mark.parametrize("name", ROW_COUNTS)
def test_every_row_is_read(name):
    assert len(read_records(DATA / name)) == ROW_COUNTS[name]


def test_the_knowledge_base_has_no_header_to_lose():
    columns = [Column("head"), Column("relation"), Column("tail")]
    assert (
        sum(1 for _ in read_table(InputFile(DATA / "kb/freebase_facts.tsv.gz"), columns, header_optional=True))
        == 57_302
    )


def test_word_vectors():
    assert read_word_vectors(DATA / "vectors/glove.6B.50d.subset.txt.gz")[1].shape == (73_708, 50)
