"""Every built-in workflow, along its happy path and each of its loops."""

from itertools import pairwise

import pytest

from git_agent.config import shipped
from git_agent.workflow import load
from tests.kit import FIX, NEW_TESTS, SHOP, TASK, reply, roles, rules
from tests.workflow.plays import play, program, prompts, script, turn

FILES = {
    ".git-agent/config.yaml": "checks:\n  test: '! grep -rqs BROKEN src tests'\nsensitive: [vault*]\n",
    "src/a.txt": "a\n",
}
FOLDERS = {
    "author": "tests",
    "developer": "src",
    "writer": "src",
    "designer": "docs/specs",
    "ci": ".circleci",
}

END = "test:passed reviewer:approved"
SAFE = f"{END} security:approved"
LOOPS = [
    "developer:tests_wrong author developer test:failed developer test:passed reviewer:approved",
    "developer:needs_ci ci test:passed reviewer:rejected developer test:passed reviewer:needs_tests "
    "author developer test:passed reviewer:approved",
    f"developer {END} security:rejected developer {SAFE}",
]
PLANNED = [f"planner author {route}" for route in (f"developer {END}", *LOOPS)]
ALWAYS_SAFE = [
    route.replace(":approved", ":approved security:approved")
    .replace("reviewer:rejected", "reviewer:rejected security:approved")
    .replace(":needs_tests", ":needs_tests security:approved")
    for route in PLANNED[:3]
]


def reviewed(role, check="test:passed"):
    again = [f"{role} test:failed {role} {END}"] if check else []
    work = f"{role} {check}"
    sent_back = f"{work} reviewer:rejected security:approved {work} reviewer:approved security:rejected"
    return [f"{work} reviewer:approved", f"{sent_back} {work} reviewer:approved security:approved", *again]


ROUTES = {
    "fix": PLANNED,
    "dev": PLANNED,
    "solve-issue": PLANNED,
    "secure": [*ALWAYS_SAFE, PLANNED[3]],
    "quick": [f"developer {END}", *LOOPS],
    "refactor": [f"author {route}" for route in (*reviewed("developer")[:2], LOOPS[0])],
    "test": reviewed("author"),
    "docs": reviewed("writer"),
    "design": reviewed("designer", check=""),
    "review": ["reviewer:approved", "reviewer:rejected"],
    "analyze": ["analyst"],
    "debate": ["proponent opponent judge", "proponent opponent judge:unsettled proponent opponent judge"],
}
# Each happy path comes first. The loops are all much like dev's, so the others wait for the slow tests.
CASES = [
    pytest.param(
        name,
        route,
        id=f"{name}-{number}",
        marks=[pytest.mark.slow] * (number > 0 and name != "dev"),
    )
    for name, routes in ROUTES.items()
    for number, route in enumerate(routes)
]


def steps_of(route):
    return [(word.partition(":")[0], word.partition(":")[2] or "done") for word in route.split()]


def turns_for(route):
    steps = steps_of(route)
    name = "vault" if "security" in route else "work"
    for number, ((role, status), following) in enumerate(pairwise([*steps, None])):
        text = "BROKEN" if following == ("test", "failed") else str(number)
        files = {f"{FOLDERS[role]}/{name}.md": text} if role in FOLDERS else {}
        if role != "test":
            yield turn(role, status, f"Said in step {number}.", files)


def test_the_routes_take_every_edge_of_every_built_in():
    assert {path.stem for path in shipped("workflows").glob("*.yaml")} == set(ROUTES)
    for name, routes in ROUTES.items():
        workflow, mistakes = load.load(shipped("workflows") / f"{name}.yaml")
        assert (workflow.name, mistakes) == (name, [])
        edges = {(node, status) for node in workflow.roles for status in workflow.graph[node]}
        assert {step for route in routes for step in steps_of(route)} == edges


