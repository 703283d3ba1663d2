"""Running kernels side by side. Work is split the same way for any thread count, so the bits are too."""

import math
import os
import queue
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from functools import cache
from pathlib import Path

MIN_WORK = 100_000  # edge updates; less than this is done before another thread has woken
EDGE_RATE = 4e8  # a grid's edge updates in a second of real time, roughly
LONG_WORK = 0.05 * EDGE_RATE  # so that an estimate may be thirty times too low before Ctrl-C is slow
_LOOK_UP_EVERY = 0.1  # s; on Windows Ctrl-C does not end a wait


def available_threads() -> int:
    """The cores that this process may use, and has the time for."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(math.ceil(min(cores, cpu_quota())), 1)


@cache
def cpu_quota(root: Path = Path("/")) -> float:
    """In cores: the tightest limit of this process's control group and those above it, in either version."""

    def words(path: Path) -> list[str]:
        return path.read_text().split() if os.access(path, os.R_OK) else []

    limits = [math.inf]
    for line in words(root / "proc/self/cgroup"):
        _, controllers, group = (*line.split(":", 2), "", "")[:3]
        if not controllers or "cpu" in controllers.split(","):
            for part in (Path(group.lstrip("/")), *Path(group.lstrip("/")).parents):
                folder = root / "sys/fs/cgroup" / controllers / part
                limit = [
                    word for name in ("max", "cfs_quota_us", "cfs_period_us") for word in words(folder / f"cpu.{name}")
                ]
                if len(limit) == 2 and limit[0].isdigit():  # no limit is "max", or -1
                    limits.append(int(limit[0]) / int(limit[1]))
    return min(limits)


class _Pool:
    """One for all worlds. `ThreadPoolExecutor` would refuse work as soon as the main thread has ended."""

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[tuple[Callable[[], None], Future[None]]] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)

    def submit(self, job: Callable[[], None]) -> Future[None]:
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._work, name="ecs_cloth", daemon=True).start()
        self._jobs.put((job, future := Future[None]()))
        return future

    def _work(self) -> None:
        while True:
            self._do(*self._jobs.get())

    def _do(self, job: Callable[[], None], future: Future[None]) -> None:
        failure = None
        try:
            job()
        except BaseException as error:
            failure = error
        self._idle.release()  # first, or the next job would start another thread
        future.set_result(None) if failure is None else future.set_exception(failure)


pool = cache(_Pool)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=pool.cache_clear)


def threads_for(threads: int, work: float) -> int:
    return max(min(threads, int(work // MIN_WORK)), 1)


def run_tasks(
    tasks: Sequence[Callable[[], object]], threads: int, work: float, abandon: Callable[[], None] | None = None
) -> None:
    """Run independent tasks, on up to `threads` threads if there is enough `work`, in edge updates, for them.

    Python sees Ctrl-C only between kernels. So if `abandon` can make the tasks return early, and the work
    is long, this thread leaves it all to others, and only waits.
    """
    waiting = deque(tasks)

    def drain() -> None:
        while True:
            try:
                task = waiting.popleft()
            except IndexError:
                return
            task()

    takes_part = abandon is None or work < LONG_WORK
    helpers: list[Future[None]] = []
    try:
        for _ in range(threads_for(min(threads, len(tasks)), work) - takes_part):
            helpers.append(pool().submit(drain))
        if takes_part:
            drain()
        while helpers and wait(helpers, _LOOK_UP_EVERY).not_done:
            pass
    except BaseException:
        waiting.clear()
        if abandon is not None:
            abandon()
        wait(helpers)
        raise
    for helper in helpers:
        helper.result()


class ProcessLock:
    """A re-entrant lock that starts free in a forked child, and in a copy."""

    def __init__(self) -> None:
        self._locks: dict[int, threading.RLock] = {}

    def __call__(self) -> "threading.RLock":
        return self._locks.get(os.getpid()) or self._locks.setdefault(os.getpid(), threading.RLock())

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return ProcessLock, ()
