"""Running kernels side by side. Work is split the same way for any thread count, so the bits are too."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache

MIN_WORK = 100_000  # edge updates; less than this is done before another thread has woken


def available_threads() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool() -> ThreadPoolExecutor:
    """One pool for all worlds. Its threads start as they are needed."""
    return ThreadPoolExecutor(max(os.cpu_count() or 1, 2), thread_name_prefix="ecs_cloth")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def run_tasks(tasks: Sequence[Callable[[], object]], threads: int, work: float) -> None:
    """Run independent tasks, on up to `threads` threads if there is enough `work` for them."""
    queue = deque(tasks)

    def drain() -> None:
        while True:
            try:
                task = queue.popleft()
            except IndexError:
                return
            task()

    helpers = [_pool().submit(drain) for _ in range(min(threads, len(tasks), int(work // MIN_WORK)) - 1)]
    try:
        drain()
    finally:
        if helpers:
            queue.clear()
            wait(helpers)
    for helper in helpers:
        helper.result()
