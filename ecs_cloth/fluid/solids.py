"""The world's colliders, as walls at one moment of a frame."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..checks import Floats
from ..components.colliders import NO_TURN, Collider, PlaneCollider
from ..components.solids import HeightfieldCollider, MeshCollider
from ..geometry.rotation import matrix_of, vector_of
from ..systems.collide import Collide
from ..systems.contact.cast import solids_of
from .components import Wall
from .kernels.walls import Walls

if TYPE_CHECKING:
    from ..world import World

STEEP = 1.0  # rise over run


class Pose(NamedTuple):
    collider: Collider
    nodes: Floats  # (n, 3) m
    turn: Floats  # (3, 3) still to come in this frame
    group: int  # among `Collide`'s bodies, if it is a rigid one; otherwise -1
    method: str | None
    by_triangles: bool  # whether its contacts come from them, and not from a formula
    drift: Floats  # (n, 3) m/s of the nodes, beyond what the wall's own velocity and spin give them


def _has_no_formula(collider: Collider) -> bool:
    """A heightfield's formula knows only the ground under a particle, and would miss a steep bank beside it."""
    if isinstance(collider, HeightfieldCollider):
        heights, cells = collider.heights, collider.size[::-1] / (np.array(collider.heights.shape) - 1)
        return any(np.abs(np.diff(heights, axis=axis)).max() > STEEP * cells[axis] for axis in (0, 1))
    return isinstance(collider, MeshCollider)


class Surroundings:
    """With `moving`, inside a frame's substeps, where `Collide` holds the rigid bodies."""

    def __init__(self, world: World, moving: bool) -> None:
        solids, progress = solids_of(world), world._progress
        collide = world.get_system(Collide) if moving and any(solid.body for solid in solids) else None
        self._bodies, groups = collide._rigid_bodies(world) if collide else (None, {})
        count = len(solids)
        pivot, velocity, spin, impulse, twist = (np.zeros((3, count)) for _ in range(5))
        self.walls = Walls(
            pivot, velocity, spin, np.zeros(count), np.zeros(count), np.zeros((3, 3, count)), impulse, twist
        )
        self.poses: list[Pose] = []
        self.speed, self.fastest = 0.0, 0  # m/s, and the entity that has it
        for k, (collider, start, end, body, _) in enumerate(solids):
            before = self.speed
            wall = world.try_component(collider._entity, Wall) or Wall()
            self.walls.grip[k] = 1 - wall.slip
            turn, group, shift = NO_TURN, groups.get(collider, -1), (end - start) / world.dt
            if group >= 0:
                nodes = self._follow_body(k, group, start - collider._pivot())
            else:
                nodes, anchor = (
                    start + (end - start) * progress,
                    slice(1 if isinstance(collider, PlaneCollider) else None),
                )
                pivot[:, k], velocity[:, k] = nodes[anchor].mean(axis=0), shift[anchor].mean(axis=0)
                self.speed = max(self.speed, float(np.abs(shift[anchor]).max()))
                if collider._turn is not NO_TURN:
                    spin[:, k] = vector_of(collider._turn) / world.dt
                    turn = matrix_of(spin[:, k] * (1 - progress) * world.dt)
            if body is not None:
                self.speed = max(self.speed, float(np.linalg.norm(velocity[:, k] if group >= 0 else body.velocity)))
            self.fastest = collider._entity if self.speed > before else self.fastest
            drift = np.zeros_like(nodes)
            by_triangles = wall.method == "triangles" or _has_no_formula(collider)
            if by_triangles and isinstance(collider, MeshCollider | HeightfieldCollider):  # it may be changing shape
                drift, velocity[:, k], spin[:, k] = shift, 0.0, 0.0
            self.poses.append(Pose(collider, nodes, turn, group, wall.method, by_triangles, drift))

    def push_bodies(self) -> None:
        for k, pose in enumerate(self.poses):
            if pose.group >= 0 and self._bodies is not None:
                self._bodies.velocity[:, pose.group] += self.walls.impulse[:, k] * self.walls.inverse_mass[k]
                self._bodies.momentum[:, pose.group] += self.walls.twist[:, k]

    def _follow_body(self, k: int, group: int, arms: Floats) -> Floats:
        assert self._bodies is not None
        b, walls, turn = self._bodies, self.walls, self._bodies.axes[:, :, group].T
        walls.inverse_mass[k], walls.inverse_inertia[:, :, k] = (
            b.inverse_mass[group],
            turn @ b.inverse_inertia[:, :, group] @ turn.T,
        )
        walls.pivot[:, k], walls.velocity[:, k] = b.center[:, group], b.velocity[:, group]
        walls.spin[:, k] = walls.inverse_inertia[:, :, k] @ b.momentum[:, group]
        nodes: Floats = b.center[:, group] + arms @ turn.T
        return nodes
