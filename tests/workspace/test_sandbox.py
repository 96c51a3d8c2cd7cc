import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import pytest

from git_agent.config import SandboxSettings, config_home, data_home
from git_agent.errors import UserError
from git_agent.workspace.sandbox import Access, Sandbox, bubblewrap, refusal_hint, seatbelt
from git_agent.workspace.sandbox.kernel import landlock_version
from git_agent.workspace.sandbox.layout import Layout
from tests.workspace import sandbox_kit

user = sandbox_kit.user
confined = pytest.mark.parametrize("mode", sandbox_kit.CONFINING)


@confined
def test_it_writes_only_where_it_may(user, mode):
    notes = user.write("notes.txt")
    sandbox = user.sandbox(mode, Access((user.home / "absent",), (user.home / "no",), (user.home / "nor",)))
    script = 'mkdir d; echo a >f; mv f d; echo t >"$TMPDIR/t"; touch "$XDG_CACHE_HOME/c"; cat ~/notes.txt'
    done = user.sh(sandbox, f"set -e; {script} 2>/dev/null")
    assert (done.code, done.output, sandbox.isolation) == (0, "original", mode)
    assert (sandbox.temp / "t").exists()
    for attempt in ("echo x >~/notes.txt", "rm ~/notes.txt", "touch ~/new", "ln ~/notes.txt l", "mkdir ../d"):
        done = user.sh(sandbox, attempt)
        assert done.code, attempt
    assert notes.read_text() == "original"
    assert "sandbox.writable" in refusal_hint(done.output)
    assert (user.sh(sandbox, "chmod 700 ~/notes.txt").code != 0) == sandbox.airtight


@confined
def test_the_engine_itself_stays_free(user, mode):
    user.sh(user.sandbox(mode), ":")
    assert user.write(".ssh/made-up").read_text() == "original"


@confined
def test_secrets_are_unreadable(user, mode):
    names = [
        ".ssh/id",
        ".gnupg/k",
        ".git-credentials",
        ".config/gh/hosts.yml",
        ".config/git-agent/signing_key",
    ]
    held_out = [user.write("project/held/t.py"), user.write("project/one.py")]
    secrets = [*map(user.write, names), *held_out]
    shown = [user.write("project/two.py"), user.write(".config/git-agent/agent.py"), user.write(".config/x")]
    sandbox = user.sandbox(mode, Access((), (user.home / "project",), (held_out[0].parent, held_out[1])))
    for path in secrets:
        assert user.sh(sandbox, f"cat {path} || cat /proc/{os.getpid()}/root{path}").code, path
    assert user.sh(sandbox, f"cat {' '.join(map(str, shown))}").output == "original" * 3


@confined
def test_a_key_made_during_the_run_is_hidden(user, mode):
    def make_key(line):
        seen.append(line)
        user.write(".config/git-agent/signing_key")
        (user.work / "made").touch()

    seen = []
    script = "echo up; until [ -e made ]; do sleep .01; done; cat ~/.config/git-agent/signing_key"
    assert user.sh(user.sandbox(mode), script, on_line=make_key).code == 1
    assert seen == ["up\n"]


@confined
def test_a_linked_key_is_hidden_whatever_the_settings_open(user, mode):
    key = user.write(".ssh/made-up")
    user.write(".ssh/known_hosts")
    config_home().mkdir(parents=True)
    (config_home() / "signing_key").symlink_to(key)
    sandbox = user.sandbox(mode, readable=["~/.ssh", str(key)], writable=["~"])
    assert user.sh(sandbox, "cat ~/.ssh/known_hosts").output == "original"
    assert user.sh(sandbox, f"cat {key}").code
    assert user.sh(sandbox, "echo x >~/.config/git-agent/config.yaml").code


def test_tokens_are_withheld_and_model_keys_stay(user, monkeypatch):
    withheld = ["GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITLAB_TOKEN", "SSH_AUTH_SOCK", "TMUX"]
    for name in [*withheld, "GIT_CONFIG_VALUE_0"]:
        monkeypatch.setenv(name, "withheld-value")
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", "http.https://example.com/.extraHeader")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
    done = user.sh(user.sandbox("none"), "env; git config --list")
    assert (done.code, "withheld-value" in done.output) == (0, False)
    assert "ANTHROPIC_API_KEY=made-up" in done.output
    assert user.sh(user.sandbox("none", env=["GH_TOKEN"]), "echo $GH_TOKEN").output == "withheld-value\n"


