"""The geometry of a view."""

from typing import Any, NamedTuple

import numpy as np

from .. import checks
from ..checks import Floats

MOST_PIXELS = 8192  # along a side


def check_size(name: str, value: Any) -> tuple[int, int]:
    if np.shape(value) != (2,):
        raise ValueError(f"{name} must be (width, height) in pixels, not {value!r}")
    width, height = (checks.count(name, side) for side in value)
    if max(width, height) > MOST_PIXELS:
        raise ValueError(f"{name} is {width} x {height} pixels, over the limit of {MOST_PIXELS} a side")
    return width, height


def check_fov(name: str, value: Any) -> float:
    if not 0.01 <= (fov := checks.number(name, value)) <= 179:
        raise ValueError(f"{name} must be from 0.01 to 179 degrees, not {fov:g}")
    return fov


class Pinhole(NamedTuple):
    """Its axes are OpenCV's: x right, y down and z ahead, with the middle of the top left pixel at (0, 0)."""

    position: Floats  # (3,) m
    axes: Floats  # (3, 3): a row for each
    focal: float  # pixels
    size: tuple[int, int]

    @classmethod
    def aimed(cls, position: Floats, target: Floats, up: Floats, fov: float, size: tuple[int, int]) -> "Pinhole":
        checks.tame("position", position)
        checks.tame("target", target)
        if (distance := np.linalg.norm(target - position)) < 1e-9:
            raise ValueError(f"a Camera cannot look at itself: its position and target are both {target.tolist()}")
        ahead = (target - position) / distance
        # Looking along `up` says nothing of the roll. Straight down then shows x to the right, as a map does.
        right = next(own for way in (up, (0, 1, 0), (0, 0, 1)) if np.linalg.norm(own := np.cross(ahead, way)) > 1e-9)
        right = right / np.linalg.norm(right)
        focal = size[1] / 2 / np.tan(np.radians(fov) / 2)
        return cls(position.copy(), np.array([right, np.cross(ahead, right), ahead]), float(focal), size)

    @property
    def center(self) -> tuple[float, float]:
        return (self.size[0] - 1) / 2, (self.size[1] - 1) / 2

    def seen(self, points: Floats) -> Floats:
        """(n, 3) m, along its own axes."""
        return np.asarray((points - self.position) @ self.axes.T)

    def pixel_widths(self, points: Floats) -> Floats:
        """(n,) m: what a pixel covers at the depth of each."""
        return np.asarray(np.abs(self.seen(points)[:, 2]) / self.focal)

    def resized(self, size: tuple[int, int]) -> "Pinhole":
        """It still shows all that it did."""
        return self._replace(size=size, focal=self.focal * min(size[0] / self.size[0], size[1] / self.size[1]))

    def unprojected(self, depth: Floats) -> Floats:
        """(n, 3) m in the world, for the pixels that show something, row by row."""
        row, column = np.nonzero(np.isfinite(depth))
        rays = np.c_[(np.c_[column, row] - self.center) / self.focal, np.ones(len(row))]
        return np.asarray(self.position + (rays * depth[row, column, None]) @ self.axes)
