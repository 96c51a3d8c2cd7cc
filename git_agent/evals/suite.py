"""A suite of tasks with hidden tests, from YAML or from SWE-bench's JSON Lines."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import replace

from git_agent.config import Command, Name, Settings
from git_agent.errors import UserError
from git_agent.store.repo import Repo
from git_agent.yamlfile import Document

Check = Name | Command | list[Name | Command]
_SUITES = (".yaml", ".yml", ".json", ".jsonl")


class Task(Settings, frozen=True):
    id: Name
    prompt: Name
    fail_to_pass: Annotated[list[Name], Meta(min_length=1)]
    pass_to_pass: list[Name] = field(default_factory=list)
    repo: str = ""
    """A path from the suite's folder, or a URL. Left out: the repository that `eval` runs in."""
    base: str = ""
    files: dict[str, str] = field(default_factory=dict)
    """In place of `repo` and `base`, a whole small project."""
    tests_from: str = ""
    """A commit whose tests are the hidden ones."""
    test_patch: str = ""
    test_files: dict[str, str] = field(default_factory=dict)
    check: Check | None = None
    setup: str = ""


class File(Settings, frozen=True):
    tasks: Annotated[list[Task], Meta(min_length=1)]
    name: str = ""
    repo: str = ""
    """This and the next two are for tasks that have none of their own."""
    check: Check | None = None
    setup: str = ""


class Suite(NamedTuple):
    name: str
    tasks: list[Task]
    files: list[Path]
    """What it was read from."""


class _Instance(Struct):
    instance_id: Name
    repo: Name
    base_commit: Name
    problem_statement: Name
    test_patch: str
    FAIL_TO_PASS: str | list[str]
    PASS_TO_PASS: str | list[str]


def read(path: Path, here: Repo) -> Suite:
    """With each local task's commits pinned. Every mistake is reported, with its line."""
    if path.suffix.lower() == ".jsonl":
        name, files, placed = path.stem, [path], list(_swe_bench(path))
    else:
        file = (document := Document.read(path)).convert(File)
        name, files = file.name or path.stem, [path, *document.included]
        placed = [(document.place(("tasks", n)), _inheriting(t, file)) for n, t in enumerate(file.tasks)]
    tasks, mistakes = dict[str, Task](), []
    for place, task in placed:
        try:
            if task.id in tasks:
                raise UserError(f"the id '{task.id}' is used twice. Change one.")
            tasks[task.id] = task
            tasks[task.id] = _pinned(task, files, here)
        except UserError as error:
            mistakes.append(f"{place}: {error}")
    if mistakes or not tasks:
        raise UserError("\n".join(mistakes) or f"{path} holds no task. Add one.")
    return Suite(name, list(tasks.values()), [file.resolve() for file in files])


def _inheriting(task: Task, file: File) -> Task:
    repo = task.repo or ("" if task.files else file.repo)
    return replace(task, repo=repo, check=task.check or file.check, setup=task.setup or file.setup)


def is_url(repo: str) -> bool:
    return ":" in repo.partition("/")[0]


def _pinned(task: Task, files: list[Path], here: Repo) -> Task:
    folder = files[0].parent
    for name in (*task.files, *task.test_files):
        if "\0" in name or {"", ".", "..", ".git"}.intersection(name.lower().split("/")):
            raise UserError(f"'{name}' is no path in a repository. Give it from the top, as in tests/a.py.")
    if task.files:
        if task.repo or task.base or task.tests_from:
            raise UserError("a task with `files` has no `repo`, `base` or `tests_from`. Remove one side.")
        return task
    if not task.base:
        raise UserError(f"task '{task.id}' has no `base`. Name the commit that agents start from.")
    if is_url(task.repo):
        return task
    if task.repo and not (folder / task.repo).is_dir():
        raise UserError(f"there is no repository at {folder / task.repo}. Correct `repo`.")
    repo = Repo.discover(folder / task.repo, env={}) if task.repo else here
    base, later = repo.require(task.base), task.tests_from and repo.require(task.tests_from)
    if later and repo.is_ancestor(later, base):
        raise UserError("`tests_from` is in the history of `base`, where agents see it. Name a later commit.")
    if shown := next(_committed(task, files, repo, base), None):
        raise UserError(f"the base holds {shown}, and with it the hidden tests. Name an earlier base.")
    return replace(
        task, repo="" if repo.common == here.common else str(repo.top), base=base, tests_from=later
    )


def _committed(task: Task, files: list[Path], repo: Repo, base: str) -> Iterator[str]:
    """The suite's files that agents would find in their own checkout, with this task's tests in them."""
    hidden = [text for text in (task.test_patch, *task.test_files.values()) if text.strip()]
    for file in (file.resolve() for file in files if hidden and file.resolve().is_relative_to(repo.top)):
        name = file.relative_to(repo.top).as_posix()
        content = (repo.file(base, name) or b"").decode(errors="replace").replace("\r\n", "\n")
        if content in hidden or (file.suffix in _SUITES and task.id in content):
            yield name


def _swe_bench(path: Path) -> Iterator[tuple[str, Task]]:
    def names(given: str | list[str]) -> list[str]:
        return msgspec.json.decode(given, type=list[str]) if isinstance(given, str) else given

    with path.open("rb") as lines:
        for number, line in ((n, line) for n, line in enumerate(lines, 1) if line.strip()):
            try:
                one = msgspec.json.decode(line.removeprefix(b"\xef\xbb\xbf"), type=_Instance)
                must_fix, must_keep = names(one.FAIL_TO_PASS), names(one.PASS_TO_PASS)
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                raise UserError(f"{path}:{number}: not a SWE-bench instance: {error}. Correct it.") from error
            if not must_fix:
                raise UserError(f"{path}:{number}: FAIL_TO_PASS is empty. Remove this instance.")
            is_short = re.fullmatch(r"\w[\w.-]*/[\w.-]+", one.repo) and not (path.parent / one.repo).is_dir()
            repo = f"https://github.com/{one.repo}.git" if is_short else one.repo
            task = Task(one.instance_id, one.problem_statement, must_fix, must_keep, repo, one.base_commit)
            yield f"{path}:{number}", replace(task, test_patch=one.test_patch)
