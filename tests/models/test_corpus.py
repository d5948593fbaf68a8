from itertools import permutations

import numpy as np
import pytest
from datasets import concatenate_datasets
from hypothesis import given
from hypothesis import strategies as st
from support import bare, pair
from transformers import PreTrainedTokenizerFast

from modeling_relnoise import InputError, JointProcessor, PairProcessor, as_records
from modeling_relnoise.data.columns import columns_of, is_multi_label
from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.data.words import common_words, word_tokenizer
from modeling_relnoise.models.columns import Columns
from modeling_relnoise.models.examples import MAX_ENTITIES
from modeling_relnoise.models.joint_processing import MAX_SENTENCE_TOKENS
from modeling_relnoise.models.tokens import Tokens, encode, encode_by_word, tokenised

RELATIONS, TYPES = ["NA", "born_in", "died_in"], ["A", "B"]
# Word n is three characters at 4n, and has the id n + 1.
WORDS = [f"{n:03}" for n in range(300)]
TOKENIZER = PreTrainedTokenizerFast(tokenizer_object=word_tokenizer(WORDS))


def numbered(length):
    return " ".join(WORDS[:length])


def characters(span):
    return 4 * span[0], 4 * span[1] - 1


def spans_within(length):
    return st.lists(st.integers(0, length), min_size=2, max_size=2, unique=True).map(sorted)


def columns(records):
    return {name: [record[name] for record in records] for name in records[0]}


def corpus_of(records):
    return Corpus.read(Columns.of(records), PairProcessor(TOKENIZER, RELATIONS, TYPES))


@pytest.mark.parametrize(
    ("raw", "split"),
    [
        ("Obama, (born 1961).", "obama , ( born 1961 ) ."),
        ("Ada's son doesn’t; they're out", "Ada 's son does n't ; they 're out"),
        ('He said “no” and "yes"', "He said `` no '' and `` yes ''"),
        ("Leeds (England)", "Leeds -LRB- England -RRB-"),
        ("São\u00a0Paulo", "sao paulo"),
        ("李明出生于杭州。", "李明 出生 于 杭州 。"),
    ],
)
def test_raw_and_pre_split_text_give_the_same_tokens(raw, split):
    tokenizer = word_tokenizer(common_words([split], min_count=1))
    assert tokenizer.encode(raw).tokens == tokenizer.encode(split).tokens
    assert "[UNK]" not in tokenizer.encode(raw).tokens


def test_tokens_slice_back_to_the_text_as_written():
    texts = ["Zoë can't", "", "😀 杭州!"]
    tokens = Tokens.of(texts, word_tokenizer())
    written = ["".join(texts)[start:end] for start, end in zip(tokens.starts, tokens.ends, strict=True)]
    assert written == ["Zoë", "ca", "n't", "😀", "杭", "州", "!"]
    assert tokens.lengths.tolist() == [3, 0, 4]


def test_a_span_takes_the_tokens_it_overlaps_or_else_the_nearest_in_its_text():
    tokens = Tokens.of(["one two  ", "three"], word_tokenizer())
    covering = tokens.covering(np.array([0, 0, 0, 1]), np.array([[1, 5], [3, 7], [8, 9], [0, 1]]))
    assert covering.tolist() == [[0, 2], [1, 2], [1, 2], [2, 3]]


def test_spellings_keep_case_and_are_shared():
    spellings, rows = Tokens.of(["May may", "May"], word_tokenizer()).spellings
    assert rows[0] == rows[2] != rows[1]
    assert spellings[rows[0]].tolist() == [ord(letter) + 1 for letter in "May"] + [0] * 9


@st.composite
def records(draw):
    length = draw(st.integers(2, 4))
    spans = draw(st.lists(spans_within(length).map(characters), max_size=4, unique=True))
    pairs = list(permutations(range(len(spans)), 2))
    listed = draw(st.lists(st.tuples(st.sampled_from(pairs), st.sampled_from(RELATIONS)), max_size=4)) if pairs else []
    return {
        "text": numbered(length),
        "entities": [{"start": start, "end": end} for start, end in spans],
        "relations": [{"head": head, "tail": tail, "label": label} for (head, tail), label in listed],
        "all_pairs": draw(st.booleans()),
    }


