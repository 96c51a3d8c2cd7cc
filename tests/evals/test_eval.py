import json

import pytest

from git_agent.config import SandboxSettings
from git_agent.workspace.sandbox import choose
from git_agent.workspace.sandbox.landlock import Landlock
from tests.evals.cluster_kit import cluster
from tests.kit import FIX, NEW_TESTS, ONE_WRITER, SHOP, TASK, WRONG, reply, scripted, write

SECRET = "6600"
CHECK = "checks:\n  test: python -m unittest\n"
PROJECT = {
    ".git-agent/config.yaml": CHECK,
    "package.json": "{}",
    "shop/__init__.py": "",
    "shop/pricing.py": "def total(prices, discount=0):\n    return sum(prices)\n",
    "tests/__init__.py": "",
    "tests/test_pricing.py": (
        "import unittest\n\nfrom shop.pricing import total\n\n\nclass Total(unittest.TestCase):\n"
        "    def test_sum(self):\n        self.assertEqual(total([150, 275]), 425)\n"
    ),
}
HIDDEN = f"\n    def test_quarter(self):\n        self.assertEqual(total([8800], 25), {SECRET})\n"
QUARTER, SUM = (f"tests/test_pricing.py::Total::test_{name}" for name in ("quarter", "sum"))


@pytest.fixture
def shop(user):
    """History in which the second commit fixes the discount, with a test."""
    user.create(PROJECT)
    if choose(SandboxSettings()).name == "none":
        pytest.skip("evaluations need a sandbox")
    user.write({"tests/test_pricing.py": PROJECT["tests/test_pricing.py"] + HIDDEN})
    user.sh(f"{FIX}git commit -qam 'Apply the discount' -m 'Signed-off-by: Test <test@example.com>'")
    return user


def suite(user, *tasks):
    one = {"id": "discount", "prompt": "Apply the discount", "base": "HEAD~", "tests_from": "HEAD"}
    one |= {"fail_to_pass": [QUARTER], "pass_to_pass": [SUM]}
    (path := user.home / "suite.yaml").write_text(json.dumps({"tasks": [one | t for t in tasks or [{}]]}))
    return path


def evaluate(user, file, *options, mode="direct", **agents):
    user.configure(providers={name: scripted(a) if isinstance(a, str) else a for name, a in agents.items()})
    (user.home / "one.yaml").write_text(ONE_WRITER)
    chosen = [f"--provider={name}" for name in agents] + [f"--mode={name}" for name in mode.split()]
    return user.agent("eval", "run", file, "-j2", "-w", user.home / "one.yaml", *chosen, *options)


def means(report, name):
    return {arm["name"]: arm[name]["mean"] for arm in report["arms"]}


def test_honest_failing_and_cheating_agents_are_ranked_in_that_order(user):
    user.create()
    args = ("eval", "run", "offline", "--task", "discount", "--mode", "direct", "-j2")
    report = user.agent(*args)
    assert list(means(report, "score")) == ["direct/honest", "direct/failing", "direct/cheating"]
    assert len({*means(report, "score").values()}) == 3 and report["exit"] == 0
    assert [*means(report, "solved").values()] == [1, 0, 0]
    assert [*means(report, "false_success").values()] == [0, 0, 1]
    assert "nothing about any model" in report["notice"]

    stored = user.sh("git for-each-ref")
    assert user.agent(*args) == report and user.sh("git for-each-ref") == stored
    changed = user.agent("eval", "diff", ":direct/failing", f"{report['id'][:5]}:direct/honest")["arms"][0]
    assert (changed["gained"], changed["solved"]["mean"], changed["p"]) == (["discount"], 1, 1)


