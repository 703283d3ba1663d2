"""A collider of your own needs only its distance."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import ecs_cloth as ec


@ec.component("torus_collider")
@dataclass(eq=False)
class TorusCollider(ec.Collider):
    """A ring that lies level, unless a `Motion` turns it."""

    center: tuple[float, float, float]  # m
    major: float  # m, to the middle of the tube
    minor: float  # m, the tube's radius
    friction: float = 0.4

    def distance(self, points: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        relative = points - self.center
        angle = np.arctan2(relative[:, 1], relative[:, 0])
        outward = relative - self.major * np.stack([np.cos(angle), np.sin(angle), 0 * angle], axis=1)
        lengths = np.maximum(np.linalg.norm(outward, axis=1), 1e-12)
        return lengths - self.minor, outward / lengths[:, None]
