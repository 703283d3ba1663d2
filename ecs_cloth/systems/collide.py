"""Keeping cloth out of colliders."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..checks import read_only
from ..components.colliders import NO_TURN, Collider, PlaneCollider
from ..core.schedule import Priority
from ..geometry.rotation import vector_of
from ..kernels.contact import Shapes, push_out
from .base import BuiltIn

if TYPE_CHECKING:
    from ..world import World

NO_SHAPES = Shapes(
    np.zeros(0, bool), np.zeros((0, 7)), np.zeros((0, 7)), np.zeros((3, 0)), np.zeros(0), np.zeros((3, 0))
)


class Collide(BuiltIn):
    """Move particles out of colliders, with Coulomb friction, and total the force on each collider.

    `Relax` borrows these shapes, so that `Fabric` meets them in every cycle.
    """

    priority = Priority.COLLIDE

    def __init__(self) -> None:
        self._shapes = NO_SHAPES

    def process(self, world: World, dt: float) -> None:
        if self._shapes is not NO_SHAPES:
            push_out(world._tables.p, world._tables.bodies, self._shapes, world._substep)

    def _before_substeps(self, world: World) -> None:
        colliders = [collider for _, collider in world._entities.with_one(Collider)]
        self._shapes = NO_SHAPES
        if colliders:
            end = np.array([collider._pose() for collider in colliders])
            start = [pose if c._last_pose is None else c._last_pose for c, pose in zip(colliders, end, strict=True)]
            self._shapes = Shapes(
                is_plane=np.array([isinstance(collider, PlaneCollider) for collider in colliders]),
                start=np.array(start),
                end=end,
                spin=np.stack([np.zeros(3) if c._turn is NO_TURN else vector_of(c._turn) for c in colliders], axis=1),
                friction=np.array([collider.friction for collider in colliders]),
                impulse=np.zeros((3, len(colliders))),
            )

    def _after_substeps(self, world: World) -> None:
        if self._shapes is not NO_SHAPES:
            forces, poses = (read_only(self._shapes.impulse.T / world._substep.frame_dt), read_only(self._shapes.end))
            for index, (_, collider) in enumerate(world._entities.with_one(Collider)):
                collider._force, collider._last_pose, collider._turn = forces[index], poses[index], NO_TURN
