"""What water's systems ask of the other processes of a run. Alone, each answer is the question."""

from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from numpy.typing import NDArray

from ecs_cloth import World
from ecs_cloth.ext import Store
from ecs_cloth.ext.checks import Bools, Floats, Ints

from .kernels.cells import Water
from .kernels.walls import Walls

_Value = TypeVar("_Value", float, Floats)


class Ranks:
    """All ranks make the same calls in the same order, so a branch round one must go the same way on each.

    Within a step the store also holds ghosts: copies of other ranks' particles. They have no neighbour lists and count
    in no sum, but are given their owners' values. So whatever is done particle by particle needs no word of ranks.
    """

    def total(self, values: _Value) -> _Value:
        return values

    def steady_total(self, values: _Value) -> _Value:
        """To 26 bits, so that the order of its terms hardly ever shows. A splash would magnify the least change."""
        scaled = (exact := self.total(values)) * (2.0**27 + 1)
        return scaled - (scaled - exact)

    def greatest(self, values: _Value) -> _Value:
        return values

    def any(self, flag: Any) -> bool:
        return self.total(float(flag)) > 0

    def whole(self, walls: Walls) -> Walls:
        """With what they have received from all ranks."""
        return walls

    def gather(self, rows: Floats) -> Floats:
        """Those of every rank, joined."""
        return rows

    def share(self, *arrays: NDArray[Any]) -> None:
        """Give the ghosts their owners' values. Each array's first axis is the step's particles."""

    def take_ghosts(self, world: World, spacing: float, dt: float) -> None:
        """Hand over the particles that have left this rank's part, and copy those that are near it."""

    def count(self, own: int) -> int:
        """Of the step's particles on all ranks, where this one holds so many."""
        return own

    def follow(self, store: Store, water: Water) -> None:
        """Once the step has sorted its particles."""

    def on_all(self, particles: Ints) -> Ints:
        """Those of them that every rank has. Only such may move cloth."""
        return particles

    def drop_ghosts(self, store: Store) -> None:
        pass

    def remove(self, store: Store, gone: Bools) -> None:
        store.remove(gone)

    def deal(self, store: Store, rows: slice) -> None:
        """Of the last rows, which every rank has just added, keep this one's part."""


ALONE = Ranks()
SHARED: WeakKeyDictionary[Store, Ranks] = WeakKeyDictionary()


def ranks_of(store: Store) -> Ranks:
    return SHARED.get(store, ALONE)
