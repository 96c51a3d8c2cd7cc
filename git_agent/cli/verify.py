import re
from pathlib import Path
from typing import Any

import click

from git_agent.audit import seals
from git_agent.audit.problem import Problem
from git_agent.audit.remote import Remote, default_name
from git_agent.audit.scratch import scratch
from git_agent.audit.sources import Sources
from git_agent.audit.trust import trusted
from git_agent.audit.verify import examine_anywhere
from git_agent.cli import completion, output
from git_agent.engine import home, runs
from git_agent.errors import UserError
from git_agent.evidence import chain, signers
from git_agent.evidence.journal import RUNS
from git_agent.text import count
lazy from git_agent.audit import gate
lazy from git_agent.audit.covered import entries, sentence
lazy from git_agent.audit.report import literal
lazy from git_agent.audit.rerun import rerun_range, rerun_run

Result = tuple[list[Problem], dict[str, Any], list[str]]
"""What is wrong, more fields for the JSON, and what holds."""


def _moment(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    try:
        return signers.moment(text) if text else None
    except ValueError:
        raise click.BadParameter("write it as YYYYMMDD[HHMM[SS]], with Z after it for UTC.") from None


@click.command("verify")
@click.argument("name", metavar="[RUN|BASE..HEAD]", required=False, shell_complete=completion.run_ids)
@click.option("--signers", "file", type=click.Path(path_type=Path), metavar="FILE", help="Trust these keys.")
@click.option("--rerun", is_flag=True, help="Also run the checks again, here.")
@click.option(
    "--remote",
    "remote_name",
    metavar="REMOTE",
    shell_complete=completion.remotes,
    help="Where to ask for missing evidence.",
)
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
        check = _range if name and ".." in name else _run
        problems, fields, rows = check(here, Sources(view, remote), name, file, at, rerun)
    if as_json:
        output.json({"ok": not problems, "problems": [problem._asdict() for problem in problems], **fields})
    elif as_markdown:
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
        problems = rerun_run(here.repo, state)
    names = [trust.name(key) for key in seals.keys(record)]
    fields = {"run": id, "verdict": state and state.verdict, "signers": names, "rerun": rerun}
    if problems or not state:
        return problems, fields, []
    rows = [
        f"The signature, chain, steps, approvals and commits of run {id} hold.",
        f"It is {state.name}, with the verdict {state.verdict or 'none'}. Signed by {', '.join(names)}.",
    ]
    return (
        [],
        fields,
        rows + ["Run again here, the checks come out no worse."] * (rerun and bool(state.verdict)),
    )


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


def _range(
    here: home.Home, places: Sources, name: str | None, file: Path | None, at: float | None, rerun: bool
) -> Result:
    view, remote = places.repo, places.remote
    repo = here.checkout()
    # HEAD is the one of this worktree, and in a pre-receive hook only the view has the commits.
    base, head = gate.ends(view if repo.bare else repo, name or "", remote)
    outcome = gate.verify_range(view, base, head, remote, file, at)
    problems = outcome.problems
    if rerun and not problems:
        problems = rerun_range(here.repo, outcome)
    covered = [entry for cover in outcome.covers if not cover.problems for entry in entries(view, cover)]
    rows = list(map(sentence, covered))
    if not problems:
        span = f"{outcome.base[:12]}..{outcome.head[:12]}"
        covers = f"Evidence covers {count(outcome.commits, 'commit')} in {span}."
        rows.append(covers if outcome.commits else f"{span} holds no commits, so there is nothing to verify.")
        rows += ["Run again here, the checks come out no worse."] * (rerun and bool(covered))
    return problems, {"base": outcome.base, "head": outcome.head, "covered": covered, "rerun": rerun}, rows
