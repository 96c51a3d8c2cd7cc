"""A run's whole evidence, wherever it was read from: its nodes and their signed tails."""

from typing import NamedTuple

from git_agent.evidence import chain
from git_agent.evidence.chain import DamagedError, Node
from git_agent.evidence.facts import Fact
from git_agent.evidence.limits import MAX_EVENTS


class Tail(Fact, frozen=True):
    """What a signature covers."""

    format: int
    run: str
    count: int
    head: str
    """The SHA-256 of the last node."""
    base_tree: str
    tree: str
    follows: str = ""
    """The digest of the seal before, so that an earlier signer cannot be left out."""


class Seal(Fact, frozen=True):
    tail: str
    """A `Tail`, as the exact text that was signed."""
    signature: str

    @property
    def digest(self) -> str:
        return chain.digest((self.tail + self.signature).encode())

    def decoded(self) -> Tail:
        return chain.decode(self.tail.encode(), Tail, "The signed tail")


class Record(NamedTuple):
    run: str
    nodes: list[bytes]
    seals: list[Seal]
    """The last tail of each signer in turn; the final one covers every node."""

    def decoded(self) -> list[Node]:
        if len(self.nodes) > MAX_EVENTS:
            raise DamagedError(f"Run {self.run} is oversized: the limit is {MAX_EVENTS:,} events.")
        return [
            chain.decode(raw, Node, f"Event {seq} of run {self.run}") for seq, raw in enumerate(self.nodes)
        ]

    def includes(self, other: Record) -> bool:
        """Whether the other is this run as it is, or as it was."""
        return self.run == other.run and self.nodes[: len(other.nodes)] == other.nodes
