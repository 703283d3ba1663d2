"""Carving the ground, and carrying the soil."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ...kernels.memory import padded
from ..erodible import Erodible
from ..fluid import water_store
from ..kernels.erosion import Soil, erode, pass_on
from .pace import WaterSystem, pace_of, step_of

if TYPE_CHECKING:
    from ...world import World


class Erode(WaterSystem):
    """Exchange soil with each `Erodible`, and let it settle and mix. The heights follow when the substeps end.

    All sediment is of one kind: it settles and mixes as the first `Erodible` says.
    """

    priority = 555
    checkpoint_id = "ecs_cloth.fluid.erode"

    def process(self, world: World, dt: float) -> None:
        if not (soils := pace_of(world)._now.soils) or (step := step_of(world)) is None:
            return
        water, column = step._water, water_store(world._tables)["sediment"]
        sediment, down, walls = (
            column[step.rows],
            world.gravity / (math.hypot(*world.gravity) or 1.0),
            step._around.walls,
        )
        for wall, pose in enumerate(step._around.poses):
            if (found := soils.get(pose.collider)) is not None:
                found[1].origin[:2] = pose.nodes[0, :2]
                erode(water, walls, step._contacts.found, step._contacts.count, wall, found[1], down, sediment, step.dt)
        if sediment.any():
            first, after = next(iter(soils.values()))[0], padded(water.size)
            step._lists.each_in_turn(pass_on, water, sediment, down * first.settling, first.diffusion, step.dt, after)
            sediment = after[: water.size]
        column[step.rows] = sediment

    def _before_substeps(self, world: World) -> None:
        pace_of(world)._now.soils = soils = {}
        for _, erodible in world._entities.with_one(Erodible):
            water_store(world._tables).add_column("sediment")
            ground, shape = erodible._ground, erodible._ground.heights.shape
            wide, deep = ground.size / (np.array(shape[::-1]) - 1)
            available = np.maximum(erodible.depth + erodible.change, 0.0) * erodible.density * erodible._areas()
            hardness = np.array(np.broadcast_to(erodible.hardness, shape), order="C")
            settings = (
                erodible.critical_stress,
                erodible.erodibility,
                erodible.roughness,
                erodible.density,
                erodible.settling,
            )
            soils[ground] = (
                erodible,
                Soil(ground.origin.copy(), (wide, deep), hardness, available, np.zeros(shape), *settings),
            )

    def _after_substeps(self, world: World) -> None:
        for erodible, soil in pace_of(world)._now.soils.values():
            if soil.gained.shape != erodible._ground.heights.shape:
                raise ValueError(f"{world._label(erodible._entity)}: its heights changed shape as water carved them")
            capacity = erodible.density * erodible._areas()  # kg/m
            erodible._ground.heights[:] += soil.gained / capacity
            erodible._change = change = erodible.change + soil.gained / capacity
            for name, sign in (("cut", -1), ("fill", 1)):
                world._log.record((erodible._entity, name), float((np.maximum(sign * change, 0) * capacity).sum()))
