"""Contact between points and triangles, and between edges, for one cast through one frame."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...checks import FARTHEST, Floats, Ints, read_only
from ...components.colliders import Collider
from ...components.links import Link
from ...kernels import pairs as search
from ...kernels import rigid, touch
from ...kernels.crates import packed
from ...kernels.pairs import Forecast, Pairs
from .cast import Cast, check_nodes
from .layout import Layout, bodies_of

if TYPE_CHECKING:
    from ...world import World

MARGIN = 0.2  # of the spacing: how far a node may stray before the search is done again
NEAR_STEPS = 24  # the longest that the short list of near pairs is kept
# A pair takes 240 bytes. Crumpled cloth has tens for each node; a tangle has as many as there are nodes.
MAX_PAIRS, PAIRS_A_NODE, PAIRS_ANYWAY = 20_000_000, 1000, 1_000_000


class Memory(NamedTuple):
    """All that contact carries from one search, or one frame, to the next."""

    keys: Ints = np.zeros(0, np.int64)
    force: Floats = np.zeros((3, 0))
    normal: Floats = np.zeros((3, 0))


class Arena:
    def __init__(self, world: World, cast: Cast, layout: Layout, memory: Memory, steps: int) -> None:
        self._cast, self._layout, self._p, self._steps = cast, layout, world._tables.p, steps
        self._diverged = world._diverged
        self._dt, self._gravity = world.dt / steps, world.gravity.reshape(3, 1)
        for solid in cast.solids:
            if solid.body is not None:  # its pose is read afresh, and a system may have written to it
                check_nodes(world, solid.collider, solid.collider._nodes())
        layout.follow_tears(cast)
        self._nodes, self._rows, self._present = layout.nodes(cast, [link for _, link in world.get_component(Link)])
        bodies, paths = bodies_of(cast, len(self._rows), steps)
        self._nodes, self._bodies, self._paths = packed(self._nodes), packed(bodies), packed(paths)
        sizes = [cloth._shape.spacing for cloth in cast.cloths]
        self._size = min(sizes or [np.ptp(s.end, axis=0).max() + getattr(s.collider, "radius", 0) for s in cast.solids])
        shape = self._nodes.position.shape
        self._wide = Forecast(np.zeros(shape), np.zeros(shape), MARGIN * self._size)
        self._short = Forecast(np.zeros(shape), np.zeros(shape), MARGIN * self._size / 5)
        self._wide_steps = self._short_steps = range(0)
        self._allocate(2 * len(memory.keys) + 1024)
        self._count, self._memory = -1, memory

    def step(self, number: int, sweeps: int, first_pass: bool, last_pass: bool, between: Callable[[], None]) -> None:
        """`between` applies the other contacts once these have their last forces, so that the two agree at rest."""
        n, b, dt = self._nodes, self._bodies, self._dt
        touch.read_particles(n, self._p, self._rows)
        if first_pass:
            rigid.start_bodies(n, b, self._paths, self._gravity, number / self._steps, (number + 1) / self._steps, dt)
            self._look_ahead(number)
            self._touching = touch.start_contacts(n, b, self._pairs, self._near[: self._near_count], self._contacts, dt)
            touch.write_particles(n, self._p, self._rows)
            between()
            touch.read_particles(n, self._p, self._rows)
        touch.solve_contacts(n, b, self._pairs, self._contacts, self._touching, sweeps, dt)
        touch.write_particles(n, self._p, self._rows)
        if last_pass:
            touch.report_contacts(n, b, self._pairs, self._contacts, self._touching, self._p, self._rows, dt)
            rigid.finish_bodies(b, dt)

    def impulses(self) -> dict[Collider, Floats]:
        first = len(self._cast.cloths)
        return {solid.collider: self._bodies.impulse[:, first + k] for k, solid in enumerate(self._cast.solids)}

    def move_bodies(self) -> None:
        """Write the rigid bodies' new state into their components."""
        b = self._bodies
        for group, (collider, _, _, body, _) in enumerate(self._cast.solids, start=len(self._cast.cloths)):
            if body is not None:
                turn = b.axes[:, :, group].T
                body.velocity[:] = b.velocity[:, group]
                body.angular_velocity[:] = turn @ b.inverse_inertia[:, :, group] @ turn.T @ b.momentum[:, group]
                collider._move(b.center[:, group].copy(), turn)

    def memory(self) -> Memory:
        if self._count < 0:
            return self._memory
        known = np.flatnonzero(self._pairs.normal[:, : self._count].any(axis=0))
        pairs = self._pairs
        return Memory(read_only(pairs.key[known]), read_only(pairs.force[:, known]), read_only(pairs.normal[:, known]))

    def _look_ahead(self, number: int) -> None:
        n = self._nodes
        if number not in self._wide_steps or search.strays(n, self._wide, number + 1 - self._wide_steps.start):
            self._search(number)
        elif number in self._short_steps and not search.strays(n, self._short, number + 1 - self._short_steps.start):
            return
        steps = self._steps_within(self._size / 2, search.forecast(n, self._short), NEAR_STEPS, number)
        self._short_steps = range(number, number + steps)
        self._near_count = search.pick_near(self._pairs, self._count, self._short, steps, self._near)

    def _steps_within(self, distance: float, step: float, most: int, number: int) -> int:
        return max(min(int(distance / step) if step > distance / most else most, self._steps - number), 1)

    def _search(self, number: int) -> None:
        n, layout, memory = self._nodes, self._layout, self.memory()
        if (wild := ~(np.abs([n.previous, n.position]) < FARTHEST).all(axis=(0, 1)) & self._present).any():
            raise self._blame(int(wild.argmax()), "is at no finite or sensible position")
        steps = self._steps_within(2 * self._size, search.forecast(n, self._wide), self._steps, number)
        self._wide_steps = range(number, number + steps)
        for tree in (layout.faces, layout.edges):
            search.refit(tree, n, self._wide, steps)
        most = min(PAIRS_ANYWAY + PAIRS_A_NODE * len(self._present), MAX_PAIRS)
        among = n, self._present, layout.faces, layout.edges, self._wide, steps, most
        while (count := search.find_pairs(self._pairs, *among)) > min(len(self._near), most):
            if count > most:
                fastest = int(np.where(self._present, np.abs(self._wide.step).max(axis=0), -1).argmax())
                problem = f"is among over {most:,} parts that are about to touch; do cloths lie in one place?"
                raise self._blame(fastest, problem)
            self._allocate(min(count * 3 // 2, most))
        pairs, self._count = self._pairs, count
        pairs.force[:, :count] = pairs.normal[:, :count] = 0.0
        if count:
            places = np.minimum(np.searchsorted(pairs.key[:count], memory.keys), count - 1)
            found = pairs.key[places] == memory.keys
            pairs.force[:, places[found]], pairs.normal[:, places[found]] = (
                memory.force[:, found],
                memory.normal[:, found],
            )

    def _blame(self, node: int, problem: str) -> Exception:
        member = self._layout.members[group := self._layout.group[node]]
        part = f"particle {node - self._layout.starts[group]}" if node < len(self._rows) else "its collider"
        return self._diverged(member._entity, f"{part} {problem}")

    def _allocate(self, size: int) -> None:
        numbers = np.empty((size, 4), np.int64), np.empty(size, np.int64), np.empty(size, np.int64)
        self._pairs = packed(Pairs(*numbers, np.empty(size), np.empty((3, size)), np.empty((3, size))))
        self._contacts = packed(touch.Contacts(np.empty(size, touch.CONTACT), np.empty((3, size)), np.empty((3, size))))
        self._near = np.empty(size, np.int64)