def labels_by_example(records):
    labels = {}
    for record in records:
        spans = [(entity["start"], entity["end"]) for entity in record["entities"]]
        for head, tail in permutations(spans, 2) if record["all_pairs"] else ():
            labels.setdefault((record["text"], head, tail), set())
        for each in record["relations"]:
            labels.setdefault((record["text"], spans[each["head"]], spans[each["tail"]]), set()).add(each["label"])
    return {example: names - {"NA"} or {"NA"} for example, names in labels.items()}


@given(st.lists(records(), min_size=1, max_size=5))
def test_a_corpus_holds_each_distinct_pair_once_with_all_its_labels(records):
    expected = labels_by_example(records)
    for flat in (Columns.of(records), columns_of(as_records(records))):
        corpus = PairProcessor(TOKENIZER, RELATIONS, TYPES).prepare(flat)
        examples = [
            (corpus.tokens.texts[sentence], *map(tuple, spans))
            for sentence, spans in zip(corpus.sentences, corpus.mentions.characters[corpus.pairs].tolist(), strict=True)
        ]
        assert sorted(examples) == sorted(expected)
        assert [set(np.array(RELATIONS)[row]) for row in corpus.labels] == [expected[each] for each in examples]
        assert is_multi_label(flat) == any(len(names) > 1 for names in expected.values())
        assert (np.diff(corpus.sentences) >= 0).all() and (np.diff(corpus.rows.records) >= 0).all()
        for record, ends, example in zip(*corpus.rows[:3], strict=True):
            entities = [records[record]["entities"][each] for each in ends]
            assert examples[example] == (records[record]["text"], *((each["start"], each["end"]) for each in entities))


def test_bags_join_equal_names_in_any_case_and_keep_order_labels_and_ids_apart():
    other_leeds = pair("Ada of Leeds, Maine", "Ada", "Leeds", "born_in")
    other_leeds["entities"][1]["id"] = "Q2"
    third_leeds = pair("Bo of Leeds, Utah", "Bo", "Leeds", "born_in")
    third_leeds["entities"][1]["id"] = "Q3"
    corpus = corpus_of(
        [
            pair("Ada of Leeds", "Ada", "Leeds", "born_in"),
            pair("LEEDS bore ada", "ada", "LEEDS", "born_in"),
            pair("Ada died in Leeds", "Ada", "Leeds", "died_in"),
            pair("Ada left Leeds", "Leeds", "Ada", "born_in"),
            other_leeds,
            third_leeds,
        ]
    )
    assert (corpus.entity_pairs == corpus.entity_pairs[0]).tolist() == [True, True, True, False, False, False]
    assert (corpus.bags == corpus.bags[0]).tolist() == [True, True, False, False, False, False]


@given(spans_within(40), spans_within(40), st.integers(0, 6), st.integers(1, 45))
def test_a_window_holds_both_entities_whole_and_all_else_that_fits(head, tail, context, limit):
    processor = PairProcessor(TOKENIZER, RELATIONS, TYPES, context, limit)
    neighbours = [pair(text, "298", "299") for text in ("298 299", "299 298")]
    batch = processor([neighbours[0], pair(numbered(40), characters(head), characters(tail)), neighbours[1]])
    window = (batch["input_ids"][1, batch["attention_mask"][1] == 1] - 1).tolist()

    assert [window[start:end] for start, end in batch["spans"][1]] == [list(range(*head)), list(range(*tail))]
    assert window == sorted(set(window))
    assert len(window) <= max(limit, len({*range(*head), *range(*tail)}))
    first, last = min(*head, *tail), max(*head, *tail)
    if last - first + 2 * context <= limit:
        assert window == list(range(max(first - context, 0), min(last + context, 40)))
    elif last - first <= limit:
        assert set(range(first, last)) <= set(window)


