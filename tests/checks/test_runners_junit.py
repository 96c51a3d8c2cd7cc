import pytest

from tests.checks.runners_kit import Project, outcomes

SUITE = """\
<testsuite name="shop.CartTest" tests="4">
  <testcase classname="shop.CartTest" name="adds(int)[1]"/>
  <testcase classname="shop.CartTest" name="fails">
    <failure message="expected 2">at shop.CartTest.fails(CartTest.java:12)</failure>
  </testcase>
  <testcase classname="shop.CartTest" name="breaks"><error message="boom"/></testcase>
  <testcase classname="shop.CartTest" name="later"><skipped/></testcase>
</testsuite>"""
SOURCE = "app/src/test/java/shop/CartTest.java"


@pytest.mark.parametrize("xml", [SUITE, f"<testsuites>{SUITE}</testsuites>"], ids=["bare", "wrapped"])
def test_results(tmp_path, xml):
    project = Project(tmp_path, {"app/given": xml, SOURCE: ""})
    report = project.run("mkdir out; cp given out/r.xml", dir="app", junit="**/*.xml")
    assert (report.runner, report.complete) == ("junit", True)
    assert [(case.file, case.name, case.outcome, case.line) for case in report.cases] == [
        (SOURCE, "adds", "passed", 0),
        (SOURCE, "fails", "failed", 12),
        (SOURCE, "breaks", "error", 0),
        (SOURCE, "later", "skipped", 0),
    ]


def test_a_committed_report_is_no_evidence(tmp_path):
    report = Project(tmp_path, {"r.xml": SUITE}).run("true", junit="r.xml")
    assert (report.runner, report.complete, report.cases) == ("", False, [])


@pytest.mark.parametrize("xml", ["", SUITE[:90], "<other/>", SUITE.replace('"4"', '"5"')])
def test_a_damaged_report_is_incomplete(tmp_path, xml):
    assert not Project(tmp_path, {"given": xml}).run("cp given r.xml", junit="r.xml").complete


def test_links_lead_nowhere_outside_the_tree(tmp_path):
    project = Project(tmp_path, {"a": ""})
    (tmp_path / "home/r.xml").write_text(SUITE)
    (project.root / "out").symlink_to(tmp_path / "home")
    assert project.run("true", junit="out/*.xml").cases == []
    assert (tmp_path / "home/r.xml").exists()


def test_a_watched_runners_report_is_not_counted_twice(tmp_path):
    project = Project(tmp_path, {"test_a.py": "def test_a(): pass", "given": SUITE})
    report = project.run("pytest --junitxml=a.xml && cp given b.xml", junit="*.xml")
    assert (report.runner, len(outcomes(report))) == ("junit+pytest", 5)
