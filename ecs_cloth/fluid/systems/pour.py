"""Emitters and drains."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ...checks import Bools, Floats
from ...components.solids import MeshCollider
from ...errors import AccuracyWarning, warn
from ...geometry.rotation import basis
from ..components import Drain, Emitter, Rain
from ..filling import check_count
from ..fluid import Fluid, water_store
from ..placing import is_reachable
from .pace import WaterSystem, pace_of

if TYPE_CHECKING:
    from ...world import World

CROWDED = 0.8  # spacings; a nozzle under water gives only as much as there is room for


class Pour(WaterSystem):
    """Add the layers and drops that each `Emitter` and `Rain` owes, and remove what is in a `Drain`."""

    priority = 585
    checkpoint_id = "ecs_cloth.fluid.pour"

    def process(self, world: World, dt: float) -> None:
        if not (pace := pace_of(world))._now.begins:
            return
        store = water_store(world._tables)
        for _, drain in world._entities.with_one(Drain):
            # A particle is a cube, and may have come right through in the last step.
            half, way = world._entities.with_one(Fluid)[0][1].spacing * 0.55, store.velocity * pace._step.dt
            above, below = (
                store.position - np.minimum(way, 0) >= drain.lower - half,
                store.position - np.maximum(way, 0) <= drain.upper + half,
            )
            if (gone := (above & below).all(axis=1)).any():
                for _, fluid in world._entities.with_one(Fluid):
                    fluid._drained += int(gone[fluid.rows].sum()) * fluid.particle_mass
                remove_water(world, gone)
        for entity, rain in world._entities.with_one(Rain):
            if rain.start <= world.time < rain.stop:
                fluid = fluid_for(world, entity, rain.fluid)
                rain._owed += rain.rate * np.prod((rain.upper - rain.lower)[:2]) * pace._step.dt / fluid.spacing**3
                check_count(rain._owed, fluid.spacing, least=0)
                drops = int(rain._owed)
                points = _in_the_open(world, rain, world.rng.uniform(rain.lower, rain.upper, (drops, 3)))
                fluid._add(points, (0, 0, -rain.speed))
                rain._owed, fluid._poured = rain._owed - drops, fluid._poured + len(points) * fluid.particle_mass
        for entity, emitter in world._entities.with_one(Emitter):
            if emitter.start <= world.time < emitter.stop and (speed := math.hypot(*emitter.velocity)):
                fluid = fluid_for(world, entity, emitter.fluid)
                _emit(world, entity, emitter, fluid, speed, pace._step.dt)

    def _before_substeps(self, world: World) -> None:
        for kind in (Emitter, Rain):
            for entity, source in world._entities.with_one(kind):
                fluid_for(world, entity, getattr(source, "fluid", None))


def _in_the_open(world: World, rain: Rain, points: Floats) -> Floats:
    """Less those in a solid. A mesh round the whole of the rain's box is a tank."""
    clear = is_reachable(world, points, points)
    for _, mesh in world._entities.with_one(MeshCollider):
        skin = pace_of(world)._step._contacts.skin(mesh)
        if len(inside := skin.encloses(mesh.vertices, points)):
            corners = rain.lower + (rain.upper - rain.lower) * (0.01 + 0.98 * np.indices((2, 2, 2)).reshape(3, -1).T)
            clear[inside] &= len(skin.encloses(mesh.vertices, corners)) == 8
    return points[clear]


def _emit(world: World, entity: int, emitter: Emitter, fluid: Fluid, speed: float, dt: float) -> None:
    axis, area = emitter.velocity / speed, math.pi * min(emitter.radius / fluid.spacing, 1e30) ** 2
    check_count(count := max(round(area), 1), fluid.spacing)
    while emitter._advance >= 1:
        emitter._advance -= 1
        middle = emitter.center + axis * (emitter._advance * fluid.spacing)
        points = _layer(middle, axis, count, fluid.spacing, water_store(world._tables).position)
        clear = is_reachable(world, np.tile(emitter.center, (len(points), 1)), points)
        if len(points) and not clear.any() and not emitter._warned:
            emitter._warned = True
            warn(
                f"{world._label(entity)}: its Emitter is in a solid or right against one, and pours nothing",
                AccuracyWarning,
            )
        fluid._add(points[clear], emitter.velocity)
        fluid._poured += int(clear.sum()) * fluid.particle_mass
    emitter._advance += speed * dt / fluid.spacing * area / count


def remove_water(world: World, gone: Bools) -> None:
    """The soil that goes with it is counted."""
    store = water_store(world._tables)
    for _, fluid in world._entities.with_one(Fluid) if "sediment" in store else ():
        fluid._sediment_out += float(store.sediment[fluid.rows][gone[fluid.rows]].sum())
    store.remove(gone)


def fluid_for(world: World, entity: int, wanted: int | None) -> Fluid:
    """The one named, or the entity's own, or the only one."""
    fluids = dict(world._entities.with_one(Fluid))
    if (found := fluids.get(wanted or entity)) or (wanted is None and len(fluids) == 1):
        return found or fluids.popitem()[1]
    problem = (
        f"entity {wanted} has no Fluid"
        if wanted
        else "say which Fluid, by fluid="
        if fluids
        else "add a Fluid(spacing)"
    )
    raise ValueError(f"{world._label(entity)} has nothing to pour into: {problem}")


def _layer(middle: Floats, axis: Floats, count: int, spacing: float, others: Floats) -> Floats:
    """A disc of the lattice, of so many points, less those where there is water already."""
    half = math.ceil(math.sqrt(count / math.pi)) + 1
    places = np.indices((2 * half + 1,) * 2).reshape(2, -1).T - half
    chosen = np.argsort((places**2).sum(axis=1), kind="stable")[:count]
    across, crowded = np.array(basis(axis)), np.zeros((2 * half + 1,) * 2, bool)
    near = others[np.abs(others @ axis - middle @ axis) < (CROWDED + 0.5) * spacing] - middle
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
