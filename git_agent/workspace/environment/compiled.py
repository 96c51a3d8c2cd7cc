"""Rust and Go: build caches that last from one tree to the next."""

import os
import re
import shutil
from pathlib import Path

from git_agent.workspace.environment.layout import Link, stamp, text
from git_agent.workspace.environment.project import Plan, Project, Tree


class Compiled:
    """Go knows a build by its content. Cargo goes by time, and git gives each file it changes a new one."""

    def __init__(self, project: Project, base: Tree) -> None:
        self.project, self.base = project, base

    def plan(self, tree: Tree) -> Plan:
        plan = Plan()
        if crates := tree.folders("Cargo.toml"):
            target = self._cache(plan, tree, "cargo")
            plan.env["CARGO_TARGET_DIR"] = plan.env["CARGO_BUILD_BUILD_DIR"] = str(target)
            plan.files[self.project.path / min(crates, key=len) / "target"] = Link(str(target))
            rustup = Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup")
            plan.facts += map(
                stamp, [rustup / "settings.toml", *sorted(rustup.glob("toolchains/*/bin/rustc"))]
            )
        if tree.folders("go.mod"):
            plan.env["GOCACHE"] = str(self._cache(plan, tree, "go"))
            # Go would repeat a test's last result, even if a program that the test starts has changed.
            plan.env["GOFLAGS"] = f"{_go_flags()} -count=1".strip()
        return plan

    def _cache(self, plan: Plan, tree: Tree, name: str) -> Path:
        """Tests can write the cache, so no changed code gets the one that the base is built in."""
        base = cache = self.project.state / "caches" / name
        if self.project.judge and tree.id != self.base.id:
            cache = base.with_name(f"{name}-changed")
            if base.is_dir() and not cache.exists():
                draft = base.with_name(f"{name}-draft")
                shutil.rmtree(draft, ignore_errors=True)
                shutil.copytree(base, draft, symlinks=True)
                draft.rename(cache)
        cache.mkdir(parents=True, exist_ok=True)
        plan.caches.append(cache)
        return cache


def _go_flags() -> str:
    """The variable hides what `go env -w` has set."""
    folders = (
        os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config",
        Path.home() / "Library/Application Support",
    )
    written = "".join(text(Path(os.environ.get("GOENV") or Path(folder, "go/env"))) for folder in folders)
    return os.environ.get("GOFLAGS") or "".join(re.findall(r"(?m)^GOFLAGS=(.*)", written)[:1])
