"""Where work is done: in processes on this machine, or on the workers of a Dask cluster."""

import os
import subprocess
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Protocol

from msgspec.structs import replace
lazy import distributed

from git_agent.audit.push import push
from git_agent.audit.remote import Remote
from git_agent.audit.trust import Trust
from git_agent.errors import UserError
from git_agent.evals import remote, worker
from git_agent.evals.work import Outcome, Spend, Work
from git_agent.store.repo import Repo

_CONNECT_PATIENCE = 15


class Pool(Protocol):
    size: int
    trusted: Trust | None
    """The keys that results must be signed with; None where they are made here."""

    def prepare(self, works: list[Work]) -> None:
        """Refuse what cannot be done here, before anything starts."""

    def submit(self, work: Work, share: Spend, worker_name: str) -> Future[Outcome]: ...

    def collect(self, work: Work) -> None:
        """Bring its result into the repository."""

    def publish(self, runs: list[str]) -> None:
        """Complete the evidence of runs that workers delivered, where they delivered them."""

    def close(self) -> None: ...


class Local:
    trusted: Trust | None = None

    def __init__(self, repo: Repo, jobs: int | None) -> None:
        self.size, self._folder = jobs or 1, os.fsencode(repo.top)
        self._threads = ThreadPoolExecutor(self.size)
        self._processes: list[subprocess.Popen[bytes]] = []

    def prepare(self, works: list[Work]) -> None:
        pass

    def submit(self, work: Work, share: Spend, worker_name: str) -> Future[Outcome]:
        self._processes = [*(p for p in self._processes if p.returncode is None), worker.start()]
        order = worker.order(work, share, folder=self._folder)
        return self._threads.submit(worker.carry_out, order, self._processes[-1])

    def collect(self, work: Work) -> None:
        pass

    def publish(self, runs: list[str]) -> None:
        pass

    def close(self) -> None:
        for process in self._processes:
            with suppress(OSError):
                assert process.stdin
                process.stdin.close()
        self._threads.shutdown()


class Cluster:
    """Dask places the work, and gives it to another worker when one dies."""

    def __init__(self, repo: Repo, jobs: int | None, address: str, url: str, trusted: Trust) -> None:
        self._repo, self._url = repo, url
        self.trusted: Trust | None = trusted
        self._client = _connect(address)
        self.size: int = jobs or sum(self._client.nthreads().values())

    def prepare(self, works: list[Work]) -> None:
        remote.require(self._repo, self._url, {commit for work in works for commit in work.commits()})
        begun = self._repo.refs("refs/agent/")
        # Work that began here goes on from where it is, and does not start again.
        for work in (work for work in works if work.refs()[0] in begun):
            remote.push(self._repo, self._url, work.refs())

    def submit(self, work: Work, share: Spend, worker_name: str) -> Future[Outcome]:
        # Work that the budget held up is still in that worker's clone.
        where = {"workers": [worker_name], "allow_other_workers": True} if worker_name else {}
        if self._client.status != "running":
            raise UserError("The scheduler is gone. What has finished is kept; the same command goes on.")
        executor = self._client.get_executor(pure=False, **where)
        future: Future[Outcome] = executor.submit(_on_worker, worker.order(work, share, remote=self._url))
        return future

    def collect(self, work: Work) -> None:
        remote.fetch(self._repo, self._url, work.refs())

    def publish(self, runs: list[str]) -> None:
        push(Remote(self._repo, self._url), runs, transcripts=False)

    def close(self) -> None:
        self._client.close()


def _on_worker(order: bytes) -> Outcome:
    return replace(worker.carry_out(order), worker=distributed.get_worker().address)


def _connect(address: str) -> Any:
    client: Any = distributed.Client
    if not address.rpartition("://")[2].rpartition(":")[0]:
        raise UserError(f"'{address}' is no scheduler's address. Give it as tcp://HOST:PORT.")
    try:
        client = client(address, timeout=_CONNECT_PATIENCE, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise UserError(f"Cannot reach a Dask scheduler at {address}: {error}. Check the address.") from error
    try:
        client.wait_for_workers(1, timeout=_CONNECT_PATIENCE)
    except TimeoutError as error:
        client.close()
        raise UserError(f"The cluster has no workers. Start one with `dask worker {address}`.") from error
    return client
