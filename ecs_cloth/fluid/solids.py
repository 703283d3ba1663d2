"""The world's colliders, as walls at one moment of a frame."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..checks import Floats
from ..components.colliders import NO_TURN, Collider, PlaneCollider, RoundCollider
from ..components.solids import BoxCollider, HeightfieldCollider
from ..geometry.rotation import matrix_of, vector_of
from ..systems.collide import Collide
from ..systems.contact.cast import solids_of
from ..systems.contact.sampled import measure
from .components import Wall
from .kernels import walls as kernels
from .kernels.cells import Water
from .kernels.walls import BOX, GROUND, PLANE, ROUND, Contacts, Solid, Walls

if TYPE_CHECKING:
    from ..world import World

_FLAT = np.zeros((2, 2))


class Pose(NamedTuple):
    collider: Collider
    nodes: Floats  # (n, 3) m
    turn: Floats  # (3, 3) still to come in this frame
    group: int  # among `Collide`'s bodies, if it is a rigid one; otherwise -1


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
        self.speed = 0.0  # m/s, of the fastest
        for k, (collider, start, end, body) in enumerate(solids):
            self.walls.grip[k] = 1 - (world.try_component(collider._entity, Wall) or Wall()).slip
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
            self.poses.append(Pose(collider, nodes, turn, group))

    def find_contacts(self, water: Water, reach: float, contacts: Contacts) -> tuple[Contacts, int]:
        """Reuses `contacts` if they have room. Also returns how many there are."""
        count = 0
        for k, pose in enumerate(self.poses):
            for solid in (solids := _solids(pose)):
                contacts = with_room(contacts, count, count + water.size)
                count = kernels.find_contacts(water, solid, k, reach, contacts, count)
            if not solids:
                contacts, shape = with_room(contacts, count, count + water.size), pose.collider
                if shape._skeleton() is not None:
                    raise ValueError(f"water cannot meet a {type(shape).__name__}")
                points, turned = water.point[: water.size, :3], pose.turn.T @ shape._orientation
                distances, normals = measure(shape, points, pose.nodes[0], turned)
                count = kernels.take_contacts(water, distances, normals.T.copy(), k, reach, contacts, count)
        return contacts, count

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


def no_contacts(size: int = 0) -> Contacts:
    numbers = np.empty(size, np.int64), np.empty(size, np.int64)
    return Contacts(*numbers, np.empty(size), np.empty((3, size)), np.empty(size), np.empty((3, size)))


def with_room(contacts: Contacts, count: int, size: int) -> Contacts:
    if len(contacts.particle) >= size:
        return contacts
    larger = no_contacts(size * 3 // 2)
    for old, new in zip(contacts, larger, strict=True):
        new[..., :count] = old[..., :count]
    return larger


def _solid(kind: int, *vectors: Floats, radius: float = 0.0, heights: Floats = _FLAT) -> Solid:
    return Solid(kind, np.array(vectors).T.copy(), radius, heights)


def _solids(pose: Pose) -> list[Solid]:
    """None for a shape that has no formula here. A room is six planes, so that its corners count in full."""
    shape, nodes = pose.collider, pose.nodes
    if isinstance(shape, PlaneCollider):
        return [_solid(PLANE, nodes[0], (nodes[1] - nodes[0]) / np.linalg.norm(nodes[1] - nodes[0]))]
    if isinstance(shape, RoundCollider):
        return [_solid(ROUND, nodes[0], nodes[-1], radius=shape.radius)]
    if isinstance(shape, HeightfieldCollider):
        origin = nodes[0] - (0, 0, shape.heights[0, 0])
        return [_solid(GROUND, origin, np.append(shape.size, 0), heights=np.ascontiguousarray(shape.heights))]
    if not isinstance(shape, BoxCollider):
        return []
    middle, sides = nodes.mean(axis=0), nodes[[4, 2, 1]] - nodes[0]
    halves = np.linalg.norm(sides, axis=1) / 2
    axes = sides / (2 * halves[:, None])
    if not shape.inside:
        return [_solid(BOX, middle, halves, *axes)]
    return [
        _solid(PLANE, middle - way * half * axis, way * axis)
        for axis, half in zip(axes, halves, strict=True)
        for way in (1, -1)
    ]
