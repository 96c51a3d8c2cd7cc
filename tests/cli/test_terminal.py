"""What a person at a terminal sees and is asked."""

import os
import pty
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from git_agent.cli import COMMANDS
from tests.kit import reply, scripted

GIT_COMPLETION = "/usr/share/bash-completion/completions/git"
SHARE = Path(__file__).parents[2] / "share"


def on_terminal(user, *args, keys=""):
    ours, theirs = pty.openpty()
    env = {"TERM": "xterm", "PAGER": "cat"} | user.env
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(["git", "agent", *args], cwd=user.repo, env=env, **streams):
        os.close(theirs)
        os.write(ours, keys.encode())
        shown = b""
        with suppress(OSError):  # how Linux ends a terminal's output
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    return shown.decode()


def plain(shown):
    return re.sub(r"\x1b\[[\d;?]*[A-Za-z]", "", shown)


def test_a_gate_shows_its_content_and_asks_and_so_does_merge(user):
    writer = scripted("sleep 0.3; echo six >> notes.txt", reply(body="I added a line."))
    shown = plain(on_terminal(user, *user.create().run_args(writer=writer), "--gate=write", keys="y\n"))
    assert "writer (writer) · 0 s" in shown
    before, _, after = shown.partition("Approve this write?")
    assert "I added a line." in before
    assert "+six" in before
    assert "git agent approve" in after

    assert "Nothing was merged" in on_terminal(user, "merge", keys="n\n")
    on_terminal(user, "merge", keys="y\n")
    assert user.agent("show")["state"] == "merged"


def test_colour_only_on_a_terminal_and_not_under_no_color(user):
    user.create().run(writer="touch new")
    assert "\x1b[" in on_terminal(user, "show")
    assert "\x1b" not in user.sh("git agent show")
    user.env["NO_COLOR"] = "1"
    assert "\x1b" not in on_terminal(user, "show") + on_terminal(user, "diff")


def test_long_output_goes_through_gits_pager(user):
    user.create().run(writer="seq 200000 > big")
    user.sh("git config core.pager 'head -1 | sed s/^/paged:/'")
    assert plain(on_terminal(user, "diff")).strip() == "paged:diff --git a/big b/big"
    assert "paged:" in on_terminal(user, "workflow", "show", "fix")
    assert "paged:" not in on_terminal(user, "list", "--json")


@pytest.mark.skipif(not Path(GIT_COMPLETION).exists(), reason="git's completion for bash is not installed")
def test_gits_completion_offers_commands_options_and_their_values(user):
    run = user.create().run("--steps=0", writer="")

    def offered(*words):
        script = f"""source {GIT_COMPLETION}; source {SHARE}/bash-completion/completions/git-agent
            COMP_WORDS=(git agent "$@"); COMP_CWORD=$(($# + 1))
            __git_wrap__git_main; echo ${{COMPREPLY[@]}}"""
        return user.call(["bash", "-c", script, "bash", *words]).stdout.split()

    assert offered("appr") == ["approve"]
    assert offered("merge", "--sq") == ["--squash"]
    assert offered("approve", "") == offered("show", "") == [run["id"]]
    assert offered("run", "-w", "qu") == offered("run", "--workflow=qu") == ["quick"]
    assert offered("run", "--provider", "wr") == offered("rollback", "--to", "") == ["writer"]
    user.sh("git remote add origin ../remote")
    assert offered("push", "") == ["origin"] and offered("check", "HEAD..ma") == ["HEAD..main"]
    user.agent("run", "Later", "-w", "design", "--provider", "writer", "--steps=0")
    assert offered("rollback", run["id"], "--to", "") == ["writer"] != offered("rollback", "--to", "")


def test_a_mistyped_command_gets_a_suggestion(user):
    result = user.agent("chekc")
    assert (result["exit"], "Did you mean 'check'?" in result["error"]) == (2, True)


def test_only_work_counts_as_uncommitted_and_not_caches(user):
    def warns():
        return "uncommitted" in user.call(["git", "agent", *user.run_args(writer=""), "--dry-run"]).stderr

    user.create().write({".venv/pyvenv.cfg": "", "node_modules/a/index.js": ""})
    user.sh("git agent init; git add .git-agent; git commit -qm Policy; git agent memory add Fact")
    assert not warns()
    user.write({"new.txt": ""})
    assert warns()


def test_a_closed_pipe_is_no_error_message_and_no_verdict(user):
    user.create().run(writer="seq 200000 > big")
    for command in ("diff", "show", "log --json", "why"):
        done = user.call(["bash", "-c", f"set -o pipefail; (sleep 0.1; git agent {command}) | true"])
        assert (done.returncode, done.stderr) == (141, "")


def test_help_and_the_man_page_list_every_command(user):
    listed = re.findall(r"^  (\w+)  +\S", user.sh("git agent -h"), re.MULTILINE)
    assert listed == [name for names in COMMANDS.values() for name in names]
    assert (
        re.findall(r"^\.TP\n\.B (\w+)$", (SHARE / "man/man1/git-agent.1").read_text(), re.MULTILINE) == listed
    )
