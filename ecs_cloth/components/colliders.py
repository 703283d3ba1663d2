"""Shapes that cloth cannot enter: the base of them all, and those that have a formula."""

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from .. import checks
from ..checks import Floats, Ints, read_only
from ..geometry.rotation import basis, check_rotation
from .base import Bound
from .checked import StateOf, check_form, floats, stored
from .cloth_state import ClothState
from .motion import NO_TURN, Movable, MovableState

DEFAULT_FRICTION = 0.4
PLANE_REACH = 1000.0  # m; how far from its point a plane holds rigid bodies


class Skeleton(NamedTuple):
    """How a collider's nodes are joined. It is all that lies within `radius` of those edges and triangles."""

    edges: Ints  # (m, 2)
    triangles: Ints = np.zeros((0, 3), np.int64)  # (f, 3)
    radius: float = 0.0  # m


@dataclass(eq=False)
class ColliderState(MovableState):
    force: Floats = stored(read_only(np.zeros(3)), floats(3), optional=True)  # N
    torque: Floats = stored(read_only(np.zeros(3)), floats(3), optional=True)  # N m
    is_new: bool = stored(True, bool, optional=True)  # until it has been through a frame
    is_troubled: bool = stored(False, bool, optional=True)  # whether it pinched or crossed cloth in the last frame
    crossed_for: float = stored(0.0, float, optional=True)  # s
    last_nodes: Floats | None = stored(None, floats(None, 3), None, optional=True)  # m, where the last frame left them
    last_radius: float | None = stored(None, float, None, optional=True)  # m
    orientation: Floats = stored(NO_TURN, floats(3, 3), optional=True)  # of a user's shape, which knows nothing of it
    across: Floats = stored(NO_TURN[0], floats(3), optional=True)  # a direction in a plane
    origin: Floats = stored(read_only(np.zeros(3)), floats(3), optional=True)  # m, of a mesh's own coordinates
    turn: Floats = field(default_factory=lambda: NO_TURN)  # (3, 3), in this frame
    skeleton: Skeleton | None = None
    triangle_order: tuple[Ints, Ints] | None = None  # triangles, and their order in a tree of boxes
    winding: tuple[Skeleton | None, Floats, bool] | None = None  # which way each faces, and whether they are closed


class _Torque:
    """(3,) N m: the moment of what it received, about the point that a `Motion` sets, averaged over the last frame."""

    def __get__(self, collider: "Collider | None", _: type | None = None) -> Floats:
        if collider is None:  # unlike a property, this leaves a subclass free to have a field of the same name
            raise AttributeError("torque")
        return collider.run_state.torque


class Collider(Movable):
    """Subclass it and define `distance` for a shape of your own.

    Give the subclass a `center` (3,) if it is to move: a change to that sweeps over the next frame, and
    a `Motion` sets it and turns the shape about it.
    """

    friction: float = DEFAULT_FRICTION
    run_state = StateOf(ColliderState)

    @property
    def force(self) -> Floats:
        """(3,) N: the push that it received, averaged over the last frame."""
        return self.run_state.force

    torque = _Torque()

    def place(self, position: Any = None, rotation: Any = None) -> None:
        """Put it somewhere else, passing through nothing on the way. The arguments are those of a `Motion`.

        With neither, it is put where its fields say.
        """
        state = self.run_state
        pivot = self.get_pivot().copy() if position is None else checks.vector("position", position)
        turned = state.turned if rotation is None else read_only(check_rotation("rotation", rotation))
        checks.tame("position", pivot)
        if position is not None or rotation is not None:
            self.place_about(pivot, NO_TURN if rotation is None else turned @ state.turned.T)
        state.turned, state.is_troubled = turned, False
        self.start_sweep()
        for other in state.companions.values() if state.storage is None else state.storage.components(Bound):
            if isinstance(other, Bound) and (
                other.run_state.companions is state.companions or getattr(other.run_state, "carrier", None) is self
            ):
                other.on_collider_placed()

    def distance(self, points: Floats) -> tuple[Floats, Floats]:
        """For `points` (n, 3): signed distances (n,), negative inside, and unit normals (n, 3) that point out."""
        raise NotImplementedError(f"{type(self).__name__} has no distance(points)")

    def get_skeleton(self) -> Skeleton | None:
        """How its nodes are joined; None for a user's shape."""
        return self.run_state.skeleton

    def get_nodes(self) -> Floats:
        """(n, 3) m: its corners, ends or centre."""
        return self.get_pivot()[None]

    def get_pivot(self) -> Floats:
        return np.array(getattr(self, "center", (0, 0, 0)), float)

    def move_about(self, pivot: Floats, turn: Floats) -> None:
        self.place_about(pivot, turn)
        self.run_state.turn = read_only(turn @ self.run_state.turn)

    def place_about(self, pivot: Floats, turn: Floats) -> None:
        """As `move_about`, but nothing feels it turn."""
        if not hasattr(self, "center"):
            raise ValueError(f"{type(self).__name__} needs a field `center` to be moved")
        self.center: Any = pivot.copy()
        self.run_state.orientation = read_only(turn @ self.run_state.orientation)

    def start_sweep(self) -> None:
        self.run_state.last_nodes, self.run_state.turn = read_only(self.get_nodes().copy()), NO_TURN

    def check_fit(self, cloth: ClothState | None) -> None:
        if self.get_skeleton() is None and type(self).distance is Collider.distance:
            raise TypeError(f"{type(self).__name__} must define distance(self, points)")

    def check_values(self) -> None:
        checks.non_negative("friction", self.friction)
        with np.errstate(all="ignore"):
            tame = np.abs(self.get_nodes()).max() < checks.FARTHEST
        if not tame:
            for name in self.field_checks:
                checks.tame(name, np.atleast_1d(getattr(self, name)).astype(float))
            checks.tame("center", self.get_pivot())
            checks.tame("its corners", self.get_nodes())

    def on_resume(self) -> None:
        check_form("last_nodes", self.run_state.last_nodes, floats(*self.get_nodes().shape), None)

    def on_detach(self) -> None:
        self.run_state.last_nodes = None


