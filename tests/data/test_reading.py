import gzip
import json
import re

import pandas
import pyarrow.parquet as pq
import pytest
from datasets import ClassLabel, Dataset, DatasetDict
from hypothesis import given, settings
from hypothesis import strategies as st

from modeling_relnoise.data import json_rows
from modeling_relnoise.data.reading import as_records, read_records
from modeling_relnoise.data.records import FEATURES, to_table
from modeling_relnoise.models.schema import InputError

TEXT = "Ada Byron was born in Leeds ."
TOKENS = TEXT.split()
OPENNRE = {
    "text": TEXT,
    "h": {"name": "Ada Byron", "id": "Q1", "pos": [0, 9], "type": "PER"},
    "t": {"name": "Leeds", "id": "Q2", "pos": [22, 27]},
    "relation": "born_in",
}
BY_TOKEN = {
    "token": TOKENS,
    "h": {"name": "ada byron", "pos": [0, 2]},
    "t": {"name": "leeds", "pos": [5, 6]},
    "relation": "born_in",
}
TACRED = {"token": TOKENS, "subj_start": 0, "subj_end": 1, "obj_start": 5, "obj_end": 5, "relation": "born_in"}
COTYPE = {"sentText": TEXT, "relationMentions": [{"em1Text": "Ada Byron", "em2Text": "Leeds", "label": "born_in"}]}
CASREL = {"text": TEXT, "triple_list": [["Ada Byron", "born_in", "Leeds"]]}
SPERT = {
    "tokens": TOKENS,
    "entities": [{"start": 0, "end": 2}, {"start": 5, "end": 6}],
    "relations": [{"type": "born_in", "head": 0, "tail": 1}],
}
OWN = {
    "text": TEXT,
    "entities": [{"start": 0, "end": 9}, {"start": 22, "end": 27}],
    "relations": [{"head": 0, "tail": 1, "label": "born_in", "reviewed": True}],
    "all_pairs": False,
    "source": "ada.txt",
    "offset": 40,
}
TABLE = {"Sentence": TEXT, "Subject": "Ada Byron", "Object": "Leeds", "Label": "born_in"}
SEMEVAL = '1\t"<e1>Ada Byron</e1> was born in <e2>Leeds</e2> ."\n'
NYT10 = "m.1\tm.2\tAda_Byron\tLeeds\tborn_in\tAda_Byron was born in Leeds ."


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def triples(record):
    names = [record["text"][entity["start"] : entity["end"]] for entity in record["entities"]]
    return [(names[link["head"]], link["label"], names[link["tail"]]) for link in record["relations"]]


def spans(record):
    return [(entity["start"], entity["end"]) for entity in record["entities"]]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "rows.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_records(path, **options)

    return read


FILES = {
    "opennre": (lines(OPENNRE), False),
    "opennre tokens": (lines(BY_TOKEN), False),
    "tacred": (json.dumps([TACRED]), False),
    "cotype": (lines(COTYPE), True),
    "casrel": (json.dumps([CASREL], indent=2), True),
    "spert": (json.dumps([SPERT]), True),
    "records": (lines(OWN), False),
    "flat json": (lines(TABLE), False),
    "csv": (f"sentence,head,tail,relation\n{TEXT},Ada Byron,Leeds,born_in\n", False),
    "six-column tsv": (f"head_id\ttail_id\thead\ttail\tlabel\ttext\n1\t2\tAda Byron\tLeeds\tborn_in\t{TEXT}\n", False),
    "nyt10": (NYT10 + " ###END###\n", False),
    "nyt10 with a tab": (NYT10 + "\t###END###\n", False),
    "nyt10 unterminated": (NYT10, False),
    "semeval": (SEMEVAL + "born_in\nComment: none\n\n", False),
}
SAVED_AS = {
    "plain": str.encode,
    "gzip": lambda text: gzip.compress(text.encode()),
    "windows": lambda text: ("\n" + text + "\n").replace("\n", "\r\n").encode("utf-8-sig"),
}


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_fact(read, name, saved_as):
    content, all_pairs = FILES[name]
    dataset = read(SAVED_AS[saved_as](content))
    (record,) = dataset
    assert dataset.features == FEATURES
    assert (record["text"], spans(record), record["all_pairs"]) == (TEXT, [(0, 9), (22, 27)], all_pairs)
    assert triples(record) == [("Ada Byron", "born_in", "Leeds")]


