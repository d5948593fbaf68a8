"""Tables of facts and documents that could give facts about the wrong entities, or lose some."""

import csv
import textwrap
from pathlib import Path

import networkx as nx
import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import BertConfig, BertForTokenClassification, PreTrainedTokenizerFast
from user_files import corpus_records, read, stated

from modeling_relnoise import InputError
from modeling_relnoise.data.alignment import label_documents
from modeling_relnoise.extraction import entities as finders

BIRTHS = {
    ("Jonas Alvorn", "born_in", "Arngate"),
    ("Cyra Esmark", "born_in", "Hulmmouth"),
    ("Elin Caldry", "born_in", "Briskmouth"),
}


def table(facts):
    return [dict(zip(("head", "relation", "tail"), fact, strict=True)) for fact in facts]


def labelled(facts, text):
    splits, _ = label_documents(facts, [text])
    return [record for split in splits.values() for record in split]


def matched(facts, text):
    return {tuple(" ".join(part.split()) for part in fact) for fact in stated(labelled(table(facts), text))}


@pytest.mark.parametrize("typed", [True, False])
def test_people_and_places_may_each_be_numbered_from_one(relnoise, typed):
    if not typed:
        rows = csv.reader(Path("reused_ids.csv").read_text().splitlines())
        Path("reused_ids.csv").write_text("\n".join(",".join(row[:2] + row[3:6]) for row in rows))
    relnoise("label --kb reused_ids.csv --documents reused_ids.txt --output_dir corpus")
    assert stated(corpus_records("corpus")) == BIRTHS


def test_extracted_facts_name_the_right_entities_under_reused_ids(relnoise, saved):
    for name in ("facts.jsonl", "facts.graphml"):
        relnoise(f"extract MODEL reused_ids.txt --kb reused_ids.csv --output_file {name}", saved("pcnn"))
    assert {(fact["head"], fact["relation"], fact["tail"]) for fact in read("facts.jsonl")} == BIRTHS
    assert len(nx.read_graphml("facts.graphml")) == 6


def test_an_id_that_two_people_share_is_refused_but_may_have_variants_of_one_name():
    def facts(other_name, aliases=""):
        rows = table([("Ada King", "born_in", "Leeds"), (other_name, "died_in", "York")])
        return [row | {"head_id": 1, "head_aliases": aliases} for row in rows]

    with pytest.raises(InputError, match="row 2: the id 1 stands for 'Bo Lee' here and for 'Ada King' at row 1"):
        labelled([row | {"head_type": "PERSON"} for row in facts("Bo Lee")], "Ada King left York.")
    for rows in (facts("A. King"), facts("AK"), facts("Countess", "Ada King")):
        assert stated(labelled(rows, "Ada King left York.")) == {("Ada King", "died_in", "York")}


def test_a_name_with_an_id_in_one_column_only_is_one_entity():
    rows = table([("Ada", "knows", "Bo"), ("Bo", "knows", "Cy")])
    records = labelled([row | {"head_id": number} for number, row in enumerate(rows, 1)], "Ada met Bo. Bo met Cy.")
    assert {entity["id"] for record in records for entity in record["entities"]} == {"1", "2", "cy"}


def test_a_name_in_capitals_matches_only_in_capitals():
    facts = [("NO", "induces", "necrosis")]
    assert [record["text"] for record in labelled(table(facts), "No necrosis was seen. NO caused necrosis.")] == [
        "NO caused necrosis."
    ]
    assert matched([("ADA KING", "born_in", "LEEDS")], "Ada King left Leeds.") == {("Ada King", "born_in", "Leeds")}


def test_unpunctuated_lines_are_sentences():
    lines = Path("unpunctuated.txt").read_text().splitlines()
    facts = table((head, "born_in", tail) for head, tail in (line.split(" was born in ") for line in lines))
    assert sorted(record["text"] for record in labelled(facts, "\n".join(lines))) == sorted(lines)


