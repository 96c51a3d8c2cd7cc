"""Runs on the left, the chosen one on the right, and a key for each decision."""

import asyncio
from collections.abc import Callable
from typing import ClassVar

from textual import work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.css.query import NoMatches
from textual.widgets import Footer, Log, OptionList, Static, TabbedContent, TabPane
from textual.widgets.option_list import Option

from git_agent.api import Client, Detail, Resume, Run, Submission, Summary, UserError
from git_agent.api.watch import Watch
from git_agent.text import printable
from git_agent.tui import render
from git_agent.tui.dialogs import Ask, Choose, Confirm, NewRun

_GATES = ("plan", "write", "shell", "merge")
_PANES = ("stages", "diff", "findings")


class Console(App[None]):
    TITLE = "git agent"
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        ("n", "new", "New"),
        ("a", "approve", "Approve"),
        ("d", "deny", "Deny"),
        ("c", "resume", "Continue"),
        ("r", "rollback", "Roll back"),
        ("s", "stop", "Stop"),
        ("x", "cancel", "Cancel"),
        ("q", "quit", "Quit"),
        *(Binding(str(n), f"pane('{p}')", show=False) for n, p in enumerate((*_PANES, "output"), 1)),
    ]

    def __init__(self, client: Client) -> None:
        super().__init__()
        self.client = client
        self.shown: Detail | None = None
        self._runs: list[Summary] = []
        self._chosen = ""
        self._watch: tuple[str, Watch] | None = None
        self._draft = Submission("")
        self._wake = asyncio.Event()

    def compose(self) -> ComposeResult:
        with Horizontal():
            yield OptionList(id="runs")
            with Vertical(id="run"):
                yield Static("There are no runs here yet. Press n, and type a task.", id="heading")
                yield VerticalScroll(Static(id="gate"), id="gate-box")
                with TabbedContent():
                    for number, name in enumerate(_PANES, 1):
                        text = VerticalScroll(Static(id=name))
                        yield TabPane(f"{number} {name.capitalize()}", text, id=f"{name}-pane")
                    yield TabPane("4 Output", Log(max_lines=2000), id="output-pane")
        yield Footer()

    def on_mount(self) -> None:
        self._keep_fresh()

    @work
    async def _keep_fresh(self) -> None:
        """The one place that reads, so that no slow answer can overwrite a newer one."""
        while True:
            self._wake.clear()
            try:
                self._list(await asyncio.to_thread(self.client.runs))
                if self._chosen:
                    await self._follow(self._chosen)
            except NoMatches:  # The app closed during a read.
                return
            except (UserError, OSError) as error:
                self.shown = self._watch = None
                self.query_one("#heading", Static).update(render.plain(str(error), "red"))
                self.refresh_bindings()
            timer = asyncio.get_running_loop().call_later(0.7, self._wake.set)
            await self._wake.wait()
            timer.cancel()

    def _list(self, runs: list[Summary]) -> None:
        runs.sort(key=lambda run: not run.needs_person)
        if runs == self._runs:
            return
        self._runs, ids, options = runs, [run.id for run in runs], self.query_one("#runs", OptionList)
        self._chosen = self._chosen or next(iter(ids), "")
        with options.prevent(OptionList.OptionHighlighted):
            options.set_options(Option(render.summary(run), run.id) for run in runs)
            options.highlighted = ids.index(self._chosen) if self._chosen in ids else None
        options.border_title = f"Runs · {sum(run.needs_person for run in runs)} for you"

    async def _follow(self, id: str) -> None:
        log = self.query_one(Log)
        if not self._watch or self._watch[0] != id:
            self._watch = id, await asyncio.to_thread(self.client.watch, id)
            log.clear()
        updates = await asyncio.to_thread(self._watch[1].poll)
        log.write_lines(printable(update.text) for update in updates if update.kind == "output")
        if not any(update.kind == "state" for update in updates):
            return
        detail = await asyncio.to_thread(self.client.detail, id)
        pending = detail.run.pending
        old = pending.content["from"] if pending and pending.kind == "write" else ""
        files = await asyncio.to_thread(self.client.diff, id, old=old, new=detail.tree)
        self.query_one("#diff", Static).update(render.diff(files))
        for part in (render.heading, render.gate, render.stages, render.findings):
            self.query_one(f"#{part.__name__}", Static).update(part(detail))
        self.query_one("#stages-pane VerticalScroll").scroll_end(animate=False)
        box = self.query_one("#gate-box")
        box.display = bool(render.gate(detail))
        box.border_title = f"{pending.kind} · {pending.hash[:12]}" if pending else ""
        self.shown = detail
        self.refresh_bindings()

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        if event.option_list.id == "runs":
            self._chosen = event.option.id or ""
            self._wake.set()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Only the keys that make sense now are offered, and only for the run that is on the screen."""
        run = (
            self.shown.run
            if self.shown and self.shown.run.id == self._chosen and self.shown.run.branch
            else None
        )
        state, at_gate = run.state if run else "", bool(run and run.pending and run.pending.kind in _GATES)
        return {
            "approve": at_gate,
            "deny": at_gate,
            "resume": state in ("paused", "waiting", "blocked", "done") and not at_gate,
            "rollback": bool(run and run.steps) and state != "running",
            "stop": state == "running",
            "cancel": state not in ("", "merged", "cancelled"),
        }.get(action, True)

    def action_pane(self, name: str) -> None:
        self.query_one(TabbedContent).active = f"{name}-pane"

    async def _do(self, action: Callable[[], Run]) -> bool:
        try:
            run = await asyncio.to_thread(action)
        except (UserError, OSError) as error:
            self.notify(printable(str(error)), title="Not done", severity="error", timeout=15, markup=False)
            return False
        finally:
            self._wake.set()
        for notice in run.notices:
            self.notify(printable(notice), timeout=10, markup=False)
        if run.id != self._chosen:
            self._chosen, self._runs = run.id, []
        return True

    @work
    async def action_new(self) -> None:
        try:
            options = await asyncio.to_thread(self.client.options)
        except UserError as error:
            self.notify(printable(str(error)), severity="error", timeout=15, markup=False)
            return
        if task := await self.push_screen_wait(NewRun(options, self._draft)):
            # A task that was refused is still there at the next try.
            self._draft = Submission("") if await self._do(lambda: self.client.submit(task)) else task

    @work
    async def action_approve(self) -> None:
        assert self.shown and self.shown.run.pending
        run, pending = self.shown.run, self.shown.run.pending
        delivery = (
            f"Merge into {self.shown.target}"
            if self.shown.deliver == "merge"
            else "Push, and open a pull request"
        )
        if pending.kind == "merge" and run.verdict == "risky":
            question = f"The verdict is risky. {delivery} all the same? Your reason is recorded."
            if why := await self.push_screen_wait(Ask(question, required=True)):
                await self._do(lambda: self.client.merge(run.id, pending.hash, override=why))
            return
        what = delivery if pending.kind == "merge" else f"Approve this {pending.kind}"
        if await self.push_screen_wait(Confirm(f"{what}? Run {run.id}, content {pending.hash[:12]}.")):
            await self._do(lambda: self.client.approve(run.id, pending.hash))

    @work
    async def action_deny(self) -> None:
        assert self.shown and self.shown.run.pending
        id, shown = self.shown.run.id, self.shown.run.pending.hash
        if why := await self.push_screen_wait(Ask("Send the work back. What should change?", required=True)):
            await self._do(lambda: self.client.deny(id, shown, why))

    @work
    async def action_resume(self) -> None:
        id = self._chosen
        hint = await self.push_screen_wait(
            Ask("Continue, with an answer or a hint if you have one.", required=False)
        )
        if hint is not None:
            await self._do(lambda: self.client.resume(id, Resume(hint)))

    @work
    async def action_rollback(self) -> None:
        assert self.shown
        run = self.shown.run
        entries = [
            entry for entry in self.shown.timeline if entry.id and entry.in_force and not entry.offences
        ]
        question = "Go back to just before which?" + " The merge is reverted by a new commit." * bool(
            run.merged
        )
        if to := await self.push_screen_wait(Choose(question, [(e.id, e.title) for e in reversed(entries)])):
            await self._do(lambda: self.client.rollback(run.id, to))

    @work
    async def action_stop(self) -> None:
        id = self._chosen
        await self._do(lambda: self.client.stop(id))

    @work
    async def action_cancel(self) -> None:
        id = self._chosen
        if await self.push_screen_wait(Confirm(f"End run {id} without merging? Its work stays in git.")):
            await self._do(lambda: self.client.cancel(id))
