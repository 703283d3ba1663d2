"""Contact between points and triangles, and between edges, for one island."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..checks import Floats, Ints, read_only
from ..components.colliders import Collider, RoundCollider
from ..components.links import Link, being_fitted
from ..components.mesh_collider import MeshCollider
from ..components.solids import BoxCollider
from ..components.storage import ClothStorage
from ..core.jobs import Cycle, Job, StepLimit
from ..geometry import topology
from ..kernels.arguments import packed
from ..kernels.memory import aligned, padded, padded_copy, padded_points, whole_lanes
from ..kernels.simd_types import WIDTH
from .batches import BATCH, CLASSES, OPEN, Contacts, WarmStart
from .broad_phase import CHUNK, SINKING, Pairs
from .colliders import RIGID_STEP, Colliders, Solid, free_fall
from .contact_cycle import DONE, TALLY, Search, Touch, find_contacts, resolve_contacts
from .forecast import FINE, TIERS, Forecasts
from .islands import ContactIsland, half_thickness
from .layout import Layout
from .nodes import LOOSE, NEARBY, TANGLED, Groups, Nodes
from .pinches import FIRMEST, FLESH
from .poses import changes_shape
from .tears import Tears
from .tree import DEEPEST, EDGES, FACES, FAR

# For each tier of forecast: how far a node may stray and is followed, in spacings, and for how many seconds.
MARGINS, HORIZONS, LONGEST = (0.2, 0.07, 0.02), (4.0, 1.0, 0.25), (np.inf, np.inf, 0.002)
TOUCHING_HORIZONS = (1.5, 0.3, 0.1)  # once it has contacts, since paths then seldom hold
WARY_MARGINS = (0.2, 0.1, 0.04)  # where a contact that is noticed late would jolt: a rigid body's, or a whole frame's
MOST_CYCLES = 5000  # that speed alone can ask of a frame
SWEEPS, SWEEPS_ONCE_A_FRAME = 2, 12  # one long step has to get it right by itself
SWEEPS_A_RATIO, GREATEST_RATIO = 20, 300  # of two bodies' masses: a blow needs so many to pass through the lighter
STEADY = 30.0  # m/s², times all the bodies' mass: a greater force is a blow or a pinch, and must not build up
# A pair takes up to 400 bytes. Crumpled cloth has tens for each node; a tangle has as many as there are nodes.
MAX_PAIRS, PAIRS_A_NODE, PAIRS_ANYWAY = 20_000_000, 1000, 1_000_000
NODES_A_PART, MOST_PARTS = 300, 16
WORK = 30  # edge updates that contact costs for each particle in a cycle, roughly
BOX_SKIN = 0.002  # of a rigid box's size; two bare surfaces would have no side to tell apart


class Terms(NamedTuple):
    """All that a `Contact` is made from, beside its layout. It serves for as many frames as these stay the same."""

    groups: tuple[tuple[int, int, float, float], ...]  # each one's `number`, `body`, `radius` and `friction`
    rows: tuple[tuple[slice, slice], ...]  # each cloth's particles and edges
    meets: bytes
    stitches: bytes
    once_a_frame: bool
    stores: tuple[int, int, int]  # the addresses of the particles, the edges and the colliders


def terms_of(
    island: ContactIsland, layout: Layout, storage: ClothStorage, colliders: Colliders, links: list[Link]
) -> Terms:
    cloths, once = island.cloths, any(cloth.once_a_frame for cloth in island.cloths)
    sliding = being_fitted(links)
    groups = [(-1, -1, half_thickness(own), 0.0 if own.owner in sliding else own.body().friction) for own in cloths]
    groups += [
        (s.number, -1 if once or s.body is None else s.number, _radius(s), s.collider.friction) for s in island.solids
    ]
    stores: Any = storage.p, storage.e, colliders.arrays
    rows = tuple((cloth.rows, cloth.edge_rows) for cloth in cloths)
    return Terms(tuple(groups), rows, island.meets.tobytes(), layout.stitches(links).tobytes(), once, stores)


def _radius(solid: Solid) -> float:
    if isinstance(collider := solid.collider, BoxCollider) and solid.body:
        return float(BOX_SKIN * collider.size.max())
    return collider.radius if isinstance(collider, RoundCollider) else 0.0


class Contact:
    """`find` and `resolve` are its two jobs. Single particles meet their colliders between them, and after."""

    def __init__(
        self,
        island: ContactIsland,
        layout: Layout,
        terms: Terms,
        storage: ClothStorage,
        colliders: Colliders,
        diverged: Callable[[int, str], Exception],
    ) -> None:
        self.layout, self.terms, self._p, self._colliders, self._diverged = (
            layout,
            terms,
            storage.p,
            colliders,
            diverged,
        )
        number, body, radius, friction = map(np.array, zip(*terms.groups, strict=True))
        count, moves = len(layout.points), (number < 0) | (body >= 0)
        rows = np.concatenate([number[:0], *(np.arange(own.start, own.stop, WIDTH) for own, _ in terms.rows)])
        points = padded_points(count), padded_points(count), layout.points
        particles = WIDTH * len(rows)
        trouble = padded(count), padded_points(count), np.zeros((4, 3, particles)), np.zeros((2, particles), np.int64)
        self._nodes = Nodes._make(
            [*points, padded(count), layout.present, layout.group, layout.source, *trouble, rows, count - 1]
        )
        by_group = *np.zeros((4, len(number)), bool), radius * 1.0, friction * 1.0, *np.zeros((3, 3, len(number)))
        meets = island.meets.copy(), colliders.smooth_numbers()
        self._groups = Groups._make([colliders.arrays, layout.first, number, body, *by_group, *meets])
        self._has_bodies, self._tally = True if body.max() >= 0 else None, np.zeros(1, TALLY)
        self._search = self._plan_search(island, moves, storage.e.damage)

        entities = [member.run_state.entity for member, moved in zip(layout.members, moves, strict=True) if moved]
        work, workers = WORK * (WIDTH * len(rows) + len(island.solids)), len(self._search.pairs.counts) // 2
        self.find = Job(find_contacts, (), entities, resume=self._resume, work=work, workers=workers)
        self.find.explain = self._explain
        self.resolve = Job(resolve_contacts, (), entities, work=0)
        self._make_batches(64)

    def begin(self, island: ContactIsland, warm: WarmStart, dt: float) -> None:
        """A frame starts with no lists, so that it gives the same bits after a restore."""
        if len(warm.keys) > len(self._contacts.warm.keys):
            self._make_batches(len(warm.keys) // 4)
        g, cloths = self._groups, len(island.cloths)
        self._tally[:], g.impulse[:], g.twist[:], self._nodes.trouble[: g.first[cloths]] = 0, 0.0, 0.0, 0.0
        if g.is_troubled.any():
            self._nodes.outward[:] = 0.0
        g.is_troubled[:] = g.pinches[:] = False
        self._tally["batches"], self._tally["torn"], self._tally["tier"] = -1, -1, DONE
        self._recall(warm)
        self._search.forecasts.horizon[:] = np.multiply(
            TOUCHING_HORIZONS if warm.forces.any() else HORIZONS, self._size
        )
        if self._has_bodies:
            inverses = self._colliders.arrays.inverse_mass[self._groups.body[self._groups.body >= 0]]
            self._tally["most_sweeps"] = SWEEPS_A_RATIO * min(inverses.max() / inverses.min(), GREATEST_RATIO)
            self._tally["most_kept"] = STEADY * (1 / inverses).sum()
        g.is_still[cloths:] = self._colliders.is_still[[s.number for s in island.solids]]
        has_flesh = False
        for group, solid in enumerate(island.solids, cloths):
            if isinstance(solid.collider, MeshCollider):
                bends = not g.is_still[group] and changes_shape(g.poses, solid.number)
                g.deforms[group], has_flesh = bends or solid.collider.run_state.is_troubled, has_flesh or bends
        jaws = {solid.number for solid in island.solids if solid.body is None} | set(g.smooth.tolist())
        can_pinch = cloths and not self.terms.once_a_frame and (len(jaws) > 1 or g.deforms.any())
        self._tally["firmness"] = can_pinch * (FLESH if has_flesh else FIRMEST)
        self.find.max_dt = min(RIGID_STEP, dt / min(max(island.cycles, 1), MOST_CYCLES))

    def mark(self, cloth: int, particles: Ints, nearby: Ints) -> Floats:
        """After `begin`: an oriented collider pushes these only outward. Returns a view of the cloth's marks."""
        marks = self._nodes.trouble[self._groups.first[cloth] :]
        marks[nearby], marks[particles] = np.maximum(marks[nearby], NEARBY), TANGLED
        return marks

    def release(self, cloth: int, particles: Ints) -> Floats:
        """After `begin`: the faces round these pass through each other. Returns a view of the cloth's marks."""
        (marks := self._nodes.trouble[self._groups.first[cloth] :])[particles] = LOOSE
        self._groups.is_troubled[cloth] = len(particles) > 0
        return marks

    def orient(self, group: int, outward: Floats) -> None:
        """After `begin`: give a collider the normals (n, 3) of its nodes."""
        own, self._groups.is_troubled[group] = slice(*self._groups.first[group : group + 2]), True
        self._nodes.outward[own, :3] = outward[self.layout.source[own]]

    def pinching(self) -> list[Collider]:
        """Those that have pinched cloth in this frame."""
        return list(itertools.compress(self.layout.members, self._groups.pinches))

    def finish(self) -> WarmStart:
        """Pass the frame's impulses on to the colliders."""
        numbers, tally = self._groups.number, self._tally[0]
        self._colliders.impulse[:, numbers[numbers >= 0]] += self._groups.impulse[:, numbers >= 0]
        self._colliders.twist[:, numbers[numbers >= 0]] += self._groups.twist[:, numbers >= 0]
        if tally["batches"] < 0:
            return self._remembered()
        batches = self._contacts.batches[: tally["batches"]]
        own = np.arange(WIDTH) < batches["size"][:, None]
        pushes, normals = (batches[name].swapaxes(0, 1)[:, own] for name in ("push", "normal"))
        return WarmStart._make(map(read_only, (batches["key"][own], pushes / tally["dt"] ** 2, normals)))

    def _plan_search(self, island: ContactIsland, moves: Any, damage: Floats) -> Search:
        layout, tree, count = self.layout, self.layout.tree, len(self.layout.points)
        sizes = [cloth.shape.spacing for cloth in island.cloths]
        size = min(sizes or [np.ptp(s.end, axis=0).max() + getattr(s.collider, "radius", 0) for s in island.solids])
        wary, self._size = self.terms.once_a_frame or self._has_bodies, size
        watched = padded_copy(moves[layout.group], bool) & layout.present
        eights = int(np.flatnonzero(watched).max(initial=0)) // WIDTH + 1
        limits = np.multiply(WARY_MARGINS if wary else MARGINS, size), np.zeros(TIERS), np.array(LONGEST)
        paths = padded(TIERS, 3, count), padded(TIERS, 3, count), padded(count) + FINE, aligned(2, count, 4)
        forecasts = Forecasts(*paths, *limits, np.zeros(TIERS, np.int64), watched, eights)

        radius, loose = self._groups.radius[layout.group], 1.0 * (watched[:count] | bool(wary))
        tree.pad[:], filled = -FAR, np.concatenate(layout.slots)
        tree.pad[filled] = (radius + loose * limits[0][0])[tree.corners[0, filled]]
        stitches = np.frombuffer(self.terms.stitches, np.int64).reshape(-1, 2)
        tree.sewn[:] = topology.lowest_connected(count, stitches)[tree.corners]
        spans = np.array([(own.start, own.stop) for _, own in self.terms.rows], np.int64).reshape(-1, 2)
        slots, needs = layout.supports()

        parts = min(2 * (1 + int(watched.sum()) // NODES_A_PART // 2), MOST_PARTS)
        shapes = ((16,), np.int64), ((CHUNK // WIDTH, 4, WIDTH), np.int32), ((CHUNK // WIDTH,), int), ((DEEPEST,), int)
        space = (aligned(parts, *shape, dtype=dtype) for shape, dtype in shapes)
        asked = np.array([[0, tree.leaves[FACES]], tree.leaves[EDGES:]])
        if not self._has_bodies:  # an edge is paired only with later ones, and colliders come last
            asked[1, 1] = slots.max(initial=-1) // WIDTH + 1
        by_node = radius, loose, np.where(layout.group < len(island.cloths), layout.group, np.nan)
        self._most = min(PAIRS_ANYWAY + PAIRS_A_NODE * count, MAX_PAIRS)
        rules = 0.0 if wary else SINKING, self._most // parts
        pairs = Pairs._make([*_lists(parts, 4 * CHUNK), *space, asked, *by_node, *rules])
        return Search(forecasts, tree, pairs, Tears(damage, spans, slots, needs, tree.pad[slots]))

    def _explain(self) -> StepLimit:
        if self.find.max_dt >= RIGID_STEP:
            return free_fall()
        cause = "the speed of it or of what it meets, since nothing may jump its thickness in a cycle"
        return StepLimit(cause, "Slower motion, or a thicker or coarser cloth, would help")

    def _remembered(self) -> WarmStart:
        return WarmStart._make(values[..., : self._tally["remembered"][0]].copy() for values in self._contacts.warm)

    def _recall(self, warm: WarmStart) -> None:
        self._tally["remembered"] = len(warm.keys)
        for room, values in zip(self._contacts.warm, warm, strict=True):
            room[..., : len(warm.keys)] = values

    def _resume(self, _: Cycle) -> bool:
        search, trouble = self._search, int(self._tally["trouble"][0])
        if trouble < 0:
            raise self._blame(-1 - trouble, "is at no finite or sensible position")
        if trouble > search.pairs.most:
            speeds = np.abs(search.forecasts.step[FINE]).max(axis=0)
            fastest = int(np.where(self.layout.present, speeds, -1).argmax())
            raise self._blame(
                fastest, f"is among over {self._most:,} parts that are about to touch; do cloths lie in one place?"
            )
        if trouble:
            old, (slots, sizes) = search.pairs, _lists(len(search.pairs.counts), trouble * 5 // 4 + WIDTH)
            for tier in range(1, TIERS):
                own = tier, ..., slice(old.counts[:, tier].max())
                slots[own], sizes[own] = old.slots[own], old.sizes[own]
            self._search = search._replace(pairs=old._replace(slots=slots, sizes=sizes))
            self._hand_over()
        else:
            warm, near = self._remembered(), int(search.pairs.counts[:, TIERS].sum())
            self._make_batches(max(2 * len(self._contacts.batches), near // 4))
            self._recall(warm)
        return True

    def _blame(self, node: int, problem: str) -> Exception:
        member = self.layout.members[group := self.layout.group[node]]
        part = f"particle {node - self.layout.first[group]}" if group < len(self.terms.rows) else "its collider"
        return self._diverged(member.run_state.entity, f"{part} {problem}")

    def _make_batches(self, count: int) -> None:
        size, eights = count * WIDTH, len(self._nodes.rows) + 1
        warm = WarmStart(np.zeros(size, np.int64), np.zeros((3, size)), np.zeros((3, size)))
        classes = (np.zeros((CLASSES, *shape), np.int64) for shape in ((OPEN,), (), (len(self.layout.points),)))
        lists = np.zeros(4 * size + 2, np.int32), np.zeros(eights, np.int64), np.zeros(eights, bool)
        moving = np.zeros(len(self.layout.points) + 1, np.int64), np.zeros(len(self.layout.points), bool)
        self._contacts = Contacts._make(
            [aligned(count, dtype=BATCH), warm, *lists, *moving, *classes, self.layout.keys.offsets]
        )
        self._hand_over()

    def _hand_over(self) -> None:
        sweeps = SWEEPS_ONCE_A_FRAME if self.terms.once_a_frame else SWEEPS
        touch = packed(Touch(self._nodes, self._groups, self._contacts, self._tally, sweeps))
        self.find.arguments = self._p, touch, self._search, self._has_bodies
        self.resolve.arguments = self._p, touch, self._has_bodies


def _lists(parts: int, capacity: int) -> tuple[Any, Floats]:
    shape = TIERS + 1, parts, 2, whole_lanes(capacity)
    return aligned(*shape, dtype=np.int32), aligned(*shape, dtype=np.float32)
