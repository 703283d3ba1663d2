"""Who is near whom."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from ... import checks
from ..components import Wall
from ..fluid import water_store
from ..kernels.sheets import Sheets
from ..kernels.smoothing import REACH
from ..kernels.walls import add_walls
from ..sorting import bare_faces, sheets_near
from ..step import WaterStep
from .pace import WaterSystem, blaming_crowds, pace_of

if TYPE_CHECKING:
    from ...world import World


class FindNeighbours(WaterSystem):
    """Sort the particles, list each one's neighbours but for those that cloth parts from it, and sum its density.

    `compressed` lists take a small part of the memory, and several times the time. The result is the same.
    """

    priority = 580
    checkpoint_id = "ecs_cloth.fluid.find_neighbours"
    _checks: ClassVar = {"compressed": checks.flag}

    def __init__(self, compressed: bool = False) -> None:
        self.compressed = compressed

    def process(self, world: World, dt: float) -> None:
        step, now = (pace := pace_of(world))._step, pace._now
        if not now.begins:
            return
        now.weighed, now.odometer, now.travel = len(water_store(world._tables)) > 0, 0.0, 0.0
        if now.weighed:
            world._check_particles()
            with blaming_crowds(world):
                self._find(world, step)

    def _find(self, world: World, step: WaterStep) -> None:
        step._sort(world)
        water, faces = step._water, whole_faces(world)
        if len(faces.corners):
            reach = REACH * water.spacing
            faces = sheets_near(
                water.position, water.size, step._cells, step._bounds, faces, reach, world._thread_count
            )
        step._sheets = faces
        step._lists.find(water, step._cells, faces, self.compressed, world._thread_count)
        walls = step._around.walls
        exposed = add_walls(
            water, walls, step._contacts.found, step._contacts.count, step._spare, np.empty(len(walls.grip))
        )
        step._is_enclosed = exposed < 0.05 * water.size ** (2 / 3)


def whole_faces(world: World) -> Sheets:
    corners, grips = [np.zeros((0, 3), np.int64)], [np.zeros(0)]
    for cloth in world._tables.cloths:
        corners.append(cloth.faces + cloth.rows.start)
        grips.append(np.full(len(corners[-1]), 1 - (cloth._companion(Wall) or Wall()).slip))
    return bare_faces(world._tables.p.previous, np.concatenate(corners), np.concatenate(grips))
