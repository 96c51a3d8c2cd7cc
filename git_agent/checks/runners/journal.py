"""The files in which our reporters, inside Python and Node, write a line of JSON for each event."""

import io
import json

import msgspec

from git_agent.checks.runners.protocol import Launch, Result, Run, content


class Entry(msgspec.Struct):
    runner: str = ""
    result: Result | None = None
    complete: bool = False
    code: int = 0


def prepare(launch: Launch) -> None:
    (launch.folder / "results").mkdir()
    # The outermost runner takes this out of its environment, which silences any that its tests start.
    launch.env["GIT_AGENT_RESULTS"] = str(launch.folder / "results")
    if only := launch.only:
        # An inherited test is collected from the file in its id, not the one that defines it.
        homes = [path for case in only.cases for path in (case.file, case.function.partition("::")[0])]
        whole = [*only.files, *(case.file for case in only.cases if not case.name)]
        selection = {
            "root": str(launch.root),
            "files": sorted({str(launch.root / path) for path in whole + homes if path}),
            "whole": [str(launch.root / path) for path in whole],
            "functions": [case.function or f"{launch.root / case.file}::{case.name}" for case in only.cases],
        }
        (launch.folder / "results/only.json").write_text(json.dumps(selection))


def read(launch: Launch) -> list[Run]:
    decoder = msgspec.json.Decoder(Entry)
    runs = []
    for path in launch.written(".jsonl"):
        run = Run("unknown")
        for line in io.BytesIO(content(path)):
            try:
                entry = decoder.decode(line)
            except msgspec.DecodeError, UnicodeError:
                run.complete = False
                break
            run.runner = entry.runner or run.runner
            run.results += [entry.result] if entry.result else []
            # Only the last line counts: nothing may follow the end.
            run.complete, run.code = entry.complete, entry.code
        runs.append(run)
    return runs
