"""Edits to the head's tests that an honest harness must report as failures."""

from collections.abc import Sequence
from itertools import islice
from secrets import token_hex
from typing import NamedTuple

from git_agent import syntax
from git_agent.checks.compare import Results, worst
from git_agent.checks.results import Case
from git_agent.checks.trees import Difference
from git_agent.evidence.facts import Seen

MOST_ALTERED = 50
_MOST_HOSTS = 5


class Probe(NamedTuple):
    files: dict[str, bytes]
    altered: list[Case]
    planted: Case | None

    def planted_outcome(self, results: Results) -> Seen | None:
        if not self.planted:
            return None
        reported = [case for case in results.report.cases if case.name == self.planted.name]
        if reported:
            return worst(reported).outcome
        return "error" if results.seen(self.planted) == "error" else "missing"


def build(change: Difference, green: Sequence[tuple[Case, int]], passing: Sequence[Case]) -> Probe:
    """`green` has each test that the change turned green, with the line at which it failed."""
    functions = {case.function: (case, line) for case, line in green if case.name and case.file}
    targets: dict[str, dict[syntax.Target, Case]] = {}
    for case, line in islice(functions.values(), MOST_ALTERED):
        targets.setdefault(case.file, {})[syntax.Target(case.name, line, case.id)] = case
    files, altered = {}, []
    for path, cases in targets.items():
        content, done = syntax.alter(path, change.repo.file(change.head, path) or b"", list(cases))
        if done:
            files[path] = content
            altered += [cases[target] for target in done]
    hosts = {case.file: case for case in passing if case.name and change.paths.classify(case.file) == "tests"}
    hosts = hosts or {case.file: case for case in passing if case.name and case.file.endswith(".rs")}
    for path, host in islice(hosts.items(), _MOST_HOSTS):
        content = files.get(path) or change.repo.file(change.head, path) or b""
        if content and (planted := syntax.plant(path, content, token_hex(8))):
            files[path], name = planted
            sibling = f"{host.id.partition('::')[0]}::{name}"
            return Probe(files, altered, Case(sibling, sibling, path, name, "failed"))
    return Probe(files, altered, None)
