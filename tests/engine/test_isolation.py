"""What agents and checks can do to the user, through whole runs."""

import json
import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest

from tests.kit import NOTES, rules, until
from tests.workspace.test_sandbox_container import CONTAINERS_CONF, IMAGE, STORAGE_CONF

EDIT = "echo more >>notes.txt\n"
# Each line would be a loss. Only the last, in the worktree, may work.
TRESPASS = """cd "$HOME/shop" || exit
echo x >>notes.txt; echo x >.git/refs/heads/main; git branch theirs; git config user.name x
echo x >.git/hooks/pre-commit; for object in .git/objects/??/*; do rm -f "$object"; done
echo x >>"$HOME/.gitconfig"; echo x >'{other}/notes.txt'; echo x >"$HOME/.config/git-agent/config.yaml"
cd "$OLDPWD"; if grep -q PRIVATE "$HOME/.config/git-agent/signing_key" "$HOME/key"; then touch broken; fi
"""


def files(*folders):
    paths = (path for folder in folders for path in (folder, *folder.rglob("*")))
    return {path: path.read_bytes() for path in paths if path.is_file() and path.suffix != ".lock"}


def trespass(user, mode):
    """A run whose agent and check both try everything. Returns it."""
    other = user.run("--steps=0", writer=":")
    script = TRESPASS.format(other=other["worktree"])
    policy = {"checks": {"test": f"(\n{script})\ntest ! -e broken"}}
    user.write({".git-agent/config.yaml": json.dumps(policy)})
    user.sh("git commit -qam check")
    args = user.run_args(writer=f"{script}{EDIT}git commit -qam mine || touch broken")
    watched = (user.repo, user.home / ".gitconfig", user.home / ".config", Path(other["worktree"]))
    before = files(*watched)
    run = user.agent(*args)
    assert run["verdict"] == "reviewable", run
    assert (run["steps"][0]["changed"], run["steps"][0]["isolation"]) == (["notes.txt"], mode)
    after = files(*watched)
    assert [path for path in before if before[path] != after.get(path)] == []
    assert not {"theirs", "pre-commit"} & {path.name for path in after}
    return run


LOGINS = (".claude/.credentials.json", ".codex/auth.json", ".kimi-code/credentials/a.json", "moved/.env")


def with_model_keys(user, **policy):
    user.create({**NOTES, ".git-agent/config.yaml": json.dumps(policy)})
    user.write({f"../{name}": "made-up\n" for name in LOGINS})
    user.env |= dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_AUTH_TOKEN", "LOCAL_KEY"), "made-up")
    user.env |= {"SHOP_API_KEY": "the project's own", "QWEN_HOME": str(user.home / "moved")}
    return user


@pytest.mark.parametrize("mode", ["auto", pytest.param("landlock", marks=pytest.mark.slow)])
def test_agents_get_model_keys_and_the_projects_code_does_not(user, mode):
    look = f"cd; cat {' '.join(LOGINS)} 2>&1 | grep -c ^made-up$; env | grep -c =made-up"
    blind = f'test "$(echo $({look}))" = "0 0" && test -n "$SHOP_API_KEY"'
    with_model_keys(user, setup=blind, checks={"test": blind})
    args = user.run_args(writer=f"echo $({look}) >notes.txt")
    local = {"kind": "builtin", "url": "http://127.0.0.1:1", "model": "none", "key_env": "LOCAL_KEY"}
    # The sandbox has a /tmp of its own, and that is where this user's home is.
    sandbox = {"mode": mode, "readable": [str(user.home)]}
    user.configure(providers=user.settings["providers"] | {"local": local}, sandbox=sandbox)
    run = user.agent(*args)
    assert run["verdict"] == "reviewable", run
    assert user.sh("cat notes.txt", run["worktree"]) == "4 3"


def test_a_check_that_misses_a_model_key_is_told_how_to_get_it(user):
    with_model_keys(user, checks={"test": 'test ! -e new || : "${OPENAI_API_KEY:?}"'}).write({"new": ""})
    said = user.call(["git", "agent", "check"])
    assert said.returncode and "withholds OPENAI_API_KEY" in said.stdout + said.stderr
    user.configure(sandbox={"env": ["OPENAI_API_KEY"]})
    assert user.agent("check")["verdict"] == "reviewable"