@confined
def test_readonly_wins_inside_the_work_folder(user, mode):
    kept, absent, link = user.work / "conf/kept", user.work / "conf/absent", user.work / "link"
    user.write(kept)
    elsewhere = user.write("elsewhere/kept", "the user's")
    link.symlink_to(elsewhere.parent)
    sandbox = user.sandbox(mode, Access(readonly=(kept, absent, link)))
    for attempt in (
        "echo x >conf/kept; touch conf/other new",
        "echo x >conf/absent",
        "rm link; mkdir link",
        "mv conf old && ln -s ~/elsewhere conf",
    ):
        user.sh(sandbox, attempt)
        assert (kept.read_text(), absent.exists(), link.readlink()) == ("original", False, elsewhere.parent)
    assert (user.work / "new").exists()
    assert elsewhere.read_text() == "the user's"
    assert "x\n" in [path.read_text() for path in data_home().glob("refused/*/*-absent")]


@confined
def test_the_user_can_change_their_protected_files_meanwhile(user, mode):
    settings, login = user.write(".cli/settings.json"), user.write(".cli/login")
    sandbox = user.sandbox(mode, Access((settings.parent,), (settings,)))
    script = "cd ~/.cli; mkdir lock && rmdir lock && echo new >login; echo up; echo x >settings.json"
    assert user.sh(sandbox, script, on_line=lambda _: settings.write_text("the user's")).code
    assert (settings.read_text(), login.read_text()) == ("the user's", "new\n")


def test_landlock_reports_a_protected_folder_that_was_swapped(user):
    hooks = user.write(".cli/hooks/a").parent
    with pytest.raises(UserError, match="moved or replaced"):
        user.sh(user.sandbox("landlock", Access((hooks.parent,), (hooks,))), "mv ~/.cli/hooks ~/.cli/old")


@confined
def test_a_planted_link_opens_nothing(user, mode):
    notes = user.write("private/notes")
    sandbox = user.sandbox(mode, Access((user.work / "later",)))
    assert user.sh(sandbox, "ln -s ~/private later").code == 0
    assert user.sh(sandbox, f"echo x >{notes}").code


@confined
def test_git_works_in_a_private_git_directory(user, mode):
    checkout, private = user.repository(), user.work.with_name("git")
    sandbox_kit.shell(f"git clone -q --shared --separate-git-dir {private} . {user.work}", checkout)
    sandbox = user.sandbox(mode, Access((private,), (checkout, checkout / ".git")))
    script = "echo b >>a.txt && git status -s && git diff -s && git add . && git commit -qm next"
    assert user.sh(sandbox, f"{script} && git log --format=%s").output == " M a.txt\nnext\nfirst\n"
    for attempt in ("git branch x", "git config a.b c", "touch .git/hooks/pre-commit", "rm -rf .git/objects"):
        assert user.sh(sandbox, f"cd {checkout} && {attempt}").code, attempt


@confined
@pytest.mark.parametrize("abstract", [False, True])
def test_the_users_sockets_are_out_of_reach(user, mode, abstract):
    if landlock_version() < (6 if abstract else 9 if mode == "landlock" else 0):
        pytest.skip("this kernel cannot close such sockets")
    address = f"\0{user.home}" if abstract else f"{user.home}/s"
    if len(address) > 100:
        pytest.skip("the temp folder's path is too long for a socket")
    connect = f"import socket; socket.socket(socket.AF_UNIX).connect({address!r})"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(address)
        server.listen()
        assert user.python(user.sandbox("none"), connect).code == 0
        assert "Error: [Errno" in user.python(user.sandbox(mode), connect).output
        assert abstract or user.python(user.sandbox(mode, writable=[address]), connect).code == 0


@confined
def test_the_network_and_its_own_sockets_work(user, mode):
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"""import socket, multiprocessing
socket.create_connection({server.getsockname()}); multiprocessing.Lock()
own = socket.socket(socket.AF_UNIX); own.bind('s'); own.listen()
socket.socket(socket.AF_UNIX).connect('s')"""
        done = user.python(user.sandbox(mode), code)
    assert (done.code, done.output) == (0, "")


@confined
def test_other_processes_and_terminals_are_out_of_reach(user, mode):
    sandbox = user.sandbox(mode)
    master, terminal = os.openpty()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        assert user.sh(sandbox, f"cat /proc/{other.pid}/environ").code
        assert user.sh(sandbox, f"kill -0 {other.pid}").code or landlock_version() < 6
        assert user.sh(sandbox, f"echo x >{os.ttyname(terminal)}").code
    os.close(master)
    os.close(terminal)


@confined
def test_root_keeps_only_its_rights_over_files(user, mode):
    status = user.sh(user.sandbox(mode), "cat /proc/self/status").output
    assert int(status.partition("CapPrm:")[2].split()[0], 16) & ~0b1011 == 0
    assert "NoNewPrivs:\t1" in status


def test_bubblewrap_mounts_the_kernels_settings_read_only_for_root(user):
    mounts = user.sh(user.sandbox("bubblewrap"), "cat /proc/self/mountinfo").output
    assert " /proc/sys ro," in mounts or os.geteuid() != 0


