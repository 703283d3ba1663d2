"""One world's water, cut into a slab for each rank (after Valdez-Balderas et al. 2013).

All else is stepped by every rank. So that cloth stays the same on each, all have the water near it as ghosts. Rows stay
in order of id, which is the row that one process would have, and cells are those of the whole. So each particle sums
its neighbours as it would alone.
"""

import contextlib
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ecs_cloth import Cloth, Collider, World
from ecs_cloth.ext import Store
from ecs_cloth.ext.checks import Bools, Floats, Ints

from .kernels.cells import Water
from .kernels.smoothing import REACH
from .kernels.walls import Walls
from .messages import Messages
from .placing import is_near_cloth
from .ranks import SHARED, Ranks
from .step import WaterStep
from .store import ID, sort_rows, water_store
from .systems.base import frame_of

HALO = 2 * REACH  # spacings: contacts share a wall's area with those whose feet are within reach of theirs
WET = REACH + 1  # spacings from cloth, and as far again as it moves in two steps
UNEVEN = 0.04  # of a rank's fair share, beyond which the cuts move
SAMPLES = 128  # of each rank's particles, to place them by
TURNING = 1.5  # how much wider the water must be along another axis, for the slabs to turn
TILT = 0.0101, 0.0037  # or a cut would take a whole layer of a lattice at once


