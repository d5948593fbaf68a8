"""Which names of a document are entities, and which of them are one."""

import pytest

from modeling_relnoise.data.alignment import label_documents
from modeling_relnoise.data.alignment.documents import read_documents
from modeling_relnoise.data.alignment.knowledge_base import KnowledgeBase
from modeling_relnoise.data.alignment.lexicon import Lexicon
from modeling_relnoise.data.alignment.linking import Linker

TABLE = [
    {"head": "zinc oxide", "relation": "induces", "tail": "fever", "head_id": "C1", "tail_id": "D1"},
    {"head": "Ada Marsh", "relation": "born_in", "tail": "Leeds", "head_id": "7", "head_type": "PERSON"},
]


def lexicon(tmp_path, *rows):
    (tmp_path / "names.csv").write_text("\n".join(["name,type,id", *rows]))
    return Lexicon(tmp_path / "names.csv")


def found(documents, kb=TABLE, finders=(), across=False):
    """For each window, each mention as (its text, its entity's name)."""
    linker = Linker(kb and KnowledgeBase(kb), finders)
    batches = linker.batches(read_documents(documents))
    windows = [window for batch in batches for _, window in linker.link(batch, across)[0]]
    return [[(each.text[at.start : at.end], at.name) for at in each.mentions] for each in windows]


def annotated(text, *entities):
    spans = [{"start": text.index(name), "end": text.index(name) + len(name), "id": key} for name, key in entities]
    return {"text": text, "entities": spans}


def test_an_abbreviation_is_its_long_form_throughout_its_document_and_nowhere_else():
    documents = ["ZnO and fever. We gave zinc oxide (ZnO) daily.", "ZnO and fever."]
    assert found(documents) == [[("ZnO", "zinc oxide"), ("fever", "fever")]]


@pytest.mark.parametrize("bracket", ["BASF", "no", "2 mg", "OZ"])
def test_other_words_in_brackets_are_no_abbreviation(bracket):
    assert found([f"We gave zinc oxide ({bracket}) daily. {bracket} and fever."]) == []


def test_a_documents_own_definition_overrules_the_list_of_names(tmp_path):
    names = lexicon(tmp_path, "ZO,Disease,D9")
    assert found(["We gave zinc oxide (ZO). ZO and fever."], finders=[names])[0][0] == ("ZO", "zinc oxide")


@pytest.mark.parametrize(
    ("later", "linked"),
    [
        ("Marsh left Leeds.", True),
        ("Dr. Marsh left Leeds.", True),
        ("Bo Marsh left Leeds.", False),
        ("Mrs Marsh left Leeds.", False),
        ("Marsh Lane is in Leeds.", False),
    ],
)
def test_a_surname_alone_is_its_one_bearer(later, linked):
    assert found([f"Ada Marsh sang. {later}"]) == [[("Marsh", "Ada Marsh"), ("Leeds", "Leeds")]] * linked


def test_a_surname_of_two_people_or_of_no_person_is_left_alone(tmp_path):
    names = lexicon(tmp_path, "Bo Marsh,PER,", "Bank of China,ORG,")
    assert found(["Ada Marsh sang. Bo Marsh ran. Marsh left Leeds."], finders=[names]) == []
    assert found(["Bank of China grew. China likes Leeds."], finders=[names]) == []


def test_a_place_is_not_taken_for_a_surname(tmp_path):
    names = lexicon(tmp_path, "Jack London,PERSON,", "London,CITY,")
    (mentions,) = found(["Jack London spoke. Ada Marsh left London."], finders=[names])
    assert mentions[1] == ("London", "London")


def test_a_list_adds_to_the_table_and_the_longer_name_wins(tmp_path):
    names = lexicon(tmp_path, "hay fever,Disease,D2", "zinc,Chemical,C2", "rash,Disease,D3")
    (mentions,) = found(["zinc oxide gave hay fever and a rash."], finders=[names])
    assert [text for text, _ in mentions] == ["zinc oxide", "hay fever", "rash"]


def test_annotations_are_taken_as_complete_and_are_linked_by_id():
    document = annotated("Calamine gave pyrexia in Leeds.", ("Calamine", "C1"), ("pyrexia", "D1"))
    assert found([document]) == [[("Calamine", "zinc oxide"), ("pyrexia", "fever")]]
    (record,) = label_documents(TABLE, [document], 0)[0]["train"]
    assert [each["label"] for each in record["relations"]] == ["induces"]


def test_a_bare_number_links_only_a_name_that_agrees():
    stranger, herself = (annotated(f"{name} left Leeds.", (name, "7"), ("Leeds", None)) for name in ("Bo", "A. Marsh"))
    assert [found([each])[0][0] for each in (stranger, herself)] == [("Bo", "Bo"), ("A. Marsh", "Ada Marsh")]


def test_neighbours_are_paired_only_in_one_paragraph_and_if_they_share_no_sentence():
    assert found(["Ada Marsh sang.  Leeds cheered."], across=True) == [[("Ada Marsh", "Ada Marsh"), ("Leeds", "Leeds")]]
    assert found(["Ada Marsh sang.\n\nLeeds cheered."], across=True) == []
    assert len(found(["Ada Marsh sang. Leeds cheered. So Ada Marsh loves Leeds."], across=True)) == 1
