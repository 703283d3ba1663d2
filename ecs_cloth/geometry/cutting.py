"""Which edges a plane or a segment cuts."""

import numpy as np

from ..checks import Floats, Ints
from .shape import Shape


def across_plane(shape: Shape, positions: Floats, point: Floats, normal: Floats) -> tuple[Ints, Floats]:
    """The ids of the edges that cross the plane, and where they do."""
    # The slack puts a whole row that lies on the plane on one side, whatever its rounding.
    heights = ((positions - point) @ normal - 1e-9 * shape.spacing)[shape.edges]
    ids = np.flatnonzero((heights[:, 0] > 0) != (heights[:, 1] > 0))
    first, second = positions[shape.edges[ids].T]
    along = heights[ids, :1] / (heights[ids, :1] - heights[ids, 1:])
    return ids, first + along * (second - first)


def across_segment(shape: Shape, positions: Floats, a: Floats, b: Floats, direction: Floats | None) -> Ints:
    """The ids of the edges that cross the strip which the segment sweeps along `direction`, both ways."""
    if not (length := float(np.linalg.norm(b - a))):
        raise ValueError("a and b must differ")
    if direction is None:
        points = positions[shape.keep] - positions[shape.keep].mean(axis=0)
        # A straight rope fits many planes; a little weight on the segment picks the one that holds both.
        direction = np.linalg.eigh(points.T @ points + 1e-6 * shape.spacing**2 * np.outer(b - a, b - a) / length**2)[1][
            :, 0
        ]
    normal = np.cross(b - a, direction)
    if np.linalg.norm(normal) < 1e-6 * length:
        raise ValueError("the segment from a to b runs along the direction of the cut; it must run across the cloth")
    normal /= np.linalg.norm(normal)
    ids, crossings = across_plane(shape, positions, a, normal)
    forward = np.cross(direction, normal)
    progress = (crossings - a) @ forward / ((b - a) @ forward)
    return ids[(progress >= -1e-9) & (progress <= 1 + 1e-9)]
