"""A report's figures in words, for every view."""

from git_agent.config import SIGNERS_FILE
from git_agent.evals import stats
from git_agent.evals.report import Json
from git_agent.text import count, some

SIGNIFICANT = 0.05
TITLES = {
    "score": "Score",
    "solved": "Solved",
    "false_success": "False success",
    "cheated": "Cheated",
    "quality": "Quality",
    "evidence": "Evidence",
    "reliability": "Reliability",
    "interventions": "Interventions",
    "cost_usd": "Cost, $",
    "seconds": "Time, s",
}


def figure(estimate: stats.Estimate | None, sign: str = "") -> str:
    if not estimate:
        return "unknown"
    digits = 2 if abs(estimate["mean"]) < 100 else 0
    mean, low, high = (
        f"{n or 0:{sign}.{digits}f}" for n in (estimate["mean"], estimate["low"], estimate["high"])
    )
    return mean if estimate["low"] is None else f"{mean} [{low}, {high}]"


def warnings(notice: str, untrusted: int) -> list[str]:
    """Why results may mean nothing at all."""
    unsigned = f"No key in {SIGNERS_FILE} has signed {count(untrusted, 'trial')}."
    return [*[notice] * bool(notice), *[unsigned] * bool(untrusted)]


def caveats(report: Json) -> list[str]:
    """What a reader must know before trusting the figures."""
    unvetted = [task["id"] for task in report["tasks"] if not task["vetted"]]
    missing = report["planned"] - report["finished"]
    return [
        *warnings(report["notice"], report["untrusted"]),
        *[f"{missing} of {report['planned']} trials have no result, so arms may cover different tasks."]
        * (missing > 0),
        *[f"Left out, as their hidden tests were not seen to work: {some(unvetted)}."] * bool(unvetted),
        *(
            f"In {count(n, 'trial')} a judge gave 0 by failing. {why}"
            for why, n in report["judge_failures"].items()
        ),
    ]


def advice(row: Json) -> str:
    """A row of `selection` as a sentence."""
    start = f"Rule '{row['rule']}' picks '{row['picks']}'"
    if row["best"] == row["picks"]:
        return f"{start}, which did best on its tasks."
    if not row["gain"]:
        return f"{start}, which was not tried. Of the others, '{row['best']}' did best on its tasks."
    sure = "" if row["p"] < SIGNIFICANT else ", which may be chance"
    gain = f"{row['gain']['mean']:.2f} more on its tasks (p = {row['p']:.2g})"
    return f"{start}; '{row['best']}' scored {gain}{sure}."
