"""Pressure on coarse particles, and detail on fine ones (after Cornelis, Ihmsen, Peer and Teschner 2014)."""

from dataclasses import dataclass

import numpy as np

from ecs_cloth import AccuracyWarning, Priority, World
from ecs_cloth.ext import register_newcomer, warn
from ecs_cloth.ext.simd import by_axis, padded, padded_copy, padded_points, particles_of

from .components import NeedsPlugin
from .fluid import Fluid, liquids
from .kernels import flip as kernels
from .kernels.flip import Fine
from .refining import Refine
from .sizes import check_one_size, replace_rows, split_offsets
from .step import WaterStep
from .store import DETAIL, OCTANTS, refined_rows, water_store
from .systems.base import WaterSystem, check_water, frame_of, step_of
from .systems.blending import BIAS

AT_REST = np.stack([OCTANTS, 0 * OCTANTS]).ravel()
_HOMES = padded_copy(OCTANTS)
RESAMPLED = 0.02  # the change of mass that gets a warning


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
            if world.get_component(Refine):
                raise ValueError("Flip does not work with Refine; leave one of them out")
            if refined_rows(world) is not None:  # it waits for them to merge
                return
        for entity, fluid in liquids(world):
            if entity in flips and not fluid.run_state.is_grouped:
                _group(fluid)
            elif fluid.run_state.is_grouped and entity not in flips:
                _ungroup(world, fluid)


class CarryDetail(WaterSystem):
    """Move the fine particles of each fluid with a `Flip`, by the change that the step has made to the coarse ones."""

    priority = 552
    checkpoint_id = "ecs_cloth.fluid.carry_detail"
    requires = (Flip,)

    def process(self, world: World, dt: float) -> None:
        if (step := step_of(world)) is None or len(step.water.scale) or DETAIL not in water_store(world):
            return
        fine, before = _take(world, step), padded_points(len(step.rows))
        before[: len(step.rows), :3] = water_store(world).velocity[step.rows]
        step.lists.each(kernels.carry, step.water, step.cells, before, fine, step.dt)
        step.lists.each(kernels.part, step.water, step.cells, fine, _HOMES, parted := padded(3, 8 * len(step.rows)))
        fine = fine._replace(offset=parted)
        step.lists.each_in_turn(kernels.trade, step.water, step.cells, water_store(world).owner, fine)
        before[: len(step.rows), :3] = step.velocities * step.dt
        kernels.keep_clear(step.water, *step.near, before if step.offsets is None else before + step.offsets, fine)
        _give_back(world, step, fine)

    def after_substeps(self, world: World) -> None:
        step = (now := frame_of(world)).step
        if now.weighed and DETAIL in water_store(world) and step.sheets is not None and len(step.sheets.face):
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
    """Cubes of the coarse lattice each get a particle: those over half full; or in stirred water, the fullest."""
    state, store, points = fluid.run_state, fluid.run_state.store, fluid.positions.copy()
    places = (points - points.min(axis=0, initial=np.inf)) / fluid.spacing
    is_stirred, places = np.abs(places - np.rint(places)).max(initial=0.0) > 0.01, np.rint(places).astype(np.int64)
    _, first, cube, counts = np.unique(places // 2, True, True, True, axis=0)
    kept = np.sort(np.argsort(-counts, kind="stable")[: round(len(points) / 8) if is_stirred else (counts > 4).sum()])
    if len(points) and not len(kept):
        raise ValueError(f"{state.label}: Flip needs water that is at least two spacings thick")
    if abs(8 * len(kept) - len(points)) > RESAMPLED * len(points):
        change = f"{len(points):,} particles into {8 * len(kept):,}"
        warn(f"{state.label}: Flip has turned its {change}, as it takes cubes of eight", AccuracyWarning)
    store.add_column(DETAIL, np.float32, AT_REST)
    if is_stirred:
        store.add_column(BIAS, np.float32)
    new = {name: state.column(name)[first] for name in store}
    for name in (name for name in store if new[name].dtype.kind == "f" and name != DETAIL):
        new[name][:] = 0.0
        np.add.at(new[name], cube, (state.column(name).T / counts[cube]).T)
    detail, octant = np.tile(AT_REST, (len(counts), 1)).reshape(-1, 6, 8), places % 2 @ (4, 2, 1)
    if is_stirred:
        new[BIAS][:] = np.nan
    else:
        new["position"] = points[first] + (0.5 - places[first] % 2) * fluid.spacing
    detail[cube, 3:, octant], new[DETAIL] = fluid.velocities - new["velocity"][cube], detail.reshape(-1, 48)
    replace_rows(store, np.arange(len(store))[state.rows], {name: values[kept] for name, values in new.items()})
    state.is_grouped, state.begun = True, state.begun and bool(is_stirred)


def _ungroup(world: World, fluid: Fluid) -> None:
    """Into cubes, as the fine particles do not lie evenly enough to bear a pressure."""
    state, store = fluid.run_state, fluid.run_state.store
    store.add_column(BIAS, np.float32)
    new = {name: state.column(name).repeat(8, axis=0) for name in store}
    new["position"] += split_offsets(world, state.column("position"), state.spacing)
    new["velocity"], new[BIAS][:], state.is_grouped = fluid.velocities, np.nan, False
    replace_rows(store, np.arange(len(store))[state.rows], new)


register_newcomer("flip", Flip)
