"""Cutting specimens from a fabric."""

import copy
from typing import Any

import numpy as np

from .. import checks
from ..components.cloth import Cloth
from ..components.curve import Curve, Stiffness, least_slope
from ..components.fabric import Fabric
from ..components.fabric_fields import both
from ..components.tearing import Tearing

DIRECTIONS = ("warp", "weft")
MOST_PARTICLES = 200_000
GRADING = 3.0


def way_of(direction: str) -> int:
    """Its place in a pair."""
    if direction not in DIRECTIONS:
        raise ValueError(f'direction must be "warp" or "weft", not {direction!r}')
    return DIRECTIONS.index(direction)


def changed(fabric: Fabric, **changes: Any) -> Fabric:
    """A copy. Its grain is the specimen's own."""
    if not isinstance(fabric, Fabric):
        raise TypeError(f"fabric must be a Fabric, such as Fabric.preset('cotton'), not {fabric!r}")
    if fabric.regions:
        raise ValueError("a specimen is of one fabric, but this has regions; test each as a Fabric of its own")
    twin = copy.copy(fabric)
    for name, value in ({"grain": None} | changes).items():
        setattr(twin, name, value)
    return twin


def fresh(tearing: Tearing | None, needed_for: str | None = None) -> list[Tearing]:
    """One like it that belongs to no entity, or none."""
    if tearing is None and needed_for is None:
        return []
    if not isinstance(tearing, Tearing):
        needs = f"{needed_for} needs" if needed_for else "tearing must be"
        raise TypeError(f"{needs} a Tearing, such as Tearing.preset('aircraft-cotton'), not {tearing!r}")
    if np.size(tearing.threshold) > 2 or tearing.particles is not None or not np.isfinite(tearing.threshold).all():
        raise ValueError("a specimen's Tearing needs a finite threshold, or one for each yarn, and no particles")
    if not np.min(tearing.threshold) > 0:
        raise ValueError("a specimen's Tearing needs a threshold above 0")
    if not tearing.automatic or tearing.max_breaks_per_step is not None or tearing.timing != "continuous":
        raise ValueError("a specimen's Tearing must leave automatic, max_breaks_per_step and timing as they are")
    return [Tearing(tearing.threshold, toughness=tearing.toughness)]


def threshold_of(tearing: Tearing, way: int) -> float:
    return float(np.broadcast_to(tearing.threshold, 2)[way])


def soft_modulus(stiffness: Stiffness) -> float:
    """N/m: that of its slowest waves, passing over a slack toe."""
    secant = stiffness.tensions[-1] / stiffness.strains[-1] if isinstance(stiffness, Curve) else stiffness
    return max(least_slope(stiffness), 0.02 * secant)


def yarn_modulus(fabric: Fabric, way: int) -> float:
    return soft_modulus(both(fabric.stretch)[way])


def cells_in(length: float, spacing: float, least: int = 2) -> int:
    count = round(length / checks.positive("spacing", spacing))
    if not least <= count <= MOST_PARTICLES**0.5:
        raise ValueError(
            f"spacing must be from {length / MOST_PARTICLES**0.5:.2g} to {length / least:.2g} m, not {spacing:g}"
        )
    return count


def rectangle(way: int, across: int, along: int, width: float, length: float) -> Cloth:
    """A grid of so many cells, centred on the origin and level. Its length and that `way`'s yarns run along y."""
    origin = -width / 2, -length / 2, 0
    if way == 0:
        return Cloth.grid(across + 1, along + 1, (width, length), origin, u=(1, 0, 0), v=(0, 1, 0))
    return Cloth.grid(along + 1, across + 1, (length, width), origin, u=(0, 1, 0), v=(1, 0, 0))


def on_the_bias(across: int, along: int, width: float, length: float) -> Cloth:
    """The same as a mesh, each cell cut in four by its diagonals. Those are the yarns, so the mesh does not lock."""
    corners = np.mgrid[: across + 1, : along + 1].reshape(2, -1).T
    cells = np.mgrid[:across, :along].reshape(2, -1).T
    ring = (cells @ (along + 1, 1))[:, None] + [0, along + 1, along + 2, 1]
    middles = np.broadcast_to(len(corners) + np.arange(len(cells))[:, None], ring.shape)
    points = (np.vstack([corners, cells + 0.5]) / (across, along) - 0.5) * (width, length)
    return Cloth.from_mesh(points @ np.eye(2, 3), np.stack([middles, ring, np.roll(ring, -1, 1)], 2).reshape(-1, 3))


def annulus(inner: float, outer: float, spacing: float, seed: int) -> tuple[Cloth, Any]:
    """A level disc of nearly equilateral triangles, and which of its particles lie within the `inner` radius.

    Their size grows from `spacing / GRADING` at that radius, where folds end in sharp tips, to `spacing` at the edge.
    A narrow ring just inside that radius makes the clamp act at the rim itself.
    """
    from scipy.spatial import Delaunay

    cells_in(outer - inner, spacing)
    rings = round((outer - inner) * np.log(GRADING) / (spacing * (1 - 1 / GRADING) * np.sqrt(0.75)))
    random, sizes, points = np.random.default_rng(seed), np.geomspace(1 / GRADING, 1, rings + 1), [np.zeros((1, 2))]
    for radius, size in zip(np.interp(sizes, (1 / GRADING, 1), (inner, outer)), spacing * sizes, strict=True):
        count = round(2 * np.pi * radius / size)
        turns = (np.arange(count) + random.uniform() + random.uniform(-0.1, 0.1, count)) * (2 * np.pi / count)
        for own in (inner / 2, inner - size / 20, inner) if len(points) == 1 else (radius,):
            points.append(own * np.c_[np.cos(turns), np.sin(turns)][:: 4 if own == inner / 2 else 1])
    flat = np.concatenate(points)
    held = np.linalg.norm(flat, axis=1) < inner * (1 + 1e-9)
    return Cloth.from_mesh(flat @ np.eye(2, 3), Delaunay(flat).simplices), held
