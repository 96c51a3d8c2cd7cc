"""Taking in a program's output with bounded memory."""

import codecs
from collections.abc import Callable

KEPT_AT_EACH_END = 512 * 1024
LONGEST_PIECE = 8_000_000 - 3  # A piece may begin with the last three bytes of the one before.


class Ends:
    """Keeps the start and the end."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self._dropped = 0

    def feed(self, data: bytes) -> None:
        self._kept += data
        if (excess := len(self._kept) - 2 * KEPT_AT_EACH_END) > 0:
            del self._kept[KEPT_AT_EACH_END : KEPT_AT_EACH_END + excess]
            self._dropped += excess

    def text(self) -> str:
        gap = f"\n[{self._dropped} bytes left out]\n".encode() if self._dropped else b""
        return (self._kept[:KEPT_AT_EACH_END] + gap + self._kept[KEPT_AT_EACH_END:]).decode(errors="replace")


class Lines:
    """Hands on each line with its newline, and an over-long line in pieces."""

    def __init__(self, on_line: Callable[[str], None]) -> None:
        self._on_line = on_line
        self._pending = bytearray()
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")

    def feed(self, data: bytes) -> None:
        searched = len(self._pending)
        self._pending += data
        while True:
            end = self._pending.find(b"\n", searched, LONGEST_PIECE) + 1
            if not end and len(self._pending) < LONGEST_PIECE:
                return
            piece = self._pending[: end or LONGEST_PIECE]
            del self._pending[: len(piece)]
            self._on_line(self._decoder.decode(piece))
            searched = 0

    def close(self) -> None:
        if rest := self._decoder.decode(self._pending, final=True):
            self._on_line(rest)
