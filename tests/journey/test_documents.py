import gzip
import json
from itertools import pairwise

import pytest
from datasets import Dataset
from hypothesis import given, settings
from hypothesis import strategies as st

from modeling_relnoise.data.alignment.documents import read_documents
from modeling_relnoise.data.text.segmentation import MAX_SENTENCE_TOKENS
from modeling_relnoise.models.schema import InputError


def read_sentences(documents):
    return [(each.text, whole.source, each.offset) for whole in read_documents(documents) for each in whole.sentences]


def texts(documents):
    return [text for text, _, _ in read_sentences(documents)]


@pytest.mark.parametrize(
    ("joiner", "sentences"),
    [
        (" ", ["Dr. Ada B. King met Ms. Roy in St. Ives.", "It rained!", "Did O'Neil's dog mind?"]),
        (" ", ['She said "Go home.', 'Stay there."', '"No," he said.']),
        (" ", ['A stray " opens nothing.', "Bo left.", 'So does this " one.']),
        (" ", ["'' It is over . ''", "Bo left ."]),
        ("", ["李明出生于杭州。", "他在北京工作！", "“好的。”", "是吗？"]),
        ("\r\n", ["Ada was born\r\nin Leeds.", "She left."]),
        ("\n\n", ["A title", "A paragraph"]),
    ],
)
def test_sentences_are_split_where_a_reader_would(joiner, sentences):
    assert texts([joiner.join(sentences)]) == sentences


@pytest.mark.parametrize("sentence", ["Ada met Bo in Malmö. ", "李明出生于杭州。"])
def test_a_long_paragraph_keeps_its_sentences_whole(sentence):
    assert texts([sentence * 1000]) == [sentence.strip()] * 1000


def test_text_without_full_stops_is_read_in_pieces_that_overlap():
    words = [f"w{number}" for number in range(2500)]
    pieces = [piece.split() for piece in texts([" ".join(words)])]
    assert pieces == [words[:1000], words[900:1900], words[1800:]]
    assert max(map(len, pieces)) == MAX_SENTENCE_TOKENS


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from([*"aZ.!。\"'“”( \n\r\t\0é😀李", "Ms. ", "x" * 900, " " * 900])).map("".join))
def test_offsets_slice_the_document_and_no_text_is_lost(document):
    sentences = list(read_sentences([document]))
    assert all(document[offset : offset + len(text)] == text for text, _, offset in sentences)
    (whole,) = read_documents([document])
    for before, after in pairwise(whole.sentences):
        assert after.gap in (None, document[before.offset + len(before.text) : after.offset])
    assert "".join("".join(text for text, _, _ in sentences).split()) == "".join(document.split())


def test_a_folder_is_read_in_order_with_sources(tmp_path, caplog):
    (tmp_path / "more").mkdir()
    (tmp_path / "a.TXT").write_bytes("\ufeffÉmile ran.\r\n\r\n  Bo sat.".encode())
    (tmp_path / "more" / "b.jsonl.gz").write_bytes(gzip.compress(b'\n{"text": "Cy ate. Di slept."}\n'))
    (tmp_path / "scan.pdf").write_bytes(b"%PDF")
    (tmp_path / ".hidden.txt").write_text("Secret.")
    assert list(read_sentences(tmp_path)) == [
        ("Émile ran.", f"{tmp_path}/a.TXT", 0),
        ("Bo sat.", f"{tmp_path}/a.TXT", 16),
        ("Cy ate.", f"{tmp_path}/more/b.jsonl.gz:2", 0),
        ("Di slept.", f"{tmp_path}/more/b.jsonl.gz:2", 8),
    ]
    assert "Skipping 1 file(s)" in caplog.text


def test_tables_and_datasets_give_their_text_column(tmp_path):
    dataset = Dataset.from_dict({"id": [1, 2], "text": ["Cy ate, twice.", "Di slept."]})
    dataset.to_parquet(tmp_path / "news.parquet")
    dataset.to_csv(tmp_path / "news.csv")
    for documents in (dataset, tmp_path / "news.parquet", tmp_path / "news.csv"):
        assert texts(documents) == ["Cy ate, twice.", "Di slept."]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"text": "Fine."}\n{"body": 1}\n', "line 2: a document needs a string named 'text'"),
        (b'{"text": "Fine."}\n{"text": \n', "line 2: not one JSON object"),
        (json.dumps([{"text": "Fine."}, 3]).encode(), "item 2: a document needs"),
        ("Fine.\nMalmö".encode("latin-1"), "line 2: not UTF-8"),
    ],
)
def test_a_faulty_file_is_named_with_its_line(tmp_path, content, message):
    (tmp_path / "news.txt").write_bytes(content)
    with pytest.raises(InputError, match=f"news.txt.*{message}"):
        texts(tmp_path)


def test_a_folder_without_documents_is_an_error(tmp_path):
    with pytest.raises(InputError, match="no documents"):
        texts(tmp_path)


def test_a_document_has_the_id_that_its_file_gives(tmp_path):
    (tmp_path / "news.csv").write_text("Doc ID;text\n7;Cy ate.\n;Di slept.\n")
    rows = [{"id": 7, "text": "Cy ate.", "entities": ["Cy"], "data": {}}, "Di slept."]
    assert [each.id for each in read_documents(tmp_path / "news.csv")] == ["7", f"{tmp_path}/news.csv:3"]
    assert [each.id for each in read_documents(rows)] == ["7", "row:2"]
