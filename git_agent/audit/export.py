"""A run for other tools: a signed in-toto attestation, and a git bundle."""

import base64
import os
import shutil
from pathlib import Path
from typing import Any

import msgspec

from git_agent.audit import seals
from git_agent.audit.view import finding_json, step_json
from git_agent.engine.run import BRANCHES
from git_agent.errors import UserError
from git_agent.evidence import chain, index, notes, signing
from git_agent.evidence.journal import RUNS
from git_agent.evidence.private import PRIVATE
from git_agent.evidence.record import Record
from git_agent.state.run import State
from git_agent.store.repo import Repo

PAYLOAD_TYPE = "application/vnd.in-toto+json"
PREDICATE_TYPE = "urn:git-agent:run:1"


def attestation(record: Record, state: State) -> dict[str, Any]:
    """An in-toto Statement v1 in a DSSE envelope, signed with the user's key."""
    start, now = state.start, state.now
    subjects = [(f"agent/{record.run}", now.head, now.tree)]
    subjects += [(now.merged.target, now.merged.commit, now.merged.tree)] if now.merged else []
    payload = chain.canonical(
        {
            "_type": "https://in-toto.io/Statement/v1",
            "subject": [{"name": n, "digest": {"gitCommit": c, "gitTree": t}} for n, c, t in subjects],
            "predicateType": PREDICATE_TYPE,
            "predicate": {
                "run": record.run,
                "task": start.task,
                "workflow": start.workflow.name,
                "base": {"gitCommit": start.base, "gitTree": start.base_tree},
                "state": state.name,
                "verdict": state.verdict,
                "findings": list(map(finding_json, state.findings())),
                "steps": list(map(step_json, now.steps)),
                "approvals": msgspec.to_builtins(now.approvals),
                "signers": seals.keys(record),
                "record": notes.encode(record).decode(),
            },
        }
    )
    kind = PAYLOAD_TYPE.encode()
    signature = signing.sign_raw(b"DSSEv1 %d %s %d %s" % (len(kind), kind, len(payload), payload))
    return {
        "payloadType": PAYLOAD_TYPE,
        "payload": base64.b64encode(payload).decode(),
        "signatures": [
            {"keyid": signing.fingerprint(signing.public_key()), "sig": base64.b64encode(signature).decode()}
        ],
    }


def bundle(view: Repo, record: Record, state: State, path: Path, *, transcripts: bool) -> None:
    """The run with the history that it builds on, and no other run's note.

    `git bundle` takes only refs that exist, so the header is written here (gitformat-bundle(5)).
    """
    run, head = record.run, state.now.accepted_code()[0]
    refs = {"HEAD": head, BRANCHES + run: head, **view.refs(RUNS + run, *[PRIVATE + run] * transcripts)}
    refs |= {move.ref: move.new for move in index.moves(view, state.start, state.now.head, state.events)}
    if (view.common / "shallow").exists():
        raise UserError("A bundle needs the whole history. Run `git fetch --unshallow` first.")
    if commits := state.delivered():
        tree = notes.added(view, "", [(commit, notes.encode(record)) for commit in commits])
        refs[notes.NOTES] = view.commit(tree, [], f"Evidence of run {run}")
    algorithm = view.objects.algorithm
    header = (
        ["# v2 git bundle"] if algorithm == "sha1" else ["# v3 git bundle", f"@object-format={algorithm}"]
    )
    with path.open("wb") as file, view.git.start(["pack-objects", "-q", "--revs", "--stdout"]) as process:
        assert process.stdin and process.stdout and process.stderr
        file.write("\n".join([*header, *(f"{id} {ref}" for ref, id in refs.items()), "", ""]).encode())
        process.stdin.write("\n".join([*refs.values(), ""]).encode())
        process.stdin.close()
        shutil.copyfileobj(process.stdout, file)
        error = os.fsdecode(process.stderr.read()).strip()
    if process.returncode:
        path.unlink()
        raise UserError(f"Cannot write the bundle: {error}")
