import click

from git_agent.cli import output
lazy from git_agent.engine.doctor import diagnose

_COLORS = {"ok": "green", "warning": "yellow", "failed": "red"}


@click.command("doctor")
@output.json_option
def command(as_json: bool) -> int:
    """Check git, the key, the sandbox, providers, tests and hooks.

    It says how to mend each, and exits with 1 if one has failed.
    """
    checks = []
    for name, result in diagnose():
        checks.append({"name": name, **result._asdict()})
        if not as_json:
            status = output.style(result.status.ljust(7), fg=_COLORS[result.status], bold=True)
            first, *rest = [*result.message.split("\n"), *filter(None, [result.remedy])]
            output.line(status, name.ljust(10), first)
            for line in rest:
                output.line(" " * 18, line)
    ok = all(check["status"] != "failed" for check in checks)
    if as_json:
        output.json({"ok": ok, "checks": checks})
    return int(not ok)
