"""The store that all fluids share, and its columns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ecs_cloth import World
from ecs_cloth.ext import Store, state_of
from ecs_cloth.ext.checks import Bools, Floats, Ints

STORE = "water"
ID = "slab_id"  # a column, in a run across ranks
REFINED = "refined"  # a column: whether a particle has half its fluid's spacing
DETAIL = "detail"  # a column, with `Flip`: 8 fine particles' offsets in spacings, and relative velocities, as (2, 3, 8)
OCTANTS = np.indices((2, 2, 2)).reshape(3, 8) / 2 - 0.25  # the middles of a unit cube's eighths
_UNSHOWN = (
    ID,
    DETAIL,
    "warm_bias",
    "position",
    "owner",
    "force",
    "warm_start",
    "warm_smooth",
    "warm_rough",
    "warm_unborne",
    "warm_step",
    "warm_velocity",
)


def water_store(world: World) -> Store:
    """Its rows are in order of `owner`."""
    return state_of(world).storage.stores[STORE]


def add_water_store(stores: dict[str, Store]) -> Store:
    store = stores.setdefault(STORE, Store(STORE))
    if "owner" not in store:
        store.add_column("position", float, (0, 0, 0))
        store.add_column("velocity", float, (0, 0, 0))
        store.add_column("owner", np.int32)
    return store


def refined_rows(world: World) -> Bools | None:
    """None if no particle is refined."""
    store = water_store(world)
    return store[REFINED] if REFINED in store and store[REFINED].any() else None


def sort_rows(store: Store, keys: Ints) -> Ints:
    """Returns where each row was."""
    order = np.argsort(keys, kind="stable")
    for name in store:
        store[name].T[...] = store[name].T.take(order, axis=-1)
    return order


def drawn(store: Store, rows: slice, positions: Floats, spacing: float, is_grouped: bool) -> dict[str, NDArray[Any]]:
    """The values of a `Drawing` of these rows. A picture has one spacing, so a coarse particle is drawn as eight."""
    shown = {name: store[name][rows] for name in store if name not in _UNSHOWN}
    if is_grouped:
        shown = {name: values.repeat(8, axis=0) for name, values in shown.items()}
    elif REFINED in shown and store[REFINED].any():
        row, octant = np.nonzero((np.arange(8) == 0) | ~shown[REFINED][:, None])
        shown = {name: values[row] for name, values in shown.items()}
        positions, spacing = positions[row] + OCTANTS.T[octant] * spacing * ~shown[REFINED][:, None], spacing / 2
    thinned = {f"water.{name}": v.astype(np.float32) if v.dtype == np.float64 else v for name, v in shown.items()}
    return {"positions": positions, "spacing": np.array(spacing), **thinned}
