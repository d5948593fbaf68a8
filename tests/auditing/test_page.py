"""The review page, in a real browser."""

import csv
import json
import re
import shutil

import pytest
from audit_rows import ROWS, audit_row
from playwright.sync_api import sync_playwright
from support import one_pair_each

from modeling_relnoise.auditing import page as pages
from modeling_relnoise.auditing.report import audit_output, write_audit
from modeling_relnoise.data.invented import invented_records, write_world
from modeling_relnoise.data.writing import write_jsonl
from relnoise_cli import main

MARKUP = "</script><script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\"><!--<script> @ROWS@"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"])


@pytest.fixture
def open_page(browser):
    """Opens a file in a new tab, and fails the test if the page has an error or asks for any other resource."""
    context, faults = browser.new_context(), []

    def open_file(path):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        # Without a listener from the start, the first chooser may open unseen.
        page.on("filechooser", lambda _: None)
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_file
    context.close()
    assert not faults


@pytest.fixture
def open_audit(open_page, tmp_path):
    def open_rows(rows, name="audit"):
        write_audit(rows, audit_output(path := tmp_path / f"{name}.html"))
        return open_page(path)

    return open_rows


def downloaded(page, path):
    with page.expect_download() as download:
        page.keyboard.press("d")
    download.value.save_as(path)
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def load(page, path):
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("l")
    chooser.value.set_files(path)
    page.locator("#message").filter(has_text=re.compile("Loaded|" + re.escape(path.name))).wait_for()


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
    page = open_audit([{**row, "id": MARKUP, "reason": MARKUP, "source": MARKUP, "claim": MARKUP}])
    assert texts(page, "#text, #claim") == [MARKUP, MARKUP]
    page.keyboard.press("c")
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


def test_rows_are_reviewed_by_keyboard_and_the_sheet_trains_a_model(open_page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_jsonl(one_pair_each(invented_records(200)[0]), "data.jsonl")
    main(["audit", "data.jsonl", "--output_file", "audit.html"])
    page, shown = open_page(tmp_path / "audit.html"), []
    for key in ("c", "w", "s", "u", "r"):
        while texts(page, "#about") == ["Label: NA"] or "founded" in texts(page, "#about")[0]:
            page.keyboard.press("c")
        shown += texts(page, "#text")
        page.keyboard.press(key)
    page.keyboard.type("foun\n")
    following = texts(page, "#text")
    page.keyboard.press("c")
    page.close()

    page = open_page(tmp_path / "audit.html")
    page.keyboard.press("z")
    page.reload()
    assert texts(page, "#text") == following
    verdicts = {(row["text"], row["verdict"]) for row in downloaded(page, tmp_path / "verdicts.csv")}
    assert set(zip(shown, ["correct", "wrong", "swap", "unsure", "founded"], strict=True)) <= verdicts

    files = ["--train_file", "data.jsonl", "--validation_file", "data.jsonl", "--reviews", "verdicts.csv"]
    main(["train", "--model", "pcnn", "--max_steps", "2", *files, "--audit_file", "a.jsonl", "--output_dir", "model"])
    trail = map(json.loads, (tmp_path / "a.jsonl").read_bytes().splitlines())
    settled = {(row["text"], row["verdict"], row["suggested"]) for row in trail if "verdict" in row}
    assert {(shown[1], "wrong", "NA"), (shown[2], "swap", "NA"), (shown[4], "suggested", "founded")} <= settled


def test_verdicts_are_kept_apart_for_each_data_set_and_load_back(open_audit, tmp_path):
    page = open_audit(ROWS)
    page.keyboard.type("cwsu")
    assert texts(page, "#progress, #text") == ["4 of 4 reviewed", "No row is left to review here."]
    rows = downloaded(page, sheet := tmp_path / "verdicts.csv")
    assert [row["tail_start"] for row in rows if row["text"] == "'=Ada left York"] == ["11"]

    other = open_audit(ROWS[:3], "other")
    assert texts(other, "#progress") == ["0 of 3 reviewed"]
    with sheet.open("w", encoding="utf-8", newline="") as file:
        file.write("My review;;\r\n")
        csv.writer(file, delimiter=";").writerows([map(str.upper, rows[0]), *(row.values() for row in rows)])
    load(other, sheet)
    assert sorted(map(str, downloaded(other, tmp_path / "again.csv"))) == sorted(map(str, rows))


def test_a_file_that_is_no_sheet_of_this_page_is_refused(open_audit, tmp_path):
    page = open_audit(ROWS)
    for name, content, message in [
        ("a.csv", "x,y", "is not a CSV"),
        ("b.csv", "id,verdict\nrow_1,ok", "no verdict on"),
    ]:
        (tmp_path / name).write_text(content)
        load(page, tmp_path / name)
        assert message in texts(page, "#message")[0]
    assert texts(page, "#progress") == ["0 of 4 reviewed"]


def test_two_tabs_share_their_verdicts_and_typing_a_search_gives_none(open_audit, open_page, tmp_path):
    first = open_audit(ROWS)
    second = open_page(tmp_path / "audit.html")
    first.keyboard.press("c")
    second.get_by_text("1 of 4 reviewed").wait_for()
    second.keyboard.press("w")
    second.locator("#search").press_sequentially("cwz")
    first.reload()
    assert texts(first, "#progress") == ["2 of 4 reviewed"]


def test_the_noise_rate_is_that_of_the_random_rows(open_audit):
    rows = [audit_row(f"Ada left York {number}", "Ada", "York", number / 400) for number in range(400)]
    first_drawn = [row["text"] for row in sorted(rows, key=lambda row: row["id"])[:20]]
    page = open_audit(rows)
    while texts(page, "#rates td")[1:2] != ["20"]:
        (text,) = texts(page, "#text")
        page.keyboard.press("c" if text in first_drawn[5:] else "w")
    assert texts(page, "#rates td")[:4] == ["All", "20", "25%", "11% to 47%"]


def test_a_large_audit_says_which_rows_it_holds_and_fits_a_narrow_screen(open_audit, monkeypatch):
    monkeypatch.setattr(pages, "MOST_QUEUED", 10)
    monkeypatch.setattr(pages, "MOST_DOUBTFUL", 5)
    long_name = "/a/long" * 12
    page = open_audit([audit_row(f"Ada left York {'x' * n}", "Ada", "York", n / 100, long_name) for n in range(100)])
    assert re.match(r"Rows: 100\..* This page holds the 1\d that", texts(page, "#summary")[0])
    page.set_viewport_size({"width": 340, "height": 700})
    assert page.locator("html").evaluate("html => html.scrollWidth") <= 340


def test_verdicts_on_extracted_facts_train_the_next_model(open_page, saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_world(".", sentences=200, seed=3)
    main(["extract", str(saved("pcnn")), "documents", "--kb", "facts.csv", "--output_file", "facts.html"])
    page = open_page(tmp_path / "facts.html")
    page.keyboard.type("ww")
    rejected = {row["text"] for row in downloaded(page, tmp_path / "verdicts.csv")}
    write_jsonl(invented_records(50)[0], "data.jsonl")
    files = ["--train_file", "data.jsonl", "--validation_file", "data.jsonl", "--reviews", "verdicts.csv"]
    main(["train", "--model", "pcnn", "--max_steps", "2", *files, "--audit_file", "a.jsonl", "--output_dir", "model"])
    trail = map(json.loads, (tmp_path / "a.jsonl").read_bytes().splitlines())
    assert {row["text"] for row in trail if row.get("verdict") == "wrong" and row["h"]["type"]} == rejected
