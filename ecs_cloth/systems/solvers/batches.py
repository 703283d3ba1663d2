"""Cloths that are solved together, by one call for many."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING

from ...checks import Floats
from ...components.tables import Tables
from ...core.threads import LONG_WORK, MIN_WORK, run_tasks
from ...kernels import cycles, relay, springs
from ...kernels.contact import Shapes
from ...kernels.crates import crate
from .fabric import FabricSolver
from .springs import BAND_PARTICLES, EDGE_RATE, SpringsSolver

if TYPE_CHECKING:
    from ...world import World

BATCH_WORK = 2e8  # edge updates in a simulated second; about 1 ms of real time in a frame


def _abandon(solvers: Iterable[FabricSolver | SpringsSolver]) -> None:
    for solver in solvers:
        relay.abandon(solver.board)


class _Batch:
    """Cloths of one kind; or a single one, if it is softened or large enough to share between threads."""

    def __init__(self, solver: FabricSolver) -> None:
        self.members: dict[int, FabricSolver] = {}  # by body
        self.work = 0.0
        self.runners, self.watched = solver.model.runners, solver if solver.is_softened else None

    def pack(self, colliders: int) -> None:
        jobs = [solver.job(body, colliders) for body, solver in self.members.items()]
        self.jobs = crate(jobs, type(jobs[0].model))


class FabricBatches:
    def __init__(self, solvers: dict[int, FabricSolver], colliders: int) -> None:
        self.colliders, self.work, self.cost = colliders, 0.0, 0.0  # edge updates, and real s, in a simulated s
        self._batches: list[_Batch] = []
        self._abandon = partial(_abandon, solvers.values())
        filling: dict[type, _Batch] = {}
        for body, solver in solvers.items():
            alone, kind = solver.is_softened or solver.model.runners > 1, type(solver.model)
            if alone or kind not in filling or filling[kind].work > BATCH_WORK:
                self._batches.append(batch := _Batch(solver))
                if not alone:
                    filling[kind] = batch
            else:
                batch = filling[kind]
            batch.members[body] = solver
            batch.work += (work := len(solver.cloth.all_edges) * solver.pace.rate)
            self.work += work
            self.cost += work / solver.model.edge_rate
        for batch in self._batches:
            batch.pack(colliders)
        self.watched = [batch.watched for batch in self._batches if batch.watched]
        self._steady_rate = max((s.pace.rate for s in solvers.values() if not s.is_softened), default=0.0)

    def cycles_in(self, duration: float) -> int:
        """The most that any cloth takes."""
        return max(cycles.cycles_in(max([self._steady_rate, *(s.pace.rate for s in self.watched)]), duration), 1)

    def run(self, world: World, shapes: Shapes) -> None:
        p, bodies, substep = world._tables.p, world._tables.bodies, world._substep
        threads = min(world._thread_count, int((work := self.work * substep.dt) // MIN_WORK))

        def solve(batch: _Batch) -> None:
            cycles.begin(batch.jobs, p, bodies, substep)
            cycles.run(batch.jobs, p, bodies, shapes, substep, 0)

        def attempt(batch: _Batch, solver: FabricSolver) -> None:
            if solver.pace is not batch.jobs[0].pace:
                batch.pack(self.colliders)
            solve(batch)

        tasks: list[tuple[int, Callable[[], object]]] = []
        for batch in self._batches:
            if batch.watched is not None:
                watch = partial(
                    batch.watched.watch, partial(attempt, batch, batch.watched), substep.dt, world.tolerance
                )
                tasks.append((0, watch))
            elif threads < 2 and work < LONG_WORK:
                solve(batch)
            elif batch.runners == 1:
                tasks.append((0, partial(solve, batch)))
            else:
                cycles.begin(batch.jobs, p, bodies, substep)
                passes = partial(cycles.run, batch.jobs, p, bodies, shapes, substep)
                tasks += [(runner, partial(passes, runner)) for runner in range(min(batch.runners, threads))]
        if tasks:  # a thread takes a cloth of its own, if there is one left, before it joins another's
            run_tasks([task for _, task in sorted(tasks, key=lambda task: task[0])], threads, work, self._abandon)
        for batch in self._batches:
            cycles.finish(batch.jobs, p, bodies, shapes, substep)

    def measure(self, tables: Tables, table: Floats, column: int) -> None:
        for batch in self._batches:
            cycles.elastic_energies(batch.jobs, tables.p, tables.bodies, table, column)


class SpringsBatches:
    def __init__(self, solvers: dict[int, SpringsSolver]) -> None:
        self._work = sum(solver.work for solver in solvers.values())
        self.cost = self._work / EDGE_RATE  # real s, in a frame
        self._abandon = partial(_abandon, solvers.values())
        groups: list[list[springs.Sweeps]] = []
        filled = dict.fromkeys((springs.Band, springs.Network), (0, BAND_PARTICLES))
        for job in (job for body, solver in solvers.items() for job in solver.jobs(body)):
            index, size = filled[type(job.part)]
            if size >= BAND_PARTICLES:
                index, size = len(groups), 0
                groups.append([])
            groups[index].append(job)
            filled[type(job.part)] = index, size + job.part.position.shape[1]
        self._crates = [crate(group, type(group[0].part)) for group in groups]

    def run(self, world: World) -> None:
        tables, dt = world._tables, world._substep.frame_dt
        bands = [jobs for jobs in self._crates if isinstance(jobs[0].part, springs.Band)]
        tasks = [partial(springs.sweep_bands, jobs, tables.p, tables.bodies) for jobs in bands]
        tasks += [
            partial(springs.sweep_networks, c, tables.p, tables.e, tables.bodies, dt)
            for c in self._crates
            if c not in bands
        ]
        run_tasks(tasks, world._thread_count, self._work, self._abandon)
        for jobs in bands:
            springs.unload_bands(jobs, tables.p, tables.bodies, dt)
