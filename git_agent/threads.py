"""Threads for short waits on the disk or on git, kept because starting them costs as much as the wait."""

import os
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from concurrent.futures import Executor


@cache
def threads() -> Executor:
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(16)


os.register_at_fork(after_in_child=threads.cache_clear)
