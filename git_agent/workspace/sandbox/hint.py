"""Telling the user how to open what the sandbox refused."""

import re

from git_agent.config import config_home
from git_agent.text import one_line

_READ_ONLY = re.compile(r"read-only file system|\bEROFS\b", re.IGNORECASE)
_DENIED = re.compile(r"Permission denied|Operation not permitted|: permission denied$|\bEACCES\b|\bEPERM\b")
_PATH = re.compile(r"""['"‘`](/[^'"’`]+)['"’`]|(?<![\w./])(/[^\s:'",]+)""")  # noqa: RUF001
_NO_LOGIN = re.compile(
    r"Permission denied \(publickey|could not read Username|authentication agent|gh auth login"
)


def refusal_hint(output: str) -> str:
    """One sentence on how to open what the output shows was refused, or nothing."""
    config = config_home() / "config.yaml"
    for whole in reversed(output.splitlines()):
        line = whole[:2000]
        if _NO_LOGIN.search(line):
            return (
                "The sandbox withholds SSH keys and forge tokens; to share one, "
                f"list it under `sandbox.readable` or `sandbox.env` in {config}."
            )
        paths = [quoted or bare for quoted, bare in _PATH.findall(line)]
        path = one_line(paths[-1]) if paths else "the path"
        if _READ_ONLY.search(line):
            return (
                f"The sandbox refused a write; to allow it, list {path} under `sandbox.writable` in {config}."
            )
        if _DENIED.search(line):
            return (
                f"The sandbox may have refused {path}; to allow it, "
                f"list it under `sandbox.writable` or `sandbox.readable` in {config}."
            )
    return ""


def withheld_hint(output: str, variables: list[str]) -> str:
    """A line on how to pass the withheld variables that the output names, or nothing."""
    if not (named := ", ".join(name for name in variables if name in output)):
        return ""
    config = config_home() / "config.yaml"
    return f"\nThe sandbox withholds {named} here; to share it, list it under `sandbox.env` in {config}.\n"
