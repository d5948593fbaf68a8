import pytest
from datasets import Dataset
from hypothesis import given, settings
from hypothesis import strategies as st

from modeling_relnoise.data.alignment.entities import Entry
from modeling_relnoise.data.alignment.knowledge_base import KnowledgeBase
from modeling_relnoise.data.alignment.matching import Case, NameMatcher
from modeling_relnoise.models.names import fold
from modeling_relnoise.models.schema import InputError


def found(names, text):
    kb = KnowledgeBase({"head": name, "relation": "near", "tail": "Nowhere"} for name in names)
    return [text[start:end] for start, end, _ in kb.matcher.find(text)]


@pytest.mark.parametrize(
    ("names", "text", "expected"),
    [
        (["China", "Bank of China"], "The Bank of China is in China.", ["Bank of China", "China"]),
        (["York", "York Min"], "York Minster, Yorkshire", ["York"]),
        (["Ada", "C++"], "Ada's C++ and Adam", ["Ada", "C++"]),
        (["李明", "杭州", "杭州大学", "IBM"], "李明在杭州大学和IBM工作。", ["李明", "杭州大学", "IBM"]),
        (["राम"], "रामायण और राम", ["राम"]),
        (["ada_king"], "Then  ADA\r\n   King left", ["ADA\r\n   King"]),
        (["Malmo", "José", "O'Neil"], "Malmö, Jose\u0301 and O’Neil", ["Malmö", "Jose\u0301", "O’Neil"]),
        (["Izmir", "Bo"], "İzmir saw Straße Bo", ["İzmir", "Bo"]),
        (["Apple"], "An apple for Apple", ["Apple"]),
        (["Apple"], "all lower case, like apple", ["apple"]),
        (["aspirin"], "Aspirin is aspirin", ["Aspirin", "aspirin"]),
        (["-"], "A - B", []),
    ],
)
def test_names_match(names, text, expected):
    assert found(names, text) == expected


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["a", "Á", "b", "İ", "ß", "李", " ", "\r\n", "_", "\u0301", "\u00ad", "."])).map("".join)
)
def test_matches_slice_back_to_their_names_and_do_not_overlap(text):
    matches = NameMatcher(dict.fromkeys(["a", "a b", "b a", "李", "i", "b."], Case.ANY)).find(text)
    assert all(fold(text[start:end]) == name for start, end, name in matches)
    bounds = [bound for start, end, _ in matches for bound in (start, end)]
    assert bounds == sorted(bounds)


@pytest.mark.parametrize(
    "content",
    [
        "head,relation,tail\nAda,born_in,Leeds\nAda,died_in,Leeds\n",
        "\ufeffOur facts;;\r\n;;\r\nSubject;Predicate;OBJECT\r\n Ada ;born_in;Leeds\r\n;;\r\nAda;died_in;Leeds\r\n",
        "Ada\tborn_in\tLeeds\nADA\tBorn In\tleeds\nAda\tborn in.\tLeeds\nAda\tdied_in\tLeeds\n",
    ],
)
def test_tables_as_people_save_them_give_the_same_facts(tmp_path, content):
    (tmp_path / "facts.csv").write_bytes(content.encode())
    assert KnowledgeBase(tmp_path / "facts.csv").relations_by_pair == {("ada", "leeds"): ("born_in", "died_in")}


def test_ids_types_and_aliases_come_from_a_dataset_or_parquet(tmp_path):
    row = {"Head": "Ada", "relation": "born_in", "tail": "Leeds", "head_id": 7, "head_type": "PERSON"}
    dataset = Dataset.from_list([row | {"head_aliases": ["A. King", "Countess"]}])
    dataset.to_parquet(tmp_path / "facts.parquet")
    for kb in map(KnowledgeBase, (dataset, tmp_path / "facts.parquet")):
        assert kb.entries == {"7": Entry("Ada", "7", "PERSON"), "leeds": Entry("Leeds", None, None)}
        assert kb.keys_by_name == {"ada": ["7"], "a. king": ["7"], "countess": ["7"], "leeds": ["leeds"]}


def test_an_id_that_pandas_wrote_as_a_float_is_the_same_entity(tmp_path):
    (tmp_path / "facts.csv").write_text("head,relation,tail,head_id,tail_id\nAda,knows,Bo,1,2.0\nBo,knows,Cy,2,1.10\n")
    assert KnowledgeBase(tmp_path / "facts.csv").keys_by_name == {"ada": ["1"], "bo": ["2"], "cy": ["1.10"]}


def test_rows_that_state_nothing_are_reported(tmp_path, caplog):
    (tmp_path / "facts.csv").write_text("head,relation,tail\nAda,knows,Bo\nAda,None,Cy\nBo,knows,bo\n")
    assert KnowledgeBase(tmp_path / "facts.csv").fact_counts == {"knows": 1}
    assert "ignoring 2 row(s)" in caplog.text


@pytest.mark.parametrize(("rows", "message"), [("Ada,knows,\n", "line 2: the fact has no tail"), ("", "no facts")])
def test_faulty_tables_are_refused(tmp_path, rows, message):
    (tmp_path / "facts.csv").write_text("head,relation,tail\n" + rows)
    with pytest.raises(InputError, match=message):
        KnowledgeBase(tmp_path / "facts.csv")
