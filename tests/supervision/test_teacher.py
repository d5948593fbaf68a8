"""Claims are scored as transformers would score them, and each only once."""

import multiprocessing

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from readers import direct_log_odds, save_nli
from support import corpus_of, pair

from modeling_relnoise import InputError
from modeling_relnoise.data.output import cache_folder
from modeling_relnoise.models.claims import CONTEXT_WORDS, excerpt, filled
from modeling_relnoise.supervision import teacher as teaching
from modeling_relnoise.supervision.score_cache import ScoreCache
from modeling_relnoise.supervision.teacher import Teacher

pytestmark = pytest.mark.usefixtures("empty_cache")
BORN = "{head} was born in {tail}."
DISTINCT = [f"Ada {'and ' * (n % 8)}in Leeds{' then' * (n // 8)}" for n in range(40)]


def ask(teacher, texts):
    corpus = corpus_of([pair(text, "Ada", "Leeds", "born") for text in texts])
    return [float(each[0]) for each in teacher.ask(corpus, [(each, [BORN]) for each in corpus.rows.examples], "")]


def watch(teacher, interrupt_after=None):
    """Collects the batches of token ids that reach the model."""
    batches = []

    def record(module, args, kwargs):
        if len(batches) == interrupt_after:
            raise KeyboardInterrupt
        batches.append(kwargs["input_ids"])

    teacher.model.backbone.register_forward_pre_hook(record, with_kwargs=True)
    return batches


def test_batched_scores_equal_the_model_called_directly(tiny_nli):
    texts = ["Ada was born and then died in Leeds.", "Ada in Leeds", "In Leeds Ada died."]
    expected = [direct_log_odds(tiny_nli, text, "Ada was born in Leeds.") for text in texts]
    assert np.ptp(expected) > 1e-2
    assert ask(Teacher(tiny_nli), texts) == pytest.approx(expected, abs=1e-4)


def test_the_entailment_label_is_found_by_name(tmp_path):
    folder = save_nli(tmp_path, labels=("not_entailment", "entailment"))
    expected = direct_log_odds(folder, "Ada in Leeds", "Ada was born in Leeds.", index=1)
    assert ask(Teacher(folder), ["Ada in Leeds"]) == pytest.approx([expected], abs=1e-4)


def test_other_models_are_refused(tmp_path):
    with pytest.raises(InputError, match="no 'entailment' label, only sad, glad"):
        Teacher(save_nli(tmp_path / "mood", labels=("sad", "glad")))
    (save_nli(tmp_path / "cut") / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match="cannot load the entailment model"):
        Teacher(tmp_path / "cut")


def test_a_failed_download_names_the_flag_that_needs_none(offline):
    with pytest.raises(InputError, match=r"from nobody/nothing.*--entailment_model none"):
        Teacher("nobody/nothing")


def test_loading_and_scoring_leave_the_global_generator_alone(tiny_nli):
    before = torch.get_rng_state()
    ask(Teacher(tiny_nli), DISTINCT[:2])
    assert torch.equal(before, torch.get_rng_state())


def test_a_long_sentence_keeps_both_entities_and_the_whole_hypothesis(tiny_nli):
    batches = watch(teacher := Teacher(tiny_nli))
    ask(teacher, ["and " * 300 + "Ada " + "then " * 300 + "Leeds" + " and" * 300])
    outer, inner = ["and"] * CONTEXT_WORDS, ["then"] * CONTEXT_WORDS
    premise = [*outer, "ada", *inner, *"...", *inner, "leeds", *outer]
    tokens = teacher.predictor.processor.tokenizer.convert_ids_to_tokens(batches[0][0])
    assert tokens == ["[CLS]", *premise, "[SEP]", "ada", "was", "born", "in", "leeds", ".", "[SEP]"]


def test_a_separator_in_a_sentence_stays_text(tiny_nli):
    batches = watch(teacher := Teacher(tiny_nli))
    ask(teacher, ["Ada [SEP] Leeds"])
    assert (batches[0] == teacher.predictor.processor.tokenizer.sep_token_id).sum() == 2


@pytest.mark.parametrize(
    ("text", "head", "tail", "expected"),
    [
        ("a b c d e f g h i", "b", "g", "a b c ... f g h"),
        ("a b c d e f g h i", "e", "b", "a b c d e f"),
        ("a b c d e f g h i", "b c d e f", "d", "a b c d e f g"),
        ("a -LRB- b -RRB- c", "a", "b", "a ( b )"),
        ("一二三四李明五六七八九十杭州", "李明", "杭州", "三四李明五六 ... 九十杭州"),
    ],
)
def test_excerpts(text, head, tail, expected):
    spans = [(text.index(name), text.index(name) + len(name)) for name in (head, tail)]
    assert excerpt(text, *spans, context=1) == expected


@given(st.text("abc ", min_size=1, max_size=60), st.integers(0, 3), st.data())
def test_any_excerpt_holds_both_names(text, context, data):
    spans = st.sets(st.integers(0, len(text)), min_size=2, max_size=2).map(sorted).map(tuple)
    head, tail = data.draw(spans), data.draw(spans)
    kept = excerpt(text, head, tail, context)
    assert all(text[start:end].strip() in kept for start, end in (head, tail))
    assert all(piece in text for piece in kept.split(" ... "))


def test_braces_stay_text():
    assert filled("{head} {0} {head.upper} { {tail}", "{tail}", r"\1{}") == r"{tail} {0} {head.upper} { \1{}"


def test_an_interrupted_run_resumes_and_the_cache_holds_no_text(tiny_nli, monkeypatch):
    monkeypatch.setattr(teaching, "CLAIMS_AT_ONCE", 10)
    watch(first := Teacher(tiny_nli), interrupt_after=1)
    with pytest.raises(KeyboardInterrupt):
        ask(first, DISTINCT)
    remaining = watch(second := Teacher(tiny_nli))
    scores = ask(second, DISTINCT * 2)
    assert sum(map(len, remaining)) == 30
    assert scores[:40] == scores[40:]
    assert scores[0] == pytest.approx(direct_log_odds(tiny_nli, DISTINCT[0], "Ada was born in Leeds."), abs=1e-4)
    assert b"leeds" not in (cache_folder() / "entailment.sqlite").read_bytes().lower()


def test_new_weights_in_the_same_folder_are_not_served_old_scores(tmp_path):
    for seed in (0, 1):
        folder = save_nli(tmp_path, seed=seed)
        expected = direct_log_odds(folder, "Ada in Leeds", "Ada was born in Leeds.")
        assert ask(Teacher(folder), ["Ada in Leeds"]) == pytest.approx([expected], abs=1e-4)


def test_two_processes_share_a_cache(tmp_path):
    cache = ScoreCache(tmp_path / "shared.sqlite")
    scores = {bytes([n]): n / 100 for n in range(60)}
    with multiprocessing.Pool(2) as pool:
        pool.map(cache.write, [{key: score} for key, score in scores.items() for _ in range(2)], chunksize=1)
    assert cache.read([*scores, b"absent"]) == scores


def test_a_damaged_cache_is_named(tmp_path):
    path = tmp_path / "damaged.sqlite"
    path.write_text("not a database " * 20)
    with pytest.raises(OSError, match=r"damaged\.sqlite: cannot use this cache"):
        ScoreCache(path)
