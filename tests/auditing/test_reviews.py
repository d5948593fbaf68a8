import csv
import re

import pytest
from datasets import Dataset

from modeling_relnoise.auditing import reviews
from modeling_relnoise.auditing.noise_rate import noise_rate_report
from modeling_relnoise.auditing.report import audit_output, write_audit
from modeling_relnoise.auditing.rows import row_id
from modeling_relnoise.data.records import FEATURES, VERDICTS
from modeling_relnoise.models.schema import InputError

TEXT, ADA, YORK = "Ada of York", (0, 3), (7, 11)
BORN, DIED, UNLISTED = (
    row_id(TEXT, ADA, YORK, "born_in"),
    row_id(TEXT, ADA, YORK, "Died"),
    row_id(TEXT, YORK, ADA, "NA"),
)


def records(*labels, all_pairs=False):
    shared = {"text": TEXT, "entities": [{"start": start, "end": end} for start, end in (ADA, YORK)]}
    shared |= {"all_pairs": all_pairs, "source": None, "offset": None}
    rows = [{**shared, "relations": [{"head": 0, "tail": 1, "label": label}]} for label in labels]
    return Dataset.from_list(rows, features=FEATURES)


def apply_reviews(dataset, *sheets):
    return reviews.apply_reviews([dataset], sheets).parts[0]


def outcome(dataset):
    return [[(each["label"], bool(each["reviewed"])) for each in record["relations"]] for record in dataset]


@pytest.fixture
def sheet(tmp_path):
    def write(*lines, header="id,verdict,suggested"):
        path = tmp_path / "reviews.csv"
        path.write_bytes("\r\n".join([header, *lines]).encode())
        return path

    return write


def test_ids_never_change_so_that_old_reviews_stay_valid():
    assert BORN == "row_36168707a25820c4"
    assert row_id(TEXT, list(ADA), list(YORK), "born_in") == BORN


def test_every_part_of_a_row_changes_its_id():
    rows = [("bc", (1, 12), (3, 4), "a"), ("c", (1, 12), (3, 4), "ab"), ("bc", (11, 2), (3, 4), "a")]
    rows += [("bc", (3, 4), (1, 12), "a"), ("Bc", (1, 12), (3, 4), "a"), ("bc", (1, 12), (3, 5), "a")]
    assert len({row_id(*row) for row in rows}) == len(rows)


@pytest.mark.parametrize(
    ("verdicts", "label"),
    [
        (["correct", "Yes", " OK ", "BORN_IN"], "born_in"),
        (["wrong", "No", "NA", "no_relation"], "NA"),
        (["Suggested", "lives_in"], "lives_in"),
        (["Died", "died"], "Died"),
    ],
)
def test_verdicts_that_mean_the_same_agree_and_touch_only_their_rows(sheet, verdicts, label):
    path = sheet(*(f"{BORN},{verdict},lives_in" for verdict in verdicts), f"{DIED},,NA", "row_gone,,NA")
    reviewed = apply_reviews(records("born_in", "Died", "born_in"), path)
    assert outcome(reviewed) == [[(label, True)], [("Died", False)], [(label, True)]]


@pytest.mark.parametrize(("verdict", "label"), [("born_in", "born_in"), ("ok", "NA")])
def test_a_verdict_on_an_unlisted_pair_adds_a_relation(sheet, verdict, label):
    reviewed = apply_reviews(records("born_in", all_pairs=True), sheet(f"{UNLISTED},{verdict},"))
    assert reviewed[0]["relations"][1:] == [{"head": 1, "tail": 0, "label": label, "reviewed": True}]


def test_the_rest_of_the_dataset_is_kept(sheet):
    dataset = records("Died", "x", "born_in").add_column("weight", [1, 2, 3]).select([2, 0])
    reviewed = apply_reviews(dataset, sheet(f"{BORN},no,"))
    assert outcome(reviewed) == [[("NA", True)], [("Died", False)]]
    assert outcome(dataset) == [[("born_in", False)], [("Died", False)]]
    assert list(reviewed[VERDICTS]) == [[{"place": 0, "given": "born_in", "swapped": None}], None]
    assert reviewed.remove_columns(["relations", VERDICTS]).to_list() == dataset.remove_columns("relations").to_list()


