import re
from pathlib import Path
from typing import Any

import click

from git_agent.audit import gate, seals
from git_agent.audit.coverage import Cover
from git_agent.audit.deliveries import override
from git_agent.audit.problem import Problem
from git_agent.audit.remote import Remote, default_name
from git_agent.audit.scratch import scratch
from git_agent.audit.sources import Sources
from git_agent.audit.trust import trusted
from git_agent.audit.verify import examine_anywhere
from git_agent.cli import output
from git_agent.engine import home, runs
from git_agent.errors import UserError
from git_agent.evidence import chain, signers
from git_agent.evidence.journal import RUNS
from git_agent.store.repo import Repo
from git_agent.text import count, one_line

Result = tuple[list[Problem], dict[str, Any], list[str]]
"""What is wrong, more fields for the JSON, and what holds."""


def _moment(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    try:
        return signers.moment(text) if text else None
    except ValueError:
        raise click.BadParameter("write it as YYYYMMDD[HHMM[SS]], with Z after it for UTC.") from None


@click.command("verify")
@click.argument("name", metavar="[RUN|BASE..HEAD]", required=False)
@click.option("--signers", "file", type=click.Path(path_type=Path), metavar="FILE", help="Trust these keys.")
@click.option("--rerun", is_flag=True, help="Also run the checks again, here.")
@click.option("--remote", "remote_name", metavar="REMOTE", help="Where to ask for missing evidence.")
@click.option("--offline", is_flag=True, help="Ask no remote.")
@click.option("--at", callback=_moment, metavar="TIME", help="Judge keys' validity at this time, not now.")
@click.option("--markdown", "as_markdown", is_flag=True, help="Print a report for a job summary.")
@output.json_option
def command(
    name: str | None,
    file: Path | None,
    rerun: bool,
    remote_name: str | None,
    offline: bool,
    at: float | None,
    as_markdown: bool,
    as_json: bool,
) -> int:
    """Check a run's signed evidence, or that evidence covers a range of commits.

    \b
    git agent verify
    git agent verify origin/main..HEAD
    """
    if as_markdown and as_json:
        raise click.UsageError("Choose one of --json and --markdown.")
    here = home.locate()
    remote_name = remote_name or default_name(here.repo)
    remote = Remote(here.repo, remote_name) if remote_name and not offline else None
    with scratch(here.repo) as view:
        if name and ".." in name:
            repo = Repo.discover(home.worktree_folder(here.repo, here.run)) if here.run else here.repo
            # HEAD is the one of this worktree, and in a pre-receive hook only the view has the commits.
            base, head = gate.ends(view if repo.bare else repo, name, remote)
            outcome = gate.verify_range(view, base, head, remote, file, at)
            problems, fields, rows = _range(here.repo, view, outcome, rerun)
        else:
            problems, fields, rows = _run(here, Sources(view, remote), name, file, at, rerun)
    if as_json:
        output.json({"ok": not problems, "problems": [problem._asdict() for problem in problems], **fields})
    elif as_markdown:
        from git_agent.audit.report import literal

        output.line(f"## Evidence {'does not hold' if problems else 'holds'}\n")
        for row in [*(f"**{p.rule}**: {literal(p.message)}" for p in problems), *map(literal, rows)]:
            output.line(f"- {row}")
    else:
        for row in rows:
            output.line(output.word("ok"), row)
        for problem in problems:
            output.line(output.word("failed"), problem.message, output.style(f"[{problem.rule}]", dim=True))
    return int(bool(problems))


def _run(
    here: home.Home, places: Sources, name: str | None, file: Path | None, at: float | None, rerun: bool
) -> Result:
    id, trust = _resolve(here, places.remote, name), trusted(here.repo, file, at)
    record, state, problems = examine_anywhere(places, id, trust)
    if rerun and state and not problems:
        from git_agent.audit.rerun import rerun_run

        problems = rerun_run(here.repo, state)
    names = [trust.name(key) for key in seals.keys(record)]
    fields = {"run": id, "verdict": state and state.verdict, "signers": names, "rerun": rerun}
    if problems or not state:
        return problems, fields, []
    rows = [
        f"The signature, chain, steps, approvals and commits of run {id} hold.",
        f"It is {state.name}, with the verdict {state.verdict or 'none'}. Signed by {', '.join(names)}.",
    ]
    return [], fields, rows + ["Run again here, the checks agree."] * (rerun and bool(state.verdict))


def _resolve(here: home.Home, remote: Remote | None, name: str | None) -> str:
    """A run of this clone, or else one of the remote's."""
    try:
        return runs.resolve(here, name)
    except UserError:
        ours = runs.matching(here.repo, name or "")
        pattern = re.compile(f"{RUNS}({chain.ID})")
        ids = [
            found[1]
            for ref in (remote.refs if remote and not ours else ())
            if (found := pattern.fullmatch(ref))
        ]
        ids = [id for id in ids if name is None or runs.has_prefix(id, name.removeprefix("agent/"))]
        if len(ids) != 1:
            raise
        return ids[0]


def _range(repo: Repo, view: Repo, outcome: gate.Outcome, rerun: bool) -> Result:
    problems = outcome.problems
    if rerun and not problems:
        from git_agent.audit.rerun import rerun_range

        problems = rerun_range(repo, outcome)
    covered = [entry for cover in outcome.covers if not cover.problems for entry in _entries(view, cover)]
    rows = list(map(_row, covered))
    if not problems:
        span = f"{outcome.base[:12]}..{outcome.head[:12]}"
        rows.append(f"Evidence covers {count(outcome.commits, 'commit')} in {span}.")
        rows += ["Run again here, the checks agree."] * (rerun and bool(covered))
    return problems, {"base": outcome.base, "head": outcome.head, "covered": covered, "rerun": rerun}, rows


def _entries(repo: Repo, cover: Cover) -> list[dict[str, Any]]:
    if cover.exempt:
        return [{"commit": cover.commit, "by": "exempt", "signer": cover.exempt}]
    entries, tree = [], repo.tree_of(cover.builds_on[0])
    for one in cover.deliveries:
        same_base = tree == repo.tree_of(one.base)
        tree = repo.tree_of(one.head) if same_base else ""
        entries.append(
            {
                "commit": cover.commit,
                "by": one.kind,
                "run": one.run,
                "task": one_line(one.state.start.task, 70),
                "verdict": None if one.kind == "revert" else one.state.verdict,
                "override": (one.kind != "revert" and override(one.state)) or None,
                "same_base": same_base,
            }
        )
    return entries


def _row(entry: dict[str, Any]) -> str:
    commit = entry["commit"][:12]
    if entry["by"] == "exempt":
        return f"{commit} is signed by {entry['signer']}, who is exempt."
    if entry["by"] == "revert":
        return f"{commit} is the rollback of run {entry['run']}."
    row = f"{commit} is {entry['by']} {entry['run']}, {entry['verdict']}: {entry['task']}"
    row += f" (overridden: {one_line(entry['override'])})" if entry["override"] else ""
    return row + " (the same change on another base, where its checks did not run)" * (not entry["same_base"])
