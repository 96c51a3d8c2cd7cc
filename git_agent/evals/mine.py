"""Tasks from history: commits whose tests fail on the source before them, and pass on their own."""

import re
from collections import defaultdict
from collections.abc import Generator
from contextlib import closing

import msgspec
import yaml

from git_agent.checks.bench import Bench
from git_agent.checks.examine import Examiner
from git_agent.checks.results import Case
from git_agent.checks.trees import Difference, paths_of
from git_agent.config import Policy, SandboxSettings
from git_agent.evals.suite import File, Task
from git_agent.judge.tests import TEST
from git_agent.store.repo import Repo
from git_agent.workspace.environment import SetupError
from git_agent.workspace.scratch import scratch_folder

_TRAILER = re.compile(r"^([\w-]+-by|Change-Id|Agent-\w+): .*$", re.IGNORECASE | re.MULTILINE)
_MERGE_HEADING = re.compile(r"\AMerge (agent/\w+: |.*)")


def mine(
    repo: Repo, span: str, most: int, policy: Policy, settings: SandboxSettings
) -> Generator[tuple[str, Task | str]]:
    """Each commit that changes code and tests, the latest first, with its task or the reason for none."""
    with scratch_folder() as folder:
        repo, paths = repo.writing_to(folder / "objects"), paths_of(policy)

        def with_tests(commit: str, parent: str) -> Difference | None:
            change = Difference(repo, paths, repo.tree_of(parent), repo.tree_of(commit))
            return change if change.changes_code and change.old_code_new_tests != change.base else None

        for commit, parent in _history(repo, f"-{most}", "--end-of-options", span):
            if not (change := with_tests(commit, parent)):
                continue
            # A merge counts where its branch has the tests and the code in separate commits.
            merged = _history(repo, f"{parent}..{commit}")[1:]
            if any(with_tests(*pair) for pair in merged):
                continue
            prompt = _prompt(repo, commit, [one for one, _ in reversed(merged)])
            with closing(Examiner(Bench(repo, folder / "checks", parent, policy, settings))) as examiner:
                try:
                    yield commit, _task(examiner, change, parent, commit, prompt)
                except SetupError:
                    yield commit, "`setup` fails"


def _history(repo: Repo, *revisions: str) -> list[tuple[str, str]]:
    """Each commit with its first parent, the latest first."""
    rows = map(str.split, repo.git("rev-list", "--date-order", "--parents", *revisions, "--").splitlines())
    return [(row[0], row[1]) for row in rows if row[1:]]


def _prompt(repo: Repo, commit: str, merged: list[str]) -> str:
    """The commit's message. For a merge that says no more than that it is one, those of its commits."""

    def message(commit: str) -> str:
        found = repo.objects.commit(commit)
        text = _MERGE_HEADING.sub("", found.message) if found.parents[1:] else found.message
        return _TRAILER.sub("", text).strip()

    return message(commit) or "\n\n".join(filter(None, map(message, merged)))


def _task(examiner: Examiner, change: Difference, parent: str, commit: str, prompt: str) -> Task | str:
    def run(tree: str) -> list[Case]:
        reports = [examiner.bench.run(tree, command) for command in examiner.commands(TEST, change.head)]
        return [c for report in reports for c in report.cases if report.complete or c.outcome != "passed"]

    def passed(cases: list[Case]) -> set[str]:
        return {case.id for case in cases if case.outcome == "passed"}

    if not prompt:
        return "it has no message to serve as the prompt"
    if not passed(after := run(change.head)):
        return "no test passes with it"
    if not (before := run(change.old_code_new_tests)):
        return "the tests do not run without it"
    # A test that came with the source, such as a new doctest, is no part of the hidden tests.
    source = {one.path for one in examiner.repo.changes(change.old_code_new_tests, change.head)}
    known = {case.id for case in before}
    after = [case for case in after if case.file not in source or case.id in known or case.file[-3:] == ".rs"]
    if not passed(after) - passed(before):
        return "its tests pass without it"
    # A second run of each sorts out tests that pass by chance, and ids that vary.
    steady, again = passed(after) & passed(run(change.head)), passed(run(change.old_code_new_tests))
    if not (must_fix := steady - passed(before) - again):
        return "its tests are flaky"
    must_keep = _shortened(steady & passed(before) & again, [*before, *after])
    return Task(commit[:12], prompt, sorted(must_fix), must_keep, base=parent, tests_from=commit)


def _shortened(ids: set[str], cases: list[Case]) -> list[str]:
    """A file's or a function's name stands for its tests, where all of them are meant."""
    groups = defaultdict(set)
    for case in cases:
        for name in filter(None, (case.file, case.function)):
            groups[name].add(case.id)
    whole = {name for name, members in groups.items() if members <= ids}
    return sorted({next((n for n in (c.file, c.function) if n in whole), c.id) for c in cases if c.id in ids})


def as_yaml(name: str, tasks: list[Task], policy: Policy) -> str:
    """Old commits may lack today's policy, so the suite carries what ran their tests."""
    file = msgspec.to_builtins(File(tasks, name, "", policy.checks.get(TEST), policy.setup))
    return yaml.dump(dict(sorted(file.items())), Dumper=_Dumper, sort_keys=False, allow_unicode=True)


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        # This writer does not know that YAML 1.2 reads an id such as 12e345678901 as a number.
        style = "|" if "\n" in data else None if re.fullmatch(r"[a-z_]+", data) else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)
