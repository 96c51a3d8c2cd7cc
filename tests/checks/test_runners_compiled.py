import pytest

from git_agent.checks.results import Selection
from tests import tools
from tests.checks.runners_kit import Project, case, outcomes

pytestmark = pytest.mark.slow

GO = {
    "go.mod": "module example.com/shop\n\ngo 1.21\n",
    "a_test.go": """\
        package shop
        import "testing"
        func TestBad(t *testing.T) {
            t.Errorf("wrong")
        }
        func TestLater(t *testing.T) { t.Skip("later") }
        func TestTable(t *testing.T) { t.Run("one case", func(t *testing.T) {}) }
        """,
    "broken/b_test.go": 'package broken\nimport "testing"\nfunc TestB(t *testing.T) { Absent() }\n',
    "plain/p.go": "package plain\n",
    "sub/c_test.go": 'package sub\nimport "testing"\nfunc TestC(t *testing.T) {}\n',
}


def go_project(folder, files):
    cache = str(tools.TOOLS / "go-cache")
    return Project(folder, files, tools.conda("go-nocgo=1.24"), GOCACHE=cache, GOTOOLCHAIN="local")


def test_go(tmp_path):
    project = go_project(tmp_path, GO)
    report = project.run("go version && go test -failfast ./...")
    assert outcomes(report) == {
        ".::TestBad": "failed",
        ".::TestLater": "skipped",
        ".::TestTable": "passed",
        ".::TestTable/one_case": "passed",
        "broken": "error",
        "sub::TestC": "passed",
    }
    assert (report.runner, report.complete, report.exit_code) == ("go", True, 1)
    assert '"Action"' not in report.output
    bad, broken = case(report, ".::TestBad"), case(report, "broken")
    assert (bad.file, bad.name, bad.line) == ("a_test.go", "TestBad", 4)
    assert (broken.file, broken.name, "Absent" in broken.message) == ("broken/b_test.go", "", True)
    narrowed = project.run("go test . ./sub", Selection(files=["sub/c_test.go"]))
    assert (outcomes(narrowed), narrowed.complete) == ({"sub::TestC": "passed"}, True)


@pytest.mark.parametrize(
    "code", ["func init() { os.Exit(0) }", "func TestA(t *testing.T) { os.Exit(0) }"], ids=["init", "test"]
)
def test_go_ended_early(tmp_path, code):
    source = f'package shop\nimport ("os"; "testing")\n{code}\nfunc TestZ(t *testing.T) {{}}\n'
    report = go_project(tmp_path, {"go.mod": GO["go.mod"], "a_test.go": source}).run("go test ./...")
    assert (report.runner, report.complete) == ("go", False)


RUST = {
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "pub mod cart;\n/// ```\n/// shop::one();\n/// ```\npub fn one() {}\n",
    "src/cart.rs": """\
        #[cfg(test)]
        mod tests {
            #[test]
            fn bad() {
                assert_eq!(1, 2);
            }
            #[test] #[ignore = "later"] fn later() {}
            #[test] #[should_panic] fn panics() { panic!() }
        }
        """,
    "tests/outer.rs": "#[test] fn works() {}\n",
}
RUST_OUTCOMES = {
    "src/lib.rs::cart::tests::bad": "failed",
    "src/lib.rs::cart::tests::later": "skipped",
    "src/lib.rs::cart::tests::panics": "passed",
    "tests/outer.rs::works": "passed",
    "src/lib.rs::doc::one": "passed",
}


def rust_project(folder, files):
    return Project(folder, {**RUST, **files}, tools.conda("rust=1.89"), CARGO_NET_OFFLINE="true")


def test_cargo(tmp_path):
    project = rust_project(tmp_path, {})
    report = project.run("cargo test -q -- --nocapture")
    assert (outcomes(report), report.runner, report.complete, report.exit_code) == (
        RUST_OUTCOMES,
        "cargo",
        True,
        101,
    )
    bad = case(report, "src/lib.rs::cart::tests::bad")
    assert (bad.file, bad.name, bad.line) == ("src/cart.rs", "bad", 5)
    assert project.run("cargo test", Selection(cases=[bad])).cases == [bad]


def test_cargo_goes_on_after_a_target_that_does_not_compile(tmp_path):
    report = rust_project(tmp_path, {"tests/broken.rs": "#[test] fn b() { shop::absent() }\n"}).run(
        "cargo test"
    )
    assert (outcomes(report), report.complete) == ({**RUST_OUTCOMES, "tests/broken.rs": "error"}, True)


def test_cargo_ended_early(tmp_path):
    report = rust_project(tmp_path, {"tests/outer.rs": "#[test] fn a() { std::process::exit(0) }\n"}).run(
        "cargo test"
    )
    assert (report.runner, report.complete) == ("cargo", False)