@pytest.mark.parametrize(("name", "route"), CASES)
def test_route(user, name, route):
    user.create(FILES, setup="git remote add origin https://github.com/o/r.git")
    program(user, "gh", """echo '{"title": "Add b", "body": "Please."}'""")
    run = play(user, name, *turns_for(route), task="#7")
    if name == "secure":
        assert (run["exit"], run["pending"]["kind"], roles(run)) == (3, "plan", ["planner"])
        run = user.agent("approve")
    steps = steps_of(route)
    assert [(step["role"], step["status"]) for step in run["steps"]] == steps
    assert (run["exit"], run["state"]) == (0, "done"), run["findings"]
    told = dict(
        zip([n for n, (role, _) in enumerate(steps) if role != "test"], prompts(user, run), strict=True)
    )
    for number, (role, status) in enumerate(steps[:-1]):
        if status not in ("done", "passed", "approved"):
            receiver = next(n for n in told if n > number and steps[n][0] != "security")
            assert ("exits with 1" if role == "test" else f"Said in step {number}.") in told[receiver]


def test_a_third_repair_round_blocks(user):
    route = "planner author" + " developer test:passed reviewer:rejected" * 3
    run = play(user.create(FILES), "dev", *turns_for(route))
    assert (run["state"], roles(run).count("developer")) == ("blocked", 3)
    assert "max-visits" in rules(run)


def test_a_fix_in_a_repository_without_tests_finishes(user):
    user.create({"tool.sh": "echo 1\n"})
    fixed = turn("developer", write={"tool.sh": "echo 2\n"})
    run = play(user, "fix", turn("planner"), turn("author"), fixed, turn("reviewer", "approved"))
    assert (run["state"], run["verdict"]) == ("done", "reviewable")
    assert "no-tests" in rules(run)


def test_an_upgrade_needs_no_options(user):
    user.create(FILES | {"pyproject.toml": '[project]\nname = "a"\nversion = "1"\ndependencies = []\n'})
    edited = {"pyproject.toml": '[project]\nname = "a"\nversion = "2"\ndependencies = []\n', "uv.lock": "2\n"}
    script(user, turn("developer", write=edited), turn("reviewer", "approved"))
    run = user.agent("run", "Bump the version", "--provider=mock")
    assert (run["workflow"], run["state"], run["steps"][0]["changed"]) == ("quick", "done", sorted(edited))


def test_one_plain_agent_fixes_a_bug_with_no_options(user):
    agent = (
        f"case $GIT_AGENT_ROLE in\nauthor) {NEW_TESTS};;\ndeveloper) {FIX};;\nesac\n"
        f"[ $GIT_AGENT_ROLE = reviewer ] && echo '{reply('approved')}' || echo '{reply()}'"
    )
    user.create(SHOP).configure(providers={"mine": {"kind": "command", "argv": ["sh", "-c", agent]}})
    run = user.agent("run", TASK, "--provider=mine")
    assert (run["workflow"], run["state"], rules(run)) == ("fix", "done", {"review-not-independent"})


def test_a_run_builds_on_a_design(user):
    spec = turn("designer", write={"docs/specs/b.md": "Keep refunds in a ledger.\n"})
    design = play(user.create(FILES), "design", spec, turn("reviewer", "approved"), task="Design the ledger")
    again = play(user, "review", turn("reviewer", "approved"), options=["--from", design["id"]])
    assert again["base"] == design["head"]
    script(user, turn("planner"))
    run = user.agent("run", "--from", design["id"], "--provider=mock", "--steps=1")
    assert (run["workflow"], run["base"]) == ("dev", design["base"])
    assert "+Keep refunds in a ledger." in prompts(user, run)[0]
    refused = user.agent("run", "--from", run["id"], "--provider=mock")
    assert (refused["exit"], "has finished" in refused["error"]) == (2, True)


def test_a_finished_analysis_answers_and_takes_a_further_question(user):
    run = play(
        user.create(FILES), "analyze", turn("analyst", body="It is a."), turn("analyst", body="As before.")
    )
    assert run["answer"] == "It is a."
    run = user.agent("continue", "-m", "And why?")
    assert run["answer"] == "As before."
    assert all(text in prompts(user, run)[1] for text in ("It is a.", "And why?"))
