"""A small virtual environment that sees an interpreter's packages, with the project's own from the tree."""

import os
import re
import shlex
from functools import cached_property
from pathlib import Path

from git_agent.workspace.environment.layout import Copy, Layout, Link, content, entries, stamp, text
from git_agent.workspace.environment.project import Plan, Project, Tree, inside, join
from git_agent.workspace.environment.python import manifests
from git_agent.workspace.environment.python.interpreter import Distribution, Interpreter
from git_agent.workspace.environment.python.products import PRODUCT

_SITE_OF_PTH = "sys._getframe(1).f_locals['sitedir']"
_SHEBANG = re.compile(rb"#!(?:/bin/sh\n'''exec' .*python.*\n' '''|(?!/usr/bin/env).*/(?:python|pypy).*)\n")
_ACTIVATE = 'export VIRTUAL_ENV={0} PATH={0}/bin:"$PATH"\ndeactivate() {{ :; }}\n'
_BUILDS_ON_IMPORT = ("_editable_loader", "_editable")  # meson-python, scikit-build-core


class Overlay:
    def __init__(self, project: Project, python: Interpreter, path: Path, names: dict[str, str]) -> None:
        """`names` holds the tree's projects and their folders."""
        self.project, self.python, self.path = project, python, path
        self._own = {
            dist: folder
            for dist in python.distributions
            if (folder := self._folder_of(dist, names)) is not None
        }
        # The install may come from another clone or worktree of the project.
        self._moves = {project.top: project.path, project.path: project.path} | {
            origin: project.path / folder
            for dist, folder in self._own.items()
            if dist.editable and dist.origin
            for origin in (dist.origin, dist.origin.resolve())
        }
        for dist, folder in self._own.items():
            # `setup.py develop` leaves its metadata beside the source, and no record of the origin.
            source = dist.info.parent
            if not (self._is_package_store(source) or any(map(source.is_relative_to, self._moves))):
                self._moves[source] = project.path / folder / ("src" if source.name == "src" else "")

    def _folder_of(self, dist: Distribution, names: dict[str, str]) -> str | None:
        if dist.origin and not self._is_package_store(dist.origin):
            for top in (self.project.top, self.project.path):
                if (folder := inside(dist.origin.resolve(), top)) is not None:
                    return names.get(dist.name, folder)
        return names.get(dist.name)

    def _is_package_store(self, path: Path) -> bool:
        """Installed packages stay where they are, even inside the user's checkout."""
        prefix = Path(self.python.prefix).resolve()
        installed = path.is_relative_to(prefix) and not self.project.top.is_relative_to(prefix)
        return installed or not {"site-packages", "dist-packages"}.isdisjoint(path.parts)

    def _moved(self, path: Path) -> Path:
        if not self._is_package_store(path):
            for old in sorted(self._moves, key=lambda old: -len(old.parts)):
                if (rest := inside(path, old)) is not None:
                    return self._moves[old] / rest
        return path

    def _rewritten(self, code: str) -> str:
        def literal(match: re.Match[str]) -> str:
            moved = self._moved(Path(match[2]))
            return match[0] if moved == Path(match[2]) else repr(str(moved))

        return re.sub(r"""(['"])(/.*?)\1""", literal, code)

    def plan(self, tree: Tree) -> Plan:
        python, checkout = self.python, self.project.path
        plan = Plan(facts=[python.version, stamp(Path(python.executable))])
        plan.facts.append([(dist.name, dist.version) for dist in python.distributions])
        plan.borrowed = [f for f in python.folders if self._moved(f) == f and inside(f, checkout) is None]
        site: dict[str, Layout] = {}
        roots = [
            root
            for dist, folder in self._own.items()
            for root in self._shadow(dist, folder, tree, site, plan)
        ]
        # The tree's own packages come first, so that no installed copy of them is found.
        lines = [str(checkout / root) for root in dict.fromkeys(roots)]
        for step in python.startup:
            if isinstance(step, Path):
                lines.append(self._search(self._moved(step), tree))
            else:  # Code that fails would end the rest of its file.
                lines += [self._hook(*step, site, plan), "\0"]
        for number, part in enumerate("\n".join(lines).split("\0")):
            site[f"_git_agent_{number:03}.pth"] = os.fsencode(part)
        lib: Layout = site
        first, *folders = Path(python.site).parts
        for folder in reversed(folders):
            lib = {folder: lib}
        programs = dict(self._programs)
        for folder in dict.fromkeys(self._own.values()):
            programs |= self._scripts(manifests.scripts(tree, folder))
        home = Path(python.executable).parent
        settings = f"home = {home}\ninclude-system-site-packages = false\nversion = {python.version}\n"
        plan.files[self.path] = {
            "pyvenv.cfg": os.fsencode(settings),
            ".gitignore": b"*\n",
            first: lib,
            "lib64": Link(first),
            "bin": programs | self._interpreter(),
        }
        return plan

    def _search(self, folder: Path, tree: Tree) -> str:
        """A `.pth` line for the folder. Python complains on stderr when a plain one names nothing."""
        if (rest := inside(folder, self.project.path)) and not tree.has(rest):
            return f"import sys; sys.path.append({str(folder)!a})"
        return str(folder)

    def _hook(self, folder: Path, line: str, site: dict[str, Layout], plan: Plan) -> str:
        """A line of code from a `.pth`. An editable install's names a module that holds the paths."""
        for module in re.findall(r"\bimport\s+(\w+)", line):
            code = text(folder / f"{module}.py")
            if (rewritten := self._rewritten(code)) != code:
                site[f"{module}.py"] = os.fsencode(rewritten)
                if module.endswith(_BUILDS_ON_IMPORT):
                    plan.doubt(
                        "foreign-code",
                        f"The editable install behind {module} loads code built from another checkout. "
                        "Set `setup` to a command that installs the project.",
                    )
        return self._rewritten(line).replace(_SITE_OF_PTH, repr(str(folder)))

    def _shadow(
        self, dist: Distribution, folder: str, tree: Tree, site: dict[str, Layout], plan: Plan
    ) -> list[str]:
        """The folders of the tree that hold what an installed copy of the project would supply."""
        roots = []
        for module in self._copied_modules(dist):
            if (root := _root(tree, folder, module)) is not None:
                roots.append(root)
                # A wheel holds what its build made; the tree does not.
                for file in dist.files:
                    if file.startswith(f"{module}/") and PRODUCT.search(file):
                        plan.files[self.project.path / root / file] = Copy(dist.info.parent / file)
            elif _root(tree.base, folder, module) is not None:
                gone = f"raise ModuleNotFoundError('No module named {module}', name='{module}')\n"
                site[f"{module}.py"] = gone.encode()
            else:
                plan.doubt(
                    "foreign-code",
                    f"Tests would import `{module}` from an installed copy of {dist.name}, because the tree "
                    "has no module of that name. Set `setup` to a command that installs the project.",
                )
        return roots

    def _copied_modules(self, dist: Distribution) -> list[str]:
        """The top-level modules that an install copied or linked one by one."""
        if dist.editable and any(file.endswith(".pth") for file in dist.files):
            # Setuptools' strict mode names a folder of links, which no checkout has.
            pths = [text(dist.info.parent / file) for file in dist.files if file.endswith(".pth")]
            if not any("/__editable__." in pth for pth in pths):
                return []
        elif not self._is_package_store(dist.info):
            return []
        tops = {file.partition("/")[0].removesuffix(".py") for file in dist.files if file.endswith(".py")}
        tops |= {file for file in dist.files if (dist.info.parent / file).is_symlink()}
        tops = tops or set(text(dist.info / "top_level.txt").split())
        return sorted(top for top in tops if top.isidentifier())

    @cached_property
    def _programs(self) -> dict[str, Layout]:
        """The environment's commands, made to start this interpreter."""
        programs: dict[str, Layout] = {}
        for dist in reversed(self.python.distributions):
            programs |= self._scripts(dist.scripts)
        for entry in entries(Path(self.python.prefix, "bin")) if self.python.virtual else []:
            name = entry.name
            if name in programs or re.match(r"(?i)(de)?activate|(python|pypy)[\d.]*t?$", name):
                continue
            if (
                entry.is_file()
                and entry.stat().st_size < 2**20
                and (start := _SHEBANG.match(code := content(Path(entry))))
            ):
                programs[name] = self._shebang + os.fsencode(
                    self._rewritten(os.fsdecode(code[start.end() :]))
                )
            else:
                programs[name] = Link(entry.path)
        return programs

    def _scripts(self, targets: dict[str, str]) -> dict[str, Layout]:
        script = "import sys\nfrom {0} import {1}\nif __name__ == '__main__':\n    sys.exit({1}{2}())\n"
        return {
            name: self._shebang + script.format(*target.groups()).encode()
            for name, stated in targets.items()
            if re.fullmatch(r"\w[\w.+-]*", name) and (target := re.match(r"([\w.]+):(\w+)([\w.]*)", stated))
        }

    @cached_property
    def _shebang(self) -> bytes:
        python = str(self.path / "bin/python")
        if len(python) < 120 and shlex.quote(python) == python:
            return os.fsencode(f"#!{python}\n")
        # The kernel takes neither a long path nor a space. Both sh and Python can read this.
        return os.fsencode(f"#!/bin/sh\n'''exec' {shlex.quote(python)} \"$0\" \"$@\"\n' '''\n")

    def _interpreter(self) -> dict[str, Layout]:
        return {
            "python": Link(self.python.executable),
            "python3": Link("python"),
            f"python{self.python.version.rpartition('.')[0]}": Link("python"),
            "activate": os.fsencode(_ACTIVATE.format(shlex.quote(str(self.path)))),
        }


def _root(tree: Tree, folder: str, module: str) -> str | None:
    """The folder from which a top-level module of the project in `folder` can be imported."""
    for root in (join(folder, "src"), folder):
        if tree.has(join(root, module, "__init__.py")) or tree.has(join(root, f"{module}.py")):
            return root
    found = (re.match(rf"(.*?)/{module}(/|\.py$)", path) for path in tree.paths if module in path)
    roots = {match[1] for match in found if match}
    # One inside another package is a submodule that shares the name.
    roots = {
        r
        for r in roots
        if (not folder or f"{r}/".startswith(f"{folder}/")) and not tree.has(f"{r}/__init__.py")
    }
    return min(sorted(roots), key=len, default=None)
