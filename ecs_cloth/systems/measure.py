"""Writing the history."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ..checks import Floats
from ..components.cloth import Cloth
from ..components.pins import Pins
from ..components.tearing import Tearing
from ..core.history import Key
from ..core.schedule import Priority
from ..kernels.strain import SUMMARY, add_up, summarise
from .base import BuiltIn
from .relax import Relax

if TYPE_CHECKING:
    from ..world import World

_DERIVED = ("peak_strain_before_tear", "threshold", "pin_force", "elastic_energy")
COLUMNS = (*SUMMARY, *_DERIVED)
_PEAK, _BEFORE_TEAR, _THRESHOLD, _PIN_FORCE, _ENERGY = map(COLUMNS.index, ("peak_strain", *_DERIVED))


class Measure(BuiltIn):
    """Add a row to the history of each cloth, and of the whole world."""

    priority = Priority.MEASURE

    def __init__(self) -> None:
        self._entities: list[int] | None = None
        self._keys: dict[Key, int] = {}
        self._weights = np.zeros(0)

    def process(self, world: World, dt: float) -> None:
        tables = world._tables
        entities = [cloth._entity for cloth in tables.cloths]
        if entities != self._entities:
            keys = [(entity, column) for entity in (*entities, None) for column in COLUMNS]
            self._entities, self._keys = entities, {key: index for index, key in enumerate(keys)}
            self._weights = np.zeros(len(entities))
        table = world._log.measured.row(world.frame, self._keys).reshape(-1, len(COLUMNS))
        tables.update_lengths()
        summarise(tables.p, tables.e, tables.bodies, table, self._weights)
        everywhere = [tearing for _, tearing in world._entities.with_one(Tearing) if tearing._cloth is None]
        total_pull = np.zeros(3)
        for cloth, row in zip(tables.cloths, table, strict=False):
            row[_BEFORE_TEAR] = max(row[_PEAK], tables.peak_retired.get(cloth._entity, -1.0))
            row[_THRESHOLD] = _threshold(cloth, everywhere)
            total_pull += (pull := _pull(cloth))
            row[_PIN_FORCE] = math.hypot(*pull)
        if (relax := world.get_system(Relax)) is not None:
            table[:-1, _ENERGY] = energies = relax._elastic_energies(world)
            known = [energy for energy in energies if not math.isnan(energy)]
            table[-1, _ENERGY] = sum(known) if known else math.nan
        add_up(table, self._weights)
        table[-1, _BEFORE_TEAR] = max([table[-1, _PEAK], *tables.peak_retired.values()])
        table[-1, _PIN_FORCE] = math.hypot(*total_pull)


def _threshold(cloth: Cloth, everywhere: list[Tearing]) -> float:
    """The lowest threshold that covers any edge of the cloth, or NaN."""
    own = cloth._companion(Tearing)
    tearings = everywhere if own is None else [own, *everywhere]
    lowest = min((tearing._lowest_threshold(cloth._edge_rows) for tearing in tearings), default=math.inf)
    return lowest if lowest < math.inf else math.nan


def _pull(cloth: Cloth) -> Floats:
    pins = cloth._companion(Pins)
    return np.zeros(3) if pins is None else pins.force
