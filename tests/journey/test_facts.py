"""Types, symmetry, pooling and scoring of extracted facts, and the graphs that they are written as."""

import csv
import json
from types import SimpleNamespace

import pytest
import rdflib
from phrase_model import PhraseModel

from modeling_relnoise.commands import extract
from modeling_relnoise.data.output import Output
from modeling_relnoise.extraction import extract_facts
from modeling_relnoise.extraction.writers import writer_for
from modeling_relnoise.models.modeling_entailment import EntailmentConfig
from modeling_relnoise.models.schema import InputError

TYPED = {"born_in": {"head_types": ["PERSON"], "tail_types": ["LOCATION"]}, "married": {"symmetric": True}}
ABSTRACTS = """\
1|t|Ada was born in Leeds
1|a|Bo is from York and Hull.
1\t0\t3\tAda\tPER\tP1
1\t16\t21\tLeeds\tLOC\tL1
1\t22\t24\tBo\tPER\tP2
1\t33\t37\tYork\tLOC\tL2
1\t42\t46\tHull\tLOC\tL3
1\tborn_in\tP1\tL1
1\tborn_in\tP2\tL3

2|t|Miss King knows Leeds.
2\t0\t9\tMiss King\tPER\tP1
2\t16\t21\tLeeds\tLOC\tL1
2\tborn_in\tP1\tL1
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    loaded = SimpleNamespace(predictor=lambda: PhraseModel(**TYPED))
    monkeypatch.setattr("modeling_relnoise.extraction.facts.load_model", lambda _: loaded)
    (tmp_path / "names.csv").write_text("name,type,id\nAda,PER,P1\nBo,PER,P2\nLeeds,GPE,L1\nAcme,ORG,O1\nYork,,\n")
    (tmp_path / "abstracts.txt").write_text(ABSTRACTS)


def said(documents, model=None, **options):
    facts = extract_facts(model or PhraseModel(**TYPED), documents, entities="names.csv", **options)
    return [(fact["head"], fact["relation"], fact["tail"]) for fact in facts]


def scored(capsys, **options):
    extract.run("model", "abstracts.txt", "facts.jsonl", **options)
    return json.loads(capsys.readouterr().out)


def test_markdown_is_read_as_its_text_and_quoted_as_written(tmp_path):
    line = "- [**Ada**](/people/Ada) was _born_ in [Leeds](https://example.org/Leeds/York)."
    for name in ("notes.md", "notes.txt"):
        (tmp_path / name).write_text(line)
    (fact,) = extract_facts(PhraseModel(), "notes.md", entities="names.csv")
    assert (fact["score"], fact["evidence"][0]["text"]) == (0.9, line)
    assert not said("notes.txt")


def test_copies_of_a_sentence_make_a_fact_no_surer():
    (fact,) = extract_facts(PhraseModel(), ["Ada is from Leeds."] * 3, entities="names.csv")
    assert (fact["score"], fact["sentences"]) == (0.6, 3)


def test_a_type_is_spelled_as_in_the_table():
    table = [{"head": "Cy", "relation": "born_in", "tail": "Hull", "head_type": "Person", "tail_type": "Location"}]
    (fact,) = extract_facts(PhraseModel(), ["Ada is from Leeds."], table, entities="names.csv")
    assert (fact["head_type"], fact["tail_type"]) == ("Person", "Location")


def test_a_fact_of_impossible_types_is_never_reported():
    documents = ["Acme was born in Leeds. Ada was born in Acme. Bo is from York."]
    assert said(documents, threshold=0) == [("Bo", "born_in", "York")]
    assert len(said(documents, PhraseModel())) == 3


def test_types_that_no_relation_allows_are_named():
    model = PhraseModel(born_in={"head_types": ["Drug"]}, married={"head_types": ["Drug"]})
    with pytest.raises(InputError, match="the documents have GPE, PER"):
        said(["Ada was born in Leeds."], model)


@pytest.mark.parametrize(("rounds", "heads"), [(60, {"Ada"}), (20, {"Ada", "Acme"})])
def test_a_zero_shot_model_finds_its_types_in_enough_text(rounds, heads, caplog):
    model = PhraseModel()
    model.config = EntailmentConfig(id2label=dict(enumerate(model.config.relations)))
    documents = ["Ada was born in Leeds.", "Acme is from Leeds."] * rounds
    assert {head for head, _, _ in said(documents, model)} == heads
    assert ("ORG to GPE" in caplog.text) == (len(heads) == 1)


def test_a_symmetric_fact_is_one_row_and_is_known_either_way_round():
    table = [{"head": "Bo", "relation": "married", "tail": "Ada"}]
    (fact,) = extract_facts(PhraseModel(**TYPED), ["Ada married Bo.", "Bo married Ada."], table)
    assert (fact["head"], fact["tail"], fact["sentences"], fact["status"]) == ("Ada", "Bo", 2, "known")
    assert [each["head"]["text"] for each in fact["evidence"]] == ["Ada", "Ada"]


def test_weak_evidence_adds_up_but_only_so_far():
    assert said(["Ada knows Leeds."]) == []
    assert said(["Ada knows Leeds.", "Ada knows Leeds, we hear."]) == [("Ada", "born_in", "Leeds")]
    assert said([f"Ada knows Leeds, says {number}." for number in range(50)], threshold=0.65) == []


def test_neighbouring_sentences_are_read_by_a_model_that_can():
    document = "It rains. Ada sings. She was born in Leeds."
    assert said([document]) == []
    (fact,) = extract_facts(PhraseModel(across_sentences=True), [document], entities="names.csv")
    (evidence,) = fact["evidence"]
    assert document[evidence["offset"] :] == evidence["text"] == "Ada sings. She was born in Leeds."
    assert (fact["head_id"], fact["tail_id"]) == ("P1", "L1")


def test_per_document_keeps_the_documents_apart():
    whole, apart = (extract_facts(PhraseModel(), "abstracts.txt", threshold=0.3, per_document=each) for each in (0, 1))
    assert [(fact["head_id"], fact["sentences"]) for fact in whole] == [("P1", 2), ("P2", 1)]
    assert [(fact["document"], fact["head_id"], fact["tail_id"]) for fact in apart] == [
        ("1", "P1", "L1"),
        ("1", "P2", "L2"),
        ("2", "P1", "L1"),
    ]


def test_facts_are_scored_beside_the_baseline(capsys, caplog):
    figures = scored(capsys, gold="abstracts.txt", per_document=True)
    assert (figures["precision"], figures["recall"], figures["true_facts"]) == (1 / 2, 1 / 3, 3)
    # Three true pairs and Bo with York, and five more pairs that could be married.
    assert (figures["baseline_precision"], figures["baseline_recall"]) == (3 / 9, 1)
    assert "hardly over" in caplog.text


@pytest.mark.parametrize(
    "table",
    [
        "head,relation,tail\nADA,Born in,Leeds\nCy,born_in,Hull\n",
        "head,relation,tail,head_id,tail_id\nAda,born_in,Leeds,Q5,Q6\nCy,born_in,Hull,P2,L2\n",
        "head,relation,tail,head_id,tail_id\nA. King,born_in,Leeds,P1,L1\nBo,born_in,Hull,P2,L3\n",
    ],
    ids=["names", "other ids", "the same ids"],
)
def test_a_table_is_matched_by_ids_only_where_they_are_the_same_ones(tmp_path, capsys, table):
    (tmp_path / "gold.csv").write_text(table)
    figures = scored(capsys, gold="gold.csv")
    assert (figures["precision"], figures["recall"]) == (0.5, 0.5)
    with pytest.raises(InputError, match="each fact needs its document's id"):
        scored(capsys, gold="gold.csv", per_document=True)


def test_a_true_facts_document_is_found_as_a_spreadsheet_spells_it(tmp_path, capsys, caplog):
    (tmp_path / "gold.csv").write_text("document,head,relation,tail\n1.0,Ada,born_in,Leeds\n7,Cy,born_in,Hull\n")
    assert scored(capsys, gold="gold.csv", per_document=True)["recall"] == 0.5
    assert "count as missed (first: '7')" in caplog.text


@pytest.mark.parametrize("name", ["ada", "ada.txt", "articles/ada.txt", "/elsewhere/ada.txt"])
def test_a_document_that_is_a_file_goes_by_its_name(tmp_path, capsys, name):
    (tmp_path / "articles").mkdir()
    (tmp_path / "articles" / "ada.txt").write_text("Ada was born in Leeds.")
    (tmp_path / "gold.csv").write_text(f"document,head,relation,tail\n{name},Ada,born_in,Leeds\n")
    extract.run("model", "articles", "facts.jsonl", entities="names.csv", gold="gold.csv", per_document=True)
    assert json.loads(capsys.readouterr().out)["f1"] == 1


def test_true_facts_of_other_documents_are_refused(tmp_path, capsys):
    (tmp_path / "gold.csv").write_text("document,head,relation,tail\nPMID-1,Ada,born_in,Leeds\n")
    with pytest.raises(InputError, match="ids such as 'PMID-1', but those read have '1'"):
        scored(capsys, gold="gold.csv", per_document=True)


def test_files_of_one_name_are_told_apart_by_their_folders(tmp_path, capsys):
    for year, person in [("2020", "Ada"), ("2021", "Bo")]:
        (tmp_path / "all" / year).mkdir(parents=True)
        (tmp_path / "all" / year / "r.txt").write_text(f"{person} was born in York.")
    rows = ["document,head,relation,tail", "2020/r.txt,Ada,born_in,York", "2021/r,Bo,born_in,York"]
    (tmp_path / "gold.csv").write_text("\n".join(rows))
    extract.run("model", "all", "facts.jsonl", entities="names.csv", gold="gold.csv", per_document=True)
    assert json.loads(capsys.readouterr().out)["f1"] == 1


def test_a_fact_is_matched_by_the_name_in_its_sentence_and_json_may_list_the_facts(tmp_path, capsys):
    fact = {"head": "Ada", "relation": "born_in", "tail": "Leeds"}
    (tmp_path / "gold.jsonl").write_text(json.dumps(fact))
    (tmp_path / "kb.json").write_text(json.dumps([fact | {"head": "A. King", "head_aliases": ["Ada"]}]))
    (tmp_path / "one.txt").write_text("Ada was born in Leeds.")
    extract.run("model", "one.txt", "facts.jsonl", kb="kb.json", gold="gold.jsonl")
    figures = json.loads(capsys.readouterr().out)
    assert (figures["f1"], figures["baseline_recall"]) == (1, 1)
    assert json.loads((tmp_path / "facts.jsonl").read_text())["head"] == "A. King"


def test_an_entity_without_an_id_is_matched_by_name_among_those_with_one(tmp_path, capsys):
    (tmp_path / "gold.csv").write_text("head,relation,tail,head_id,tail_id\nBo,born_in,York,P2,L2\n")
    (tmp_path / "one.txt").write_text("Bo was born in York.")
    extract.run("model", "one.txt", "facts.jsonl", entities="names.csv", gold="gold.csv")
    assert json.loads(capsys.readouterr().out)["f1"] == 1


def test_a_precision_target_is_not_met_by_facts_that_were_never_counted(capsys):
    assert scored(capsys, gold="abstracts.txt", per_document=True, target_precision=0.5)["threshold"] == 0.1


def test_a_relation_that_strange_types_switch_off_is_named(tmp_path, caplog):
    (tmp_path / "names.csv").write_text("name,type\nAda,PER\nLeeds,Town\n")
    model = PhraseModel(**TYPED)
    model.config.entity_types = ["PERSON", "LOCATION"]
    assert said(["Ada was born in Leeds."], model) == []
    assert "No pair has the types of born_in. The documents have Town" in caplog.text


@pytest.mark.parametrize(("target", "count"), [(0.9, 1), (0.6, 3)])
def test_a_precision_target_sets_the_threshold(tmp_path, capsys, target, count):
    figures = scored(capsys, gold="abstracts.txt", per_document=True, target_precision=target)
    assert figures["precision"] >= target
    assert len((tmp_path / "facts.jsonl").read_text().splitlines()) == count


@pytest.fixture
def awkward():
    table = [
        {"head": 'Ada "A," King', "relation": "x", "tail": "Leeds", "head_type": "a;b", "tail_id": "http://e.org/1"}
    ]
    return extract_facts(PhraseModel(), ['Ada "A," King was\nborn in Leeds.'], table)


def test_neo4j_gets_nodes_and_relationships_that_refer_to_them(tmp_path, awkward):
    writer_for(Output("graph.neo4j"))(awkward)
    ada, leeds = csv.DictReader((tmp_path / "graph.nodes.neo4j").read_text().splitlines())
    (edge,) = csv.DictReader((tmp_path / "graph.neo4j").read_text().splitlines())
    assert (ada["name"], ada[":LABEL"], leeds["id"]) == ('Ada "A," King', "Entity;a,b", "http://e.org/1")
    assert (edge[":START_ID"], edge[":TYPE"], edge[":END_ID"]) == (ada["key:ID"], "born_in", leeds["key:ID"])
    assert (edge["score:float"], edge["evidence"]) == ("0.9", 'Ada "A," King was born in Leeds.')


def test_rdf_answers_a_query(tmp_path, awkward):
    writer_for(Output("graph.ttl"))(awkward)
    query = """SELECT ?name ?score WHERE {
        ?who <urn:relnoise:relation:born_in> <http://e.org/1> ; rdfs:label ?name .
        [] rdf:subject ?who ; relnoise:score ?score }"""
    ((name, score),) = rdflib.Graph().parse(tmp_path / "graph.ttl").query(query)
    assert (str(name), float(score)) == ('Ada "A," King', 0.9)
