"""Which way the yarns run in each triangle of a mesh.

A triangle's own frame has x from its corner 0 to its corner 1, and corner 2 at positive y. The warp is given by its
angle in that frame, and the weft is a quarter turn clockwise from it.
"""

import numpy as np

from ..checks import Bools, Floats
from .shape import MeshShape

Grain = float | tuple[float, float, float]
_SQUARE_TO_IT = 1e-6  # the sine of a direction's angle to a triangle's normal, under which it tells nothing


def warp_angles(mesh: MeshShape, grain: Grain) -> Floats:
    """(f,) rad. `grain` is an angle from the UVs' v axis, anticlockwise, or a direction in space."""
    first, second, third = mesh.points[mesh.triangles.T]
    along, normal = second - first, np.cross(second - first, third - first)
    along, normal = (own / np.linalg.norm(own, axis=1, keepdims=True) for own in (along, normal))
    turn = np.zeros(len(along))
    if isinstance(grain, tuple):
        directions = np.tile(grain, (len(along), 1))
    else:
        uv = mesh.flat_view()[mesh.triangles] if mesh.uv is None else np.nan_to_num(mesh.uv)
        (du, dv), (eu, ev) = (uv[:, 1:] - uv[:, :1]).transpose(1, 2, 0)
        hand = np.sign(du * ev - eu * dv)  # -1 where the pattern is seen from behind
        directions, turn = (
            (du[:, None] * (third - first) - eu[:, None] * (second - first)) * hand[:, None],
            hand * grain,
        )
        directions /= np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), 1e-300)
        directions[hand == 0] = directions.mean(axis=0)
    x, y = (directions * along).sum(axis=1), (directions * np.cross(normal, along)).sum(axis=1)
    return np.where(np.hypot(x, y) > _SQUARE_TO_IT, np.arctan2(y, x) + turn, np.nan)


def upright(mesh: MeshShape) -> Floats:
    """`warp_angles` by which to report on a mesh that has no grain."""
    return np.nan_to_num(warp_angles(mesh, 0.0))


def check_grain(mesh: MeshShape, grain: Grain) -> None:
    if isinstance(grain, tuple):
        if np.isnan(warp_angles(mesh, grain)).mean() > 0.5:
            raise ValueError(f"grain: the direction {grain} is square to the cloth, and no yarn can run that way")
        return
    if mesh.uv is None:
        spread = np.linalg.svd(mesh.points - mesh.points.mean(axis=0), compute_uv=False)
        if spread[2] > 1e-6 * spread[0]:
            raise ValueError("grain: an angle needs UVs, and this curved mesh has none; give a direction, as (0, 0, 1)")
    uv = mesh.flat_view()[mesh.triangles] if mesh.uv is None else np.nan_to_num(mesh.uv)
    if (np.linalg.det(uv[:, 1:] - uv[:, :1]) == 0).mean() > 0.05:
        raise ValueError("grain: an angle needs UVs, and this mesh's have no area; give a direction, as (0, 0, 1)")


def corners_in_frame(lengths: Floats) -> tuple[Floats, Floats, Floats]:
    """From the sides (3, f) opposite each corner: x of corner 1, and x and y of corner 2."""
    foot = (lengths[1] ** 2 + lengths[2] ** 2 - lengths[0] ** 2) / (2 * lengths[2])
    return lengths[2], foot, np.sqrt(np.maximum(lengths[1] ** 2 - foot**2, 0.0))


def side_angles(lengths: Floats) -> Floats:
    """(3, f) rad, of each side in its triangle's frame."""
    base, foot, height = corners_in_frame(lengths)
    return np.stack([np.arctan2(height, foot - base), np.arctan2(height, foot), np.zeros_like(base)])


def nearer_the_warp(mesh: MeshShape, angles: Floats) -> Bools:
    """(m,) by edge: than the weft."""
    sides = mesh.triangle_edges.T
    leaning = np.cos(2 * (side_angles(mesh.lengths[sides]) - angles))
    return np.asarray(np.bincount(sides.ravel(), leaning.ravel()) > 0)
