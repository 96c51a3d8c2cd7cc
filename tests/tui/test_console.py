import asyncio
import time
from pathlib import Path

from textual.widgets import Checkbox, Input, Select

from git_agent.api import Client
from git_agent.tui.app import Console
from git_agent.tui.dialogs import Dialog
from tests.views_kit import MARKUP, become, with_agents


async def until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        await asyncio.sleep(0.05)


def test_a_run_from_submission_to_a_merge_and_a_rollback(user, monkeypatch):
    become(with_agents(user), monkeypatch)
    app, notes = Console(Client(user.repo)), user.repo / "notes.txt"

    def text(name):
        return str(app.query_one(f"#{name}").render())

    def gate():
        return app.shown and app.shown.run.pending

    async def open_dialog(pilot, key):
        await pilot.press(key)
        await until(lambda: isinstance(app.screen, Dialog) and app.screen.is_mounted)
        await pilot.pause()

    async def session():
        async with app.run_test(size=(100, 30), notifications=True) as pilot:
            assert "no runs" in text("heading")
            await pilot.press("a", "r")
            await open_dialog(pilot, "n")
            app.screen.query_one(Input).value = "[b]Add[/b] six"
            app.screen.query_one("#workflow", Select).value = "planned"
            app.screen.query_one(Checkbox).value = True
            await pilot.press("enter")

            await until(gate)
            assert "[b]Add[/b] six" in text("heading")
            assert MARKUP.replace("\x1b", "\\x1b") in text("gate")
            first = gate().hash
            await open_dialog(pilot, "d")
            await pilot.press(*"no", "enter")
            await until(lambda: gate() and gate().hash != first)
            assert "denied the plan" in text("stages")
            await open_dialog(pilot, "a")
            await pilot.press("y")

            await until(lambda: gate() and gate().kind == "merge")
            assert "+six <i>x</i>" in text("diff")
            assert "writer claimed: Changed notes.txt" in text("findings")
            await open_dialog(pilot, "a")
            (Path(app.shown.run.worktree) / "unseen.txt").write_text("unseen\n")
            await pilot.press("y")
            await until(lambda: any("approval is void" in str(t.render()) for t in app.query("Toast")))
            await until(lambda: gate() and "+unseen" in text("diff"))
            assert "six" not in notes.read_text()
            await open_dialog(pilot, "a")
            await pilot.press("y")
            await until(lambda: app.shown.run.state == "merged")
            assert "six" in notes.read_text()

            await open_dialog(pilot, "r")
            await pilot.press("down", "enter")
            await until(lambda: app.shown.run.state == "paused")
            assert "six" not in notes.read_text()
            assert app.shown.run.next == ["writer"]

    asyncio.run(session())


def test_it_needs_a_terminal(user):
    done = user.create().call(["git", "agent", "tui"])
    assert done.returncode == 2 and "needs a terminal" in done.stderr
