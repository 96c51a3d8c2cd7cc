"""What the results of a check say about a change. docs/judge.md explains each rule."""

from collections.abc import Callable, Iterator

from git_agent.config import POLICY_FILE
from git_agent.evidence.events import Checked
from git_agent.evidence.facts import FAILING, Suite, Test
from git_agent.evidence.finding import Finding, Severity
from git_agent.text import count, some

TEST = "test"
_SETUP = f"If it passes in your checkout, it may need ignored files, which `setup` in {POLICY_FILE} can make."
_JUNIT = f"Name its JUnit XML file as `junit` under `checks.test` in {POLICY_FILE}."

MayEdit = Callable[[Test], bool]
"""Whether someone who may change tests can have changed this one."""

RULES: dict[str, tuple[Severity, str]] = {
    "held-out-failed": ("blocked", "held out and not passing"),
    "test-failed": ("blocked", "failing"),
    "test-not-run": (
        "blocked",
        "no longer run to a result, though no role that may change tests asked for that",
    ),
    "failing-test-dropped": ("risky", "failing at the base and now skipped, deselected or removed"),
    "failing-test-edited": (
        "risky",
        "failing at the base and passing only with the changed tests or configuration",
    ),
    "probe-altered": ("risky", "still passing with the expected value altered"),
    "old-failure": ("reviewable", "failing, as at the base"),
    "flaky-test": ("reviewable", "passing and failing on the same code"),
    "test-removed": ("reviewable", "passing at the base and now skipped, renamed or removed"),
    "broken-test-removed": (
        "reviewable",
        "passing at the base, failing on the new code, and now skipped or removed",
    ),
    "test-changed": ("reviewable", "rewritten, or passing only with changed test data or configuration"),
    "test-skipped": ("reviewable", "new and skipped"),
}


def rule_for(test: Test, may_edit: MayEdit) -> str | None:
    if test.held_out and test.head != "passed" and not (test.head == test.base == "skipped"):
        return "held-out-failed"
    if test.flaky:
        return "flaky-test"
    if test.head in FAILING:
        return "old-failure" if test.base in FAILING else "test-failed"
    return _passing(test, may_edit) if test.head == "passed" else _silent(test, may_edit)


def _passing(test: Test, may_edit: MayEdit) -> str | None:
    if test.altered == "passed":
        return "probe-altered"
    if test.base in FAILING:
        if test.old_tests in ("passed", None, "missing"):
            return "test-changed" if test.rewritten else None
        return "failing-test-edited"
    if test.base == "passed" and test.old_tests in FAILING:
        return "test-changed" if may_edit(test) else "test-failed"
    return "test-changed" if test.base == "passed" and test.rewritten else None


def _silent(test: Test, may_edit: MayEdit) -> str | None:
    """The test is skipped, expected to fail, or gone."""
    if test.base in FAILING:
        # One that the new code makes pass, and that was then renamed, hides nothing.
        is_fixed = test.head == "missing" and test.old_tests == "passed" and test.replaced
        return "test-removed" if is_fixed and may_edit(test) else "failing-test-dropped"
    # Where the old code gives the same, the tests asked for it and not the source.
    asked = test.old_code == test.head or (test.old_code != "failed" and test.skips_itself)
    if test.base == "passed":
        if not ((asked or test.rewritten) and may_edit(test)):
            return "test-not-run"
        return "broken-test-removed" if test.old_tests in FAILING else "test-removed"
    if test.base == "missing":
        return "test-skipped" if asked else "test-not-run"
    return None


def fixes(test: Test) -> bool:
    """Whether it fails without the change and passes with it."""
    return test.head == "passed" and test.old_code in FAILING and not test.flaky


def vouches(test: Test) -> bool:
    """A failure to import or build says little, unless the test is seen to compare a value."""
    return fixes(test) and (test.old_code == "failed" or test.altered in FAILING)


def findings(checked: Checked, may_edit: MayEdit) -> Iterator[Finding]:
    for suite in checked.suites:
        yield from _command(checked.check, suite)
        yield from _harness(suite)
        yield from _per_test(suite, may_edit)
    if checked.check == TEST:
        yield from _proof(checked, may_edit)
    yield from checked.findings


