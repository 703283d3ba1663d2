"""Finding the particles that are near walls, by whichever method each wall has."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ecs_cloth import BoxCollider, CapsuleCollider, Collider, HeightfieldCollider, PlaneCollider, SphereCollider
from ecs_cloth.ext import distances_to, run_tasks
from ecs_cloth.ext.checks import Bools, Floats
from ecs_cloth.ext.geometry import Skeleton
from ecs_cloth.ext.simd import Particles

from .boundary import BoundaryMesh
from .currents import Inflow
from .kernels import particle_walls
from .kernels import walls as kernels
from .kernels.cells import Cells, Water
from .kernels.cloth_walls import BEARING, MOST_SIDES, cloth_contacts, hide_walls
from .kernels.mesh_walls import MOST_CONTACTS, find_planes, mesh_contacts
from .kernels.sheets import Sheets
from .kernels.smoothing import REACH
from .kernels.walls import BOX, GROUND, PLANE, ROUND, Contacts, Solid
from .solids import Surroundings, WallPose
from .sorting import bare_faces, sheets_near

_FLAT = np.zeros((2, 2))
BOUNDARY_GAPS = {"layer": 1 / 2, "forces": 1 / 4}  # spacings between a wall's particles
FACING = 0.9  # the cosine above which two normals count as one
_SHARE = 512  # particles near a mesh that a thread takes at once


def _contacts(size: int) -> Contacts:
    numbers = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size), np.empty(size)
    return Contacts(*numbers, *(np.empty((3, size)) for _ in range(5)))


class WallContacts:
    """The first `count` of `found`."""

    def __init__(self) -> None:
        self.found, self.count = _contacts(0), 0
        self._meshes: dict[Collider, BoundaryMesh] = {}

    def find(
        self, around: Surroundings, water: Water, cells: Cells, bounds: Floats, reach: float, threads: int
    ) -> None:
        poses = around.poses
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
                particle_walls.use_boundary(self.found, start, self.count, radial, *sums, np.zeros((4, water.size)))
        if water.flat_axis >= 0:
            self._keep(np.abs(self.found.normal[water.flat_axis, : self.count]) < FACING)  # not a room's front and back
        for number, (inflow, velocity) in enumerate(zip(around.inflows, around.entering, strict=True), len(poses)):
            self._meet_inflow(number, inflow, velocity, water, reach)

    def meet_cloth(self, water: Water, sheets: Sheets, p: Particles, around: Surroundings) -> NDArray[Any]:
        """Add the contacts with cloth, last. Returns a bearing for each."""
        near = np.unique(np.searchsorted(sheets.first[:-1], np.flatnonzero(sheets.due < water.widest), "right") - 1)
        found, bearings = _contacts(MOST_SIDES * len(near)), np.empty(MOST_SIDES * len(near), BEARING)
        count = cloth_contacts(water, sheets, p, near, around.cloth, found, bearings)
        self._append(found, count)
        hide_walls(water, around.walls, self.found, self.count - count, self.count)
        return bearings[:count]

    def _meet_inflow(self, number: int, inflow: Inflow, velocity: Floats, water: Water, reach: float) -> None:
        """It is a piston, which goes back each time that a layer of water is put before it."""
        normal = np.eye(3)[inflow.axis] * math.copysign(1.0, inflow.velocity[inflow.axis])
        middle = (inflow.lower + inflow.upper) / 2 + normal * (inflow.run_state.advance - water.widest / 2)
        halves, start = (inflow.upper - inflow.lower + np.abs(normal) * water.widest) / 2, self.count
        self.make_room(water.size)
        c = self.found
        self.count = kernels.find_contacts(water, _solid(BOX, middle, halves, *np.eye(3)), number, reach, c, start)
        facing = normal @ c.normal[:, : self.count] > FACING
        pushed = start + np.flatnonzero(facing[start:])
        c.drift[:, pushed] = velocity[:, None]
        behind = facing & np.isin(c.particle[: self.count], c.particle[pushed]) & (np.arange(self.count) < start)
        self._keep(~behind)  # a wall that the inflow is set in

    def _keep(self, kept: Bools) -> None:
        if not kept.all():
            for column in self.found:
                column[..., : kept.sum()] = column[..., : self.count][..., kept]
            self.count = int(kept.sum())

    def _append(self, found: Contacts, count: int) -> None:
        self.make_room(count)
        for whole, part in zip(self.found, found, strict=True):
            whole[..., self.count : self.count + count] = part[..., :count]
        self.count += count

    def boundary_mesh(self, collider: Collider, skeleton: Skeleton | None) -> BoundaryMesh:
        if collider not in self._meshes or not self._meshes[collider].fits(collider, skeleton):
            self._meshes[collider] = BoundaryMesh(collider, skeleton)
        return self._meshes[collider]

    def _meet_formula(self, number: int, wall: WallPose, water: Water, reach: float) -> None:
        for solid in (solids := _solids(wall)):
            if solid.kind == PLANE and water.flat_axis >= 0 and abs(solid.vectors[water.flat_axis, 1]) > FACING:
                continue
            if solid.kind == BOX and water.flat_axis >= 0:  # it has no ends
                solid.vectors[np.abs(solid.vectors[water.flat_axis, 2:]).argmax(), 1] = 1e9 * water.spacing
            if solid.kind == ROUND and water.flat_axis >= 0:
                solid.vectors[water.flat_axis] = water.point[0, water.flat_axis]
            self.make_room(water.size)
            self.count = kernels.find_contacts(water, solid, number, reach, self.found, self.count)
        if not solids:
            self.make_room(water.size)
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
        mesh = sheets_near(water.position, water.size, cells, bounds, bare, max(reach, REACH * water.widest), threads)
        near, velocity = np.flatnonzero(np.diff(mesh.first[:-1])), wall.drift.T.copy()
        parts: dict[int, tuple[Contacts, int]] = {}

        def meet(start: int) -> None:
            found = _contacts(MOST_CONTACTS * _SHARE)
            some = near[start : start + _SHARE]
            parts[start] = found, mesh_contacts(water, mesh, planes, velocity, some, number, reach, found)

        run_tasks([partial(meet, start) for start in range(0, len(near), _SHARE)], threads, 30 * len(mesh.face))
        for _, (found, count) in sorted(parts.items()):
            self._append(found, count)

    def make_room(self, more: int) -> None:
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
