"""A knife."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .. import checks
from ..checks import Floats, read_only
from .checked import Drawing, StateOf, floats, stored
from .motion import Movable, MovableState

_EDGE = read_only(np.array([[0, 1]]))


@dataclass(eq=False)
class BladeState(MovableState):
    last_ends: Floats | None = stored(None, floats(3, 2), None)  # m, where the last frame left them


@dataclass(eq=False)
class Blade(Movable):
    """A sharp segment. It cuts each edge that it passes through, whichever of the two is moving.

    Moved between frames, it sweeps to its new place during the next. It pushes nothing.
    """

    a: Any  # (3,) m
    b: Any
    field_checks: ClassVar = {"a": checks.vector, "b": checks.vector}
    run_state = StateOf(BladeState)

    def __post_init__(self) -> None:
        self.check_values()

    def get_pivot(self) -> Floats:
        return np.asarray((self.a + self.b) / 2)

    def move_about(self, pivot: Floats, turn: Floats) -> None:
        self.a[:], self.b[:] = self._carried(self.a, pivot, turn), self._carried(self.b, pivot, turn)

    def start_sweep(self) -> None:
        self.run_state.last_ends = read_only(np.stack([self.a, self.b], axis=1))

    def drawing(self) -> Drawing:
        return Drawing("lines", {"nodes": np.stack([self.a, self.b])}, _EDGE)

    def check_values(self) -> None:
        checks.tame("a", self.a)
        checks.tame("b", self.b)
        if (self.a == self.b).all():
            raise ValueError("a Blade's ends, a and b, must differ")

    def on_detach(self) -> None:
        self.run_state.last_ends = None
