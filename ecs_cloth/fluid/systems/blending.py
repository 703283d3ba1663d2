"""Easing particles that were split or merged into the density (after Orthmann and Kolb 2012)."""

import numpy as np

from ecs_cloth import World

from ..step import WaterStep
from ..store import water_store

BIAS = "warm_bias"  # a column: the part of the fill that is not yet felt; NaN for a particle that is new
RELEASE = 0.003  # of fill, in a step
CROWDED = 0.015  # the compression at which that all but waits


def blend(world: World, step: WaterStep) -> None:
    """New particles, and their neighbours, start with the density that was there. The true one comes in slowly."""
    if BIAS not in (store := water_store(world)):
        return
    bias, fills = store[BIAS][step.rows].astype(float), step.water.density_ratio[: step.water.size]
    if (is_new := np.isnan(bias)).any():
        before = store.density[step.rows] * step.water.mobility[: len(fills)]
        is_touched = is_new | (step.average(is_new.astype(float)) > 0)
        bias = np.where(is_touched, fills - np.where(before > 0, before, np.minimum(fills, 1)), bias)
    fills -= bias
    rates = RELEASE * np.where(bias > 0, np.clip(1 - (fills - 1) / CROWDED, 0.1, 1), 1)
    store[BIAS][step.rows] = bias - bias.clip(-rates, rates)
