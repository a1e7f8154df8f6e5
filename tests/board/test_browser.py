import re

import pytest
from playwright.sync_api import expect

from engram_md.repo.journal import Event

MARKUP = "<img src=/seen onerror=document.title='ran'>"


def test_decisions_of_other_processes_arrive_live(project, store, ledger, page):
    page.goto("/")
    expect(page.get_by_text("No decisions yet")).to_be_visible()
    project.process("recall", "billing ledger").communicate(timeout=60)
    newest = page.locator(".decision").first
    expect(newest).to_contain_text("“billing ledger”")
    expect(newest.get_by_role("img").first).to_have_attribute("aria-label", re.compile("keywords"))
    project.run("supersede", "cents", "postgres", "--reason", "merged into the decision")
    expect(page.locator(".decision", has_text="merged into the decision")).to_have_count(1)
    store.workspace.record(Event("dreamt_up", {"depth": {"rem": [1, 2]}}))
    expect(newest).to_contain_text("dreamt up")
    expect(newest).to_contain_text("depth rem: 1, 2")
    page.get_by_role("link", name="recalled").click()
    expect(page.locator(".decision")).to_have_count(1)


def test_older_decisions_and_later_pages_can_be_reached(project, store, page):
    store.workspace.record(*(Event("stored", {"title": f"Note {n}"}) for n in range(60)))
    for n in range(60):
        project.note(f"m{n}", f"Note {n}.")
    page.goto("/")
    page.get_by_role("button", name="Older").click()
    expect(page.locator(".decision")).to_have_count(60)
    page.goto("/#/memories")
    page.get_by_role("button", name="Next").click()
    expect(page.locator(".row")).to_have_count(10)


def test_a_memory_is_found_and_followed_by_keyboard_alone(ledger, page):
    page.goto("/")
    page.keyboard.press("2")
    expect(page.locator(".row")).to_have_count(3)
    page.keyboard.press("/")
    page.keyboard.type("refunds")
    expect(page.get_by_text("No title has that")).to_be_visible()
    for key in [*["Tab"] * 8, "Enter"]:
        page.keyboard.press(key)
    expect(page.locator(".row")).to_have_count(1)
    for key in [*["Tab"] * 8, "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("Billing keeps its ledger in Postgres")
    expect(page.get_by_role("img", name="halves every 365 days")).to_be_visible()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_contain_text("MySQL")
    page.go_back()
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("refunds")


def test_a_hand_edit_shows_with_its_diff_and_a_purge_leaves_the_history(project, ledger, page):
    page.goto("/#/memory?id=lunch")
    expect(page.locator(".prose")).to_contain_text("green tea")
    project.note("lunch", "The kitchen has coffee.", type="episode", created="2026-05-18")
    expect(page.locator(".prose")).to_contain_text("coffee")
    expect(page.locator("details[open] .removed")).to_have_text("-The kitchen has green tea.")
    project.run("forget", "lunch", "--purge", "--yes")
    expect(page.get_by_role("alert")).to_contain_text("no memory")
    expect(page.locator("summary").first).to_contain_text("deleted")


def test_the_sliders_move_the_budget_and_the_date(store, ledger, page):
    page.goto("/#/playground")
    page.get_by_role("searchbox").fill("billing ledger")
    expect(page.locator(".packed .candidate")).to_have_count(2)
    page.get_by_role("slider").press("Home")
    expect(page.locator(".left_out")).to_contain_text("Its shortest form takes")
    expect(page.locator(".given")).to_contain_text("of 20")
    assert store.workspace.main.journal.uses() == {}
    page.goto("/#/fading?days=46")
    expect(page.get_by_text("Nothing has faded by then")).to_be_visible()
    page.get_by_role("slider").press("ArrowRight")
    expect(page.locator(".row")).to_contain_text("decays 2026-07-17")


def test_text_stays_text_in_every_view_and_fits_a_phone(project, page):
    text = f"{MARKUP} {'w' * 150}\n\n![picture](/seen) [link](javascript:document.title='ran')"
    memory = project.save(text, "--type", "episode", "--title", MARKUP, "--tag", "<u>tag</u>")
    project.save(f"Never write {text}", "--type", "rule")
    project.run("recall", MARKUP)
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.set_viewport_size({"width": 360, "height": 740})
    views = ("live", "memories", f"memory?id={memory}", "playground?q=img+onerror", "fading")
    for view in (*views, "proposals"):
        page.goto(f"/#/{view}")
        expect(page).to_have_title(re.compile(rf"^{view.partition('?')[0]} ", re.I))
        expect(page.locator("main")).to_contain_text(MARKUP)
        expect(page.locator("main img, main u, main [href^=javascript]")).to_have_count(0)
        assert page.evaluate("() => document.documentElement.scrollWidth") == 360, view
    expect(page.locator(".command").first).to_contain_text("engram-md review --accept")
    assert not [url for url in fetched if url.endswith("/seen")]


@pytest.mark.parametrize("system", ["light", "dark"])
def test_the_theme_follows_the_system_until_it_is_switched(page, system):
    def is_dark():
        colour = page.evaluate("() => getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0]) < 128

    page.emulate_media(color_scheme=system)
    page.goto("/")
    assert is_dark() == (system == "dark")
    page.get_by_role("button", name="light and dark").click()
    page.reload()
    assert is_dark() != (system == "dark")


def test_a_lost_connection_is_said_and_mends_itself(page):
    page.route("**/api/*", lambda route: route.abort())
    page.goto("/")
    expect(page.locator("#connection")).to_contain_text("not answering")
    page.unroute("**/api/*")
    expect(page.locator("#connection")).to_have_text("Watching")
