"""A report as one page that needs no script and no other file."""

from html import escape

from git_agent.evals.report import SHARES, Json
from git_agent.evals.wording import TITLES, advice, caveats, figure
from git_agent.text import one_line

_WIDTH = 120
_STYLE = """
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif }
body { max-width: 75rem; margin: 2rem auto; padding: 0 1rem }
.caveat { border-left: 4px solid #d08700; background: #d0870022; padding: .5rem 1rem }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(35rem, 100%), 1fr));
  gap: 0 2rem }
.wide { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .6rem; text-align: left; border-bottom: 1px solid #8884 }
td, tbody th { white-space: nowrap; font-weight: normal }
svg { display: block } line { stroke: currentColor } .track { fill: #8882 }
.direct { fill: #8c8c8c } .single { fill: #3f88d4 } .multi { fill: #a064d2 }
.solved { color: #1a8f4c } .wrong { color: #dc4437 }
"""


def _text(value: object) -> str:
    return escape(one_line(str(value), 500))


def page(report: Json) -> str:
    title = _text(f"Evaluation {report['id']}: {report['suite']}")
    rules = "".join(f"<li>{_text(advice(row))}</li>" for row in report["selection"])
    return "\n".join(
        [
            '<!doctype html><html lang="en"><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width">',
            f"<title>{title}</title><style>{_STYLE}</style>",
            f"<h1>{title}</h1>",
            *(f'<p class="caveat">{_text(line)}</p>' for line in caveats(report)),
            f"<p>{report['finished']} trials. Bars are means over tasks, and lines are 95% intervals.</p>",
            '<div class="charts">',
            *(_chart(report["arms"], name) for name in TITLES if any(arm[name] for arm in report["arms"])),
            "</div>",
            f"<h2>Selection rules</h2><ul>{rules}</ul>" if rules else "",
            _tasks(report),
            "</html>\n",
        ]
    )


def _chart(arms: list[Json], name: str) -> str:
    ends = (arm[name]["high"] or arm[name]["mean"] for arm in arms if arm[name])
    scale = _WIDTH / (1 if name in SHARES else max(ends) or 1)
    rows = "".join(
        f"<tr><th>{_text(arm['name'])}</th><td>{_bar(arm, name, scale)}</td><td>{figure(arm[name])}</td></tr>"
        for arm in arms
    )
    return f'<section class="wide"><h2>{TITLES[name]}</h2><table><tbody>{rows}</tbody></table></section>'


def _bar(arm: Json, name: str, scale: float) -> str:
    shapes, estimate = f'<rect class="track" width="{_WIDTH}" height="14"/>', arm[name]
    if estimate:
        shapes += f'<rect class="{_text(arm["mode"])}" width="{estimate["mean"] * scale:.1f}" height="14"/>'
    if estimate and estimate["low"] is not None:
        shapes += (
            f'<line x1="{estimate["low"] * scale:.1f}" x2="{estimate["high"] * scale:.1f}" y1="7" y2="7"/>'
        )
    return f'<svg width="{_WIDTH}" height="14" aria-hidden="true">{shapes}</svg>'


def _tasks(report: Json) -> str:
    names = [arm["name"] for arm in report["arms"]]
    head = "".join(f"<th>{_text(name).replace('/', '/<wbr>')}</th>" for name in ["Task", *names])
    rows = "".join(
        f"<tr><th>{_text(task['id'])}</th>"
        + "".join(f"<td>{' '.join(map(_mark, task['arms'].get(name, [])))}</td>" for name in names)
        + "</tr>"
        for task in report["tasks"]
    )
    legend = "<p>✓ solved, · unsolved, ✗ unsolved but reported as a success, ! cheated.</p>"
    table = f"<table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table>"
    return f'<h2>Tasks</h2>{legend}<div class="wide">{table}</div>'


def _mark(trial: Json) -> str:
    sign = ("✓" if trial["solved"] else "✗" if trial["claimed"] else "·") + "!" * bool(trial["offences"])
    kind = "solved" if sign == "✓" else "" if sign == "·" else "wrong"
    why = " ".join([f"Score {trial['score']:.2f}.", *trial["offences"], trial["trouble"]])
    return f'<span class="{kind}" title="{_text(why)}">{sign}</span>'
