import json
import shutil

import pytest

from tests.kit import scripted


def findings(user):
    """The exit status, and the worst that was found for each part."""
    done = user.call(["git-agent", "doctor", "--json"])
    report = json.loads(done.stdout)
    ranked = sorted(report["checks"], key=lambda check: ["ok", "warning", "failed"].index(check["status"]))
    return done.returncode, {c["name"]: f"{c['status']}: {c['message']} {c['remedy']}" for c in ranked}


def test_a_sound_set_up(user):
    user.create().configure(providers={"mine": scripted()})
    before = user.sh("find .git -type f | sort")
    status, found = findings(user)
    assert (status, set(found)) == (0, {"git", "key", "sandbox", "providers", "tests", "hooks"})
    assert all(text.startswith("ok") for name, text in found.items() if name != "sandbox")
    assert user.sh("find .git -type f | sort; ls ~/.local/share/git-agent/scratch") == before


def test_each_fault_comes_with_its_remedy(user):
    user.create({".git-agent/config.yaml": "checks: {test: absent-runner}", ".git-agent/allowed_signers": ""})
    user.configure(provider="codex", sandbox={"mode": "none"})
    user.agent("hooks", "scope", "source")
    old = f'case "$*" in *version) echo git version 2.30.1;; *) exec {shutil.which("git")} "$@";; esac'
    (user.bin / "git").unlink()
    (user.bin / "git").write_text(f"#!/bin/sh\n{old}")
    (user.bin / "git").chmod(0o755)
    status, found = findings(user)
    assert status == 1
    for name, (start, remedy) in {
        "git": ("failed", "Install git 2.39"),
        "key": ("warning", "git agent init"),
        "sandbox": ("warning", "sandbox.mode: auto"),
        "providers": ("failed", "npm install"),
        "tests": ("failed", "checks.test"),
        "hooks": ("failed", "hooks install"),
    }.items():
        assert found[name].startswith(start)
        assert remedy in found[name]


@pytest.mark.parametrize("file", ["config.yaml", "signing_key"])
def test_a_broken_file_is_named_and_the_rest_is_checked_outside_a_repository(user, file):
    user.configure()
    (user.home / ".config/git-agent" / file).write_text("nonsense: 1")
    done = user.call(["git", "agent", "doctor"])
    assert done.returncode == 1
    assert all(words in done.stdout for words in (f"git-agent/{file}", "no repository", "No agent CLI"))
