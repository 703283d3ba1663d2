"""Water and cloth pushing each other."""

import numpy as np

from ecs_cloth import Cloth, World
from ecs_cloth.ext import state_of
from ecs_cloth.ext.simd import particles_of

from ..kernels.cloth_walls import bear
from ..kernels.repulsion import RADIUS, TOUCH, fastest, repel
from ..kernels.smoothing import REACH
from ..sorting import sheets_near
from ..step import columns_of
from .base import WaterSystem, blaming_crowds, check_rows, frame_of
from .neighbours import count_torn, whole_faces

MARGIN = 1.5  # on the odometer, for what contact itself moves


class MeetCloth(WaterSystem):
    """Keep water on its own side of every face that is whole."""

    priority = 350
    checkpoint_id = "ecs_cloth.fluid.meet_cloth"

    def process(self, world: World, dt: float) -> None:
        step, p = (now := frame_of(world)).step, particles_of(world)
        if (
            not (now.weighed and len(world.particles) and step.sheets is not None)
            or world.pass_index < world.passes - 1
        ):
            return
        check_rows(world)
        state_of(world).check_cloths(positions_only=True)
        water, stride = step.water, MARGIN * (now.stride + fastest(p, len(world.particles)))
        torn, faces = count_torn(world), step.sheets
        if now.begins:
            now.borne = faces  # as they are numbered in the bearings
        if torn != now.torn:
            now.torn, faces = torn, whole_faces(world)
        # It could meet a face that is not listed, or one that is gone.
        if stale := (now.odometer + stride > now.range and not now.begins) or faces is not step.sheets:
            reach = REACH * water.widest + now.travel
            with blaming_crowds(world):
                step.sheets = sheets_near(
                    water.position, water.size, step.cells, step.bounds, faces, reach, state_of(world).threads
                )
            now.odometer = now.travel  # the gaps are from where the water began the step
        if now.begins or stale:
            now.near, now.touches = (
                step.ranks.on_all(np.flatnonzero(np.diff(step.sheets.first[:-1]))),
                np.empty(len(step.sheets.face), TOUCH),
            )
            now.range = now.odometer * stale + MARGIN * (REACH - RADIUS) * water.spacing
        if len(now.bearings):
            bear(water, columns_of(world), now.borne, p, now.bearings, dt)
        if len(now.near):
            repel(water, columns_of(world), step.sheets, p, now.near, now.odometer, stride, dt, now.touches)
        now.odometer, now.travel = now.odometer + stride, now.travel + MARGIN * now.stride

    def max_dt(self, world: World) -> float:
        return state_of(world).cycle_dt(e for e, cloth in world.get_component(Cloth) if cloth.run_state.shape.has_faces)
