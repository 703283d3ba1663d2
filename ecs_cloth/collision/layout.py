"""Laying a contact island out as nodes and a tree."""

from typing import Any, Self

import numpy as np

from .. import checks
from ..checks import Floats, Ints
from ..components.cloth import Cloth
from ..components.cloth_state import ClothState
from ..components.colliders import Collider
from ..components.links import Link
from ..geometry import topology
from ..kernels.memory import padded, padded_points, whole_lanes
from .batches import WarmStart
from .keys import Keys
from .proxies import Part, part_of
from .tree import POINTS, grow

COLD = WarmStart(np.zeros(0, np.int64), np.zeros((3, 0)), np.zeros((3, 0)))


def identities(cloths: list[ClothState], colliders: list[Part]) -> tuple[object, ...]:
    """The same for as long as a layout fits. A few triangles tell one proxy or heightfield from another."""
    shapes = (
        (collider, len(nodes), joined and joined.triangles[:: len(joined.triangles) // 64 + 1].tobytes())
        for collider, nodes, joined, _ in colliders
    )
    return (*cloths, *shapes)


class Layout:
    """What stays the same while an island's members do. Where they were at first sets the order of its pairs."""

    def __init__(self, cloths: list[ClothState], colliders: list[Part]) -> None:
        self.identities, self._cloths, self._colliders = identities(cloths, colliders), cloths, colliders
        self.members: list[Any] = [*(cloth.owner for cloth in cloths), *(part[0] for part in colliders)]  # by group
        self._home = self.members[0].run_state.storage
        rests = [cloth.shape.points for cloth in cloths] + [part.nodes for part in colliders]
        sizes, self.rest = list(map(len, rests)), np.concatenate(rests)
        self._diagonals = [_diagonals(cloth) for cloth in cloths]
        edges = [np.concatenate([c.shape.edges, ends]) for c, (ends, _) in zip(cloths, self._diagonals, strict=True)]
        faces = [cloth.shape.triangles for cloth in cloths]
        for _, _, skeleton, _ in colliders:
            assert skeleton is not None
            edges.append(skeleton.edges)
            faces.append(skeleton.triangles)
        starts, group = np.cumsum([0, *sizes]), np.repeat(np.arange(len(sizes)), sizes)
        faces, edges = ([own + start for own, start in zip(parts, starts, strict=False)] for parts in (faces, edges))
        self.keys = Keys(self.rest, group, faces, edges)
        present = np.zeros(len(group), bool)  # a collider's node that nothing joins is no part of it
        present[np.concatenate(edges)] = present[np.concatenate(faces)] = True
        for cloth, start in zip(cloths, starts, strict=False):
            present[start : start + len(cloth.shape.keep)] = cloth.shape.exposed

        # Keys count the nodes with no gaps; kernels have each cloth in whole eights.
        self.first = np.cumsum([0, *map(whole_lanes, sizes[: len(cloths)]), *sizes[len(cloths) :]])
        nodes, count = np.arange(len(group)) + (self.first - starts)[group], whole_lanes(self.first[-1] + 1)
        self.points, self.present, self.group = padded_points(count), padded(count, dtype=bool), np.zeros(count, int)
        self.points[nodes, :3], self.present[nodes], self.group[nodes] = self.rest, present, group
        self.source = np.zeros(count, np.int64)  # by node: which of its collider's it is
        for first, part in zip(self.first[len(cloths) :], colliders, strict=False):
            self.source[first : first + len(part.nodes)] = (
                np.arange(len(part.nodes)) if part.kept is None else part.kept
            )
        alone = np.flatnonzero(present)
        parts = [np.tile(alone[:, None], 3), np.concatenate(faces), np.concatenate(edges)[:, [0, 1, 1]]]
        ranks: list[Any] = [alone, *self.keys.ranks[1:]]
        self.tree, self.slots = grow([nodes[own] for own in parts], ranks, self.points[:, :3], self.group, len(cloths))

    def recipe(self) -> dict[str, Any] | None:
        """What it was made from. None if it can never fit again."""
        colliders = [part[0] for part in self._colliders]
        now = identities(
            self._cloths, [part_of(c, c.get_nodes(), kept is not None) for c, _, _, kept in self._colliders]
        )
        if now != self.identities or any(member.run_state.storage is not self._home for member in self.members):
            return None
        nodes = [part.nodes for part in self._colliders]
        return {"cloths": self.members[: len(self._cloths)], "colliders": colliders, "nodes": nodes}

    @classmethod
    def from_recipe(
        cls, cloths: list[Cloth], colliders: list[Collider], nodes: list[Floats], known: list[Self]
    ) -> Self:
        """One of those `known`, if it was made from the same."""
        parts = []
        for collider, own in zip(colliders, nodes, strict=True):
            part = part_of(collider, collider.get_nodes(), len(own) != len(collider.get_nodes()))
            parts.append(part._replace(nodes=checks.array("nodes", own, part.nodes.shape)))
        states = [cloth.run_state for cloth in cloths]
        rest = np.concatenate([*(state.shape.points for state in states), *(part[1] for part in parts)])
        same = (layout for layout in known if layout.identities == identities(states, parts))
        return next((layout for layout in same if np.array_equal(layout.rest, rest)), None) or cls(states, parts)

    def supports(self) -> tuple[Ints, Ints]:
        """The slots of the cloths' triangles and edges, and the edge rows (k, 6) on which each rests, as in `Tears`.

        A diagonal lasts as long as either of its triangles.
        """
        faces, edges = [np.zeros((0, 6), np.int64)], [np.zeros((0, 6), np.int64)]
        for cloth, (_, wings) in zip(self._cloths, self._diagonals, strict=True):
            sides, start = cloth.shape.triangle_edges, cloth.edge_rows.start
            sides = np.where(sides < 0, sides.max(axis=1, initial=0)[:, None], sides) + start
            faces.append(np.tile(sides, 2))
            edges += [np.tile(start + np.arange(len(cloth.shape.edges))[:, None], 6), sides[wings].reshape(-1, 6)]
        slots = (own[: sum(map(len, rows))] for own, rows in zip(self.slots[POINTS + 1 :], (faces, edges), strict=True))
        return np.concatenate(list(slots)), np.concatenate(faces + edges).astype(np.int32)

    def stitches(self, links: list[Link]) -> Ints:
        """(k, 2) nodes that a seam or a tie joins."""
        found, first = [np.zeros((0, 2), np.int64)], dict(zip(self.members, self.first, strict=False) if links else ())
        for link in (link.run_state for link in links):
            if link.cloths and all(cloth in first for cloth in link.cloths):
                found.append(link.pairs() + [first[cloth] for cloth in link.cloths])
        return np.concatenate(found)

    def inherit(self, earlier: list[tuple[Self, WarmStart]]) -> WarmStart:
        """The contacts that are here too, from islands that have joined or parted."""
        groups, found = {identity: group for group, identity in enumerate(self.identities)}, [COLD]
        for layout, warm in earlier:
            if len(warm.keys) and (moved := np.array([groups.get(own, -1) for own in layout.identities])).max() >= 0:
                kinds, old_groups, parts = layout.keys.decode(warm.keys)
                kept = (moved[old_groups] >= 0).all(axis=0)
                keys, swapped = self.keys.encode(kinds[:, kept], moved[old_groups][:, kept], parts[:, kept])
                found.append(WarmStart(keys, *(values[:, kept] * (1 - 2 * swapped) for values in warm[1:])))
        keys, forces, normals = (np.concatenate(values, axis=-1) for values in zip(*found, strict=True))
        order = np.unique(keys, return_index=True)[1]
        return WarmStart(keys[order], forces[:, order], normals[:, order])


def _diagonals(cloth: ClothState) -> tuple[Ints, Ints]:
    """The sides of a grid's triangles that are not edges, and the two triangles of each."""
    face, side = np.nonzero(cloth.shape.triangle_edges < 0)
    return topology.sides(cloth.shape.triangles)[face, side][::2], face.reshape(-1, 2)
