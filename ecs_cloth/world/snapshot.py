"""Saving a world's state in memory, and going back to it."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING

from ..components.binding import bound_in
from ..core.memento import Memento
from ..systems.base import is_built_in

if TYPE_CHECKING:
    from .world import World

_SETTINGS = ("_dt", "_epoch", "_substeps", "_tolerance")


class Snapshot:
    """A world between two frames. `World.restore` takes it, any number of times."""

    def __init__(self, world: World) -> None:
        self._home = world._tables
        self.frame = world.frame
        self._settings = {name: getattr(world, name) for name in _SETTINGS}
        self._gravity = world.gravity.copy()
        self._random = world.rng.bit_generator.state
        self._entities, self._last_id = world._entities.table(), world._entities.last_id
        self._components = Memento(c for components in self._entities.values() for c in components.values())
        self._names, self._named = dict(world._binding.names), set(world._binding.named)
        self._systems = world._schedule.entries
        self._system_states = [copy.deepcopy(system.get_state()) for _, system in self._systems]
        self._tables = world._tables.capture()
        self._stores = {name: store._capture() for name, store in world._stores.items()}
        self._log = world._log.copy()

    def __repr__(self) -> str:
        return f"<Snapshot after {self.frame} frames>"

    def _restore(self, world: World) -> None:
        if self._home is not world._tables:
            raise ValueError("this snapshot was taken of another world")
        kept = [component for components in self._entities.values() for component in bound_in(components)]
        for component in kept:
            if component._tables not in (None, world._tables):
                raise ValueError(f"cannot restore: a {type(component).__name__} has since joined another world")
        staying = set(map(id, kept))
        for components in world._entities.table().values():
            world._binding.unbind(components, staying)

        self._components.restore()
        world._tables.restore(self._tables)
        for name, store in world._stores.items():
            store._restore(self._stores.get(name, (0, {})))
        world._entities.replace_table(self._entities, self._last_id)
        world._binding.names, world._binding.named = dict(self._names), set(self._named)
        world._log = self._log.copy()
        vars(world).update(self._settings)
        world._tables.frame = self.frame
        world.gravity[:] = self._gravity
        world.rng.bit_generator.state = self._random
        if world._schedule.entries is not self._systems:
            world._schedule.replace(self._systems)
        for (_, system), state in zip(self._systems, self._system_states, strict=True):
            system.set_state(copy.deepcopy(state))


def copy_world(world: World) -> World:
    """A world in the same state, with components and systems of its own, and no handlers or history."""
    twin = type(world)(threads=world.threads)
    for own, theirs in ((twin.particles, world.particles), (twin.edges, world.edges)):
        for name in theirs._columns.keys() - own._columns.keys():
            own.add_column(name, theirs[name].dtype, theirs._columns[name].default[..., 0])
    for name, store in world.stores.items():
        twin.add_store(
            name, {column: (store[column].dtype, store._columns[column].default[..., 0]) for column in store}
        )
    state = world.snapshot()
    state._log = twin._log
    stand_ins = [(world, twin), (world._tables, twin._tables), (world.rng, twin.rng)]
    stand_ins += [(world.particles, twin.particles), (world.edges, twin.edges)]
    stand_ins += [(store, twin.stores[name]) for name, store in world.stores.items()]
    stand_ins += [(system, type(system)()) for system in world.systems if is_built_in(system)]
    try:
        twin.restore(copy.deepcopy(state, {id(original): stand_in for original, stand_in in stand_ins}))
    except TypeError as error:
        raise TypeError(f"a component or system of this world cannot be copied: {error}") from error
    return twin
