"""Laying a cast out as nodes, trees and bodies."""

from __future__ import annotations

from typing import Self

import numpy as np

from ... import checks
from ...checks import Bools, Floats, Ints
from ...components.cloth import Cloth
from ...components.colliders import Collider, RoundCollider
from ...components.fabric import Fabric
from ...components.links import Link
from ...components.solids import BoxCollider
from ...geometry import topology
from ...geometry.rotation import vector_of
from ...kernels.pairs import Nodes, Tree
from ...kernels.rigid import Bodies, Paths
from .cast import Cast, Solid, half_thickness

BOX_SKIN = 0.002  # of a rigid box's size; two bare surfaces would have no side to tell apart
Recipe = tuple[list[Cloth], list[Collider], list[Floats]]  # the last: each collider's nodes (n, 3), in m


class Layout:
    """What stays the same for as long as the cast does."""

    def __init__(self, cast: Cast) -> None:
        self.shapes = shapes_of(cast)
        self._cloths, self._colliders = cast.cloths, [solid.collider for solid in cast.solids]
        rests = [cloth._shape.points for cloth in cast.cloths] + [solid.end for solid in cast.solids]
        self.starts = np.cumsum([0, *map(len, rests)])
        self.rest = np.concatenate(rests)
        self.members = [*self._cloths, *self._colliders]  # by group
        self._home = self.members[0]._tables
        self.group = np.repeat(np.arange(len(rests)), np.diff(self.starts))
        self._diagonals = [_diagonals(cloth) for cloth in cast.cloths]
        edges = [np.concatenate([c.all_edges, ends]) for c, (ends, _) in zip(cast.cloths, self._diagonals, strict=True)]
        faces = [cloth._shape.triangles for cloth in cast.cloths]
        for solid in cast.solids:
            assert solid.skeleton is not None
            edges.append(solid.skeleton.edges)
            faces.append(solid.skeleton.triangles)
        (self.edges, self._edge_order), (self.faces, self._face_order) = self._tree(edges), self._tree(faces)
        self._present = np.zeros(len(self.rest), bool)  # a collider's node that nothing joins is no part of it
        self._present[self.edges.corners] = self._present[self.faces.corners] = True
        for cloth, start in zip(cast.cloths, self.starts, strict=False):
            self._present[start : start + len(cloth._shape.keep)] = cloth._shape.keep

    def fits(self, cast: Cast) -> bool:
        return self.shapes == shapes_of(cast)

    def recipe(self) -> Recipe | None:
        """What it was made from, which sets the order of its pairs. None if it can never fit again."""
        nodes = np.split(self.rest, self.starts[1:-1])[len(self._cloths) :]
        present = all(member._tables is self._home for member in self.members)
        if present and self.fits(_cast_of(self._cloths, self._colliders, [c._nodes() for c in self._colliders])):
            return self._cloths, self._colliders, nodes
        return None

    @classmethod
    def from_recipe(cls, cloths: list[Cloth], colliders: list[Collider], nodes: list[Floats]) -> Self:
        checked = [checks.array("nodes", own, c._nodes().shape) for c, own in zip(colliders, nodes, strict=True)]
        return cls(_cast_of(cloths, colliders, checked))

    def follows(self, cloths: list[Cloth], colliders: list[Collider], nodes: list[Floats]) -> bool:
        """Whether this recipe would make it again."""
        own = self.recipe()
        same = own is not None and list(map(id, self.members)) == list(map(id, (*cloths, *colliders)))
        return same and own is not None and all(map(np.array_equal, own[2], nodes))

    def follow_tears(self, cast: Cast) -> None:
        edges: list[Bools] = []
        faces: list[Bools] = []
        for cloth, (_, wings) in zip(cast.cloths, self._diagonals, strict=True):
            faces.append(cloth._whole_faces())
            edges += [cloth.live, faces[-1][wings[:, 0]] | faces[-1][wings[:, 1]]]
        for tree, order, parts in ((self.edges, self._edge_order, edges), (self.faces, self._face_order, faces)):
            live = np.concatenate([*parts, np.ones(len(order) - sum(map(len, parts)), bool)])
            tree.live[:] = live[order]

    def nodes(self, cast: Cast, links: list[Link]) -> tuple[Nodes, Ints, Bools]:
        """With the store row of each cloth node, and which nodes are there at all."""
        radii = [half_thickness(cloth) for cloth in cast.cloths]
        for collider, _, _, body, _ in cast.solids:
            skin = BOX_SKIN * collider.size.max() if isinstance(collider, BoxCollider) and body else 0.0
            radii.append(collider.radius if isinstance(collider, RoundCollider) else skin)
        count, first = len(self.group), dict(zip(cast.cloths, self.starts, strict=False))
        stitches = [np.zeros((0, 2), np.int64)]
        for link in links:
            if link._ends and all(cloth in first for cloth in link._ends):
                ends = link._first[:, None] + first[link._ends[0]], link._second + first[link._ends[1]]
                stitches.append(np.stack(np.broadcast_arrays(*ends), axis=2)[link._intact].reshape(-1, 2))
        rows = np.concatenate([np.zeros(0, np.int64), *(np.arange(c._rows.start, c._rows.stop) for c in cast.cloths)])
        sewn = topology.lowest_connected(count, np.concatenate(stitches))
        vectors = np.zeros((3, count)), np.zeros((3, count)), self.rest.T.copy()
        return (
            Nodes(*vectors, np.zeros(count), np.array(radii)[self.group], self.group, sewn, cast.meets),
            rows,
            self._present,
        )

    def _tree(self, parts: list[Ints]) -> tuple[Tree, Ints]:
        corners = np.concatenate([part + start for part, start in zip(parts, self.starts, strict=False)])
        groups = self.group[corners[:, 0]]
        order = np.lexsort((_along_curve(self.rest[corners].mean(axis=1), groups), groups))
        leaves = 1 << max(len(corners) - 1, 1).bit_length()
        levels = [np.pad(groups[order], (0, leaves - len(order)), "edge" if len(order) else "constant")]
        while len(levels[0]) > 1:
            levels.insert(0, np.where(levels[0][::2] == levels[0][1::2], levels[0][::2], -1))
        boxes = np.zeros((3, 2 * leaves)), np.zeros((3, 2 * leaves))
        return Tree(
            corners[order].astype(np.int64), np.ones(len(order), bool), *boxes, np.concatenate([[-1], *levels])
        ), order