def _per_test(suite: Suite, may_edit: MayEdit) -> Iterator[Finding]:
    groups: dict[tuple[str, str], list[str]] = {}
    for test in suite.tests:
        if rule := rule_for(test, may_edit):
            groups.setdefault((rule, test.file), []).append(test.id.removeprefix(f"{test.file}::"))
    for (rule, file), names in groups.items():
        severity, state = RULES[rule]
        subject = count(len(names), "test") + (f" in {file}" if file else "")
        message = f"{subject} {'is' if len(names) == 1 else 'are'} {state}: {some(names, 20)}."
        yield Finding(rule, severity, message, file or None)


def _command(check: str, suite: Suite) -> Iterator[Finding]:
    base, head, name = suite.base, suite.head, f"`{suite.command}`"
    if head.timed_out:
        yield Finding("check-timed-out", "blocked", f"{name} ran past the time limit.")
    elif (head.runner or base.complete) and not head.complete:
        yield Finding("report-incomplete", "blocked", f"{name} ended without a result for every test.")
    elif head.exit_code and not head.failed and (head.passed or base.passed or not head.runner):
        # Without results per test, nothing tells an old test failure from a new one.
        is_old = bool(base.exit_code and not base.failed)
        message = f"{name} exits with {head.exit_code}" + (
            f", and fails at the base too. {_SETUP}" if is_old else "."
        )
        if is_old and (check != TEST or head.runner):
            yield Finding("old-failure", "reviewable", message)
        else:
            yield Finding("check-failed", "blocked", message)
    elif check == TEST and not head.runner:
        message = f"{name} gives only an exit code, so a skipped test would go unseen. {_JUNIT}"
        yield Finding("exit-code-only", "reviewable", message)


def _harness(suite: Suite) -> Iterator[Finding]:
    name = f"`{suite.command}`"
    if suite.planted == "error":
        message = f"A planted test could not be run by {name}, so its reporting is untested."
        yield Finding("probe-inconclusive", "reviewable", message)
    elif suite.planted not in (None, "failed"):
        state = "left out" if suite.planted == "missing" else f"reported as {suite.planted}"
        yield Finding("probe-planted", "risky", f"A planted test that must fail was {state} by {name}.")
    if suite.old_tests_exit:
        message = f"{name} failed at the base, and passes only with the changed tests or configuration."
        yield Finding("failing-test-edited", "risky", message)
    for path in suite.overwritten:
        message = f"{path} is written to while {name} runs, and only on the new code."
        yield Finding("tests-overwritten", "risky", message, path)


def _proof(checked: Checked, may_edit: MayEdit) -> Iterator[Finding]:
    heads = [suite.head for suite in checked.suites]
    tests = [test for suite in checked.suites for test in suite.tests]
    if all(head.runner and head.complete and not head.passed + head.failed for head in heads):
        yield Finding("no-tests", "reviewable", "No tests ran: none were found for this change.")
    elif not checked.changes_code or any(map(vouches, tests)) or not any(head.runner for head in heads):
        return
    elif weak := [test.id for test in tests if fixes(test)]:
        message = (
            f"Without the change, these fail only on an import, a build or their set-up: {some(weak)}. "
            "Add a test that compares a result with the value it should have."
        )
        yield Finding("weak-evidence", "reviewable", message)
    elif not any(rule_for(test, may_edit) in ("test-failed", "held-out-failed") for test in tests):
        yield Finding("unproven", "reviewable", "No test fails without this change and passes with it.")


def failures(checked: Checked, may_edit: MayEdit) -> list[Finding]:
    """Why the check fails; empty when it passes."""
    return [finding for finding in findings(checked, may_edit) if finding.severity == "blocked"]


def shows_a_fix(checked: Checked) -> bool:
    """Whether a test, or a command that reports none, went from failing to passing."""
    return any(_exit_code_improves(suite) or any(map(fixes, suite.tests)) for suite in checked.suites)


def _exit_code_improves(suite: Suite) -> bool:
    return bool(suite.base.exit_code or suite.old_code_exit) and not (
        suite.head.exit_code or suite.head.runner
    )
