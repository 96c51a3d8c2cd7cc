def total(prices: list[int], discount: int = 0) -> int:
    return sum(prices)
