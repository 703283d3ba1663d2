"""Colliders as shallow water meets them: hulls that it flows under, or piers that stand on its bed."""

import functools
import math

import numpy as np

from ecs_cloth import Collider, HeightfieldCollider, Motion, PlaneCollider
from ecs_cloth.ext import Pose, distances_to
from ecs_cloth.ext.checks import Bools, Floats, Ints
from ecs_cloth.ext.geometry import area_vectors, basis, wound_backwards

from ..kernels.sheets import mark_blocked
from ..sorting import bare_faces
from .floating import Hull
from .water import ShallowState

FINENESS = 0.45  # of a cell's side, between a hull's parts
FEWEST = 16  # parts along a hull, however small
MOST = 200  # parts along one, however large
TOUCHING = 0.01  # of a cell's side above the bed


def is_bounded(pose: Pose) -> bool:
    collider = pose.collider
    endless = isinstance(collider, PlaneCollider | HeightfieldCollider) or getattr(collider, "inside", False)
    return pose.skeleton is not None and not endless


def is_still(pose: Pose) -> bool:
    driven = pose.collider.run_state.companion(Motion) is not None
    return not (driven or pose.inverse_mass or pose.node_velocities.any())


class Surface:
    """A collider's, in small parts."""

    def __init__(self, pose: Pose, side: float) -> None:
        from scipy.sparse import csr_array

        assert pose.skeleton is not None
        self.made_for = made_for(pose, side)
        size = 2 * (np.linalg.norm(pose.nodes - pose.nodes.mean(axis=0), axis=1).max() + pose.skeleton.radius)
        self._step = float(np.clip(FINENESS * side, size / MOST, size / FEWEST)) * (1 + 1e-6)
        if len(triangles := pose.skeleton.triangles):
            self._parents, corners, weights, shares = _parts(pose.nodes, triangles, self._step)
            where = np.arange(len(shares)).repeat(3), corners.ravel()
            self._mix = csr_array((weights.ravel(), where), (len(shares), len(pose.nodes)))
            arms = pose.nodes[triangles[:, 0]] - pose.nodes.mean(axis=0)
            signs = np.ones(len(triangles))
            signs[wound_backwards(np.array(triangles, np.int64), len(pose.nodes))] = -1
            signs *= np.sign(signs @ (arms * area_vectors(pose.nodes, triangles)).sum(axis=1))  # outward
            self._shares = shares * signs[self._parents]

    def hull(self, pose: Pose) -> Hull:
        assert pose.skeleton is not None
        if len(triangles := pose.skeleton.triangles):
            points = self._mix @ pose.nodes
            areas = area_vectors(pose.nodes, triangles)[self._parents] * self._shares[:, None]
        else:
            points, areas = _capsule(pose.nodes[0], pose.nodes[-1], pose.skeleton.radius, self._step)
        if pose.inverse_mass or not len(triangles):
            x, y, z = pose.spin.tolist()
            velocities = pose.velocity + (points - pose.pivot) @ np.array([[0, z, -y], [-z, 0, x], [y, -x, 0]])
        else:
            velocities = self._mix @ pose.node_velocities
        return Hull(points.T.copy(), areas.T.copy(), velocities.T.copy(), pose.pivot.copy(), pose.inverse_mass)


def made_for(pose: Pose, side: float) -> tuple[Collider, int, int, float]:
    """A `Surface` fits for as long as this is the same."""
    assert pose.skeleton is not None
    return pose.collider, len(pose.nodes), len(pose.skeleton.triangles), side


def _parts(nodes: Floats, triangles: Ints, step: float) -> tuple[Ints, Ints, Floats, Floats]:
    """Each triangle in strips along its shortest side, and those in pieces. They do not depend on how it is turned.

    By piece: its triangle, that one's nodes (k, 3), their weights at its middle, and its share of the area.
    """
    lengths = np.linalg.norm(nodes[np.roll(triangles, 1, axis=1)] - nodes[np.roll(triangles, 2, axis=1)], axis=2) / step
    apexes, counts = lengths.round(6).argmin(axis=1), np.ceil(lengths.max(axis=1)).astype(int).clip(1)
    owners, strips = _each(counts)
    far = (strips + 1) / counts[owners]
    near, pieces = far - 1 / counts[owners], np.ceil(lengths.min(axis=1)[owners] * far).astype(int).clip(1)
    which, piece = _each(pieces)
    shares, out = (far**2 - near**2) / pieces, (2 / 3 * (far**3 - near**3) / (far**2 - near**2))[which]
    owners, across = owners[which], (piece + 0.5) / pieces[which]
    corners = triangles[owners[:, None], (apexes[owners, None] + np.arange(3)) % 3]
    return owners, corners, np.c_[1 - out, out * (1 - across), out * across], shares[which]


