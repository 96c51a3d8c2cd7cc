"""Secrets that a person typed for the agents. The record, which gets pushed, holds them masked."""

import json
from pathlib import Path

from msgspec.structs import replace

from git_agent.evidence.events import Approved, Denied, Event, Resumed, Started
lazy from git_agent.secrets import mask

_TYPED = {Started: "task", Resumed: "hint", Denied: "why", Approved: "override"}


def _pairs(folder: Path) -> dict[str, str]:
    path = folder / "unmasked.json"
    return json.loads(path.read_bytes()) if path.exists() else {}


def conceal(event: Event, folder: Path) -> Event:
    """The event with its typed text masked. The original stays in the run's folder, while that lasts."""
    if not (field := _TYPED.get(type(event))):
        return event

    typed: str = getattr(event, field)
    if (masked := mask(typed)) == typed:
        return event
    pairs = _pairs(folder) | {masked: typed}
    folder.mkdir(parents=True, exist_ok=True)
    (draft := folder / "unmasked.new").touch(0o600)
    draft.write_text(json.dumps(pairs))
    draft.replace(folder / "unmasked.json")
    return replace(event, **{field: masked})


def reveal(prompt: str, folder: Path) -> str:
    for masked, typed in _pairs(folder).items():
        prompt = prompt.replace(masked, typed)
    return prompt
