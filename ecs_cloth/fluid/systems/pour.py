"""Emitters and drains."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ...checks import Floats
from ...geometry.rotation import basis
from ..components import Drain, Emitter
from ..filling import check_count
from ..fluid import Fluid, water_store
from .pace import WaterSystem, pace_of

if TYPE_CHECKING:
    from ...world import World

CROWDED = 0.8  # spacings; a nozzle under water gives only as much as there is room for


class Pour(WaterSystem):
    """Add the layers that each `Emitter` owes, and remove what is in a `Drain`."""

    priority = 585

    def process(self, world: World, dt: float) -> None:
        if not (pace := pace_of(world))._now.begins:
            return
        store = water_store(world._tables)
        for _, drain in world._entities.with_one(Drain):
            if (gone := ((store.position >= drain.lower) & (store.position <= drain.upper)).all(axis=1)).any():
                for _, fluid in world._entities.with_one(Fluid):
                    fluid._drained += int(gone[fluid.rows].sum()) * fluid.particle_mass
                store.remove(gone)
        for entity, emitter in world._entities.with_one(Emitter):
            if emitter.start <= world.time < emitter.stop and (speed := math.hypot(*emitter.velocity)):
                fluid = fluid_for(world, entity, emitter.fluid)
                while emitter._advance >= 1:
                    emitter._advance -= 1
                    middle = emitter.center + emitter.velocity * (emitter._advance * fluid.spacing / speed)
                    points = _layer(middle, emitter.velocity / speed, emitter.radius, fluid.spacing, store.position)
                    fluid._add(points, emitter.velocity)
                    fluid._poured += len(points) * fluid.particle_mass
                emitter._advance += speed * pace._step.dt / fluid.spacing

    def _before_substeps(self, world: World) -> None:
        for entity, emitter in world._entities.with_one(Emitter):
            fluid_for(world, entity, emitter.fluid)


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


def _layer(middle: Floats, axis: Floats, radius: float, spacing: float, others: Floats) -> Floats:
    """A disc of the lattice, with as many points as its area is worth, less those where there is water already."""
    check_count(count := max(round(math.pi * (radius / spacing) ** 2), 1), spacing)
    half = math.ceil(radius / spacing) + 1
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
    free = places[chosen[~crowded.ravel()[chosen]]]
    points: Floats = middle + (free @ across + _stagger(free)[:, None] * axis) * spacing
    return points


def _stagger(places: Floats) -> Floats:
    """Spacings along the jet. Level layers would fall as separate discs."""
    return np.array(places @ (0.7548777, 0.5698403) % 1 - 0.5)
