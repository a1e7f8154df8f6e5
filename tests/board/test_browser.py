import os
import re
from queue import Queue
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from engram_md.board.browser import opened_in_browser
from engram_md.board.server import serving
from engram_md.repo.journal import Event
from tests.project import Project, record

pytestmark = pytest.mark.usefixtures("without_a_model")

MARKUP = "<img src=/seen onerror=document.title='ran'>"
MISSED = {"command": "recall", "query": f"{MARKUP} tag:none", "memories": [], "omitted": 0}


def test_decisions_of_other_processes_arrive_live(project, store, ledger, page, visit):
    visit()
    expect(page.get_by_text("No decisions yet")).to_be_visible()
    project.process("recall", "billing ledger").communicate(timeout=60)
    newest = page.locator(".decision").first
    expect(newest).to_contain_text("“billing ledger”")
    expect(newest.get_by_role("img").first).to_have_attribute("aria-label", re.compile("keywords"))
    project.run("supersede", "cents", "postgres", "--reason", "merged into the decision")
    expect(page.locator(".decision", has_text="merged into the decision")).to_have_count(1)
    record(store, Event("dreamt_up", {"depth": {"rem": [1, 2]}}))
    expect(newest).to_contain_text("dreamt up")
    expect(newest).to_contain_text("depth rem: 1, 2")
    page.get_by_role("link", name="recalled").click()
    expect(page.locator(".decision")).to_have_count(1)


def test_older_decisions_and_later_pages_can_be_reached(project, store, page, visit):
    record(store, *(Event("stored", {"title": f"Note {n}"}) for n in range(60)))
    for n in range(60):
        project.note(f"m{n}", f"Note {n}.")
    visit()
    page.get_by_role("button", name="Older").click()
    expect(page.locator(".decision")).to_have_count(60)
    visit("#/memories")
    page.locator(".row a").nth(40).click()
    expect(page.locator(".prose")).to_be_visible()
    page.go_back()
    expect(page.locator(".row").nth(40)).to_be_in_viewport()
    page.get_by_role("button", name="Next").click()
    expect(page.locator(".row")).to_have_count(10)


