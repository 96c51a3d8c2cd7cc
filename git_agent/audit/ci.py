"""The CI jobs that `init --ci` writes. Each installs the verifier from a pinned commit of its repository."""

import json
import re
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

from git_agent.errors import UserError
from git_agent.store.git import Git
from git_agent.store.repo import Repo

FILES = {
    "github": ".github/workflows/git-agent.yml",
    "gitlab": ".gitlab/git-agent.yml",
    "gitea": ".gitea/workflows/git-agent.yml",
}
_ADVICE = {
    "github": "Once the job is on the default branch, make `evidence` a required status check.",
    "gitlab": f"Add `include: {FILES['gitlab']}` to .gitlab-ci.yml. A merge request can edit both files, so "
    "for a gate that it cannot change, keep the job in another project.",
    "gitea": "Once the job is on the default branch, make `evidence` a required status check.",
}
_SOURCE = re.compile(r"(https://[\w.-]+(?::\d+)?/[\w./~-]+?)(?:\.git)?/?@([0-9a-f]{40}|[0-9a-f]{64})")
_FORM = "https://HOST/OWNER/git-agent@COMMIT"
_VARIABLE = "GIT_AGENT_VERIFIER"
_GITHUB = "https://github.com/"
_PACKAGE = Path(__file__).parents[1]


class Job(NamedTuple):
    path: str
    text: str
    advice: str


def job(repo: Repo, forge: str, verifier: str | None) -> Job:
    forge = _forge(repo) if forge == "auto" else forge
    if not (source := _SOURCE.fullmatch(verifier or _installed_from())):
        if verifier:
            raise UserError(f"--verifier takes {_FORM}, with the commit's full id.")
        # No address can be guessed safely, so the job fails until someone gives one.
        variable = f"${{{_VARIABLE}:?}}" if forge == "gitlab" else f"${{{{ vars.{_VARIABLE} }}}}"
        advice = f"Set the CI variable {_VARIABLE} to where git agent is installed from: {_FORM}."
        return Job(FILES[forge], _text(forge).replace("URL@COMMIT", variable), f"{advice} {_ADVICE[forge]}")
    url, commit = source.groups()
    text = _text(forge).replace("URL@COMMIT", f"{url}@{commit}")
    if forge == "github" and url.startswith(_GITHUB):
        text = _text("action").replace("OWNER/git-agent@COMMIT", f"{url.removeprefix(_GITHUB)}@{commit}")
    return Job(FILES[forge], text, _ADVICE[forge])


def _text(name: str) -> str:
    """Without the action, which must be on GitHub, GitHub and Gitea take the same steps."""
    file = "steps" if name in ("github", "gitea") else name
    return (_PACKAGE / f"audit/jobs/{file}.yml").read_text(encoding="utf-8")


def _forge(repo: Repo) -> str:
    signs = {"gitlab": ".gitlab-ci.yml", "gitea": ".gitea", "github": ".github"}
    url = re.sub("codeberg|forgejo", "gitea", repo.config.get("remote.origin.url", ""))
    named = [forge for forge in signs if forge in url]
    return next(
        iter(named + [forge for forge, sign in signs.items() if (repo.top / sign).exists()]), "github"
    )


def _installed_from() -> str:
    """Where this copy came from, as its installer recorded it (PEP 610) or as its checkout says."""
    origin = json.loads(distribution("git-agent").read_text("direct_url.json") or "{}")
    url, commit = origin.get("url", ""), origin.get("vcs_info", {}).get("commit_id")
    if not commit and (_PACKAGE.parent / ".git").exists():
        git = Git(_PACKAGE.parent)
        url, commit = git.maybe("remote", "get-url", "origin") or "", git.maybe("rev-parse", "origin/HEAD")
    return re.sub(r"^(?:ssh://)?git@([^:/]+)[:/]", r"https://\1/", f"{url}@{commit}")
