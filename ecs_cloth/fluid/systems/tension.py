"""Surface tension."""

import numpy as np

from ecs_cloth import World
from ecs_cloth.ext.simd import padded_points

from ..fluid import liquids
from ..kernels.tension import measure_curvatures, smooth_normals
from ..store import water_store
from .base import WaterSystem, step_of

SMOOTHINGS = 2  # of the normals, and then of the curvatures; a surface of particles is rough
MOST_CURVATURE = 1.0  # 1/spacings
OWN = 0.1  # a particle's weight in a mean, over that of all its neighbours


class PullSurface(WaterSystem):
    """Press the free surface in by each `Fluid`'s `surface_tension` times its curvature."""

    priority = 565
    checkpoint_id = "ecs_cloth.fluid.pull_surface"

    def process(self, world: World, dt: float) -> None:
        fluids = liquids(world)
        if not any(fluid.surface_tension for _, fluid in fluids) or (step := step_of(world)) is None:
            return
        water, size, tensions, bare = step.water, step.water.size, np.zeros(fluids[-1][0] + 1), step.exposures
        for entity, fluid in fluids:
            tensions[entity] = fluid.surface_tension
        normals, curvatures = (
            water.closure.astype(float) / (np.linalg.norm(water.closure, axis=1, keepdims=True) + 1e-30),
            np.empty(size),
        )
        for _ in range(SMOOTHINGS):
            step.lists.each(smooth_normals, water, normals, normals := padded_points(size))
            step.ranks.share(normals)
        step.lists.each(measure_curvatures, water, step.cells, normals, curvatures)
        step.ranks.share(curvatures)
        curvatures = np.clip(curvatures, -MOST_CURVATURE / water.spacing, MOST_CURVATURE / water.spacing)
        share = step.average(bare)
        for _ in range(SMOOTHINGS):
            curvatures = (OWN * curvatures + step.average(curvatures * bare)) / (OWN + share)
        # The jump acts on the area that each particle leaves open, which is twice its closure.
        near = np.minimum(bare + share / OWN, 1.0)
        jumps = tensions[water_store(world).owner[step.rows]] * curvatures * near
        step.accelerations[:] += water.closure[:size, :3] * (2 * jumps * water.mobility[:size])[:, None]
