"""Emitters and drains."""

import math

import numpy as np

from ecs_cloth import AccuracyWarning, MeshCollider, World
from ecs_cloth.ext import state_of, warn
from ecs_cloth.ext.checks import Bools, Floats
from ecs_cloth.ext.geometry import basis

from ..components import Drain, Emitter, NeedsPlugin, Rain
from ..currents import Inflow
from ..filling import check_count
from ..fluid import Fluid, liquids
from ..placing import is_reachable
from ..ranks import ranks_of
from ..solutes import Solute
from ..store import water_store
from .base import WaterSystem, check_water, frame_of

CROWDED = 0.8  # spacings; a nozzle under water gives only as much as there is room for


class Pour(WaterSystem):
    """Add the layers and drops that each `Emitter` and `Rain` owes, and remove what is in a `Drain`."""

    priority = 585
    checkpoint_id = "ecs_cloth.fluid.pour"
    requires = (NeedsPlugin,)  # so that a source with nothing to pour into is refused

    def process(self, world: World, dt: float) -> None:
        if not (now := frame_of(world)).begins:
            return
        check_water(world)
        store = water_store(world)
        for _, box in world.get_component(Drain):
            # A particle is a cube, and may have come right through in the last step.
            half, way = liquids(world)[0][1].run_state.spacing * 0.55, store.velocity * now.step.dt
            above, below = (
                store.position - np.minimum(way, 0) >= box.lower - half,
                store.position - np.maximum(way, 0) <= box.upper + half,
            )
            drain(world, (above & below).all(axis=1))
        for entity, rain in world.get_component(Rain):
            if rain.start <= world.time < rain.stop:
                fluid = fluid_for(world, entity, rain.fluid)
                rain.run_state.owed += (
                    rain.rate * np.prod((rain.upper - rain.lower)[:2]) * now.step.dt / fluid.run_state.spacing**3
                )
                check_count(rain.run_state.owed, fluid.run_state.spacing, least=0)
                drops = int(rain.run_state.owed)
                points = _in_the_open(world, rain, world.rng.uniform(rain.lower, rain.upper, (drops, 3)))
                fluid.run_state.add(points, (0, 0, -rain.speed))
                rain.run_state.owed, fluid.run_state.poured = (
                    rain.run_state.owed - drops,
                    fluid.run_state.poured + len(points) * fluid.run_state.mass,
                )
        for entity, emitter in world.get_component(Emitter):
            if emitter.start <= world.time < emitter.stop and (speed := math.hypot(*emitter.velocity)):
                fluid = fluid_for(world, entity, emitter.fluid)
                _emit(world, entity, emitter, fluid, speed, now.step.dt)

    def before_substeps(self, world: World) -> None:
        for kind in (Emitter, Rain, Inflow):
            for entity, source in world.get_component(kind):
                fluid_for(world, entity, getattr(source, "fluid", None))


def _in_the_open(world: World, rain: Rain, points: Floats) -> Floats:
    """Less those in a solid. A mesh round the whole of the rain's box is a tank."""
    clear = is_reachable(world, points, points)
    for _, mesh in world.get_component(MeshCollider):
        boundary_mesh = frame_of(world).step.contacts.boundary_mesh(mesh, mesh.get_skeleton())
        if len(inside := boundary_mesh.encloses(mesh.vertices, points)):
            corners = rain.lower + (rain.upper - rain.lower) * (0.01 + 0.98 * np.indices((2, 2, 2)).reshape(3, -1).T)
            clear[inside] &= len(boundary_mesh.encloses(mesh.vertices, corners)) == 8
    return points[clear]


