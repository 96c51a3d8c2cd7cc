import signal

import pytest

from tests.kit import ONE_WRITER, scripted, until

WRITE = 'echo "$prompt" | grep -o "task-[a-z0-9]*" | head -1 > done.txt\n'
TWO_STEPS = """
name: two
roles: {first: {writes: []}, writer: {writes: [source]}}
graph:
  $START: {new: {role: first}}
  first: {done: {role: writer}}
  writer: {done: {role: $END}}
"""


def prepare(user, tasks, shell=WRITE, name="tasks.txt", workflow=ONE_WRITER):
    """Arguments for `batch`. Agents can write in `user.shared`."""
    user.create()
    user.shared = user.home / "shared"
    user.shared.mkdir()
    agent = scripted(f"shared={user.shared}\n{shell}")
    user.configure(providers={"a": agent, "b": agent}, sandbox={"writable": [str(user.shared)]})
    (user.home / name).write_text(tasks)
    (user.home / "flow.yaml").write_text(workflow)
    return ["batch", str(user.home / name), "-w", str(user.home / "flow.yaml"), "--provider", "a"]


def results(batch):
    return [task["result"] for task in batch["tasks"]]


def test_one_failure_stops_no_other_and_the_same_command_repeats_no_finished_run(user):
    shell = f"""{WRITE}cat done.txt >> $shared/log
    if grep -q task-b done.txt && [ ! -e $shared/mended ]; then kill $$; fi"""
    args = prepare(user, "# a comment\ntask-a\n\ntask-b\n", shell)
    first = user.agent(*args, "--jobs", 2)
    assert (results(first), first["exit"]) == (["reviewable", "waiting"], 3)
    assert first["tasks"][1]["place"].endswith("tasks.txt:4")

    (user.shared / "mended").touch()
    user.agent("approve", first["runs"][0]["id"])
    again = user.agent(*args)
    assert (results(again), again["exit"]) == (["merged", "reviewable"], 0)
    assert [run["id"] for run in again["runs"]] == [run["id"] for run in first["runs"]]
    assert sorted((user.shared / "log").read_text().split()) == ["task-a", "task-b", "task-b"]


@pytest.mark.parametrize("how", [signal.SIGINT, pytest.param(signal.SIGKILL, marks=pytest.mark.slow)])
def test_an_interrupted_batch_ends_its_agents_and_resumes(user, how):
    shell = f"{WRITE}echo >> $shared/log; [ -e $shared/go ] || sleep 600"
    args = prepare(user, "task-a\n", shell)
    process = user.start(*args)
    until((user.shared / "log").exists)
    if how == signal.SIGINT:
        assert "already at this" in user.agent(*args)["error"]
    process.send_signal(how)
    process.communicate()
    (user.shared / "go").touch()
    assert results(user.agent(*args)) == ["reviewable"]
    assert len(user.agent("list")["runs"]) == 1


def test_the_shared_budget_stops_a_run_between_steps_and_starts_no_more(user):
    args = prepare(user, "task-a\ntask-a\n", workflow=TWO_STEPS, shell="")
    stopped = user.agent(*args, "--budget", "minutes=0.00001")
    assert (results(stopped), stopped["exit"]) == (["paused", "unstarted"], 3)
    assert len(stopped["runs"][0]["steps"]) == 1 and "minutes" in stopped["stopped"]
    assert results(user.agent(*args, "--budget", "minutes=0.00001")) == ["paused", "unstarted"]
    assert results(user.agent(*args, "--budget", "minutes=9")) == ["done", "done"]


def test_yaml_tasks_have_options_of_their_own_and_fresh_starts_again(user):
    args = prepare(user, "- {task: task-b, provider: b}\n", "", "tasks.yaml")
    assert user.agent(*args, "--dry-run")["tasks"][0]["workflow"] == "one"
    assert user.sh("git for-each-ref refs/agent") == ""
    first = user.agent(*args)
    assert first["runs"][0]["steps"][0]["provider"] == "b"
    fresh = user.agent(*args, "--fresh", "--steps", 0)
    assert results(fresh) == ["paused"] and fresh["runs"][0]["id"] != first["runs"][0]["id"]


def test_more_tasks_are_planned_without_more_calls_of_git(user):
    user.create().configure(providers={"a": scripted()})
    git, calls, tasks = (user.bin / "git").readlink(), user.home / "calls", user.home / "tasks"
    (user.bin / "git").unlink()
    (user.bin / "git").write_text(f'#!/bin/sh\necho >> {calls}; exec {git} "$@"\n')
    (user.bin / "git").chmod(0o755)

    def planned(times):
        calls.write_text("")
        tasks.write_text("Fix the total\nDesign a new cart\n" * times)
        # Not through git, which would put its own folder first on the PATH.
        rows = user.sh(f"git-agent batch {tasks} --provider a --dry-run").splitlines()[:-1]
        return [row.split()[0] for row in rows], len(calls.read_text())

    (few, count), (many, count_for_many) = planned(1), planned(20)
    assert len(set(few)) == 2 and many == few * 20
    assert count_for_many == count > 1


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("tasks:\n  - one\n  - task: two\n    provder: b\n", "tasks.yaml:4: unknown key 'provder'"),
        ("- one\n- {task: two, workflow: nope}\n", "tasks.yaml:2: Unknown workflow 'nope'"),
        ("- one\n- {task: two, base: nope}\n", "tasks.yaml:2: 'nope' is no commit"),
        ("[]", "holds no task"),
    ],
)
def test_a_bad_file_is_refused_with_its_line_before_anything_runs(user, text, said):
    refused = user.agent(*prepare(user, text, name="tasks.yaml"))
    assert said in refused["error"] and refused["exit"] == 2
    assert user.sh("git for-each-ref refs/agent") == ""