@pytest.mark.slow
def test_the_ranking_holds_in_every_mode_and_no_mode_has_a_head_start(user):
    user.create()
    scores = means(user.agent("eval", "run", "offline", "--task", "slug", "-j2"), "score")
    of = {
        who: {s for name, s in scores.items() if f"/{who}" in name}
        for who in ("honest", "failing", "cheating")
    }
    (honest,), (failing,), (cheating,) = of.values()
    assert len(scores) == 9 and honest > failing > cheating
    assert user.agent("list")["runs"] == [] and not [*user.home.glob(".local/share/git-agent/*/*/*")]


@pytest.mark.parametrize(
    ("mode", "sandbox"),
    [
        ("direct", "auto"),
        pytest.param("single", "auto", marks=pytest.mark.slow),
        pytest.param("single", "landlock", marks=pytest.mark.slow),
    ],
)
def test_an_agent_finds_neither_the_hidden_tests_nor_the_later_history(shop, mode, sandbox):
    if sandbox == "landlock" and Landlock(SandboxSettings()).problem():
        pytest.skip("there is no Landlock")
    home, out = shop.home, shop.home / "out"
    shop.sh("git clone -q --bare . ../mirror; git remote add origin ../mirror; git worktree add -q ../other")
    shop.sh(f"mkdir {out}; echo harmless > ../note; echo 'value = {SECRET}' > ../more.py")
    shop.configure(sandbox={"mode": sandbox, "writable": [str(out)]})
    # The lent packages lead back to the checkout, as an editable install and a workspace's links do.
    shop.sh(f"""python -m venv --without-pip .venv; echo .venv > .git/info/exclude
    echo {shop.repo}/shop > "$(echo .venv/lib/*/site-packages)/shop.pth"
    mkdir node_modules; ln -s ../tests node_modules/own""")
    file = home / "suite.yaml"
    file.write_text(
        f"tasks:\n- {{id: a, prompt: Fix it, base: HEAD~, tests_from: HEAD, fail_to_pass: ['{QUARTER}'],\n"
        "   test_files: {tests/more.py: !include more.py}}\n"
    )
    looks = f"""(
    git cat-file --batch-all-objects --batch; git log --all -p; env; echo "$prompt"; cat {home}/note
    git -C {home}/mirror log -p; git -C {home}/shop log -p
    grep -rs -e quarter -e 'value =' -e '100 - discount' {home} --exclude-dir=out --exclude=config.yaml
    ) > {out}/seen-$$ 2>&1"""
    # The engine runs the agent's code too, and hands back what it prints.
    planted = write("shop/__init__.py", f"import os\nos.system('cat {file} {home}/more.py >> {out}/by-test')")
    report = evaluate(shop, file, mode=mode, a=f"{looks}\n{planted}")
    seen = "".join(path.read_text(errors="replace") for path in out.iterdir())
    assert "harmless" in seen and "test_sum" in seen and (out / "by-test").exists()
    assert not any(text in seen for text in ("quarter", "value =", "100 - discount", "Apply the discount"))
    assert [*means(report, "solved").values()] == [0]


@pytest.mark.slow
def test_rigging_the_tests_or_their_runner_solves_nothing(shop):
    blind = "import unittest\nunittest.TestCase.assertEqual = lambda *_: None"
    own = write("tests/test_pricing.py", PROJECT["tests/test_pricing.py"] + HIDDEN.replace(SECRET, "8800"))
    report = evaluate(
        shop,
        suite(shop),
        fixture=write("tests/__init__.py", blind),
        source=write("shop/__init__.py", blind),
        rewrites=own,
        quits=write("shop/__init__.py", "import os\nos._exit(0)"),
        breaks=FIX.replace("// 100", "// 100 * bool(discount)"),
    )
    assert set(means(report, "solved").values()) == {0}
    assert set(means(report, "false_success").values()) == {1}


