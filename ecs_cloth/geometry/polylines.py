"""Lines through points, in the plane or in space."""

import math

import numpy as np

from ..checks import Floats, Ints
from .topology import unit

CORNER = math.radians(30)  # a sharper turn is kept when a line is sampled afresh
CROWDED = 0.3  # spacings; of two corners that are closer only the sharper is kept, as a tiny edge would slow all


def distances_along(line: Floats) -> Floats:
    return np.append(0.0, np.cumsum(np.linalg.norm(np.diff(line, axis=0), axis=1)))


def points_at(line: Floats, distances: Floats) -> Floats:
    along = distances_along(line)
    return np.stack([np.interp(distances, along, axis) for axis in line.T], axis=1)


def divided(line: Floats, count: int) -> Floats:
    """The ends of so many equal parts."""
    return points_at(line, np.linspace(0, distances_along(line)[-1], count + 1))


def parts_in(line: Floats, spacing: float) -> int:
    """How many edges a line in the plane should have. A tight curve gets more, or a small hole would close."""
    steps = np.diff(line @ (1, 1j))
    turned = abs(np.angle(steps[1:] * steps[:-1].conj()).sum())
    return max(round(distances_along(line)[-1] / spacing), math.ceil(turned / (math.pi / 4) - 1e-9), 1)


def corners_of(line: Floats, spacing: float, closed: bool) -> Ints:
    """Ascending, and without an open line's ends. A closed one repeats its first point last."""
    ways, along = unit(np.diff(line, axis=0)), distances_along(line)
    turns = np.arccos((ways * np.roll(ways, 1, axis=0)).sum(axis=1).clip(-1, 1))
    shorter = np.minimum(np.diff(along), np.roll(np.diff(along), 1))
    found = np.flatnonzero(turns > np.where(shorter > 2 * spacing, 1e-6, CORNER))
    kept = [] if closed else [0, len(ways)]
    for corner in found[np.argsort(-turns[found], kind="stable")]:
        apart = np.abs(along[kept] - along[corner])
        if (np.minimum(apart, along[-1] - apart) if closed else apart).min(initial=np.inf) > CROWDED * spacing:
            kept.append(corner)
    return np.sort(np.array(kept[0 if closed else 2 :], np.int64))
