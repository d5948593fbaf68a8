"""What verdicts teach beyond their own rows."""

from collections import Counter
from itertools import islice

import numpy as np
import pytest
from readers import TEMPLATES, direct_log_odds
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from support import labels_of, one_pair_each, pair

from modeling_relnoise import audit
from modeling_relnoise.auditing.queue import review_queue
from modeling_relnoise.data.invented import invented_records
from modeling_relnoise.data.writing import write_csv, write_jsonl
from modeling_relnoise.models.claims import claims_of
from modeling_relnoise.supervision import teaching, verdicts
from modeling_relnoise.supervision.regression import Regression
from modeling_relnoise.supervision.teacher import Teacher
from relnoise_cli import main

NOISY, TRUE = map(one_pair_each, invented_records(900, noise=0.6))
GIVEN, TRUTH = labels_of(NOISY), labels_of(TRUE)
STATED = np.flatnonzero(GIVEN != "NA")


@pytest.fixture(scope="module")
def unreviewed():
    return list(audit(NOISY))


@pytest.fixture
def sheet(unreviewed, tmp_path):
    def write(count):
        lines = {unreviewed[index]["id"]: TRUTH[index] for index in STATED[:count]}
        write_csv(
            [{"id": key, "verdict": str(each)} for key, each in lines.items()], tmp_path / "v.csv", ["id", "verdict"]
        )
        return str(tmp_path / "v.csv")

    return write


def squared_error(rows):
    others = STATED[200:]
    return np.square(np.array([rows[index]["noise_score"] for index in others]) - (GIVEN != TRUTH)[others]).mean()


def test_verdicts_improve_the_scores_of_other_rows_and_a_handful_does_no_harm(unreviewed, sheet, caplog):
    for count in (1, 3, 8):
        assert squared_error(list(audit(NOISY, reviews=[sheet(count)]))) < squared_error(unreviewed) + 0.005
    with caplog.at_level("INFO"):
        rows = list(audit(NOISY, reviews=[sheet(200)]))
    assert squared_error(rows) < 0.8 * squared_error(unreviewed)
    assert "each hidden in turn" in caplog.text
    assert [row["relation"] for row in rows] == GIVEN.tolist()
    assert [rows[index]["suggested"] for index in STATED[:200]] == TRUTH[STATED[:200]].tolist()


def test_a_verdict_on_one_label_leaves_the_pairs_other_label_open(tmp_path):
    twice = [
        pair("Ines Alvorn sent a gift to Arnwick.", "Ines Alvorn", "Arnwick", name) for name in ("born_in", "lives_in")
    ]
    first, second, *_ = audit(twice + NOISY)
    (tmp_path / "v.csv").write_text(f"id,verdict\n{first['id']},wrong")
    after = list(islice(audit(twice + NOISY, reviews=[tmp_path / "v.csv"]), 2))
    assert [row["noise_score"] for row in after] == pytest.approx([1, second["noise_score"]], abs=0.1)


def test_no_verdict_is_read_by_a_teacher_that_learned_from_it(sheet, tiny_nli, reader, monkeypatch):
    lessons = []

    def taught(teacher, claims, truths):
        lessons.append({claim for group in claims for claim in group})
        return SpyingTeacher(teacher, lessons[-1])

    class SpyingTeacher:
        def __init__(self, teacher, learned):
            self.teacher, self.learned = teacher, learned

        def ask(self, corpus, questions, title):
            """Whatever it learned from, it gets wrong; that would show if those votes were used."""
            answers = self.teacher.ask(corpus, questions, title)
            known = [claims_of(*corpus.pair_in_text(example), each)[0] in self.learned for example, each in questions]
            return [-each if seen else each for each, seen in zip(answers, known, strict=True)]

    monkeypatch.setattr(verdicts, "taught", taught)
    rows = list(audit(NOISY, reviews=[sheet(100)], entailment_model=tiny_nli, templates=TEMPLATES))
    assert len(lessons) == 3 and lessons[0] | lessons[1] == lessons[2]
    scores = [rows[index]["scores"]["taught_entailment"] for index in STATED[:100]]
    assert roc_auc_score((GIVEN == TRUTH)[STATED[:100]], scores) > 0.95


def test_teaching_moves_a_copy_towards_the_verdicts_and_repeats_exactly(tiny_nli, monkeypatch):
    monkeypatch.setattr(teaching, "LEARNING_RATE", 0.02)
    claims = [(f"Ada {verb} in Leeds", "Ada was born in Leeds.") for verb in ("was born", "died")] * 40
    teacher, truths = Teacher(tiny_nli), np.array([True, False] * 40)
    first, second = (
        teaching.taught(teacher, [[each] for each in claims], truths).predictor.entail(claims[:2]) for _ in "12"
    )
    assert first[0] > 1 > -1 > first[1]
    assert first.tolist() == second.tolist()
    assert teacher.predictor.entail(claims[:1]) == pytest.approx(direct_log_odds(tiny_nli, *claims[0]), abs=1e-4)


def test_the_regression_is_scikit_learns_where_the_guess_is_nothing():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(60, 3))
    truths = rng.random(60) < expit(features @ [2, -1, 0])
    expected = LogisticRegression(C=0.25, fit_intercept=False, tol=1e-8).fit(features, truths).coef_[0]
    assert Regression(np.zeros(60), features, np.full(3, 0.5)).fit(truths) == pytest.approx(expected, abs=1e-3)


def test_the_queue_holds_every_row_once_and_starts_with_a_fair_sample_of_the_labels(unreviewed):
    queue = review_queue(unreviewed)
    assert Counter(row["id"] for row in queue) == Counter({row["id"] for row in unreviewed})
    stated = [row for row in queue if row["relation"] != "NA"]
    assert queue[: len(stated)] == stated
    flipped = [row | {"noise_score": 1 - row["noise_score"]} for row in reversed(unreviewed)]
    assert [row["id"] for row in review_queue(flipped)[: len(stated)]] == [row["id"] for row in stated]
    doubts = [row["noise_score"] for row in queue[len(stated) :]]
    assert doubts == sorted(doubts, reverse=True) and doubts


def test_a_verdict_on_a_validation_row_corrects_that_row(unreviewed, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    first, second = (STATED[GIVEN[STATED] == name][-1] for name in ("born_in", "founded"))
    write_jsonl(NOISY[:300], "train.jsonl")
    write_jsonl([NOISY[first], NOISY[second]], "validation.jsonl")
    (tmp_path / "v.csv").write_text(
        "id,verdict\n" + "".join(f"{unreviewed[each]['id']},wrong\n" for each in (first, second))
    )
    files = ["--train_file", "train.jsonl", "--validation_file", "validation.jsonl", "--reviews", "v.csv"]
    with pytest.raises(SystemExit, match="the validation data has no row labelled with a relation"):
        main(["train", "--model", "pcnn", *files, "--output_dir", "model"])


def test_training_says_what_the_verdicts_changed(sheet, tmp_path, caplog):
    write_jsonl(NOISY, data := tmp_path / "train.jsonl")
    flags = [
        "--train_file",
        str(data),
        "--reviews",
        sheet(200),
        "--max_steps",
        "2",
        "--output_dir",
        str(tmp_path / "m"),
    ]
    main(["train", "--model", "pcnn", *flags])
    assert caplog.text.count("it would have guessed") == 1