@pytest.mark.parametrize("width", range(40, 90, 4))
def test_wrapped_text_gives_the_same_sentences(width):
    sentences = [
        'Jonas Alvorn, the heir of Dr. Ines B. Alvorn and the author of "Tides" and "Salt" was born in St. Arngate.',
        "Cyra Esmark met Mr. Boris Brenik, Mrs. Greta Garrol and the U.S. Navy band at Hulm-on-Sea.",
        "Elin Caldry Senior Officer Royal Harbour Board North Western Coastal Districts Branch left Briskmouth.",
    ] * 3
    facts = table(
        [("Jonas Alvorn", "r", "Arngate"), ("Cyra Esmark", "r", "Hulm-on-Sea"), ("Caldry", "r", "Briskmouth")]
    )
    records = labelled(facts, textwrap.fill(" ".join(sentences), width))
    assert sorted("".join(record["text"].split()) for record in records) == sorted(
        "".join(sentence.split()) for sentence in sentences
    )


@pytest.mark.parametrize("words", [396, 995])
def test_a_statement_in_a_very_long_sentence_is_whole(words):
    text = "Well " + "then " * words + "Jonas Alvorn was born in Arngate" + " and so" * 50 + "."
    assert matched(BIRTHS, text) == {("Jonas Alvorn", "born_in", "Arngate")}


def test_evidence_offsets_slice_back_to_the_names(relnoise, saved):
    document = "- Jonas Alvorn was born in Arngate.\r\n\r\nCyra Esmark was born\r\nin Hulmmouth.\r\n"
    Path("news.txt").write_bytes(document.encode())
    Path("kb.csv").write_text("head,relation,tail,head_type,tail_type\n")
    with Path("kb.csv").open("a") as file:
        file.writelines(f"{','.join(fact)},PERSON,LOCATION\n" for fact in BIRTHS)
    for name in ("facts.csv", "facts.graphml"):
        relnoise(f"extract MODEL news.txt --kb kb.csv --output_file {name}", saved("pcnn"))
    with Path("facts.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    for facts in (rows, [edge for _, _, edge in nx.read_graphml("facts.graphml").edges(data=True)]):
        spans = [(row, int(row["tail_start"]), int(row["tail_end"])) for row in facts]
        assert {row["evidence"][start:end] for row, start, end in spans} == {"Arngate", "Hulmmouth"}
        assert {document[int(row["offset"]) + start :][:3] for row, start, _ in spans} == {"Arn", "Hul"}


@pytest.mark.parametrize("mark", ["Ġ", "▁"], ids=["BPE", "SentencePiece"])
def test_an_ner_model_gives_exact_names_whatever_its_tokenizer(mark):
    """A BERT with no layers, whose vectors are set to tag the first piece of each name. It sets no length limit."""
    tags = {"<s>": 0, "</s>": 0, "<unk>": 0, mark: 0, "'s": 0, f"{mark}(": 0, ")": 0, ".": 0, "ela": 2, "wick": 0}
    tags |= {f"{mark}Ad": 1, f"{mark}Arn": 2, "Arn": 2, f"{mark}so": 0}
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in tags], unk_id=2))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel() if mark == "Ġ" else pre_tokenizers.Metaspace()
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 1)])
    sizes = {"hidden_size": 3, "num_hidden_layers": 0, "num_attention_heads": 1, "max_position_embeddings": 64}
    model = BertForTokenClassification(
        BertConfig(vocab_size=len(tags), id2label={0: "O", 1: "B-PER", 2: "B-LOC"}, **sizes)
    )
    with torch.no_grad():
        model.bert.embeddings.word_embeddings.weight.copy_(10 * torch.eye(3)[list(tags.values())])
        model.classifier.weight.copy_(torch.eye(3))
    model.save_pretrained("ner")
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="</s>").save_pretrained("ner")

    texts = ["so Adela's town (Arnwick) is Arnwick.", "so " * 100 + "Adela left Arnwick."]
    found = [
        [text[each.start : each.end] for each in entities]
        for text, entities in zip(texts, finders.Tagger("ner")(texts), strict=True)
    ]
    assert found == [["Adela", "Arnwick", "Arnwick"], ["Adela", "Arnwick"]]