def shapes_of(cast: Cast) -> tuple[object, ...]:
    """Only a heightfield's skeleton can change. Its first triangle tells how long its rows are."""
    first = (None if s.skeleton is None else s.skeleton.triangles[:1].tolist() for s in cast.solids)
    return (*cast.cloths, *((s.collider, len(s.end), row) for s, row in zip(cast.solids, first, strict=True)))


def _cast_of(cloths: list[Cloth], colliders: list[Collider], nodes: list[Floats]) -> Cast:
    solids = [Solid(c, own, own, None, c._skeleton()) for c, own in zip(colliders, nodes, strict=True)]
    return Cast(cloths, solids, np.zeros(0, bool), 0.0)


def _diagonals(cloth: Cloth) -> tuple[Ints, Ints]:
    """The sides of a grid's triangles that are not edges, and the two triangles of each."""
    face, side = np.nonzero(cloth._shape.triangle_edges < 0)
    return topology.sides(cloth._shape.triangles)[face, side][::2], face.reshape(-1, 2)


def _along_curve(points: Floats, groups: Ints) -> Ints:
    """Morton codes within each group's own box, so that neighbours in space are neighbours in order."""
    cells = np.zeros(points.shape, np.int64)
    for group in np.unique(groups):
        own = points[groups == group]
        cells[groups == group] = (own - own.min(axis=0)) / (np.ptp(own, axis=0).max() or 1.0) * 1023
    return sum(((cells[:, axis] >> bit & 1) << 3 * bit + axis for bit in range(10) for axis in range(3)), groups * 0)


def bodies_of(cast: Cast, first_node: int, steps: int) -> tuple[Bodies, Paths]:
    count = len(cast.meets)
    vectors = {name: np.zeros((3, count)) for name in Bodies._fields}
    materials = [cloth._material for cloth in cast.cloths]
    friction = [m.friction if isinstance(m, Fabric) else -1.0 for m in materials] + [
        s.collider.friction for s in cast.solids
    ]
    b = Bodies(**vectors)._replace(
        friction=np.array(friction, float),
        is_set=np.array([0.0] * len(cast.cloths) + [float(solid.body is None) for solid in cast.solids]),
        inverse_mass=np.zeros(count),
        drag=np.zeros(count),
        inverse_inertia=np.zeros((3, 3, count)),
        most_inverse_inertia=np.zeros(count),
        axes=np.eye(3)[:, :, None].repeat(count, axis=2),
    )
    starts, ends = [np.zeros((0, 3))], [np.zeros((0, 3)), *(solid.end for solid in cast.solids)]
    for group, (collider, start, _, body, _) in enumerate(cast.solids, start=len(cast.cloths)):
        if body is None:
            b.spin[:, group] = vector_of(collider._turn) / steps
            starts.append(start)
            continue
        assert isinstance(collider, RoundCollider | BoxCollider)
        inertia = body.mass * collider._inertia()
        b.inverse_mass[group], b.inverse_inertia[:, :, group] = 1 / body.mass, np.linalg.inv(inertia)
        b.most_inverse_inertia[group] = 1 / np.linalg.eigvalsh(inertia)[0]
        b.center[:, group], b.velocity[:, group] = collider._pivot(), body.velocity
        b.drag[group] = body._drag
        b.momentum[:, group] = inertia @ body.angular_velocity
        starts.append(start - collider._pivot())
    return b, Paths(first_node, np.concatenate(starts).T.copy(), np.concatenate(ends).T.copy())
