"""A cylinder with flat ends."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .. import checks
from ..checks import Floats, read_only
from ..geometry import topology
from ..geometry.rotation import basis
from .colliders import DEFAULT_FRICTION, Collider, Skeleton

SIDES = 64  # of the prism that cloth meets, which lies within 0.12% of the radius
_TURNS = np.linspace(0, 2 * np.pi, SIDES, endpoint=False)


def _prism() -> Skeleton:
    """The rim at `a`, that at `b`, and then `a` and `b` themselves."""
    k, after, a = np.arange(SIDES), np.roll(np.arange(SIDES), -1), np.full(SIDES, 2 * SIDES)
    faces = [(k, after, after + SIDES), (k, after + SIDES, k + SIDES), (a, after, k), (a + 1, k + SIDES, after + SIDES)]
    triangles = np.concatenate([np.stack(corners, axis=1) for corners in faces])
    return Skeleton(read_only(topology.unique_edges(topology.sides(triangles), 2 * SIDES + 2)), read_only(triangles))


_PRISM = _prism()


@dataclass(eq=False)
class CylinderCollider(Collider):
    """A solid cylinder, whose flat ends have their centres at `a` and `b`."""

    a: Any  # (3,) m
    b: Any
    radius: float
    friction: float = DEFAULT_FRICTION
    field_checks: ClassVar = {
        **dict.fromkeys("ab", checks.vector),
        "radius": checks.positive,
        "friction": checks.non_negative,
    }

    def __post_init__(self) -> None:
        self.run_state.across = read_only(basis(self._axis())[0])

    def _axis(self) -> Floats:
        return checks.direction("a CylinderCollider's length, from a to b,", self.b - self.a)

    def _across(self) -> Floats:
        first = self.run_state.across - self._axis() * (self.run_state.across @ self._axis())
        return np.asarray(first / length if (length := np.linalg.norm(first)) > 0.1 else basis(self._axis())[0])

    def distance(self, points: Floats) -> tuple[Floats, Floats]:
        relative, axis = checks.array("points", points, (None, 3)) - self.get_pivot(), self._axis()
        outward = relative - np.outer(height := relative @ axis, axis)
        reach = np.linalg.norm(outward, axis=1, keepdims=True)
        outward = np.where(reach > 0, outward / np.maximum(reach, 1e-300), self._across())
        beyond = np.c_[reach - self.radius, np.abs(height) - np.linalg.norm(self.b - self.a) / 2]
        outside = np.linalg.norm(np.maximum(beyond, 0), axis=1, keepdims=True)
        shares = np.where(outside > 0, beyond.clip(0) / np.maximum(outside, 1e-300), np.eye(2)[beyond.argmax(axis=1)])
        normals = shares[:, :1] * outward + np.outer(np.copysign(shares[:, 1], height), axis)
        return outside[:, 0] + np.minimum(beyond.max(axis=1), 0), normals

    def get_skeleton(self) -> Skeleton:
        return _PRISM

    def get_nodes(self) -> Floats:
        if not np.isfinite(self.b - self.a).all():
            return np.full((2 * SIDES + 2, 3), np.nan)
        first = self._across()
        rim = self.radius * (np.outer(np.cos(_TURNS), first) + np.outer(np.sin(_TURNS), np.cross(self._axis(), first)))
        return np.vstack([self.a + rim, self.b + rim, self.a, self.b])

    def get_pivot(self) -> Floats:
        return np.asarray((self.a + self.b) / 2)

    def place_about(self, pivot: Floats, turn: Floats) -> None:
        self.a[:], self.b[:] = self._carried(self.a, pivot, turn), self._carried(self.b, pivot, turn)
        self.run_state.across = read_only(turn @ self.run_state.across)
