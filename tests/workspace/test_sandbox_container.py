"""Container mode against a real Podman, with an image made of busybox alone."""

import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest

from git_agent.config import SandboxSettings
from git_agent.errors import UserError
from git_agent.workspace.process import end_leftovers
from git_agent.workspace.sandbox import Access, Sandbox
from tests.kit import until
from tests.workspace import sandbox_kit

pytestmark = pytest.mark.slow
IMAGE = "localhost/git-agent-test"
# So that it needs no systemd, overlay mounts or network tools, and leaves the machine's Podman alone.
CONTAINERS_CONF = """
[containers]
netns = "none"
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"
tmp_dir = "{0}/tmp"
"""
STORAGE_CONF = '[storage]\ndriver = "vfs"\nrunroot = "{0}/run"\ngraphroot = "{0}/graph"\n'


def podman(*args):
    return subprocess.run(["podman", *args], stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.fixture
def user(tmp_path, monkeypatch):
    user = sandbox_kit.User(tmp_path, monkeypatch)
    if not user.install("podman", "runc", "busybox"):
        pytest.skip("needs podman, runc and a static busybox")
    user.install("conmon", "newuidmap", "newgidmap")
    state = Path(tempfile.mkdtemp())  # Podman needs a short path.
    for name, text in (("CONTAINERS_CONF", CONTAINERS_CONF), ("CONTAINERS_STORAGE_CONF", STORAGE_CONF)):
        monkeypatch.setenv(name, str(user.write(name, text.format(state))))
    root = tmp_path / "root"
    (root / "bin").mkdir(parents=True)
    shutil.copy(user.bin / "busybox", root / "bin")
    for name in ("sh", "cat", "env", "sleep", "setsid", "touch"):
        (root / "bin" / name).symlink_to("busybox")
    with tarfile.open(tmp_path / "root.tar", "w") as archive:
        archive.add(root, ".")
    podman("import", "--quiet", "--change=ENV=PATH=/bin", tmp_path / "root.tar", IMAGE)
    yield user
    assert podman("ps", "--all", "--quiet") == ""
    shutil.rmtree(state, ignore_errors=True)


def container(user, access=Access(), image=IMAGE):  # noqa: B008
    settings = SandboxSettings("container", image=image, engine="podman")
    return Sandbox(settings, user.scratch, Access((user.work,)) | access)


def test_it_sees_only_what_it_is_given(user, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "withheld-value")
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    shown, kept = user.write('a, "b": c/shown'), user.write(user.work / "kept")
    held = [user.write(shown.parent / name, "withheld-value") for name in ("held/t.py", "one.py")]
    others = [user.write(name, "withheld-value") for name in ("notes", ".config/git-agent/signing_key")]
    sandbox = container(user, Access((), (shown.parent, kept), (held[0].parent, held[1])))
    script = (
        'cat - "$@" >copy; env >>copy; touch ~/own "$TMPDIR/t" /tmp/t; echo x >kept; echo x >"$1"; exit 5'
    )
    argv = ["sh", "-c", script, "sh", *map(str, [shown, *held, *others])]
    done = sandbox.run(argv, cwd=user.work, timeout=60, stdin="prompt ", env={"GIT_AGENT_ROLE": "a\nb"})
    assert (done.code, sandbox.isolation) == (5, "container"), done.output
    copy = (user.work / "copy").read_text()
    assert copy.startswith("prompt original")
    assert "withheld-value" not in copy
    assert "OPENAI_API_KEY=made-up" in copy
    assert "GIT_AGENT_ROLE=a\nb" in copy
    assert (kept.read_text(), shown.read_text()) == ("original", "original")
    assert ((sandbox.temp / "t").stat().st_uid, (user.home / "own").exists()) == (os.geteuid(), False)
    assert "touch" not in done.output


def test_the_container_ends_with_the_run(user):
    sandbox = container(user)
    script = "(setsid sleep 300 &); echo up; sleep 300"

    def sleepers():
        return [process for process in user.running() if process.info["cmdline"] == ["sleep", "300"]]

    assert user.sh(sandbox, script, timeout=2, on_line=lambda _: until(sleepers, 10)).timed_out
    assert sleepers() == []
    # Podman's monitor tidies up for a moment after the container is gone.
    until(lambda: not user.running())
    assert user.sh(sandbox, script, on_line=lambda _: end_leftovers(user.scratch)).code
    assert sandbox.run(["absent"], cwd=user.work, timeout=60).code == 127
    with pytest.raises(UserError, match="podman pull"):
        container(user, image="localhost/absent")
