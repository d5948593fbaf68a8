import csv
import re

import pytest
from datasets import Dataset

from modeling_relnoise.auditing.report import audit_output, write_audit
from modeling_relnoise.auditing.reviews import apply_reviews, row_id
from modeling_relnoise.data.records import FEATURES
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
    assert (reviewed.features, reviewed.column_names) == (dataset.features, dataset.column_names)
    assert reviewed.remove_columns("relations").to_list() == dataset.remove_columns("relations").to_list()


def test_a_sheet_as_a_spreadsheet_saves_it(sheet):
    path = sheet(";;", f"Wrong;0,93;{BORN.upper()}", header="\ufeffMy review;;\r\nVerdict;Noise score;ID")
    assert outcome(apply_reviews(records("born_in"), path)) == [[("NA", True)]]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([f"{BORN},ok,", f"{DIED},maybe,"], ", line 3: unknown verdict 'maybe'"),
        ([f"{BORN},ok,", f"{BORN},no,"], ", line 3: the verdict 'no' conflicts with 'ok' on line 2"),
        ([f"{BORN},ok,", "row_gone,ok,"], ", line 3: no row has the id 'row_gone'"),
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
