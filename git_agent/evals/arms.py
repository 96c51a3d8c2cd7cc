"""The things that an evaluation compares: a mode, with its providers and workflow."""

from collections.abc import Collection, Iterator, Sequence
from typing import Literal

from msgspec import Struct

from git_agent.errors import UserError
from git_agent.workflow.model import Workflow

Mode = Literal["direct", "single", "multi"]


class Arm(Struct, frozen=True):
    mode: Mode
    provider: str
    """Who writes the code, as NAME[:MODEL]."""
    workflow: str = ""
    partner: str = ""
    """Who takes the roles that `partners_roles` names."""

    @property
    def name(self) -> str:
        who = "+".join(filter(None, [self.provider, self.partner]))
        return "/".join(filter(None, [self.mode, who, self.workflow]))

    @property
    def providers(self) -> set[str]:
        return {choice.partition(":")[0] for choice in (self.provider, self.partner) if choice}


def partners_roles(workflow: Workflow) -> list[str]:
    """The reviews; in a workflow without any, the roles that write no source."""
    agents = {name: role for name, role in workflow.roles.items() if not role.check}
    others = [
        name for name, role in agents.items() if role.writes is not None and "source" not in role.writes
    ]
    found = [name for name, role in agents.items() if role.is_reviewer] or others
    return found if len(found) < len(agents) else []


def arms(modes: Collection[Mode], providers: Sequence[str], workflows: Sequence[Workflow]) -> list[Arm]:
    """With no modes named, all that these providers and workflows allow."""
    found = [arm for arm in _possible(providers, workflows) if not modes or arm.mode in modes]
    if "multi" in modes and not any(arm.mode == "multi" for arm in found):
        raise UserError("The mode `multi` needs two providers, and a workflow with a role such as a review.")
    return found


def _possible(providers: Sequence[str], workflows: Sequence[Workflow]) -> Iterator[Arm]:
    yield from (Arm("direct", provider) for provider in providers)
    for workflow in workflows:
        yield from (Arm("single", provider, workflow.name) for provider in providers)
        if len(providers) > 1 and partners_roles(workflow):
            pairs = zip(providers, [*providers[1:], providers[0]], strict=True)
            yield from (Arm("multi", provider, workflow.name, partner) for provider, partner in pairs)
