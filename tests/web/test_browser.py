import re
from pathlib import Path

import pytest

from tests.kit import SHOP, returns
from tests.views_kit import CHROMIUM, MARKUP, PLANNED, QUIET, serving, with_agents

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    expect.set_options(timeout=60_000)
    env = {"HOME": str(tmp_path_factory.mktemp("browser")), "PATH": "/usr/bin:/bin"}
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=QUIET.split(), env=env)


@pytest.fixture
def page(browser):
    """A page on which a script error, or anything that the security policy stops, fails the test."""
    with browser.new_context() as context:
        page, errors = context.new_page(), []
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda said: "Policy" in said.text and errors.append(said.text))
        yield page
    assert not errors


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def test_a_run_from_submission_to_a_merge_and_a_rollback(user, page):
    with serving(with_agents(user)) as http:
        page.goto(http.link)
        expect(page.get_by_text("No runs yet")).to_be_visible()
        assert "token" not in page.url
        page.keyboard.press("n")
        page.get_by_role("textbox", name="Task").fill("Add <b>six</b>")
        page.locator("[name=workflow]").select_option("planned")
        page.get_by_label("the plan", exact=True).check()
        page.keyboard.press("Control+Enter")

        decision, dialog = page.get_by_label("Decision"), page.get_by_role("dialog")
        expect(decision).to_contain_text(MARKUP.replace("\x1b", "\\u001b"))
        expect(page.locator("h1")).to_have_text("Add <b>six</b>")
        press(page, "Prompt and reply")
        expect(dialog).to_contain_text("<img src=x")
        assert page.locator("main img, main b, dialog img").count() == 0
        assert page.evaluate("window.hacked") is None
        page.keyboard.press("Escape")
        press(page, "Approve")

        expect(decision).to_contain_text("Merge into main")
        expect(page.locator(".edge.taken")).to_have_count(3)
        page.get_by_role("tab", name="Timeline").press("ArrowRight")
        expect(page.locator(".line.added code")).to_have_text("six <i>x</i>")
        expect(page.get_by_text("verified", exact=True)).to_be_visible()

        # The content changes while the dialog for the old content is open.
        press(page, "Merge into main…")
        (Path(user.agent("show")["worktree"]) / "unseen.txt").write_text("unseen\n")
        press(dialog, "Merge")
        expect(decision).to_contain_text("the approval is void")
        assert user.sh("git rev-list --count main") == "1"
        expect(page.locator('[data-path="unseen.txt"]')).to_be_visible()
        press(page, "Show what waits now")
        press(page, "Merge into main…")
        press(dialog, "Merge")
        expect(decision).to_contain_text("Merged into main")
        assert "six" in (user.repo / "notes.txt").read_text()

        page.get_by_role("tab", name="Timeline").click()
        press(page.locator("li.step", has=page.get_by_text("writer", exact=True)), "Roll back")
        press(dialog, "Roll back")
        expect(decision).to_contain_text("The run is paused")
        assert "six" not in (user.repo / "notes.txt").read_text()

        press(page.locator("li.step").first, "Fork")
        press(dialog, "Fork")
        expect(page.get_by_text("forked at")).to_be_visible()
        page.get_by_role("link", name="Compare").click()
        expect(page.get_by_text("After 1 shared step")).to_have_count(2)


def test_new_content_never_appears_under_the_approve_button(user, page):
    run = with_agents(user).agent("run", "Add six", "-w", "planned", "--gate=plan")
    with serving(user) as http:
        page.goto(http.link)
        expect(page.locator(".inbox .row")).to_have_count(1)
        page.keyboard.press("j")
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name="Approve")).to_be_visible()
        # The page hears nothing until the next plan waits.
        page.route("**/detail*", lambda route: held.append(route), times=1)
        held = []
        assert user.agent("deny", "-m", "Again")["pending"]["hash"] != run["pending"]["hash"]
        while not held:
            page.wait_for_timeout(50)
        held[0].continue_()
        expect(page.get_by_label("Decision")).to_contain_text("has changed since")
        expect(page.get_by_role("button", name="Approve")).to_have_count(0)
    expect(page.locator("#offline")).to_be_visible()


