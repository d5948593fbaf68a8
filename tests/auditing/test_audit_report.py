import csv
import json
import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from modeling_relnoise.auditing import report
from modeling_relnoise.models.schema import InputError

MARKUP = "</script><script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\"><!--<script> @ROWS@"


def write_audit(rows, path):
    report.write_audit(rows, report.audit_output(path))


def audit_row(text, head, tail, score, relation="born_in", suggested=None):
    h, t = ({"name": name, "pos": [text.index(name), text.index(name) + len(name)]} for name in (head, tail))
    row = {"id": f"row_{score}", "text": text, "h": h, "t": t, "relation": relation, "noise_score": score}
    return {**row, "suggested": suggested or relation, "reason": "a reason"}


ROWS = [
    audit_row("😀𠮷 李明出生于杭州。", "李明", "杭州", 0.1),
    audit_row("=Ada left York", "=Ada", "York", 0.9, suggested="NA"),
    audit_row("The Bank of China grew", "Bank of China", "China", 0.5, relation="based_in"),
    audit_row("New York Times", "New York", "York Times", 0.3, relation="based_in", suggested="NA"),
]


def test_json_lines_keep_order_and_every_field(tmp_path):
    write_audit(iter(ROWS), tmp_path / "audit.jsonl")
    assert list(map(json.loads, (tmp_path / "audit.jsonl").read_bytes().splitlines())) == ROWS


def test_csv_ranks_rows_and_leaves_verdicts_empty(tmp_path):
    write_audit(({**row, "noise_score": np.float32(row["noise_score"])} for row in ROWS), tmp_path / "audit.CSV")
    with (tmp_path / "audit.CSV").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["verdict"], row["noise_score"]) for row in rows] == [
        ("", "0.9"),
        ("", "0.5"),
        ("", "0.3"),
        ("", "0.1"),
    ]
    assert [rows[0][name] for name in ("id", "text", "head", "tail_start")] == [
        "row_0.9",
        "'=Ada left York",
        "'=Ada",
        "11",
    ]


@pytest.mark.parametrize("rows", [ROWS, []])
def test_a_csv_without_verdicts_is_replaced(tmp_path, rows):
    write_audit(rows, tmp_path / "audit.csv")
    write_audit(ROWS[:1], tmp_path / "audit.csv")
    assert len((tmp_path / "audit.csv").read_bytes().splitlines()) == 2


@pytest.mark.parametrize(
    "saved", ["verdict,id\n,row_1\nmaybe,row_2\n", "My review\n\nID;Verdict\r\nrow_1;ok\r\n", "verdict,x\nok,1\n"]
)
def test_a_csv_with_verdicts_is_never_replaced(tmp_path, saved):
    path = tmp_path / "audit.csv"
    path.write_bytes(saved.encode())
    with pytest.raises(InputError, match="not an earlier, unedited output"):
        write_audit(ROWS, path)
    assert path.read_bytes() == saved.encode()


def test_another_suffix_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"audit\.xlsx.*\.jsonl, \.csv, \.html"):
        report.audit_output(tmp_path / "audit.xlsx")


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"])


@pytest.fixture
def open_audit(browser, tmp_path):
    """Opens rows as a page, and fails the test if the page has an error or asks for any other resource."""
    path, page, faults = tmp_path / "audit.html", browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))

    def open_rows(rows):
        write_audit(rows, path)
        page.goto(path.as_uri())
        return page

    yield open_rows
    page.close()
    assert not faults


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def test_page_highlights_nested_crossing_and_astral_text(open_audit):
    page = open_audit(ROWS)
    assert texts(page, ".sentence") == [ROWS[index]["text"] for index in (1, 2, 3, 0)]
    assert texts(page, ".sentence .head") == ["=Ada", "Bank of ", "China", "New ", "York", "李明"]
    assert texts(page, ".sentence .tail") == ["York", "China", "York", " Times", "杭州"]


def test_page_filters_combine_and_relations_are_summarised(open_audit):
    page = open_audit(ROWS)
    assert texts(page, "#relations td") == ["born_in", "2", "0.50", "50%", "based_in", "2", "0.40", "50%"]
    page.fill("#search", "YORK")
    assert texts(page, ".score") == ["0.90", "0.30"]
    page.fill("#search", "")
    page.fill("#score", "0.3")
    assert texts(page, ".score") == ["0.90", "0.50", "0.30"]
    page.get_by_role("button", name="based_in").click()
    assert texts(page, ".score") == ["0.50", "0.30"]
    page.check("#changed")
    assert texts(page, ".score") == ["0.30"]
    page.select_option("#relation", "born_in")
    assert texts(page, ".score") == ["0.90"]


def test_markup_in_any_field_stays_text(open_audit):
    row = audit_row(MARKUP, "<script>", "<img", 0.5, relation=MARKUP, suggested=f"{MARKUP}!")
    page = open_audit([{**row, "id": MARKUP, "reason": MARKUP, "source": MARKUP}])
    assert texts(page, ".sentence, .label, .suggested, td button") == [MARKUP, MARKUP, f"{MARKUP}!", MARKUP]
    assert (page.title(), page.locator("img").count()) == ("Label audit", 0)


def test_a_long_audit_is_drawn_a_page_at_a_time(open_audit):
    page = open_audit(audit_row(f"Ada left York {number}", "Ada", "York", -number) for number in range(1050))
    assert page.locator("article").count() == 100
    page.click("#next")
    assert texts(page, "#count") == ["101–200 of 1,050"]
    assert texts(page, ".sentence")[0] == "Ada left York 100"
    page.fill("#search", "york 1049")
    assert texts(page, "#count") == ["1–1 of 1"]
    assert page.is_disabled("#next") and page.is_disabled("#previous")


def test_an_empty_audit_says_so(open_audit):
    assert texts(open_audit([]), "#count") == ["No rows match"]