@pytest.mark.parametrize("row", [OPENNRE, BY_TOKEN, TACRED, COTYPE, CASREL, SPERT, OWN, TABLE])
def test_lists_datasets_and_parquet_mean_the_same_as_json(read, tmp_path, row):
    pq.write_table(Dataset.from_list([row]).data.table, tmp_path / "rows")
    expected = read(lines(row)).to_list()
    for data in ([row], Dataset.from_list([row]), tmp_path / "rows"):
        assert as_records(data).to_list() == expected


@pytest.mark.parametrize("number", [float, str, "{},0".format, "{:.2E}".format])
def test_offsets_are_read_however_a_whole_number_is_written(number):
    opennre = with_tail(OPENNRE, pos=[number(22), number(27)])
    table = TABLE | {"tail_start": number(22), "tail_end": number(27)}
    tacred = TACRED | {"obj_start": number(5), "obj_end": number(5)}
    assert [spans(record)[1] for record in as_records([opennre, table, tacred])] == [(22, 27)] * 3


def test_types_ids_and_provenance_are_kept():
    assert as_records([OPENNRE])[0]["entities"] == [
        {"start": 0, "end": 9, "type": "PER", "id": "Q1"},
        {"start": 22, "end": 27, "type": None, "id": "Q2"},
    ]
    record = as_records([OWN])[0]
    assert (record["source"], record["offset"], record["relations"][0]["reviewed"]) == ("ada.txt", 40, True)


@pytest.mark.parametrize("label", ["NA", "None", "no_relation", "Other", "n/a", " ", ""])
def test_negative_labels_have_one_spelling(label):
    for row in (OPENNRE | {"relation": label}, TACRED | {"relation": label}, TABLE | {"Label": label}):
        assert triples(as_records([row])[0]) == [("Ada Byron", "NA", "Leeds")]


def test_unlabelled_input_is_not_negative(read):
    unlabelled = {key: value for key, value in OPENNRE.items() if key != "relation"}
    for content in (lines(unlabelled), SEMEVAL, f"text,head,tail\n{TEXT},Ada Byron,Leeds"):
        assert triples(read(content)[0]) == [("Ada Byron", None, "Leeds")]


def test_bare_text_does_not_hide_later_labels():
    bare, labelled = as_records([{"text": TEXT}, CASREL])
    assert (bare["entities"], bare["relations"], bare["all_pairs"]) == ([], [], True)
    assert triples(labelled) == [("Ada Byron", "born_in", "Leeds")]


def test_human_labels_are_read_only_on_request(read):
    content = lines(OPENNRE | {"anno_relation_list": ["died_in", "lived_in"]}, OPENNRE | {"anno_relation_list": ["NA"]})

    def labels(dataset):
        return [[label for _, label, _ in triples(record)] for record in dataset]

    assert labels(read(content)) == [["born_in"], ["born_in"]]
    assert labels(read(content, human_labels=True)) == [["died_in", "lived_in"], ["NA"]]


def test_offsets_win_and_rows_without_them_are_counted(read, caplog):
    text = "York Museum is in York near old York"
    by_offset, by_rule = read(f"sentence,head,tail,tail_offset\n{text},York Museum,York,32\n{text},York Museum,York,\n")
    assert spans(by_offset) == [(0, 11), (32, 36)]
    assert spans(by_rule) == [(0, 11), (18, 22)]
    assert re.search(r"1 of the rows mention a name more than once.*line 3", caplog.text)


def test_a_start_offset_that_misses_takes_the_nearest_mention(caplog):
    row = {"sentence": "Ada left York for York", "head": "Ada", "tail": "York", "tail_offset": 16}
    assert spans(as_records([row])[0]) == [(0, 3), (18, 22)]
    assert "1 of the rows give a start offset where the name is not" in caplog.text