def test_a_socket_that_goes_away_at_the_start_fails_nothing(user, monkeypatch):
    sandbox = user.sandbox("bubblewrap")
    listings = iter([{f"{user.home}/gone"}, set()])
    monkeypatch.setattr(bubblewrap, "_sockets", lambda: next(listings))
    monkeypatch.setattr(bubblewrap, "_foreign", lambda path, layout: True)
    assert user.sh(sandbox, "echo ran").output == "ran\n"


def test_bubblewrap_has_a_private_tmp_and_a_short_tmpdir(user):
    name = f"/tmp/git-agent-test-{os.urandom(6).hex()}"
    sandbox = user.sandbox("bubblewrap", scratch=user.scratch / ("long" * 20))
    assert user.sh(sandbox, f"echo x >{name}").code == 0
    assert not Path(name).exists()
    assert user.python(sandbox, "from multiprocessing.connection import Listener; Listener()").code == 0


@confined
def test_a_script_elsewhere_in_tmp_runs(user, mode):
    with tempfile.TemporaryDirectory(prefix="a b ", dir="/tmp") as folder:
        Path(folder, "agent.sh").write_text("echo ran")
        done = user.sandbox(mode).run(["sh", f"{folder}/agent.sh"], cwd=user.work, timeout=60)
    assert done.output == "ran\n"


@confined
def test_caches_are_private_and_start_from_the_users(user, mode):
    crate = user.write(".cargo/registry/cache/index/a-1.0.0.crate")
    user.write(".cargo/registry/index/index/config.json")
    user.write("go/pkg/mod/cache/download/list")
    (user.work / "Cargo.toml").touch()
    sandbox = user.sandbox(mode)
    script = 'cd "$CARGO_HOME"/registry/cache/index; touch b.crate; cat a-*; echo x >a-1.0.0.crate'
    assert user.sh(sandbox, script).output.startswith("original")
    assert (crate.read_text(), os.listdir(crate.parent)) == ("original", [crate.name])  # noqa: PTH208
    assert user.sh(sandbox, "echo $GOPROXY").output.startswith(f"file://{user.home}/go/pkg/mod")


def test_auto_falls_back_and_an_explicit_mode_does_not(user):
    (user.bin / "bwrap").unlink(missing_ok=True)
    user.write(user.bin / "bwrap", "#!/bin/sh\necho 'bwrap: no namespaces' >&2; exit 1").chmod(0o755)
    expected = "seatbelt" if sys.platform == "darwin" else "landlock" if landlock_version() > 1 else "none"
    sandbox = user.sandbox("auto")
    assert (sandbox.isolation, sandbox.airtight) == (expected, False)
    for settings, cause in (
        (SandboxSettings("bubblewrap"), "no namespaces"),
        (SandboxSettings("container"), "sandbox.image"),
        (SandboxSettings("container", image="x"), "not on PATH"),
        (SandboxSettings("none", writable=["relative"]), "must begin with"),
    ):
        with pytest.raises(UserError, match=cause):
            Sandbox(settings, user.scratch, Access())


def test_a_path_never_becomes_part_of_the_seatbelt_profile():
    odd = '/w/a") (allow default'
    _, _, profile, *parameters = seatbelt.command(Layout({"/w": "write", odd: "hide"}, []))
    assert parameters == ["-DP0=/w", f"-DP1={odd}", "--"]
    assert profile.endswith('(deny file-read-data file-write* (subpath (param "P1")))')


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("OSError: [Errno 30] Read-only file system: '/home/a b/x'", "/home/a b/x under `sandbox.writable`"),
        ("sh: 1: cannot create /opt/x: Permission denied\nmake: failed", "refused /opt/x;"),
        ("git@example.com: Permission denied (publickey).", "`sandbox.readable`"),
        ("FAILED tests/test_a.py - AssertionError: permission denied for guest", None),
        ("", None),
    ],
)
def test_refusal_hint(user, output, expected):
    assert expected in refusal_hint(output) if expected else refusal_hint(output) == ""


@pytest.mark.skipif(os.geteuid() != 0, reason="the other tests already run as an ordinary user")
@confined
def test_it_confines_an_ordinary_user_too(monkeypatch, mode):
    folder = Path(tempfile.mkdtemp())
    user = sandbox_kit.User(folder, monkeypatch)
    key, notes = user.write(".config/git-agent/signing_key"), user.write("notes")
    user.sh(user.sandbox(mode), ":")  # Imports all that is needed, which that user may be unable to read.
    for path in (folder, *folder.rglob("*")):
        os.lchown(path, 65534, 65534)
    with chdir(folder):
        if (child := os.fork()) == 0:
            try:
                os.setgroups([])
                os.setgid(65534)
                os.setuid(65534)
                script = f"(setsid sleep 300 &); cat {notes} >copy; cat {key} >>copy; echo x >{notes}"
                user.sh(user.sandbox(mode), script)
            finally:
                os._exit(0)
    os.waitpid(child, 0)
    assert ((user.work / "copy").read_text(), notes.read_text()) == ("original", "original")
    assert user.running() == []
    shutil.rmtree(folder)
