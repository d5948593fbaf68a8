import csv
import json
from pathlib import Path

import networkx as nx
import pytest
import torch
from phrase_model import JointPhraseModel, PhraseModel
from transformers import BertConfig, BertForTokenClassification, BertModel, BertTokenizer, pipeline

from modeling_relnoise.commands import extract, label, train
from modeling_relnoise.data.invented import write_world
from modeling_relnoise.data.output import Output
from modeling_relnoise.extraction import extract_facts
from modeling_relnoise.extraction.pooling import MAX_EVIDENCE
from modeling_relnoise.extraction.writers import writer_for
from modeling_relnoise.models.schema import InputError

KB = [
    {"head": "Ada King", "relation": "born_in", "tail": "Leeds", "head_id": "Q1", "head_aliases": "Ada"},
    {"head": "Bo", "relation": "born_in", "tail": "York", "head_type": "person"},
]


def summary(facts):
    return [tuple(fact[key] for key in ("head", "tail", "score", "status", "sentences")) for fact in facts]


def test_a_fact_is_known_however_the_table_types_its_relation():
    table = [{"head": "Bo", "relation": "Born in", "tail": "York"}]
    assert summary(extract_facts(PhraseModel(), ["Bo was born in York."], table)) == [("Bo", "York", 0.9, "known", 1)]


@pytest.fixture(scope="module")
def ner_model(tmp_path_factory):
    """A BERT with no layers, whose word vectors are set so that it tags three names."""
    folder = tmp_path_factory.mktemp("ner")
    tags = {"[PAD]": 0, "[UNK]": 0, "[CLS]": 0, "[SEP]": 0, "cy": 1, "##rus": 0, "york": 2, "hull": 2}
    labels = {0: "O", 1: "B-PER", 2: "B-LOC"}
    config = BertConfig(
        vocab_size=len(tags), hidden_size=3, num_hidden_layers=0, num_attention_heads=1, id2label=labels
    )
    model = BertForTokenClassification(config)
    with torch.no_grad():
        model.bert.embeddings.word_embeddings.weight.copy_(10 * torch.eye(3)[list(tags.values())])
        model.classifier.weight.copy_(torch.eye(3))
    model.save_pretrained(folder)
    BertTokenizer(vocab={word: at for at, word in enumerate(tags)}, model_max_length=32).save_pretrained(folder)
    return str(folder)


def test_facts_are_merged_across_spellings_and_marked(tmp_path):
    content = "Bo is from Leeds. Ada is from Leeds.\r\n\r\nIt rained. Then ADA\r\n KING was born in Leeds."
    (tmp_path / "news.txt").write_bytes(content.encode())
    facts = extract_facts(PhraseModel(), tmp_path, KB)
    both = pytest.approx(1 - 0.1 * 0.4**0.5)
    assert summary(facts) == [("Ada King", "Leeds", both, "known", 2), ("Bo", "Leeds", 0.6, "new", 1)]
    assert (facts[0]["head_id"], facts[1]["head_id"], facts[1]["head_type"]) == ("Q1", None, "person")
    best = facts[0]["evidence"][0]
    assert (best["source"], best["offset"]) == (str(tmp_path / "news.txt"), content.index("Then"))
    assert content[best["offset"] :][best["head"]["start"] : best["head"]["end"]] == "ADA\r\n KING"


def test_only_the_best_evidence_is_kept_but_all_is_counted():
    documents = ["Bo is from York. " * 2500, "Bo was born in York, yes, Bo is from York."]
    (fact,) = extract_facts(PhraseModel(), documents, KB)
    assert fact["sentences"] == 2501
    assert [evidence["score"] for evidence in fact["evidence"]] == [0.9] + [0.6] * (MAX_EVIDENCE - 1)


def test_a_joint_model_needs_no_knowledge_base():
    documents = ["Ada is from Leeds. Cy was born in Hull. Hull is from Hull."]
    unmarked, marked = (summary(extract_facts(JointPhraseModel(), documents, kb)) for kb in (None, KB))
    assert unmarked == [("Cy", "Hull", 0.9, None, 1), ("Ada", "Leeds", 0.6, None, 1)]
    assert marked == [("Cy", "Hull", 0.9, "new", 1), ("Ada King", "Leeds", 0.6, "known", 1)]


