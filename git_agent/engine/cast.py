"""Choosing who takes each role."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

from git_agent.config import Policy, UserSettings, config_home
from git_agent.engine import scorecard
from git_agent.errors import UserError, suggestion
from git_agent.evidence.events import Seat
from git_agent.providers import registry
from git_agent.workflow.model import Workflow

EVERY_ROLE = ""


def chosen(workflow: Workflow, options: Sequence[str]) -> dict[str, str]:
    """NAME[:MODEL] for each role, from options of the form [ROLE=]NAME[:MODEL]."""
    agents = [name for name, role in workflow.roles.items() if not role.check]
    named = {role: choice for role, _, choice in (option.rpartition("=") for option in options)}
    for role in named.keys() - {EVERY_ROLE, *agents}:
        raise UserError(
            f"Workflow '{workflow.name}' has no role '{role}' for an agent. {suggestion(role, agents)}"
        )
    if "" in named.values():
        raise UserError("--provider needs a name, as in `--provider developer=codex`.")
    return {name: choice for name in agents if (choice := named.get(name) or named.get(EVERY_ROLE))}


def seat(choice: str, settings: UserSettings, model: str = "") -> Seat:
    name, _, named_model = choice.partition(":")
    registry.find(name, settings)
    default = settings.providers[name].model if name in settings.providers else ""
    return Seat(name, registry.vendor(name, settings), named_model or model or default)


def cast(
    workflow: Workflow,
    options: Sequence[str],
    policy: Policy,
    settings: UserSettings,
    scorecards: Callable[[], scorecard.Cards] = dict,
) -> dict[str, Seat]:
    """The command line wins, then the policy, the workflow, the user's default, and last the scorecards."""
    explicit, seats, known = chosen(workflow, options), dict[str, Seat](), cache(scorecards)
    named = {
        name: explicit.get(name) or policy.providers.get(name) or role.provider
        for name, role in workflow.roles.items()
    }
    # Authors first, so that their reviewers can be someone else.
    for name, role in sorted(workflow.roles.items(), key=lambda item: bool(item[1].reviews)):
        if role.check:
            continue
        if not (choice := named[name]):
            # An author in turn avoids those who have been named to review it.
            reviewers = [named[other] for other, one in workflow.roles.items() if one.reviews == name]
            taken = {seats[role.reviews].vendor} if role.reviews in seats else set()
            taken |= {_vendor(one, settings) for one in reviewers if one and not settings.provider}
            choice, *rivals = _candidates(settings, taken, named.values())
            if rivals and choice != settings.provider:
                choice = scorecard.best(name, [choice, *rivals], known())
        fits = not role.provider or role.provider.partition(":")[0] == choice.partition(":")[0]
        seats[name] = seat(choice, settings, role.model if fits else "")
    return seats


def _candidates(settings: UserSettings, taken: set[str], named: Iterable[str]) -> list[str]:
    choices = [*filter(None, [settings.provider]), *registry.installed(settings)]
    # With nothing else, such as beside mocks, those named for other roles take the rest.
    choices = choices or list(dict.fromkeys(filter(None, named)))
    if not choices:
        installs = " or ".join(f"`{registry.KINDS[name].install}`" for name in registry.CLIS[:2])
        raise UserError(
            f"No agent CLI is on PATH. Install one with {installs}, or define a provider in "
            f"{config_home() / 'config.yaml'}. `git agent demo` and `git agent check` need none."
        )
    return [choice for choice in choices if _vendor(choice, settings) not in taken] or choices


def _vendor(choice: str, settings: UserSettings) -> str:
    return registry.vendor(choice.partition(":")[0], settings)
