"""The adapter in the docs, installed as another package would be."""

import re
from pathlib import Path

import pytest

from git_agent.config import ProviderSettings
from git_agent.providers.agent import ProviderError, Reply, Request, SessionLostError, create_agent

DOCS = Path(__file__).parents[2] / "docs/providers.md"
# Its first reply is invalid; only a resumed conversation gets the valid one.
ACME = """#!/bin/sh
cat > /dev/null
if [ "$1 $2" = "--resume 42" ]; then echo resumed > notes.txt; reply='---\\n$status: done\\n---'; fi
printf '{"id": "42", "text": "%s"}\\n' "$reply"
"""


def install(user, source):
    site = user.home / "site"
    (site / "acme-1.dist-info").mkdir(parents=True)
    (site / "acme-1.dist-info/METADATA").write_text("Name: acme\nVersion: 1\n")
    (site / "acme-1.dist-info/entry_points.txt").write_text(
        "[git_agent.providers]\nacme = acme_agent:agent\n"
    )
    (site / "acme_agent.py").write_text(source)
    user.env["PYTHONPATH"] = str(site)
    return user.create().run_args()


def test_the_documented_adapter_works_with_no_settings(user):
    (user.bin / "acme").write_text(ACME)
    (user.bin / "acme").chmod(0o755)
    run = user.agent(
        *install(user, re.search(r"```python\n(.*?)```", DOCS.read_text(), re.S)[1]), "--provider=acme"
    )

    assert [(step["provider"], step["status"]) for step in run["steps"]] == [("acme", "done")]
    assert user.sh(f"git show {run['head']}:notes.txt") == "resumed"


def test_a_plug_in_that_does_not_load_is_named(user):
    run = user.agent(*install(user, "import absent"), "--provider=acme")
    assert run["exit"] == 2
    assert "plug-in 'acme' does not load" in run["error"]


def asked(session="", **functions):
    request = Request("Go.", Path(), None, {}, False, 1, print, session=session)
    return create_agent(**functions)(ProviderSettings("acme", model="m")).ask(request)


def test_without_resume_there_is_no_conversation():
    assert asked(run=lambda request: Reply(request.model, session="1")) == Reply("m", model="m")
    with pytest.raises(SessionLostError):
        asked("1", run=lambda request: "Done.")


@pytest.mark.parametrize("run", [lambda request: 1 / 0, lambda request: None])
def test_a_fault_in_a_plug_in_makes_the_run_wait(run):
    with pytest.raises(ProviderError, match="plug-in 'acme'"):
        asked(run=run)
