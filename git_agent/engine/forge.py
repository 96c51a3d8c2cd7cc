"""Issues and pull requests, through the user's own `gh` or `tea`. No agent ever runs these."""

import re
import shutil
import subprocess
from typing import NamedTuple

import msgspec

from git_agent.errors import RefusedError, UserError
from git_agent.evidence.events import Step
from git_agent.secrets import mask
from git_agent.store.git import GitError, ambient_env
from git_agent.store.repo import Repo
from git_agent.text import one_line
lazy from git_agent.engine.run import Run

_ISSUE = re.compile(
    r"https?://[^/\s]+/(?:\S+/)?(?P<slug>[\w.-]+/[\w.-]+)/issues/(?P<linked>\d+)"
    r"|(?:#|issue\s*#?|\A)(?P<number>\d+)(?![\w.]\w|\d)",
    re.IGNORECASE | re.ASCII,
)
_PULL_REQUEST = re.compile(r"https?://[^\s\x1b\x07]+/pulls?/\d+")
_PATIENCE = 120
# GitHub takes 65,536 characters, and Linux 128 KiB in one argument.
_MAX_BODY = 60_000


class _Comment(msgspec.Struct):
    body: str = ""


class _Issue(msgspec.Struct):
    title: str
    body: str = ""
    comments: list[_Comment] | None = None


class Issue(NamedTuple):
    title: str
    text: str


class Forge:
    """The site behind the remote that a branch is pushed to."""

    def __init__(self, repo: Repo, target: str) -> None:
        self.repo, self.branch = repo, target.removeprefix("refs/heads/")
        remotes = [key[7:-4] for key in repo.config if re.fullmatch(r"remote\..+\.url", key)]
        liked = [repo.config.get(f"branch.{self.branch}.remote"), "origin", *remotes]
        self.remote = next((name for name in liked if name and name in remotes), "")
        if not self.remote:
            raise UserError("This repository has no remote. Add one with `git remote add origin URL`.")
        is_github = re.search(r"github[^/:]*[/:]|\.ghe\.com", repo.config[f"remote.{self.remote}.url"])
        programs = ["gh"] if is_github else ["tea", "gh"]
        self.program = next(filter(shutil.which, programs), "")
        if not self.program:
            names = " or ".join(f"`{name}`" for name in programs)
            raise UserError(f"Issues and pull requests need {names} on PATH. Install it and log in.")

    def issue(self, task: str) -> Issue:
        if not (found := _ISSUE.search(task)):
            raise UserError('The task names no issue. Give its number or URL, as in `git agent run "#12"`.')
        number = found["linked"] or found["number"]
        if self.program == "gh":
            said = self._ask(
                "issue", "view", found[0] if found["slug"] else number, "--json=title,body,comments"
            )
        else:
            other = [f"--repo={found['slug']}"] if found["slug"] else []
            said = self._ask(
                "issues", f"--remote={self.remote}", *other, "--comments", "--output=json", number
            )
        try:
            issue = msgspec.json.decode(said, type=_Issue)
        except msgspec.DecodeError:
            # Before 0.12, tea prints an issue as text whatever is asked for.
            return Issue("", said)
        comments = (f"Comment:\n{comment.body}" for comment in issue.comments or ())
        return Issue(issue.title, "\n\n".join([issue.title, issue.body, *comments]))

    def propose(self, head: str, title: str, body: str) -> str:
        """Open the pull request, or find the one that the branch has, and return its address."""
        options = [f"--head={head}", f"--title={title}", *([f"--base={self.branch}"] if self.branch else [])]
        try:
            if self.program == "gh":
                said = self._ask("pr", "create", *options, "--body-file=-", stdin=body)
            else:
                said = self._ask(
                    "pulls", "create", f"--remote={self.remote}", *options, f"--description={body}"
                )
        except UserError as error:
            if "already exists" not in str(error):
                raise
            said = str(error) if self.program == "gh" else self._open_with_tea(head)
        # The body, which tea prints too, comes before the address.
        return next(reversed(_PULL_REQUEST.findall(said)), "") or f"the pull request from {head}"

    def _open_with_tea(self, head: str) -> str:
        rows = self._ask("pulls", "list", f"--remote={self.remote}", "--fields=head,url", "--output=tsv")
        return "\n".join(row for row in rows.splitlines() if head in row)

    def _ask(self, *args: str, stdin: str = "") -> str:
        name = f"`{self.program} {args[0]}`"
        try:
            done = subprocess.run(
                [self.program, *args],
                cwd=self.repo.top,
                env={**ambient_env(), "NO_COLOR": "1", "GH_PROMPT_DISABLED": "1", "GH_FORCE_TTY": ""},
                input=stdin,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_PATIENCE,
                start_new_session=True,
                check=False,
            )
        except subprocess.TimeoutExpired as error:
            raise UserError(f"{name} gave no answer in {_PATIENCE} seconds. Try again.") from error
        if done.returncode:
            said = one_line(mask(done.stderr or done.stdout), 600).rstrip(".")
            raise UserError(
                f"{name} failed: {said} - check that `{self.program}` works here and is logged in."
            )
        return done.stdout


def open_pull_request(run: Run, report: str) -> str:
    """Push the run's branch and open its pull request. After a failure it is safe to do again."""
    repo, start, head = run.repo, run.start, f"agent/{run.id}"
    try:
        forge = Forge(repo, start.target)
        theirs = f"{forge.remote}/{forge.branch or 'HEAD'}"
        if (tip := repo.resolve(f"refs/remotes/{theirs}")) and not repo.is_ancestor(start.base, tip):
            raise UserError(
                f"'{theirs}' lacks {start.base[:12]}, where this run began, so the pull request would "
                "publish commits that you were not shown. Push those first, or fetch."
            )
        if not tip and repo.refs(f"refs/remotes/{forge.remote}/") and forge.branch:
            raise UserError(f"There is no '{theirs}' for the pull request to go to. Push that branch first.")
        _push(run, forge.remote)
        issue = _ISSUE.search(start.task) if start.workflow.input == "issue" else None
        closes = f"Closes {issue[0] if issue['slug'] else '#' + issue['number']}\n\n" if issue else ""
        body = (closes + report).encode(errors="replace")[:_MAX_BODY].decode(errors="ignore")
        return forge.propose(head, one_line(mask(start.task.partition("\n")[0]), 120), body)
    except UserError as error:
        cause = mask(str(error)) if isinstance(error, GitError) else error
        raise RefusedError(f"No pull request was opened, and the run still waits. {cause}") from error


def _push(run: Run, remote: str) -> None:
    options = ["--no-follow-tags", "--recurse-submodules=no"]
    # After a rollback the branch is replaced, but only while it holds nothing except this run's own steps.
    pushed = run.repo.resolve(f"refs/remotes/{remote}/agent/{run.id}")
    if pushed and any(isinstance(event, Step) and event.commit == pushed for event in run.state.events):
        options.append(f"--force-with-lease={run.branch}:{pushed}")
    run.repo.git("push", "-q", *options, "--", remote, f"{run.state.now.head}:{run.branch}")