def test_a_tail_at_token_200_keeps_both_entities_and_their_neighbours():
    batch = PairProcessor(TOKENIZER, RELATIONS, TYPES, max_length=128)([pair(numbered(250), "200", "003")])
    assert (batch["input_ids"][0] - 1).tolist() == [*range(3, 67), *range(137, 201)]
    assert batch["spans"].tolist() == [[[127, 128], [0, 1]]]


def test_a_joint_batch_tags_the_outer_of_nested_entities_and_still_pairs_them():
    nested = pair(numbered(4), "001 002 003", "003", "born_in", ("A", "B"))
    adjacent = pair(numbered(2), "001", "000", "NA", ("B", "unheard of"))
    batch = JointProcessor(TOKENIZER, RELATIONS, TYPES)([nested, bare("\u200b"), adjacent])
    assert batch["tags"].tolist() == [0, 3, 4, 4, 1, 5]
    assert batch["spans"][batch["pairs"]].tolist() == [[[1, 4], [3, 4]], [[5, 6], [4, 5]]]
    assert batch["labels"].tolist() == [[0, 1, 0], [1, 0, 0]]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (pair("a b", (0, 1), (2, 4)), "record 2 has an entity that is empty or outside its text"),
        (pair("a b", (1, 1), (2, 3)), "record 2 has an entity that is empty or outside its text"),
        (pair("a b", "a", "b") | {"relations": [{"head": 0, "tail": 2}]}, "record 2 has a relation whose head or tail"),
        (pair("\u200b\u200b", (0, 1), (1, 2)), "has no words"),
        (bare("a") | {"entities": [{"start": 0, "end": 1}] * (MAX_ENTITIES + 1)}, "record 2 has 501 entities"),
        (bare("a " * (MAX_SENTENCE_TOKENS + 1)), "split it into sentences"),
    ],
)
def test_a_record_that_cannot_be_read_is_refused(record, message):
    with pytest.raises(InputError, match=message):
        JointProcessor(TOKENIZER, RELATIONS, TYPES).collate(
            columns([pair("c d", "c", "d"), record, pair("e f", "e", "f")])
        )


@given(st.lists(st.text(" \t\u00a0\u0301\x00a.n't`-İ杭😀", max_size=20), min_size=1, max_size=6))
def test_tokenising_each_distinct_word_once_equals_tokenising_whole_texts(texts):
    tokenizer = word_tokenizer(common_words(texts))
    for by_word, whole in zip(encode_by_word(texts, tokenizer), encode(texts, tokenizer), strict=True):
        np.testing.assert_array_equal(by_word, whole)


def test_common_words_come_by_count_and_then_by_spelling():
    assert common_words(["B, a c", "b A (d) b", "d"]) == ["b", "a", "d"]


def test_tokens_do_not_depend_on_how_many_texts_are_taken_at_once(monkeypatch):
    texts = [numbered(length) for length in range(20)]
    monkeypatch.setattr("modeling_relnoise.models.tokens.TEXTS_AT_ONCE", 5)
    sentences = np.arange(1, 20)
    first_letters = np.tile([0, 1], (19, 1))
    tokens, covering = tokenised(texts, sentences, first_letters, TOKENIZER.backend_tokenizer, with_places=True)
    assert covering.tolist() == [[sum(range(n)), sum(range(n)) + 1] for n in sentences]
    assert ["".join(texts)[start:end] for start, end in zip(tokens.starts, tokens.ends, strict=True)] == [
        WORDS[token - 1] for token in tokens.ids
    ]
    assert tokens.lengths.tolist() == list(range(20))


def test_a_dataset_gives_its_distinct_texts_however_they_are_read(monkeypatch):
    monkeypatch.setattr("modeling_relnoise.data.columns.STRINGS_AT_ONCE", 2)
    parts = [as_records([bare(text) for text in part]) for part in ("aba", "bcb", "dae")]
    texts, codes = columns_of(concatenate_datasets(parts)).texts
    assert list(texts) == [texts[index] for index in range(len(texts))] == list("abcde")
    assert (texts[1:4], texts[5:]) == (list("bcd"), [])
    assert codes.tolist() == [0, 1, 0, 1, 2, 1, 3, 0, 4]
