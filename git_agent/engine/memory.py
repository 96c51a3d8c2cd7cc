"""Project memory: Markdown files in the user's checkout, which roles may propose and only people add."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec import field

from git_agent.config import Settings
from git_agent.errors import RefusedError, UserError, suggestion
from git_agent.evidence.chain import digest
from git_agent.evidence.events import Step
from git_agent.secrets import mask
from git_agent.store.repo import Repo
from git_agent.workflow.template import readable
from git_agent.yamlfile import Document, read_text
lazy from git_agent.engine import runs
lazy from git_agent.engine.run import Run

FOLDER = ".git-agent/memory"
BUDGET = 12_000
"""Characters of memory in one run."""

_HEADER = re.compile(r"--- *\n(.*?\n)??--- *(?:\n|\Z)", re.DOTALL)
_TERMS = re.compile(r"[a-z0-9]{3,}|(?=([\u4e00-\u9fff]{2}))")


class Header(Settings, frozen=True, forbid_unknown_fields=False):
    run: str = ""
    """The run that proposed it."""
    roles: str | list[str] = field(default_factory=list)
    """The only roles that are told it."""


class Entry(NamedTuple):
    id: str
    text: str
    run: str
    roles: list[str]


class Proposal(NamedTuple):
    id: str
    text: str
    run: str
    role: str


def parse(id: str, content: str) -> Entry:
    found = _HEADER.match(content)
    header = Document(f"\n{found[1] or ''}", f"{FOLDER}/{id}.md").convert(Header) if found else Header()
    roles = [header.roles] if isinstance(header.roles, str) else header.roles
    return Entry(id, content[found.end() if found else 0 :].strip(), header.run, roles)


def _files(repo: Repo) -> dict[str, Path]:
    folder = repo.top / FOLDER
    # A link in a cloned repository must not hand the user's other files to an agent.
    inside = (p for p in sorted(folder.rglob("*.md")) if p.resolve().is_relative_to(repo.top.resolve()))
    return {p.relative_to(folder).as_posix().removesuffix(".md"): p for p in inside if p.is_file()}


def entries(repo: Repo) -> list[Entry]:
    return [parse(id, read_text(path)) for id, path in _files(repo).items()]


class Memory:
    """The entries as runs pin them."""

    def __init__(self, repo: Repo) -> None:
        self._contents = {id: mask(read_text(path)) for id, path in _files(repo).items()}
        self._texts = {id: parse(id, content).text for id, content in self._contents.items()}
        self._terms = {id: _terms(f"{id} {text}") for id, text in self._texts.items()}

    def relevant(self, task: str) -> tuple[dict[str, str], list[str]]:
        """The files for this task, and the ids left out: those that share the fewest words with it."""
        contents, wanted, room, kept = self._contents, _terms(task), BUDGET, set()
        for id in sorted(contents, key=lambda id: -len(wanted & self._terms[id])):
            if (size := len(self._texts[id])) <= room:
                room -= size
                kept.add(id)
        return {id: contents[id] for id in contents if id in kept}, [id for id in contents if id not in kept]


def _terms(text: str) -> set[str]:
    return {found[0] or found[1] for found in _TERMS.finditer(text.lower())}


def for_role(pinned: Mapping[str, str], role: str) -> list[str]:
    every = (parse(id, content) for id, content in pinned.items())
    return [entry.text for entry in every if not entry.roles or role in entry.roles]


def proposed(step: Step) -> Iterator[str]:
    value = None if step.offences else step.output.get("memory")
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, str | dict) and (text := readable(item).strip()):
            yield text


def proposals(repo: Repo) -> list[Proposal]:
    """What roles have proposed in the steps now in force, and memory does not hold."""
    known = entries(repo)
    found: dict[str, Proposal] = {}
    # Oldest first: a fork repeats its parent's steps.
    for summary in reversed(runs.summaries(repo)):
        for step in (
            Run(repo, summary.id).state.now.accepted() if summary.workflow and summary.proposes else ()
        ):
            for text in proposed(step):
                id = _id(text)
                if not any(entry.text == text or entry.id.endswith(id) for entry in known):
                    found.setdefault(id, Proposal(id, text, summary.id, step.role))
    return list(found.values())


def _id(text: str) -> str:
    return digest(text.encode(errors="replace"))[:8]


def add(repo: Repo, text: str, roles: list[str], run: str = "") -> Entry:
    _only_people(repo)
    if not (text := text.replace("\r\n", "\n").strip()) or len(text) > BUDGET:
        raise UserError(f"An entry needs between 1 and {BUDGET:,} characters. State one lasting fact.")
    id = "-".join([*re.findall(r"[a-z0-9]{1,20}", text.lower())[:4], _id(text)])
    header = [f"{key}: {json.dumps(value)}\n" for key, value in (("run", run), ("roles", roles)) if value]
    content = f"---\n{''.join(header)}---\n{text}\n" if header or text.startswith("---") else f"{text}\n"
    path = repo.top / FOLDER / f"{id}.md"
    if not path.resolve().is_relative_to(repo.top.resolve()):
        raise UserError(f"{FOLDER} leads outside the checkout. Make it an ordinary folder.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content, encoding="utf-8", errors="replace")
    return parse(id, content)


def promote(repo: Repo, name: str, roles: list[str]) -> Entry:
    _only_people(repo)
    known = {proposal.id: proposal for proposal in proposals(repo)}
    proposal = known[_one(name, list(known), "proposal")]
    return add(repo, proposal.text, roles, proposal.run)


def remove(repo: Repo, name: str) -> str:
    _only_people(repo)
    files = _files(repo)
    id = _one(name.removesuffix(".md"), list(files), "entry")
    files[id].unlink()
    return id


def _one(name: str, ids: list[str], what: str) -> str:
    found = [name] if name in ids else [id for id in ids if id.startswith(name) or id.endswith(f"-{name}")]
    if len(found) > 1:
        raise UserError(f"'{name}' matches several: {', '.join(found)}. Type more of the id.")
    if not (name and found):
        raise UserError(f"There is no {what} '{name}'. {suggestion(name, ids)}")
    return found[0]


def _only_people(repo: Repo) -> None:
    # The sandbox and the scope check are what stop an agent; this tells it what to do instead.
    if "GIT_AGENT_ROLE" in os.environ:
        raise RefusedError("Only a person changes memory. Propose an entry as `memory` in your reply.")
    if repo.bare:
        raise UserError("Memory lives in a checkout. Go to the repository's working tree.")
