"""A knife."""

from dataclasses import dataclass
from typing import Any, ClassVar

from .. import checks
from ..checks import Floats
from .base import Bound


@dataclass(eq=False)
class Blade(Bound):
    """A sharp segment. It cuts each edge that it passes through, whichever of the two is moving.

    Moved between frames, it sweeps to its new place during the next. It pushes nothing.
    """

    a: Any  # (3,) m
    b: Any
    _checks: ClassVar = {"a": checks.vector, "b": checks.vector}

    def __post_init__(self) -> None:
        self._last_ends: Floats | None = None
        self._validate()

    def _validate(self) -> None:
        if (checks.vector("a", self.a) == checks.vector("b", self.b)).all():
            raise ValueError("a Blade's ends, a and b, must differ")

    def _detach(self) -> None:
        super()._detach()
        self._last_ends = None