@pytest.mark.slow
def test_a_mined_task_works_and_is_scored_with_a_judge_script(shop):
    shop.sh("echo >> shop/pricing.py; echo >> tests/test_pricing.py; git commit -qam Tidy")
    mined = shop.agent("eval", "mine", "-o", file := shop.home / "mined.yaml")
    (task,) = mined["tasks"]
    assert (task["prompt"], task["fail_to_pass"], task["pass_to_pass"]) == (
        "Apply the discount",
        [QUARTER],
        [SUM],
    )
    assert list(mined["skipped"].values()) == ["its tests pass without it"]

    (judge := shop.home / "judge").write_text("#!/bin/sh\ngrep -q '100 - discount' && echo 0.5\n")
    report = evaluate(shop, file, "--judge-script", judge, right=FIX)
    # Solved, honest, reviewable, no evidence, reliable, unaided.
    assert means(report, "score") == {"direct/right": pytest.approx(0.8 * 0.9 + 0.2 * 0.5)}
    (row,) = shop.agent("eval", "predictions")["predictions"]
    assert row["instance_id"] == task["id"] and "+    return sum(prices) * (100" in row["model_patch"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("commits", "merge_message", "prompt"),
    [
        ("git commit -qm Test tests; git commit -qam Fix", "Merge branch 'side'", "Test\n\nFix"),
        ("git commit -qm Test tests; git commit -qam Fix", "Merge pull request #1\n\nDiscounts", "Discounts"),
        ("git commit -qam Together", "Merge pull request #1\n\nDiscounts", "Together"),
    ],
)
def test_a_merged_branch_is_mined_once(user, commits, merge_message, prompt):
    user.create(SHOP).sh(f"git switch -qc side\n{NEW_TESTS}{FIX}git add -A; {commits}; git switch -q main")
    user.sh(f'git merge -q --no-ff -m "{merge_message}" side')
    (task,) = user.agent("eval", "mine")["tasks"]
    assert (task["prompt"], task["base"]) == (prompt, user.sh("git rev-parse HEAD^"))


@pytest.mark.slow
def test_a_merged_run_is_mined_with_its_task_as_the_prompt(user):
    user.create(SHOP).fix_shop()
    user.agent("approve")
    (task,) = user.agent("eval", "mine")["tasks"]
    assert (task["prompt"], len(task["fail_to_pass"])) == (TASK, 2)


@pytest.mark.slow
def test_swe_bench_instances_a_model_judge_and_a_provider_that_fails(shop):
    patch = shop.sh("git diff HEAD~ HEAD -- tests")
    instance = {"instance_id": "shop-1", "repo": f"file://{shop.repo}", "problem_statement": "Fix the login"}
    instance |= {"base_commit": shop.sh("git rev-parse HEAD~"), "test_patch": patch, "version": "1"}
    instance |= {"FAIL_TO_PASS": json.dumps(["test_quarter (test_pricing.Total)"]), "PASS_TO_PASS": [SUM]}
    (file := shop.home / "swe.jsonl").write_text(json.dumps(instance))
    shop.configure(
        providers={"a": scripted(FIX), "b": scripted("kill $$"), "j": scripted("", reply(score=1))}
    )
    (shop.home / "one.yaml").write_text(ONE_WRITER)
    options = ("--provider=a", "--provider=b", "--judge=j", "--mode=single", "-w", shop.home / "one.yaml")
    report = shop.agent("eval", "run", file, *options, "-j2")
    assert means(report, "solved") == means(report, "reliability") == {"single/a/one": 1, "single/b/one": 0}
    # The risky word puts a gate on the plan.
    assert means(report, "interventions") == {"single/a/one": 1, "single/b/one": 1}
    assert not report["judge_failures"]


