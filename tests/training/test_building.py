import pytest
import torch
from support import CLEAN, UNSEEN, pair, scores, small_model, train
from torch.testing import assert_close

from modeling_relnoise import InputError, build_model
from modeling_relnoise.hub.loading import load_model
from modeling_relnoise.models.tokens import bucket_of
from modeling_relnoise.training.vocabulary import HASH_BUCKETS

MODELS = ["pcnn", "bilstm", "joint"]
OLD_RELATIONS = ["NA", "based_in", "born_in", "founded", "lives_in", "works_for"]
# The new label and the new type sort before the old ones, and most old ones are missing.
NEW_DATA = [
    pair(f"{name} {verb} Arnwick", name, "Arnwick", label, ("ANIMAL", "LOCATION"))
    for name in ("Adela", "Boris", "Cyra", "Davin", "Elin", "Farid")
    for verb, label in [("works for", "works_for"), ("adores", "admires"), ("was born in", "born_in")]
]


def vector(model, processor, word):
    return model.embedder.look_up(
        processor(word, entity_spans=[(0, len(word))] * 2, return_tensors="pt")["input_ids"][0]
    )[0].detach()


@pytest.fixture
def vectors(tmp_path):
    words = ["Zebra", "adores", "works", "for", "was", "born", "in", "arnwick", "zebra"]
    (tmp_path / "vectors.txt").write_text("".join(f"{word} {row} 1 -1\n" for row, word in enumerate(words, 1)))
    return tmp_path / "vectors.txt"


def test_a_word_absent_from_training_keeps_its_vector_through_training_and_fine_tuning(vectors, tmp_path):
    train("pcnn", NEW_DATA, tmp_path / "model", word_vectors=vectors, trainable_words=3).save_model()
    loaded = load_model(tmp_path / "model").predictor()
    for model, processor in [(loaded.model.cpu(), loaded.processor), build_model(tmp_path / "model", CLEAN)]:
        assert vector(model, processor, "ZEBRA").tolist() == [1, 1, -1]


def test_words_are_learned_where_most_have_no_vector(vectors):
    assert small_model("pcnn", CLEAN, word_vectors=vectors)[0].config.trainable_words > 100
    assert small_model("pcnn", NEW_DATA, word_vectors=vectors, trainable_words=0)[0].config.trainable_words == 0


def test_the_seed_decides_the_weights():
    first, again, other = (small_model("joint", NEW_DATA, seed=seed)[0] for seed in (1, 1, 2))
    assert_close(first.state_dict(), again.state_dict())
    assert not torch.equal(first.classifier.weight, other.classifier.weight)


@pytest.mark.parametrize(("name", "denoiser"), [*((name, "none") for name in MODELS), ("pcnn", "dcre")])
def test_fine_tuning_keeps_what_was_learned_and_adds_what_is_new(name, denoiser, saved):
    old = load_model(saved(name, denoiser)).predictor()
    model, processor = build_model(saved(name, denoiser), NEW_DATA)

    assert model.config.relations == processor.relations == [*OLD_RELATIONS, "admires"]
    assert model.config.label2id["admires"] == 6
    assert model.config.entity_types == [*old.config.entity_types, "ANIMAL"]
    assert set(processor.tokenizer.get_vocab()) == {
        *old.processor.tokenizer.get_vocab(),
        bucket_of("adores", HASH_BUCKETS),
    }
    # The old model read the new type as unknown, which is where the new one starts.
    records = [*UNSEEN, NEW_DATA[0]]
    before, after = old.model.cpu()(**old.processor(records)), model.eval()(**processor(records))
    assert_close(after.logits[:, :6], before.logits, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_without_new_labels_a_continued_model_starts_with_the_same_predictions(name, saved):
    old = load_model(saved(name)).predictor()
    old.model.cpu()
    assert build_model(saved(name), CLEAN[100:50:-1])[0].predictor().predict(UNSEEN) == old.predict(UNSEEN)


def test_fine_tuning_keeps_the_backbone_and_the_window(tiny_bert, tmp_path):
    model, processor = small_model("pcnn", backbone=str(tiny_bert), context_tokens=2)
    model.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    continued = build_model(tmp_path, UNSEEN)[0].predictor()
    assert continued.processor.context_tokens == 2
    assert_close(scores(continued, UNSEEN), scores(model.predictor(), UNSEEN))


def test_a_model_trained_from_scratch_learns_its_new_words_too(tmp_path):
    model, processor = small_model("pcnn", NEW_DATA)
    model.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    ruling = [pair(f"{name} rules Arnwick", name, "Arnwick", "rules") for name in ("Adela", "Boris")]
    continued, _ = build_model(tmp_path, NEW_DATA + ruling)
    assert continued.config.trainable_words == continued.config.vocab_size == model.config.vocab_size + 1


@pytest.mark.parametrize(
    ("first", "second", "head"), [("none", "dcre", "cluster_centres"), ("dcre", "rl", "selection_policy")]
)
def test_fine_tuning_learns_a_new_label_under_another_denoiser(first, second, head, saved, tmp_path):
    arguments = {"per_device_train_batch_size": 4}
    train(saved("pcnn", first), NEW_DATA, tmp_path, second, validation=NEW_DATA, arguments=arguments).save_model()
    tuned = load_model(tmp_path).predictor()
    assert tuned.config.denoising_head == head
    assert [each["relations"] for each in tuned.predict(NEW_DATA[:3])] == [["works_for"], ["admires"], ["born_in"]]


@pytest.mark.parametrize("settings", [{"filters": 8}, {"filters": 64}, {"max_distance": 500}, {"piecewise": False}])
def test_fine_tuning_refuses_to_reshape_the_model(settings, saved):
    with pytest.raises(InputError, match="change the shape of the saved model"):
        build_model(saved("pcnn"), NEW_DATA, **settings)


def test_vectors_cannot_be_resized_or_added_to_a_saved_model(vectors, saved):
    with pytest.raises(InputError, match="word_size is 5, but the word vectors are 3 wide"):
        build_model("pcnn", NEW_DATA, vectors, word_size=5)
    with pytest.raises(InputError, match="only one of"):
        build_model(saved("pcnn"), NEW_DATA, vectors)


@pytest.mark.parametrize(("measured", "tolerance"), [(1001, 0.005), (400, 0.1)])
def test_large_data_is_measured_on_a_sample_and_keeps_its_rarest_relation(monkeypatch, measured, tolerance):
    monkeypatch.setattr("modeling_relnoise.training.building.MEASURED_RECORDS", measured)

    def row(number, name, gap, label):
        return pair(f"{name} {'so ' * gap}Arnwick in {number}", name, "Arnwick", label, ("PERSON", "LOCATION"))

    related = [row(number, "Adela", 1, "born_in") for number in range(500)]
    unrelated = [row(number, "Boris", 99 if number >= 400 else 1, "NA") for number in range(500)]
    rare = pair("Rex adores Cyra", "Rex", "Cyra", "adores", ("ANIMAL", "PERSON"))
    model, processor = build_model("pcnn", [*related, *unrelated, rare], word_vectors="none")
    # A tenth of the rows lie ln 50 lower on the prior, and are a fifth of the unrelated: 1.5 * 0.2 / (0.09 * ln 50).
    assert model.config.distance_penalty == pytest.approx(0.85, abs=tolerance)
    assert processor.templates["adores"] == {"head_types": ["ANIMAL"], "tail_types": ["PERSON"]}
