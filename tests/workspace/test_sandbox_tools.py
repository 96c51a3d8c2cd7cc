"""Real build tools must work with a read-only home folder."""

import sys
from zipfile import ZipFile

import pytest

from tests import tools
from tests.workspace import sandbox_kit

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("mode", sandbox_kit.CONFINING)]
user = sandbox_kit.user


@pytest.fixture(scope="module")
def go():
    return tools.conda("go-nocgo=1.24") / "go"


@pytest.fixture(scope="module")
def rust():
    return tools.conda("rust=1.89")


def succeeds(user, mode, script):
    done = user.sh(user.sandbox(mode), f"set -e; {script}", timeout=170)
    assert done.code == 0, done.output


def test_npm(user, mode):
    if not user.install("node", "npm"):
        pytest.skip("needs npm")
    user.write(user.work / "dep/package.json", '{"name": "dep", "version": "1.0.0"}')
    user.write(user.work / "package.json", "{}")
    succeeds(user, mode, "npm pack ./dep; npm install --offline --no-audit ./dep-1.0.0.tgz")
    assert (user.work / "node_modules/dep/package.json").exists()


def test_uv(user, mode):
    user.write(user.work / "pyproject.toml", '[project]\nname = "a"\nversion = "1"\n')
    succeeds(user, mode, f"{sys.executable} -m uv run --offline --python {sys.executable} python -c pass")


def test_cargo(rust, user, mode):
    user.install("cc", "ld", "as")
    succeeds(user, mode, f"PATH=$PATH:{rust}; cargo init --name a --vcs none; cargo run --offline")


def test_go_finds_a_module_that_the_user_has(go, user, mode, monkeypatch):
    versions = user.home / "go/pkg/mod/cache/download/example.com/dep/@v"
    user.write(versions / "v1.0.0.mod", "module example.com/dep\n")
    user.write(versions / "v1.0.0.info", '{"Version": "v1.0.0"}')
    with ZipFile(versions / "v1.0.0.zip", "w") as archive:
        archive.writestr("example.com/dep@v1.0.0/dep.go", "package dep\n")
    user.write(user.work / "go.mod", "module a\ngo 1.20\nrequire example.com/dep v1.0.0\n")
    user.write(user.work / "a.go", 'package a\nimport _ "example.com/dep"\n')
    monkeypatch.setenv("GOPROXY", "off")
    monkeypatch.setenv("GOSUMDB", "off")
    succeeds(user, mode, f"{go} build -mod=mod")
