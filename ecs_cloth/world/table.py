"""A table of jobs by island, and running it on threads."""

import contextlib
import ctypes
import functools
import itertools
import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ..core import driver
from ..core.jobs import Job
from ..core.threads import LONG_WORK, MIN_WORK, run_tasks
from ..kernels.arguments import packed
from ..kernels.memory import aligned
from ..kernels.rows import Substep
from ..kernels.team import TEAM_WORDS
from .profile import Profile


class Call(NamedTuple):
    job: Job
    owner: object  # the system, or None for the frame's own work
    stage: int = 0
    pass_index: int = 0


@dataclass(eq=False)
class Island:
    """Entities that may touch or are joined in this frame, with their own cycles."""

    entities: list[int]
    once_a_frame: bool
    edges: int  # of its cloths
    jobs: list[tuple[Any, Job]] = field(default_factory=list)  # with the system that gave each, in running order
    calls: list[Call] = field(default_factory=list)
    interleaved: bool = False
    fused: bool = False

    @property
    def max_dt(self) -> float:
        return math.inf if self.once_a_frame else min((job.max_dt for _, job in self.jobs), default=math.inf)

    @property
    def work(self) -> float:
        """Edge updates in a cycle."""
        return sum(self.edges if job.work is None else job.work for _, job in self.jobs)


@functools.cache
def _clock() -> int:
    function = ctypes.CDLL("ucrtbase")["_timespec64_get"] if sys.platform == "win32" else ctypes.CDLL(None).timespec_get
    return ctypes.cast(function, ctypes.c_void_p).value or 0


@contextlib.contextmanager
def naming(owner: object, problem: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if owner is None:
            raise
        kind = type(error) if type(error).__module__ == "builtins" and len(error.args) < 2 else TypeError
        raise kind(f"{type(owner).__name__}: {problem}: {str(error).strip() or type(error).__name__}") from error


class JobTable:
    """For substeps of `dt`. With `in_turn`, the islands may share entities, and run one after another."""

    def __init__(
        self, islands: list[Island], dt: float, threads: int, main_stage: int = 0, in_turn: bool = False
    ) -> None:
        self.islands, self._threads = islands, 1 if in_turn else threads
        self._calls = [call for island in islands for call in island.calls]
        self.changed = False  # whether a job has asked for other cycles
        self.series_start, self.has_run = 0, False
        stops = list(itertools.accumulate(len(island.calls) for island in islands))
        records = np.zeros(len(islands), driver.ISLAND)
        records["stop"], records["first"][1:] = stops, stops[:-1]
        for name in ("max_dt", "once_a_frame", "interleaved", "fused"):
            records[name] = [getattr(island, name) for island in islands]
        calls = np.array([*map(self._row, self._calls)], driver.CALL) if self._calls else np.zeros(1, driver.CALL)
        self._works = [
            island.work * (1 if island.interleaved else driver.cycles_in(dt, island.max_dt)) for island in islands
        ]

        self._sizes = records["threads"] = [  # with one cycle between Python systems, a helper would come too late
            min(max((call.job.workers for call in island.calls), default=1), self._threads)
            if island.once_a_frame or not island.interleaved
            else 1
            for island in islands
        ]
        records["team"] = np.cumsum(helped := records["threads"] > 1) * helped

        # By stage: those that step in every substep, and then those that wait for the last and for the rigid bodies.
        batches: dict[tuple[int, bool], list[int]] = {}
        for number in sorted(range(len(islands)), key=lambda k: 0 if in_turn else -self._works[k]):
            island = islands[number]
            for stage in {call.stage for call in island.calls} if island.interleaved else (main_stage,):
                batches.setdefault((stage, island.once_a_frame and not in_turn), []).append(number)
        self._batches = {key: (self._tasks_for(own), sum(self._works[k] for k in own)) for key, own in batches.items()}
        teams = aligned(1 + helped.sum(), TEAM_WORDS, dtype=np.int64)
        self._table = packed(driver.Table(calls, records, teams, np.zeros(1, np.int64), np.zeros(1, np.int64)))

    @property
    def results(self) -> Any:
        return self._table.calls["result"]

    def run(
        self, stage: int, substep: Substep, frame_time: float, passes: int, profile: Profile | None, pass_index: int = 0
    ) -> None:
        for waits in (False, True) if substep.number == substep.total - 1 else (False,):
            if (batch := self._batches.get((stage, waits))) is not None:
                clock = 0 if profile is None else _clock()
                order = driver.Order(
                    substep,
                    frame_time,
                    passes,
                    stage,
                    self.series_start,
                    pass_index,
                    clock,
                )
                began = 0.0 if profile is None else profile.now()
                self._run(*batch, order)
                if profile is not None:
                    profile.share(
                        began, [call.owner for call in self._calls], self._table.calls["seconds"][: len(self._calls)]
                    )

    def _tasks_for(self, numbers: list[int]) -> Any:
        """A thread takes an island of its own before it helps with another's."""
        helpers = [(helper, number) for number in numbers for helper in range(1, self._sizes[number])]
        return np.array([(number, 0) for number in numbers] + [task[::-1] for task in sorted(helpers)], np.int64)

    def _row(self, call: Call) -> tuple[Any, ...]:
        try:
            addresses = call.job.addresses()
        except Exception:
            with naming(
                call.owner, f"its kernel {getattr(call.job.kernel, '__name__', call.job.kernel)} does not compile"
            ):
                raise
        return *addresses, call.stage, call.pass_index, call.job.resume is not None, 0.0, 0.0

    def _run(self, tasks: Any, work: float, order: driver.Order) -> None:
        table = self._table
        while True:
            table.claims[0] = 0
            if len(table.teams) > 1:
                table.teams[:] = 0
            if work < LONG_WORK and (work < 2 * MIN_WORK or self._threads == 1):
                paused = self._drive(tasks, order)
            else:
                task = functools.partial(self._drive, tasks, order)
                run_tasks([task] * min(self._threads, len(tasks)), self._threads, work, self._abandon)
                paused = int(table.islands["paused"].sum())
            if not paused:
                return
            numbers = np.flatnonzero(table.islands["paused"]).tolist()
            work = sum([self._works[number] * self._resume(number, order) for number in numbers])
            tasks = self._tasks_for(numbers)

    def _drive(self, tasks: Any, order: driver.Order) -> int:
        try:
            return driver.run_tasks(self._table, tasks, order)
        except Exception:
            self._abandon()
            failed = self._table.islands["call"][self._table.islands["in_call"]]
            with naming(self._calls[failed[0]].owner if len(failed) else None, "its kernel failed"):
                raise

    def _abandon(self) -> None:
        self._table.abandoned[0] = 1

    def _resume(self, number: int, order: driver.Order) -> bool:
        """Returns whether it changed anything. One that does not is called in every cycle."""
        table, island, record = self._table, self.islands[number], self._table.islands[number]
        call = self._calls[index := int(record["call"])]
        assert call.job.resume is not None
        record["call"] = index + (not table.calls["result"][index] < 0)
        if not call.job.resume(
            driver.cycle_of(
                table,
                SimpleNamespace(**dict(zip(driver.ISLAND.names or (), record.item(), strict=True))),
                order,
                table.calls[index],
            )
        ):
            return False
        for index, own in enumerate(island.calls, start=record["first"]):
            table.calls[index] = (*self._row(own)[:-1], table.calls["seconds"][index])
        self.changed |= bool(record["max_dt"] != island.max_dt)
        record["max_dt"] = island.max_dt
        return True
