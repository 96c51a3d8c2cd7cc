"""Progress on stderr: a live line on a terminal, and a line for each finished step."""

import sys
import time
lazy from shutil import get_terminal_size

lazy from rich.console import Console
lazy from rich.live import Live
lazy from rich.spinner import Spinner
lazy from rich.text import Text

from git_agent.audit.view import role_name
from git_agent.cli import output
from git_agent.engine.progress import Progress
from git_agent.evidence.events import Step
from git_agent.text import count, one_line


def step_line(step: Step) -> list[str]:
    who = f"{role_name(step)} ({step.seat.provider})" if step.seat else role_name(step)
    facts = [count(len(step.changed), "file")] * bool(step.changed) + [f"{step.seconds:.1f} s"] * bool(
        step.seconds
    )
    status = output.word("discarded" if step.offences else step.status, 10)
    return [output.style(step.id, dim=True), one_line(who).ljust(24), status, ", ".join(facts)]


class Terminal(Progress):
    def __init__(self) -> None:
        self._live: Live | None = None
        self._what = self._note = ""
        self._began = 0.0

    def notice(self, text: str) -> None:
        output.aside(text)

    def begin(self, what: str) -> None:
        self._what, self._note, self._began = what, "", time.monotonic()
        if sys.stderr.isatty() and not self._live:
            spinner = Spinner("dots")
            self._live = Live(
                console=Console(stderr=True), transient=True, get_renderable=lambda: self._draw(spinner)
            )
            self._live.start()

    def _draw(self, spinner: Spinner) -> Spinner:
        text = f"{self._what} · {time.monotonic() - self._began:.0f} s{' · ' * bool(self._note)}{self._note}"
        spinner.update(text=Text(one_line(text, get_terminal_size().columns - 4)))
        return spinner

    def note(self, text: str) -> None:
        self._note = text

    def finish(self, step: Step | None) -> None:
        if self._live:
            self._live.stop()
            self._live = None
        if step:
            output.aside(*step_line(step))
            for offence in step.offences[:5]:
                output.aside(" " * 13, one_line(offence.message))

    def __enter__(self) -> Terminal:
        return self

    def __exit__(self, *_: object) -> None:
        self.finish(None)