@pytest.mark.parametrize(
    ("text", "head", "tail", "expected"),
    [
        ("Bank of China grew", "Bank of China", "China", [(0, 13), (8, 13)]),
        ("Bank of China left China", "China", "Bank of China", [(19, 24), (0, 13)]),
        ("Yorkshire has York Ada", "York", "Ada", [(14, 18), (19, 22)]),
        ("Ada met Ada", "Ada", "Ada", [(0, 3), (8, 11)]),
        ("李明出生于杭州。", "李明", "杭州", [(0, 2), (5, 7)]),
        ("민수는 서울에서 태어났다", "민수", "서울", [(0, 2), (4, 6)]),
        ("Søren left Tromsø.", "Sren", "Troms", [(0, 5), (11, 17)]),
        ("Jose\u0301 saw CANCÚN", "Jos\u00e9", "Cancun", [(0, 5), (10, 16)]),
        ("New\xa0York or Ulm", "new_york", "ULM", [(0, 8), (12, 15)]),
    ],
)
def test_names_are_located(text, head, tail, expected):
    assert spans(as_records([{"sentence": text, "head": head, "tail": tail}])[0]) == expected


def test_cotype_relates_every_mention_and_keeps_the_text(caplog):
    text = '"Zoë left Ulm , and Ulm forgot Bo ."\r\n'
    facts = [("Zoe", "left", "Ulm"), ("Zoe", "left", "Ulm"), ("Ulm", "None", "Zoe"), ("Bo", "knows", "Bo")]
    row = {
        "sentText": text,
        "entityMentions": [{"start": 7, "text": "Zoe", "label": "PER"}, {"start": 0, "text": "Ulm", "label": "LOC"}],
        "relationMentions": [{"em1Text": head, "label": label, "em2Text": tail} for head, label, tail in facts],
    }
    (record,) = as_records([row])
    assert (record["text"], spans(record)) == (text, [(1, 4), (10, 13), (20, 23), (31, 33)])
    assert [entity["type"] for entity in record["entities"]] == ["PER", "LOC", "LOC", None]
    assert [(link["head"], link["tail"]) for link in record["relations"]] == [(0, 1), (0, 2)]
    assert "relate a mention to itself" in caplog.text


def test_one_pair_can_have_two_labels():
    row = {"text": "Ada was born and died in Leeds", "triple_list": [["Ada", r, "Leeds"] for r in ("born", "died")]}
    assert triples(as_records([row])[0]) == [("Ada", "born", "Leeds"), ("Ada", "died", "Leeds")]


def with_tail(row, **fields):
    return row | {"t": row["t"] | fields}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lines(BY_TOKEN, with_tail(BY_TOKEN, pos=[22, 27])), "line 2: 't.pos' is empty or outside the 7 tokens"),
        (lines(OPENNRE, with_tail(OPENNRE, pos=[5, 6])), "line 2: 't.pos' covers 'y', not the name 'Leeds'"),
        (lines(with_tail(OPENNRE, pos=[22, 99])), "line 1: 't.pos' [22, 99] is empty or outside"),
        (lines(with_tail(OPENNRE, pos=[-7, -2])), "'t.pos' [-7, -2] is empty or outside"),
        (lines(with_tail(OPENNRE, pos=[3, 3], name="")), "'t.pos' [3, 3] is empty"),
        (lines(with_tail(OPENNRE, pos=[3, 4], name=" ")), "'t.pos' covers only white space"),
        (lines(with_tail(OPENNRE, pos=[22.5, 27])), "'t.pos' must be two whole numbers"),
        (lines(with_tail(OPENNRE, type=4)), "'t.type' must be text, not 4"),
        (lines(OPENNRE, {"text": TEXT, "t": OPENNRE["t"]}), "line 2: 'h' is missing"),
        (lines(OPENNRE, [1]), "line 2: a row must be an object"),
        (lines(OPENNRE) + '\n{"text": "cut', "line 3: not one JSON object"),
        (lines(OPENNRE).encode() * 300 + b'{"text": "\xe9"}', "line 301: not UTF-8"),
        (gzip.compress(lines(OPENNRE).encode())[:-12], "damaged or cut short"),
        (f"[\n{lines(TACRED)},{lines(TACRED | {'obj_end': 8})}]", "line 3, item 2: 'obj_start/obj_end' is empty"),
        (f"[{json.dumps(CASREL)}", "expected ',' or ']' after item 1"),
        (json.dumps([CASREL]) * 2, "text follows the end"),
        (json.dumps([CASREL | {"text": "Nobody in Leeds"}]), "'triple_list' names 'Ada Byron', which is not in"),
        (json.dumps([CASREL | {"text": TEXT + "\ud800"}]), "cannot be stored"),
        (json.dumps([SPERT | {"entities": []}]), "'relations' pairs entities 0 and 1, but there are 0"),
        (lines(OWN | {"relations": [{"head": 1, "tail": 1}]}), "pairs entity 1 with itself"),
        (lines({"text": TEXT, "relation": "x"}), "no known format has the fields 'text', 'relation'"),
        ("sentence,head,tail\nAda of Yorkshire,Ada,York", "line 2: 'tail' 'York' is not in the sentence"),
        ("sentence,head,tail\nAda of York,Ada,", "line 2: 'tail' is empty"),
        ("sentence,head,tail,head_start,head_end\nAda of York,Ada,York,0,2", "'head_start/head_end' covers 'Ad'"),
        ("sentence,head,tail,head_start\nAda of York,Ada,York,first", "'head_start' must be a whole number"),
        ("sentence,head,tail\n" + "Ada " * 300 + "York,Ada,York", "split the text into sentences"),
        (NYT10 + " ###END###\nm.1\tm.2", "line 2: 2 tab-separated fields"),
        (NYT10 + ' ###END###"', "line 1: text follows ###END###"),
        (SEMEVAL + 'Other\n\n2\t"no tags"', "line 4: the sentence must have each of"),
        (SEMEVAL.replace("</e2>", ""), "line 1: the sentence must have each of"),
        ('{"text":' + " " * 5_000_000, "line 1: longer than"),
        ("PAR1 and no more", "not a readable Parquet file"),
        ("[]", "there are no rows"),
        ("", "the file is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 60 else "file",
)
def test_faults_are_one_line_with_their_place(read, content, message):
    with pytest.raises(InputError, match=r"rows\.txt.*" + re.escape(message)) as caught:
        read(content)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("indent", [None, 1])
