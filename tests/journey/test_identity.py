"""Neither a shared id nor a shared name merges entities that are different."""

import json

import pandas
import pytest
from phrase_model import PhraseModel

from modeling_relnoise.data.alignment import label_documents
from modeling_relnoise.data.alignment.lexicon import Lexicon
from modeling_relnoise.extraction import extract_facts
from modeling_relnoise.extraction.graphs import fact_graph

TOM = {"head": "Tom", "relation": "born_in", "tail": "Leeds", "head_type": "PERSON", "tail_type": "CITY"}


def born(person, town, ids=(None, None), **more):
    text = f"{person} was born in {town}."
    spans = [(0, len(person), "PERSON"), (len(text) - len(town) - 1, len(text) - 1, "CITY")]
    entities = [{"start": s, "end": e, "type": kind, "id": key} for (s, e, kind), key in zip(spans, ids, strict=True)]
    return {"text": text, "entities": entities, **more}


def pairs(facts):
    return [(fact["head"], fact["tail"]) for fact in facts]


def test_a_table_and_a_list_may_each_count_from_one(tmp_path):
    (names := tmp_path / "names.csv").write_text("name,type,id\nSue,PERSON,1\nYork,CITY,2\n")
    table, text = [TOM | {"head_id": 1, "tail_id": 2}], ["Tom was born in Leeds. Sue was born in York."]
    facts = extract_facts(PhraseModel(), text, table, entities=names)
    assert [(fact["head"], fact["status"]) for fact in facts] == [("Tom", "known"), ("Sue", "new")]
    assert len(fact_graph(facts)) == 4
    records = label_documents(table, text, finders=[Lexicon(names)])[0]["train"]
    assert [each["label"] for each in records[1]["relations"]] == ["NA"]
    assert len({each["id"] for record in records for each in record["entities"]}) == 4


@pytest.mark.parametrize("ids", [("1", "2"), ("T1", "T2")])
def test_rows_may_number_their_own_entities(ids):
    people = [("Tom", "Leeds"), ("Sue", "York"), ("Max", "Hull")]
    facts = extract_facts(PhraseModel(), [born(*each, ids) for each in [*people, people[0]]])
    assert pairs(facts) == people
    assert [fact["sentences"] for fact in facts] == [2, 1, 1]


def test_ids_that_mostly_keep_their_names_join_synonyms():
    rows = [born(person, "Leeds", ("Q1", "Q2")) for person in ("Tom", "Tom", "Mr Reed")]
    assert [fact["sentences"] for fact in extract_facts(PhraseModel(), rows)] == [3]


@pytest.mark.parametrize(("identifier", "status"), [("Q1", "known"), ("Q2", "new"), ("m.07", "known")])
def test_a_namesake_with_another_id_of_the_tables_kind_is_someone_else(identifier, status):
    (fact,) = extract_facts(PhraseModel(), [born("Tom", "Leeds", (identifier, None))], [TOM | {"head_id": "Q1"}])
    assert fact["status"] == status


def test_an_annotated_person_is_not_the_tables_city():
    rows = [born("Jordan", "Leeds"), born("Tom", "Jordan")]
    facts = extract_facts(PhraseModel(born_in={"head_types": ["PERSON"]}), rows, [TOM | {"tail": "Jordan"}])
    assert pairs(facts) == [("Jordan", "Leeds"), ("Tom", "Jordan")]
    assert set(fact_graph(facts)) == {"person:jordan", "city:jordan", "tom", "leeds"}


def test_nodes_keep_their_keys_in_any_order(tmp_path):
    (names := tmp_path / "names.csv").write_text("name,type,id\nTom,PERSON,1\nSue,PERSON,2\nLeeds,CITY,1\n")
    facts = extract_facts(PhraseModel(), ["Tom was born in Leeds. Sue is from Leeds."], entities=names)
    assert set(fact_graph(facts)) == set(fact_graph(facts[::-1])) == {"person:1", "person:2", "city:1"}


def test_two_files_may_give_documents_one_id(tmp_path):
    for name in ("a", "b"):
        (tmp_path / f"{name}.jsonl").write_text(json.dumps(born("Tom", "Leeds", id=1)))
    facts = extract_facts(PhraseModel(), tmp_path, per_document=True)
    assert [fact["document"] for fact in facts] == ["1", f"{tmp_path / 'b.jsonl'}:1"]


def test_a_data_frame_gives_its_rows():
    frame = pandas.DataFrame({"text": ["Tom was born in Leeds."]})
    assert pairs(extract_facts(PhraseModel(), frame, [TOM])) == [("Tom", "Leeds")]
