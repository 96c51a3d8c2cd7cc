"""A record's hash chain and signatures."""

from collections.abc import Iterator

from git_agent.audit.problem import Problem
from git_agent.audit.trust import Trust
from git_agent.evidence import chain, signing
from git_agent.evidence.chain import Node
from git_agent.evidence.record import Record


def keys(record: Record) -> list[str]:
    """Who signed, in turn."""
    found = (signing.signer(seal.tail.encode(), seal.signature) for seal in record.seals)
    return list(dict.fromkeys(filter(None, found)))


def first_break(record: Record, nodes: list[Node], trust: Trust) -> Problem | None:
    return next(_links(record, nodes), None) or next(_seals(record, nodes, trust), None)


def _links(record: Record, nodes: list[Node]) -> Iterator[Problem]:
    previous = ""
    for seq, (raw, node) in enumerate(zip(record.nodes, nodes, strict=True)):
        if node.seq != seq:
            yield Problem("chain", f"Event {seq} is missing or out of order: {node.seq} stands in its place.")
        if node.prev != previous:
            yield Problem("chain", f"The chain breaks at event {seq}: the one before it has been changed.")
        if b"\n" in raw or raw != raw.strip():
            yield Problem("format", f"Event {seq} is not one line of JSON, so no note can hold it.")
        previous = chain.digest(raw)


def _seals(record: Record, nodes: list[Node], trust: Trust) -> Iterator[Problem]:
    covered, previous = 0, ""
    for seal in record.seals:
        if not (key := signing.signer(seal.tail.encode(), seal.signature)):
            yield Problem("signature", "The signature does not match the tail.")
            return
        tail = seal.decoded()
        if not covered < tail.count <= len(nodes):
            yield Problem("incomplete", f"{tail.count} events were signed, and there are {len(nodes)}.")
            return
        if (tail.run, tail.head) != (record.run, chain.digest(record.nodes[tail.count - 1])):
            yield Problem("tail", f"Event {tail.count - 1} is not the one that was signed for this run.")
        if tail.follows != previous:
            yield Problem("signature", "The signature of an earlier signer was removed or replaced.")
        times = [node.time // 1000 for node in nodes[covered : tail.count]]
        if objection := trust.objection(key, [min(times), max(times)]):
            yield objection
        covered, previous = tail.count, seal.digest
    if not covered or covered < len(nodes):
        yield Problem("incomplete", f"{covered} events were signed, and there are {len(nodes)}.")