def test_an_array_larger_than_the_window_keeps_every_row_in_order(read, monkeypatch, indent):
    monkeypatch.setattr(json_rows, "MAX_ROW_CHARACTERS", 80)
    monkeypatch.setattr("modeling_relnoise.data.files.MAX_ROW_CHARACTERS", 80)
    texts = [f"row ], {number}" for number in range(333)]
    assert list(read(json.dumps([{"text": text} for text in texts], indent=indent))["text"]) == texts


def test_a_changed_file_is_read_afresh(read):
    first, second = read(lines({"text": "one"})), read(lines({"text": "two"}))
    assert (first[0]["text"], second[0]["text"]) == ("one", "two")


def test_a_dataset_of_records_is_used_as_it_is_shown():
    dataset = as_records([OWN | {"offset": number} for number in range(300)])
    shown = dataset.shuffle(seed=0).select(range(200)).add_column("extra", [0] * 200)
    assert to_table(as_records(shown))["offset"].to_pylist() == list(shown["offset"])
    assert list(as_records(dataset.select([7, 2]))["offset"]) == [7, 2]


def test_a_dataset_of_records_is_still_checked():
    good = as_records([OWN])[0]
    negative = good | {"relations": [good["relations"][0] | {"label": "Other"}]}
    assert triples(as_records(Dataset.from_list([negative], features=FEATURES))[0])[0][1] == "NA"
    with pytest.raises(InputError, match=r"row 2: 'entities\[1\]'"):
        as_records(Dataset.from_list([good, good | {"text": "Ada Byron"}], features=FEATURES))
    with pytest.raises(InputError, match="choose one split"):
        as_records(DatasetDict(train=as_records([OWN])))


def test_class_labels_are_read_by_name():
    dataset = Dataset.from_list([TABLE | {"Label": 1}]).cast_column("Label", ClassLabel(names=["NA", "born_in"]))
    assert triples(as_records(dataset)[0]) == [("Ada Byron", "born_in", "Leeds")]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.text("aé李😀.'", min_size=1, max_size=4), min_size=1, max_size=8), st.data())
def test_token_offsets_slice_back_to_their_tokens(tokens, data):
    start = data.draw(st.integers(0, len(tokens) - 1))
    end = data.draw(st.integers(start + 1, len(tokens)))
    (record,) = as_records([{"token": tokens, "h": {"pos": [start, end]}, "t": {"pos": [0, 1]}}])
    assert triples(record) == [(" ".join(tokens[start:end]), None, tokens[0])]


def test_a_data_frame_is_read_as_a_table():
    rows = [{"sentence": "Ada saw Leeds", "head": "Ada", "tail": "Leeds", "relation": "saw"}]
    assert as_records(pandas.DataFrame(rows)).to_list() == as_records(rows).to_list()
