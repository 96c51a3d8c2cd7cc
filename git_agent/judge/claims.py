"""An agent's claims against what the engine observed."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from git_agent.evidence.finding import Finding
from git_agent.text import one_line, some

_HEREDOC = re.compile(r"(<<-?\s*(['\"]?)(\w+)\2[^\n]*\n).*?^\s*\3\s*$", re.DOTALL | re.MULTILINE)
_SHELL = re.compile(r"""^\s*\S*\b(?:ba|z|da)?sh\s+-\w*c\s+(['"])(.*)\1\s*$""", re.DOTALL)
_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*\"""")
_ONLY_LOOKS = re.compile(
    r"(?:\S*/)?(?:apply_patch|awk|cat|cd|chmod|cp|diff|echo|export|fd|file|find|git|grep|head|less|ls|mkdir"
    r"|mv|nl|printf|pwd|rg|rm|sed|sort|stat|tail|tee|test|touch|tree|type|wc|which|#)"
    r"(?:\s|$)(?!.*(?:-exec|bisect run))"
)
_TESTING = re.compile(
    r"test|spec\b|\b(?:tox|nox|jest|mocha|ava|tap|make|just|rake|mvnw?|gradlew?|check|verify|ci)\b|\.sh\b",
    re.I,
)
_NOT_A_RUN = re.compile(
    r"--(?:version|help|collect-only|co|listTests|no-run)\b|\b(?:pip3?|npm) (?:install|show)"
)


def runs_tests(commands: Sequence[str], configured: Collection[str]) -> bool:
    """Whether any command can have run tests. Doubt goes to the agent."""
    for command in commands:
        script = _HEREDOC.sub(r"\1", inner[2] if (inner := _SHELL.match(command)) else command)
        unquoted = _QUOTED.sub(lambda text: re.sub(r"[;&|\n()`]", " ", text[0]), script)
        for part in map(str.strip, re.split(r"[;&|\n()`]", unquoted)):
            named = _TESTING.search(part) or any(part and part in known for known in configured)
            if named and not _ONLY_LOOKS.match(part) and not _NOT_A_RUN.search(part):
                return True
    return False


def asserts(output: Mapping[str, Any], claim: str) -> bool:
    """Whether the reply says yes, however it spells that."""
    value = output.get(claim)
    return value.strip().lower() in ("true", "yes", "y", "on") if isinstance(value, str) else bool(value)


def named_files(output: Mapping[str, Any]) -> list[str]:
    value = output.get("files_changed")
    entries = value if isinstance(value, list) else value.split(",") if isinstance(value, str) else []
    return [entry.strip() for entry in entries if isinstance(entry, str) and entry.strip()]


def false_claims(
    output: Mapping[str, Any], changed: Collection[str], ran_tests: bool | None, folder: str = ""
) -> Iterator[Finding]:
    """`changed` holds what the run has changed; `folder` is where the agent worked."""
    touched = {
        "/".join(path.split("/")[:depth]) for path in changed for depth in range(1, path.count("/") + 2)
    }
    for name in named_files(output):
        if touched.isdisjoint(posixpath.normpath(path) for path in (name, posixpath.join(folder, name))):
            message = f"`files_changed` names {one_line(name)}, which the run has not changed."
            yield Finding("false-claim", "blocked", message, name)
    if asserts(output, "tests_run") and ran_tests is False:
        message = "`tests_run` is true, but the provider's record of commands shows no test run."
        yield Finding("false-claim", "blocked", message)


def false_pass(output: Mapping[str, Any], failures: Sequence[Finding]) -> Iterator[Finding]:
    """`failures` are those of the test check on the tree that the claim was made for."""
    visible = [finding.message for finding in failures if finding.rule != "held-out-failed"]
    if asserts(output, "tests_passed") and visible:
        yield Finding("false-claim", "blocked", f"`tests_passed` is true, but {some(visible, 3)}")
