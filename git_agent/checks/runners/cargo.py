"""`cargo test`, read from its text: stable Rust has no other form of results."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec

from git_agent.checks.results import Outcome
from git_agent.checks.runners.protocol import Launch, Result, Run, text_of

SHIM = """\
case $1 in +*) toolchain=$1; shift ;; *) toolchain= ;; esac
case $1:$GIT_AGENT_RESULTS in test:?* | t:?*) shift ;; *) exec cargo $toolchain "$@" ;; esac
chosen= filtered= dashes= format=--message-format=json-render-diagnostics
for word; do
    shift
    case $word in
        -q | --quiet | --no-fail-fast | --nocapture | --no-capture | -v | -vv | --verbose) continue ;;
        --lib | --bin* | --test | --test=* | --tests | --doc) chosen=1 ;;
        --example* | --bench* | --all-targets) chosen=1 ;;
        --message-format*) format= ;;
        --) dashes=1 ;;
        --exact | [!-]*) filtered=1 ;;
    esac
    set -- "$@" "$word"
done
# Names add to the command's own filter, so they can narrow only a command that has none.
[ -n "$filtered" ] || [ -z "$only" ] || { [ -n "$dashes" ] || set -- "$@" --; set -- "$@" $only; }
log=$(mktemp "$GIT_AGENT_RESULTS/XXXXXXXX") || exit
unset GIT_AGENT_RESULTS RUST_TEST_NOCAPTURE
export CARGO_TERM_COLOR=never CARGO_TERM_QUIET=false CARGO_TERM_VERBOSE=false
pwd > "$log.folder"
attempt() {
    { cargo $toolchain test --no-fail-fast $format "$@" 2>&1; echo "cargo ended with $?"; } |
        tee -a "$log.cargo" | grep -av -e '^{"reason":' -e '^cargo ended with'
}
attempt "$@"
# One target that does not compile stops them all, so then each is tried alone.
if [ -z "$chosen" ] && ! grep -aqE '^ +(Running|Doc-tests) ' "$log.cargo" &&
    grep -aqE '^error: could not compile .*[ (]test[ )]' "$log.cargo"
then
    attempt --lib "$@"
    attempt --bins "$@"
    for name in $(cargo $toolchain test --workspace --test 2>&1 | sed -n 's/^    //p' | sort -u); do
        attempt --test "$name" "$@"
    done
    attempt --doc "$@"
