"""The visible surface of a cloth that may be torn."""

from typing import NamedTuple

import numpy as np

from ..checks import Bools, Floats, Ints
from .grid import GridShape
from .shape import Shape


class Surface(NamedTuple):
    vertices: Floats  # (v, 3) m: the particles, in order, and then the points on the lips
    faces: Ints  # (f, 3)
    uv: Floats  # (f, 3, 2) by corner, so that a seam in the texture does not split the mesh
    particles: Ints  # (v,) the particle that each vertex moves with


# A point of a triangle is (its corner, the corners of which it is the mean): "aab" is corner a's lip
# on side ab. These are the faces that replace a triangle, turned so that corner a is the odd one out.
_ONE_CUT = (("aa", "bb", "bbc"), ("aa", "cbc", "cc"))  # side bc
_TWO_CUT = (("aa", "aab", "aac"), ("bb", "cc", "cac"), ("bb", "cac", "bab"))  # sides ab and ac
_ALL_CUT = (
    *(("aa", "aab", "aabc"), ("aa", "aabc", "aac")),
    *(("bb", "bbc", "babc"), ("bb", "babc", "bab")),
    *(("cc", "cac", "cabc"), ("cc", "cabc", "cbc")),
)


def surface(shape: Shape, positions: Floats, live: Bools) -> Surface:
    triangles, uv, count = shape.triangles, shape.derived(_corner_uv), len(positions)
    if live.all():
        return Surface(positions.copy(), triangles.copy(), uv.copy(), np.arange(count))
    cut = _cut_sides(shape, live)
    cuts = cut.sum(axis=1)
    odd_corner = np.where(cuts == 2, cut.argmin(axis=1), cut.argmax(axis=1))
    points, textures = [], [uv[cuts == 0]]  # each point as (owner, the three particles of its mean, or -1)
    for number, pattern in enumerate((_ONE_CUT, _TWO_CUT, _ALL_CUT), start=1):
        broken = np.flatnonzero(cuts == number)[:, None]
        turn = (odd_corner[broken] + np.arange(3)) % 3
        corners, corner_uv = triangles[broken, turn], uv[broken, turn]
        for face in pattern:
            members = np.array([[letter in name[1:] for letter in "abc"] for name in face])
            owners = corners[:, ["abc".index(name[0]) for name in face], None]
            points.append(np.concatenate([owners, np.sort(np.where(members, corners[:, None], -1))], axis=2))
            textures.append(members / members.sum(axis=1, keepdims=True) @ corner_uv)

    named = np.concatenate(points).reshape(-1, 4)
    is_lip = named[:, 2] >= 0
    lips, lip_numbers = np.unique(named[is_lip], axis=0, return_inverse=True)
    indices = named[:, 0].copy()
    indices[is_lip] = count + lip_numbers.ravel()
    owner, members = lips[:, 0], lips[:, 1:, None] >= 0
    reach = (shape.points[lips[:, 1:]] * members).sum(axis=1) / members.sum(axis=1) - shape.points[owner]
    turned = np.einsum("kij,kj->ki", _rotations(shape, positions, live, owner), reach)
    return Surface(
        np.concatenate([positions, positions[owner] + turned]),
        np.concatenate([triangles[cuts == 0], indices.reshape(-1, 3)]),
        np.concatenate(textures),
        np.concatenate([np.arange(count), owner]),
    )


def _corner_uv(shape: Shape) -> Floats:
    return shape.corner_uv()


def _cut_sides(shape: Shape, live: Bools) -> Bools:
    """(f, 3). A grid's diagonal counts as cut once neither way round its cell is whole."""
    cut = ~np.append(live, True)[shape.triangle_edges]
    if isinstance(shape, GridShape):
        parted = cut.any(axis=1).reshape(-1, 2).all(axis=1).repeat(2)
        cut |= (shape.triangle_edges < 0) & parted[:, None]
    return cut


def _rotations(shape: Shape, positions: Floats, live: Bools, particles: Ints) -> Floats:
    """(k, 3, 3): how the cloth round each particle has turned since rest, going by its live edges."""
    edges = shape.edges[live]
    near, far = np.concatenate([edges, edges[:, ::-1]]).T
    wanted = np.zeros(len(positions), bool)
    wanted[particles] = True
    wanted[far[wanted[near]]] = True
    near, far = near[wanted[near]], far[wanted[near]]
    moments = np.zeros((len(positions), 3, 3))
    np.add.at(
        moments,
        near,
        (positions[far] - positions[near])[:, :, None] * (shape.points[far] - shape.points[near])[:, None],
    )
    # A particle held by one yarn takes its twist from its neighbours, and a lone one does not turn.
    np.add.at(moments, near, 0.01 * moments[far])
    left, _, right = np.linalg.svd(moments[particles] + 1e-7 * shape.spacing**2 * np.eye(3))
    left[:, :, 2] *= np.sign(np.linalg.det(left @ right))[:, None]
    rotations: Floats = left @ right
    return rotations
