"""Contact with a user's own shape, at particles and the middles of edges and faces."""

from __future__ import annotations

import math

import numpy as np

from ... import checks
from ...checks import Floats
from ...components.cloth import Cloth
from ...components.colliders import NO_TURN, Collider
from ...components.fabric import Fabric
from ...geometry.rotation import matrix_of, vector_of
from ...kernels.samples import Samples, place_samples, push_samples
from .cast import Solid


def measure(collider: Collider, points: Floats, center: Floats, orientation: Floats) -> tuple[Floats, Floats]:
    """`distance`, with the shape at another place and turned, and with its answer checked."""
    answer = collider.distance(collider._pivot() + (points - center) @ orientation)
    name = f"{type(collider).__name__}.distance"
    if not isinstance(answer, tuple | list) or len(answer) != 2:
        raise TypeError(f"{name} must return distances and normals")
    distances, normals = np.asarray(answer[0], float), np.asarray(answer[1], float)
    if distances.shape != (len(points),) or normals.shape != points.shape:
        raise ValueError(f"{name} must return shapes (n,) and (n, 3), not {distances.shape} and {normals.shape}")
    if not math.isfinite(normals.sum()) and np.isfinite(points).all():
        checks.array(f"{name}'s normals", normals)
    return np.ascontiguousarray(distances), normals @ orientation.T


class SampledContact:
    """One shape against the part of one cloth that can reach it in this frame."""

    def __init__(self, solid: Solid, cloth: Cloth, travel: float) -> None:
        self.collider, self.cloth = solid.collider, cloth
        self.impulse = np.zeros((3, 1))
        self._start, self._shift = solid.start[0], solid.end[0] - solid.start[0]
        self._spin = vector_of(solid.collider._turn)
        points, material = cloth.positions, cloth._material
        swept = np.linalg.norm(self._shift) + np.linalg.norm(np.cross(self._spin, points - self._start), axis=1)
        reach = travel + swept + 2 * cloth._shape.spacing
        near = (measure(self.collider, points, *self._pose(0.0))[0] < reach) & cloth._shape.keep
        parts = [np.flatnonzero(near)[:, None], *(ends[near[ends].any(axis=1)] for ends in (cloth.edges, cloth.faces))]
        rows = np.concatenate([part[:, np.arange(3) % part.shape[1]] for part in parts]) + cloth._rows.start
        weights = np.repeat(np.tri(3) / [[1], [2], [3]], [len(part) for part in parts], axis=0)
        radius, friction = 0.0, self.collider.friction
        if isinstance(material, Fabric):
            radius, friction = material.thickness / 2, math.sqrt(material.friction * friction)
        self._samples = Samples(
            np.ascontiguousarray(rows), weights, np.full(len(rows), radius), np.full(len(rows), friction)
        )
        self._points = np.zeros((3, len(rows)))

    def __bool__(self) -> bool:
        return len(self._samples.rows) > 0

    def step(self, progress: float, share: float, dt: float) -> None:
        """A step that takes a `share` of the frame, and ends at `progress`."""
        p, points = self.cloth._stores.p, self._points
        place_samples(p.position, self._samples, points)
        center, orientation = self._pose(progress)
        distances, normals = measure(self.collider, points.T, center, orientation)
        travel = (self._shift[:, None] + np.cross(np.eye(3), self._spin) @ (points - center[:, None])) * share
        push_samples(p, self._samples, points, distances, normals.T.copy(), travel, dt, self.impulse)

    def _pose(self, progress: float) -> tuple[Floats, Floats]:
        orientation = self.collider._orientation
        if self.collider._turn is not NO_TURN:
            orientation = matrix_of(self._spin * (progress - 1)) @ orientation
        return self._start + self._shift * progress, orientation
