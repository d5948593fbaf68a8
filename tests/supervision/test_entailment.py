import json
import multiprocessing
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import BertConfig, BertForSequenceClassification, BertTokenizer

from modeling_relnoise.models.schema import InputError
from modeling_relnoise.supervision import entailment
from modeling_relnoise.supervision.entailment import Claim, Entailment, excerpt
from modeling_relnoise.supervision.score_cache import ScoreCache
from modeling_relnoise.supervision.templates import NYT_TEMPLATES, Templates, derive_templates

WORDS = "[PAD] [UNK] [CLS] [SEP] [MASK] ada bob leeds york was born died in is from lives and then . [ ] 李 明 杭 州"
BORN = "/people/person/place_of_birth"


def save_model(folder, labels=("contradiction", "neutral", "ENTAILMENT"), seed=0):
    vocab = {word: index for index, word in enumerate(WORDS.split())}
    config = BertConfig(
        vocab_size=len(vocab),
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        max_position_embeddings=64,
        initializer_range=0.5,
        id2label=dict(enumerate(labels)),
    )
    torch.manual_seed(seed)
    BertForSequenceClassification(config).save_pretrained(folder)
    BertTokenizer(vocab=vocab).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("nli"))


@pytest.fixture
def scorer(model, tmp_path):
    return Entailment(model, cache_dir=tmp_path)


def span(text, name):
    return text.index(name), text.index(name) + len(name)


def claim(text, head="Ada", tail="Leeds", relation=BORN):
    return Claim(text, span(text, head), span(text, tail), relation)


def distinct_claims(count):
    return [claim(f"Ada {'and ' * (n % 8)}in Leeds{' then' * (n // 8)}") for n in range(count)]


def direct_probability(folder, premise, hypothesis, index=2):
    inputs = BertTokenizer.from_pretrained(folder)(premise, hypothesis, return_tensors="pt")
    return BertForSequenceClassification.from_pretrained(folder)(**inputs).logits.softmax(-1)[0, index].item()


def watch(scorer, interrupt_after=None):
    """Collect the batches of token ids that reach the model."""
    batches = []

    def record(module, args, kwargs):
        if len(batches) == interrupt_after:
            raise KeyboardInterrupt
        batches.append(kwargs["input_ids"])

    scorer.model.register_forward_pre_hook(record, with_kwargs=True)
    return batches


def test_batched_scores_equal_the_model_called_directly(scorer, model):
    texts = ["Ada was born and then died in Leeds.", "Ada in Leeds", "In Leeds Ada died."]
    expected = [direct_probability(model, text, "Ada was born in Leeds.") for text in texts]
    assert np.ptp(expected) > 1e-3
    assert scorer.score([claim(text) for text in texts]) == pytest.approx(expected, abs=1e-5)


def test_the_best_template_gives_the_score(scorer, model):
    text = "Ada died in Leeds."
    born, origin, home = (
        direct_probability(model, text, f"Ada {verb} Leeds.") for verb in ("was born in", "is from", "lives in")
    )
    scores = scorer.score([claim(text, relation="/people/person/place_lived"), claim(text)])
    assert scores == pytest.approx([max(origin, home), born], abs=1e-5)


def test_no_claims_give_no_scores(scorer):
    assert scorer.score([]).shape == (0,)


def test_the_entailment_label_is_found_by_name(tmp_path):
    folder = save_model(tmp_path / "two", labels=("not_entailment", "entailment"))
    expected = direct_probability(folder, "Ada in Leeds", "Ada was born in Leeds.", index=1)
    assert Entailment(folder, cache_dir=tmp_path).score([claim("Ada in Leeds")]) == pytest.approx([expected], abs=1e-5)


def test_other_models_are_refused(tmp_path):
    with pytest.raises(InputError, match="no 'entailment' label, only sad, glad"):
        Entailment(save_model(tmp_path / "mood", labels=("sad", "glad")), cache_dir=tmp_path)
    with pytest.raises(InputError, match="cannot load the entailment model"):
        Entailment(tmp_path, cache_dir=tmp_path)
    (save_model(tmp_path / "cut") / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match="cannot load the entailment model"):
        Entailment(tmp_path / "cut", cache_dir=tmp_path)


def test_loading_and_scoring_leave_the_global_generator_alone(model, tmp_path):
    before = torch.get_rng_state()
    Entailment(model, cache_dir=tmp_path).score(distinct_claims(2))
    assert torch.equal(before, torch.get_rng_state())


def test_a_long_sentence_keeps_both_entities_and_the_whole_hypothesis(scorer):
    batches = watch(scorer)
    scorer.score([claim("and " * 300 + "Ada " + "then " * 300 + "Leeds" + " and" * 300)])
    outer, inner = ["and"] * entailment.CONTEXT_TOKENS, ["then"] * entailment.CONTEXT_TOKENS
    premise = [*outer, "ada", *inner, *"...", *inner, "leeds", *outer]
    hypothesis = ["ada", "was", "born", "in", "leeds", "."]
    assert scorer.tokenizer.convert_ids_to_tokens(batches[0][0]) == ["[CLS]", *premise, "[SEP]", *hypothesis, "[SEP]"]


def test_text_without_spaces_is_cut_too(scorer):
    text = "州" * 200 + "李明" + "州" * 200 + "杭州"
    assert 0 < scorer.score([claim(text, "李明", "杭州", "出生地")])[0] < 1


def test_a_name_too_long_for_the_model_is_an_error(scorer):
    name = "Ada" + " and" * 70
    with pytest.raises(InputError, match="too long for the entailment model"):
        scorer.score([claim(f"{name} in Leeds", head=name)])


