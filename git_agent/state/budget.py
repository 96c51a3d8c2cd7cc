"""What a run has spent, against what it may."""

from git_agent.config import Budget
from git_agent.evidence.events import Step
from git_agent.state.run import State


def overspent(state: State) -> str:
    """Why no further agent may start, if so. What no provider reported cannot be counted."""
    if (budget := state.now.budget) == Budget():
        return ""
    usage = state.usage()
    spent = {
        "cost_usd": usage.cost_usd or 0,
        "tokens": (usage.input_tokens or 0) + (usage.output_tokens or 0),
        "minutes": sum(event.seconds for event in state.events if isinstance(event, Step)) / 60,
    }
    for name, used in spent.items():
        if (limit := getattr(budget, name)) is not None and used >= limit:
            return (
                f"The budget {name}={limit:g} is used up ({round(used, 3):g}). "
                f"Go on with a higher one: `git agent continue --budget {name}=N`."
            )
    return ""
