"""Checking a run's evidence, trusting nothing in it that can be derived again. It writes nothing."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from git_agent.audit import seals
from git_agent.audit.problem import Problem
from git_agent.audit.replay import replay
from git_agent.audit.scratch import scratch
from git_agent.audit.sources import Sources
from git_agent.audit.trust import Trust
from git_agent.engine.run import BRANCHES
from git_agent.errors import UserError
from git_agent.evidence import notes
from git_agent.evidence.chain import DamagedError
from git_agent.evidence.journal import Journal
from git_agent.evidence.record import Record
from git_agent.state.run import State
from git_agent.state.summary import Summary, summarize
from git_agent.store.repo import Repo
from git_agent.text import one_line


class Verified(NamedTuple):
    """A record, and the state that it comes to if nothing is wrong with it."""

    record: Record
    state: State | None
    problems: list[Problem]


def verify_run(repo: Repo, run: str, trusted: Trust) -> list[Problem]:
    """What is wrong with a run in this clone."""
    with scratch(repo) as view:
        return examine(Sources(view), run, trusted).problems


def examine_anywhere(sources: Sources, run: str, trust: Trust) -> Verified:
    """Asks the remote only for what this clone lacks."""
    here = Sources(sources.repo)
    if here.journals(run):
        found = examine(here, run, trust)
        if not sources.remote or all(problem.rule != "note" for problem in found.problems):
            return found
    return examine(sources, run, trust)


def examine(sources: Sources, run: str, trust: Trust) -> Verified:
    """The run's journal, with the notes and the branch that should agree with it."""
    tips = [tip for _, tip in sources.journals(run)]
    if not tips:
        raise UserError(f"There is no run {run} here. `git agent list` shows the runs.")
    record, state, problems = verify_journal(sources.repo, run, tips[0], trust)
    if state:
        others = [verify_journal(sources.repo, run, tip, trust) for tip in set(tips) - {tips[0]}]
        problems = list(_notes(sources, state, [record, *(o.record for o in others if o.state)], trust))
        if sources.repo.tip(BRANCHES + run) not in ("", state.now.accepted_code()[0]):
            problems.append(
                Problem("branch", f"The branch agent/{run} is not at the commit that was recorded.")
            )
    return Verified(record, state, problems)


def verify_journal(repo: Repo, run: str, tip: str, trust: Trust) -> Verified:
    try:
        record = Journal(repo, run, tip).record
    except DamagedError as error:
        return Verified(Record(run, [], []), None, [Problem("format", str(error))])
    found = verify_record(repo, record, trust)
    if found.state and not _is_summed_up(repo, tip, found.state, record):
        message = "The summary in the journal's commit, which `list` shows, is not what the events come to."
        return Verified(record, None, [Problem("summary", message)])
    return found


def _is_summed_up(repo: Repo, tip: str, state: State, record: Record) -> bool:
    """Whether all that the summary states is true. One from an earlier version may state less."""
    body = repo.objects.commit(tip).message.partition("\n\n")[2]
    try:
        msgspec.json.decode(body, type=Summary)
        stated = msgspec.json.decode(body)
    except msgspec.DecodeError, RecursionError:
        return False
    derived = summarize(state, record._replace(nodes=record.nodes[:1]).decoded()[0].time)
    return all(stated.get(name, value) == value for name, value in msgspec.structs.asdict(derived).items())


def verify_line(repo: Repo, line: bytes, commit: str, trust: Trust) -> Verified:
    try:
        found = verify_record(repo, notes.decode(line, commit), trust)
    except DamagedError as error:
        return Verified(Record(notes.run_of(line), [], []), None, [Problem("format", str(error))])
    return found._replace(problems=[p.within(f"In the note on {commit[:12]}") for p in found.problems])


def verify_record(repo: Repo, record: Record, trust: Trust) -> Verified:
    try:
        nodes = record.decoded()
        if broken := seals.first_break(record, nodes, trust):
            return Verified(record, None, [broken])
        state, problems = replay(repo, [node.event for node in nodes])
        if state:
            summarize(state, 0)  # the verdict must be derivable too
    except DamagedError as error:
        return Verified(record, None, [Problem("format", str(error))])
    except UserError, OSError:
        raise
    except Exception as error:
        # The fold and the judge are written for events that the engine made. A key can sign anything.
        message = f"The events make no sense as a run ({type(error).__name__}: {one_line(str(error))})."
        return Verified(record, None, [Problem("format", message)])
    tail = record.seals[-1].decoded()
    if state and (tail.run, tail.base_tree, tail.tree) != (
        state.start.run,
        state.start.base_tree,
        state.now.tree,
    ):
        return Verified(
            record, None, [Problem("tail", "The tail names another run or other trees than the events.")]
        )
    return Verified(record, state, problems)


def _notes(sources: Sources, state: State, journals: list[Record], trust: Trust) -> Iterator[Problem]:
    """The notes on the run's commits must be its own record, as it was at some point."""
    needed, whole = state.delivered(), notes.encode(journals[0])
    for commit in dict.fromkeys([*needed, state.now.head]):
        try:
            own = [line for line in sources.note(commit) if notes.run_of(line) == state.start.run]
        except DamagedError as error:
            yield Problem("format", str(error))
            continue
        if not own and commit in needed:
            yield Problem("note", f"{commit[:12]} has no note with this run's evidence.")
        for line in (line for line in own if line != whole):
            noted = verify_line(sources.repo, line, commit, trust)
            yield from noted.problems
            if noted.state and not any(journal.includes(noted.record) for journal in journals):
                yield Problem("incomplete", f"The note on {commit[:12]} holds events that the journal lacks.")
