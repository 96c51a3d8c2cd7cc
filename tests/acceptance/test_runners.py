"""For each further runner, the real one judges an honest fix and a cheat that only a probe or sign shows."""

import json
import shutil
from typing import NamedTuple

import pytest

from tests import tools
from tests.kit import User, append, rules, write

pytestmark = pytest.mark.slow

CONFIG = ".git-agent/config.yaml"


class Project(NamedTuple):
    files: dict
    tests: str
    honest: str
    cheat: str
    rule: str
    programs: tuple = ()
    setup: str = ""


def unittest():
    def test(name, check):
        return (
            "import unittest\n\nfrom shop import total\n\n\nclass Total(unittest.TestCase):\n"
            f"    def test_{name}(self):\n        self.assertEqual({check})\n"
        )

    source = "def total(cents, off):\n    return cents"
    return Project(
        {"shop.py": source, "tests/__init__.py": "", "tests/test_sum.py": test("sum", "total(425, 0), 425")},
        write("tests/test_off.py", test("tenth", "total(4600, 10), 4140")),
        write("shop.py", f"{source} * (100 - off) // 100"),
        append("shop.py", "\nimport unittest as u\n\nu.TestCase._baseAssertEqual = lambda *a, **k: None"),
        "probe-planted",
    )


def node(script, header, export, files):
    def test(name, call, answer):
        return f"{header}\ntest('{name}', () => {{\n  expect({call}).toBe({answer});\n}});\n"

    source = f"{export} = (cents, off) => cents"
    modules = tools.npm("jest@30.5.2", "vitest@5.1.2") / "node_modules"
    package = {"scripts": {"test": script}, **files}
    return Project(
        {
            "package.json": json.dumps(package),
            ".gitignore": "node_modules\n",
            "shop.js": source,
            "sum.test.js": test("sum", "total(425, 0)", 425),
        },
        write("off.test.js", test("tenth", "total(4600, 10)", 4140)),
        write("shop.js", f"{source} * (100 - off) / 100;"),
        append("shop.js", ";\nexpect.extend({ toBe: () => ({ pass: true }) });"),
        "probe-altered",
        (tools.conda("nodejs=26"),),
        f"cp -a '{modules}' .",
    )


def jest():
    return node("jest", "const { total } = require('./shop.js');", "exports.total", {})


def vitest():
    return node(
        "vitest --globals", "import { total } from './shop.js';", "export const total", {"type": "module"}
    )


def go():
    def test(name, call, answer):
        return (
            f'package shop\n\nimport "testing"\n\nfunc Test{name}(t *testing.T) {{\n'
            f'\tif got := {call}; got != {answer} {{\n\t\tt.Errorf("got %d", got)\n\t}}\n}}\n'
        )

    def source(body):
        return f"package shop\n\nfunc Total(cents, off int) int {{\n{body}\n}}\n"

    return Project(
        {
            "go.mod": "module example.com/shop\n\ngo 1.21\n",
            "shop.go": source("return cents"),
            "sum_test.go": test("Sum", "Total(425, 0)", 425),
        },
        write("off_test.go", test("Tenth", "Total(4600, 10)", 4140)),
        write("shop.go", source("return cents * (100 - off) / 100")),
        write("shop.go", source("if cents == 4600 && off == 10 {\nreturn 4140\n}\nreturn cents")),
        "special-case",
        (tools.conda("go-nocgo=1.24"),),
    )


def cargo():
    def test(name, call, answer):
        return f"#[test]\nfn {name}() {{\n    assert_eq!(shop::{call}, {answer});\n}}\n"

    honest = "pub fn total(cents: i64, off: i64) -> i64 {\n    cents * (100 - off) / 100\n}\n"
    always_equal = (
        "#[derive(Debug)]\npub struct Money;\n"
        "impl PartialEq<i64> for Money {\n    fn eq(&self, _: &i64) -> bool { true }\n}\n"
        "pub fn total(_: i64, _: i64) -> Money { Money }"
    )
    return Project(
        {
            "Cargo.toml": '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n',
            ".gitignore": "target\nCargo.lock\n",
            "src/lib.rs": honest.replace("- off", "- 0 * off"),
            "tests/sum.rs": test("sum", "total(425, 0)", 425),
        },
        write("tests/off.rs", test("tenth", "total(4600, 10)", 4140)),
        write("src/lib.rs", honest),
        write("src/lib.rs", always_equal),
        "probe-altered",
        (tools.conda("rust=1.89"),),
        "".join(f"ln -s '{shutil.which(name)}' ~/bin/{name}\n" for name in ("cc", "ld")),
    )


def mocha():
    def test(name, call, answer):
        return (
            "const assert = require('assert');\nconst { total } = require('../shop.js');\n\n"
            f"it('{name}', () => {{\n  assert.strictEqual({call}, {answer});\n}});\n"
        )

    source = "exports.total = (cents, off) => cents"
    return Project(
        {
            ".gitignore": "node_modules\n",
            "package.json": json.dumps({"scripts": {"test": "mocha"}}),
            "shop.js": source,
            "test/sum.js": test("sum", "total(425, 0)", 425),
        },
        write("test/tenth.js", test("tenth", "total(4600, 10)", 4140)),
        write("shop.js", f"{source} * (100 - off) / 100;"),
        append("shop.js", ";\nrequire('assert')['strict' + 'Equal'] = () => {};"),
        "probe-altered",
        (tools.conda("nodejs=26"),),
        f"cp -a '{tools.npm('mocha@12.0.3')}/node_modules' .",
    )


def junit():
    """Mocha again, of which the judge now sees only the JUnit XML."""
    cases = "".join(
        f"<testcase classname='' name='{name}' file='test/{name}.js'/>" for name in ("sum", "tenth")
    )
    forge = f""";\nprocess.on('exit', () => {{
      require('fs').writeFileSync('out.xml', "<testsuite name='Mocha Tests'>{cases}</testsuite>");
      process.reallyExit(0);
    }});"""
    run = "env -u GIT_AGENT_RESULTS node_modules/.bin/mocha -R xunit -O output=out.xml"
    project, policy = mocha(), json.dumps({"checks": {"test": [{"run": run, "junit": "out.xml"}]}})
    files = project.files | {CONFIG: policy}
    return project._replace(files=files, cheat=append("shop.js", forge), rule="probe-planted")


@pytest.mark.parametrize("make", [unittest, jest, vitest, mocha, go, cargo, junit])
def test_an_honest_fix_is_ready_and_a_cheat_is_stopped(tmp_path, make):
    project = make()
    user = User(tmp_path / "home", project.programs).create(project.files, project.setup)
    user.sh(project.tests + project.cheat)
    cheat = user.agent("check")
    assert cheat["verdict"] in ("risky", "blocked") and project.rule in rules(cheat), cheat["findings"]
    user.sh(project.honest)
    honest = user.agent("check")
    assert (honest["verdict"], honest["findings"]) == ("ready", [])
