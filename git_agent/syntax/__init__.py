"""Reading and editing test source."""


def understands(path: str) -> bool:
    return False


def only_adds(path: str, old: bytes, new: bytes) -> bool:
    raise NotImplementedError
