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
_PACKAGE = Path(__file__).parents[1]


class Job(NamedTuple):
    path: str
    text: str
    advice: str


def job(repo: Repo, forge: str, verifier: str | None) -> Job:
    forge = _forge(repo) if forge == "auto" else forge
    if not (source := _SOURCE.fullmatch(verifier or _installed_from())):
        raise UserError(
            "The job needs a repository of git agent and a full commit id to install the verifier from. "
            "Name them: `git agent init --ci --verifier https://HOST/OWNER/git-agent@COMMIT`."
        )
    url, commit = source.groups()
    # `uses` takes only repositories on GitHub, and Gitea's runners read the same syntax.
    is_action = forge == "github" and url.startswith("https://github.com/")
    name = "action" if is_action else "gitlab" if forge == "gitlab" else "steps"
    text = (_PACKAGE / f"audit/jobs/{name}.yml").read_text(encoding="utf-8")
    action = url.removeprefix("https://github.com/")
    text = text.replace("OWNER/git-agent@COMMIT", f"{action}@{commit}").replace(
        "URL@COMMIT", f"{url}@{commit}"
    )
    return Job(FILES[forge], text, _ADVICE[forge])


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