class Slabs(Ranks):
    """Every rank starts with the whole world, and keeps its part."""

    def __init__(self, world: World, messages: Messages) -> None:
        self._post, store = messages, water_store(world)
        self._axis, self._cuts = 0, np.full(messages.size - 1, np.inf)
        self._count = len(store)
        self._is_ghost = np.zeros(0, bool)  # by row
        self.most_uneven = 0.0  # of any rank in any step, over its fair share
        SHARED[store] = self
        store.add_column(ID, np.int64)[:] = np.arange(len(store))
        if len(store):
            self._move_cuts(store.position)
            store.remove(np.searchsorted(self._cuts, self._depths(store.position)) != messages.rank)
        store.trim()

    def total(self, values: Any) -> Any:
        return self._post.total(values)[()]

    def greatest(self, values: Any) -> Any:
        return self._post.greatest(values)[()]

    def whole(self, walls: Walls) -> Walls:
        impulse, twist = self._post.total([walls.impulse, walls.twist])
        return walls._replace(impulse=impulse, twist=twist)

    def gather(self, rows: Floats) -> Floats:
        return self._post.gather(rows)

    def count(self, own: int) -> int:
        return self._count

    def deal(self, store: Store, rows: slice) -> None:
        if rows.start == rows.stop:
            return
        is_later = store.owner[: rows.start] > store.owner[rows.start]
        ids = store[ID][rows] = int(self.total(np.count_nonzero(~is_later))) + np.arange(rows.stop - rows.start)
        store[ID][: rows.start][is_later] += len(ids)
        store.remove(rows.start + np.flatnonzero(ids % self._post.size != self._post.rank))

    def remove(self, store: Store, gone: Bools) -> None:
        ids = np.sort(self._post.gather(store[ID][gone]))
        store.remove(gone)
        store[ID] -= np.searchsorted(ids, store[ID])

    def take_ghosts(self, world: World, spacing: float, dt: float) -> None:
        store, post = water_store(world), self._post
        homes = self._homes(store.position)
        leaving = np.flatnonzero(homes != post.rank)
        arrivals = self._send(store, leaving[np.argsort(homes[leaving])], np.bincount(homes[leaving], None, post.size))
        if len(leaving):
            store.remove(leaving)
        _join(store, arrivals)
        is_wet = np.zeros(len(store), bool)
        for _, cloth in world.get_component(Cloth):
            reach = WET * spacing + 2 * dt * np.linalg.norm(cloth.velocities, axis=1).max()
            is_wet |= is_near_cloth(cloth, store.position, reach)
        is_wet[:1] = True  # so that no rank is without particles
        depths = self._depths(store.position)
        first, last = (np.searchsorted(self._cuts, depths + way * HALO * spacing) for way in (-1, 1))
        edge = np.flatnonzero((first < last) | is_wet)
        ranks = np.arange(post.size)[:, None]
        to, which = np.nonzero(((first[edge] <= ranks) & (ranks <= last[edge]) | is_wet[edge]) & (ranks != post.rank))
        sent, self._counts = edge[which], np.bincount(to, None, post.size)
        ghosts, own = self._send(store, sent, self._counts), len(store)
        is_wet = np.append(is_wet, post.swap(is_wet[sent], self._counts, self._coming))
        order = _join(store, ghosts)
        places = _inverse(order)
        self._is_ghost, self._is_wet, self._rows = order >= own, is_wet[order], (places[sent], places[own:])

    def follow(self, store: Store, water: Water) -> None:
        rows = water.row[: water.size]
        water.volume[: water.size], water.label[: water.size] = ~self._is_ghost[rows], store[ID][rows]
        places = _inverse(rows)
        (self._sent, self._ghosts), self._on_all = (places[own] for own in self._rows), self._is_wet[rows]

    def share(self, *arrays: NDArray[Any]) -> None:
        parts = [own.take(self._sent, axis=0) if own.flags.c_contiguous else own[self._sent] for own in arrays]
        if len(parts) == 1:
            arrays[0][self._ghosts] = self._post.swap(parts[0], self._counts, self._coming)
            return
        received, at = self._post.swap(np.column_stack(parts), self._counts, self._coming), 0
        for own in arrays:
            width = own[0].size
            own[self._ghosts], at = received[:, at : at + width].reshape(-1, *own.shape[1:]), at + width

    def on_all(self, particles: Ints) -> Ints:
        return np.asarray(particles[self._on_all[particles]])

    def drop_ghosts(self, store: Store) -> None:
        if len(self._is_ghost):
            store.remove(self._is_ghost)
            self._is_ghost = self._is_ghost[:0]

    @contextlib.contextmanager
    def gathered(self, world: World) -> Iterator[None]:
        """Within it, rank 0's store has all the water. It is for between frames."""
        store, post = water_store(world), self._post
        own = len(store)
        counts = own * (np.arange(post.size) == 0) * bool(post.rank)
        coming = post.counts_from(counts)
        if not post.rank:  # the step's working space is most of a rank's memory, and is idle now
            frame_of(world).step = WaterStep(frame_of(world).step.contacts)
            store.append(coming.sum())
        for name in sorted(store):  # one at a time, so that the whole is not held twice
            store[name][own:] = post.swap(store[name][: counts[0]], counts, coming)
        if post.rank:
            yield
            return
        is_lent = sort_rows(store, store[ID]) >= own
        try:
            yield
        finally:
            store.remove(is_lent)
            store.trim()

    def check_alike(self, world: World) -> None:
        """Ranks whose cloths differed would soon wait for each other in different places."""
        nodes = [world.particles.position, *(own.get_pivot() for _, own in world.get_component(Collider))]
        digest = zlib.crc32(np.vstack(nodes).tobytes())
        if self._post.greatest([digest, -digest]).sum():
            raise RuntimeError(
                "the ranks' cloths or colliders have come to differ. Give all ranks one kind of processor, and let no "
                "plug-in move those by what it sees of the water, which is only its own rank's"
            )

    def _depths(self, points: Floats) -> Floats:
        """(n,) m, across the slabs."""
        direction = np.roll([1.0, *TILT], self._axis)
        return np.asarray(points @ (direction / np.linalg.norm(direction)))

    def _homes(self, points: Floats) -> Ints:
        """Each one's rank, with the cuts moved if the load is uneven."""
        for may_move in (True, False):
            homes = np.searchsorted(self._cuts, self._depths(points))
            counts = self._post.total(np.bincount(homes, None, self._post.size))
            uneven = (np.abs(counts - counts.mean()).max() - 1) / max(counts.mean(), 1)
            if uneven < UNEVEN or not may_move:
                break
            self._move_cuts(points)
        self._count, self.most_uneven = int(counts.sum()), max(self.most_uneven, uneven)
        return homes

    def _move_cuts(self, points: Floats) -> None:
        spread = self._sample(points, np.arange(len(points)))
        low, high = (np.quantile(spread[:, :3], share, axis=0) for share in (0.1, 0.9))
        self._axis = int(np.argmax((high - low) * np.where(np.arange(3) == self._axis, TURNING, 1.0)))
        depths = self._depths(points)
        samples = self._sample(depths, np.argsort(depths))
        depths, weights = samples[np.argsort(samples[:, 0])].T
        shares = np.arange(1, self._post.size) / self._post.size
        self._cuts = np.interp(shares * weights.sum(), np.cumsum(weights) - weights / 2, depths)

    def _sample(self, values: Floats, order: Ints) -> Floats:
        """Of all ranks: values from even places in the `order`, each with the number that it stands for."""
        count = min(SAMPLES, len(order))
        chosen = order[((np.arange(count) + 0.5) * len(order) / max(count, 1)).astype(int)]
        return self._post.gather(np.c_[values[chosen], np.full(count, len(order) / max(count, 1))])

    def _send(self, store: Store, rows: Ints, counts: Ints) -> NDArray[Any]:
        """So many of the `rows` to each rank in turn. Returns those that came, as records."""
        kind = np.dtype([(name, store[name].dtype, store[name].shape[1:]) for name in sorted(store)])
        records, self._coming = np.empty(len(rows), kind), self._post.counts_from(counts)
        for name in store:
            records[name] = store[name][rows]
        return self._post.swap(records, counts, self._coming)


def _join(store: Store, records: NDArray[Any]) -> Ints:
    """Add them. Returns where each row was, counting the records last."""
    if not len(records):
        return np.arange(len(store))
    store.append(len(records), **{name: records[name] for name in store})
    return sort_rows(store, store[ID])


def _inverse(order: Ints) -> Ints:
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places
