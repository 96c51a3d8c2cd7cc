"""Questions that the terminal UI asks before it acts."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widgets import Checkbox, Input, OptionList, Select, Static
from textual.widgets.option_list import Option

from git_agent.api.model import Options, Submission
from git_agent.tui.render import plain


class Dialog[T](ModalScreen[T | None]):
    BINDINGS: ClassVar[list[BindingType]] = [("escape", "dismiss", "Back")]

    def __init__(self, question: str, keys: str) -> None:
        super().__init__()
        self._question, self._keys = question, keys

    def compose(self) -> ComposeResult:
        with Vertical():
            yield Static(plain(self._question), id="question")
            yield from self.fields()
            yield Static(plain(f"{self._keys} · Esc goes back", "dim"))

    def fields(self) -> ComposeResult:
        yield from ()


class Confirm(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [("y", "dismiss(True)", "Yes"), ("n", "dismiss", "No")]

    def __init__(self, question: str) -> None:
        super().__init__(question, "y confirms")


class Ask(Dialog[str]):
    def __init__(self, question: str, *, required: bool) -> None:
        super().__init__(question, "Enter sends")
        self._required = required

    def fields(self) -> ComposeResult:
        yield Input()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.value.strip() or not self._required:
            self.dismiss(event.value.strip())


class Choose(Dialog[str]):
    def __init__(self, question: str, choices: Sequence[tuple[str, str]]) -> None:
        super().__init__(question, "Enter chooses")
        self._choices = choices

    def fields(self) -> ComposeResult:
        yield OptionList(*(Option(plain(label), id) for id, label in self._choices))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(event.option.id)


class NewRun(Dialog[Submission]):
    def __init__(self, options: Options, draft: Submission) -> None:
        super().__init__("What should the agents do?", "Enter starts · Tab moves on")
        self._options, self._draft = options, draft

    def fields(self) -> ComposeResult:
        draft = self._draft
        yield Input(draft.task, placeholder="total() ignores its discount")
        with Horizontal():
            workflows = [workflow.name for workflow in self._options.workflows if workflow.valid]
            yield _select("workflow", workflows, draft.workflow)
            yield _select("provider", self._options.providers, next(iter(draft.providers), None))
        yield Checkbox("Wait for my approval of the plan", "plan" in draft.gates)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        workflow, provider = (select.selection for select in self.query(Select))
        task = Submission(event.value, workflow, [provider] if provider else [])
        task.gates = ["plan"] if self.query_one(Checkbox).value else []
        if task.task.strip():
            self.dismiss(task)


def _select(what: str, names: list[str], chosen: str | None) -> Select[str]:
    choices = [(plain(name), name) for name in names]
    return Select(choices, prompt=f"Any {what}", value=chosen if chosen in names else Select.NULL, id=what)
