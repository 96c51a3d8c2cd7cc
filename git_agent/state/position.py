"""Where the events in force have taken a run: the walk through its workflow's graph."""

from collections import Counter
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from git_agent.evidence.events import (
    Approved,
    Cancelled,
    Checked,
    Denied,
    Event,
    Merged,
    Proposed,
    Resumed,
    Started,
    Step,
    Waiting,
)
from git_agent.evidence.finding import Finding
from git_agent.judge import process, tests
from git_agent.workflow.model import CONFLICT, END, PERSON, START, SUSPEND, Edge, Role

_SAYS = "A person says: "


class Cause(NamedTuple):
    """An edge, and the step whose fields fill in its prompt."""

    edge: Edge
    step: Step | None


class Visit(Struct):
    """A role that is to run."""

    role: str
    number: int
    causes: list[Cause]
    notes: list[str] = []
    """What a person has said to it, and why it is here again."""
    turns: int = 0
    refused: list[Step] = []
    """Its discarded attempts."""
    offences: int = 0


class Gate(NamedTuple):
    kind: str
    step: Step
    visit: Visit


class OutOfTurnError(Exception):
    """An event that the workflow does not allow at this point."""


class Position:
    def __init__(self, start: Started) -> None:
        self.start, self.workflow = start, start.workflow
        self.cast, self.allow, self.budget = dict(start.cast), list(start.allow), start.budget
        self.head, self.tree = start.base, start.base_tree
        self.steps: list[Step] = []
        self.latest: dict[str, Step] = {}
        self.discarded: list[Step] = []
        self.checks: dict[tuple[str, str], Checked] = {}
        self.todo: list[Visit] = []
        self.gates: list[Gate] = []
        self.waiting: Waiting | None = None
        self.halted: list[Finding] = []
        self.approvals: list[Approved] = []
        self.merged: Merged | None = None
        self.proposed: Proposed | None = None
        self.cancelled = self.paused = False
        self.risky = start.risky
        self._visits: Counter[str] = Counter()
        self._rounds: Counter[str] = Counter()
        self._fan_out: Edge | None = None
        self._arrived: dict[str, Cause] = {}
        if edge := self.workflow.edge(START, "new"):
            self._follow([Cause(edge, None)])

    @property
    def has_ended(self) -> bool:
        return bool(self.merged) or self.cancelled

    def apply(self, event: Event) -> None:  # noqa: C901 (one case for each kind of event)
        if self.has_ended:
            raise OutOfTurnError("the run has ended")
        self.paused = isinstance(event, Resumed) and event.pause
        match event:
            case Step():
                self._step(event)
            case Checked():
                self.checks[event.check, event.tree] = event
            case Waiting():
                self._wait(event)
            case Resumed():
                self._resume(event)
            case Approved():
                self._approve(event)
            case Denied():
                self._deny(event)
            case Merged():
                self.merged = event
            case Proposed():
                self.proposed = event
            case Cancelled():
                self.cancelled = True
            case _:
                raise OutOfTurnError("a run starts once")

    def is_gated(self, kind: str, name: str) -> bool:
        """Whether a gate of this kind stands at this role."""
        role = self.workflow.roles[name]
        if role.approve == kind:
            return True
        if kind == "plan":
            return ("plan" in self.start.gates or self.start.risky) and name == self._planner()
        return kind in self.start.gates

    def _planner(self) -> str:
        """The role whose reply is the plan: one marked so, else the first to run."""
        marked = [name for name, role in self.workflow.roles.items() if role.approve == "plan"]
        first = self.workflow.edge(START, "new")
        return marked[0] if marked else first.targets[0] if first else ""

    def unaccepted(self) -> list[Step]:
        """The steps from the first whose patch still waits at a `write` gate."""
        held = [gate.step for gate in self.gates if gate.kind == "write"]
        return self.steps[self.steps.index(held[0]) :] if held else []

    def accepted(self) -> list[Step]:
        return self.steps[: len(self.steps) - len(self.unaccepted())]

    def accepted_code(self) -> tuple[str, str]:
        """The commit and tree that the run's branch holds."""
        if not self.unaccepted():
            return self.head, self.tree
        last = next((step for step in reversed(self.accepted()) if step.commit), None)
        return (last.commit, last.tree) if last and last.commit else (self.start.base, self.start.base_tree)

    def _step(self, step: Step) -> None:
        if step.role == PERSON:
            self._accept(step)
            return
        visit = next((v for v in self.todo if (v.role, v.number) == (step.role, step.visit)), None)
        if visit is None:
            raise OutOfTurnError(f"it is not the turn of '{step.role}'")
        if step.offences:
            self._discard(visit, step)
            return
        edge = self.workflow.edge(step.role, step.status)
        self._accept(step)
        self.todo.remove(visit)
        if step.changed and self.is_gated("write", step.role):
            self.gates.append(Gate("write", step, visit))
        if step.status == SUSPEND or (edge and edge.role == SUSPEND):
            self.waiting = Waiting("suspend", step.question, step.role)
            self._again(visit, f"You stopped to ask a person: {step.question}")
        elif step.status == CONFLICT and CONFLICT not in self.workflow.graph[step.role]:
            self._again(visit, "Your changes conflicted with another role's. Redo them on top of those.")
        elif edge is None:
            raise OutOfTurnError(f"'{step.role}' has no status '{step.status}'")
        else:
            if self.is_gated("plan", step.role):
                self.gates.append(Gate("plan", step, visit))
            self._arrive(Cause(edge, step), step.role)
            # What a person said is for an agent, so a check hands it on.
            for later in self.todo if self._role(step.role).check else ():
                later.notes += [note for note in visit.notes if note.startswith(_SAYS)]

    def _accept(self, step: Step) -> None:
        self.steps.append(step)
        self.latest[step.role] = step
        self.risky = self.risky or bool(step.sensitive)
        if step.commit:
            self.head, self.tree, self.proposed = step.commit, step.tree, None

    def _discard(self, visit: Visit, step: Step) -> None:
        self.discarded.append(step)
        visit.turns += step.turns
        visit.refused.append(step)
        visit.offences += 1
        # Discarding undoes nothing that was done outside the worktree.
        if visit.offences > 1 or any(offence.rule == "outside-worktree" for offence in step.offences):
            self.halted += [replace(offence, step=step.id) for offence in step.offences]

    def _again(self, visit: Visit, note: str) -> None:
        self._visits[visit.role] += 1
        self.todo.append(Visit(visit.role, self._visits[visit.role], visit.causes, [*visit.notes, note]))

    def _arrive(self, cause: Cause, role: str) -> None:
        self._arrived[role] = cause
        if self.todo:
            return
        order = self._fan_out.targets if self._fan_out else [role]
        causes = [self._arrived[name] for name in order if name in self._arrived]
        # After a fan-out, the first role that leads anywhere but to the join decides.
        join = self._fan_out.join if self._fan_out else ""
        way = next((cause.edge.role for cause in causes if cause.edge.role != join), join)
        self._follow([cause for cause in causes if cause.edge.role == way])

    def _follow(self, causes: list[Cause], *notes: str) -> None:
        edge = causes[0].edge
        self._fan_out, self._arrived = edge if len(edge.targets) > 1 else None, {}
        roles = {name: self._role(name) for name in edge.targets if name != END}
        needed = [name for name, role in roles.items() if self.risky or not role.security]
        self.todo = []
        for name in needed or roles:
            self._visits[name] += 1
            self._rounds[name] += 1
            self.todo.append(Visit(name, self._visits[name], causes, list(notes)))
            if self._rounds[name] > roles[name].max_visits:
                message = f"'{name}' has had its {roles[name].max_visits} visits, and the work is not done."
                self.halted.append(Finding("max-visits", "blocked", message))

    def _role(self, name: str) -> Role:
        if name not in self.workflow.roles:
            raise OutOfTurnError(f"the workflow has no role '{name}'")
        return self.workflow.roles[name]

    def _wait(self, event: Waiting) -> None:
        if event.fallback:
            self.cast[event.role] = event.fallback
        else:
            self.waiting = event
        for visit in (visit for visit in self.todo if visit.role == event.role):
            visit.turns += event.turns

    def _resume(self, event: Resumed) -> None:
        self.cast |= event.cast
        self.budget |= event.budget
        self.allow += event.allow
        if event.pause:
            return
        notes = [_SAYS + event.hint] if event.hint else []
        if self.halted:
            self._rounds = Counter(visit.role for visit in self.todo)
        asked_by_check = bool(self.waiting and self.waiting.kind == "suspend" and self.waiting.role)
        if not (self.waiting and self.waiting.kind == "shell"):
            self.waiting = None
        self.halted = []
        for visit in self.todo:
            visit.notes += notes
            visit.offences = 0
        if (self.gates and not notes) or not all(self._role(visit.role).check for visit in self.todo):
            return
        # The machine may have been at fault, so checks that failed run again.
        may_edit = process.may_edit(self.workflow, self.steps)
        self.checks = {key: one for key, one in self.checks.items() if not tests.failures(one, may_edit)}
        edge = self.workflow.edge(START, "resume") or self.workflow.edge(START, "new")
        if notes and edge and not self.todo:
            self._rounds.clear()
            self._follow([Cause(edge, None)], *notes)
        elif notes and asked_by_check:
            self._send_back(*notes)

    def _send_back(self, note: str) -> bool:
        """Give the work to the last role that wrote, if there is one."""
        writers = [step.role for step in self.steps if step.changed and step.role != PERSON]
        if writers:
            self.gates = []
            self._rounds.clear()
            self._follow([Cause(Edge(writers[-1]), None)], note)
        return bool(writers)

    def _approve(self, event: Approved) -> None:
        self.approvals.append(event)
        if event.kind == "shell":
            self.waiting = None
        elif event.kind != "merge":
            self._open_gate(event.kind)

    def _open_gate(self, kind: str) -> Gate:
        if not self.gates or self.gates[0].kind != kind:
            raise OutOfTurnError(f"no {kind} gate is open")
        return self.gates.pop(0)

    def _deny(self, event: Denied) -> None:
        waiting, self.waiting, self.halted = self.waiting, None, []
        self._rounds.clear()
        note = f"A person turned this work down: {event.why}"
        asking = [v for v in self.todo if waiting and v.role == waiting.role and not self._role(v.role).check]
        if not event.why:
            self.cancelled = True
        elif event.kind in ("plan", "write"):
            self._redo(event.kind, note)
        elif waiting and asking:
            asking[0].notes.append(
                f"A person refused to let `{'`, `'.join(waiting.commands)}` run: {event.why}"
            )
        else:
            self.cancelled = not self._send_back(note)

    def _redo(self, kind: str, note: str) -> None:
        """Send the work at a gate back to its role. A patch that was never accepted is dropped."""
        accepted, code = self.accepted(), self.accepted_code()
        gate = self._open_gate(kind)
        if kind == "write":
            self.steps, (self.head, self.tree) = accepted, code
            self.latest = {step.role: step for step in accepted}
        self.gates = [other for other in self.gates if other.step is not gate.step]
        # Unless others of its fan-out are still to run, the graph had already moved on.
        if not any(visit.causes is gate.visit.causes for visit in self.todo):
            self._visits.subtract(visit.role for visit in self.todo)
            self.todo, self._fan_out, self._arrived = [], None, {}
        self.todo = [visit for visit in self.todo if visit.role != gate.visit.role]
        self._again(gate.visit, note)
