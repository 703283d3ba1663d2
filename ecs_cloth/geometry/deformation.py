"""How each face of a cloth is stretched, and its stresses in the principal directions."""

from typing import NamedTuple

import numpy as np

from ..checks import Bools, Floats, Ints, read_only
from .grain import corners_in_frame
from .grid import GridShape
from .shape import Shape


class FaceField(NamedTuple):
    """An entry for each of `cloth.faces`. Stresses are in N for each metre of width at rest."""

    warp: Floats
    weft: Floats
    shear: Floats  # as a strain, the radians by which the angle between the yarns has closed
    major: Floats  # the principal values
    minor: Floats

    def among(self, faces: Bools) -> "FaceField":
        return FaceField._make(read_only(values[faces]) for values in self)


class Stretches(NamedTuple):
    """By triangle. NaN where the rest lengths make none."""

    warp: Floats  # length over rest length
    weft: Floats
    cosine: Floats  # of the angle between them
    rest_cosine: float  # 0 but for a slanted grid

    def strains(self) -> FaceField:
        with np.errstate(all="ignore"):
            major, minor = np.sqrt(np.maximum(_principal(self._metric()), 0.0))
        shear = np.arcsin(np.clip(self.cosine, -1, 1)) - np.arcsin(self.rest_cosine)
        return FaceField(self.warp - 1, self.weft - 1, shear, major - 1, minor - 1)

    def stresses(self, warp: Floats, weft: Floats, shear: Floats) -> FaceField:
        """From those that do work on the two stretches and on the cosine. The principal ones are Biot's."""
        with np.errstate(all="ignore"):
            a, b = ((own - shear * self.cosine / size) / size for own, size in ((warp, self.warp), (weft, self.weft)))
            piola = self._to_square() @ _symmetric(a, b, shear / (self.warp * self.weft)) @ self._to_square().T
            metric, area = self._metric(), np.sqrt(np.prod(np.maximum(_principal(self._metric()), 0.0), axis=0))
            size = np.sqrt(np.trace(metric, axis1=1, axis2=2) + 2 * area)
            biot = (metric + area[:, None, None] * np.eye(2)) @ piola / size[:, None, None]
            return FaceField(warp, weft, shear, *_principal(biot))

    def _to_square(self) -> Floats:
        """From components along the yarns at rest to those on square axes."""
        return np.array([[1, self.rest_cosine], [0, np.sqrt(1 - self.rest_cosine**2)]])

    def _metric(self) -> Floats:
        back = np.linalg.inv(self._to_square())
        return np.asarray(back.T @ _symmetric(self.warp**2, self.weft**2, self.warp * self.weft * self.cosine) @ back)


def _symmetric(first: Floats, second: Floats, mixed: Floats) -> Floats:
    return np.stack([first, mixed, mixed, second], axis=1).reshape(-1, 2, 2)


def _principal(matrices: Floats) -> Floats:
    """(2, f) the eigenvalues of their symmetric parts, the greater first."""
    (a, b), (c, d) = matrices.transpose(1, 2, 0)
    return np.asarray((a + d) / 2 + np.hypot(a - d, b + c) / 2 * np.array([[1], [-1]]))


def yarns_of(grid: GridShape) -> Ints:
    """(2, f): each triangle's warp edge and weft edge."""
    sides = grid.triangle_edges.reshape(-1, 6)
    return np.stack([sides[:, [0, 5]].ravel(), sides[:, [1, 3]].ravel()])


def stretches_of(shape: Shape, positions: Floats, rest_lengths: Floats, angles: Floats | None) -> Stretches:
    """`angles` are those of a mesh's warp."""
    points = positions.T
    with np.errstate(all="ignore"):
        if isinstance(shape, GridShape):
            spans = (points[:, shape.edges[:, 1]] - points[:, shape.edges[:, 0]]) / rest_lengths
            warp, weft = (spans[:, edges] for edges in yarns_of(shape))
        else:
            assert angles is not None
            base, foot, height = corners_in_frame(rest_lengths[shape.triangle_edges.T])
            first, second, third = (points[:, corner] for corner in shape.triangles.T)
            x = (second - first) / base
            y = (third - first - x * foot) / np.where(height > 0, height, np.nan)
            warp, weft = x * np.cos(angles) + y * np.sin(angles), x * np.sin(angles) - y * np.cos(angles)
        sizes = np.linalg.norm(warp, axis=0), np.linalg.norm(weft, axis=0)
        cosine = (warp * weft).sum(axis=0) / (sizes[0] * sizes[1])
    return Stretches(*sizes, cosine, shape.cosine if isinstance(shape, GridShape) else 0.0)
