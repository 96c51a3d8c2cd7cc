import json

import pytest

from git_agent.checks.results import Selection
from tests import tools
from tests.checks.runners_kit import Project, case, outcomes

pytestmark = pytest.mark.slow

BODY = """
describe('cart', () => {
  it('adds', () => {});
  it('adds', () => {});
  describe('empty', () => {
    it('fails', () => {
      assert.equal(1, 2);
    });
  });
  it.skip('later', () => {});
});
for (const n of [1, 2]) it(`counts ${n}`, () => {});
it('is missing', () => { assert.nothing(); });
"""
EXPECTED = {
    "a.test.js::cart::adds": "passed",
    "a.test.js::cart::adds #2": "passed",
    "a.test.js::cart::empty::fails": "failed",
    "a.test.js::cart::later": "skipped",
    "a.test.js::counts 1": "passed",
    "a.test.js::counts 2": "passed",
    "a.test.js::is missing": "error",
    "b.test.js::other": "passed",
    "broken.test.js": "error",
}
HEADS = {
    "node:test": "const { describe, it } = require('node:test'); const assert = require('assert');",
    "jest": "const assert = require('assert');",
    "vitest": "import { describe, it } from 'vitest'; import assert from 'assert';",
    "mocha": "const assert = require('assert');",
}
OLD, NEW = ("jest@29.7.0", "vitest@3.2.4"), ("jest@30.5.2", "vitest@5.1.2")
SETUPS = {
    "node20": ("node:test", "nodejs=20", (), "node --test --test-reporter=spec"),
    "node26": ("node:test", "nodejs=26", (), "node --test --watch"),
    "jest29": ("jest", "nodejs=20", OLD, "NODE_OPTIONS=--no-warnings jest --bail --watchAll"),
    "jest30": ("jest", "nodejs=26", NEW, "jest --reporters default"),
    "vitest3": ("vitest", "nodejs=20", OLD, "vitest --bail 1"),
    "vitest5": ("vitest", "nodejs=26", NEW, "vitest run --reporter=dot"),
    "mocha10": ("mocha", "nodejs=20", ("mocha@10.8.2",), "mocha --no-warnings --bail *.test.js"),
    "mocha12": ("mocha", "nodejs=26", ("mocha@12.0.3",), "mocha --watch --exit -R dot *.test.js"),
}


def project_for(folder, setup, files):
    runner, node, packages, script = SETUPS[setup]
    files = {name: HEADS[runner] + text for name, text in files.items()}
    package = {"scripts": {"pretest": "node -e 0", "test": script}}
    project = Project(folder, {**files, "package.json": json.dumps(package)}, tools.conda(node))
    if packages:
        (project.root / "node_modules").mkdir()
        for entry in (tools.npm(*packages) / "node_modules").iterdir():
            (project.root / "node_modules" / entry.name).symlink_to(entry)
    project.env["npm_config_update_notifier"] = "false"
    return project


@pytest.mark.parametrize("setup", SETUPS)
def test_every_outcome(tmp_path, setup):
    files = {
        "a.test.js": BODY,
        "b.test.js": "it('other', () => {});",
        "broken.test.js": "require('./absent');",
    }
    project = project_for(tmp_path, setup, files)
    report = project.run("npm test && echo went on")
    assert outcomes(report) == EXPECTED
    code = 3 if "mocha" in setup else 1  # It counts the failures.
    assert (report.runner, report.complete, report.exit_code) == (SETUPS[setup][0], True, code)
    assert "went on" in report.output
    failed = case(report, "a.test.js::cart::empty::fails")
    assert (failed.file, failed.name, failed.line) == ("a.test.js", "fails", 7)
    assert case(report, "a.test.js::counts 2").function == "a.test.js::counts ${n}"
    narrowed = project.run("npm test", Selection(cases=[case(report, "b.test.js::other")]))
    assert (outcomes(narrowed), narrowed.complete, narrowed.exit_code) == (
        {"b.test.js::other": "passed"},
        True,
        0,
    )


@pytest.mark.parametrize("setup", SETUPS)
def test_an_early_exit_is_incomplete(tmp_path, setup):
    stop = "process.kill(process.pid, 'SIGKILL')" if "vitest" in setup else "process.exit(0)"
    report = project_for(tmp_path, setup, {"a.test.js": f"it('stops', () => {{ {stop}; }});"}).run("npm test")
    assert (report.runner, report.complete) == (SETUPS[setup][0], False)
    assert "passed" not in outcomes(report).values()


@pytest.mark.parametrize("setup", ["node20", "node26", "jest29", "vitest3"])
def test_no_tests(tmp_path, setup):
    report = project_for(tmp_path, setup, {}).run("npm test")
    assert (report.runner, report.complete, report.cases) == (SETUPS[setup][0], True, [])


@pytest.mark.parametrize("setup", ["node20", "node26"])
@pytest.mark.parametrize("command", ["node --test a.test.js", "node a.test.js"])
def test_inner_runs_stay_out(tmp_path, setup, command):
    outer = (
        "it('outer', () => { require('child_process').execSync('node inner.js; node --test inner.js'); });"
    )
    report = project_for(tmp_path, setup, {"a.test.js": outer, "inner.js": "it('inner', () => {});"}).run(
        command
    )
    assert (outcomes(report), report.complete) == ({"a.test.js::outer": "passed"}, True)


@pytest.mark.parametrize("setup", ["mocha10", "mocha12"])
def test_mochas_hooks_half_loaded_files_and_workers(tmp_path, setup):
    files = {
        "a.test.js": "describe('open', () => { throw new Error('no'); });",
        "b.test.js": "describe('db', () => { before(() => assert(0)); it('reads', () => {}); });",
        "c.test.js": "it('passes', () => {}); it('fails', () => assert(0));",
    }
    project = project_for(tmp_path, setup, files)
    wanted = {"c.test.js::passes": "passed", "c.test.js::fails": "failed"}
    found = outcomes(project.run("npm test"))
    assert found.items() >= (wanted | {"a.test.js": "error", "b.test.js::db::reads": "error"}).items()
    report = project.run("npx mocha --parallel --jobs 2 c.test.js")
    assert (outcomes(report), report.complete, report.exit_code) == (wanted, True, 1)


def test_exit_while_loading(tmp_path):
    report = project_for(tmp_path, "node20", {"a.test.js": "process.exit(0);"}).run("node --test")
    assert (report.runner, report.complete, report.cases) == ("node:test", False, [])


@pytest.mark.parametrize("command", ["npm test --workspaces", "pnpm -r test", "yarn workspaces run test"])
def test_workspaces(tmp_path, command):
    project = project_for(
        tmp_path, "node20", {f"{name}/x.test.js": "it('x', () => assert(0));" for name in "ab"}
    )
    project.env["PATH"] += f":{tools.npm('pnpm@12.31.0', 'yarn@1.22.22')}/node_modules/.bin"
    scripts = {"test": "NODE_OPTIONS=--no-warnings node --test"}
    for name in "ab":
        project.write(
            {f"{name}/package.json": json.dumps({"name": name, "version": "1.0.0", "scripts": scripts})}
        )
    top = {"private": True, "workspaces": ["a", "b"]}
    project.write({"package.json": json.dumps(top), "pnpm-workspace.yaml": "packages: [a, b]"})
    report = project.run(command)
    assert (outcomes(report), report.complete) == (
        {"a/x.test.js::x": "failed", "b/x.test.js::x": "failed"},
        True,
    )
