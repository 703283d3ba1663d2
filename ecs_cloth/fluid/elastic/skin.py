"""The closed surface round a solid's particles."""

from typing import NamedTuple

import numpy as np

from ecs_cloth.ext.checks import Floats, Ints
from ecs_cloth.ext.geometry import borders, refined

from ..filling import Outline

CELL = 2.0  # spacings between the nodes of a skin


class Skin(NamedTuple):
    points: Floats  # (k, 3) m
    triangles: Ints  # (f, 3)
    uv: Floats | None = None  # (f, 3, 2)


def skin_of(outline: Outline | None, particles: Floats, spacing: float) -> Skin:
    """The shape that was filled, wherever it has since been moved; or else the sides of the particles' cubes."""
    if outline is not None and outline.count == len(particles):
        centre = outline.sample.mean(axis=0)
        before, now = np.c_[outline.sample - centre, np.ones(len(outline.sample))], particles[outline.sampled]
        move = np.linalg.lstsq(before, now)[0]
        if np.abs(before @ move - now).max() < 1e-3 * spacing:
            skin = _filled(outline, spacing)
            return skin._replace(points=(skin.points - centre) @ move[:3] + move[3])
    corner = particles.min(axis=0) - spacing / 2
    cubes = _sides_of(np.rint((particles - corner) / spacing - 0.5).astype(np.int64))
    return cubes._replace(points=corner + cubes.points * spacing)


def _filled(outline: Outline, spacing: float) -> Skin:
    if outline.faces is not None:
        return _mesh(outline.points, outline.faces, outline.uv, spacing)
    low, high = outline.points
    counts = np.ceil((high - low) / (CELL * spacing) - 1e-6).clip(8 if outline.is_ball else 1).astype(int)
    box = _sides_of(np.indices(counts.tolist()).reshape(3, -1).T)
    unit = 2 * box.points / counts - 1
    if outline.is_ball:
        unit = np.tan(unit * np.pi / 4)  # for even angles
        unit /= np.linalg.norm(unit, axis=1, keepdims=True)
    return box._replace(points=(low + high) / 2 + unit * (high - low) / 2)


def _mesh(points: Floats, faces: Ints, uv: Floats | None, spacing: float) -> Skin:
    if open_edges := len(borders(faces, len(points))):
        raise ValueError(f"Elastic needs a closed surface, but this is open: {open_edges:,} edges have only one face")
    fine, triangles, parents = refined(points, faces, 1.5 * CELL * spacing)
    if uv is not None:
        corners = points[faces[parents]]
        shares = (fine[triangles] - corners[:, :1]) @ np.linalg.pinv(corners[:, 1:] - corners[:, :1])
        uv = uv[parents, :1] + shares @ (uv[parents, 1:] - uv[parents, :1])
    return Skin(fine, triangles, uv)


def _sides_of(cubes: Ints) -> Skin:
    """The outside of some cubes of the lattice of whole numbers, from 0 up."""
    sizes, steps, quads = (cubes.max(axis=0) + 3).tolist(), np.eye(3, dtype=int), []

    def numbered(places: Ints) -> Ints:
        return np.asarray(np.ravel_multi_index(tuple(np.moveaxis(places + 1, -1, 0)), sizes))

    cubes = cubes[np.unique(numbered(cubes), return_index=True)[1]]
    for axis in range(3):
        out, u, v = np.roll(steps, -axis, axis=0)
        square = np.array([0 * u, u, u + v, v])
        for way, corners in ((out, square + out), (-out, square[::-1])):
            quads.append(numbered(cubes[~np.isin(numbered(cubes + way), numbered(cubes)), None] + corners))
    nodes, faces = np.unique(np.concatenate(quads), return_inverse=True)
    points = np.array(np.unravel_index(nodes, sizes), float).T - 1
    return Skin(points, faces.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3))
