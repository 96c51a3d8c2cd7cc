"""What each role is told, and what it is not."""

import pytest

from git_agent.engine.context import MAX_HANDOFFS, MAX_INSTRUCTIONS
from git_agent.engine.instructions import instructions
from git_agent.store.repo import Repo
from tests.kit import NOTES, ONE_WRITER, User
from tests.workflow.plays import play, prompts, script, turn

TEAM = """
name: team
roles:
  planner: {goal: PLANNER-GOAL, writes: []}
  author: {goal: AUTHOR-GOAL, procedure: AUTHOR-STEPS, output: AUTHOR-OUTPUT, writes: [tests]}
  developer: {goal: DEVELOPER-GOAL, writes: [source, AGENTS.md]}
  reviewer: {writes: [], reviews: developer}
  test: {check: test}
  second: {writes: [], reviews: developer, reads: [developer, author]}
  loner: {writes: [], reads: []}
graph:
  $START: {new: {role: planner}}
  planner: {done: {role: author, prompt: EDGE-PROMPT}}
  author: {done: {role: developer}}
  developer: {done: {role: reviewer, prompt: "It is {{ $status }}: {{ summary }} {{ _body }}"}}
  reviewer: {approved: {role: test}}
  test: {passed: {role: second}, failed: {role: developer}}
  second: {approved: {role: loner}}
  loner: {done: {role: $END}}
"""
PROJECT = {
    "AGENTS.md": "BASE-RULES\n",
    "CLAUDE.md": "@AGENTS.md\n",
    ".git-agent/config.yaml": NOTES[".git-agent/config.yaml"] + "held_out: [tests/unseen/]\n",
    "SPEC.md": "A spec.\n",
    ".git-agent/memory/all.md": "FOR-ALL\n",
    ".git-agent/memory/some.md": "---\nroles: [author]\n---\nFOR-AUTHOR\n",
}


@pytest.fixture(scope="module")
def told(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("team")).create(NOTES | PROJECT)
    (user.home / "team.yaml").write_text(TEAM)
    edits = {"notes.txt": "NEW-LINE\n", "AGENTS.md": "EDITED-RULES\n"}
    turns = [
        turn("planner", body="THE-PLAN", run="echo PLANNER-TRANSCRIPT", memory="PROPOSED"),
        turn("author", body="AUTHOR-BODY", write={"tests/a.txt": "a"}, covers="AUTHOR-FIELD"),
        turn("developer", body="DEVELOPER-BODY", write=edits, summary="DEVELOPER-FIELD"),
        turn("reviewer", "approved", "REVIEWER-BODY", run="git log > $TMPDIR/log; cat $TMPDIR/log"),
        turn("second", "approved", "SECOND-BODY"),
        turn("loner"),
    ]
    script(user, *turns, names=("mock", "zebra"))
    options = ["--provider=mock", "--provider=developer=zebra:stripes"]
    run = user.agent("run", "THE-TASK", "-w", user.home / "team.yaml", *options)
    assert run["state"] == "done"
    return dict(zip([step["role"] for step in turns], prompts(user, run), strict=True))


def test_a_role_gets_its_own_brief_and_no_other(told):
    wanted = ["AUTHOR-GOAL", "AUTHOR-STEPS", "AUTHOR-OUTPUT", "THE-TASK", "EDGE-PROMPT", "$status: done"]
    assert [text for text in wanted if text not in told["author"]] == []
    assert "You may change: tests" in told["author"]
    assert "PLANNER-GOAL" not in told["author"] and "DEVELOPER-GOAL" not in told["author"]
    assert len(told["planner"]) < 1500


def test_nobody_gets_a_transcript_or_an_unpromoted_proposal(told):
    assert not any("TRANSCRIPT" in prompt or "PROPOSED" in prompt for prompt in told.values())


def test_only_those_who_can_see_held_out_tests_are_told_to_keep_them_quiet(told):
    assert "Do not quote tests/unseen/" in told["planner"] and "unseen" not in told["developer"]


def test_the_plan_and_the_step_before_are_handed_on(told):
    assert all(text in told["developer"] for text in ("THE-PLAN", "AUTHOR-BODY", "AUTHOR-FIELD"))
    assert "From earlier roles" not in told["loner"]


@pytest.mark.parametrize("role", ["reviewer", "second"])
def test_a_reviewer_gets_the_change_but_not_its_authors_account_or_provider(told, role):
    assert all(text in told[role] for text in ("THE-TASK", "SPEC.md", "+NEW-LINE"))
    assert not any(text in told[role] for text in ("DEVELOPER-", "zebra", "stripes", "REVIEWER-BODY"))


def test_a_reviewer_gets_the_plan_the_results_and_what_it_reads(told):
    assert "THE-PLAN" in told["reviewer"] and "AUTHOR-" not in told["reviewer"]
    assert "It is done: (withheld" in told["reviewer"]
    assert "AUTHOR-BODY" in told["second"] and "`test ! -e broken`: exit code 0" in told["second"]


def test_instructions_come_from_the_base_and_memory_goes_to_its_roles(told):
    assert told["loner"].count("BASE-RULES") == 1
    assert "EDITED-RULES" not in told["loner"] and "@AGENTS.md" not in told["loner"]
    assert all("FOR-ALL" in prompt for prompt in told.values())
    assert [role for role, prompt in told.items() if "FOR-AUTHOR" in prompt] == ["author"]


def test_a_failed_check_hands_on_what_it_printed_and_a_typed_secret_reaches_the_agent(user):
    secret = "ghp_" + "a1B2" * 9
    user.create({".git-agent/config.yaml": "checks:\n  test: '! cat broken'\n"})
    loop = ONE_WRITER.replace("graph:", "  test: {check: test}\ngraph:").replace("$END", "test")
    loop += "  test: {passed: {role: $END}, failed: {role: writer, prompt: See the report.}}\n"
    shell = f"case $prompt in *PRINTED*) rm broken;; *{secret}*) echo PRINTED > broken;; esac; echo a >> b"
    _, _, *options = user.run_args(loop, writer=shell)
    run = user.agent("run", f"Use {secret}", *options)
    assert [step["status"] for step in run["steps"]] == ["done", "failed", "done", "passed"]


def test_long_texts_are_cut(user):
    pair = "name: a\nroles: {a: , b: }\n"
    pair += "graph: {$START: {new: {role: a}}, a: {done: {role: b}}, b: {done: {role: $END}}}"
    user.create(NOTES | {"AGENTS.md": "rule " * 50_000})
    told = prompts(user, play(user, pair, turn("a", body="word " * 50_000), turn("b")))[1]
    assert told.count("more characters are left out") == 2
    assert len(told) < MAX_HANDOFFS + MAX_INSTRUCTIONS + 3000


def test_a_link_is_followed_only_inside_the_tree(user):
    (user.home / "private.md").write_text("private")
    user.create(
        {"docs/rules.md": "Rules."}, setup="ln -s docs/rules.md AGENTS.md; ln -s ../private.md CLAUDE.md"
    )
    repo = Repo.discover(user.repo, env={})
    assert instructions(repo, repo.tree_of("HEAD")) == {"AGENTS.md": "Rules."}
    repo.objects.close()