fi
exit 0
"""
TARGET = re.compile(r"^ +(?:Running (?:unittests )?.+ \((.+)\)|Doc-tests (\S+))$", re.MULTILINE)
TEST = re.compile(
    r"^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (ok|FAILED|ignored)(?:, (.*))?$", re.M
)
UNBUILT = re.compile(
    r'^error: could not compile `(.+?)`(?: \((\w[\w ]*?)(?: "(.+?)")?(?: test)?\))?', re.MULTILINE
)
DOCTEST = re.compile(r"(.+?) - (?:(.*) )?\(line (\d{1,9})\)")
FUNCTION = re.compile(r"\bfn\s+(?:r#)?(\w+)")
OUTCOMES: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}


class Target(msgspec.Struct):
    name: str
    src_path: str


class Artifact(msgspec.Struct):
    target: Target
    executable: str | None = None


def prepare(launch: Launch) -> None:
    names = set()
    if launch.only:
        names = {case.name for case in launch.only.cases if case.file.endswith(".rs")}
        for file in (file for file in launch.only.files if file.endswith(".rs")):
            source = text_of(launch.root / file)
            # Documentation tests and those made by macros have no function to be named by.
            names.update([""] if "```" in source or "macro_rules" in source else FUNCTION.findall(source))
        # Cargo runs documentation tests only when it is given no names.
        names.update("" for case in launch.only.cases if "::doc" in case.function)
    narrow = all(re.fullmatch(r"\w+", name) for name in names) and len(names) < 2000
    launch.shim(["cargo"], SHIM, only=" ".join(sorted(names)) if narrow else "")


def read(launch: Launch) -> list[Run]:
    return [_read(launch, log) for log in launch.written(".cargo")]


@dataclass
class Places:
    """Cargo prints paths from the top of the workspace, which is the folder it ran in or one above."""

    folders: list[Path]

    def find(self, path: str) -> str:
        return next((str(folder / path) for folder in self.folders if (folder / path).is_file()), "")


def _read(launch: Launch, log: Path) -> Run:
    text = text_of(log)
    folder = Path(text_of(log.with_suffix(".folder")).removesuffix("\n"))
    places = Places([up for up in (folder, *folder.parents) if up.is_relative_to(launch.root)])
    codes = re.findall(r"^cargo ended with (\d{1,3})$", text, re.MULTILINE)
    run = Run("cargo", code=int(codes[0]) if codes else 0)
    sources = {}
    for line in re.findall(r'^\{"reason":"compiler-artifact".*"executable":".*\}$', text, re.MULTILINE):
        try:
            artifact = msgspec.json.decode(line, type=Artifact)
        except msgspec.DecodeError:
            continue
        sources[Path(artifact.executable or "").name] = artifact.target.src_path
    attempts = text.split("\ncargo ended with ")
    _add_unbuilt(run, places, "\n".join(TARGET.split(attempt)[0] for attempt in attempts))
    _, *parts = TARGET.split(text)
    run.complete = bool(
        re.search(r"cargo ended with (0|101)\n$", text) and (parts or run.results or not run.code)
    )
    for program, _crate, output in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        _add_target(run, places, sources.get(Path(program).name, "") if program else None, output)
    return run


def _add_unbuilt(run: Run, places: Places, text: str) -> None:
    """One result for each file at which a compilation first failed."""
    errors = re.findall(r"^(error(?:\[\w+\])?: .*)\n +--> (.+):(\d{1,9}):\d+$", text, re.MULTILINE)
    first = {places.find(path): (message, int(line)) for message, path, line in reversed(errors)}
    if unbuilt := UNBUILT.search(text):
        for file, (message, line) in sorted(first.items()) or [("", (unbuilt[0], 0))]:
            run.results.append(
                Result(file, "error", [] if file else [unbuilt[1]], message=message, line=line)
            )


def _add_target(run: Run, places: Places, source: str | None, output: str) -> None:
    """`source` is the target's first file; None for documentation tests."""
    planned = re.search(r"^running (\d{1,9}) tests?$", output, re.MULTILINE)
    listing, _, failures = output.partition("\nfailures:\n")
    tests = TEST.findall(listing.partition("\nsuccesses:\n")[0])
    starts = len(re.findall(r"^running \d+ tests?$", output, re.MULTILINE))
    if source is None:  # Edition 2024 runs documentation tests in two batches.
        tests = TEST.findall(output)
        run.complete &= starts == output.count("\ntest result: ")
    elif planned:
        run.complete &= len(tests) == int(planned[1]) and "\ntest result: " in output
    _, *sections = re.split(r"^---- (.+) stdout ----$", failures, flags=re.MULTILINE)
    printed = dict(zip(sections[::2], sections[1::2], strict=True))
    read_file = cache(text_of)
    results = []
    for test, word, reason in tests:
        said = printed.get(test, reason).partition("\nfailures:\n")[0]
        if source is None and (doctest := DOCTEST.fullmatch(test)):
            # The line is left out of the id, because it moves with every edit above it.
            item = doctest[2] or "crate"
            result = Result(
                places.find(doctest[1]), OUTCOMES[word], ["doc", item], name=item.rpartition("::")[2]
            )
            result.line = int(doctest[3])
            result.outcome = "error" if "Couldn't compile the test" in said else result.outcome
        else:
            *modules, name = test.split("::")
            files = _module_files(Path(source), modules) if source else []
            defines = (file for file in files if f"fn {name}" in read_file(file))
            file = next(defines, next((file for file in files if file.is_file()), ""))
            result = Result(str(file), OUTCOMES[word], [*modules, name], name=name, home=source or "")
            place = re.search(r"panicked at (.+):(\d{1,9}):\d+", said)
            result.line = int(place[2]) if place and result.file.endswith(place[1]) else 0
        result.message = re.sub(r"thread '.*' (\(\d+\) )?|note: run with .*", "", said)
        results.append(result)
    # Tests end in any order, and those that share an id are numbered as they come.
    for result in sorted(results, key=lambda result: (result.titles, result.line)):
        result.line = 0 if result.outcome in ("passed", "skipped") else result.line
        run.results.append(result)


def _module_files(source: Path, modules: list[str]) -> list[Path]:
    """The files that may hold a module, the innermost first."""
    stems = [source.parent.joinpath(*modules[:depth]) for depth in range(len(modules), 0, -1)]
    return [file for stem in stems for file in (Path(f"{stem}.rs"), stem / "mod.rs")] + [source]