class RoundCollider(Collider):
    """A sphere or a capsule."""

    radius: float

    def distance(self, points: Floats) -> tuple[Floats, Floats]:
        a, b = self.get_nodes()[[0, -1]]
        relative = checks.array("points", points, (None, 3)) - a
        outward = relative - np.clip(relative @ (b - a) / (((b - a) ** 2).sum() or 1.0), 0, 1)[:, None] * (b - a)
        lengths = np.linalg.norm(outward, axis=1)
        outward[lengths == 0] = (0, 0, 1)
        return lengths - self.radius, outward / np.where(lengths > 0, lengths, 1.0)[:, None]

    def get_skeleton(self) -> Skeleton:
        return Skeleton(np.array([[0, len(self.get_nodes()) - 1]]), radius=self.radius)

    def start_sweep(self) -> None:
        super().start_sweep()
        self.run_state.last_radius = self.radius

    def get_inertia(self) -> Floats:
        """(3, 3) m²: about its middle, for each kg."""
        a, b = self.get_nodes()[[0, -1]]
        length, r = float(np.linalg.norm(b - a)), self.radius
        shaft = length / (length + 4 * r / 3)  # its share of the volume
        along = r**2 * (shaft / 2 + (1 - shaft) * 2 / 5)
        across = shaft * (r**2 / 4 + length**2 / 12) + (1 - shaft) * (2 * r**2 / 5 + length**2 / 4 + 3 * length * r / 8)
        inertia: Floats = across * np.eye(3) + (along - across) * np.outer(b - a, b - a) / (length**2 or 1.0)
        return inertia


@dataclass(eq=False)
class SphereCollider(RoundCollider):
    """A solid ball."""

    center: Any  # (3,) m
    radius: float
    friction: float = DEFAULT_FRICTION
    field_checks: ClassVar = {"center": checks.vector, "radius": checks.positive, "friction": checks.non_negative}

    def place_about(self, pivot: Floats, turn: Floats) -> None:
        self.center[:] = pivot

    def get_inertia(self) -> Floats:
        return NO_TURN * (0.4 * self.radius**2)


@dataclass(eq=False)
class CapsuleCollider(RoundCollider):
    """All that lies within `radius` of the segment from `a` to `b`."""

    a: Any  # (3,) m
    b: Any
    radius: float
    friction: float = DEFAULT_FRICTION
    field_checks: ClassVar = {
        **dict.fromkeys("ab", checks.vector),
        "radius": checks.positive,
        "friction": checks.non_negative,
    }

    def get_nodes(self) -> Floats:
        return np.array([self.a, self.b])

    def get_pivot(self) -> Floats:
        return np.asarray((self.a + self.b) / 2)

    def place_about(self, pivot: Floats, turn: Floats) -> None:
        self.a[:], self.b[:] = self._carried(self.a, pivot, turn), self._carried(self.b, pivot, turn)


@dataclass(eq=False)
class PlaneCollider(Collider):
    """Solid on the side that `normal` points away from."""

    point: Any = (0.0, 0.0, 0.0)  # (3,) m
    normal: Any = (0.0, 0.0, 1.0)
    friction: float = DEFAULT_FRICTION
    field_checks: ClassVar = {"point": checks.vector, "normal": checks.direction, "friction": checks.non_negative}

    def __post_init__(self) -> None:
        self.run_state.across = read_only(basis(self.normal)[0])

    def distance(self, points: Floats) -> tuple[Floats, Floats]:
        relative, normal = (
            checks.array("points", points, (None, 3)) - self.point,
            checks.direction("normal", self.normal),
        )
        return relative @ normal, np.tile(normal, (len(relative), 1))

    def get_skeleton(self) -> Skeleton:
        return Skeleton(np.zeros((0, 2), np.int64), np.array([[2, 3, 4]]))

    def get_nodes(self) -> Floats:
        """Its point, the tip of its normal, and a wide triangle."""
        normal = checks.direction("normal", self.normal)
        first = self.run_state.across - normal * (self.run_state.across @ normal)
        first = first / length if (length := math.hypot(*first)) > 0.1 else basis(normal)[0]
        frame = np.array([normal, first, normal[[1, 2, 0]] * first[[2, 0, 1]] - normal[[2, 0, 1]] * first[[1, 2, 0]]])
        nodes: Floats = self.point + _PLANE_NODES @ frame
        return nodes

    def get_pivot(self) -> Floats:
        return np.asarray(self.point)

    def place_about(self, pivot: Floats, turn: Floats) -> None:
        self.point[:], self.normal[:], self.run_state.across = (
            pivot,
            turn @ self.normal,
            read_only(turn @ self.run_state.across),
        )


_PLANE_NODES = np.array([(0, 0, 0), (1, 0, 0), (0, 2, 0), (0, -1, 1.8), (0, -1, -1.8)]) * (1, PLANE_REACH, PLANE_REACH)
