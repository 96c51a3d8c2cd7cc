import pytest

from git_agent.config import Policy
from git_agent.engine.risk import sensitive
from git_agent.engine.selection import Selector
from git_agent.store.repo import Repo
from tests.kit import NOTES, SHOP, TASK, User, roles, rules
from tests.workflow.plays import play, script, turn

CHOICES = {
    "fix": [
        TASK,
        "Fix the author's name in the footer",
        "please fix the tests that fail in CI",
        "review() crashes on an empty list",
        "Document upload fails for large files",
        "The tokenizer doesn\u2019t split on tabs",
        "Fix 'permission denied' when the cache is read-only",
        "Fix #12: the parser drops comments",
        "修复总价计算的错误",
        "total() 忽略了折扣",
        "修复默认证书路径",
    ],
    "dev": [
        "Add a --json option, and show errors in it",
        "Let an author list their secretaries",
        "Implement export to CSV and add tests for it",
        "Add a test mode",
        "Add spelling correction",
        "Add dependency injection to the handlers",
        "Receipts in two currencies",
        "添加导出功能并补充测试",
        "支持在分支付诸合并前预览",
    ],
    "secure": [
        "Add OAuth2 login",
        "Fix the rounding of PAYMENTS",
        "Write a migration for the new column",
        "refactor checkAuthToken",
        "Rename auth_token",
        "Tidy src/acl/rules.py",
        "修复支付金额的错误",
        "给auth模块添加日志",
        "添加密码重置",
        "\uff41\uff55\uff54\uff48 is slow",
    ],
    "quick": [
        "Bump requests to 2.32",
        "Update the CI to Python 3.13",
        "Fix a typo in the banner",
        "升级依赖",
    ],
    "refactor": ["Refactor pricing", "Rename total to sum_up", "重构价格模块"],
    "test": [
        "Add tests for the login flow",
        "Improve test coverage",
        "Test the parser",
        "为价格模块补充单元测试",
    ],
    "docs": ["Document the payment API", "Update the README", "Fix a typo in the docs", "更新安装文档"],
    "design": ["Design a plugin system", "请设计缓存方案"],
    "review": ["Review the last commit", "Could you review feature/auth?", "审查这个分支"],
    "analyze": ["Why is start-up slow?", "Explain how login works", "分析性能瓶颈"],
    "debate": ["Should we move to Postgres?"],
    "solve-issue": ["#12", "Solve issue 12", "fix https://github.com/o/r/issues/3", "解决 #12"],
}


@pytest.fixture(scope="module")
def selector(tmp_path_factory):
    repo = Repo.discover(User(tmp_path_factory.mktemp("shop")).create(SHOP).repo, env={})
    return Selector(repo, "HEAD", Policy())


@pytest.mark.parametrize(("task", "name"), [(task, name) for name in CHOICES for task in CHOICES[name]])
def test_the_task_chooses(selector, task, name):
    choice = selector.choose(task, risky=bool(selector.risks(task)))
    assert choice.workflow == name, choice.why


def test_sensitive_paths_are_whole_words_in_source():
    risky = ["auth.py", "src/auth/x.go", "LoginForm.tsx", "a/OAuthClient.java", "db/migrations/1.sql", ".env"]
    plain = [
        "author.py",
        "authors/x.py",
        "secretary.rb",
        "tests/test_auth.py",
        "docs/auth.md",
        ".env.example",
    ]
    assert sensitive([*risky, *plain], Policy()) == risky
    own = Policy(sensitive=["/ledger/", "!src/auth/"])
    assert sensitive(["ledger/README.md", "src/auth/x.go", "auth.py"], own) == ["ledger/README.md", "auth.py"]


OWN_RULES = """
risk: {words: [ledger]}
rules:
  - {name: rust-only, workflow: debate, traits: [rust]}
  - {name: prices, workflow: quick, words: [discount], traits: [python, tests]}
"""


def test_a_repository_adds_rules_and_a_dry_run_starts_nothing(user):
    user.create(SHOP | {".git-agent/selection.yaml": OWN_RULES})
    shown = user.agent("run", TASK, "--dry-run")
    assert (shown["exit"], shown["workflow"], shown["risky"]) == (0, "quick", False)
    assert "'prices'" in shown["reasons"][0] and "'discount'" in shown["reasons"][0]
    script(user)
    shown = user.agent("run", "Add a ledger", "--dry-run", "--provider=mock:m")
    assert shown["roles"]["planner"] == {"provider": "mock", "model": "m", "gates": ["plan"]}
    assert (shown["workflow"], user.sh("git for-each-ref refs/agent")) == ("secure", "")


def test_a_mistake_in_the_rules_has_its_line(user):
    user.create(NOTES | {".git-agent/selection.yaml": "rules:\n  - {name: a, workflow: fix, matches: '('}\n"})
    assert "selection.yaml:2: `matches` is no regular" in user.agent("run", TASK, "--dry-run")["error"]


def test_why_tells_of_the_rule_and_of_a_path_that_raised_the_risk(user):
    user.create({"a.sh": ""})
    edit = turn("developer", write={"auth/check.sh": "true\n"})
    script(user, edit, turn("reviewer", "approved"), turn("security", "approved"))
    run = user.agent("run", "Greet people by name", "--provider=mock")
    assert (roles(run)[-1], "risky-area" in rules(run)) == ("security", False)
    said = user.sh("git agent why")
    assert all(text in said for text in ("quick", "'no-tests'", "sensitive path: auth/check.sh", "mock"))


def test_risk_words_gate_the_plan_of_a_named_workflow_but_not_a_question(user):
    user.create()
    assert play(user, "fix", turn("planner"), task="Fix the login")["pending"]["kind"] == "plan"
    assert play(user, "analyze", turn("analyst"), task="Explain the login")["state"] == "done"