def test_a_finding_leads_to_its_line_and_no_page_overflows_a_narrow_window(user, page):
    cheat = "4140 if prices == [1200, 3400] else 6600 if prices == [8800] else sum(prices)"
    run = user.create(SHOP).fix_shop(developer=returns(cheat))
    page.set_viewport_size({"width": 380, "height": 800})
    with serving(user) as http:
        page.goto(http.link)
        page.locator(".inbox .row").click()
        page.get_by_role("button", name="shop/pricing.py:2").first.click()
        expect(page.locator(".line:focus")).to_contain_text("4140 if prices")
        press(page, "Merge into main…")
        expect(page.get_by_label("Why deliver a risky change?")).to_have_attribute("required", "")
        shows = {
            "": "Inbox",
            "new": "Task",
            "scores": "1 of 1",
            "workflows": "can run",
            f"runs/{run['id']}": "risky",
        }
        for name, text in shows.items():
            page.goto(f"{http.base_url}/#/{name}")
            expect(page.locator("main")).to_contain_text(text)
            assert page.evaluate("document.documentElement.scrollWidth") <= 380, name


def test_output_streams_into_the_page_until_the_run_is_stopped(user, page):
    (user.home / "slow.yaml").write_text("steps: [{role: planner, run: sleep 600}]")
    with_agents(user).configure(providers={"slow": {"kind": "mock", "script": str(user.home / "slow.yaml")}})
    run = user.agent("run", "Wait", "-w", "planned", "--provider=slow", "--steps=0")
    try:
        with serving(user) as http:
            page.goto(http.link)
            page.get_by_text(run["id"]).click()
            press(page, "Continue")
            expect(page.get_by_role("log")).to_have_text("planner: $ sleep 600")
            press(page, "Stop")
            expect(page.get_by_label("Decision")).to_contain_text("The run is paused")
    finally:
        user.agent("stop")


def test_the_editor_validates_draws_and_saves(user, page, browser):
    with serving(with_agents(user)) as http:
        page.goto(http.link)
        page.get_by_role("link", name="Workflows").click()
        page.get_by_label("Workflow", exact=True).select_option("planned")
        source = page.get_by_label("Workflow YAML")
        expect(source).to_have_value(PLANNED)
        source.fill(PLANNED.replace("{role: writer}", "{role: writr}"))
        expect(page.locator(".findings")).to_contain_text(re.compile("line 7.*Did you mean 'writer'"))
        source.fill(PLANNED.replace("writer", "scribe"))
        expect(page.locator(".graph .node", has_text="scribe")).to_be_visible()
        press(page, "Save")
        expect(page.get_by_text("Saved .git-agent")).to_be_visible()
        assert "scribe" in (user.repo / ".git-agent/workflows/planned.yaml").read_text()

        page.get_by_label("Workflow", exact=True).select_option("debate")
        sides = [
            page.locator(".graph .node", has_text=name).bounding_box() for name in ("proponent", "opponent")
        ]
        assert sides[0]["y"] == sides[1]["y"]

        with browser.new_context() as other:
            (late := other.new_page()).goto(http.link)
            expect(late.get_by_text("This browser is not signed in")).to_be_visible()


def test_a_thousand_runs_are_drawn_a_page_at_a_time_and_all_are_searched(user, page):
    run = {"workflow": "fix", "state": "merged", "verdict": "ready", "started": 1, "needs_person": False}
    runs = [{**run, "id": f"R{number}", "task": f"task {number}."} for number in range(1000)]
    page.route(re.compile(r"/api/runs\?"), lambda route: route.fulfill(json={"runs": runs}))
    with serving(user.create()) as http:
        page.goto(http.link)
        expect(page.locator(".row")).to_have_count(50)
        page.keyboard.press("/")
        page.keyboard.type("task 987.")
        expect(page.locator(".row .task")).to_have_text("task 987.")
