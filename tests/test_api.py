from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from git_agent.api import Budget, Client, RefusedError, Resume, StaleError, Submission, UserError, diffs
from git_agent.engine.run import is_driven
from git_agent.store.repo import Repo
from tests.kit import FIX, SHOP, append, reply, scripted, until
from tests.views_kit import PLANNED, become, with_agents


@pytest.fixture
def client(user, monkeypatch):
    become(with_agents(user), monkeypatch)
    return Client(user.repo)


def text(line):
    return "".join(part for _, part in line.spans)


def test_a_run_goes_from_submission_to_a_merge_and_back(user, client):
    before = set(psutil.Process().children())
    run = client.wait(client.submit(Submission("Add six", "planned", gates=["plan"])).id)
    detail = client.detail(run.id)
    assert (run.pending.kind, [r.needs_person for r in client.runs()]) == ("plan", [True])
    assert "Add a sixth line." in detail.plan
    assert [node.name for node in detail.graph.nodes if node.current] == ["planner"]
    assert [edge.taken for edge in detail.graph.edges] == [1, 0, 0]
    for decide in (client.approve, client.deny, client.merge):
        for wrong in ("", "0" * 64):
            with pytest.raises(StaleError):
                decide(run.id, wrong)

    run = client.wait(client.approve(run.id, run.pending.hash).id)
    detail = client.detail(run.id)
    assert [edge.taken for edge in detail.graph.edges] == [1, 1, 1]
    assert [(claim.claim, claim.holds) for claim in detail.claims] == [("Changed notes.txt", True)]
    assert client.diff(run.id, step=run.steps[0].id) == []
    assert [(file.path, file.added) for file in client.diff(run.id)] == [("notes.txt", 1)]
    assert text(client.file(run.id, "notes.txt").lines[0]) == "one"
    assert "checks" in text(client.file(run.id, ".git-agent/config.yaml").lines[0])
    for no_file in ("", ".git-agent", "./notes.txt", "../shop/notes.txt", "notes.txt/one", "a\0\nb"):
        with pytest.raises(UserError, match="has no file"):
            client.file(run.id, no_file)
    assert "Add six" in client.step(run.id, run.steps[0].id).prompt
    assert [(card.role, card.visits) for card in client.scorecards()] == [("planner", 1), ("writer", 1)]
    assert client.costs()[0].usage.cost_usd is None
    with pytest.raises(UserError, match="no tree of run"):
        client.diff(run.id, old="--output=leak")

    assert client.merge(run.id, run.pending.hash, squash=True).state == "merged"
    assert "six" in (user.repo / "notes.txt").read_text()
    assert client.verify(run.id).ok
    assert client.rollback(run.id, "writer").state == "paused"
    assert "six" not in (user.repo / "notes.txt").read_text()
    assert next(e.title for e in client.detail(run.id).timeline if not e.in_force) == "writer: done"

    fork = client.fork(run.id, run.steps[0].id, ["writer=writer"])
    assert client.detail(fork.id).forked_from == run.steps[0].id
    assert client.cancel(fork.id).state == "cancelled"
    until(lambda: set(psutil.Process().children()) <= before, 10)


def test_output_streams_while_a_run_goes_and_stop_ends_it(user, client):
    (user.home / "slow.yaml").write_text("steps: [{role: planner, run: sleep 600}]")
    user.configure(providers={"slow": {"kind": "mock", "script": str(user.home / "slow.yaml")}})
    run = client.submit(Submission("Wait", "planned", ["slow"]))
    try:
        assert run.state == "running"
        assert next(u.text for u in client.follow(run.id) if u.kind == "output") == "planner: $ sleep 600"
        with pytest.raises(RefusedError, match="Another process"):
            client.resume(run.id, Resume("Hurry"))
    finally:
        assert client.stop(run.id).state == "paused"


def test_stop_waits_for_a_decision_and_does_not_end_the_process_that_makes_it(user, client):
    user.write({".git-agent/config.yaml": "checks: {test: 'test ! -e moved || sleep 1'}"})
    run = user.run(writer="touch new")
    user.sh("touch moved; git add -A; git commit -qm moved")
    with ThreadPoolExecutor() as pool:
        merging = pool.submit(client.approve, run["id"], run["pending"]["hash"])
        until(lambda: is_driven(Repo.discover(user.repo), run["id"]))
        assert user.agent("stop")["state"] == merging.result().state == "merged"


@pytest.mark.parametrize(
    ("submission", "message"),
    [
        (Submission(" "), "empty"),
        (Submission("a\0b"), "NUL"),
        (Submission("x", base="\ud800"), "surrogate"),
        (Submission("x", ".git-agent/workflows/planned.yaml"), "Unknown workflow"),
        (Submission("x", "planned", ["sh -c true"]), "Unknown provider"),
        (Submission("x", budget=Budget(minutes=0)), "above 0"),
        (Submission("x", budget=Budget(cost_usd=float("nan"))), "above 0"),
    ],
)
def test_a_bad_submission_makes_no_run(client, submission, message):
    with pytest.raises(UserError, match=message):
        client.submit(submission)
    assert client.runs() == []


