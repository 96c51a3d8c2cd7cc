"""Runs on the mock provider, from a list of what each role replies."""

import json

from tests.kit import reply


def turn(role, status="done", body="", write=None, run="", **fields):
    step = {"role": role, "output": reply(status, body, **fields), "write": write or {}}
    return step | ({"run": run} if run else {})


def script(user, *turns, names=("mock",)):
    """Define mock providers that play these turns."""
    (user.home / "script.yaml").write_text(json.dumps({"steps": turns}, ensure_ascii=False))
    user.configure(
        providers={name: {"kind": "mock", "script": str(user.home / "script.yaml")} for name in names}
    )


def play(user, workflow, *turns, task="Do it", options=()):
    """The workflow is a name, or YAML text."""
    if "\n" in workflow:
        (user.home / "workflow.yaml").write_text(workflow)
        workflow = user.home / "workflow.yaml"
    script(user, *turns)
    return user.agent("run", task, "-w", workflow, "--provider=mock", *options)


def prompts(user, run):
    """What each agent's step was told, in order, read straight from the run's refs."""
    from git_agent.engine.run import Run
    from git_agent.store.repo import Repo

    repo = Repo.discover(user.repo, env={})
    try:
        stored = Run(repo, run["id"])
        return [stored.private.text(step.prompt) for step in stored.state.now.steps if step.seat]
    finally:
        repo.objects.close()


def program(user, name, shell):
    """Put a shell script on the user's PATH."""
    (user.bin / name).write_text(f"#!/bin/sh\n{shell}\n")
    (user.bin / name).chmod(0o755)
