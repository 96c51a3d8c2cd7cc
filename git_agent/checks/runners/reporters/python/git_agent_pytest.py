"""A pytest plugin that writes each result to the journal. PYTEST_DONT_REWRITE"""

from __future__ import annotations

from collections.abc import Generator
from os.path import isdir
from typing import Any

import pytest
from git_agent_journal import Journal, Only, failure, realpath, source_of  # type: ignore[import-not-found]

RANK = ["passed", "skipped", "xfailed", "error", "failed"]


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> Generator[None, Any, None]:
    journal = Journal.claim("pytest")
    if journal:
        early_config.pluginmanager.register(Recorder(journal, early_config), "git-agent-recorder")
    raised = (yield).excinfo
    if journal and raised and hasattr(raised[1], "path"):
        file = realpath(str(raised[1].path))
        cause = raised[1].__cause__ or raised[1]
        journal.add(result={"file": file, **failure(cause, file), "outcome": "error"})


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: Any) -> None:
    recorder = config.pluginmanager.get_plugin("git-agent-recorder")
    from_controller = getattr(config, "workerinput", {}).get("git_agent")
    if recorder:
        config.pluginmanager.register(Observer(recorder.journal.only))
    elif from_controller is not None:
        config.pluginmanager.register(Observer(Only(from_controller) if from_controller else None))
    else:
        return
    config.option.maxfail = 0
    config.option.continue_on_collection_errors = True
    config.option.stepwise = config.option.stepwise_skip = config.option.lf = False


def path_of(node: Any) -> str:
    return str(realpath(str(getattr(node, "path", None) or node.fspath)))


def describe(item: Any) -> dict[str, Any]:
    home = path_of(item)
    name = getattr(item, "originalname", None) or item.name
    classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
    return {
        "home": home,
        "file": source_of(getattr(item, "function", None), home),
        "titles": [*classes, name],
        "params": item.name[len(name) :],
        "name": name.rpartition(".")[2] if hasattr(item, "dtest") else name,
    }


class Observer:
    """Works where tests are collected and run, which under xdist is a worker."""

    def __init__(self, only: Only | None) -> None:
        self.only = only

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        if self.only:
            items[:] = [item for item in items if self.only.wants(describe(item))]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collect_file(self, parent: Any) -> Generator[None, Any, None]:
        found = (yield).get_result()
        if self.only:
            # A file that the command names must be found, or pytest refuses to run.
            named = {realpath(str(path)) for path in parent.session._initialpaths}
            found[:] = [
                node
                for node in found
                if node.name.endswith("__init__.py")
                or isinstance(node, pytest.Package)
                or path_of(node) in self.only.files
                or path_of(node) in named
            ]

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        report = (yield).get_result()
        file = path_of(collector)
        report.git_agent = {"file": file}
        raised = getattr(getattr(report, "call", None), "excinfo", None)
        if raised and report.failed:
            report.git_agent.update(failure(raised.value.__cause__ or raised.value, file))
        if isdir(file) and hasattr(getattr(raised, "value", None), "path"):  # noqa: PTH112
            report.git_agent["file"] = realpath(str(raised.value.path))  # type: ignore[union-attr]

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if call.when == "setup" or not hasattr(item, "git_agent"):
            item.git_agent = describe(item)
        test = report.git_agent = dict(item.git_agent)
        if report.failed and call.excinfo:
            test.update(failure(call.excinfo.value, test["file"], test["name"]))
            doctest = getattr(call.excinfo.value, "failures", [call.excinfo.value])[0]
            if hasattr(item, "dtest") and hasattr(doctest, "example"):
                test["line"] = (item.dtest.lineno or 0) + doctest.example.lineno + 1
                test["message"] = (
                    f"expected {doctest.example.want}, got {getattr(doctest, 'got', 'an error')}"
                )


class Recorder:
    """Works in the process that the command started."""

    def __init__(self, journal: Journal, config: Any) -> None:
        self.journal = journal
        self.running: dict[str, dict[str, Any]] = {}
        self.unfinished: set[str] = set()
        self.unloadable: set[str] = set()
        self.looped = self.crashed = False
        self.code = 0
        config.add_cleanup(self.close)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["git_agent"] = self.journal.only.given if self.journal.only else {}

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self.unfinished.update(ids)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, error: Any) -> None:
        self.crashed |= bool(error)

    def pytest_collection_finish(self, session: Any) -> None:
        self.unfinished.update(item.nodeid for item in session.items)

    def pytest_collectreport(self, report: Any) -> None:
        result = {"file": "", "message": reason(report), **getattr(report, "git_agent", {})}
        if not report.passed and result["file"] not in self.unloadable:
            self.unloadable.add(result["file"])
            self.journal.add(result={**result, "outcome": "skipped" if report.skipped else "error"})

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.outcome == "rerun":
            return
        unknown = {"file": "", "titles": [report.nodeid]}
        given = getattr(report, "git_agent", None) or self.running.get(report.nodeid, unknown)
        result = {"message": reason(report), **given, "outcome": outcome(report, given)}
        if hasattr(report, "context") and hasattr(report, "_sub_test_description"):
            params = f"{result.get('params', '')} {report._sub_test_description()}"
            self.journal.add(result={**result, "params": params})
            if not report.failed:
                return
        worst = self.running.setdefault(report.nodeid, result)
        if RANK.index(result["outcome"]) > RANK.index(worst["outcome"]):
            self.running[report.nodeid] = result
        if report.when == "call" or not report.passed:
            self.unfinished.discard(report.nodeid)
        if report.when not in ("setup", "call"):
            result = self.running.pop(report.nodeid)
            # A body that never ran has not passed.
            if report.nodeid not in self.unfinished or result["outcome"] != "passed":
                self.journal.add(result=result)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self) -> Generator[None, Any, None]:
        self.looped = not (yield).excinfo

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: Any) -> Generator[None, Any, None]:
        yield
        if session.exitstatus in (1, 5):
            self.code = 0 if self.journal.only and session.exitstatus == 5 else int(session.exitstatus)
            session.exitstatus = 0

    def pytest_plugin_registered(self, plugin: Any) -> None:
        # A coverage threshold means nothing on part of the suite.
        if self.journal.only and type(plugin).__name__ == "CovPlugin":
            plugin.options.cov_fail_under = 0

    def pytest_cmdline_main(self, config: Any) -> None:
        # `pytest --version` and its like set out to run no test.
        self.looped = bool(config.option.version or config.option.help)

    def close(self) -> None:
        self.journal.close(self.looped and not (self.crashed or self.unfinished or self.running), self.code)


def reason(report: Any) -> str:
    why = report.longrepr[2] if isinstance(report.longrepr, (tuple, list)) else report.longrepr
    return str(getattr(report, "wasxfail", None) or why or "")[-400:]


def outcome(report: Any, given: dict[str, Any]) -> str:
    if report.failed:
        return str(given.get("outcome", "failed")) if report.when == "call" else "error"
    if report.skipped:
        return "xfailed" if hasattr(report, "wasxfail") else "skipped"
    return "passed"
