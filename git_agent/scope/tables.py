"""The test configuration in TOML and JSON files, found by key."""

import json
import re
import tomllib
from collections.abc import Callable
from typing import Any, NamedTuple

lazy import tomli_w

from git_agent.scope.spans import RUNNER, TEST_NAME

Table = dict[str, Any]


class Keyed(NamedTuple):
    load: Callable[[str], Any]
    dump: Callable[[Table], str]
    keys: str
    """Matches the dotted keys that configure tests."""
    scripts: str = ""
    """The table of named commands, of which some run tests."""

    def split(self, text: str) -> tuple[Table, Table]:
        table = self.load(text) if text.strip() else {}
        if not isinstance(table, dict):
            raise ValueError("not a table")
        scripts = [re.escape(f"{self.scripts}.{name}") for name in _test_scripts(table.get(self.scripts))]
        return _partition(table, re.compile("|".join([self.keys, *scripts])), "")

    def graft(self, source: str, tests: str) -> str:
        return self.dump(_merge(self.split(source)[1], self.split(tests)[0]))


def _test_scripts(scripts: object) -> set[str]:
    """Those named for tests or that start a runner, and those that they hand the work to."""
    if not isinstance(scripts, dict):
        return set()
    found = {name for name, run in scripts.items() if TEST_NAME.search(name) or RUNNER.search(str(run))}
    for name in (queue := list(found)):
        # `npm run build && jest` does not make `build` a test script; `npm run unit` alone does.
        if not RUNNER.search(run := str(scripts[name])):
            called = scripts.keys() & set(run.split()[-1:]) - found
            found |= called
            queue += called
    return found


def _partition(table: Table, keys: re.Pattern[str], prefix: str) -> tuple[Table, Table]:
    tests: Table = {}
    rest: Table = {}
    for key, value in table.items():
        if keys.fullmatch(prefix + key):
            tests[key] = value
        elif isinstance(value, dict) and value:
            for side, part in zip((tests, rest), _partition(value, keys, f"{prefix}{key}."), strict=True):
                if part:
                    side[key] = part
        elif value != {} or key == "workspace":
            rest[key] = value
    return tests, rest


def _merge(rest: Table, tests: Table) -> Table:
    merged = dict(rest)
    for key, value in tests.items():
        both = isinstance(value, dict) and isinstance(rest.get(key), dict)
        merged[key] = _merge(rest[key], value) if both else value
    return merged


def _toml(table: Table) -> str:
    return tomli_w.dumps(table)


def _json(table: Table) -> str:
    return json.dumps(table, indent=2) + "\n"


TABLE_FORMATS = {
    "pyproject.toml": Keyed(
        tomllib.loads,
        _toml,
        r"tool\.(pytest[\w-]*|coverage|tox|nox|nose2?|hatch\.envs\.hatch-test)"
        r"|(project\.entry-points|tool\.poetry\.plugins)\.pytest11"
        r"|tool\..*\.(scripts|tasks)\.tests?([-_:].*)?|tool\.hatch\.envs\.tests?\.scripts",
    ),
    "cargo.toml": Keyed(
        tomllib.loads,
        _toml,
        r"test|lib\.(test|doctest|harness)|package\.autotests|profile\.test|workspace\.default-members",
    ),
    "config.toml": Keyed(tomllib.loads, _toml, r"target\..*\.runner|alias\.(t|.*test.*)|env\.RUST_TEST.*"),
    "package.json": Keyed(json.loads, _json, r"jest(-.*)?|vitest|mocha|ava|tap|jasmine|nyc|c8", "scripts"),
    "deno.json": Keyed(json.loads, _json, "test", "tasks"),
}
