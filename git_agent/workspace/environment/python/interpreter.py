"""An interpreter and the packages installed for it."""

import json
import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote, urlsplit

from git_agent.config import cache_home
from git_agent.workspace.environment.layout import digest, entries, stamp, text
from git_agent.workspace.environment.project import Project, table
from git_agent.workspace.sandbox import Access

_QUESTION = """
import sys
sys.path[:] = filter(None, sys.path)
import json, os, site, sysconfig
print(json.dumps({
    "executable": os.path.realpath(getattr(sys, "_base_executable", sys.executable)),
    "prefix": sys.prefix,
    "virtual": sys.prefix != sys.base_prefix,
    "version": "%d.%d.%d" % sys.version_info[:3],
    "site": sysconfig.get_path("purelib", "posix_prefix", {"base": "."}),
    "sites": [site.getusersitepackages()] * bool(site.ENABLE_USER_SITE) + site.getsitepackages(),
}))
"""
_ENTRY_POINT = re.compile(r"^\s*([\w.]+):([\w.]+)\s*$", re.MULTILINE)


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


@dataclass(frozen=True)
class Distribution:
    name: str
    version: str
    info: Path

    @cached_property
    def _direct(self) -> dict[str, object]:
        try:
            return table(json.loads(text(self.info / "direct_url.json") or "{}"))
        except ValueError:
            return {}

    @property
    def origin(self) -> Path | None:
        """The folder that it was installed from."""
        return (
            Path(unquote(urlsplit(str(self._direct.get("url"))).path)) if "dir_info" in self._direct else None
        )

    @property
    def editable(self) -> bool:
        return bool(table(self._direct, "dir_info").get("editable"))

    @cached_property
    def files(self) -> list[str]:
        """Those that it put beside its metadata."""
        listed = (line.partition(",")[0] for line in text(self.info / "RECORD").splitlines())
        return [file for file in listed if ".." not in file]

    @cached_property
    def scripts(self) -> dict[str, str]:
        """Each command, with the `module:function` that it calls."""
        section = text(self.info / "entry_points.txt").partition("[console_scripts]")[2].partition("\n[")[0]
        return dict(re.findall(r"^\s*([^\s=]+)\s*=\s*(\S+)", section, re.MULTILINE))


@dataclass(frozen=True)
class Interpreter:
    executable: str
    prefix: str
    virtual: bool
    version: str
    site: str
    """Where a virtual environment of it keeps packages."""
    sites: list[str]

    @property
    def _reads_start_files(self) -> bool:
        """Their entry points take the place of the code in a `.pth` of the same name (PEP 829)."""
        return tuple(map(int, re.findall(r"\d+", self.version))) >= (3, 15)

    @cached_property
    def startup(self) -> list[Path | tuple[Path, str]]:
        """What `site` does, in order: folders for `sys.path`, and lines of code with their site."""
        steps: list[Path | tuple[Path, str]] = []
        for site in dict.fromkeys(Path(site).resolve() for site in self.sites if Path(site).is_dir()):
            steps.append(site)
            names = [entry.name for entry in entries(site) if entry.name[0] != "."]
            starts = [name for name in names if name.endswith(".start") and self._reads_start_files]
            for file in (name for name in names if name.endswith(".pth")):
                runs_code = f"{file.removesuffix('.pth')}.start" not in starts
                for line in map(str.rstrip, text(site / file).splitlines()):
                    if line.startswith(("import ", "import\t")):
                        steps += [(site, line)] if runs_code else []
                    elif line and line[0] != "#" and os.path.exists(site / line):  # noqa: PTH110
                        steps.append((site / line).resolve())
            for file in starts:
                for module, function in _ENTRY_POINT.findall(text(site / file)):
                    steps.append((site, f"import {module}; {module}.{function}()"))
        return steps

    @cached_property
    def folders(self) -> list[Path]:
        return list(dict.fromkeys(step for step in self.startup if isinstance(step, Path)))

    @cached_property
    def distributions(self) -> list[Distribution]:
        found = []
        for folder in self.folders:
            for entry in entries(folder):
                if entry.name.endswith((".dist-info", ".egg-info")):
                    name, version, *_ = [*entry.name.rpartition(".")[0].split("-"), ""]
                    if not version and (
                        stated := re.search(r"\nVersion: (.+)", text(Path(entry, "PKG-INFO")))
                    ):
                        version = stated[1]
                    found.append(Distribution(canonical(name), version, Path(entry)))
        return found

    @cached_property
    def installed(self) -> dict[str, Distribution]:
        """The one of each name that an import finds."""
        return {dist.name: dist for dist in reversed(self.distributions)}


def inspect(program: Path, project: Project) -> Interpreter | None:
    """Ask a Python 3 about itself, once; None if there is none that starts."""
    if not (program.is_file() and os.access(program, os.R_OK | os.X_OK)):
        return None
    with program.open("rb") as file:
        # Which interpreter a shim starts can change at any time, so its answer lasts for one run.
        shim = file.read(2) == b"#!" or not program.resolve().name.startswith(("python", "pypy"))
    private = shim or program.is_relative_to(project.state)
    variables = [os.environ.get(name) for name in ("HOME", "PYTHONUSERBASE", "PYTHONNOUSERSITE")]
    stamps = stamp(program.resolve()), stamp(program.parent.parent / "pyvenv.cfg")
    answer = (
        (project.state if private else cache_home())
        / "python"
        / digest(program, stamps, variables, _QUESTION)
    )
    if not (line := text(answer)):
        lines: list[str] = []
        argv = [str(program), "-B", "-c", _QUESTION]
        done = project.sandbox(Access()).run(
            argv, cwd=project.top, timeout=60, env={"PYTHONPATH": ""}, on_line=lines.append
        )
        if done.code or not lines or not (line := lines[-1]).startswith('{"executable"'):
            return None
        answer.parent.mkdir(parents=True, exist_ok=True)
        draft = answer.with_suffix(f".{os.urandom(4).hex()}")
        draft.write_text(line)
        draft.replace(answer)
    try:
        python = Interpreter(**json.loads(line))
    except TypeError, ValueError:
        return None
    # These become file names, and the tree's own code may have made this program.
    return (
        python
        if re.fullmatch(r"(\w[\w.]*/)+site-packages [\d.]+", f"{python.site} {python.version}")
        else None
    )
