"""Whether an edit only adds to a file."""

import re

from git_agent import syntax

_DATA = re.compile(r"\.(snap|ambr|jsonl?|csv|tsv|ya?ml|toml|txt|md|feature)$")
_OPENS = re.compile(
    rb"(@(\w*Test|DisplayName|\w+Source)\b|((public|private|protected|static|final|void|fun|def|class)\s)"
    rb"|(RSpec\.)?(it|test|describe|context|specify)[ (]|TEST\w*\(|@test )"
)
_HARMLESS = re.compile(rb"$|(import|require|require_relative|using)\b|#|//|/?\*")
_HOOK = re.compile(rb"@(Before|After|Disabled|Ignore)|def (setup|teardown)\b|.*(\bfocus\b|:focus)")


def adds_lines(old: bytes, new: bytes) -> bool:
    """Every old line is still there, in order."""
    remaining = iter(new.splitlines())
    return b"\0" not in old and all(line in remaining for line in old.splitlines() if line.strip())


def adds_tests(path: str, old: bytes, new: bytes) -> bool:
    """The old tests are all there, and nothing new bears on them."""
    if syntax.understands(path):
        return syntax.only_adds(path, old, new)
    if _DATA.search(path):
        return _adds_data(path, old, new)
    return adds_lines(old, new) and _adds_blocks(
        list(filter(bytes.strip, old.splitlines())), new.splitlines()
    )


def _adds_data(path: str, old: bytes, new: bytes) -> bool:
    """A line more in a file of expected output changes an old test; a record more does not."""
    if path.endswith((".snap", ".ambr")):
        # One entry for each test. A second entry under an old name would replace the first.
        starts = rb"(?m)^(?=exports\[|# name: )"
        before, after = ([entry.strip() for entry in re.split(starts, text)] for text in (old, new))
        names = [re.split(rb"\] = |\n", entry)[0] for entry in after]
        return set(before) <= set(after) and len(set(names)) == len(names)
    if re.search(r"expect|golden|output|snapshot|skip|xfail|ignore", path) or path.endswith(".txt"):
        return False
    return adds_lines(*(re.sub(rb",(?=\r?\n)", b"", text) for text in (old, new)))


def _adds_blocks(old: list[bytes], new: list[bytes]) -> bool:
    """For languages without a parser: all that is new is imports, comments and whole new definitions."""
    known = {line.strip() for line in old}
    kept = position = 0
    while position < len(new):
        line = new[position].strip()
        # A new test's `@Test` looks like the next old one's, so the line below annotations decides.
        title = next((n for n in range(position, len(new)) if not new[n].strip().startswith(b"@")), position)
        if _OPENS.match(line) and new[title].strip() not in known:
            if any(_HOOK.match(head.strip()) for head in new[position : title + 1]):
                return False
            position = _block_end(new, title)
        elif kept < len(old) and new[position] == old[kept]:
            kept += 1
        elif not _HARMLESS.match(line):
            return False
        position += 1
    return kept == len(old)


def _block_end(lines: list[bytes], start: int) -> int:
    indent = len(lines[start]) - len(lines[start].lstrip())
    for number in range(start + 1, len(lines)):
        text = lines[number].lstrip()
        if text and text != b"{" and len(lines[number]) - len(text) <= indent:
            closes = text.startswith((b"}", b"end")) and len(lines[number]) - len(text) == indent
            return number if closes and not lines[start].rstrip().endswith((b";", b"}")) else number - 1
    return len(lines) - 1
