"""From a file's coordinates to the world's."""

import numpy as np

from .. import checks
from ..checks import Floats
from .rotation import check_rotation

# Rotations that bring a file's up axis to z.
_UPRIGHT = {"x": [[0, 0, -1], [0, 1, 0], [1, 0, 0]], "y": [[1, 0, 0], [0, 0, -1], [0, 1, 0]], "z": np.eye(3)}


class Placement:
    """The mesh is stood upright, scaled, turned by `rotation` about its own origin, and moved to `origin`."""

    def __init__(
        self,
        scale: object = 1,
        up: object = "z",
        origin: object = (0, 0, 0),
        rotation: object = None,
        size: object = None,
    ) -> None:
        self._up = checks.text("up", up).lower()
        if self._up not in _UPRIGHT:
            raise ValueError(f"up must be 'x', 'y' or 'z', not {up!r}")
        self._scale, self._size = checks.positive("scale", scale), checks.optional(checks.positive)("size", size)
        if self._size is not None and self._scale != 1:
            raise ValueError("size sets the scale, so give one or the other")
        self.origin, self._rotation = checks.vector("origin", origin), check_rotation("rotation", rotation)

    def matrix(self, points: Floats, is_upright: bool = False) -> Floats:
        """(3, 3) for a mesh with these points."""
        if is_upright and self._up != "z":
            raise ValueError("a USD stage says itself which way is up; leave out up, or give a rotation")
        scale = self._scale if self._size is None else self._size / (np.ptp(points, axis=0).max() or 1.0)
        return np.asarray(self._rotation @ (scale * np.array(_UPRIGHT[self._up])))