def test_a_diff_keeps_each_files_lines_whatever_its_name_and_kind(user, monkeypatch):
    files = {
        "a.py": "x = 1\n-- y\n",
        "link": "text\n",
        "old name": "same\n" * 9,
        "run.sh": "",
        "z.txt": "end",
    }
    become(user.create(files), monkeypatch)
    user.write(
        {"a.py": '\ufeffx = "\u202e"\ndiff --git a b\n', 'q"\nü': "new\n", "bin": "\0", "z.txt": "1\n" * 9}
    )
    user.sh(
        "rm link; ln -s a.py link; mv 'old name' 'new name'; chmod +x run.sh; git add -A; git commit -qm b"
    )
    repo = Repo.discover(user.repo)
    found = {file.path: file for file in diffs.between(repo, "HEAD~", "HEAD")}
    shown = {p: [(x.kind, text(x)) for x in f.lines if x.kind != "hunk"] for p, f in found.items()}
    assert shown["a.py"] == [
        ("removed", "x = 1"),
        ("removed", "-- y"),
        ("added", '\ufeffx = "\\u202e"'),
        ("added", "diff --git a b"),
    ]
    assert ("number", "1") in found["a.py"].lines[1].spans
    assert shown["link"][:2] == [("removed", "text"), ("added", "a.py")]
    assert shown['q"\nü'] == [("added", "new")]
    assert shown["run.sh"] == [("note", "old mode 100644"), ("note", "new mode 100755")]
    assert shown["bin"][0][1].startswith("Binary files")
    assert found["new name"].change == "renamed from old name"
    assert [line.new for line in found["z.txt"].lines if line.kind == "added"] == list(range(1, 10))

    monkeypatch.setattr(diffs, "MOST_LINES", 3)
    assert diffs.between(repo, "HEAD~", "HEAD")[-1].left_out == len(found["z.txt"].lines)
    assert diffs.between(repo, "HEAD~", "HEAD", "z.txt") == [found["z.txt"]]


def test_workflows_are_checked_and_saved_without_losing_an_edit(user, client):
    broken = PLANNED.replace("{role: writer}", "{role: writr}")
    checked = client.validate_workflow("planned", broken)
    assert (checked.runnable, checked.mistakes[0].line) == (False, 7)
    assert client.validate_workflow("planned", "a: [").graph is None
    opened = client.workflow("planned")
    with pytest.raises(UserError, match="not saved"):
        client.save_workflow("planned", broken, opened.version)
    client.save_workflow("planned", PLANNED + "# mine\n", opened.version)
    with pytest.raises(RefusedError):
        client.save_workflow("planned", PLANNED, opened.version)
    assert client.workflow("planned").text.endswith("# mine\n")

    client.save_workflow("fix", client.workflow("fix").text)
    assert user.agent("workflow", "validate", ".git-agent/workflows/fix.yaml")["ok"]


def test_the_editor_cannot_reach_the_users_settings(user, client):
    settings = user.home / ".config/git-agent/config.yaml"
    (user.repo / ".git-agent/workflows/trap.yaml").symlink_to(settings)
    for name in ("trap", "../config", str(settings)):
        with pytest.raises(UserError):
            client.workflow(name)
        with pytest.raises(UserError):
            client.save_workflow(name, PLANNED)
    included = client.validate_workflow("new", f"name: !include {settings}")
    assert "is outside" in included.mistakes[0].message


@pytest.mark.slow
def test_a_false_claim_stands_beside_what_the_engine_saw(user, monkeypatch):
    become(user.create(SHOP), monkeypatch)
    edit = f"if [ $GIT_AGENT_ATTEMPT = 1 ]; then\n{append('shop/pricing.py', '# no fix')}else\n{FIX}fi"
    run = user.fix_shop(developer=scripted(edit, reply(tests_passed=True)))
    detail = Client(user.repo).detail(run["id"])
    assert [(c.discarded, c.holds) for c in detail.claims] == [(True, False), (False, True)]
    assert {(test.old_code, test.after, test.note) for test in detail.suites[0].tests} == {
        ("failed", "passed", "fixed")
    }


@pytest.mark.slow
def test_an_evaluation_comes_with_its_notice_and_intervals(user, client):
    user.agent("eval", "run", "offline", "--task=discount", "--mode=single")
    [evaluation] = client.evaluations()
    best, worst = evaluation.arms[0], evaluation.arms[-1]
    assert evaluation.notice and evaluation.finished == evaluation.planned
    assert worst.solved.mean == 0 < best.solved.low < best.solved.mean == 1