def test_a_sheet_as_a_spreadsheet_saves_it(sheet):
    path = sheet(";;", f"Wrong;0,93;{BORN.upper()}", header="\ufeffMy review;;\r\nVerdict;Noise score;ID")
    assert outcome(apply_reviews(records("born_in"), path)) == [[("NA", True)]]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([f"{BORN},ok,", f"{DIED},maybe,"], ", line 3: unknown verdict 'maybe'"),
        ([f"{BORN},ok,", f"{BORN},no,"], ", line 3: the verdict 'no' conflicts with 'ok' on line 2"),
        (["row_gone,ok,"], ": no verdict is on a row of this data, such as that on line 2"),
        ([",Total,"], ", line 2: the verdict 'Total' has no id"),
        ([f"{BORN},suggested,"], ", line 2: the verdict is 'suggested', but"),
        ([f"{UNLISTED},wrong,born_in"], ", line 2: 'wrong' on a row labelled NA"),
        ([f"{BORN},,NA"], ": the verdict column is empty"),
    ],
)
def test_faults_name_the_file_and_line(sheet, lines, message):
    with pytest.raises(InputError, match=re.escape(f"reviews.csv{message}")):
        apply_reviews(records("born_in", "Died", "DIED", all_pairs=True), sheet(*lines))


def test_round_trip_through_an_audit(tmp_path):
    path = tmp_path / "audit.csv"
    row = {"id": BORN, "text": TEXT, "h": {"name": "Ada", "pos": ADA}, "t": {"name": "York", "pos": YORK}}
    write_audit(
        [{**row, "relation": "born_in", "noise_score": 1, "suggested": "-left", "reason": 'a,\n"b"'}],
        audit_output(path),
    )
    with path.open(encoding="utf-8-sig", newline="") as file:
        header, cells = csv.reader(file)
    cells[header.index("verdict")] = "suggested"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, cells])
    assert outcome(apply_reviews(records("born_in"), path)) == [[("-left", True)]]


def test_a_label_corrected_in_place_is_not_lost_in_silence(sheet):
    path = sheet(f"{DIED},ok,died", f"{BORN},,Died", header="id,verdict,relation")
    with pytest.raises(InputError, match="line 3: the relation was changed from 'born_in' to 'Died'"):
        apply_reviews(records("born_in", "Died"), path)


def test_a_verdict_reaches_every_spelling_of_its_label(sheet):
    reviewed = apply_reviews(records("born_in", "Born In", "Died"), sheet(f"{BORN},wrong,", f"{DIED},born in,"))
    assert outcome(reviewed) == [[("NA", True)], [("NA", True)], [("Born In", True)]]


def test_a_verdict_that_matches_nothing_is_reported_and_an_unsure_one_changes_nothing(sheet, caplog):
    reviewed = apply_reviews(records("born_in", "Died"), sheet(f"{BORN},no,", "row_gone,ok,", f"{DIED},Unsure,"))
    assert outcome(reviewed) == [[("NA", True)], [("Died", False)]]
    assert "1 verdicts match no row and are not used (first: line 3)" in caplog.text


@pytest.mark.parametrize("shown", ["born_in", "NA"], ids=["by its given label", "by its label after the first sheet"])
def test_a_later_sheet_wins_and_the_given_label_is_kept(sheet, tmp_path, shown):
    first = sheet(f"{BORN},wrong,").rename(tmp_path / "first.csv")
    reviewed = apply_reviews(records("born_in", "Died"), first, sheet(f"{row_id(TEXT, ADA, YORK, shown)},died,"))
    assert outcome(reviewed)[0] == [("Died", True)]
    assert reviewed[0][VERDICTS][0]["given"] == "born_in"


def test_a_swap_rejects_the_row_and_adds_it_the_other_way_round(sheet):
    (reviewed,), added = reviews.apply_reviews([records("born_in")], [sheet(f"{BORN},swap,")])
    assert outcome(reviewed) == [[("NA", True)]]
    assert added[0]["relations"] == [{"head": 1, "tail": 0, "label": "born_in", "reviewed": True}]


WHOLE_ROWS = "id,verdict,relation,text,head_start,head_end,tail_start,tail_end,head_type"


