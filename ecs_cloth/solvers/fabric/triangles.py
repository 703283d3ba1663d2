"""A mesh's triangles as their sides' present rest lengths make them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ...checks import Bools, Floats, Ints
from ...geometry.shape import MeshShape
from ...kernels.memory import padded_copy
from .mesh_forces import Membranes
from .moduli import Moduli

SMALLEST_AREA = 0.01  # of the initial one; rest lengths that leave less do not make a triangle


class RestTriangles(NamedTuple):
    corners: Ints  # (3, f)
    intact: Bools  # (f,) the others are described as they first were
    lengths: Floats  # (3, f) m, of the side opposite each corner
    products: Floats  # (3, 3, f) m², dot products of the sides as they run round the triangle
    area: Floats  # (f,) m²

    def membranes(self, moduli: Moduli, regions: Ints, scale: Floats, dtype: DTypeLike = np.float64) -> Membranes:
        """`regions` and `scale`, a factor on the modulus, are by triangle."""
        slenderness = (moduli.bend.mean(axis=1) / moduli.mean)[regions]  # m²
        base = self.lengths[2]
        height, foot = 2 * self.area / base, -self.products[1, 2] / base
        frame = np.stack([1 / base, -foot / (base * height), 1 / height])
        euler_load = np.pi**2 * slenderness / self.lengths.max(axis=0) ** 2
        numbers = (padded_copy(own, dtype) for own in (frame, moduli.mean[regions] * scale * self.area, euler_load))
        corners = padded_copy(self.corners, np.int32)
        corners[:, len(base) :] = self.corners[0, -1]  # spare lanes must not write to another thread's points
        return Membranes._make([len(base), corners, *numbers, float(moduli.poisson)])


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


def weave_of(rest: RestTriangles, moduli: Moduli, regions: Ints, angles: Floats | None, is_warp: Bools) -> Floats:
    """For a mesh's `Law`. `regions` and `angles` are by triangle, and `is_warp` (3, f) by side."""
    if angles is None:
        return np.zeros((0, 0))
    weft, warp, shear = (moduli.linear / moduli.mean[:, None])[regions].T
    coupling = (moduli.coupling / moduli.mean)[regions] / np.sqrt(weft * warp)
    rows = np.cos(2 * angles), np.sin(2 * angles), np.sqrt(weft), np.sqrt(warp), shear, coupling, (weft * warp) ** -0.25
    return padded_copy(np.vstack([*rows, np.where(is_warp, 1, -1) * rest.lengths**2]))
