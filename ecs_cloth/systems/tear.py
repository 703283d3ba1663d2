"""Tearing."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from ..components.tearing import Tearing
from ..core.schedule import Priority
from ..kernels.crates import Crate, crate
from ..kernels.strain import Scan, next_to_tear
from .base import BuiltIn

if TYPE_CHECKING:
    from ..world import World


class Tear(BuiltIn):
    """Retire over-stretched edges, judging the positions that the frame ended in."""

    priority = Priority.TEAR
    checkpoint_id = "ecs_cloth.tear"

    def process(self, world: World, dt: float) -> None:
        tables, tearings, index = world._tables, world._entities.with_one(Tearing), 0
        while index < len(tearings):  # most tear nothing, and one call passes over all of those
            tables.update_lengths()
            if (index := next_to_tear(tables.derived(_scans, world), index, tables.e)) < len(tearings):
                tearings[index][1].scan()
            index += 1


def _scans(world: World) -> Crate[Scan]:
    scans = []
    for _, tearing in world._entities.with_one(Tearing):
        rows, plain = tearing._scope()[1], not tearing._needs_validating() and type(tearing) is Tearing
        threshold = float(tearing.threshold) if plain else -math.inf
        scans.append(Scan(tearing.automatic, rows.start, rows.stop, threshold, tearing._last_scan))
    return crate(scans)
