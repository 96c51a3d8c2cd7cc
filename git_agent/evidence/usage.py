"""What an agent's work cost."""

from msgspec import Struct


class Usage(Struct, frozen=True, omit_defaults=True):
    """None is unknown, which is not zero."""

    input_tokens: int | None = None
    """Cached ones included."""
    output_tokens: int | None = None
    cost_usd: float | None = None

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            _sum(self.input_tokens, other.input_tokens),
            _sum(self.output_tokens, other.output_tokens),
            _sum(self.cost_usd, other.cost_usd),
        )


def _sum[Number: (int, float)](a: Number | None, b: Number | None) -> Number | None:
    return b if a is None else a if b is None else a + b
