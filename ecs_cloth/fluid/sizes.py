"""What `Flip` and `Refine` share."""

from typing import Any

import numpy as np

from ecs_cloth import World
from ecs_cloth.ext import Store, state_of
from ecs_cloth.ext.checks import Floats, Ints

from .components import Absorbent, Wall
from .contacts import BOUNDARY_GAPS
from .currents import Flat
from .eddies import Eddies
from .erodible import Erodible
from .fluid import OCTANTS, liquids
from .placing import is_reachable
from .solutes import Solute
from .systems.pressure import PLAIN_ONLY, scheme_of


def check_one_size(world: World, name: str) -> None:
    """For a world that has the component of this `name`."""
    kinds = [Absorbent, Erodible, Flat, Solute, *[Eddies] * (name == "Refine")]
    found = [(entity, kind.__name__) for kind in kinds for entity, _ in world.get_component(kind)]
    if name == "Refine":
        found += [(e, f'a Wall of "{w.method}"') for e, w in world.get_component(Wall) if w.method in BOUNDARY_GAPS]
        found += [(entity, "surface_tension") for entity, fluid in liquids(world) if fluid.surface_tension]
        found += [(entity, "Flip") for entity, fluid in liquids(world) if fluid.run_state.is_grouped]
        if (scheme := scheme_of(world).name) in PLAIN_ONLY:
            raise ValueError(f'the {scheme} solver does not work with Refine; choose "projection" or "dfsph"')
    for entity, what in found:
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
        order = np.argsort(store.owner, kind="stable")
        for name in store:
            store[name] = store[name][order]
