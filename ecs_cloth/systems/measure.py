"""Writing the history."""

import math

import numpy as np

from ..checks import Floats
from ..components.tearing import Tearing, lowest_threshold
from ..core.history import Key
from ..core.schedule import Priority, System
from ..kernels.rows import Substep
from ..kernels.strain import BEFORE_TEAR, COLUMNS, ENERGY, add_pin_forces, summarise
from ..world import World, state_of


class Measure(System):
    """Add a row to the history of each cloth, and of the whole world."""

    priority = Priority.MEASURE
    checkpoint_id = "ecs_cloth.measure"

    def process(self, world: World, dt: float) -> None:
        state = state_of(world)
        storage = state.storage
        state.solvers.follow(world)
        rows, keys = storage.derived(_rows, world)
        table = state.log.measured.row(storage.frame, keys).reshape(-1, len(COLUMNS))
        if energies := state.solvers.energies:
            table[state.solvers.energy_rows, ENERGY] = state.run_jobs(self, energies, Substep(dt, dt, 0, 1))
        storage.update_lengths()
        thresholds = storage.derived(_steady_thresholds, world)
        summarise(storage.p, storage.e, storage.bodies, _thresholds(world) if thresholds is None else thresholds, table)
        add_pin_forces(state.holds(), table)
        for entity, peak in storage.peak_retired.items():
            for row in (rows[entity], -1):
                table[row, BEFORE_TEAR] = max(table[row, BEFORE_TEAR], peak)


def _rows(world: World) -> tuple[dict[int, int], dict[Key, int]]:
    """Each cloth's row in a frame's table, and each column's place in the history."""
    rows = {cloth.entity: index for index, cloth in enumerate(state_of(world).storage.cloths)}
    keys = {key: index for index, key in enumerate((entity, column) for entity in (*rows, None) for column in COLUMNS)}
    return rows, state_of(world).log.measured.same_keys(keys)


def _steady_thresholds(world: World) -> Floats | None:
    """None if any is an array, which can be changed in place."""
    steady = all(isinstance(tearing.threshold, float) for _, tearing in world.get_component(Tearing))
    return _thresholds(world) if steady else None


def _thresholds(world: World) -> Floats:
    """For each cloth, the lowest that covers any of its edges, or NaN."""
    everywhere, lowest = [t for _, t in world.get_component(Tearing) if t.run_state.cloth is None], []
    for cloth in state_of(world).storage.cloths:
        tearings = filter(None, (cloth.companion(Tearing), *everywhere))
        lowest.append(min((lowest_threshold(tearing, cloth.edge_rows) for tearing in tearings), default=math.inf))
    return np.where(np.isfinite(lowest), lowest, np.nan)
