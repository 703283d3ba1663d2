"""A smoothing force."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import Bools
from ..core.stored import Shaped, Stored, check_form
from .base import Bound

if TYPE_CHECKING:
    from .cloth import Cloth
    from .tables import Tables


@dataclass(eq=False)
class Curvature(Bound):
    """Accelerates each interior particle by `strength * (mean of its neighbours - x)`."""

    strength: float  # 1/s²
    _checks: ClassVar = {"strength": checks.non_negative}
    _stored: ClassVar = {"active": Stored("_active", Shaped(bool, (None,)))}

    def __post_init__(self) -> None:
        self._active: Bools = np.zeros(0, bool)

    @property
    def active(self) -> Bools:
        """(n,) the particles whose stencil is in force. Writable; empty until there is a cloth."""
        return self._active

    @active.setter
    def active(self, mask: ArrayLike) -> None:
        self._active[:] = mask

    def _resume(self, cloth: Cloth | None) -> None:
        check_form("active", self._active, Shaped(bool, (0,) if cloth is None else cloth._shape.keep.shape))

    def _attach(self, tables: Tables, entity: int, cloth: Cloth | None) -> None:
        super()._attach(tables, entity, cloth)
        self._active = np.zeros(0, bool) if cloth is None else cloth._shape.interior.copy()
        if cloth is not None:
            self._active[cloth.all_edges[~cloth.live]] = False
