"""Lattices of particles that fill shapes."""

from contextvars import ContextVar
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ecs_cloth.ext import checks
from ecs_cloth.ext.checks import Floats, Ints

from .kernels.filling import mark_faces

MAX_PARTICLES = 2**22  # for each rank
_RANKS = ContextVar("ranks", default=1)


class Outline(NamedTuple):
    """The shape that was filled, which an `Elastic` takes for its surface."""

    points: Floats  # (n, 3) m of a mesh; or (2, 3), the corners of a box
    faces: Ints | None = None
    uv: Floats | None = None
    is_ball: bool = False  # in that box
    count: int = 0  # type: ignore[assignment]  # the particles in it
    sampled: Ints = np.zeros(0, np.int64)  # a few of those, and where they were: that tells how it has been moved
    sample: Floats = np.zeros((0, 3))

    def holding(self, particles: Floats) -> "Outline":
        sampled = np.random.default_rng(0).choice(len(particles), min(len(particles), 200), replace=False)
        return self._replace(count=len(particles), sampled=sampled, sample=particles[sampled])


def allow_ranks(count: int) -> None:
    """From now on, in this thread, water is for so many to share."""
    _RANKS.set(count)


def check_count(count: float, spacing: float, least: int = 1) -> None:
    if count < least:
        raise ValueError(f"a spacing of {spacing:g} m leaves room for no particle; make it smaller")
    if count > MAX_PARTICLES * _RANKS.get():
        raise ValueError(
            f"a spacing of {spacing:g} m gives {count:,.0f} particles, over the limit of {MAX_PARTICLES:,} "
            "for each rank of a run"
        )


def _lattice(corner: Floats, counts: Floats, spacing: float) -> Floats:
    points: Floats = corner + (np.indices(counts.astype(int).tolist()).reshape(3, -1).T + 0.5) * spacing
    return points


def block(lower: ArrayLike, upper: ArrayLike, spacing: float) -> Floats:
    low, high, spacing = (
        checks.vector("lower", lower),
        checks.vector("upper", upper),
        checks.positive("spacing", spacing),
    )
    if not (low < high).all():
        raise ValueError(f"upper must be above lower on every axis, but they are {high.tolist()} and {low.tolist()}")
    counts = np.floor(np.minimum((high - low) / spacing, 1e30) + 1e-6)
    check_count(counts.prod(), spacing)
    return _lattice(low, counts, spacing)


def sphere(center: ArrayLike, radius: float, spacing: float) -> Floats:
    middle, radius, spacing = (
        checks.vector("center", center),
        checks.positive("radius", radius),
        checks.positive("spacing", spacing),
    )
    check_count(np.floor(4 / 3 * np.pi * min(radius / spacing, 1e30) ** 3), spacing)
    across = 2 * np.ceil(radius / spacing) + 1
    points = _lattice(-np.full(3, across * spacing / 2), np.full(3, across), spacing)
    inside: Floats = middle + points[np.linalg.norm(points, axis=1) < radius]
    return inside


def enclosed(vertices: Floats, faces: Ints, spacing: float) -> Floats:
    spacing, size = checks.positive("spacing", spacing), np.ptp(vertices, axis=0)
    counts = np.ceil(np.minimum(size / spacing, 1e30))
    check_count(counts.prod() / 8, spacing, least=0)  # it cannot be told yet how much of the box it fills
    corner = vertices.min(axis=0) + (size - counts * spacing) / 2
    shape = counts.astype(int) + np.array([0, 0, 1])
    crossed, near = np.zeros(shape, np.int32), np.zeros(shape, bool)
    mark_faces(np.ascontiguousarray((vertices - corner).T / spacing - 0.5), np.array(faces, np.int64), crossed, near)
    inside = crossed.cumsum(axis=2) % 2 == 1
    if inside[:, :, -1].any() or not len(faces) or not crossed.any():
        raise ValueError("the cloth is not closed: its surface is open, so it has no inside to fill")
    points: Floats = corner + (np.argwhere(inside & ~near) + 0.5) * spacing
    if not len(points):
        raise ValueError(f"it is too thin for a spacing of {spacing:g} m, which leaves room for no particle")
    check_count(len(points), spacing)
    return points
