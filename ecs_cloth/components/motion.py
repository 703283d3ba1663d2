"""Moving things on a set path."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .. import checks
from ..checks import Floats, read_only
from .base import Bound
from .checked import StateOf, floats, stored
from .cloth_state import BoundState

NO_TURN = read_only(np.eye(3))


@dataclass(eq=False)
class MovableState(BoundState):
    turned: Floats = stored(NO_TURN, floats(3, 3), optional=True)  # since it was made: by a `Motion`, or as a body


@dataclass(eq=False)
class MotionState(BoundState):
    begun: bool = stored(False, bool)


class Movable(Bound):
    """A collider, a grip, a blade or a camera."""

    run_state = StateOf(MovableState)

    def get_pivot(self) -> Floats:
        """(3,) m: the point that a `Motion`'s position sets, and its rotation turns about."""
        raise NotImplementedError

    def move_about(self, pivot: Floats, turn: Floats) -> None:
        """Turn by the matrix `turn` about the pivot, and take that to a new place."""
        raise NotImplementedError

    def start_sweep(self) -> None:
        """Let the next frame's sweep begin from the present pose."""

    def _carried(self, point: Floats, pivot: Floats, turn: Floats) -> Floats:
        return pivot + turn @ (point - self.get_pivot())


Path = Callable[[float], Any] | tuple[tuple[float, Floats], ...]


def _path(name: str, value: Any) -> Path:
    if callable(value):
        return value  # type: ignore[no-any-return]
    try:
        pairs = [(time, place) for time, place in (value.items() if isinstance(value, dict) else value)]
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be a function of time, or keyframes [(time, (x, y, z)), ...]") from None
    keyframes = tuple((checks.number(f"{name}'s time", t), read_only(checks.vector(name, place))) for t, place in pairs)
    times = [time for time, _ in keyframes]
    if not times or (np.diff(times) <= 0).any():
        raise ValueError(f"{name} needs one or more keyframes in order of time, but has the times {times}")
    return keyframes


@dataclass(eq=False)
class Motion(Bound):
    """Drives the colliders, grip, blade and camera on its entity. A field is keyframes or a function of `world.time`.

    Keyframes, `[(time, (x, y, z)), ...]`, are joined by straight lines, and the first and last are held.
    """

    position: Any = None  # m: of a sphere's centre, a plane's point, a grip's target, a capsule's or a blade's middle
    rotation: Any = None  # about that point, from the pose that it was made in: the axis times the angle in radians
    field_checks: ClassVar = {"position": checks.optional(_path), "rotation": checks.optional(_path)}
    run_state = StateOf(MotionState)

    def __post_init__(self) -> None:
        if self.position is None and self.rotation is None:
            raise ValueError("a Motion needs a position, a rotation or both")

    def value_at(self, name: str, time: float) -> Floats | None:
        """Its "position" or "rotation" at a time, or None if it has none."""
        path = getattr(self, name)
        if path is None or callable(path):
            return None if path is None else checks.vector(f"Motion's {name} at {time:g} s", path(time))
        times, places = zip(*path, strict=True)
        return np.array([np.interp(time, times, axis) for axis in np.transpose(places)])

    def on_detach(self) -> None:
        self.run_state.begun = False
