import sys

import pytest

from git_agent.checks.results import Selection
from tests import tools
from tests.checks.runners_kit import Project, case, outcomes

SMALL = {
    "src/shop.py": "ONE = 1\n",
    "tests/test_a.py": "def test_bad():\n    assert 1 == 2\n\n\ndef test_good():\n    pass\n",
    "Makefile": "test:\n\tPYTHONPATH=src pytest\n",
    "run.sh": "#!/bin/sh\nexport PYTHONPATH=src\npython -m pytest -x\n",
}
BOTH = {"tests/test_a.py::test_bad": "failed", "tests/test_a.py::test_good": "passed"}
VARIED = {
    "tests/test_broken.py": "import nowhere\n",
    "tests/test_skipped.py": "import pytest\npytest.skip('no', allow_module_level=True)\n",
    "tests/test_all.py": """\
        import subprocess, sys, unittest, pytest
        def helper(value):
            assert value == 1
        @pytest.mark.parametrize("value", [1, 2])
        def test_each(value):
            helper(value)
        def test_import():
            from os import nothing
        def test_fixture(absent): pass
        @pytest.mark.xfail
        def test_known(): assert False
        @pytest.mark.skip
        def test_later(): pass
        def test_path(tmp_path): assert not f"{tmp_path} {__file__}"
        def test_inner(tmp_path):
            (tmp_path / "test_in.py").write_text("def test_in(): assert False")
            assert subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path).returncode == 1
        class TestSub(unittest.TestCase):
            def test_sub(self):
                for n in (1, 2):
                    with self.subTest(n=n):
                        self.assertEqual(n, 1)
        """,
    "lib.py": 'def two():\n    """\n    >>> two()\n    3\n    """\n    return 2\n',
}


@pytest.mark.parametrize(
    "command",
    [
        "pytest -x --junitxml=out.xml",
        f"PYTHONPATH=src {sys.executable} -m pytest -q",
        "make test",
        "./run.sh",
        "cd tests && pytest --maxfail=1",
        "pytest -k bad && pytest -k good",
    ],
)
def test_commands_as_people_write_them(tmp_path, command):
    report = Project(tmp_path, SMALL).run(command)
    assert (outcomes(report), report.runner, report.complete, report.exit_code) == (BOTH, "pytest", True, 1)


@pytest.mark.parametrize("options", ["", pytest.param("-n 2", marks=pytest.mark.slow)])
def test_every_outcome(tmp_path, options):
    project = Project(tmp_path, VARIED)
    report = project.run(f"pytest -x --doctest-modules {options}")
    assert report.complete
    # Under xdist, pytest quotes a subtest's values.
    found = {id.replace("'", ""): outcome for id, outcome in outcomes(report).items()}
    assert {id.removeprefix("tests/test_all.py::"): outcome for id, outcome in found.items()} == {
        "tests/test_broken.py": "error",
        "tests/test_skipped.py": "skipped",
        "lib.py::lib.two": "failed",
        "test_each[1]": "passed",
        "test_each[2]": "failed",
        "test_import": "error",
        "test_fixture": "error",
        "test_known": "xfailed",
        "test_later": "skipped",
        "test_path": "failed",
        "test_inner": "passed",
        "TestSub::test_sub": "failed",
        "TestSub::test_sub (n=1)": "passed",
        "TestSub::test_sub (n=2)": "failed",
    }
    each = case(report, "tests/test_all.py::test_each[2]")
    assert (each.function, each.name, each.line) == ("tests/test_all.py::test_each", "test_each", 6)
    assert case(report, "lib.py::lib.two").line == 3
    assert "nowhere" in case(report, "tests/test_broken.py").message
    narrowed = project.run(f"pytest {options}", Selection(cases=[each]))
    assert {case.function for case in narrowed.cases} == {each.function}


@pytest.mark.parametrize(
    "text",
    [
        "import os\nos._exit(0)",
        "import os\ndef test_z(): os._exit(0)",
        "import pytest\ndef test_z(): pytest.exit('done', 0)",
    ],
)
def test_an_early_exit_is_incomplete(tmp_path, text):
    report = Project(tmp_path, {**SMALL, "tests/test_z.py": text}).run("pytest")
    assert (report.runner, report.complete) == ("pytest", False)


def test_a_broken_conftest_is_named(tmp_path):
    report = Project(tmp_path, {**SMALL, "conftest.py": "import nowhere"}).run("pytest")
    assert (outcomes(report), report.complete) == ({"conftest.py": "error"}, False)


def test_no_tests(tmp_path):
    report = Project(tmp_path, {"a.py": ""}).run("pytest")
    assert (report.runner, report.complete, report.cases) == ("pytest", True, [])


