"""The page, in a real browser."""

import json
import os
import re
import shutil
from datetime import date, timedelta
from io import BytesIO
from pathlib import Path

import pytest
from PIL import Image

from tests.support.histories import START, add_subagent, mixed_history
from tests.support.tools import linux_only, report, require
from tray_app.audit import page as page_module
from tray_app.audit.index import Options
from tray_app.audit.period import ALL_TIME
from tray_app.audit.run import Audit

sync_api = pytest.importorskip("playwright.sync_api")  # the run under Wine does without it
expect = sync_api.expect
pytestmark = linux_only

QUIET_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
EXPIRY_COLOUR = (0xE0, 0x59, 0x2A)
DAY = 86400


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    require("chromium")
    environment = {"HOME": str(tmp_path_factory.mktemp("browser")), "PATH": os.defpath}
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET_FLAGS, env=environment)


@pytest.fixture
def open_page(browser, home):
    """Opens page.html. An error in its script, or a request for anything else, fails the test."""
    address = (home / "page.html").as_uri()
    problems = []
    pages = []

    def open_it(**options):
        page = browser.new_page(**options)
        pages.append(page)
        page.on("pageerror", problems.append)
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda request: request.url == address or problems.append(request.url))
        page.goto(address)
        return page

    yield open_it
    for page in pages:
        page.close()
    assert problems == []


def write_page(*arguments):
    return report("--html", "page.html", *arguments)


def dollars(text):
    return float(re.search(r"\$([\d,.]*\d)", text)[1].replace(",", ""))


def column(page, table, place=-1):
    return [row.locator("td").nth(place).inner_text().strip() for row in page.locator(f"#{table} tbody tr").all()]


def bar_labels(page):
    return page.locator("#when .columns a").evaluate_all("bars => bars.map(bar => bar.ariaLabel)")


def lost_in_chart(page):
    return sum(dollars(label) for label in bar_labels(page) if "lost of" in label)


def test_every_chart_and_table_adds_up_to_the_one_total(claude, open_page):
    mixed_history(claude)
    total = write_page()["lost_total_usd"]
    page = open_page()
    assert dollars(page.locator("#lost .figure").inner_text()) == pytest.approx(total)
    assert sum(map(dollars, page.locator("#lost li b").all_inner_texts())) == pytest.approx(total)
    assert sum(map(dollars, page.locator(".weeks a b").all_text_contents())) == pytest.approx(total)
    assert len(bar_labels(page)) == 30 and lost_in_chart(page) == pytest.approx(total)
    for table in ("why", "where", "sessions", "rewrites", "days", "models"):
        assert sum(map(dollars, column(page, table))) == pytest.approx(total), table


@pytest.mark.parametrize(("days", "unit"), [(200, "week"), (900, "month")])
def test_the_chart_reaches_from_the_oldest_loss_to_today(claude, open_page, days, unit):
    claude.session().turn(START - days * DAY).turn(START - days * DAY + 4000, read=0)
    claude.session().turn(START)
    write_page("--all")
    page = open_page()
    first, *_, last = bar_labels(page)
    assert "$2.34 lost" in first and f"{date.today():%d %b %Y}".lstrip("0") in last
    expect(page.locator("#when h2")).to_have_text(f"When: loss by {unit}")


def test_a_project_leads_to_its_sessions_and_a_session_to_its_timeline(claude, open_page):
    mixed_history(claude)
    write_page()
    page = open_page(timezone_id="Asia/Tokyo")  # times stay those of the machine that made the report
    page.locator("#where").get_by_role("link", name="shop").click()
    expect(page.locator("#lost .figure")).to_have_text("$1.44")
    assert column(page, "sessions", 0) == ["shop · fix/cart"]

    page.locator("#sessions tbody a").click()
    expect(page.locator(".pause")).to_have_text("01:00Pause of 5 min 40 s, waiting for you")
    loss = page.locator(".loss").inner_text()
    assert all(part in loss for part in ("01:05", "Expired while waiting for you", "lasts 5 min", "$1.44 lost"))
    page.locator(".run summary").last.click()
    expect(page.locator(".run li")).to_have_text(["01:05:40300k tokens$1.50", "01:05:50300k tokens$0.06"])

    page.go_back()
    expect(page.locator("#sessions tbody a")).to_be_focused()


def test_the_keyboard_reads_the_chart_chooses_a_day_and_sorts(claude, open_page):
    mixed_history(claude)
    write_page()
    page = open_page()
    page.keyboard.press("Tab")  # the worst day's link
    page.keyboard.press("Tab")  # the tallest bar, which is the day after START
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".readout")).to_contain_text("$1.44 lost of")
    page.keyboard.press("Enter")
    expect(page.locator("#sessions tbody a")).to_have_text(["shop · fix/cart"])
    page.keyboard.press("Enter")  # the bar still has the focus, and lifts the choice
    expect(page.locator("#sessions tbody a")).to_have_count(3)

    page.locator("#where").get_by_role("button", name="Project").press("Enter")
    assert column(page, "where", 0) == ["agents", "billing", "shop"]
    page.keyboard.press("Enter")
    assert column(page, "where", 0) == ["shop", "billing", "agents"]


