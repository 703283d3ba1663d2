"""The two ends of a current."""

import numpy as np

from ecs_cloth import World
from ecs_cloth.ext import state_of

from ..components import Drain
from ..currents import Inflow, Outflow, unit
from ..filling import check_count
from ..fluid import Fluid, liquids
from ..placing import is_reachable
from ..step import WaterStep
from ..store import water_store
from .base import WaterSystem, frame_of, step_of
from .pour import drain, fluid_for

HELD = 0.75  # spacings short of an `Outflow`, so that water which is filled up to it has a layer there
BUFFER = 3.5  # spacings that water goes beyond an `Outflow`: the reach, and as much again for its ragged end


class Feed(WaterSystem):
    """Put in the layers that each `Inflow` has made room for, and remove what is well beyond an `Outflow`."""

    priority = 586
    checkpoint_id = "ecs_cloth.fluid.feed"

    def process(self, world: World, dt: float) -> None:
        if not frame_of(world).begins:
            return
        for _, outflow in world.get_component(Outflow):
            depth = (water_store(world).position - outflow.point) @ unit("normal", outflow.normal)
            drain(world, depth > BUFFER * liquids(world)[0][1].run_state.spacing)
        for entity, inflow in world.get_component(Inflow):
            if inflow.is_open(world.time):
                _feed(world, inflow, fluid_for(world, entity, inflow.fluid))


class Release(WaterSystem):
    """Give water beyond an `Outflow` its neighbours' velocity, so that eddies pass out. Move each `Inflow` on."""

    priority = 558
    checkpoint_id = "ecs_cloth.fluid.release"

    def process(self, world: World, dt: float) -> None:
        if (now := frame_of(world)).begins:
            for _, inflow in world.get_component(Inflow):
                inflow.run_state.advance += abs(inflow.velocity[inflow.axis]) * now.step.dt * inflow.is_open(world.time)
        if (step := step_of(world)) and step.has_outlet:
            held = step.water.held[: step.water.size]
            for axis in range(3):
                step.velocities[held, axis] = step.average(step.velocities[:, axis])[held]


def _feed(world: World, inflow: Inflow, fluid: Fluid) -> None:
    axis, state, sides = inflow.axis, inflow.run_state, (inflow.upper - inflow.lower) / fluid.run_state.spacing
    counts = np.maximum(np.round(np.minimum(sides, 1e30)), 1)
    check_count(counts.prod(), fluid.run_state.spacing)
    pitch = (
        fluid.run_state.spacing * counts.prod() / np.delete(sides, axis).prod()
    )  # so that each particle has its volume
    while state.advance >= pitch:
        state.advance -= pitch
        points = (
            inflow.lower
            + (np.indices(counts.astype(int).tolist()).reshape(3, -1).T + 0.5)
            * sides
            / counts
            * fluid.run_state.spacing
        )
        points[:, axis] += np.sign(inflow.velocity[axis]) * (state.advance + pitch / 2)
        points = points[is_reachable(world, points, points)]
        fluid.run_state.add(points, inflow.velocity)
        fluid.run_state.poured += len(points) * fluid.run_state.mass


def hold_outflows(world: World, step: WaterStep) -> None:
    """Mark the particles that are beyond an `Outflow`, and give them the pressure of still water."""
    water, step.has_outlet = step.water, False
    for _, outflow in world.get_component(Outflow):
        arms = step.positions - outflow.point
        beyond = np.flatnonzero(arms @ unit("normal", outflow.normal) > -HELD * water.widest)
        water.held[beyond], step.has_outlet = True, step.has_outlet or step.ranks.any(len(beyond))
        water.pressure[beyond] = np.maximum(arms[beyond] @ world.gravity, 0.0) / water.mobility[beyond]


def check_way_out(world: World, step: WaterStep) -> None:
    flowing = [inflow for inflow in step.around.inflows if inflow.is_open(world.time)]
    if not (flowing and step.is_sealed):
        return
    lower, upper = step.bounds.T + step.water.spacing * np.array([[-1], [1]])
    if not any((box.lower < upper).all() and (lower < box.upper).all() for _, box in world.get_component(Drain)):
        raise ValueError(
            f"{state_of(world).label(flowing[0].run_state.entity)}: its Inflow has no way out, as the water fills "
            "a closed space; add an Outflow, or leave the water a free surface"
        )