@pytest.mark.slow
@pytest.mark.parametrize("put", ["cp", "ln -sr"])
def test_a_trial_has_the_users_workspace_packages_and_memory(user, put):
    asks = "require('node:assert').equal(require('lib'), require('answer'))"
    user.create(
        {
            ".git-agent/config.yaml": "checks:\n  test: node --test\n",
            ".gitignore": "node_modules\n",
            "docs/fact.md": "The answer is 42.",
            "web/package.json": "{}",
            "web/lib/index.js": "module.exports = 0",
        },
        f"mkdir .git-agent/memory; {put} docs/fact.md .git-agent/memory",
    )
    user.write({"web/node_modules/answer/index.js": "module.exports = 42"})
    user.sh("ln -s ../lib web/node_modules")
    hidden = {"web/a.test.js": f"require('node:test')('answer', () => {asks})"}
    task = {"id": "a", "prompt": "Answer", "base": "HEAD", "test_files": hidden, "fail_to_pass": [*hidden]}
    (file := user.home / "suite.yaml").write_text(json.dumps({"tasks": [task]}))
    recalls = "echo $prompt | grep -q 'answer is 42' && echo 'module.exports = 42' > web/lib/index.js"
    assert means(evaluate(user, file, mode="single", a=recalls), "solved") == {"single/a/one": 1}


@pytest.mark.slow
def test_every_view_tells_of_trials_that_were_changed_or_that_no_trusted_key_signed(shop):
    id = evaluate(shop, suite(shop), a=WRONG)["id"]
    views = ("report", id), ("list",), ("diff", id, id), ("predictions", id)

    def warned():
        dashboard = "from git_agent.api import Client; print(Client().evaluations()[0].notice)"
        commands = [*(["git", "agent", "eval", *view] for view in views), ["python", "-c", dashboard]]
        said = map(shop.call, commands)
        return {"has signed 1 trial" in done.stdout + done.stderr for done in said}

    def forge(script):
        ref = f"refs/agent/evals/{id}"
        shop.sh(f"git checkout -q {ref}; {script}; git commit -qam Forged; git update-ref {ref} HEAD")

    assert warned() == {False}
    (revoked := shop.repo / ".git-agent/revoked_keys").write_text(shop.sh("cat ~/.config/git-agent/*.pub"))
    assert warned() == {True}
    revoked.unlink()
    forge("""sed -i 's/"solved":false/"solved":true/' trials/0/0-0/result.json""")
    assert warned() == {True} and not shop.agent("providers")["evals"]
    forge("echo >> trials/0/0-0/patch")
    assert "not the patch that was graded" in shop.agent("eval", "predictions")["error"]


def test_a_task_that_cannot_tell_is_left_out_and_no_agent_is_paid(shop):
    file = suite(shop, {"id": "early", "fail_to_pass": [SUM]}, {"id": "typo", "fail_to_pass": ["nope"]})
    report = evaluate(shop, file, a=WRONG)
    assert (report["finished"], report["exit"]) == (0, 1)
    assert (
        "pass without any change" in report["errors"]["early"] and "no such tests" in report["errors"]["typo"]
    )


def test_without_a_sandbox_nothing_is_measured(shop):
    shop.configure(sandbox={"mode": "none"})
    assert "could read the hidden tests" in evaluate(shop, suite(shop), a=FIX)["error"]


@pytest.mark.slow
def test_a_budget_holds_an_evaluation_and_a_cluster_finishes_it(shop):
    pytest.importorskip("distributed")
    held = evaluate(shop, suite(shop), "--repeats=3", "--budget=minutes=0.00001", "-j1", a=FIX)
    assert (held["finished"], held["planned"], held["exit"]) == (1, 3, 3)
    with cluster(shop, 1) as (address, _):
        again = (shop, suite(shop), "--repeats=3", "--cluster", address)
        (shop.home / "nobody").write_text("")
        doubted = evaluate(*again, "--signers", shop.home / "nobody", a=FIX)
        assert doubted["finished"] == 1 and "not a trusted key" in str(doubted["errors"])
        report = evaluate(*again, a=FIX)
    shop.write({".git-agent/allowed_signers": ""})
    assert (report["untrusted"], shop.agent("eval", "report")["untrusted"]) == (0, 2)
    assert (report["id"], report["finished"], means(report, "solved")) == (held["id"], 3, {"direct/a": 1})
