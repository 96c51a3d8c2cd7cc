"""Artifacts: content that is handed on by its id. A role's are kept with its run, a person's under a ref."""

import os
import re
import stat
from pathlib import Path

from git_agent.errors import UserError
from git_agent.evidence.chain import as_id, digest
from git_agent.store.repo import Move, Repo
from git_agent.workspace.files import remove
lazy from git_agent.engine.run import Run

FOLDER_VARIABLE = "GIT_AGENT_ARTIFACTS"
REFS = "refs/agent/artifacts/"
MAX_BYTES = 16 * 1024 * 1024
MAX_PER_STEP = 64

_FOLDER = "artifacts"


def short(key: str) -> str:
    """A digest's first 64 bits, in the form of a step's id."""
    return as_id(int(key[:16], 16))


def is_named(key: str, name: str) -> bool:
    """Whether the name is the digest's id, or at least eight digits of the digest itself."""
    is_digest = re.fullmatch("[0-9a-f]{64}", key)
    return bool(is_digest) and (
        short(key) == name.upper() or (len(name) >= 8 and key.startswith(name.lower()))
    )


def stage_folder() -> Path | None:
    """Inside a stage, where its artifacts are: the sandbox lets a role write to no repository."""
    return Path(os.environ[FOLDER_VARIABLE]) if os.environ.get(FOLDER_VARIABLE) else None


def put_in_stage(folder: Path, content: bytes) -> str:
    key, new = digest(content), folder / "new"
    if not (new / key).exists() and len(list(new.iterdir())) >= MAX_PER_STEP:
        raise UserError(f"A step can put {MAX_PER_STEP} artifacts. Put the rest together in one.")
    (new / key).write_bytes(content)
    return key


def get_in_stage(folder: Path, name: str) -> bytes:
    if found := next((path for path in folder.glob("*/*") if is_named(path.name, name)), None):
        return found.read_bytes()
    raise UserError(f"There is no artifact '{name}' in this run. A role can read only artifacts.")


def put(repo: Repo, content: bytes) -> str:
    repo.move([Move(REFS + (key := digest(content)), repo.objects.write(content))])
    return key


def loose(repo: Repo) -> dict[str, str]:
    """The blob of each artifact that a person put, by its digest."""
    return {ref.removeprefix(REFS): blob for ref, blob in repo.refs(REFS).items()}


def lend(run: Run, temp: Path, prompt: str) -> dict[str, str]:
    """Lay out the run's artifacts, and a person's that the prompt names. Returns the role's variables."""
    folder = temp / _FOLDER
    remove(folder)
    for name in ("given", "new"):
        (folder / name).mkdir(parents=True)
    now = run.state.now
    # An artifact could carry the author's account to its reviewer.
    reviewed = {now.workflow.roles[visit.role].reviews for visit in now.todo}
    given = {key: run.private.get(key) for s in now.steps if s.role not in reviewed for key in s.artifacts}
    if names := set(re.findall(r"(?<![0-9A-Za-z])(?:[0-9A-Z]{13}|[0-9a-f]{64})(?![0-9A-Za-z])", prompt)):
        for key, blob in loose(run.repo).items():
            if any(is_named(key, name) for name in names):
                given[key] = run.repo.objects.find(blob)
    for key, content in given.items():
        if content is not None and digest(content) == key:
            (folder / "given" / key).write_bytes(content)
    return {FOLDER_VARIABLE: str(folder)}


def collect(run: Run, temp: Path) -> list[str]:
    """Keep what the role put, once its processes have ended. It could leave anything in the folder."""
    new, keys = temp / _FOLDER / "new", []
    if (
        new.resolve() == temp.resolve() / _FOLDER / "new"
        and os.access(new, os.R_OK | os.X_OK)
        and new.is_dir()
    ):
        for path in sorted(new.iterdir())[:MAX_PER_STEP]:
            about = path.lstat()
            if stat.S_ISREG(about.st_mode) and about.st_size <= MAX_BYTES and os.access(path, os.R_OK):
                # Only content that the role knew can bear its own digest as a name.
                content = path.read_bytes()
                keys += [run.private.put(content)] if digest(content) == path.name else []
    remove(temp / _FOLDER)
    return keys
