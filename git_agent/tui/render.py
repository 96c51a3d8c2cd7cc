"""A run as styled text. Nothing here is read as markup, and no control character passes."""

import time

from rich.text import Text

from git_agent.api.model import Detail, File, Summary
from git_agent.text import count, one_line, printable

_COLORS = {
    **dict.fromkeys(("ready", "merged", "passed", "approved", "added"), "green"),
    **dict.fromkeys(("reviewable", "waiting", "paused"), "yellow"),
    **dict.fromkeys(("risky", "blocked", "failed", "error", "discarded", "removed"), "red"),
    **dict.fromkeys(("running", "hunk"), "cyan"),
}
_SIGNS = {"added": "+", "removed": "-"}


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def _word(text: str | None) -> Text:
    return plain(text or "", f"bold {_COLORS.get(text or '', '')}")


def _lines(rows: list[Text], empty: str = "") -> Text:
    return Text("\n").join(rows) if rows else Text(empty, "dim")


def _row(*parts: Text) -> Text:
    return Text("  ").join(part for part in parts if part)


def summary(run: Summary) -> Text:
    mark = Text("● " if run.needs_person else "  ", "yellow")
    facts = _row(
        Text(f"  {run.id[:6]}", "dim"), _word(run.state), _word(run.verdict if run.state == "done" else "")
    )
    return _lines([Text.assemble(mark, one_line(run.task, 40)), facts])


def heading(detail: Detail) -> Text:
    run = detail.run
    verdict = _word(run.verdict if run.verdict != run.state else "")
    stages = [plain(step.role, "green") for step in run.steps[-8:]]
    stages += [plain(" + ".join(run.next), "bold cyan" if run.state == "running" else "dim")] * bool(run.next)
    facts = _row(_word(run.state), verdict, plain(f"{run.id} · {run.workflow}", "dim"))
    return _lines([plain(one_line(run.task), "bold"), facts, Text(" → ").join(stages)])


def gate(detail: Detail) -> Text:
    """What waits for a person."""
    if not (pending := detail.run.pending):
        return plain(detail.failure or detail.run.answer or "")
    commands = [f"$ {command}" for command in pending.content.get("commands", [])]
    rows = [plain(pending.reason, "bold"), *map(plain, filter(None, [*commands, detail.plan.strip()]))]
    return _lines(rows)


def stages(detail: Detail) -> Text:
    rows = []
    for entry in detail.timeline:
        when = Text(time.strftime("%H:%M:%S", time.localtime(entry.time / 1000)), "dim")
        if step := entry.step:
            facts = [
                step.provider or "",
                count(len(step.changed), "file") * bool(step.changed),
                f"{step.seconds:.1f} s",
            ]
            status = _word("discarded" if entry.offences else step.status)
            row = _row(when, plain(step.role, "bold"), status, plain(" · ".join(filter(None, facts)), "dim"))
        else:
            row = _row(when, plain(entry.title))
        if not entry.in_force:
            row.stylize("dim strike")
        rows.append(row)
        said = [(one_line(entry.text, 300), "dim"), *((offence.message, "red") for offence in entry.offences)]
        rows += [plain(" " * 10 + text, style) for text, style in said if text and entry.in_force]
    return _lines(rows)


def findings(detail: Detail) -> Text:
    rows = []
    for finding in detail.run.findings:
        place = f"{finding.path or ''}{f':{finding.line}' if finding.line else ''}"
        rows += [
            _row(_word(finding.severity), plain(finding.rule, "dim"), plain(place, "cyan")),
            plain(f"  {finding.message}"),
        ]
    rows = rows or [Text("No findings.", "dim")]
    for claim in detail.claims:
        mark = {True: Text("✓", "green"), False: Text("✗", "red"), None: Text("?", "yellow")}[claim.holds]
        rows += [
            Text(),
            _row(mark, plain(f"{claim.role}{' (discarded)' * claim.discarded} claimed: {claim.claim}")),
            plain(f"   Seen: {claim.fact}", "dim"),
        ]
    for suite in detail.suites:
        rows += [
            Text(),
            plain(f"$ {suite.command}", "bold"),
            plain(f"  before: {suite.before}; after: {suite.after}"),
        ]
    return _lines(rows)


def diff(files: list[File]) -> Text:
    rows = []
    for file in files:
        rows.append(
            _row(
                plain(file.path, "bold underline"),
                plain(f"{file.change} +{file.added} -{file.removed}", "dim"),
            )
        )
        for line in file.lines:
            text = _SIGNS.get(line.kind, " ") + "".join(part for _, part in line.spans)
            rows.append(
                Text(f"{line.new or line.old or '':>4} ", "dim").append_text(
                    plain(text, f"not dim {_COLORS.get(line.kind, '')}")
                )
            )
        if file.left_out:
            rows.append(Text(f"{count(file.left_out, 'more line')}, which `git agent diff` shows", "yellow"))
        rows.append(Text())
    return _lines(rows, "Nothing has changed.")
