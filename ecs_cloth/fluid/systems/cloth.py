"""Water and cloth pushing each other."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ..kernels.repulsion import RADIUS, TOUCH, fastest, repel
from ..kernels.smoothing import REACH
from ..sorting import sheets_near
from ..step import columns_of
from .pace import WaterSystem, blaming_crowds, check_rows, pace_of

if TYPE_CHECKING:
    from ...world import World

MARGIN = 1.5  # on the odometer, for what contact itself moves


class MeetCloth(WaterSystem):
    """Keep water on its own side of every face that is whole."""

    priority = 350
    checkpoint_id = "ecs_cloth.fluid.meet_cloth"

    def process(self, world: World, dt: float) -> None:
        step, now, tables = (pace := pace_of(world))._step, pace._now, world._tables
        if not (now.weighed and tables.cloths and step._sheets is not None) or world.pass_index < world.passes - 1:
            return
        check_rows(world)
        world._check_particles(positions_only=True)
        water, stride = step._water, MARGIN * (now.stride + fastest(tables.p, len(tables.particles)))
        if stale := now.odometer + stride > now.range and not now.begins:  # it could meet a face that is not listed
            reach = REACH * water.spacing + now.travel
            with blaming_crowds(world):
                step._sheets = sheets_near(
                    water.position, water.size, step._cells, step._bounds, step._sheets, reach, world._thread_count
                )
            now.odometer = now.travel  # the gaps are from where the water began the step
        if now.begins or stale:
            now.near, now.touches = (
                np.flatnonzero(np.diff(step._sheets.first[:-1])),
                np.empty(len(step._sheets.face), TOUCH),
            )
            now.range = now.odometer + MARGIN * (REACH - RADIUS) * water.spacing
        if len(now.near):
            repel(water, columns_of(world), step._sheets, tables.p, now.near, now.odometer, stride, dt, now.touches)
        now.odometer, now.travel = now.odometer + stride, now.travel + MARGIN * now.stride

    def max_dt(self, world: World) -> float:
        relax, cloths = world._running.relax, world._tables.cloths
        if relax is None or not pace_of(world)._now.is_wet or not any(cloth._shape.has_faces for cloth in cloths):
            return math.inf
        return relax._cycle(world)
