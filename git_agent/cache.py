"""Results that take long to derive. An entry may always be missing, and no agent can write one."""

import tempfile
from contextlib import suppress
from pathlib import Path

import msgspec

from git_agent.config import cache_home


def recall[T](name: str, kind: type[T]) -> T | None:
    try:
        return msgspec.json.decode((cache_home() / name).read_bytes(), type=kind)
    except OSError, msgspec.DecodeError:
        return None


def keep(name: str, value: object) -> None:
    with suppress(OSError, UnicodeEncodeError):
        entry, content = cache_home() / name, msgspec.json.encode(value)
        entry.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=entry.parent, delete=False) as draft:
            draft.write(content)
        Path(draft.name).replace(entry)
