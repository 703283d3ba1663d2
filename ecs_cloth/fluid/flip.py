"""Pressure on coarse particles, and detail on fine ones (after Cornelis, Ihmsen, Peer and Teschner 2014)."""

from dataclasses import dataclass

import numpy as np

from ecs_cloth import AccuracyWarning, Priority, World
from ecs_cloth.ext import register_newcomer, warn
from ecs_cloth.ext.simd import by_axis, padded, padded_points, particles_of

from .components import NeedsPlugin
from .fluid import DETAIL, OCTANTS, Fluid, liquids, refined_rows, water_store
from .kernels import flip as kernels
from .kernels.flip import Fine
from .refining import Refine
from .sizes import check_one_size
from .step import WaterStep
from .systems.base import WaterSystem, check_water, frame_of, step_of

AT_REST = np.stack([OCTANTS, 0 * OCTANTS]).ravel()
RESAMPLED = 0.05  # the change of mass that gets a warning


@dataclass(eq=False)
class Flip(NeedsPlugin):
    """The pressure of the `Fluid` on its entity is solved on particles twice as far apart, which its own ride on.

    From the next frame on, its arrays are read-only copies, in no lasting order. Its `rows` are the coarse particles.
    """

    def check_values(self) -> None:
        super().check_values()
        if (fluid := self.run_state.companion(Fluid)) is None or fluid.run_state.body is not None:
            raise ValueError("Flip needs a liquid Fluid on its entity")


class Regroup(WaterSystem):
    """Give a fluid its coarse particles when it gets a `Flip`, and take them away when it loses that."""

    priority = Priority.FRAME_START + 1
    checkpoint_id = "ecs_cloth.fluid.regroup"

    def process(self, world: World, dt: float) -> None:
        if flips := dict(world.get_component(Flip)):
            check_one_size(world, "Flip")
            check_water(world)
            if world.get_component(Refine) or refined_rows(world) is not None:
                raise ValueError("Flip does not work with Refine; leave one of them out")
        for entity, fluid in liquids(world):
            if entity in flips and not fluid.run_state.is_grouped:
                _group(fluid)
            elif fluid.run_state.is_grouped and entity not in flips:
                state, motion = fluid.run_state, (fluid.positions, fluid.velocities)
                state.store.remove(state.rows)
                state.is_grouped = False
                state.add(*motion)


class CarryDetail(WaterSystem):
    """Move the fine particles of each fluid with a `Flip`, by the change that the step has made to the coarse ones."""

    priority = 552
    checkpoint_id = "ecs_cloth.fluid.carry_detail"
    requires = (Flip,)

    def process(self, world: World, dt: float) -> None:
        if (step := step_of(world)) is None:
            return
        fine, before = _take(world, step), padded_points(len(step.rows))
        before[: len(step.rows), :3] = water_store(world).velocity[step.rows]
        step.lists.each(kernels.carry, step.water, step.cells, before, fine, step.dt)
        step.lists.each_in_turn(kernels.trade, step.water, step.cells, water_store(world).owner, fine)
        before[: len(step.rows), :3] = step.velocities * step.dt
        kernels.keep_clear(step.water, *step.near, before if step.offsets is None else before + step.offsets, fine)
        _give_back(world, step, fine)

    def after_substeps(self, world: World) -> None:
        step = (now := frame_of(world)).step
        if now.weighed and step.sheets is not None and len(step.sheets.face):
            fine, faces = _take(world, step), step.sheets._replace(position=particles_of(world).position)
            kernels.hold_back(step.water, faces, now.near, by_axis(water_store(world), "position"), fine)
            _give_back(world, step, fine)


def _take(world: World, step: WaterStep) -> Fine:
    fine = Fine(*(padded(3, 8 * len(step.rows)) for _ in range(2)))
    kernels.transpose(by_axis(water_store(world), DETAIL), step.water.row, len(step.rows), fine, True)
    return fine


def _give_back(world: World, step: WaterStep, fine: Fine) -> None:
    kernels.transpose(by_axis(water_store(world), DETAIL), step.water.row, len(step.rows), fine, False)


def _group(fluid: Fluid) -> None:
    """Each cube of the coarse lattice that is over half full gets a particle."""
    state, points, velocities = fluid.run_state, fluid.positions.copy(), fluid.velocities.copy()
    state.store.add_column(DETAIL, np.float32, AT_REST)
    corner = points.min(axis=0, initial=np.inf)
    places = np.rint((points - corner) / fluid.spacing).astype(np.int64)
    cubes, cube, counts = np.unique(places // 2, axis=0, return_inverse=True, return_counts=True)
    is_kept = counts > 4
    if len(points) and not is_kept.any():
        raise ValueError(f"{state.label}: Flip needs water that is at least two spacings thick")
    if abs(8 * is_kept.sum() - len(points)) > RESAMPLED * len(points):
        change = f"{len(points):,} particles into {8 * is_kept.sum():,}"
        warn(f"{state.label}: Flip has turned its {change}, as it takes cubes of eight", AccuracyWarning)
    middles = corner + (2 * cubes + 0.5) * fluid.spacing
    means = np.stack([np.bincount(cube, own, len(cubes)) for own in velocities.T], axis=1) / counts[:, None]
    detail, octant = np.tile(AT_REST, (len(cubes), 1)).reshape(-1, 6, 8), places % 2 @ (4, 2, 1)
    detail[cube, :, octant] = np.c_[(points - middles[cube]) / (2 * fluid.spacing), velocities - means[cube]]
    state.store.remove(state.rows)
    state.add(middles[is_kept], means[is_kept])
    state.store[DETAIL][state.rows], state.is_grouped, state.begun = detail[is_kept].reshape(-1, 48), True, False


register_newcomer("flip", Flip)
