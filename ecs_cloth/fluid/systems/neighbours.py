"""Who is near whom."""

import math
from typing import ClassVar

import numpy as np

from ecs_cloth import Cloth, World
from ecs_cloth.ext import checks, state_of
from ecs_cloth.ext.simd import particles_of
from ecs_cloth.soft import Solid

from ..components import Wall
from ..fluid import liquids
from ..kernels.exposure import expose
from ..kernels.sheets import Sheets
from ..kernels.smoothing import REACH
from ..kernels.walls import add_walls, stiffen
from ..ranks import ranks_of
from ..sorting import bare_faces, sheets_near
from ..step import WaterStep
from ..store import water_store
from .base import NO_BEARINGS, WaterSystem, blaming_crowds, check_water, frame_of
from .blending import blend
from .channel import check_way_out, hold_outflows

ENCLOSED = 0.05, 0.2  # of a layer of the water, at most, is at a free surface: in three dimensions, and in two
CHANNEL = 0.5  # the same with an `Outflow` and no gravity, where a gap in a wake must not pass for one
PRESSED = 3.0, 0.02  # pressure over density that no surface has: in layers' weights, and in (spacings / step)²


class FindNeighbours(WaterSystem):
    """Sort the particles, list each one's neighbours but for those that cloth parts from it, and sum its density.

    `compressed` lists take a small part of the memory, and several times the time. The result is the same.
    """

    priority = 580
    checkpoint_id = "ecs_cloth.fluid.find_neighbours"
    field_checks: ClassVar = {"compressed": checks.flag}

    def __init__(self, compressed: bool = False) -> None:
        self.compressed = compressed

    def process(self, world: World, dt: float) -> None:
        step = (now := frame_of(world)).step
        if not now.begins:
            return
        ranks_of(water_store(world)).take_ghosts(world, liquids(world)[0][1].run_state.spacing, step.dt)
        now.weighed, now.odometer, now.travel = len(water_store(world)) > 0, 0.0, 0.0
        if now.weighed:
            state_of(world).check_cloths()
            check_water(world)
            with blaming_crowds(world):
                self._find(world, step)

    def _find(self, world: World, step: WaterStep) -> None:
        step.sort(world)
        water, faces, frame_of(world).torn = step.water, whole_faces(world), count_torn(world)
        if len(faces.corners):
            reach = REACH * water.widest
            faces = sheets_near(
                water.position, water.size, step.cells, step.bounds, faces, reach, state_of(world).threads
            )
        step.sheets, now, walls = faces, frame_of(world), step.around.walls
        now.bearings = (
            step.contacts.meet_cloth(water, faces, particles_of(world), step.around) if len(faces.face) else NO_BEARINGS
        )
        step.on_solids = []
        for _, solid in world.get_component(Solid):
            rows, first = faces.corners[now.bearings["face"], 0], step.contacts.count - len(now.bearings)
            step.on_solids.append(first + np.flatnonzero((rows >= solid.rows.start) & (rows < solid.rows.stop)))
        step.lists.find(water, step.cells, faces, self.compressed, state_of(world).threads)
        sums = (
            water.density_ratio,
            water.stiffness,
            water.conductance,
            water.gradient,
            water.straight.T,
            water.crossed.T,
        )
        step.ranks.share(*sums)
        add_walls(water, walls, *step.near, step.spare, crowd := np.empty(len(walls.grip)))
        stiffen(water, walls, *step.near, step.spare, step.ranks.steady_total(crowd))
        blend(world, step)
        hold_outflows(world, step)
        pressed = PRESSED[0] * math.hypot(*world.gravity) * water.spacing + PRESSED[1] * (water.spacing / step.dt) ** 2
        layer = step.volume ** (1 / 2 if water.flat_axis >= 0 else 2 / 3)
        is_covered = (
            step.ranks.total(step.lists.each(expose, water, pressed))
            < (CHANNEL if step.has_outlet and not world.gravity.any() else ENCLOSED[water.flat_axis >= 0]) * layer
        )
        step.ranks.share(water.exposure)
        step.is_enclosed = is_covered and (step.has_outlet or not step.can_swell())
        if step.is_enclosed:
            water.exposure[:] = 0.0
        check_way_out(world, step)


def count_torn(world: World) -> int:
    """The edges that have failed or are retired."""
    return sum(int(np.count_nonzero(cloth.damage == 1)) for _, cloth in world.get_component(Cloth))


def whole_faces(world: World) -> Sheets:
    now = frame_of(world)
    if (more := len(world.particles) - now.on_cloth.shape[1]) > 0:  # a cloth has come within the frame
        now.on_cloth = np.pad(now.on_cloth, ((0, 0), (0, more)))
    corners, grips = [np.zeros((0, 3), np.int64)], [np.zeros(0)]
    for cloth in (cloth for _, cloth in world.get_component(Cloth)):
        corners.append(cloth.faces + cloth.rows.start)
        grips.append(np.full(len(corners[-1]), 1 - (cloth.run_state.companion(Wall) or Wall()).slip))
    return bare_faces(particles_of(world).previous, np.concatenate(corners), np.concatenate(grips), now.on_cloth)
