"""Finding the particles that are near walls, by whichever method each wall has."""

from __future__ import annotations

from functools import partial

import numpy as np

from ..checks import Floats
from ..components.colliders import Collider, PlaneCollider, RoundCollider
from ..components.solids import BoxCollider, HeightfieldCollider
from ..core.threads import run_tasks
from ..systems.contact.sampled import measure
from .kernels import particle_walls
from .kernels import walls as kernels
from .kernels.cells import Cells, Water
from .kernels.mesh_walls import MOST_CONTACTS, find_planes, mesh_contacts
from .kernels.smoothing import REACH
from .kernels.walls import BOX, GROUND, PLANE, ROUND, Contacts, Solid
from .skins import Skin
from .solids import Pose
from .sorting import bare_faces, sheets_near

_FLAT = np.zeros((2, 2))
GRAINS = {"layer": 1 / 2, "forces": 1 / 4}  # spacings between a wall's particles
_SHARE = 512  # particles near a mesh that a thread takes at once


def _contacts(size: int) -> Contacts:
    numbers = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size), np.empty(size)
    return Contacts(*numbers, *(np.empty((3, size)) for _ in range(4)))


class WallContacts:
    """The first `count` of `found`."""

    def __init__(self) -> None:
        self.found, self.count = _contacts(0), 0
        self._skins: dict[Collider, Skin] = {}

    def find(self, poses: list[Pose], water: Water, cells: Cells, bounds: Floats, reach: float, threads: int) -> None:
        self.count, self._skins = 0, {p.collider: self._skins[p.collider] for p in poses if p.collider in self._skins}
        for wall, pose in enumerate(poses):
            start, radial = self.count, pose.method == "forces"
            own_reach = max(reach, particle_walls.FORCE_REACH * water.spacing * radial)
            if pose.by_triangles:
                self._meet_triangles(wall, pose, water, cells, bounds, own_reach, threads)
            else:
                self._meet_formula(wall, pose, water, own_reach)
            if pose.method is not None and pose.method in GRAINS:
                grains, sums = (
                    self.skin(pose.collider).grains(pose.nodes, GRAINS[pose.method] * water.spacing),
                    (np.zeros(water.size), np.zeros((3, water.size))),
                )
                particle_walls.sum_grains(water, cells, bounds, grains, radial, *sums, np.empty((18, 2), np.int64))
                particle_walls.use_grains(self.found, start, self.count, radial, *sums)

    def skin(self, collider: Collider) -> Skin:
        if collider not in self._skins or not self._skins[collider].fits(collider):
            self._skins[collider] = Skin(collider)
        return self._skins[collider]

    def _meet_formula(self, wall: int, pose: Pose, water: Water, reach: float) -> None:
        for solid in (solids := _solids(pose)):
            self._make_room(water.size)
            self.count = kernels.find_contacts(water, solid, wall, reach, self.found, self.count)
        if not solids:
            self._make_room(water.size)
            points, turned = water.point[: water.size, :3], pose.turn.T @ pose.collider._orientation
            distances, normals = measure(pose.collider, points, pose.nodes[0], turned)
            self.count = kernels.take_contacts(water, distances, normals.T.copy(), wall, reach, self.found, self.count)

    def _meet_triangles(
        self, wall: int, pose: Pose, water: Water, cells: Cells, bounds: Floats, reach: float, threads: int
    ) -> None:
        skin = self.skin(pose.collider)
        bare, planes = bare_faces(pose.nodes.T.copy(), skin.triangles, np.zeros(0)), np.empty((4, len(skin.inner)))
        find_planes(bare, skin.inner, planes)
        mesh = sheets_near(water.position, water.size, cells, bounds, bare, max(reach, REACH * water.spacing), threads)
        near, velocity = np.flatnonzero(np.diff(mesh.first[:-1])), pose.drift.T.copy()
        parts: dict[int, tuple[Contacts, int]] = {}

        def meet(start: int) -> None:
            found = _contacts(MOST_CONTACTS * _SHARE)
            some = near[start : start + _SHARE]
            parts[start] = found, mesh_contacts(water, mesh, planes, velocity, some, wall, reach, found)

        run_tasks([partial(meet, start) for start in range(0, len(near), _SHARE)], threads, 30 * len(mesh.face))
        for _, (found, count) in sorted(parts.items()):
            self._make_room(count)
            for whole, part in zip(self.found, found, strict=True):
                whole[..., self.count : self.count + count] = part[..., :count]
            self.count += count

    def _make_room(self, more: int) -> None:
        if len(self.found.particle) < self.count + more:
            known, self.found = self.found, _contacts((self.count + more) * 3 // 2)
            for old, new in zip(known, self.found, strict=True):
                new[..., : self.count] = old[..., : self.count]


def _solid(kind: int, *vectors: Floats, radius: float = 0.0, heights: Floats = _FLAT) -> Solid:
    return Solid(kind, np.array(vectors).T.copy(), radius, heights)


def _solids(pose: Pose) -> list[Solid]:
    """None for a shape that has no formula here. A room is six planes, so that its corners count in full."""
    shape, nodes = pose.collider, pose.nodes
    if isinstance(shape, PlaneCollider):
        return [_solid(PLANE, nodes[0], (nodes[1] - nodes[0]) / np.linalg.norm(nodes[1] - nodes[0]))]
    if isinstance(shape, RoundCollider):
        return [_solid(ROUND, nodes[0], nodes[-1], radius=shape.radius)]
    if isinstance(shape, HeightfieldCollider):
        origin = nodes[0] - (0, 0, shape.heights[0, 0])
        return [_solid(GROUND, origin, np.append(shape.size, 0), heights=np.ascontiguousarray(shape.heights))]
    if not isinstance(shape, BoxCollider):
        return []
    middle, sides = nodes.mean(axis=0), nodes[[4, 2, 1]] - nodes[0]
    halves = np.linalg.norm(sides, axis=1) / 2
    axes = sides / (2 * halves[:, None])
    if not shape.inside:
        return [_solid(BOX, middle, halves, *axes)]
    return [
        _solid(PLANE, middle - way * half * axis, way * axis)
        for axis, half in zip(axes, halves, strict=True)
        for way in (1, -1)
    ]
