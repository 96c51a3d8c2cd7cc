"""A run's record in git: a commit for each append, under `refs/agent/runs/`."""

from collections.abc import Iterable

from git_agent.change import FILE
from git_agent.evidence import chain, limits
from git_agent.evidence.chain import DamagedError
from git_agent.evidence.record import Record, Seal, Tail
from git_agent.store.objects import Entry
from git_agent.store.repo import Move, Repo
lazy from git_agent.evidence import signing

RUNS = "refs/agent/runs/"
DIVERGED = "refs/agent/diverged/"
"""Where two clones have added different events to a run, the other journal is `<run>/<commit>` here."""


def _event_path(seq: int) -> str:
    # Folders of a hundred keep the cost of an append level as the run grows.
    return f"events/{seq // 100:04}/{seq % 100:02}.json"


class Journal:
    def __init__(self, repo: Repo, run: str, tip: str = "") -> None:
        self.repo, self.tip = repo, tip
        self.record = self._read(run) if tip else Record(run, [], [])
        self._saved = len(self.record.nodes)
        self._own_seal = False

    def _read(self, run: str) -> Record:
        what = f"The journal of run {run}"
        contents = limits.contents(self.repo, limits.listing(self.repo, self.tip, what), what)
        nodes = [raw for path, raw in contents.items() if path.startswith("events/")]
        tails = [path for path in contents if path.startswith("earlier/") and not path.endswith(".sig")]
        try:
            seals = [Seal(contents[p].decode(), contents[f"{p}.sig"].decode()) for p in (*tails, "tail")]
        except (KeyError, UnicodeDecodeError) as error:
            raise DamagedError(f"{what} is damaged: it has no readable signed tail.") from error
        # An append would overwrite an event that is filed under a later number.
        if any(_event_path(seq) not in contents for seq in range(len(nodes))):
            seq = next(seq for seq in range(len(nodes)) if _event_path(seq) not in contents)
            raise DamagedError(f"{what} is damaged: event {seq} is missing.")
        return Record(run, nodes, seals)

    def commit(self, base_tree: str, tree: str, message: str, keep: Iterable[str]) -> Move:
        """Sign and store the nodes added since the last time. The returned move makes it so."""
        run, nodes, seals = self.record
        files = {_event_path(seq): nodes[seq] for seq in range(self._saved, len(nodes))}
        files |= self._seal(base_tree, tree)
        files |= {"tail": seals[-1].tail.encode(), "tail.sig": seals[-1].signature.encode()}
        objects = self.repo.objects
        entries = {path: Entry(FILE, objects.write(content)) for path, content in files.items()}
        root = objects.edit_tree(self.repo.tree_of(self.tip) if self.tip else None, entries)
        move = Move(RUNS + run, self.repo.commit(root, filter(None, [self.tip, *keep]), message), self.tip)
        self.tip, self._saved = move.new, len(nodes)
        return move

    def _seal(self, base_tree: str, tree: str) -> dict[str, bytes]:
        """Replace our own last seal, or follow another signer's, whose files are returned to keep."""
        (run, nodes, seals), earlier = self.record, {}
        if seals and not self._own_seal:
            last = seals[-1]
            key = signing.signer(last.tail.encode(), last.signature)
            # Signing on would vouch for whatever was put in the place of the signed events.
            if not (key and self._saved and last.decoded().head == chain.digest(nodes[self._saved - 1])):
                raise DamagedError(f"Run {run} is not as it was signed. `git agent verify {run}` says more.")
            self._own_seal = key == signing.public_key()
            if not self._own_seal:
                path = f"earlier/{self._saved:06}"
                earlier = {path: last.tail.encode(), f"{path}.sig": last.signature.encode()}
        kept = seals[:-1] if self._own_seal else seals[:]
        head, follows = chain.digest(nodes[-1]), kept[-1].digest if kept else ""
        tail = chain.canonical(Tail(chain.FORMAT, run, len(nodes), head, base_tree, tree, follows))
        seals[:] = [*kept, Seal(tail.decode(), signing.sign(tail))]
        self._own_seal = True
        return earlier
