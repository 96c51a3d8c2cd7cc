"""What a run has spent, against what it may."""

from git_agent.config import Budget
from git_agent.evidence.events import Step
from git_agent.evidence.usage import Usage
from git_agent.state.run import State


def spend(usage: Usage, seconds: float) -> dict[str, float]:
    """Under the names of a `Budget`'s fields."""
    tokens = (usage.input_tokens or 0) + (usage.output_tokens or 0)
    return {"cost_usd": usage.cost_usd or 0, "tokens": tokens, "minutes": seconds / 60}


def spent_by(state: State) -> dict[str, float]:
    return spend(state.usage(), sum(event.seconds for event in state.events if isinstance(event, Step)))


def overspent(state: State) -> str:
    """Why no further agent may start, if so. What no provider reported cannot be counted."""
    if (budget := state.now.budget) == Budget():
        return ""
    for name, used in spent_by(state).items():
        if (limit := getattr(budget, name)) is not None and used >= limit:
            return (
                f"The budget {name}={limit:g} is used up ({round(used, 3):g}). "
                f"Go on with a higher one: `git agent continue --budget {name}=N`."
            )
    return ""
