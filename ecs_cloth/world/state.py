"""All that a world holds."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from .. import checks
from ..checks import FARTHEST
from ..collision.colliders import Colliders
from ..components.binding import Binding
from ..components.grip import Holder
from ..components.pins import Pins
from ..components.storage import ClothStorage, Phase
from ..core.driver import ROUNDING, cycles_in
from ..core.entities import Entities
from ..core.esper_queries import Queries
from ..core.events import Events
from ..core.history import Log
from ..core.jobs import CompiledSystem, Job
from ..core.schedule import Schedule, World
from ..core.threads import ProcessLock
from ..errors import Diverged
from ..kernels.arguments import ArgumentList, argument_list
from ..kernels.motion import Hold, first_wild_particle
from ..kernels.rows import Substep
from ..solvers.cache import SolverCache
from .islands import Islands
from .plan import SchedulePlan
from .profile import Profile

_T = TypeVar("_T")
FORCE_RATE = 480  # substeps a second for a force that depends on the motion; eight in the usual frame
NO_HOLD = Hold(0, checks.read_only(np.zeros(0, np.int64)), np.zeros((0, 3)), np.zeros((0, 3)), True)


class WorldState:
    """What a system may need of a world beyond its methods. `docs/ext.md` lists the members that are promised."""

    def __init__(self) -> None:
        self.lock, self.events, self.log = ProcessLock(), Events(), Log()
        self.entities, self.schedule = Entities(self.lock), Schedule(self.lock)
        self.storage = ClothStorage(self.entities)
        self.binding = self.entities.binder = Binding(self.storage, self.entities)
        self.queries, self.solvers = Queries(self.entities, self.schedule), SolverCache(self.storage)
        self.dt, self.epoch = 1.0, (0, 0.0)  # the frame and time when dt was last set
        self.substeps: int | None = None
        self.tolerance, self.gravity, self.rng = 1.0, np.zeros(3), np.random.default_rng(0)
        self.extra_strain = 0.0
        self.threads = 1  # that a system may use
        self.substep, self.passes, self.pass_index, self.progress = Substep(1.0, 1.0, 0, 1), 1, 0, 0.0
        self.in_frame = self.closed = False
        self.plugin_entities: dict[int, None] = {}  # in the order made
        self.start: Any = None  # the snapshot that `reset` restores
        self.profile: Profile | None = None
        self.warned_of = 0.0  # s: the longest frame
        self.warned_of_substeps: int | None = None  # the setting
        self.warned_about: set[int] = set()  # the cloths that a constraint moves too seldom
        self.is_whole = True  # false from a frame's start until all that follows it is done
        self._begin_afresh()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("colliders", "islands", "_plan")}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes, profile=None)
        self._begin_afresh()

    def _begin_afresh(self) -> None:
        self.colliders = Colliders(self.entities, self.storage, self.diverged)
        self.islands = Islands(self.storage, self.colliders)
        self._plan: SchedulePlan | None = None

    def label(self, entity: int) -> str:
        """What a message should call an entity."""
        return self.binding.label(entity)

    def diverged(self, entity: int, problem: str, kind: type[Diverged] = Diverged, ago: int = 0) -> Diverged:
        """The error to raise, which names the entity and the frame."""
        frame = self.storage.frame - ago
        return kind(f"{self.label(entity)} diverged in frame {frame}: {problem}", entity, frame)

    def check_cloths(self, positions_only: bool = False, ago: int = 0) -> None:
        """Raise `Diverged` for a particle of cloth that is wild now, or was as the substep began."""
        storage = self.storage
        p, columns = storage.p, 1 if positions_only else 2 + (storage.phase in (Phase.FORCES, Phase.MOVING))
        if (first := first_wild_particle(p, len(storage.particles), columns)) < 0:
            return
        for values, verb, unit in ((p.position, "is", "m"), (p.velocity, "moves", "m/s"), (p.previous, "was", "m")):
            for row in range(first, min(first + 8, len(storage.particles))):
                if p.simulated[row] and not math.hypot(*values[:, row]) < FARTHEST * (1 - ROUNDING):
                    cloth = next(cloth for cloth in storage.cloths if row < cloth.rows.stop)
                    found = ", ".join(f"{value:.3g}" for value in values[:, row])
                    problem = f"particle {row - cloth.rows.start} {verb} at ({found}) {unit}"
                    raise self.diverged(cloth.entity, problem, ago=ago)

    def record(self, name: str, value: float, entity: int | None) -> None:
        """As `World.record`, but a column of a cloth's history may be given for an entity that has no cloth."""
        self.log.record((entity, name), value)

    def derived(self, make: Callable[[Any], _T], source: Any) -> _T:
        """`make(source)`, worked out again only after entities, systems, pins, materials or tear settings change."""
        return self.storage.derived(make, source)

    def cycle_dt(self, entities: Iterable[int] | None = None) -> float:
        """For `max_dt`: the substep, in s, that has one cycle of the islands of these entities, or of all."""
        longest = self.islands.longest_cycle(entities)
        return longest if longest == math.inf else self.dt / cycles_in(self.dt, longest)

    def force_dt(self) -> float:
        """For `max_dt`: the longest substep, in s, for a force that depends on the motion. Its trend needs several."""
        return min(1 / FORCE_RATE, self.dt / 4)

    def holds(self) -> ArgumentList[Hold]:
        """Every cloth's pins, and what every grip holds."""
        return self.derived(_holds, self)

    def plan(self) -> SchedulePlan:
        plan = self._plan
        if plan is None or plan.made_for[0] is not self.schedule.entries or plan.made_for[1] != self.entities.revision:
            plan = self._plan = SchedulePlan(self.schedule, self.entities)
            self.storage.changed()
        return plan

    def run_alone(self, system: CompiledSystem, world: World, dt: float) -> None:
        """A compiled system's jobs, for one step of `dt`."""
        if not self.in_frame:
            raise RuntimeError(f"{type(system).__name__}.process can be called only inside a frame")
        in_substep = self.storage.phase in (Phase.FORCES, Phase.MOVING)
        if (jobs := self.islands.jobs_of(system, self.plan()) if in_substep else None) is None:
            jobs = system.jobs(world)
            if in_substep and dt > min((job.max_dt for job in jobs), default=math.inf) * (1 + 2 * ROUNDING):
                raise ValueError(
                    f"{type(system).__name__} needs shorter steps; add it to the world, so that it can ask"
                )
        if self.pass_index and not all(job.every_pass for job in jobs):
            jobs = [job for job in jobs if job.every_pass]
        self.run_jobs(system, jobs, self.substep if in_substep else Substep(dt, self.dt, 0, 1))

    def run_jobs(self, owner: object, jobs: Sequence[Job], substep: Substep) -> Any:
        """Once each, in turn. Returns what their kernels do."""
        table = self.islands.table_of(owner, jobs, substep.dt)
        table.series_start = min(table.series_start, substep.number) if table.has_run else substep.number
        table.has_run = True
        table.run(0, substep, self.time_after(self.storage.frame), self.passes, None, self.pass_index)
        return table.results

    def time_after(self, frames: float) -> float:
        frame, start = self.epoch
        return start + (frames - frame) * self.dt

    def frames_in(self, frames: int | None, seconds: float | None) -> int:
        if (frames is None) == (seconds is None):
            raise TypeError("a run takes either frames or seconds")
        if frames is None:
            return math.ceil(checks.non_negative("seconds", seconds) / self.dt - 1e-9)
        return checks.integer("frames", frames, least=0)

    def between_frames(self, action: str) -> None:
        if self.closed:
            raise RuntimeError(f"cannot {action}: the world is closed")
        if self.in_frame:
            raise RuntimeError(f"cannot {action} inside a frame")

    def set_in_frame(self, in_frame: bool) -> None:
        self.in_frame = self.entities.deferring = self.schedule.deferring = in_frame
        self.progress, self.pass_index = 0.0, 0
        self.storage.enter(Phase.OPEN)

    def end_frame(self, stopped: bool = False) -> None:
        if stopped:
            self.solvers.forget()
            self._begin_afresh()
        self.set_in_frame(False)
        self.entities.apply_planned()
        self.schedule.apply_planned()


def state_of(world: World) -> WorldState:
    """A world's `WorldState`."""
    state: WorldState = world._world_state  # noqa: SLF001
    return state


def _holds(state: WorldState) -> ArgumentList[Hold]:
    body, holds = {cloth: index for index, cloth in enumerate(state.storage.cloths)}, []
    for pins in (pins.run_state for _, pins in state.entities.with_one(Pins)):
        if pins.cloth is not None:
            holds.append(Hold(body[pins.cloth], pins.indices, pins.targets, pins.forces, True))
    for _, grip in state.entities.with_one(Holder):
        holds += [Hold._make([body[cloth.run_state], *held, False]) for cloth, *held in grip.run_state.held]
    return argument_list(holds, like=NO_HOLD)
