"""Finding the particles that are near walls, by whichever method each wall has."""

from functools import partial

import numpy as np

from ecs_cloth import BoxCollider, CapsuleCollider, Collider, HeightfieldCollider, PlaneCollider, SphereCollider
from ecs_cloth.ext import distances_to, run_tasks
from ecs_cloth.ext.checks import Floats
from ecs_cloth.ext.geometry import Skeleton

from .boundary import BoundaryMesh
from .kernels import particle_walls
from .kernels import walls as kernels
from .kernels.cells import Cells, Water
from .kernels.mesh_walls import MOST_CONTACTS, find_planes, mesh_contacts
from .kernels.smoothing import REACH
from .kernels.walls import BOX, GROUND, PLANE, ROUND, Contacts, Solid
from .solids import WallPose
from .sorting import bare_faces, sheets_near

_FLAT = np.zeros((2, 2))
BOUNDARY_GAPS = {"layer": 1 / 2, "forces": 1 / 4}  # spacings between a wall's particles
_SHARE = 512  # particles near a mesh that a thread takes at once


def _contacts(size: int) -> Contacts:
    numbers = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size), np.empty(size)
    return Contacts(*numbers, *(np.empty((3, size)) for _ in range(4)))


class WallContacts:
    """The first `count` of `found`."""

    def __init__(self) -> None:
        self.found, self.count = _contacts(0), 0
        self._meshes: dict[Collider, BoundaryMesh] = {}

    def find(
        self, poses: list[WallPose], water: Water, cells: Cells, bounds: Floats, reach: float, threads: int
    ) -> None:
        self.count, self._meshes = (
            0,
            {p.pose.collider: self._meshes[p.pose.collider] for p in poses if p.pose.collider in self._meshes},
        )
        for number, wall in enumerate(poses):
            start, radial = self.count, wall.method == "forces"
            own_reach = max(reach, particle_walls.FORCE_REACH * water.spacing * radial)
            if wall.by_triangles:
                self._meet_triangles(number, wall, water, cells, bounds, own_reach, threads)
            else:
                self._meet_formula(number, wall, water, own_reach)
            if wall.method is not None and wall.method in BOUNDARY_GAPS:
                boundary_particles, sums = (
                    self.boundary_mesh(wall.pose.collider, wall.pose.skeleton).boundary_particles(
                        wall.pose.nodes, BOUNDARY_GAPS[wall.method] * water.spacing
                    ),
                    (np.zeros(water.size), np.zeros((3, water.size))),
                )
                particle_walls.sum_boundary(
                    water, cells, bounds, boundary_particles, radial, *sums, np.empty((18, 2), np.int64)
                )
                particle_walls.use_boundary(self.found, start, self.count, radial, *sums)

    def boundary_mesh(self, collider: Collider, skeleton: Skeleton | None) -> BoundaryMesh:
        if collider not in self._meshes or not self._meshes[collider].fits(collider, skeleton):
            self._meshes[collider] = BoundaryMesh(collider, skeleton)
        return self._meshes[collider]

    def _meet_formula(self, number: int, wall: WallPose, water: Water, reach: float) -> None:
        for solid in (solids := _solids(wall)):
            self._make_room(water.size)
            self.count = kernels.find_contacts(water, solid, number, reach, self.found, self.count)
        if not solids:
            self._make_room(water.size)
            points, turned = water.point[: water.size, :3], wall.pose.orientation
            distances, normals = distances_to(wall.pose.collider, points, wall.pose.nodes[0], turned)
            self.count = kernels.take_contacts(
                water, distances, normals.T.copy(), number, reach, self.found, self.count
            )

    def _meet_triangles(
        self, number: int, wall: WallPose, water: Water, cells: Cells, bounds: Floats, reach: float, threads: int
    ) -> None:
        boundary_mesh = self.boundary_mesh(wall.pose.collider, wall.pose.skeleton)
        bare, planes = (
            bare_faces(wall.pose.nodes.T.copy(), boundary_mesh.triangles, np.zeros(0)),
            np.empty((4, len(boundary_mesh.inner))),
        )
        find_planes(bare, boundary_mesh.inner, planes)
        mesh = sheets_near(water.position, water.size, cells, bounds, bare, max(reach, REACH * water.spacing), threads)
        near, velocity = np.flatnonzero(np.diff(mesh.first[:-1])), wall.drift.T.copy()
        parts: dict[int, tuple[Contacts, int]] = {}

        def meet(start: int) -> None:
            found = _contacts(MOST_CONTACTS * _SHARE)
            some = near[start : start + _SHARE]
            parts[start] = found, mesh_contacts(water, mesh, planes, velocity, some, number, reach, found)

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


def _solids(wall: WallPose) -> list[Solid]:
    """None for a shape that has no formula here. A room is six planes, so that its corners count in full."""
    shape, nodes = wall.pose.collider, wall.pose.nodes
    if isinstance(shape, PlaneCollider):
        return [_solid(PLANE, nodes[0], (nodes[1] - nodes[0]) / np.linalg.norm(nodes[1] - nodes[0]))]
    if isinstance(shape, SphereCollider | CapsuleCollider):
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
