"""A knife."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .. import checks
from ..checks import Floats, read_only
from ..core.stored import Stored, floats
from .motion import Movable


@dataclass(eq=False)
class Blade(Movable):
    """A sharp segment. It cuts each edge that it passes through, whichever of the two is moving.

    Moved between frames, it sweeps to its new place during the next. It pushes nothing.
    """

    a: Any  # (3,) m
    b: Any
    _checks: ClassVar = {"a": checks.vector, "b": checks.vector}
    _stored: ClassVar = {"last_ends": Stored("_last_ends", floats(3, 2), None)}

    def __post_init__(self) -> None:
        self._last_ends: Floats | None = None
        self._validate()

    def _pivot(self) -> Floats:
        return np.asarray((self.a + self.b) / 2)

    def _move(self, pivot: Floats, turn: Floats) -> None:
        self.a[:], self.b[:] = self._carried(self.a, pivot, turn), self._carried(self.b, pivot, turn)

    def _start_here(self) -> None:
        self._last_ends = read_only(np.stack([self.a, self.b], axis=1))

    def _validate(self) -> None:
        checks.tame("a", self.a)
        checks.tame("b", self.b)
        if (self.a == self.b).all():
            raise ValueError("a Blade's ends, a and b, must differ")

    def _detach(self) -> None:
        super()._detach()
        self._last_ends = None
