"""A mesh's triangles as their sides' present rest lengths make them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ...checks import Bools, Floats, Ints
from ...geometry.shape import MeshShape
from ...kernels.memory import padded, padded_copy
from .laws import Give
from .mesh_forces import Membranes, side_stresses

SMALLEST_AREA = 0.01  # of the initial one; rest lengths that leave less do not make a triangle


class RestTriangles(NamedTuple):
    corners: Ints  # (3, f)
    intact: Bools  # (f,) the others are described as they first were
    lengths: Floats  # (3, f) m, of the side opposite each corner
    products: Floats  # (3, 3, f) m², dot products of the sides as they run round the triangle
    area: Floats  # (f,) m²

    def membranes(self, moduli: Floats, slenderness: float, dtype: DTypeLike = np.float64) -> Membranes:
        """`moduli` (f,) N/m. `slenderness` is bending rigidity over modulus, in m²."""
        base = self.lengths[2]
        height, foot = 2 * self.area / base, -self.products[1, 2] / base
        frame = np.stack([1 / base, -foot / (base * height), 1 / height])
        euler_load = np.pi**2 * slenderness / self.lengths.max(axis=0) ** 2
        numbers = (padded_copy(own, dtype) for own in (frame, moduli * self.area, euler_load))
        corners = padded_copy(self.corners, np.int32)
        corners[:, len(base) :] = self.corners[0, -1]  # spare lanes must not write to another thread's points
        return Membranes(len(base), corners, *numbers)


def rest_triangles(mesh: MeshShape, rest_lengths: Floats, live: Bools) -> RestTriangles:
    sides = mesh.triangle_edges.T
    intact = live[sides].all(axis=0)
    lengths = np.where(intact, rest_lengths[sides], mesh.lengths[sides])
    a, b, c = lengths
    area = np.sqrt(np.maximum((a + b + c) * (b + c - a) * (a + c - b) * (a + b - c), 0.0)) / 4
    intact &= area > SMALLEST_AREA * mesh.areas
    lengths, area = np.where(intact, lengths, mesh.lengths[sides]), np.where(intact, area, mesh.areas)
    squares = lengths**2
    products = squares.sum(axis=0) / 2 - squares - squares[:, None]
    products[[0, 1, 2], [0, 1, 2]] = squares
    return RestTriangles(mesh.triangles.T, intact, lengths, products, area)


def edge_stresses(
    mesh: MeshShape,
    positions: Floats,
    rest: Floats,
    scale: Floats,
    live: Bools,
    strains: Floats,
    slenderness: float,
    damage: Floats | None,
    give: Give | None,
) -> Floats:
    """(m,) the normal stress along each edge, per unit modulus: the mean over its triangles, by area."""
    triangles, sides = rest_triangles(mesh, rest, live), mesh.triangle_edges.T
    shared = np.where(live, scale, 0.0)[sides].min(axis=0) * triangles.intact
    stresses = padded(3, len(shared))
    side_stresses(
        triangles.membranes(shared, slenderness), np.pad(positions, ((0, 0), (0, 1))).copy("C"), give, stresses
    )
    weighted = (stresses[:, : len(shared)] * shared + strains[sides] * (scale[sides] - shared)) * mesh.areas
    weighted *= 1.0 if damage is None else 1 - damage
    return np.bincount(sides.ravel(), weighted.ravel()) / np.bincount(sides.ravel(), np.tile(mesh.areas, 3))
