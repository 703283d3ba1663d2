"""When the water takes a step."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ... import checks
from ...components.colliders import Collider
from ...components.materials import Springs
from ...components.solids import BoxCollider, HeightfieldCollider, MeshCollider
from ...core.schedule import MAX_SUBSTEPS
from ...errors import WildInput
from ...kernels.motion import first_wild_row
from ...systems.base import BuiltIn
from ..components import Emitter, Periodic, Rain, Wall
from ..erodible import Erodible
from ..fluid import Fluid, water_store
from ..kernels.erosion import Soil
from ..kernels.smoothing import REACH
from ..solids import Pose, Surroundings
from ..sorting import NO_PERIOD, Crowded
from ..step import WaterStep

if TYPE_CHECKING:
    from ...world import World

SUBSTEPS = 4  # in a step, as the frame begins; so a splash within the frame can have shorter ones
TOO_NEAR = 0.45  # spacings from a wall; a row that starts there is over-dense, and leaps away


class WaterSystem(BuiltIn):
    """It asks for the substeps that it needs, so a world with no water takes no more for it."""

    _sets_own_pace = True
    _checks: ClassVar[dict[str, checks.Check]] = {}  # its settings

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, self._checks[name](name, value) if name in self._checks else value)

    def get_state(self) -> Any:
        return {name: getattr(self, name) for name in self._checks}

    def set_state(self, state: Any) -> None:
        for name in state:
            if name in self._checks:
                setattr(self, name, state[name])
            elif type(self).get_state is WaterSystem.get_state:  # a subclass may keep more
                raise ValueError(f"{type(self).__name__} has no setting {name!r}")


class PaceWater(WaterSystem):
    """Begin a step of the water whenever the last has run out. One spans several substeps.

    In a step no particle goes further than `cfl` spacings.
    """

    priority = 590
    checkpoint_id = "ecs_cloth.fluid.pace_water"
    _checks: ClassVar = {"cfl": checks.positive}

    def __init__(self, cfl: float = 0.4) -> None:
        self.cfl = cfl
        self._forget()

    def _forget(self) -> None:
        self._step = WaterStep()
        self._now = _Now()

    def _check_state(self, world: World) -> None:
        check_water(world)

    def process(self, world: World, dt: float) -> None:
        now, substep = self._now, world._substep
        check_rows(world)
        now.begins = now.is_wet and now.left <= 0
        if now.begins:
            check_water(world)
            to_go = substep.total - substep.number
            longest = max(int(self._longest(world) / dt * (1 + 1e-9)), 1)
            now.left = math.ceil(to_go / math.ceil(to_go / longest))
            self._step.dt, now.steps = now.left * dt, now.steps + 1
            self._wrap(world)
        now.left -= 1

    def max_dt(self, world: World) -> float:
        if not self._now.is_wet:
            return math.inf
        return world.dt / math.ceil(world.dt / self._longest(world)) / SUBSTEPS

    def _before_substeps(self, world: World) -> None:
        now, fluids = self._now, world._entities.with_one(Fluid)
        now.is_wet, now.begins, now.left, now.steps, now.weighed = bool(fluids), False, 0, 0, False
        now.impulses, now.sweeps = {}, 0
        if not fluids:
            return
        self._check(world, fluids)
        world._check_particles()
        check_water(world)
        around = Surroundings(world, moving=False)
        now.fastest_wall = around.speed, around.fastest
        for entity, fluid in fluids:
            if not fluid._begun and len(fluid.positions):
                self._check_start(world, entity, fluid)
            fluid._begun = True

    def _after_substeps(self, world: World) -> None:
        check_rows(world)
        if self._now.is_wet:
            check_water(world)
            self._wrap(world)

    def _longest(self, world: World) -> float:
        """In s."""
        entities, store = world._entities, water_store(world._tables)
        fluids, squares = entities.with_one(Fluid), np.einsum("ij,ij->i", store.velocity, store.velocity)
        speeds = [self._now.fastest_wall, *((rain.speed, entity) for entity, rain in entities.with_one(Rain))]
        if len(squares):
            speeds.append((math.sqrt(squares[row := squares.argmax()]), int(store.owner[row])))
        for entity, emitter in entities.with_one(Emitter):
            if emitter.start <= world.time + world.dt and world.time < emitter.stop:
                speeds.append((math.hypot(*emitter.velocity), entity))
        spacing = fluids[0][1].spacing
        for speed, entity in speeds:
            if not speed * world.dt * SUBSTEPS < MAX_SUBSTEPS * self.cfl * spacing:
                raise world._diverged(entity, f"at {speed:.3g} m/s it is too fast for water to follow", WildInput)
        self._step._speed = speed = max(speeds)[0]
        falling = math.sqrt(math.hypot(*world.gravity) * spacing) * 4  # as a speed, for a column at rest
        rubbing = 10 * max(fluid._viscosity for _, fluid in fluids) / spacing**2
        return 1 / max(math.hypot(speed, falling) / (self.cfl * spacing), rubbing, 1 / world.dt)

    def _wrap(self, world: World) -> None:
        step = self._step
        for axis in np.flatnonzero(step._period < np.inf):
            places = water_store(world._tables).position[:, axis]
            places -= np.floor((places - step._corner[axis]) / step._period[axis]) * step._period[axis]

    def _check(self, world: World, fluids: list[tuple[int, Fluid]]) -> None:
        spacing, owners, step = fluids[0][1].spacing, water_store(world._tables).owner, self._step
        if any(fluid.spacing != spacing for _, fluid in fluids):
            raise ValueError(f"all fluids in a world need one spacing, but they have {[f.spacing for _, f in fluids]}")
        if (owners[1:] < owners[:-1]).any() or sum(len(fluid.positions) for _, fluid in fluids) != len(owners):
            raise ValueError('each row of the store "water" needs a Fluid as its owner, in ascending order')
        for cloth in world._tables.cloths:
            if isinstance(cloth._material, Springs):
                raise ValueError(
                    f"{world._label(cloth._entity)}: Springs has no units, so water cannot meet it; use Fabric"
                )
        for entity, wall in world._entities.with_one(Wall):
            if wall.method and not world.try_component(entity, Collider):
                raise ValueError(f"{world._label(entity)}: a Wall's method needs a box, mesh or heightfield")
        step._period = NO_PERIOD.copy()
        for entity, box in world._entities.with_one(Periodic):
            for axis in map("xyz".index, box.axes):
                step._corner[axis], step._period[axis] = box.lower[axis], box.upper[axis] - box.lower[axis]
                if step._period[axis] < 3 * REACH * spacing * (1 - 1e-12):
                    raise ValueError(
                        f"{world._label(entity)}: a Periodic side must be at least 6 spacings, {6 * spacing:g} m"
                    )

    def _check_start(self, world: World, entity: int, fluid: Fluid) -> None:
        step, store, name = self._step, water_store(world._tables), world._label(entity)
        step.dt = 0.0
        with blaming_crowds(world):
            step._sort(world, moving=False)
        contacts, count = step._contacts.found, step._contacts.count
        rows, distances = step.rows[contacts.particle[:count]], contacts.distance[:count]
        own = store.owner[rows] == entity
        inside = own & (distances < (TOO_NEAR * fluid.spacing if fluid.carve else 0.0))
        lost, walls = np.unique(rows[inside]), contacts.wall[:count][inside].tolist()
        for wall, pose in enumerate(step._around.poses):
            buried = fluid.rows.start + _buried(step, pose, fluid.positions)
            lost, walls = np.union1d(lost, buried), walls + [wall] * bool(len(buried))
        if len(lost) == len(fluid.positions) or (len(lost) and not fluid.carve):
            solid = step._around.poses[walls[0]].collider
            what = f"{len(lost):,} of its {len(fluid.positions):,} particles start inside the solid of"
            advice = (
                "move it" if len(lost) == len(fluid.positions) else "move it, or give it carve=True to leave them out"
            )
            raise ValueError(f"{name}: {what} {world._label(solid._entity)}'s {type(solid).__name__}; {advice}")
        places = np.floor((store.position - store.position[fluid.rows.start]) / (1e-3 * fluid.spacing) + 0.5)
        _, same, copies = np.unique(
            (places * (1, math.pi, math.e)).sum(axis=1), return_inverse=True, return_counts=True
        )
        if (copies[same[fluid.rows]] > 1).mean() > 0.01:
            raise ValueError(f"{name}: some of its particles start where others already are")
        store.remove(lost)


def _buried(step: WaterStep, pose: Pose, points: checks.Floats) -> checks.Ints:
    """Those that are too deep in a solid to have a contact. Water that is all inside a closed mesh is in a tank."""
    if isinstance(pose.collider, HeightfieldCollider) or (pose.method and isinstance(pose.collider, BoxCollider)):
        return np.flatnonzero(pose.collider.distance(points)[0] < 0)
    if not isinstance(pose.collider, MeshCollider):
        return np.zeros(0, np.int64)
    inside = step._contacts.skin(pose.collider).encloses(pose.nodes, points)
    return inside if len(inside) < len(points) else inside[:0]


class _Now:
    """Within one frame."""

    is_wet = begins = weighed = warned = False  # `weighed`: whether the step's neighbours are those of the store's rows
    left = steps = sweeps = 0
    fastest_wall = 0.0, 0  # m/s, and its entity
    stride = travel = 0.0  # m: the most that water has moved in this substep, and in this step
    odometer = range = 0.0  # m: the most that it and cloth can have closed in; and may, before faces are listed again

    def __init__(self) -> None:
        self.impulses: dict[Collider, checks.Floats] = {}
        self.soils: dict[Collider, tuple[Erodible, Soil]] = {}
        self.touches: Any = None  # working space
        self.near: checks.Ints = np.zeros(0, np.int64)  # the particles that have faces within reach


def pace_of(world: World) -> PaceWater:
    pace = world._tables.derived(_find_pace, world)
    if pace is None:
        raise ValueError("water's systems need PaceWater")
    return pace


def check_rows(world: World) -> None:
    pace = pace_of(world)
    if pace._now.weighed and len(water_store(world._tables)) != pace._step._water.size:
        raise ValueError(
            'rows of the store "water" came or went during the substeps; do that at FRAME_START, or below TEAR'
        )


def check_water(world: World) -> None:
    store = water_store(world._tables)
    for column, problem in (("position", "is at no finite or sensible position"), ("velocity", "has a wild velocity")):
        if (row := first_wild_row(store._columns[column].data, len(store))) >= 0:
            entity = int(store.owner[row])
            raise world._diverged(entity, f"particle {row - int((store.owner == entity).argmax())} {problem}")


@contextlib.contextmanager
def blaming_crowds(world: World) -> Iterator[None]:
    try:
        yield
    except Crowded as error:
        owner = water_store(world._tables).owner[pace_of(world)._step.rows[error.particle]]
        raise world._diverged(int(owner), str(error)) from None


def _find_pace(world: World) -> PaceWater | None:
    return world.get_system(PaceWater)


def step_of(world: World) -> WaterStep | None:
    """The water's step, if one begins in this substep. It is ready from `FindNeighbours` until `Advect`."""
    pace = pace_of(world)
    return pace._step if pace._now.begins and pace._now.weighed else None
