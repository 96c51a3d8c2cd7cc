"""Finding out whether runs can work here, and how to mend what would keep them from it."""

import re
import stat
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from git_agent.config import POLICY_FILE, SIGNERS_FILE, UserSettings, config_home, user_settings
from git_agent.engine import home
from git_agent.engine.start import checkout_policy
from git_agent.errors import UserError
from git_agent.evidence import signers, signing
from git_agent.hooks import install, limit
from git_agent.judge.tests import TEST
from git_agent.providers import registry
from git_agent.store.git import Git
from git_agent.store.repo import NotARepositoryError, Repo
from git_agent.workspace import sandbox
from git_agent.workspace.scratch import scratch_folder
from git_agent.yamlfile import read_text
lazy from git_agent.checks.bench import Bench
lazy from git_agent.checks.examine import Examiner

OLDEST_GIT = (2, 39)


class Result(NamedTuple):
    status: Literal["ok", "warning", "failed"]
    message: str
    remedy: str = ""


def diagnose() -> Iterator[tuple[str, Result]]:
    """Each part's name, with what was found. One part's failure hides no other's."""
    yield from _tried("git", _git)
    settings, repo = UserSettings(), None
    try:
        settings = user_settings()
    except UserError as error:
        yield "settings", Result("failed", str(error), "Correct that. The rest is checked with the defaults.")
    try:
        repo = home.locate().repo
    except NotARepositoryError:
        yield (
            "repository",
            Result("ok", "This folder is no repository, so its tests and hooks are not checked."),
        )
    except UserError as error:
        yield "repository", Result("failed", str(error))
    yield from _tried("key", partial(_key, repo))
    yield from _tried("sandbox", partial(_sandbox, settings))
    yield from _tried("providers", partial(_providers, settings))
    if repo and not repo.bare:
        yield from _tried("tests", partial(_tests, repo, settings))
        yield from _tried("hooks", partial(_hooks, repo))


def _tried(name: str, check: Callable[[], Iterator[Result]]) -> Iterator[tuple[str, Result]]:
    try:
        yield from ((name, result) for result in check())
    except (UserError, OSError) as error:
        yield name, Result("failed", str(error))


def _git() -> Iterator[Result]:
    said = Git(Path("/"))("version")
    if tuple(map(int, re.findall(r"\d+", said)[:2])) >= OLDEST_GIT:
        yield Result("ok", said)
    else:
        yield Result("failed", f"{said} is too old.", "Install git {}.{} or later.".format(*OLDEST_GIT))


def _key(repo: Repo | None) -> Iterator[Result]:
    signing.sign(b"doctor")
    key, path = signing.public_key(), signing.key_path()
    if path.exists() and path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        yield Result("failed", f"Other users have access to {path}.", "Run `chmod 600` on it.")
    elif repo and (listed := repo.top / SIGNERS_FILE).exists() and not _lists(listed, key):
        message = f"{SIGNERS_FILE} does not list your key, so your runs will not verify."
        yield Result("warning", message, "Run `git agent init`, and commit that file.")
    else:
        yield Result("ok", key)


def _lists(file: Path, key: str) -> bool:
    return any(signer.key == key for signer in signers.parse(read_text(file)))


def _sandbox(settings: UserSettings) -> Iterator[Result]:
    backend = sandbox.choose(settings.sandbox)
    remedy = "Install bubblewrap and allow it user namespaces, or use `sandbox.mode: container`."
    if settings.sandbox.mode != "auto":
        remedy = f"Set `sandbox.mode: auto` in {config_home() / 'config.yaml'}."
    if backend.airtight:
        yield Result("ok", backend.name)
    elif backend.name == "none":
        yield Result("warning", "There is none: agents can change your files and read your keys.", remedy)
    else:
        yield Result(
            "warning", f"{backend.name}, which leaves some changes to be detected afterwards.", remedy
        )


def _providers(settings: UserSettings) -> Iterator[Result]:
    default = settings.provider.partition(":")[0]
    names = list(dict.fromkeys(filter(None, [default, *registry.installed(settings), *settings.providers])))
    if not names:
        installs = " or ".join(f"`{registry.KINDS[name].install}`" for name in registry.CLIS[:2])
        message = "No agent CLI is on PATH. Only `check` and `demo` work without one."
        yield Result("warning", message, f"Install one with {installs}.")
    with ThreadPoolExecutor() as pool:
        for found in pool.map(partial(registry.status, settings=settings), names):
            name = f"{found.name} {found.version}".strip()
            if not found.installed:
                yield Result("failed", f"{name} cannot be used.", found.remedy)
            elif found.logged_in is False:
                yield Result("warning", f"{name} has no login or key.", found.remedy)
            else:
                yield Result("ok", f"{name}, logged in" if found.logged_in else name)


def _tests(repo: Repo, settings: UserSettings) -> Iterator[Result]:
    """Starts HEAD's tests as a run does, in a clean checkout in the sandbox."""
    policy, head = checkout_policy(repo), repo.require("HEAD")
    with scratch_folder() as folder, ExitStack() as stack:
        aside = repo.writing_to(folder / "objects")
        examiner = Examiner(Bench(aside, folder / "checks", head, policy, settings.sandbox))
        stack.callback(examiner.close)
        commands = examiner.commands(TEST, repo.tree_of(head))
        shown = ", ".join(f"`{command.run}`" for command in commands)
        if not commands:
            message = "No test command was found, so no verdict can be better than reviewable."
            yield Result("warning", message, f"Set `checks.test` in {POLICY_FILE}.")
        elif policy.shell.ask or all(command.when for command in commands):
            yield Result("ok", f"{shown} (not started)")
        elif doubt := examiner.warm_up(insist=True):
            yield Result("failed", doubt)
        else:
            yield Result("ok", f"{shown} can start.")


def _hooks(repo: Repo) -> Iterator[Result]:
    found, remedy = limit.read(limit.file_of(repo)), "Run `git agent hooks install`."
    if found and not limit.is_runnable(limit.file_of(repo)):
        message = "The scope was set by a git agent that is gone, so every commit is refused."
        yield Result("failed", message, f"Run `git agent hooks scope {found.name}`.")
    elif install.is_active(repo) or install.is_in_framework(repo):
        yield Result("ok", f"Installed, with the scope '{found.name}'." if found else "Installed; no scope.")
    elif found:
        yield Result("failed", f"The scope '{found.name}' is set, but no hook enforces it.", remedy)
    elif install.was_installed(repo):
        yield Result("warning", "They were installed, but git no longer runs them.", remedy)
    else:
        yield Result("ok", "Not installed. Runs have their own; `git agent hooks install` adds them here.")
