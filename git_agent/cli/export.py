import json
from pathlib import Path

import click

from git_agent.audit import export
from git_agent.audit.scratch import scratch
from git_agent.audit.sources import Sources
from git_agent.audit.trust import trusted
from git_agent.audit.verify import examine
from git_agent.cli import output
from git_agent.engine import home, runs
from git_agent.errors import RefusedError

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("export")
@output.run_argument
@click.option("-o", "--output", "file", type=_FILE, metavar="FILE", help="Write the attestation there.")
@click.option("--bundle", type=_FILE, metavar="FILE", help="Write a git bundle, for an audit offline.")
@click.option("--transcripts", is_flag=True, help="Put prompts, replies and test output in the bundle too.")
@click.option("--signers", type=_FILE, metavar="FILE", help="Trust these keys.")
@output.json_option
def command(
    name: str | None,
    file: Path | None,
    bundle: Path | None,
    transcripts: bool,
    signers: Path | None,
    as_json: bool,
) -> None:
    """Write a run as a signed in-toto attestation, or as a git bundle.

    \b
    git agent export 7VQ4 -o run.intoto.json
    git agent export 7VQ4 --bundle run.bundle
    """
    if transcripts and not bundle:
        raise click.UsageError("--transcripts belongs to --bundle.")
    here = home.locate()
    id = runs.resolve(here, name)
    with scratch(here.repo) as view:
        record, state, problems = examine(Sources(view), id, trusted(here.repo, signers))
        if problems or not state:
            raise RefusedError(f"Run {id} does not verify, so it is not exported. {problems[0].message}")
        if bundle:
            export.bundle(view, record, state, bundle, transcripts=transcripts)
    if file:
        file.write_text(json.dumps(export.attestation(record, state)) + "\n", encoding="utf-8")
    written = [str(path) for path in (file, bundle) if path]
    if not written:
        output.json(export.attestation(record, state))
    elif as_json:
        output.json({"id": id, "written": written})
    else:
        output.line(f"Wrote run {id} to {' and '.join(written)}.")
