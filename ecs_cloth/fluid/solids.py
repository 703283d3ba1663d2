"""The world's colliders, as walls at one moment of a frame."""

from typing import NamedTuple

import numpy as np

from ecs_cloth import Collider, CylinderCollider, HeightfieldCollider, MeshCollider, PlaneCollider, World
from ecs_cloth.ext import Pose, state_of
from ecs_cloth.ext.checks import Floats

from .components import Wall
from .currents import Inflow
from .kernels.walls import Walls

STEEP = 1.0  # rise over run


class WallPose(NamedTuple):
    pose: Pose
    method: str | None
    by_triangles: bool  # whether its contacts come from them, and not from a formula
    drift: Floats  # (n, 3) m/s of the nodes, beyond what the wall's own velocity and spin give them


def _has_no_formula(collider: Collider) -> bool:
    """A heightfield's formula knows only the ground under a particle, and would miss a steep bank beside it."""
    if isinstance(collider, HeightfieldCollider):
        heights, cells = collider.heights, collider.size[::-1] / (np.array(collider.heights.shape) - 1)
        return any(np.abs(np.diff(heights, axis=axis)).max() > STEEP * cells[axis] for axis in (0, 1))
    return isinstance(collider, MeshCollider | CylinderCollider)


class Surroundings:
    def __init__(self, world: World) -> None:
        self._colliders = state_of(world).colliders
        self.inflows = [inflow for _, inflow in world.get_component(Inflow)]
        self.entering = [inflow.velocity * inflow.is_open(world.time) for inflow in self.inflows]  # m/s
        count = len(poses := self._colliders.poses()) + len(self.inflows) + 1
        pivot, velocity, spin, impulse, twist = (np.zeros((3, count)) for _ in range(5))
        self.walls = walls = Walls(
            pivot, velocity, spin, np.zeros(count), np.zeros(count), np.zeros((3, 3, count)), impulse, twist
        )
        self.poses: list[WallPose] = []
        speeds = [(0.0, 0)]
        for k, pose in enumerate(poses):
            collider, wall = pose.collider, pose.collider.run_state.companion(Wall) or Wall()
            pivot[:, k], velocity[:, k], spin[:, k], walls.grip[k] = pose.pivot, pose.velocity, pose.spin, 1 - wall.slip
            walls.inverse_mass[k], walls.inverse_inertia[:, :, k] = pose.inverse_mass, pose.inverse_inertia
            rates = pose.velocity if isinstance(collider, PlaneCollider) else pose.node_velocities
            speed = np.linalg.norm(pose.velocity) if pose.inverse_mass else np.abs(rates).max()
            speeds.append((float(speed), collider.run_state.entity))
            drift, by_triangles = np.zeros_like(pose.nodes), wall.method == "triangles" or _has_no_formula(collider)
            if by_triangles and isinstance(collider, MeshCollider | HeightfieldCollider):  # it may be changing shape
                drift, velocity[:, k], spin[:, k] = pose.node_velocities, 0.0, 0.0
            self.poses.append(WallPose(pose, wall.method, by_triangles, drift))
        walls.grip[len(poses) : -1] = 1.0
        self.cloth = count - 1  # its number among the walls
        self.speed, self.fastest = max(speeds)  # m/s, and the entity that has it

    def on_trial(self) -> Walls:
        """A copy of the walls, to which impulses can be given for nothing."""
        return self.walls._replace(impulse=self.walls.impulse.copy(), twist=self.walls.twist.copy())

    def push_colliders(self) -> None:
        for k, wall in enumerate(self.poses):
            self._colliders.push(wall.pose.collider, self.walls.impulse[:, k], self.walls.twist[:, k])
