"""A run's whole evidence, wherever it was read from: its nodes and their signed tails."""

from typing import NamedTuple

from git_agent.evidence import chain
from git_agent.evidence.chain import Node
from git_agent.evidence.facts import Fact


class Tail(Fact, frozen=True):
    """What a signature covers."""

    format: int
    run: str
    count: int
    head: str
    """The SHA-256 of the last node."""
    base_tree: str
    tree: str


class Seal(Fact, frozen=True):
    tail: str
    """A `Tail`, as the exact text that was signed."""
    signature: str


class Record(NamedTuple):
    run: str
    nodes: list[bytes]
    seals: list[Seal]
    """The last tail of each signer in turn; the final one covers every node."""

    def decoded(self) -> list[Node]:
        return [
            chain.decode(raw, Node, f"Event {seq} of run {self.run}") for seq, raw in enumerate(self.nodes)
        ]
