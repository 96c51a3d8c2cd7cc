import json

import click

from git_agent.audit import ci
from git_agent.checks.detect import detect
from git_agent.cli import output
from git_agent.config import POLICY_FILE, SIGNERS_FILE, Command
from git_agent.engine import home
from git_agent.errors import UserError
from git_agent.evidence import chain, signers, signing
from git_agent.store.repo import Repo
from git_agent.yamlfile import read_text

_OPTIONS = """\
# setup: uv sync                 # prepares a fresh worktree
# held_out: [tests/acceptance/]  # run by the engine, hidden from roles that write source
# paths:
#   spec: [docs/rfc/]            # adds patterns to a path class
"""


@click.command("init")
@click.option(
    "--ci",
    "forge",
    type=click.Choice(["auto", *ci.FILES]),
    is_flag=False,
    flag_value="auto",
    help="Also write a CI job that verifies each pull request.",
)
@click.option("--verifier", metavar="URL@COMMIT", help="The repository that the job installs git agent from.")
@output.json_option
def command(forge: str | None, verifier: str | None, as_json: bool) -> None:
    """Write this repository's policy, and trust your signing key. Optional.

    \b
    git agent init
    git agent init --ci github
    """
    repo = home.locate().repo
    if repo.bare:
        raise UserError("This repository has no working tree to write the policy in. Go to a checkout.")
    if verifier and not forge:
        raise click.UsageError("--verifier belongs to --ci.")
    job = ci.job(repo, forge, verifier) if forge else None
    (repo.top / POLICY_FILE).parent.mkdir(exist_ok=True)
    written = [name for name, write in ((POLICY_FILE, _policy), (SIGNERS_FILE, _trust)) if write(repo)]
    if job and not (repo.top / job.path).exists():
        (repo.top / job.path).parent.mkdir(parents=True, exist_ok=True)
        (repo.top / job.path).write_text(job.text, encoding="utf-8")
        written.append(job.path)
        output.aside(job.advice)
    if as_json:
        output.json({"written": written, "key": signing.public_key()})
    elif written:
        output.line(f"Wrote {' and '.join(written)}. Commit that to share it with your team and CI.")
    else:
        output.line("The policy is there and your key is trusted. Nothing was changed.")


def _policy(repo: Repo) -> bool:
    if (path := repo.top / POLICY_FILE).exists():
        return False
    files = [
        name
        for name in repo.git.fields("ls-files", "-co", "--exclude-standard", "-z")
        if (repo.top / name).is_file()
    ]
    found = detect(files, lambda name: (repo.top / name).read_bytes())
    is_plain = len(found) == 1 and found[0] == Command(found[0].run)
    test = json.dumps(found[0].run) if is_plain else chain.canonical(found).decode()
    checks = (
        f"checks:\n  test: {test}\n"
        if found
        else "# checks:\n#   test: make test               # none was detected\n"
    )
    path.write_text(checks + _OPTIONS, encoding="utf-8")
    return True


def _trust(repo: Repo) -> bool:
    path, key = repo.top / SIGNERS_FILE, signing.public_key()
    present = read_text(path) if path.exists() else ""
    if key in signers.keys(present):
        return False
    address = "".join(repo.user.rpartition("<")[2].removesuffix(">").split()) or "git-agent"
    path.write_text(
        present + "\n" * (present[-1:] not in ("", "\n")) + signers.entry(address, key), encoding="utf-8"
    )
    return True
