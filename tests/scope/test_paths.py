import json
import random
import subprocess
import sys
import tomllib

import pytest

from git_agent.scope import CACHES, Paths, is_code, matcher

NAMES = {
    "tests": "tests/a.py a/b/test/data.bin Tests/a.py pkg/test_a.py a_test.go a/testdata/x src/a.spec.tsx "
    "src/__mocks__/a.js src/tests.rs m/src/test/java/A.java FooTest.java spec/a_spec.rb spec/fixtures/a.yml "
    "tests/fixtures/package.json test_a.py src/a.test.mjs src/testUtils.js internal/testutil/a.go",
    "test-config": "conftest.py tests/ConfTest.py src/sitecustomize.py a.pth pytest.py pytest/__main__.py "
    "a.egg-info/entry_points.txt pytest.ini web/jest.config.ts vitest.setup.js src/setupTests.ts "
    ".mocharc.yml .rspec spec/spec_helper.rb",
    "spec": "SPEC.md docs/specs/a.md spec/openapi.yaml PLAN.md specs/001/tasks.md",
    "handoff": "HANDOFF.md docs/handoff.md",
    "memory": "AGENTS.md a/CLAUDE.md tests/agents.MD AGENTS\u200c.md .git-agent/memory/a .cursor/rules/a.mdc "
    ".github/copilot-instructions.md",
    "policy": ".git-agent/config.yaml .GIT-AGENT/x .github/workflows/ci.yml .claude/settings.json .codex "
    ".workflows/a.yaml .worktreeinclude opencode.json .gitlab-ci.yml",
    "source": "latest.py contest/a.py inspect_spec.py src/memory/a.py src/plan.py src/openapi/spec/parse.js "
    "numpy/testing/utils.py attestation.go src/main/java/SpeedTest.java Latest.java src/handoff.py "
    "lib/gem_spec.rb pyproject.toml models/net.pth src/plugins/pytest.py werkzeug/test.py requirements.txt",
}


@pytest.mark.parametrize("name", NAMES)
def test_default_classes(name):
    assert [path for path in NAMES[name].split() if Paths({}).classify(path) != name] == []


def test_policy_adds_patterns():
    paths = Paths({"spec": ["docs/rfc/"], "source": ["django/test/"]})
    assert paths.classify("docs/RFC/1.txt") == "spec"
    assert paths.classify("django/test/client.py") == "source"
    assert paths.classify("docs/rfc/AGENTS.md") == "memory"


def test_caches_and_prose():
    cache = matcher(CACHES)
    assert all(map(cache, ["a/__pycache__/b.pyc", "web/node_modules", ".coverage", "target/debug/x"]))
    assert not any(map(cache, ["coverage/report.py", "src/target/a.rs", "venv/a.py", ".coveragerc"]))
    assert all(map(is_code, ["a.py", "requirements.txt", "license.py", "CMakeLists.txt"]))
    assert not any(map(is_code, ["README.md", "LICENSE", "docs/a.png", "docs/折扣 notes.md"]))


def test_patterns_agree_with_git(tmp_path):
    choose = random.Random(1)
    env = {"HOME": str(tmp_path), "PATH": "/usr/local/bin:/usr/bin:/bin"}
    subprocess.run(["git", "init", "-q", tmp_path], env=env, check=True)
    globs = ["a", "b", "*", "**", "a*", "?", "[a-b]", "[!a]", "*.c", "\\*", "[[:digit:]]"]
    names = ["a", "b", "ab", "a.c", "1"]
    paths = sorted({"/".join(choose.choices(names, k=choose.randint(1, 4))) for _ in range(150)})
    for _ in range(100):
        body = "/".join(choose.choices(globs, k=choose.randint(1, 3)))
        pattern = choose.choice(["", "/"]) + body + choose.choice(["", "/"])
        (tmp_path / ".gitignore").write_text(pattern + "\n")
        git = subprocess.run(["git", "check-ignore", *paths], cwd=tmp_path, env=env, capture_output=True)
        assert list(filter(matcher([pattern]), paths)) == git.stdout.decode().split(), pattern


MIXED = {
    "pyproject.toml": '[project]\nname = "CODE"\n[tool.pytest.ini_options]\naddopts = "SUITE"\n',
    "Cargo.toml": '[lib]\nname = "CODE"\nharness = "SUITE"\n',
    "package.json": '{"scripts": {"build": "CODE", "test": "npm run unit", "unit": "SUITE"}}',
    "setup.cfg": "[tool:pytest]\naddopts = SUITE\n[metadata]\nname = CODE\n",
    "tox.ini": "[flake8]\nignore = CODE\n[testenv]\ncommands = SUITE\n",
    "Makefile": "ARGS = SUITE\nbuild:\n\tcc CODE\ntest: build\n\tpytest $(ARGS)\n",
    "vite.config.ts": "export default defineConfig({ test: { a: {}, include: ['}SUITE'] }, base: 'CODE' })",
    "pom.xml": "<plugin>CODE</plugin><plugin>maven-surefire-plugin SUITE</plugin>",
    "build.gradle": "version = 'CODE'\ntest {\n  exclude 'SUITE'\n}\n",
}


@pytest.mark.parametrize("path", MIXED)
def test_graft_takes_each_part_from_its_side(path):
    source, tests = (MIXED[path].replace("CODE", f"code{n}").replace("SUITE", f"suite{n}") for n in (1, 2))
    grafted = Paths({}).graft(path, source.encode(), tests.encode()).decode()
    read = {"toml": tomllib.loads, "json": json.loads}.get(path.rpartition(".")[2], str)
    assert read(grafted) == read(source.replace("suite1", "suite2"))
    assert "suite" not in Paths({}).graft(path, source.encode(), None).decode()


def test_importing_is_light():
    code = "import sys, git_agent.scope; print({'click', 'msgspec', 'tree_sitter'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], env={}, text=True) == "set()\n"
