"""The manual's commands and links, and the examples in the help."""

import re
import shlex
from pathlib import Path

import click
import pytest

from git_agent.cli import cli
from tests.kit import FIX, NEW_TESTS, SHOP, TASK, reply, write
from tests.workflow.plays import program

TOP = Path(__file__).parents[1]
PAGES = {path.stem: path for path in (TOP / "README.md", *sorted(TOP.glob("docs/*.md")))}
# These install, listen, or need another machine. Each has tests of its own.
ELSEWHERE = re.compile(r"^(make|pipx?|dask) |agent (serve|tui)|--cluster|--provider builtin")
AGENT = f"""case $GIT_AGENT_ROLE in
reviewer|security) echo '{reply("approved")}'; exit;;
author) {NEW_TESTS};;
developer) {FIX};;
designer) {write("docs/specs/plugins.md", "A plugin is a module.")};;
esac
echo '{reply(memory="Prices are whole numbers.")}'"""
GH = """case "$*" in
*issue*) echo '{"title": "total() ignores its discount", "body": "", "comments": []}';;
*) echo https://github.com/example/shop/pull/13;;
esac"""
RUN = f'git agent run "{TASK}"'
BEFORE = {
    "batch": f"echo '{TASK}' > tasks.txt",
    "builtin": "git remote set-url origin https://github.com/example/shop\n"
    "git config url.$HOME/remote.insteadOf https://github.com/example/shop",
    "configuration": "git agent config set budget.minutes 5",
    "eval": f"{NEW_TESTS}{FIX}git add -A; git commit -qm '{TASK}'",
    "evidence": f"{RUN}; git agent approve; cp .git-agent/allowed_signers .",
    "format": RUN,
    "judge": f"git tag v1.4; git checkout -qb feature\n{NEW_TESTS}{FIX}git add -A; git commit -qm fix",
    "memory": RUN,
    "repositories": RUN,
}


def shell_lines(page):
    blocks = re.findall(r"```sh\n(.*?)```", PAGES[page].read_text(), re.S)
    return [line for block in blocks for line in block.replace("|\n", "|").splitlines() if line]


def commands(group=cli):
    context = click.Context(group)
    for name in group.list_commands(context):
        yield (command := group.get_command(context, name))
        yield from commands(command) if isinstance(command, click.Group) else ()


def unknown_words(example):
    """The subcommands and options in an example that the program does not have."""
    command = cli
    for word in shlex.split(example, comments=True):
        if word in ("|", ">", "<", "&&", "--"):
            return
        if re.match(r"--?[a-z]", word):
            options = [name for option in command.params for name in option.opts]
            yield from {word.partition("=")[0]} - {*options, "--help", "-h"}
        elif isinstance(command, click.Group) and re.fullmatch("[a-z]+", word):
            command = command.get_command(click.Context(command), word)
            if not command:
                yield word
                return


def test_every_command_that_the_manual_or_the_help_names_exists():
    text = "\n".join(path.read_text() for path in PAGES.values())
    examples = re.findall(r"`git agent ([^`]+)`", text)
    examples += re.findall(r"(?m)^ *git agent (.*)", "\n".join([text, *(c.help for c in commands())]))
    assert len(examples) > 100
    assert [(example, word) for example in examples for word in unknown_words(example)] == []


def test_the_help_has_an_example_wherever_an_argument_is_needed():
    needy = [c for c in commands() if any(isinstance(p, click.Argument) and p.required for p in c.params)]
    assert needy and [c.name for c in needy if "git agent " not in c.help] == []


def test_every_link_leads_somewhere():
    def anchors(path):
        titles = re.findall(r"(?m)^#+ (.*)", path.read_text())
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    for page in PAGES.values():
        for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (page.name, name, anchor)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if not all(map(ELSEWHERE.search, shell_lines(page)))]
)
def test_a_pages_commands_work(user, page):
    user.create(SHOP, "git config user.email ann@example.com; git agent init")
    user.sh("git clone -q --bare . ../remote; git remote add origin ../remote; git fetch -q")
    agents = {name: {"kind": "command", "argv": ["sh", "-c", AGENT, name]} for name in ("claude", "codex")}
    user.configure(providers=agents)
    program(user, "gh", GH)
    for workflow in re.findall(r"```yaml\n(name: team.*?)```", PAGES[page].read_text(), re.S):
        user.write({".git-agent/workflows/team.yaml": workflow})
    user.sh(BEFORE.get(page, ":"))
    folder, entry = user.repo, ""
    for line in (line for line in shell_lines(page) if not ELSEWHERE.search(line)):
        if re.search(r"\bRUN\b|7VQ4", line.partition(" # ")[0]):
            line = re.sub(r"\bRUN\b|7VQ4", user.agent("show")["id"], line)
        if "3f1c9a0e" in line:
            entry = entry or user.agent("memory", "proposals")["proposals"][0]["id"]
        line = line.replace("3f1c9a0e", entry).replace("@COMMIT", f"@{'a' * 40}")
        line = line.replace("--repeats 3", "--repeats 1")
        folder = user.sh(f"{{ {line}\n}} >&2; pwd", cwd=folder)