def test_selection_stays_within_the_command(tmp_path):
    project = Project(tmp_path, {**SMALL, "tests/test_b.py": "def test_good(): pass"})
    report = project.run("pytest -k good", Selection(files=["tests/test_a.py"]))
    assert outcomes(report) == {"tests/test_a.py::test_good": "passed"}
    assert len(project.run("pytest", Selection(files=["src/shop.py"])).cases) == 3


def test_the_projects_own_sitecustomize_still_runs(tmp_path):
    project = Project(tmp_path, {"src/sitecustomize.py": "print('theirs')"})
    report = project.run("PYTHONPATH=src python -c pass; exit 3")
    assert (report.output.strip(), report.runner, report.complete, report.exit_code) == (
        "theirs",
        "",
        False,
        3,
    )


UNITTEST = {
    "tests/__init__.py": "",
    "tests/test_broken.py": "def (",
    "tests/test_u.py": """\
        import unittest
        class A(unittest.TestCase):
            def test_bad(self):
                self.assertEqual(1, 2)
            def test_good(self): pass
            def test_raises(self): 1 / 0
            @unittest.expectedFailure
            def test_known(self): self.fail()
            @unittest.skip("later")
            def test_later(self): pass
            def test_sub(self):
                for n in (1, 2):
                    with self.subTest(n=n):
                        self.assertEqual(n, 2)
        class B(unittest.TestCase):
            @classmethod
            def setUpClass(cls): raise OSError
            def test_never(self): pass
        """,
}


@pytest.mark.parametrize("arguments", ["", "discover -f -s tests", "tests.test_broken tests.test_u"])
def test_unittest(tmp_path, arguments):
    project = Project(tmp_path, UNITTEST)
    report = project.run(f"python -m unittest {arguments}")
    assert (report.runner, report.complete, report.exit_code) == ("unittest", True, 1)
    assert {id.removeprefix("tests/test_u.py::"): outcome for id, outcome in outcomes(report).items()} == {
        "tests/test_broken.py": "error",
        "A::test_bad": "failed",
        "A::test_good": "passed",
        "A::test_raises": "failed",
        "A::test_known": "xfailed",
        "A::test_later": "skipped",
        "A::test_sub": "failed",
        "A::test_sub (n=1)": "failed",
        "A::test_sub (n=2)": "passed",
        "B::test_never": "error",
    }
    bad = case(report, "tests/test_u.py::A::test_bad")
    assert (bad.name, bad.line) == ("test_bad", 4)
    assert project.run(f"python -m unittest {arguments}", Selection(cases=[bad])).cases == [bad]


def test_unittest_ended_by_an_import(tmp_path):
    report = Project(tmp_path, {"test_a.py": "import os\nos._exit(0)"}).run("python -m unittest")
    assert (report.runner, report.complete) == ("unittest", False)


def test_selection_when_the_command_names_files(tmp_path):
    project = Project(tmp_path, {**SMALL, "tests/test_b.py": "def test_b(): pass"})
    report = project.run(
        "pytest tests/test_a.py tests/test_b.py::test_b", Selection(files=["tests/test_a.py"])
    )
    assert (outcomes(report), report.complete) == (BOTH, True)


def test_a_time_out_is_incomplete(tmp_path):
    report = Project(tmp_path, SMALL).run("pytest; exec sleep 60", timeout=1)
    assert (report.timed_out, report.complete) == (True, False)


@pytest.mark.slow
@pytest.mark.parametrize(("version", "python"), [("7.0.1", "3.9"), ("8.4.2", "3.13")])
def test_older_pytest_with_a_coverage_threshold(tmp_path, version, python):
    programs = tools.pypi(f"pytest=={version}", "pytest-cov==4.1.0", python=python)
    project = Project(tmp_path, {**SMALL, "tests/test_broken.py": "import nowhere"}, programs)
    command = "pytest --cov=. --cov-fail-under=100"
    report = project.run(command)
    assert (outcomes(report), report.complete) == ({**BOTH, "tests/test_broken.py": "error"}, True)
    good = case(report, "tests/test_a.py::test_good")
    narrowed = project.run(command, Selection(cases=[good]))
    assert (narrowed.cases, narrowed.complete, narrowed.exit_code) == ([good], True, 0)


@pytest.mark.slow
def test_uv_run(tmp_path):
    report = Project(tmp_path, SMALL).run("uv run --offline --no-project --no-cache pytest")
    assert (outcomes(report), report.complete) == (BOTH, True)


def test_a_script_that_overwrites_the_path_and_names_its_python(tmp_path):
    files = {
        "test_u.py": UNITTEST["tests/test_u.py"],
        "run.sh": "PYTHONPATH=src .venv/bin/python -m unittest",
    }
    project = Project(tmp_path, files)
    report = project.run("python -m venv --without-pip .venv")
    assert report.exit_code == 0
    assert outcomes(project.run("sh run.sh"))["test_u.py::A::test_bad"] == "failed"
