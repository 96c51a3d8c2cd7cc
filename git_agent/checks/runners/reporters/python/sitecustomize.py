"""Starts with the project's own Python, 3.7 or later, and waits for a test runner to be imported."""

from __future__ import annotations

import sys
from importlib.machinery import PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def add_pytest_plugin(config: Any) -> None:
    # Unlike `-p` in the environment, this cannot break a pytest that is unable to import the plugin.
    if "git_agent_pytest" not in config.default_plugins:
        config.default_plugins += ("git_agent_pytest",)


def watch_unittest(_: Any) -> None:
    __import__("git_agent_unittest")


WATCHED = {"_pytest.config": add_pytest_plugin, "unittest": watch_unittest}


class Watcher:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = PathFinder.find_spec(name, path) if name in WATCHED else None
        if spec and spec.loader and here in sys.path:
            execute = spec.loader.exec_module

            def exec_module(module: Any) -> None:
                execute(module)
                WATCHED[name](module)

            spec.loader.exec_module = exec_module
        return spec


here = __file__.rpartition("/")[0]
sys.meta_path.insert(0, Watcher)

# Run the `sitecustomize` that this one hides.
later = sys.path[sys.path.index(here) + 1 :]
hidden: Any = PathFinder.find_spec("sitecustomize", [path for path in later if path != here])
if hidden and hidden.loader:
    from importlib.util import module_from_spec

    ours = sys.modules["sitecustomize"]
    sys.modules["sitecustomize"] = module_from_spec(hidden)
    hidden.loader.exec_module(sys.modules["sitecustomize"])
