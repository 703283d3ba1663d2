"""Carving the ground, and carrying the soil."""

import math

import numpy as np

from ecs_cloth import World
from ecs_cloth.ext import state_of
from ecs_cloth.ext.simd import padded

from ..erodible import Erodible
from ..kernels.erosion import Soil, erode, pass_on
from ..store import water_store
from .base import WaterSystem, frame_of, step_of


class Erode(WaterSystem):
    """Exchange soil with each `Erodible`, and let it settle and mix. The heights follow when the substeps end.

    All sediment is of one kind: it settles and mixes as the first `Erodible` says.
    """

    priority = 555
    checkpoint_id = "ecs_cloth.fluid.erode"
    requires = (Erodible,)

    def process(self, world: World, dt: float) -> None:
        if not (soils := frame_of(world).soils) or (step := step_of(world)) is None:
            return
        water, column = step.water, water_store(world)["sediment"]
        sediment, down, walls = (
            column[step.rows],
            world.gravity / (math.hypot(*world.gravity) or 1.0),
            step.around.walls,
        )
        for wall, pose in enumerate(step.around.poses):
            if (found := soils.get(pose.pose.collider)) is not None:
                found[1].origin[:2] = pose.pose.nodes[0, :2]
                erode(water, walls, step.contacts.found, step.contacts.count, wall, found[1], down, sediment, step.dt)
        if sediment.any():
            first, after = next(iter(soils.values()))[0], padded(water.size)
            step.lists.each_in_turn(pass_on, water, sediment, down * first.settling, first.diffusion, step.dt, after)
            sediment = after[: water.size]
        column[step.rows] = sediment

    def before_substeps(self, world: World) -> None:
        frame_of(world).soils = soils = {}
        for _, erodible in world.get_component(Erodible):
            water_store(world).add_column("sediment")
            ground, shape = erodible.run_state.ground, erodible.run_state.ground.heights.shape
            wide, deep = ground.size / (np.array(shape[::-1]) - 1)
            available = (
                np.maximum(erodible.depth + erodible.change, 0.0) * erodible.density * erodible.run_state.areas()
            )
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

    def after_substeps(self, world: World) -> None:
        for erodible, soil in frame_of(world).soils.values():
            if soil.gained.shape != erodible.run_state.ground.heights.shape:
                name = state_of(world).label(erodible.run_state.entity)
                raise ValueError(f"{name}: its heights changed shape as water carved them")
            capacity = erodible.density * erodible.run_state.areas()  # kg/m
            erodible.run_state.ground.heights[:] += soil.gained / capacity
            erodible.run_state.change = change = erodible.change + soil.gained / capacity
            for name, sign in (("cut", -1), ("fill", 1)):
                world.record(name, (np.maximum(sign * change, 0) * capacity).sum(), erodible.run_state.entity)
