"""Writing the history."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..checks import Floats
from ..components.bodies import CountCrossings, Drive, RigidBody
from ..components.colliders import Collider
from ..components.grip import Holder
from ..components.links import Link
from ..components.storage import ClothStorage
from ..components.tearing import Tearing, is_continuous, lowest_threshold
from ..core.history import Key
from ..core.schedule import Priority, System
from ..geometry.tears import tear_length
from ..kernels.rows import Substep
from ..kernels.strain import BEFORE_TEAR, ENERGY, EXTRA_STRAIN, MEASURED, NO_STRAIN, PEAK, add_pin_forces, summarise
from ..world import World, state_of


class Measure(System):
    """Add a row to the history of each cloth, grip, jaw, seam, tie and rigid body, and of the whole world."""

    priority = Priority.MEASURE
    checkpoint_id = "ecs_cloth.measure"

    def process(self, world: World, dt: float) -> None:
        state = state_of(world)
        storage = state.storage
        state.solvers.follow(world)
        rows, keys = storage.derived(_rows, world)
        table = state.log.measured.row(storage.frame, keys).reshape(-1, len(MEASURED))
        if energies := state.solvers.energies:
            table[state.solvers.energy_rows, ENERGY] = state.run_jobs(self, energies, Substep(dt, dt, 0, 1))
        for solver in state.solvers.measuring:
            if (energy := solver.measure(world)) is not None:
                table[rows[solver.cloth.run_state.entity], ENERGY] = energy
        storage.update_lengths()
        summarise(
            storage.p,
            storage.e,
            storage.bodies,
            state.gravity,
            storage.d.work,
            storage.derived(_Tears, world).now(),
            table,
        )
        _take_yarn_peaks(storage, rows, table)
        add_pin_forces(state.holds(), table)
        extra = state.solvers.extra_strains
        table[:, EXTRA_STRAIN] = [*(extra.get(entity, 0.0) for entity in rows), max(extra.values())] if extra else 0.0
        for entity, peak in storage.peak_retired.items():
            for row in (rows[entity], -1):
                table[row, BEFORE_TEAR] = max(table[row, BEFORE_TEAR], peak)
        for entity, part in storage.derived(_reporting, world):
            state.log.offer(entity, _report(part, state.gravity))
        if state.entities.with_one(CountCrossings):
            _count_crossings(world, rows)


def _count_crossings(world: World, cloths: Iterable[int]) -> None:
    """A cloth's are those of its edges, and those through its triangles."""
    found = world.crossings()
    world.record("crossings", sum(map(len, found.values())))
    for cloth in cloths:
        counts = (len(own) if entity == cloth else (own["through"] == cloth).sum() for entity, own in found.items())
        world.record("crossings", sum(counts), cloth)


def _take_yarn_peaks(storage: ClothStorage, rows: dict[int, int], table: Floats) -> None:
    """A woven mesh's peaks are its yarns', as its threshold is. Its edges stretch far more in shear."""
    for cloth in (woven := storage.woven_meshes(slice(0, len(storage.edges)))):
        if not math.isnan((own := table[rows[cloth.entity]])[PEAK]):
            own[PEAK] = storage.peak_strain(cloth.edge_rows, storage.e.live)
            own[BEFORE_TEAR] = max(own[PEAK], NO_STRAIN if cloth.once_a_frame else cloth.damage().peak.max())
    if woven:
        table[-1, [PEAK, BEFORE_TEAR]] = table[:-1, [PEAK, BEFORE_TEAR]].max(axis=0)


def _reporting(world: World) -> list[tuple[int, Any]]:
    found = [*world.get_component(Holder), *world.get_component(Link), *world.get_component(RigidBody)]
    return [(entity, part) for entity, part in found if not (isinstance(part, RigidBody) and part.run_state.cloth)]


def _report(part: Holder | Link | RigidBody, gravity: Floats) -> dict[str, float]:
    if isinstance(part, Holder):
        return _by_axis("force", part.force) | {"travel": math.hypot(*part.run_state.moved)}
    if isinstance(part, Link):  # by sizes, or the pulls round a closed seam would cancel
        return {"force": float(np.linalg.norm(part.run_state.forces, axis=0).sum()) * bool(part.run_state.cloths)}
    shape: Any = part.run_state.companion(Collider)
    twice = part.velocity @ part.velocity + part.angular_velocity @ shape.get_inertia() @ part.angular_velocity
    height = 0.0 - gravity @ shape.get_pivot()
    report = {"kinetic_energy": float(part.mass * twice / 2), "potential_energy": float(part.mass * height)}
    if part.run_state.companion(Drive) is not None:
        report |= _by_axis("force", shape.run_state.force) | _by_axis("torque", shape.run_state.torque)
    return report


def _by_axis(name: str, vector: Floats) -> dict[str, float]:
    x, y, z = vector.tolist()
    return {name: math.hypot(x, y, z), f"{name}_x": x, f"{name}_y": y, f"{name}_z": z}


def _rows(world: World) -> tuple[dict[int, int], dict[Key, int]]:
    """Each cloth's row in a frame's table, and each column's place in the history."""
    rows = {cloth.entity: index for index, cloth in enumerate(state_of(world).storage.cloths)}
    keys = {key: index for index, key in enumerate((entity, column) for entity in (*rows, None) for column in MEASURED)}
    return rows, state_of(world).log.measured.same_keys(keys)


class _Tears:
    """What `summarise` needs to know of each cloth's tearing, worked out again only when it may have changed."""

    def __init__(self, world: World) -> None:
        self._storage, self._retirements = state_of(world).storage, -1
        tearings = [tearing for _, tearing in world.get_component(Tearing)]
        everywhere = [tearing for tearing in tearings if tearing.run_state.cloth is None]
        self._covering = [
            [] if cloth.shape.is_solid else [*filter(None, [cloth.companion(Tearing)]), *everywhere]
            for cloth in self._storage.cloths
        ]
        self._steady = all(isinstance(tearing.threshold, float) for tearing in tearings)  # an array can be written to
        self._table = np.zeros((3, len(self._covering)))
        self._table[2] = [bool(own) and not any(map(is_continuous, own)) for own in self._covering]

    def now(self) -> Floats:
        cloths = self._storage.cloths
        if self._retirements < 0 or not self._steady:
            pairs = zip(cloths, self._covering, strict=True)
            lowest = [
                min((lowest_threshold(t, cloth.edge_rows) for t in own), default=math.inf) for cloth, own in pairs
            ]
            self._table[0] = np.where(np.isfinite(lowest), lowest, np.nan)
        if self._retirements != self._storage.retirements:
            for cloth in (cloth for cloth in cloths if cloth.tear_length is None):
                cloth.tear_length = tear_length(cloth.shape, cloth.live)
            self._table[1], self._retirements = [cloth.tear_length for cloth in cloths], self._storage.retirements
        return self._table
