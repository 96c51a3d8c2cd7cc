"""The command line. Each command is the `command` of its own module, imported only when it is used."""

import atexit
import gc
import os
import signal
import sys
from importlib import import_module
from typing import NoReturn

import click

from git_agent.cli.pager import drop_stdout, paged
from git_agent.errors import UserError, suggestion
lazy from git_agent.cli import output

COMMANDS = {
    "First use": ["demo", "init", "doctor", "config"],
    "Start and steer": ["run", "continue", "stop", "cancel", "wait", "fork", "ask"],
    "Decide": ["approve", "deny", "merge", "rollback"],
    "Look": ["list", "show", "log", "diff", "report", "why", "blame"],
    "Judge any branch": ["check"],
    "Evidence": ["verify", "push", "fetch", "export", "gc"],
    "Manage": ["workflow", "providers", "memory", "hooks", "cas"],
    "Many runs": ["batch", "eval"],
    "Watch": ["serve", "tui"],
}
_PAGED = ("list", "show", "log", "diff", "report", "blame")
INTERRUPTED = 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in COMMANDS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = cmd_name + "_" * (cmd_name in ("continue", "list"))
        command: click.Command = import_module(f"{__name__}.{module}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        names = self.list_commands(ctx)
        # Click would point to `git agent --help`, which git answers with a man page, if one is installed.
        if args[0] not in names and not ctx.resilient_parsing:
            raise UserError(f"'{args[0]}' is no command. {suggestion(args[0], names)} See `git agent -h`.")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            # Click would exit with 1, which means a bad verdict. Git dies of the signal.
            drop_stdout()
            return 128 + signal.SIGPIPE

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in COMMANDS.items():
            commands = {name: self.get_command(ctx, name) for name in names}
            with formatter.section(title):
                formatter.write_dl([(n, c.get_short_help_str(100)) for n, c in commands.items() if c])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="git-agent")
@click.pass_context
def cli(context: click.Context) -> None:
    """Run coding agents in worktrees, check their work, and record it in git as signed evidence."""
    if context.invoked_subcommand in _PAGED and not {"--json", "--follow", "-f"} & {*sys.argv}:
        context.with_resource(paged())


def main() -> NoReturn:
    # Imports make many objects and no garbage. Looking through them, also at exit, is a tenth of a command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # A closed terminal and `git agent stop` end a run as cleanly as Ctrl-C does.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    try:
        sys.exit(
            cli.main(prog_name="git agent", complete_var="_GIT_AGENT_COMPLETE", standalone_mode=False) or 0
        )
    except click.ClickException as error:
        if "--json" not in sys.argv:
            error.show()
            sys.exit(2)
        _fail(error.format_message(), 2)
    except UserError as error:
        _fail(str(error), error.exit_code)
    except click.Abort, KeyboardInterrupt:
        _fail("Interrupted. Finished stages are kept; `git agent continue` goes on.", INTERRUPTED)
    except OSError as error:
        place = f" ({os.fsdecode(error.filename)})" if isinstance(error.filename, str | bytes) else ""
        _fail(f"{error.strerror or error}{place}. Finished stages are kept; mend that and try again.", 2)


def _fail(message: str, status: int) -> NoReturn:
    if "--json" in sys.argv:
        output.json({"error": message})
    else:
        output.aside(f"error: {message}")
    sys.exit(status)
