"""Threads for short waits on the disk or on git, kept because starting them costs as much as the wait."""

import os
from functools import cache
lazy from concurrent.futures import Executor, ThreadPoolExecutor


@cache
def threads() -> Executor:
    return ThreadPoolExecutor(16)


os.register_at_fork(after_in_child=threads.cache_clear)
