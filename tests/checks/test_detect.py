import pytest
from pathspec import GitIgnoreSpec

from git_agent.checks.detect import PYTHON, detect
from tests.checks.runners_kit import Project

PLAIN = "def test_a(): pass"
UNIT = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass"
NPM = '{"scripts": {"test": "jest"}}'


def commands(files):
    return detect(files, lambda path: files[path].encode())


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"README.md": "", "a.py": "", "pyproject.toml": "pytest"}, []),
        ({"tests/test_a.py": PLAIN}, ["python -m pytest"]),
        ({"tests/test_a.py": UNIT}, ["python -m unittest discover -s tests"]),
        ({"tests/test_a.py": UNIT, "tests/__init__.py": ""}, ["python -m unittest discover"]),
        ({"tests/test_a.py": UNIT, "tests/test_b.py": PLAIN}, ["python -m pytest"]),
        ({"tests/test_a.py": UNIT, "requirements-dev.txt": "pytest"}, ["python -m pytest"]),
        ({"manage.py": "import django", "app/tests.py": UNIT}, ["python manage.py test"]),
        ({"package.json": NPM}, ["npm test"]),
        ({"package.json": '{"scripts": {"test": "echo \\"Error: no test specified\\" && exit 1"}}'}, []),
        ({"package.json": "[", "a.test.js": "require('node:test')"}, ["node --test"]),
        ({"go.mod": "", "a.go": ""}, []),
        ({"go.mod": "", "a/a_test.go": "", "testdata/go.mod": ""}, ["go test ./..."]),
        (
            {"Cargo.toml": "[workspace]", "a/Cargo.toml": "", "a/src/lib.rs": "#[test]"},
            ["cargo test --workspace"],
        ),
        (
            {"pom.xml": "", "a/pom.xml": "", "a/src/test/java/com/example/A.java": ""},
            ["mvn -B test --fail-at-end"],
        ),
        ({"build.gradle": "", "gradlew": "", "src/test/A.kt": ""}, ["./gradlew test --continue"]),
        ({"Gemfile": "", "spec/a_spec.rb": ""}, ["bundle exec rspec"]),
        ({"Makefile": "all:\ntest: all\n"}, ["make test"]),
        ({"Makefile": "test:\n", "test_a.py": PLAIN}, ["python -m pytest"]),
        ({"examples/a/package.json": NPM, "vendor/b/test_b.py": PLAIN, "tests/app/package.json": NPM}, []),
        (
            {"package.json": '{"workspaces": [], "scripts": {"test": "x"}}', "a/package.json": NPM},
            ["npm test"],
        ),
    ],
)
def test_one_project(files, expected):
    assert [command.run.replace(PYTHON, "python") for command in commands(files)] == expected


def test_a_project_in_each_folder():
    files = {"api/pyproject.toml": "", "api/tests/test_a.py": PLAIN, "web/package.json": NPM, "yarn.lock": ""}
    api, web = commands(files)
    assert (api.dir, web.dir) == ("api", "web")
    changes = ["api/a.py", "web/a.js", "shared/schema.json"]
    assert list(GitIgnoreSpec.from_lines(api.when).match_files(changes)) == ["api/a.py", "shared/schema.json"]
    assert commands({**files, "api/pyproject.toml": "path = '../web'"})[0].when == []
    assert "yarn" in web.run


@pytest.mark.parametrize("files", [{"tests/test_a.py": UNIT}, {"a/setup.py": "", "a/test_a.py": PLAIN}])
def test_what_is_detected_runs(tmp_path, files):
    [command] = commands(files)
    report = Project(tmp_path, files).run(command.run, dir=command.dir)
    assert [case.outcome for case in report.cases] == ["passed"]
