"""Water and cloth pushing each other."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ..kernels.sheets import RADIUS, fastest, repel
from ..kernels.smoothing import REACH
from ..step import columns_of
from .pace import WaterSystem, pace_of

if TYPE_CHECKING:
    from ...world import World

MARGIN = 1.5  # on the odometer, for what contact itself moves


class MeetCloth(WaterSystem):
    """Keep water on its own side of every face that is whole."""

    priority = 350

    def process(self, world: World, dt: float) -> None:
        step, now, tables = (pace := pace_of(world))._step, pace._now, world._tables
        if not (now.weighed and tables.cloths and step._sheets is not None) or world.pass_index < world.passes - 1:
            return
        stride = MARGIN * (now.stride + fastest(tables.p, len(tables.particles)))
        if len(step._sheets.face):
            if now.begins:
                now.near = np.flatnonzero(np.diff(step._sheets.first[:-1]))
            repel(step._water, columns_of(world), step._sheets, tables.p, now.near, now.odometer, stride, dt)
        now.odometer += stride
        if now.odometer + stride > MARGIN * (REACH - RADIUS) * step._water.spacing:  # it could meet a face unlisted
            now.left = 0

    def max_dt(self, world: World) -> float:
        relax, cloths = world._running.relax, world._tables.cloths
        if relax is None or not pace_of(world)._now.is_wet or not any(cloth._shape.has_faces for cloth in cloths):
            return math.inf
        return relax._cycle(world)
