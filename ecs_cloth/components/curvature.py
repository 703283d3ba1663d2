"""A smoothing force."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import Bools
from .base import Bound
from .checked import Shaped, StateOf, check_form, stored
from .cloth_state import BoundState


@dataclass(eq=False)
class CurvatureState(BoundState):
    active: Bools = stored(lambda: np.zeros(0, bool), Shaped(bool, (None,)))


@dataclass(eq=False)
class Curvature(Bound):
    """Accelerates each interior particle by `strength * (mean of its neighbours - x)`."""

    strength: float  # 1/s²
    field_checks: ClassVar = {"strength": checks.non_negative}
    run_state = StateOf(CurvatureState)

    @property
    def active(self) -> Bools:
        """(n,) the particles whose stencil is in force. Writable; empty until there is a cloth."""
        return self.run_state.active

    @active.setter
    def active(self, mask: ArrayLike) -> None:
        self.run_state.active[:] = mask

    def on_attach(self) -> None:
        cloth = self.run_state.cloth
        self.run_state.active = np.zeros(0, bool) if cloth is None else cloth.shape.interior.copy()
        if cloth is not None:
            self.active[cloth.shape.edges[~cloth.live]] = False

    def on_resume(self) -> None:
        cloth = self.run_state.cloth
        check_form("active", self.active, Shaped(bool, (0,) if cloth is None else cloth.shape.keep.shape))