def test_a_long_table_sums_up_the_rows_that_it_does_not_show(claude, open_page):
    for number in range(10):
        claude.session(f"app{number}").turn(START).turn(START + 4000, read=0)
    write_page()
    page = open_page()
    assert column(page, "where")[-2:] == ["$2.34", "$9.36"]
    page.locator("#where").get_by_role("button", name="4 more").click()
    assert column(page, "where") == ["$2.34"] * 10


def test_names_stay_text_and_long_ones_fit_a_phone(claude, open_page):
    names = ["very_long_" * 15 + end for end in "ab"] + ["<img src=x onerror=alert(1)>&amp; #a=b"]
    for name in names:
        session = claude.session(name, gitBranch="</script><!--<script>")
        session.turn(START).turn(START + 9, read=0).turn(START + 19, read=0).turn(START + DAY, read=0)
    write_page()
    page = open_page(viewport={"width": 400, "height": 800})
    assert sorted(column(page, "where", 0)) == sorted(names)
    assert page.evaluate("document.documentElement.scrollWidth") == 400
    page.locator("#where").get_by_role("link", name="<img").click()
    expect(page.locator("#sessions tbody a")).to_have_count(1)
    page.locator("#sessions tbody a").click()
    expect(page.locator(".session-name h2")).to_contain_text(f"{names[-1]} · </script><!--<script>")
    assert page.evaluate("document.documentElement.scrollWidth") == 400


def test_bars_show_in_forced_colours_and_in_print_and_dark_mode_is_dark(claude, open_page):
    claude.session().turn(START).turn(START + 4000, read=0)
    write_page()
    page = open_page(forced_colors="active")
    picture = Image.open(BytesIO(page.locator("#when .first-stop").screenshot())).convert("RGB")
    assert picture.getpixel((picture.width // 2, picture.height - 10)) == EXPIRY_COLOUR

    page.emulate_media(forced_colors="none", color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 19, 22)")
    page.emulate_media(media="print")
    expect(page.locator("body")).to_have_css("color", "rgb(27, 29, 33)")
    expect(page.locator("#when .columns .expiry")).to_have_css("print-color-adjust", "exact")


def test_what_only_the_daily_log_remembers_is_marked_and_left_out_of_the_total(claude, open_page):
    sessions = [claude.session().turn(START).turn(START + 4000, read=0) for _ in range(4)]
    report()
    for session in sessions[1:]:
        session.path.unlink()
    Path(claude.paths.state("record.sqlite")).unlink()
    write_page()
    page = open_page()
    expect(page.locator("#lost .figure")).to_have_text("$2.34")
    expect(page.locator(".readout")).to_contain_text("$2.34 lost of $4.80 spent, and $7.02 lost in deleted transcripts")
    expect(page.locator("footer")).to_contain_text("Totals leave out deleted transcripts of 1 day")


def test_a_filtered_page_names_its_filter_and_an_empty_one_the_next_step(claude, open_page):
    claude.session("old").turn(START - 90 * DAY)
    write_page("--project", "old")
    page = open_page()
    expect(page.locator("h1")).to_have_text("What lost caches cost in old")
    expect(page.locator("#empty")).to_contain_text(f"The last request was on {date.today() - timedelta(95)}. --all")


def test_an_unknown_price_is_not_shown_as_zero(claude, open_page):
    claude.session().turn(START, model="claude-new").turn(START + 4000, read=0, model="claude-new")
    claude.session().turn(START)
    write_page()
    page = open_page()
    expect(page.locator("#lost .figure")).to_have_text("price unknown")
    assert column(page, "sessions") == ["price unknown", "$0.00"]
    expect(page.locator("#sessions tfoot td").last).to_have_text("price unknown")
    page.locator("#sessions tbody a").first.click()
    expect(page.locator(".loss .amount")).to_have_text("price unknown")


def test_with_no_script_the_page_has_the_terminals_summary(claude, open_page):
    mixed_history(claude)
    write_page()
    assert "Expired while waiting for you" in open_page(java_script_enabled=False).locator("pre").inner_text()


def test_with_little_room_requests_are_folded_and_still_add_up(claude, home, open_page, monkeypatch):
    session = claude.session()
    for number in range(300):
        session.turn(START + 70 * number + 4000 * (number >= 200), read=0 if number == 200 else None)
    add_subagent(claude, session, START + 100)
    session.mod_call(START + 300)
    monkeypatch.setattr(page_module, "_MOST_DATA_BYTES", 4000)
    totals = page_module.write_page(Audit(claude.paths, Options()), ALL_TIME, None, str(home / "page.html")).totals

    page = open_page()
    (stretches,) = json.loads(page.locator("#timelines").text_content())
    assert len(stretches) < 100
    page.locator("#sessions tbody a").click()
    expect(page.locator("#timeline")).to_contain_text("requests are grouped")
    counts = [int(re.search(r"(\d+) request", text)[1]) for text in page.locator(".run summary").all_inner_texts()]
    assert sum(counts) == totals.requests
    assert sum(map(dollars, page.locator(".run .amount").all_inner_texts())) == pytest.approx(totals.cost_usd, abs=0.1)
    expect(page.locator(".pause + .loss")).to_contain_text("unused for 1 h 7 min")
