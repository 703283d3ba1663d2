"""The smooth pressure that would make the flow free of divergence (Cummins and Rudman 1999)."""

import numpy as np

from ecs_cloth.ext.checks import Bools, Floats
from ecs_cloth.ext.simd import TINY

from ..kernels.exposure import flood
from ..kernels.gradients import add_gaps, measure_flow, sum_swelling
from ..kernels.poisson import add_air
from ..kernels.walls import sway
from ..poisson import Convergence
from ..step import WaterStep
from .base import Limits

CRUST = 1.5  # layers, whose weight is left to the density solve; it keeps the particles packed
RELIEF = 0.01  # of the error in the fill, in a step; the flow alone would let the volume drift
FULL_RELIEF = 0.1, 0.04  # the same in a full vessel, and in a full channel; they have no surface to set bobbing
MOST_ERROR, MOST_EXCESS = 0.05, 0.01  # that count; in open water, more excess would be forced out through any one gap
CHANNEL_RELIEF = 0.002  # of a full channel's mean error; more would surge all along it
DISORDER = 0.006  # the mean error beyond which it is relieved in full
BACKLESS = 0.7, 0.95  # the net area that a wall turns to a current, over the whole: of a body at most, and of a step
COARSEST = 1e-4  # residual to stop at, at most; a column's whole weight makes one not much larger
# The weight of a particle's pairs, for a unit spacing and density, is 5.5, or 1.8 in a room's corner. One with less
# than this is wedged, and is tied to its last pressure by the rest.
LEAST_WEIGHT = 1.5


def layer_weight(step: WaterStep) -> float:
    """In Pa, of the densest fluid."""
    return float(np.linalg.norm(step.gravity) * step.water.widest * step.densest)


def pockets_of(step: WaterStep) -> Bools:
    """The particles that are shut off from all that could set their pressure; or in sealed water, from the rest."""
    water, size, backwards = step.water, step.water.size, True
    reached = (water.exposure[:size] > 0.99) | step.held
    if step.is_sealed:
        is_best = water.conductance[:size] == step.ranks.greatest(float(water.conductance[:size].max()))
        reached |= water.label[:size] == step.ranks.greatest(float(water.label[:size][is_best].max(initial=-1)))
    else:
        c, count = step.near
        reached |= water.give[:size] > 0
        if not step.ranks.any(reached.any()):  # under a piston
            reached[c.particle[:count][step.around.walls.inverse_mass[c.wall[:count]] > 0]] = True
    while step.ranks.any(not reached.all()):
        if not step.ranks.total(step.lists.each_in_turn(flood, water, reached, backwards, backwards=backwards)):
            break
        step.ranks.share(reached)
        backwards = not backwards
    return ~reached


def flow_excess(step: WaterStep, last: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """The fill to be taken from each particle: what the flow would add in the step, and a little of its `errors`.

    Also returns its speed against its neighbours, in m/s.
    """
    water, size, bodies = step.water, step.water.size, step.around.on_trial()
    if bodies.inverse_mass.any():  # they will bear a little more or less than the matrix says
        contacts = step.contacts.found
        step.load_walls(bodies, contacts._replace(impulse=np.zeros_like(contacts.impulse)), last)
        sway(water, bodies, *step.near, last, -step.dt)
    step.close_in(bodies)
    relief, most = (FULL_RELIEF[step.has_outlet], MOST_ERROR) if step.is_enclosed else (RELIEF, MOST_EXCESS)
    excess, stir, errors = np.empty(size), np.empty(size), np.clip(errors, -MOST_ERROR, most) * ~step.held
    step.lists.each(measure_flow, water, step.gravity, step.dt, excess, stir)
    step.ranks.share(excess, stir)
    through_gaps = add_gaps(water, step.around.walls, *step.near, step.gravity, step.dt, excess)
    excess += relief * errors
    if step.is_enclosed and step.has_outlet:  # or more would go out than came in, and leave a cavity
        flow, faced = np.array([step.mean(own) for own in step.velocities.T]), np.zeros((2, len(bodies.grip)))
        made = step.ranks.steady_total(step.dt * sum_swelling(water, *step.near, flow, faced) + through_gaps)
        net, whole = step.ranks.steady_total(faced)
        made += step.dt * net @ np.interp(np.abs(net) / (whole + TINY), BACKLESS, (1.0, 0.0))
        excess -= made / step.volume + (relief - CHANNEL_RELIEF) * min(max(step.mean(errors), -DISORDER), DISORDER)
    return excess, stir


def project(step: WaterStep, last: Floats, excess: Floats, zero: Bools, limits: Limits) -> tuple[Floats, Convergence]:
    """The pressures that would take the `excess` away, from the `last` ones. Nothing is applied."""
    water, size = step.water, step.water.size
    anchors = np.maximum(LEAST_WEIGHT / step.spacings**2 * water.mobility[:size] - water.conductance[:size], 0.0)
    anchors *= 1 - step.exposures
    level = step.mean(last * ~zero) / step.mean((~zero).astype(float)) if step.is_sealed else 0.0
    last = np.where(step.held, step.pressures, (last - level) * ~zero)
    excess = excess + (anchors * last + water.give[:size] * (step.borne - level)) * step.dt**2
    add_air(water, anchors)
    enough = min(limits.divergence_tolerance, COARSEST)
    pressure, ending = step.solve_from(last, excess, anchors, zero, step.is_sealed, enough, limits.most_sweeps)
    if step.is_sealed:  # the least that leaves no suction, even at the lid
        pressure[~zero] += layer_weight(step) / 2 + step.ranks.greatest(float(-pressure[~zero].min(initial=np.inf)))
    return pressure, ending
