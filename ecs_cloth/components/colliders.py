"""Solid shapes that cloth cannot enter."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .. import checks
from ..checks import Floats, read_only
from .motion import Movable

DEFAULT_FRICTION = 0.4
NO_TURN = read_only(np.eye(3))


class Collider(Movable):
    """Moved between frames, a collider sweeps to its new place during the next."""

    friction: float
    _force: Floats = read_only(np.zeros(3))
    _last_pose: Floats | None = None
    _turn: Floats = NO_TURN  # (3, 3): what a `Motion` gave it for this frame

    @property
    def force(self) -> Floats:
        """(3,) N: the push that it received from cloth, averaged over the last frame."""
        return self._force

    def _pose(self) -> list[float]:
        """Seven numbers, as `kernels.contact.Shapes` lays them out."""
        raise NotImplementedError

    def _move(self, pivot: Floats, turn: Floats) -> None:
        self._turn = read_only(turn @ self._turn)

    def _start_here(self) -> None:
        self._last_pose, self._turn = read_only(np.array(self._pose())), NO_TURN

    def _validate(self) -> None:
        if not math.isfinite(sum(self._pose())):
            for name, check in self._checks.items():
                check(name, getattr(self, name))

    def _detach(self) -> None:
        super()._detach()
        self._last_pose = None


@dataclass(eq=False)
class SphereCollider(Collider):
    center: Any  # (3,) m
    radius: float
    friction: float = DEFAULT_FRICTION
    _checks: ClassVar = {"center": checks.vector, "radius": checks.positive, "friction": checks.non_negative}

    def _pose(self) -> list[float]:
        return [*self.center, *self.center, self.radius]

    def _pivot(self) -> Floats:
        return np.asarray(self.center)

    def _move(self, pivot: Floats, turn: Floats) -> None:
        super()._move(pivot, turn)
        self.center[:] = pivot


@dataclass(eq=False)
class CapsuleCollider(Collider):
    """All that lies within `radius` of the segment from `a` to `b`."""

    a: Any  # (3,) m
    b: Any
    radius: float
    friction: float = DEFAULT_FRICTION
    _checks: ClassVar = {
        "a": checks.vector,
        "b": checks.vector,
        "radius": checks.positive,
        "friction": checks.non_negative,
    }

    def _pose(self) -> list[float]:
        return [*self.a, *self.b, self.radius]

    def _pivot(self) -> Floats:
        return np.asarray((self.a + self.b) / 2)

    def _move(self, pivot: Floats, turn: Floats) -> None:
        super()._move(pivot, turn)
        self.a[:], self.b[:] = self._carried(self.a, pivot, turn), self._carried(self.b, pivot, turn)


@dataclass(eq=False)
class PlaneCollider(Collider):
    """Solid on the side that `normal` points away from."""

    point: Any = (0.0, 0.0, 0.0)  # (3,) m
    normal: Any = (0.0, 0.0, 1.0)
    friction: float = DEFAULT_FRICTION
    _checks: ClassVar = {"point": checks.vector, "normal": checks.direction, "friction": checks.non_negative}

    def _pose(self) -> list[float]:
        return [*self.point, *checks.direction("normal", self.normal), 0.0]

    def _pivot(self) -> Floats:
        return np.asarray(self.point)

    def _move(self, pivot: Floats, turn: Floats) -> None:
        super()._move(pivot, turn)
        self.point[:], self.normal[:] = pivot, turn @ self.normal