def test_a_memory_is_found_and_followed_by_keyboard_alone(ledger, page, visit):
    visit()
    page.keyboard.press("2")
    expect(page.locator(".row")).to_have_count(3)
    page.keyboard.press("/")
    page.keyboard.type("refunds")
    expect(page.locator(".row")).to_have_count(1)
    for key in [*["Tab"] * 8, "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("Billing keeps its ledger in Postgres")
    expect(page).to_have_title("Billing keeps its ledger in Postgres · project · engram-md")
    expect(page.get_by_role("img", name="halves every 365 days")).to_be_visible()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_contain_text("MySQL")
    page.go_back()
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("refunds")


def test_a_hand_edit_shows_with_its_diff_and_a_purge_leaves_the_history(
    project, ledger, page, visit
):
    visit("#/memory?id=lunch")
    expect(page.locator(".prose")).to_contain_text("green tea")
    project.note("lunch", "The kitchen has coffee.", type="episode", created="2026-05-18")
    expect(page.locator(".prose")).to_contain_text("coffee")
    expect(page.locator("details[open] .removed")).to_have_text("-The kitchen has green tea.")
    project.run("forget", "lunch", "--purge", "--yes")
    expect(page.get_by_role("alert")).to_contain_text("was deleted")
    expect(page.locator("summary").first).to_contain_text("deleted")


def test_the_sliders_move_the_budget_and_the_date(store, ledger, page, visit):
    visit("#/proposals")
    page.keyboard.press("3")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("billing ledger")
    expect(page.locator(".packed .candidate, .leads .candidate")).to_have_count(2)
    expect(page.get_by_text("Searching by keywords only")).to_be_visible()
    page.get_by_role("slider").press("Home")
    expect(page.locator(".left_out")).to_contain_text("Its shortest form takes")
    expect(page.locator(".given")).to_contain_text("of 20")
    assert store.folder.journal.uses() == {}
    visit("#/fading?days=46")
    expect(page.get_by_text("Nothing has faded by then")).to_be_visible()
    page.get_by_role("slider").press("ArrowRight")
    expect(page.locator(".need")).to_contain_text("decays 2026-07-17")
    page.get_by_role("link", name="Playground").click()
    expect(page.get_by_role("searchbox")).to_have_value("billing ledger")


def test_a_view_that_is_being_left_does_not_take_the_address_back(project, ledger, page, visit):
    visit("#/playground?q=ledger")
    expect(page.get_by_role("slider")).to_be_visible()
    page.evaluate(
        """() => {
            location.hash = "#/fading";
            document.querySelector("[type=range]").dispatchEvent(new Event("input"));
        }"""
    )
    expect(page.get_by_role("link", name="Fading")).to_have_attribute("aria-current", "page")


def test_text_stays_text_in_every_view_and_fits_a_phone(project, store, page, visit):
    text = f"{MARKUP} {'w' * 150}\n\n![picture](/seen) [link](javascript:document.title='ran')"
    memory = project.save(text, "--type", "episode", "--title", MARKUP, "--tag", "<u>tag</u>")
    project.save(f"Never write {text}", "--type", "rule")
    project.run("update", memory, "--expires", "2d")
    record(store, Event("recalled", MISSED))
    project.run("recall", MARKUP)
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.set_viewport_size({"width": 360, "height": 740})
    views = ("live", "memories", f"memory?id={memory}", "playground?q=img+onerror", "fading")
    titles = set()
    for view in (*views, "attention", "unanswered", "proposals"):
        visit(f"#/{view}")
        expect(page.locator("nav [aria-current=page]")).to_have_attribute(
            "href", re.compile(view[:4])
        )
        expect(page.locator("main")).to_contain_text(MARKUP)
        expect(page.locator("main img, main u, main [href^=javascript]")).to_have_count(0)
        assert page.evaluate("() => document.documentElement.scrollWidth") == 360, view
        titles.add(page.title())
    assert len(titles) == len(views) + 3
    expect(page.locator(".command").first).to_contain_text("engram-md review --accept")
    assert not [url for url in fetched if url.endswith("/seen")]


@pytest.mark.parametrize("system", ["light", "dark"])
def test_the_theme_follows_the_system_until_it_is_switched(page, visit, system):
    def is_dark():
        colour = page.evaluate("() => getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0]) < 128

    page.emulate_media(color_scheme=system)
    visit()
    assert is_dark() == (system == "dark")
    page.get_by_role("button", name="light and dark").click()
    page.reload()
    assert is_dark() != (system == "dark")


def test_a_lost_connection_is_said_and_mends_itself(page, visit):
    page.route("**/api/*", lambda route: route.abort())
    visit()
    expect(page.locator("#connection")).to_contain_text("not answering")
    page.unroute("**/api/*")
    expect(page.locator("#connection")).to_have_text("Watching")


def test_drift_arrives_on_an_open_page_with_a_command_to_copy(project, page, visit):
    project.note("greets", "It greets with `print`, see [[other|the logger]].", anchors="app.py")
    project.commit(date="2026-05-30")
    visit("#/attention")
    expect(page.get_by_text("No memory needs attention")).to_be_visible()
    project.write("app.py", "log('goodbye')\n")
    expect(page.locator(".need .title")).to_have_text("It greets with print, see the logger.")
    expect(page.locator(".need .added")).to_have_text("+log('goodbye')")
    page.get_by_role("button", name="Copy").first.click()
    expect(page.get_by_text("Copied")).to_be_visible()
    assert page.evaluate("() => navigator.clipboard.readText()") == "engram-md verify greets"


def test_what_is_unfolded_keeps_its_place_and_the_focus(project, store, ledger, page, visit):
    def miss(question):
        record(store, Event("recalled", MISSED | {"query": question}))

    miss("green tea kitchen")
    visit("#/unanswered")
    page.get_by_text("Answered now").click()
    copy = page.locator(".answered .copy")
    copy.focus()
    miss("kafka partitions")
    expect(page.get_by_role("link", name="kafka")).to_be_visible()
    expect(page.locator("blockquote")).to_be_visible()
    expect(copy).to_be_focused()


def test_a_branch_with_no_store_shows_no_memories(project, ledger, page, visit):
    visit("#/memories")
    expect(page.locator(".row:visible")).to_have_count(3)
    project.git("switch", "-q", "--detach", "HEAD~")
    expect(page.get_by_text("no longer exists")).to_be_visible()
    expect(page.locator(".row:visible")).to_have_count(0)
    project.git("switch", "-q", "-")
    expect(page.locator(".row:visible")).to_have_count(3)


def test_another_projects_board_on_the_port_reloads_the_page(tab, store, tmp_path):
    other = Project.create(tmp_path / "other")
    record(store, Event("stored", {"title": "Of the first"}))
    with serving(store, 0) as url:
        tab.goto(url)
        expect(tab.locator(".decision")).to_have_count(1)
    with other.open() as second:
        record(second, *[Event("stored", {"title": "Of the second"})] * 2)
        with serving(second, urlsplit(url).port):
            expect(tab.locator(".decision .subject")).to_have_text(["Of the second"] * 2)
            tab.goto("about:blank")


def test_the_page_asks_for_the_token_once_and_a_bookmark_outlasts_a_restart(
    tab, store, monkeypatch
):
    record(store, Event("stored", {"title": "Private"}))
    opened = Queue()
    monkeypatch.setattr("webbrowser.open", opened.put)
    with serving(store, 0) as url, opened_in_browser(url, os.environ):
        bookmark = url.partition("?")[0]
        tab.goto(bookmark)
        expect(tab.locator("main")).to_contain_text("Open the address that 'engram-md board'")
        tab.goto(opened.get(timeout=30), wait_until="commit")
        expect(tab.locator(".decision")).to_have_count(1)
        assert "token" not in tab.url
        tab.goto("about:blank")
    with serving(store, urlsplit(url).port):
        tab.goto(bookmark)
        expect(tab.locator(".decision")).to_have_count(1)
        tab.goto("about:blank")


def test_a_batch_is_offered_memory_by_memory(project, page, visit):
    project.note("old", "Bill weekly.")
    lines = "TYPE: rule | TEXT: Bill monthly. | REPLACES: old\nTYPE: rule | TEXT: Pin jars."
    first, second = project.ids("save-session", lines)
    project.note("old", "Bill daily.")
    visit("#/proposals")
    expect(page.locator("main")).to_contain_text("outdated: old.md has changed")
    expect(page.locator(".command", has_text=first)).to_have_text([re.compile("--reject")])
    expect(page.locator(".command", has_text=f"--accept {second}")).to_have_count(1)


def test_many_proposals_are_folded_to_their_text(project, page, visit):
    for number in range(4):
        project.save("rule", f"Never call service {number}.")
    visit("#/proposals")
    expect(page.locator(".command:visible")).to_have_count(2)
    page.locator("summary", has_text="service 2").click()
    expect(page.locator(".command:visible")).to_have_count(5)