def test_a_separator_in_a_sentence_stays_text(scorer):
    batches = watch(scorer)
    scorer.score([claim("Ada [SEP] Leeds")])
    assert (batches[0] == scorer.tokenizer.sep_token_id).sum() == 2


def word_spans(text):
    return [match.span() for match in re.finditer(r"\S+", text)]


@pytest.mark.parametrize(
    ("head", "tail", "expected"),
    [("b", "g", "a b c ... f g h"), ("e", "b", "a b c d e f"), ("b c d e f", "d", "a b c d e f g")],
)
def test_excerpts(head, tail, expected):
    text = "a b c d e f g h i"
    assert excerpt(text, word_spans(text), span(text, head), span(text, tail), context=1) == expected


@settings(derandomize=True, deadline=None)
@given(st.text("abc ", min_size=1, max_size=60), st.integers(0, 3), st.data())
def test_any_excerpt_holds_both_names(text, context, data):
    spans = st.sets(st.integers(0, len(text)), min_size=2, max_size=2).map(sorted).map(tuple)
    head, tail = data.draw(spans), data.draw(spans)
    kept = excerpt(text, word_spans(text), head, tail, context)
    assert all(text[start:end].strip() in kept for start, end in (head, tail))
    assert all(piece in text for piece in kept.split(" ... "))


def test_each_distinct_input_is_scored_once(scorer, monkeypatch):
    monkeypatch.setattr(entailment, "_CHUNK_CLAIMS", 7)
    batches = watch(scorer)
    scores = scorer.score(distinct_claims(5) * 3).reshape(3, 5)
    assert sum(map(len, batches)) == 5
    assert (scores == scores[0]).all()


def test_an_interrupted_run_resumes(scorer, model, tmp_path):
    claims = distinct_claims(40)
    finished = watch(scorer, interrupt_after=1)
    with pytest.raises(KeyboardInterrupt):
        scorer.score(claims)
    resumed = Entailment(model, cache_dir=tmp_path)
    remaining = watch(resumed)
    scores = resumed.score(claims)
    assert sum(map(len, remaining)) == 40 - len(finished[0])
    assert scores == pytest.approx(Entailment(model, cache_dir=tmp_path / "empty").score(claims), abs=1e-5)
    assert b"leeds" not in (tmp_path / "entailment.sqlite").read_bytes().lower()


def test_new_weights_in_the_same_folder_are_not_served_old_scores(tmp_path):
    for seed in (0, 1):
        folder = save_model(tmp_path / "nli", seed=seed)
        score = Entailment(folder, cache_dir=tmp_path).score([claim("Ada in Leeds")])
        assert score == pytest.approx([direct_probability(folder, "Ada in Leeds", "Ada was born in Leeds.")], abs=1e-5)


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


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("/music/artist/place_of_origin", ["{tail} is the place of origin of {head}."]),
        ("works_for", ["{head} works for {tail}."]),
        ("org:founded_by", ["{head} is founded by {tail}."]),
        ("OrgBased_In", ["{head} is org based in {tail}."]),
        ("member of", ["{head} is member of {tail}."]),
        ("has part", ["{head} has part {tail}."]),
        ("acquired", ["{head} acquired {tail}."]),
        ("treats", ["{head} treats {tail}.", "{tail} is the treats of {head}."]),
        ("birthPlace", ["{tail} is the birth place of {head}."]),
        ("{head}_office", ["{tail} is the head office of {head}."]),
        ("Cause-Effect(e1,e2)", ["{head} is the cause and {tail} is the effect."]),
        ("Cause-Effect(e2,e1)", ["{tail} is the cause and {head} is the effect."]),
        ("出生地", ["{head}的出生地是{tail}。"]),
    ],
)
def test_templates_derived_from_labels(label, expected):
    assert derive_templates(label) == expected


@pytest.mark.parametrize("label", ["P17", "3", "", "NA"])
def test_a_label_without_words_needs_a_template(label):
    with pytest.raises(InputError, match="templates file"):
        derive_templates(label)


def test_a_derived_template_is_reported_once_and_shipped_ones_never(caplog):
    templates = Templates()
    for relation in ["works_for", "works_for", *json.loads(NYT_TEMPLATES.read_bytes())]:
        templates.hypotheses(relation, "Ada", "Acme")
    assert caplog.messages == ["No template for works_for; using '{head} works for {tail}.'"]


def templates_from(folder, content):
    path = Path(folder, "templates.json")
    path.write_text(content, encoding="utf-8")
    return Templates(path)


def test_a_file_overrides_only_its_own_relations(tmp_path):
    content = f'\ufeff{{"{BORN.upper()} ": "{{tail}} raised {{head}}.",\r\n "r": ["{{head}} a {{tail}}"],'
    templates = templates_from(tmp_path, content + '"r": "{head} b {tail}"}')
    assert templates.hypotheses(BORN, "Ada", "Leeds") == ["Leeds raised Ada."]
    assert templates.hypotheses("r", "Ada", "Leeds") == ["Ada a Leeds", "Ada b Leeds"]
    assert templates.hypotheses("/people/deceased_person/place_of_death", "Ada", "York") == ["Ada died in York."]


def test_braces_stay_text(tmp_path):
    templates = templates_from(tmp_path, '{"r": "{head} {0} {head.upper} { {tail}"}')
    assert templates.hypotheses("r", "{tail}", r"\1{}") == [r"{tail} {0} {head.upper} { \1{}"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{\n"r": }', "line 2: not valid JSON"),
        ('["{head} {tail}"]', "expected an object"),
        ('{"r": "{head} alone"}', "'r' needs a sentence"),
        ('{"r": []}', "'r' needs a sentence"),
        ('{"r": [3]}', "'r' needs a sentence"),
    ],
)
def test_faulty_template_files(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"templates\.json.*{message}"):
        templates_from(tmp_path, content)
