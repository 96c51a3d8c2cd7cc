"""What the tests of the API, the service and the terminal UI share."""

import os
import shutil
import signal
from contextlib import contextmanager

import httpx

from tests.kit import append, reply, scripted

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = (
    "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"
)
MARKUP = '<img src=x onerror="window.hacked=1"><b>bold</b> [red]rich[/red] [@click=app.quit]x[/] \x1b[2J'
PLANNED = """\
name: planned
roles:
  planner: {writes: []}
  writer: {writes: [source]}
graph:
  $START: {new: {role: planner}}
  planner: {done: {role: writer}}
  writer: {done: {role: $END}}
"""
SEATS = ["planner=planner", "writer=writer"]


def with_agents(user):
    """A repository with the workflow `planned`, and an agent for each of its roles."""
    user.write({".git-agent/workflows/planned.yaml": PLANNED})
    planner = scripted("", reply(body=f"Add a sixth line. {MARKUP}"))
    writer = scripted(append("notes.txt", "six <i>x</i>"), reply(files_changed=["notes.txt"]))
    script = f"if [ $GIT_AGENT_ROLE = planner ]; then\n{planner['argv'][2]}else\n{writer['argv'][2]}fi"
    both = {"kind": "command", "argv": ["sh", "-c", script]}
    user.configure(providers={"planner": planner, "writer": writer, "both": both}, provider="both")
    return user.create()


def become(user, monkeypatch):
    """Give this process the user's environment, and nothing of the machine's."""
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in user.env.items():
        monkeypatch.setenv(name, value)


@contextmanager
def serving(user):
    """`git agent serve`, as an HTTP client that has its token, with `.link` and `.process` added."""
    with user.start("serve") as process:
        try:
            link = process.stdout.readline().strip()
            assert link, process.stderr.read()
            address, _, token = link.partition("/#token=")
            headers = {"authorization": f"Bearer {token}"}
            with httpx.Client(base_url=address, headers=headers, timeout=120, trust_env=False) as http:
                http.link, http.process = link, process
                yield http
        finally:
            process.send_signal(signal.SIGTERM)
            errors = process.communicate(timeout=60)[1]
        assert "Traceback" not in errors, errors[-3000:]