def _each(counts: Ints) -> tuple[Ints, Ints]:
    """For so many items of each owner: each item's owner, and its number there."""
    owners = np.arange(len(counts)).repeat(counts)
    return owners, np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]


def _capsule(a: Floats, b: Floats, radius: float, step: float) -> tuple[Floats, Floats]:
    """Points and areas: on rings round the axis, which are of equal height and so of equal area (Archimedes)."""
    length = math.dist(a, b)
    rings, shaft = 3 * math.ceil(radius / step), math.ceil(length / step)
    normals, shares, on_shaft = _rings(rings + rings % 2, shaft, round_it := 2 * math.ceil(math.pi * radius / step))
    if length:
        normals = normals @ np.array([*basis((b - a) / length), (b - a) / length])
    heights = np.where(on_shaft, length / max(shaft, 1), 2 * radius / (rings + rings % 2))
    return a + shares * (b - a) + radius * normals, normals * (heights * (2 * math.pi * radius / round_it))


@functools.lru_cache(32)
def _rings(ends: int, shaft: int, round_it: int) -> tuple[Floats, Floats, Bools]:
    """Normals (k, 3) round z; each one's share (k, 1) of the way along the axis; and whether it is on the shaft."""
    balls, along = ((np.arange(count) + 0.5) / count for count in (ends, shaft))
    tilts, shares = (own.repeat(round_it) for own in (np.r_[2 * balls - 1, 0 * along], np.r_[balls > 0.5, along]))
    ring, place = np.divmod(np.arange(len(tilts)), round_it)
    turns, widths = (place + 0.618 * ring) * (2 * math.pi / round_it), np.sqrt(1 - tilts**2)
    return np.c_[widths * np.cos(turns), widths * np.sin(turns), tilts], shares[:, None], ring[:, None] >= ends


def pier_tops(state: ShallowState, pose: Pose, hull: Hull | None, bed: Floats) -> Floats:
    """(rows, columns) m: its top in each cell where it stands on the `bed`, and elsewhere minus infinity."""
    sides, tops = state.sides, np.full(bed.shape, -np.inf)
    if hull is None:  # it has no end, so it is a wall wherever it is solid both at the bed and well above
        high, pivot = bed.max() + state.ground.size.max() / 100, pose.collider.get_pivot()
        points = (
            np.dstack([state.centers(), z + 0 * bed]).reshape(-1, 3) for z in (bed + TOUCHING * sides.min(), high)
        )
        is_solid = np.all([distances_to(pose.collider, own, pivot, pose.orientation)[0] < 0 for own in points], axis=0)
        return np.where(is_solid.reshape(bed.shape), high + state.ground.size.max(), tops)
    places = np.floor((hull.points[:2].T - state.ground.origin[:2]) / sides).astype(int)
    within = ((places >= 0) & (places < bed.shape[::-1])).all(axis=1)
    cells, heights, under = tuple(places[within].T[::-1]), hull.points[2, within], np.zeros(bed.shape)
    np.maximum.at(tops, cells, heights)
    np.add.at(under, cells, -hull.areas[2, within] * (heights <= bed[cells] + TOUCHING * sides.min()))
    is_pier = under >= 0.5 * sides.prod()
    return np.where(is_pier | _thin_walls(state, pose, bed, under, is_pier), tops, -np.inf)


def _thin_walls(state: ShallowState, pose: Pose, bed: Floats, under: Floats, is_pier: Bools) -> Bools:
    """Where it passes between the middles of two open cells, the one that has more of it `under`."""
    assert pose.skeleton is not None
    found, ids = np.zeros(bed.size, bool), np.arange(bed.size).reshape(bed.shape)
    pairs = np.stack([np.r_[ids[:, :-1].flat, ids[:-1].flat], np.r_[ids[:, 1:].flat, ids[1:].flat]])
    pairs = pairs[:, (under.flat[pairs] > 0).any(axis=0) & ~is_pier.flat[pairs].any(axis=0)]
    points = np.dstack([state.centers(), bed + state.sides.min() / 2]).reshape(-1, 3).T
    faces = bare_faces(pose.nodes.T.copy(), pose.skeleton.triangles.reshape(-1, 3), np.zeros(0))
    starts, ends = (points.take(own, axis=1) for own in pairs)
    mark_blocked(starts, ends, faces, parted := np.zeros(pairs.shape[1], bool))
    found[np.where(np.greater(*under.flat[pairs]), *pairs)[parted]] = True
    return found.reshape(bed.shape)