def _emit(world: World, entity: int, emitter: Emitter, fluid: Fluid, speed: float, dt: float) -> None:
    axis, area = emitter.velocity / speed, math.pi * min(emitter.radius / fluid.run_state.spacing, 1e30) ** 2
    check_count(count := max(round(area), 1), fluid.run_state.spacing)
    while emitter.run_state.advance >= 1:
        emitter.run_state.advance -= 1
        middle = emitter.center + axis * (emitter.run_state.advance * fluid.run_state.spacing)
        store, reach = water_store(world), emitter.radius + 4 * fluid.run_state.spacing
        near = store.position[np.abs(store.position @ axis - middle @ axis) < (CROWDED + 0.5) * fluid.run_state.spacing]
        near = ranks_of(store).gather(near[np.linalg.norm(near - middle, axis=1) < reach])
        points = _layer(middle, axis, count, fluid.run_state.spacing, near)
        clear = is_reachable(world, np.tile(emitter.center, (len(points), 1)), points)
        if len(points) and not clear.any() and not emitter.run_state.warned:
            emitter.run_state.warned = True
            warn(
                f"{state_of(world).label(entity)}: its Emitter is in a solid or right against one, and pours nothing",
                AccuracyWarning,
            )
        fluid.run_state.add(points[clear], emitter.velocity)
        fluid.run_state.poured += int(clear.sum()) * fluid.run_state.mass
    emitter.run_state.advance += speed * dt / fluid.run_state.spacing * area / count


def drain(world: World, gone: Bools) -> None:
    if (ranks := ranks_of(water_store(world))).any(gone.any()):
        for _, fluid in liquids(world):
            fluid.run_state.drained += (
                ranks.total(float((gone[fluid.rows] * fluid.run_state.shares()).sum())) * fluid.run_state.mass
            )
            if (solute := fluid.run_state.companion(Solute)) is not None:
                solute.run_state.left += (
                    ranks.total(float(fluid.concentrations[gone[fluid.rows]].sum())) * fluid.run_state.spacing**3
                )
        remove_water(world, gone)


def remove_water(world: World, gone: Bools) -> None:
    """The soil that goes with it is counted."""
    store = water_store(world)
    for _, fluid in liquids(world) if "sediment" in store else ():
        fluid.run_state.sediment_out += float(store.sediment[fluid.rows][gone[fluid.rows]].sum())
    ranks_of(store).remove(store, gone)


def fluid_for(world: World, entity: int, wanted: int | None) -> Fluid:
    """The one named, or the entity's own, or the only one."""
    fluids = dict(liquids(world))
    if (found := fluids.get(wanted or entity)) or (wanted is None and len(fluids) == 1):
        return found or fluids.popitem()[1]
    problem = (
        f"entity {wanted} has no Fluid" + " that is liquid" * any(e == wanted for e, _ in world.get_component(Fluid))
        if wanted
        else "say which Fluid, by fluid="
        if fluids
        else "add a Fluid(spacing)"
    )
    raise ValueError(f"{state_of(world).label(entity)} has nothing to pour into: {problem}")


def _layer(middle: Floats, axis: Floats, count: int, spacing: float, others: Floats) -> Floats:
    """A disc of the lattice, of so many points, less those where there is water already."""
    half = math.ceil(math.sqrt(count / math.pi)) + 1
    places = np.indices((2 * half + 1,) * 2).reshape(2, -1).T - half
    chosen = np.argsort((places**2).sum(axis=1), kind="stable")[:count]
    across, crowded = np.array(basis(axis)), np.zeros((2 * half + 1,) * 2, bool)
    near = others - middle
    flat, heights = near @ across.T / spacing, near @ axis / spacing
    for corner in ((0, 0), (0, 1), (1, 0), (1, 1)):
        place = np.floor(flat) + corner
        hit = (((place - flat) ** 2).sum(axis=1) + (heights - _stagger(place)) ** 2 < CROWDED**2) & (
            np.abs(place) <= half
        ).all(axis=1)
        crowded[tuple(place[hit].astype(int).T + half)] = True
    free = places[chosen[~crowded.ravel()[chosen]]].astype(float)
    points: Floats = middle + (free @ across + _stagger(free)[:, None] * axis) * spacing
    return points


def _stagger(places: Floats) -> Floats:
    """Spacings along the jet. Level layers would fall as separate discs."""
    return np.array(places @ (0.7548777, 0.5698403) % 1 - 0.5)
