"""`go test`, through a shim that asks for its events as JSON."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import msgspec

from git_agent.checks.results import Outcome
from git_agent.checks.runners.protocol import Launch, Result, Run, text_of

# Our flags come first, so that the command's own -run or -count wins.
SHIM = """\
if [ "$1" = -C ] && [ "$3" = test ]; then cd "$2" && shift 2 || exit; fi
[ "$1" = test ] && [ -n "$GIT_AGENT_RESULTS" ] || exec go "$@"
shift
case $1 in -C) cd "$2" && shift 2 || exit ;; esac
for word; do
    shift
    case $word in -failfast* | --failfast*) ;; *) set -- "$@" "$word" ;; esac
done
log=$(mktemp "$GIT_AGENT_RESULTS/XXXXXXXX") || exit
unset GIT_AGENT_RESULTS
{
    go test -json -count=1 -failfast=false ${only:+"-run=$only"} "$@" 2>&1
    echo $? > "$log.code"
} | tee "$log.go"
go list -m -f '{{.Path}} {{.Dir}}' > "$log.modules" 2>/dev/null
exit 0
"""
FUNCTION = re.compile(r"^func ((?:Test|Example|Fuzz)\w*)\(", re.MULTILINE)
OUTCOMES: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "skip": "skipped"}


class Event(msgspec.Struct, rename="pascal"):
    action: str
    package: str = ""
    import_path: str = ""
    test: str = ""
    output: str = ""


def prepare(launch: Launch) -> None:
    names = set()
    if launch.only:
        names = {case.name for case in launch.only.cases if case.file.endswith(".go")}
        for file in launch.only.files:
            names.update(FUNCTION.findall(text_of(launch.root / file)) if file.endswith(".go") else [])
    pattern = f"^({'|'.join(sorted(names))})$"
    # One argument may be only so long, and a case without a name stands for a whole package.
    narrow = names and "" not in names and len(pattern) < 100_000
    launch.shim(["go"], SHIM, only=pattern if narrow else "")


def _event(line: str) -> Event:
    try:
        return msgspec.json.decode(line, type=Event)
    except msgspec.DecodeError:
        return Event("text", output=line + "\n")


def readable(output: str) -> str:
    """What `go test` would have printed."""
    texts = (_event(line).output for line in output.split("\n"))
    return "".join(text for text in texts if not text.lstrip().startswith(("=== ", "--- PASS")))


def read(launch: Launch) -> list[Run]:
    return [_read(log) for log in launch.written(".go")]


def _read(log: Path) -> Run:
    code = text_of(log.with_suffix(".code")).strip()
    modules = sorted(line.partition(" ")[::2] for line in text_of(log.with_suffix(".modules")).splitlines())
    packages: dict[str, list[Event]] = defaultdict(list)
    for event in map(_event, text_of(log).split("\n")):
        # Before Go 1.24, a package that does not build has only a line of text.
        if unbuilt := re.match(r"FAIL\s+(\S+) \[\w+ failed\]", event.output if not event.package else ""):
            packages[unbuilt[1]] += [event, Event("fail")]
        packages[event.package].append(event)
    building = "".join(event.output for event in packages.pop("", []))
    run = Run("go", complete=code == "0" or (code == "1" and bool(packages)))
    run.code = int(code) if code.isdecimal() else 0
    for package, events in sorted(packages.items()):
        folders = [
            top + package[len(name) :] for name, top in modules if f"{package}/".startswith(f"{name}/")
        ]
        _add_package(run, package, folders[-1] if folders else "", events, building)
    return run


def _add_package(run: Run, package: str, folder: str, events: list[Event], building: str) -> None:
    @cache
    def functions() -> dict[str, tuple[str, range]]:
        return _functions(folder)

    output: dict[str, list[str]] = defaultdict(list)
    ended: dict[str, Outcome] = {}
    for event in events:
        output[event.test].append(event.output)
        if event.action in OUTCOMES and ended.get(event.test) != "failed":
            ended[event.test] = OUTCOMES[event.action]
    summary = "".join(output.pop("", []))
    for test, lines in output.items():
        if test.startswith("Benchmark"):
            continue
        name, slash, subtest = test.partition("/")
        file, span = functions().get(name, ("", range(0)))
        result = Result(file, ended.get(test, "failed"), [name], slash + subtest, name, home=folder)
        result.titles = [name] if folder else [package, name]
        run.complete &= test in ended
        if result.outcome != "passed":
            result.message = "".join(line for line in lines if not line.lstrip().startswith(("=== ", "--- ")))
            found = re.findall(rf"\b{re.escape(Path(file).name)}:(\d{{1,9}})", result.message)
            result.line = next((line for line in map(int, found) if line in span), 0)
        run.results.append(result)
    if re.search(r"\[(build|setup) failed\]", summary):
        run.results.append(_unbuilt(package, folder, building))
    elif not re.search(r"^(PASS|FAIL)$|\[no test files\]", summary, re.MULTILINE) and _has_tests(folder):
        # The test program prints that word last; a panic or an exit comes before it.
        run.complete = False


def _unbuilt(package: str, folder: str, building: str) -> Result:
    errors = re.search(
        rf"^# {re.escape(package)}(?:_test)?(?: .*)?\n(?:#.*\n)*([^#]*)", building, re.MULTILINE
    )
    message = errors[1] if errors else building
    place = re.match(r"(?:\S*/)?([^/\s]+_test\.go):(\d{1,9})", message) if errors and folder else None
    file, line = (f"{folder}/{place[1]}", int(place[2])) if place else (folder, 0)
    return Result(file, "error", [] if folder else [package], message=message, line=line, home=folder)


def _has_tests(folder: str) -> bool:
    return not folder or any(Path(folder).glob("*_test.go"))


def _functions(folder: str) -> dict[str, tuple[str, range]]:
    """Each test function's file and lines."""
    found = {}
    for path in sorted(Path(folder).glob("*_test.go")) if folder else []:
        lines = text_of(path).split("\n")
        starts = [number for number, line in enumerate(lines, 1) if line.startswith("func ")]
        for start, end in zip(starts, [*starts[1:], len(lines) + 1], strict=False):
            if function := FUNCTION.match(lines[start - 1]):
                found[function[1]] = (str(path), range(start, end))
    return found
