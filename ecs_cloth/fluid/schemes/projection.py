"""The default solver: a smooth pressure moves the water, and a rough one keeps its particles apart.

Equal and opposite forces between particles turn even pressure into a resistance to shear, as in sand. So the bulk of
the pressure acts through a corrected gradient, to which even pressure is nothing. That leaves the particles free to
crowd, and they are parted by shifts that cost no momentum. At a free surface such shifts would pump energy. So the top
layers are a crust that rests on the density solve, as in DFSPH; and water that is all but still feels that solve too.
"""

import math

import numpy as np

from ecs_cloth import World
from ecs_cloth.ext.checks import Bools, Floats
from ecs_cloth.ext.simd import padded_points

from ..kernels.pressure import Demand
from ..kernels.shifting import plan_packing, spread_out, travel_beyond
from ..kernels.walls import sway
from ..loads import load_walls
from ..poisson import Convergence
from ..step import WaterStep
from ..store import water_store
from .base import Limits, Scheme
from .smooth import CRUST, flow_excess, layer_weight, pockets_of, project
from .sweeps import ENCLOSED_SLACK, both, sweep

DEEP = 2.5  # layers. Between this depth and twice it, the smooth pressure takes the crust's weight over.
NEAR_AIR = 0.04  # exposure, averaged twice over, at which a particle is of the crust at any pressure
STIRRED = 0.05  # sqrt(g spacing). Neighbours at half this speed are still, and at one and a half times it, flowing.
SLACK = 40.0  # tolerances, that disorder may raise the fill by under the fastest strain, at no change of volume
ROUND_BODIES = 3.0  # the least stir within a few layers of a rigid body, over the speed of `STIRRED`
# The share of its stir that counts. A sheet's edge keeps up a slow flow that shifts would cancel, and so never stop.
BESIDE_CLOTH = 0.4
FEWEST = 2  # sweeps for the density
MIXED = 10.0, 3  # the slack and those sweeps with two sizes, which crowd where they meet
SQUEEZED = 1.025, 1.03  # sealed water's mean fill: what disorder may make it, and where all of it is crust


class Projection(Scheme):
    name = "projection"
    columns = ("warm_smooth", "warm_rough")

    def solve(self, world: World, step: WaterStep, limits: Limits) -> Convergence:
        store, rows, pockets = water_store(world), step.rows, pockets_of(step)
        step.accelerate()
        covered = _cover(step) * ~pockets
        whole, bulk, stir, first = _push(step, store.warm_smooth[rows].astype(float), covered, pockets, limits)
        store.warm_rough[rows], second = _pack(step, store.warm_rough[rows].astype(float), bulk, stir, pockets, limits)
        store.warm_smooth[rows] = whole
        if step.around.walls.inverse_mass.any():
            _float_bodies(step, whole, covered)
        return both(first, second)


def _push(
    step: WaterStep, last: Floats, covered: Floats, pockets: Bools, limits: Limits
) -> tuple[Floats, Floats, Floats, Convergence]:
    """Apply the smooth pressure. Returns it with the crust's weight; how far each is of the bulk; and their stir."""
    excess, stir = flow_excess(step, last, covered * _depth(step, last) * (step.fills - 1))
    whole, ending = project(step, last, excess, pockets, limits)
    depth = _depth(step, whole)
    smooth = whole if step.is_enclosed else np.maximum(whole - CRUST * layer_weight(step) * (1 - depth), 0.0)
    step.apply_smoothly(smooth, 1 - covered)
    return whole, covered * depth, stir, ending


def _pack(
    step: WaterStep, rough: Floats, bulk: Floats, stir: Floats, pockets: Bools, limits: Limits
) -> tuple[Floats, Convergence]:
    """Spread the particles out, and hold each to its density, from the last `rough` pressure. Returns the new one."""
    water, size, dt = step.water, step.water.size, step.dt
    mean = step.mean(step.fills) if step.is_sealed else 1.0
    if step.around.speed:  # only a wall that moves can squeeze it
        bulk *= float(np.interp(mean, SQUEEZED, (1.0, 0.0)))
        mean = min(mean, SQUEEZED[0])
    still = STIRRED * math.sqrt(np.linalg.norm(step.gravity) * water.spacing)
    c, count = step.near
    if still and len(by_cloth := c.particle[:count][c.wall[:count] == step.around.cloth]):
        stir[step.average(np.bincount(by_cloth, minlength=size).astype(float)) > 0] *= BESIDE_CLOTH
    if step.around.walls.inverse_mass.any():  # still water is stiff, and would hold a body that is all but afloat
        beside = np.bincount(c.particle[:count], step.around.walls.inverse_mass[c.wall[:count]] > 0, size).astype(float)
        np.maximum(stir, ROUND_BODIES * still * (step.average(step.average(beside)) > 0), out=stir)
    slack, fewest = MIXED if len(water.scale) else (SLACK, FEWEST)
    demand = Demand(step.fills - max(mean, 1.0), np.where(pockets, ENCLOSED_SLACK, 0.0), *np.empty((2, size)))
    step.spans.each(
        plan_packing, water, bulk, stir, still, slack * limits.tolerance, not step.is_sealed, dt, demand, rough
    )
    flowing, diffusion = bulk, stir
    step.spans.each(spread_out, water, diffusion, dt, moving := padded_points(size))
    moved, most = water._replace(velocity=moving), limits.most_sweeps
    rough, ending = sweep(step, moved, demand, rough, limits.tolerance, 0.0, most, fewest)

    moving[:size], felt = step.trial[:size], np.maximum(rough, 0.0, out=diffusion)
    felt *= np.subtract(1, flowing, out=flowing)
    step.apply_pressures(felt)
    np.add(water.smooth[:size], felt, out=step.pressures)
    step.spans.each(travel_beyond, water, dt, moving)
    step.offsets = moving if step.offsets is None else moving + step.offsets
    return rough, ending


def _float_bodies(step: WaterStep, whole: Floats, covered: Floats) -> None:
    """Where rigid bodies are covered, give them the `whole` pressure, and not the rough one, which wedges them."""
    water, walls, (c, count) = step.water, step.around.walls, step.near
    change = walls._replace(impulse=np.zeros_like(walls.impulse), twist=np.zeros_like(walls.twist))
    smooth, trial = water.smooth[: water.size], c._replace(impulse=np.zeros_like(c.impulse))
    crust = covered * (np.maximum(whole, smooth) - smooth)
    load_walls(water, change, trial, count, step.cells, step.spare, crust, np.zeros(3), 0.0, step.dt, step.ranks)
    sway(water, change, c, count, covered * (smooth - step.pressures), step.dt)
    walls.impulse[:] += change.impulse * (walls.inverse_mass > 0)
    walls.twist[:] += change.twist * (walls.inverse_mass > 0)


def _depth(step: WaterStep, pressure: Floats) -> Floats:
    """(n,) from 0 in the crust to 1 in the bulk, as the pressure tells."""
    if step.is_enclosed or not (weight := layer_weight(step)):
        return np.ones(len(pressure))
    return np.clip(pressure / (DEEP * weight) - 1, 0.0, 1.0)


def _cover(step: WaterStep) -> Floats:
    """(n,) likewise, as the nearness of a free surface tells."""
    if step.is_enclosed:
        return np.ones(step.water.size)
    near = np.maximum(step.average(step.average(step.exposures)), step.exposures)
    return np.clip(1 - near / NEAR_AIR, 0.0, 1.0)