def test_a_verdict_follows_its_pair_to_a_new_label(sheet):
    path = sheet(f"{BORN},ok,born_in,{TEXT},0,3,7,11,", header=WHOLE_ROWS)
    other = records("born_in").map(lambda _: {"text": "Ida of Hull"})
    parts, added = reviews.apply_reviews([other, records("NA")], [path])
    assert (list(map(outcome, parts)), added) == ([[[("born_in", False)]], [[("born_in", True)]]], None)


def test_a_row_that_the_data_lacks_is_added_if_the_sheet_holds_it_unedited(sheet, caplog):
    formula, other = (row_id(text, (1, 3), YORK, "born_in") for text in ("=Bo of York", " Cy of York"))
    lines = [f"{formula},wrong,born_in,'=Bo of York,2,4,8,12,PERSON", f"{other},ok,born_in, Di of York,1,3,7,11,"]
    path = sheet(*lines, header=WHOLE_ROWS)
    (added,) = reviews.apply_reviews([records("born_in")], [path, path]).added
    assert (added["text"], added["entities"][0]["type"], outcome([added])) == (
        "=Bo of York",
        "PERSON",
        [[("NA", True)]],
    )
    assert "1 verdicts match no row" in caplog.text


def test_the_noise_rate_counts_only_the_unbroken_run_of_ids():
    labels = {f"row_{number:02}": "ab"[number % 2] for number in range(40)}
    wrong = {f"row_{number:02}": number < 5 for number in range(21)} | {"row_20": None, "row_30": True}
    # Wilson's interval for 5 of 20 is 11.2% to 46.9%.
    assert noise_rate_report(labels, wrong).splitlines()[1:] == [
        "   25% (11% to 47%) of 20  in all",
        "   30% (11% to 60%) of 10  a",
        "   20% (6% to 51%) of 10  b",
    ]


def test_a_sample_whose_wrong_labels_are_corrected_gives_no_noise_rate(sheet, caplog):
    texts = [TEXT + "!" * number for number in range(30)]
    ids = sorted((row_id(text, ADA, YORK, "born_in"), text) for text in texts)
    wrong = {text for _, text in ids[:20:4]}
    lines = [
        f"{key},{'wrong' if text in wrong else 'correct'},{text},born_in,Ada,York,0,3,7,11" for key, text in ids[:20]
    ]
    path = sheet(*lines, header="id,verdict,text,relation,head,tail,head_start,head_end,tail_start,tail_end")
    caplog.set_level("INFO", "modeling_relnoise")
    for fixed, reported in ((set(), True), (wrong, False)):
        caplog.clear()
        rows = [records("NA" if text in fixed else "born_in")[0] | {"text": text} for text in texts]
        apply_reviews(Dataset.from_list(rows, features=FEATURES), path)
        assert ("random sample" in caplog.text) == reported


def both_ways(count):
    spans = [{"start": start, "end": end} for start, end in (ADA, YORK)]
    relations = [{"head": head, "tail": 1 - head, "label": "twin"} for head in (0, 1)]
    shared = {"entities": spans, "relations": relations, "all_pairs": False, "source": None, "offset": None}
    return Dataset.from_list([{"text": TEXT + "!" * number, **shared} for number in range(count)], features=FEATURES)


@pytest.mark.parametrize(
    ("count", "templates", "reverse"),
    [(5, None, ("NA", True)), (1, {"Twin": {"symmetric": True}}, ("NA", True)), (1, None, ("twin", False))],
    ids=["seen in the data", "declared", "not symmetric"],
)
def test_a_verdict_on_a_symmetric_label_settles_both_directions(sheet, count, templates, reverse):
    path = sheet(f"{row_id(TEXT, ADA, YORK, 'twin')},wrong,")
    first, *others = outcome(reviews.apply_reviews([both_ways(count)], [path], templates).parts[0])
    assert first == [("NA", True), reverse]
    assert others == [[("twin", False)] * 2] * (count - 1)


def test_each_direction_keeps_a_verdict_of_its_own(sheet):
    path = sheet(f"{row_id(TEXT, ADA, YORK, 'twin')},wrong,", f"{row_id(TEXT, YORK, ADA, 'twin')},correct,")
    assert outcome(apply_reviews(both_ways(5), path))[0] == [("NA", True), ("twin", True)]
