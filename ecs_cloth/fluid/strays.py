"""Water that has fallen past everything. It gains speed for ever, and must not set the step of the rest."""

import math
from typing import NamedTuple

import numpy as np

from ecs_cloth import Cloth, PlaneCollider, World
from ecs_cloth.ext import Pose
from ecs_cloth.ext.checks import Bools, Floats

from .components import Drain, Emitter, Periodic, Rain
from .currents import Inflow, Outflow
from .kernels.smoothing import REACH

CLEAR = 4 * REACH  # spacings below all else
NEAREST = 8  # strays, against which each one's speed is taken


class Brink(NamedTuple):
    """What is beyond it, and still falling, can meet only other such water in this frame."""

    down: Floats  # (3,) unit
    depth: float  # m along that; infinite if nothing can be known to be clear

    def passed_by(self, positions: Floats, velocities: Floats) -> Bools:
        return np.asarray((positions @ self.down > self.depth) & (velocities @ self.down >= 0))


NO_BRINK = Brink(np.zeros(3), math.inf)


def brink_of(world: World, poses: list[Pose], spacing: float) -> Brink:
    pull = float(np.linalg.norm(world.gravity))
    if not pull or any(map(_is_endless, poses)) or any(map(world.get_component, (Periodic, Outflow))):
        return NO_BRINK
    down, depths = world.gravity / pull, list[float]()
    for pose in poses:
        reach = np.linalg.norm(pose.nodes - pose.pivot, axis=1).max()
        speed = np.abs(pose.node_velocities).sum(axis=1).max() + np.linalg.norm([pose.velocity, reach * pose.spin])
        depths.append((pose.nodes @ down).max() + getattr(pose.collider, "radius", 0.0) + 2 * speed * world.dt)
    for _, cloth in world.get_component(Cloth):
        depths.append((cloth.positions @ down).max() + 2 * np.abs(cloth.velocities).sum(axis=1).max() * world.dt)
    for _, region in (*world.get_component(Drain), *world.get_component(Rain)):
        depths.append(np.maximum(region.lower * down, region.upper * down).sum())
    depths += [emitter.center @ down + emitter.radius for _, emitter in world.get_component(Emitter)]
    depths += [np.maximum(one.lower * down, one.upper * down).sum() for _, one in world.get_component(Inflow)]
    return Brink(down, max(depths) + CLEAR * spacing + pull * world.dt**2) if depths else NO_BRINK


def _is_endless(pose: Pose) -> bool:
    """All that is outside a room is its solid."""
    return pose.skeleton is None or isinstance(pose.collider, PlaneCollider) or getattr(pose.collider, "inside", False)


def relative_speeds(positions: Floats, velocities: Floats, spacing: float, dt: float) -> Floats:
    """(n,) m/s: how fast each moves against those near it that it could reach within `dt`; 0 for one alone."""
    from scipy.spatial import KDTree

    distances, others = KDTree(positions).query(positions, np.arange(1, min(NEAREST + 1, len(positions)) + 1))
    speeds = np.linalg.norm(velocities[others] - velocities[:, None], axis=2)
    return np.asarray(np.where(distances < REACH * spacing + speeds * dt, speeds, 0.0).max(axis=1))
