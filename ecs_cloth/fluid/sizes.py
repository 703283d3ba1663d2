"""What `Flip` and `Refine` share."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ecs_cloth import World
from ecs_cloth.ext import Store, state_of
from ecs_cloth.ext.checks import Floats, Ints

from .components import Absorbent
from .currents import Flat
from .erodible import Erodible
from .placing import is_reachable
from .solutes import Solute
from .store import OCTANTS, sort_rows


def check_one_size(world: World, name: str, more: Iterable[tuple[int, str]] = ()) -> None:
    """For a world that has the component of this `name`. `more` are further things that it refuses, by entity."""
    found = [(e, kind.__name__) for kind in (Absorbent, Erodible, Flat, Solute) for e, _ in world.get_component(kind)]
    for entity, what in (*found, *more):
        raise ValueError(f"{state_of(world).label(entity)}: {what} does not work with {name}; leave one of them out")


def split_offsets(world: World, points: Floats, spacing: float) -> Floats:
    """(8 n, 3) m, of the children. One that would be in a solid, or through cloth, stays nearer."""
    starts, offsets = points.repeat(8, axis=0), np.tile(OCTANTS.T * spacing, (len(points), 1))
    blocked = np.arange(len(starts))
    for _ in range(3):
        blocked = blocked[~is_reachable(world, starts[blocked], starts[blocked] + 1.3 * offsets[blocked])]
        offsets[blocked] /= 2
    return offsets


def replace_rows(store: Store, gone: Ints, new: dict[str, Any]) -> None:
    store.remove(gone)
    store.append(len(new["owner"]), **new)
    if (np.diff(store.owner) < 0).any():
        sort_rows(store, store.owner)
