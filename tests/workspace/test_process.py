import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

import git_agent
from git_agent.workspace import marks, output
from git_agent.workspace.process import end_leftovers, records
from tests.kit import until
from tests.workspace import sandbox_kit

user = sandbox_kit.user
every_mode = pytest.mark.parametrize("mode", ["none", *sandbox_kit.CONFINING])
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs setsid and Linux's marks")

# In its own session, orphaned, without our variables, and holding the pipes open.
DAEMON = "(setsid env -i /bin/sh -c 'echo >up; exec /bin/sleep 300' &); until [ -e up ]; do sleep .01; done; "
ENGINE = """
import resource, sys
from pathlib import Path
from git_agent.config import SandboxSettings
from git_agent.workspace.sandbox import Access, Sandbox
mode, scratch, work, lines, *argv = sys.argv[1:]
sandbox = Sandbox(SandboxSettings(mode), Path(scratch), Access((Path(work),)))
sizes = []
on_line = (lambda line: sizes.append(len(line))) if lines else None
done = sandbox.run(argv, cwd=Path(work), timeout=120, on_line=on_line)
print(done.code, sum(sizes), max(sizes, default=0), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def engine(user, mode, argv, lines="", first=""):
    command = [sys.executable, "-c", first + ENGINE, mode, user.scratch, user.work, lines, *argv]
    return subprocess.Popen(command, cwd=Path(git_agent.__file__).parents[1], stdout=subprocess.PIPE)


@every_mode
def test_a_long_prompt_is_delivered_or_ignored(user, mode):
    sandbox, prompt, lines = user.sandbox(mode), "\n é\\ \n" + "x" * 99 * 30_000, []
    assert user.sh(sandbox, "cat; echo said >&2", stdin=prompt, on_line=lines.append).output == "said\n"
    assert "".join(lines) == prompt
    assert user.sh(sandbox, "exit 7", stdin=prompt).code == 7


@every_mode
def test_a_program_that_cannot_start_gives_127(user, mode):
    sandbox = user.sandbox(mode)
    (user.work / "plain").write_text("")
    (user.work / "broken").write_text("#!/no/such/interpreter\n")
    (user.work / "broken").chmod(0o755)
    for program in ("absent", "./plain", "./broken"):
        done = sandbox.run([program], cwd=user.work, timeout=60)
        assert done.code == 127
        assert program in done.output
    assert user.sh(sandbox, ":", cwd=user.work / "gone").code == 127
    assert user.sh(sandbox, "a\0b").code == 127


@linux
@every_mode
def test_nothing_outlives_a_run(user, mode):
    done = user.sh(user.sandbox(mode), DAEMON + "echo bye")
    assert (done.code, done.output, done.timed_out) == (0, "bye\n", False)
    assert user.running() == []
    assert list(records().iterdir()) == []


@every_mode
def test_the_time_limit_ends_a_program_that_closed_its_pipes(user, mode):
    assert user.sh(user.sandbox(mode), "trap '' TERM; exec >&- 2>&-; sleep 300", timeout=0.1).timed_out
    assert user.running() == []


@linux
@every_mode
@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_what_on_line_raises_ends_everything(user, mode, error):
    def refuse(line):
        assert user.running()
        raise error

    with pytest.raises(error):
        user.sh(user.sandbox(mode), DAEMON + "echo go; sleep 300", on_line=refuse)
    assert user.running() == []


@linux
@every_mode
def test_programs_die_with_the_engine(user, mode):
    user.sandbox(mode)
    with engine(user, mode, ["sh", "-c", DAEMON + "sleep 300"]) as process:
        until((user.work / "up").exists)
        process.kill()
    until(lambda: not user.running() and not list(records().iterdir()))


@linux
def test_leftovers_are_ended_when_the_watchdog_died_too(user):
    with engine(user, "none", ["sh", "-c", DAEMON + "sleep 300"]) as process:
        until((user.work / "up").exists)
        (watchdog,) = [
            child for child in psutil.Process(process.pid).children() if marks.__name__ in child.cmdline()
        ]
        watchdog.kill()
        process.kill()
    assert user.running()
    end_leftovers(user.scratch.parent)
    assert user.running() == []


@every_mode
def test_ending_one_threads_run_leaves_the_others(user, mode):
    started = threading.Barrier(3, timeout=60)
    script = "echo up; until [ -e finish ]; do sleep .01; done"
    sandboxes = [user.sandbox(mode, scratch=user.scratch / name) for name in ("a", "ab")]
    with ThreadPoolExecutor() as pool:
        a, ab = (pool.submit(user.sh, box, script, on_line=lambda _: started.wait()) for box in sandboxes)
        started.wait()
        end_leftovers(user.scratch / "a")
        (user.work / "finish").touch()
        assert (a.result().code != 0, ab.result().code) == (True, 0)


def test_a_stale_record_ends_nothing(user):
    records().mkdir(parents=True)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        (records() / f"variable-{marks.new_number()}").symlink_to(user.scratch)
        end_leftovers(user.scratch)
        assert bystander.poll() is None
    assert list(records().iterdir()) == []


@linux
def test_without_limits_the_variable_finds_a_daemon(user, monkeypatch):
    monkeypatch.delattr("resource.prlimit")
    assert user.sh(user.sandbox("none"), DAEMON.replace("env -i", "")).code == 0
    assert user.running() == []


@every_mode
def test_the_program_cannot_open_the_engines_terminal(user, mode):
    user.sandbox(mode)
    in_a_terminal = (
        "import fcntl, os, termios; os.setsid()\n"
        "fcntl.ioctl(os.openpty()[1], termios.TIOCSCTTY); open('/dev/tty').close()"
    )
    said = engine(user, mode, ["sh", "-c", "! true </dev/tty"], first=in_a_terminal)
    assert said.communicate()[0].split()[0] == b"0"


def test_long_output_keeps_both_ends(user):
    done = user.python(user.sandbox("none"), "print('first', 'x' * 5_000_000, 'last')")
    assert done.output.startswith("first")
    assert done.output.endswith("last\n")
    assert len(done.output) < 1_100_000


def test_lines_survive_any_chunking(monkeypatch):
    monkeypatch.setattr(output, "LONGEST_PIECE", 10)
    chance = random.Random(1)
    for _ in range(300):
        text, pieces = "".join(chance.choices("aaaaé漢\r\n", k=60)), []
        lines, data = output.Lines(pieces.append), text.encode()
        while data:
            size = chance.randint(1, 25)
            lines.feed(data[:size])
            data = data[size:]
        lines.close()
        assert "".join(pieces) == text
        assert all(len(piece.encode()) <= 13 and "\n" not in piece[:-1] for piece in pieces)


@linux
@pytest.mark.slow
@pytest.mark.parametrize("lines", ["", "lines"])
def test_a_gigabyte_takes_little_memory(user, lines):
    flood = [sys.executable, "-c", "for _ in range(1000): print('x' * 1_000_000, end='')"]
    code, total, longest, kilobytes = map(int, engine(user, "auto", flood, lines).communicate()[0].split())
    assert (code, total) == (0, 10**9 if lines else 0)
    assert longest <= 8_000_000
    assert kilobytes < 200_000