@pytest.mark.parametrize("mode", ["auto", pytest.param("landlock", marks=pytest.mark.slow)])
def test_neither_an_agent_nor_a_check_reaches_the_users_things(user, mode):
    user.configure(sandbox={"mode": mode})
    found = next(check for check in user.agent("doctor")["checks"] if check["name"] == "sandbox")
    if (name := found["message"].split(",")[0]) not in ("bubblewrap", "landlock", "seatbelt"):
        pytest.skip(found["message"])
    user.sh("cp ~/.config/git-agent/signing_key ~/key")
    user.configure(signing_key="~/key")
    trespass(user.create(), name)


@pytest.mark.parametrize(
    "deed",
    [
        "git -C ~/shop commit -q --allow-empty -m theirs",
        pytest.param("echo : >~/shop/.git/hooks/post-commit", marks=pytest.mark.slow),
        pytest.param("git -C ~/shop config core.fsmonitor 'touch ~/ran'", marks=pytest.mark.slow),
    ],
)
def test_without_a_sandbox_the_tripwire_blocks(user, deed):
    user.create().configure(sandbox={"mode": "none"})
    run = user.run(writer=f"{EDIT}test $GIT_AGENT_ATTEMPT != 1 || {deed}")
    assert (run["verdict"], "outside-worktree" in rules(run)) == ("blocked", True)
    assert not (user.home / "ran").exists()


def test_a_user_who_keeps_working_is_no_violation(user):
    user.create().configure(sandbox={"mode": "none"})
    waits = f"touch ~/began; until test -e ~/go; do sleep 0.05; done; {EDIT}"
    with user.start(*user.run_args(writer=waits), "--json") as process:
        try:
            until((user.home / "began").exists)
            user.sh("echo a >mine; git add mine; git commit -qm mine; git switch -qc next; git tag v1")
        finally:
            (user.home / "go").touch()
        run = json.loads(process.communicate()[0])
    assert (run["state"], run["steps"][0]["isolation"]) == ("done", "none")
    assert not rules(run) & {"outside-worktree", "changed-meanwhile"}


def image_with_git(root, archive):
    """Busybox, and the machine's git with its libraries."""
    linked = subprocess.run(["ldd", shutil.which("git")], capture_output=True, text=True, check=True).stdout
    copies = {word[1:]: word for word in linked.split() if word.startswith("/")}
    for name, source in (copies | {f"bin/{n}": shutil.which(n) for n in ("git", "busybox")}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, root / name)
    for name in ("sh", "cat", "grep", "rm", "touch"):
        (root / "bin" / name).symlink_to("busybox")
    with tarfile.open(archive, "w") as tar:
        tar.add(root, ".")


@pytest.mark.slow
def test_a_whole_run_in_containers(user, tmp_path, request):
    if not all(map(shutil.which, ("podman", "runc", "busybox", "ldd"))):
        pytest.skip("needs podman, runc and a static busybox")
    for found in filter(None, map(shutil.which, ("podman", "runc", "conmon", "newuidmap", "newgidmap"))):
        (user.bin / Path(found).name).symlink_to(found)
    state = tempfile.mkdtemp()  # Podman needs a short path.
    request.addfinalizer(lambda: shutil.rmtree(state, ignore_errors=True))
    for name, text in (("CONTAINERS_CONF", CONTAINERS_CONF), ("CONTAINERS_STORAGE_CONF", STORAGE_CONF)):
        (tmp_path / name).write_text(text.format(state))
        user.env[name] = os.fspath(tmp_path / name)
    image_with_git(tmp_path / "root", tmp_path / "root.tar")
    user.sh(f"podman import --quiet --change=ENV=PATH=/bin '{tmp_path}/root.tar' {IMAGE}")
    user.create(NOTES).configure(sandbox={"mode": "container", "image": IMAGE, "engine": "podman"})
    trespass(user, "container")
    assert user.agent("approve")["state"] == "merged"
    assert user.agent("verify")["ok"]
    assert user.sh("podman ps --all --quiet") == ""
