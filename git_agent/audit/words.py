"""Events and claims in words, for the log, the report and the dashboard."""

from collections.abc import Iterator
from typing import NamedTuple

from git_agent.audit.view import role_name
from git_agent.evidence import events
from git_agent.judge import claims, tests, wording
from git_agent.state.run import State
from git_agent.text import branch_name, some

_COMMANDS = {True: "A test command ran", False: "No test command ran", None: "The provider keeps no record"}


class Claim(NamedTuple):
    said: str
    seen: str
    holds: bool | None
    """None where the engine saw nothing either way."""


def claims_of(state: State, step: events.Step) -> Iterator[Claim]:
    if named := claims.named_files(step.output):
        false = any(offence.rule == "false-claim" and offence.path in named for offence in step.offences)
        # An attempt discarded for another reason may never have had this claim examined.
        holds = False if false else True if set(named) <= set(step.changed) or not step.offences else None
        yield Claim(f"Changed {some(named)}", f"This step changed {some(step.changed) or 'nothing'}", holds)
    if claims.asserts(step.output, "tests_run"):
        yield Claim("Ran the tests", _COMMANDS[step.ran_tests], step.ran_tests)
    if claims.asserts(step.output, "tests_passed"):
        checked = state.now.checks.get((tests.TEST, step.tree))
        if checked and checked.suites:
            false = any(claims.false_pass(step.output, tests.failures(checked, state.may_edit())))
            yield Claim("The tests pass", _results(checked), not false)
        else:
            yield Claim("The tests pass", "The engine ran no tests on this tree", None)


def _results(checked: events.Checked) -> str:
    return "; ".join(wording.totals(suite.head) for suite in checked.suites) or "nothing to run"


def _name(person: str) -> str:
    return person.partition(" <")[0]


def describe(event: events.Event) -> tuple[str, str]:  # noqa: C901 (one case for each kind of event)
    """A title, and what more there is to say."""
    match event:
        case events.Started():
            return f"Started '{event.workflow.name}' from {event.base[:12]}", event.selection
        case events.Step():
            return f"{role_name(event)}: {'discarded' if event.offences else event.status}", ""
        case events.Checked():
            return f"The engine ran '{event.check}': {_results(event)}", ""
        case events.Waiting(fallback=events.Seat(provider=provider)):
            return f"'{provider}' took over '{event.role}'", event.reason
        case events.Waiting():
            return f"Waited for a person ({event.kind})", "\n".join([event.reason, *event.commands])
        case events.Resumed():
            seats = [f"'{seat.provider}' takes '{role}'." for role, seat in event.cast.items()]
            said = "\n".join([event.hint, *(f"Allowed: {pattern}" for pattern in event.allow), *seats])
            return f"{_name(event.by)} continued", said.strip()
        case events.Approved():
            override = event.override and f"Overriding the verdict: {event.override}"
            return f"{_name(event.by)} approved the {event.kind} ({event.hash[:12]})", override
        case events.Denied():
            return f"{_name(event.by)} denied the {event.kind} ({event.hash[:12]})", event.why
        case events.Merged():
            return f"Merged into {branch_name(event.target)} as {event.commit[:12]}", ""
        case events.Proposed():
            return "Opened a pull request", event.url
        case events.RolledBack():
            revert = f"The merge is reverted by {event.revert[:12]}." if event.revert else ""
            return f"{_name(event.by)} rolled back", revert
        case events.Cancelled():
            return f"{_name(event.by)} cancelled the run", ""
