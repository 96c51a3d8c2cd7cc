"""What a new user does first: install the package and run the demo."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.kit import User

TOP = Path(__file__).parents[1]


def assert_demo_works(user):
    done = user.call(["git", "agent", "demo"], cwd=user.home)
    assert done.returncode == 0, done.stdout + done.stderr
    caught, delivered, forged = done.stdout.split("\n1. ")[1].replace("\n3. ", "\n2. ").split("\n2. ")
    assert "Verdict   blocked" in caught
    assert "tests/test_discount.py, which is in `tests`" in caught
    assert "Verdict   ready" in delivered
    assert "merged" in delivered
    assert "chain" in forged
    assert {path.name for path in user.home.iterdir()} == {".gitconfig", "bin", "shop"}


def test_the_demo(user):
    assert_demo_works(user)


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_demo(tmp_path, source):
    def uv(*args):
        subprocess.run([sys.executable, "-m", "uv", *map(str, args), "-q"], cwd=tmp_path, check=True)

    if source == "wheel":
        uv("build", TOP, "--out-dir", tmp_path / "dist")
    package = next((tmp_path / "dist").glob("*.whl")) if source == "wheel" else f"git+file://{TOP}"
    uv("venv", "--python", sys.executable, "env")
    uv("pip", "install", "--python", "env/bin/python", package)
    user = User(tmp_path / "home", first_on_path=[tmp_path / "env/bin"])
    assert user.sh("python -c 'import git_agent; print(git_agent.__file__)'").startswith(str(tmp_path))
    assert_demo_works(user)