def test_a_ner_model_finds_whole_names_past_its_input_length(ner_model):
    (fact,) = extract_facts(PhraseModel(), ["so " * 100 + "Cyrus was born in Hull."], KB, ner_model)
    assert summary([fact]) == [("Cyrus", "Hull", 0.9, "new", 1)]
    assert (fact["head_type"], fact["tail_type"]) == ("person", "LOC")


def test_wrong_sources_of_entities_are_refused(tmp_path):
    BertModel(BertConfig(vocab_size=2, hidden_size=12, num_hidden_layers=0)).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="not a token-classification"):
        extract_facts(PhraseModel(), ["Hello."], ner_model=str(tmp_path))
    with pytest.raises(InputError, match="add --entities, --kb"):
        extract_facts(PhraseModel(), ["Hello."])


def test_each_format_holds_the_facts_and_keeps_text_as_text(tmp_path):
    sentence = "=1+1 <b>李\x07 Bo was born in Leeds."
    facts = extract_facts(PhraseModel(), [sentence, "Ada is from Leeds."], KB)
    for name in ("facts.jsonl", "facts.CSV", "facts.graphml"):
        writer_for(Output(tmp_path / name))(facts)

    assert [json.loads(line) for line in (tmp_path / "facts.jsonl").read_bytes().splitlines()] == facts
    row, _ = csv.DictReader((tmp_path / "facts.CSV").read_text("utf-8-sig").splitlines())
    assert (row["head"], row["status"], row["evidence"], row["tail_start"]) == ("Bo", "new", f"'{sentence}", "27")
    graph = nx.read_graphml(tmp_path / "facts.graphml")
    assert dict(graph.nodes(data="label")) == {"bo": "Bo", "Q1": "Ada King", "leeds": "Leeds"}
    edge = graph.edges["bo", "leeds"]
    assert (edge["relation"], edge["score"], edge["evidence"]) == ("born_in", 0.9, sentence.replace("\x07", " "))


@pytest.mark.parametrize(
    ("output", "message"),
    [("facts.xlsx", "must end in"), ("kb.csv", "is an input"), ("news/facts.jsonl", "one of the documents")],
)
def test_unusable_output_files_are_refused_before_any_work(tmp_path, output, message):
    (tmp_path / "kb.csv").touch()
    with pytest.raises(InputError, match=message):
        extract.run("model", str(tmp_path / "news"), str(tmp_path / output), kb=str(tmp_path / "kb.csv"))


def test_label_train_and_extract_find_the_facts_that_the_table_lacks(tmp_path):
    world = write_world(tmp_path, sentences=1200, noise=0)
    kb, documents, corpus, model = map(str, (world.knowledge_base, world.documents, tmp_path / "c", tmp_path / "m"))
    label.run(documents, corpus, kb)
    train.run("pcnn", model, dataset=corpus, denoiser="none")
    extract.run(model, documents, str(tmp_path / "found.jsonl"), kb=kb)

    facts = [json.loads(line) for line in (tmp_path / "found.jsonl").read_bytes().splitlines()]
    found = {(fact["head"], fact["relation"], fact["tail"]): fact["status"] for fact in facts}
    assert all((status == "known") == (fact in world.known) for fact, status in found.items())
    new = {fact for fact, status in found.items() if status == "new"}
    assert len(new & set(world.stated.values())) > len(new) / 2 > 1
    for fact in facts:
        best = fact["evidence"][0]
        sentence = Path(best["source"]).read_text()[best["offset"] :]
        assert sentence[best["tail"]["start"] : best["tail"]["end"]] == fact["tail"]


def test_a_loaded_pipeline_extracts_what_its_folder_does(saved):
    texts, folder = ["Adela Alvorn was born in Arnwick."], saved("joint")
    facts = extract_facts(pipeline("relation-extraction", model=folder), texts)
    assert facts and facts == extract_facts(folder, texts)
