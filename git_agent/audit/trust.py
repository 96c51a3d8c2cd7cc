"""Which keys a verification trusts."""

from pathlib import Path

from git_agent.config import SIGNERS_FILE
from git_agent.evidence import signers, signing
from git_agent.store.repo import Repo
from git_agent.yamlfile import read_text


def trusted(repo: Repo, file: Path | None) -> set[str]:
    """The named file's keys, or the checkout's. A repository that names none trusts the user's own."""
    file = file or next((path for path in [repo.top / SIGNERS_FILE] if path.exists()), None)
    if file:
        return {signer.key for signer in signers.parse(read_text(file))}
    return {signing.public_key()} if signing.key_path().exists() else set()
