"""Writing the history."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ..checks import Floats
from ..components.tearing import Tearing
from ..core.history import Key
from ..core.schedule import Priority
from ..kernels.strain import BEFORE_TEAR, COLUMNS, ENERGY, add_pin_forces, summarise
from .base import BuiltIn
from .integrate import holds_of

if TYPE_CHECKING:
    from ..world import World


class Measure(BuiltIn):
    """Add a row to the history of each cloth, and of the whole world."""

    priority = Priority.MEASURE
    checkpoint_id = "ecs_cloth.measure"

    def __init__(self) -> None:
        self._rows: dict[int, int] | None = None
        self._keys: dict[Key, int] = {}

    def process(self, world: World, dt: float) -> None:
        tables = world._tables
        if (rows := tables.derived(_rows, world)) is not self._rows:
            if rows != self._rows:
                keys = ((entity, column) for entity in (*rows, None) for column in COLUMNS)
                self._keys = {key: index for index, key in enumerate(keys)}
            self._rows = rows
        table = world._log.measured.row(tables.frame, self._keys).reshape(-1, len(COLUMNS))
        if (relax := world._running.relax) is not None:
            relax._measure_energies(world, table, ENERGY)
        tables.update_lengths()
        thresholds = tables.derived(_steady_thresholds, world)
        summarise(tables.p, tables.e, tables.bodies, _thresholds(world) if thresholds is None else thresholds, table)
        if (holds := holds_of(world)) is not None:
            add_pin_forces(holds, table)
        for entity, peak in tables.peak_retired.items():
            for row in (rows[entity], -1):
                table[row, BEFORE_TEAR] = max(table[row, BEFORE_TEAR], peak)


def _rows(world: World) -> dict[int, int]:
    return {cloth._entity: index for index, cloth in enumerate(world._tables.cloths)}


def _steady_thresholds(world: World) -> Floats | None:
    """None if any is an array, which can be changed in place."""
    steady = all(isinstance(tearing.threshold, float) for _, tearing in world._entities.with_one(Tearing))
    return _thresholds(world) if steady else None


def _thresholds(world: World) -> Floats:
    """For each cloth, the lowest that covers any of its edges, or NaN."""
    everywhere, lowest = [t for _, t in world._entities.with_one(Tearing) if t._cloth is None], []
    for cloth in world._tables.cloths:
        tearings = filter(None, (cloth._companion(Tearing), *everywhere))
        lowest.append(min((tearing._lowest_threshold(cloth._edge_rows) for tearing in tearings), default=math.inf))
    return np.where(np.isfinite(lowest), lowest, np.nan)
