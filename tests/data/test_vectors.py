import gzip

import numpy as np
import pytest

from modeling_relnoise.data.vectors import read_word_vectors
from modeling_relnoise.models.schema import InputError

GLOVE = 'the 0.5 -1\n# 2 3e-1\n. . . 4 5\n" 6 7\n杭州 8 9\n'


@pytest.mark.parametrize(
    "content",
    [
        GLOVE.encode(),
        gzip.compress(GLOVE.encode()),
        ("5 2\n" + GLOVE).replace("\n", " \r\n").encode("utf-8-sig"),
        (GLOVE + "\nthe 9 9\n").encode(),
    ],
    ids=["glove", "gzip", "word2vec", "repeated word"],
)
def test_words_and_vectors(tmp_path, content):
    (tmp_path / "vectors").write_bytes(content)
    words, vectors = read_word_vectors(tmp_path / "vectors")
    assert words == ["the", "#", ". . .", '"', "杭州"]
    np.testing.assert_array_equal(vectors, np.float32([[0.5, -1], [2, 0.3], [4, 5], [6, 7], [8, 9]]), strict=True)


@pytest.mark.parametrize("line", ["short 1", "long 1 2 3", "word 1 x", "word nan 1", "bare"])
def test_a_faulty_line_is_named(tmp_path, line):
    (tmp_path / "vectors").write_text(f"{GLOVE}{line}\nlast 1 2\n", encoding="utf-8")
    with pytest.raises(InputError, match="line 6: expected a word and 2 finite numbers"):
        read_word_vectors(tmp_path / "vectors")


def test_an_empty_file_is_refused(tmp_path):
    (tmp_path / "vectors").touch()
    with pytest.raises(InputError, match="expected a word"):
        read_word_vectors(tmp_path / "vectors")
