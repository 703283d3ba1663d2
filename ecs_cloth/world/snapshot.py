"""Saving a world's state in memory, and going back to it."""

from __future__ import annotations

import copy
import weakref
from typing import TYPE_CHECKING, Any

import numpy as np

from ..components.binding import bound_in
from ..components.cloth import Cloth
from ..core.copies import deep_copy
from ..core.entities import Components
from ..core.memento import Memento, attributes_of
from ..core.schedule import Entry

if TYPE_CHECKING:
    from .world import World

_SETTINGS = ("_dt", "_epoch", "_substeps", "_tolerance")
_Build = tuple[dict[int, Components], tuple[Entry, ...]]  # entities and systems


class Snapshot:
    """A world between two frames. `World.restore` takes it, any number of times."""

    def __init__(self, world: World) -> None:
        self._world: weakref.ref[World] | None = weakref.ref(world)
        self._home, self._rng = world._tables, world.rng
        self.frame = world.frame
        self._settings = {name: getattr(world, name) for name in _SETTINGS}
        self._gravity = world.gravity.copy()
        self._random = world.rng.bit_generator.state
        self._entities, self._last_id = world._entities.table(), world._entities.last_id
        self._components = Memento(c for components in self._entities.values() for c in components.values())
        self._names = dict(world._binding.names)
        self._systems = world._schedule.entries
        self._system_states = self._copied(world, [system.get_state() for _, system in self._systems])
        self._tables = world._tables.capture()
        self._stores = {name: store._capture() for name, store in world._stores.items()}
        self._log = world._log.copy()
        self._origin: _Build = (self._entities, self._systems) if world._start is None else world._start._origin

    def __repr__(self) -> str:
        return f"<Snapshot after {self.frame} frames>"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_world": None}

    def _copied(self, world: World, states: list[Any]) -> list[Any]:
        """What they hold of the world itself stays a reference."""
        parts = [world, world.rng, world.particles, world.edges, *world._stores.values()]
        parts += [component for components in self._entities.values() for component in components.values()]
        parts += [system for _, system in self._systems]
        memo = {id(part): part for part in parts}
        return [None if state is None else copy.deepcopy(state, memo) for state in states]

    def _restore(self, world: World) -> None:
        if self._home is not world._tables:
            self._moved_to(world)._restore(world)
            return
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
        world._binding.replace_names(self._names)
        world._log = self._log.copy()
        vars(world).update(self._settings)
        world._tables.frame = self.frame
        world.gravity[:] = self._gravity
        world.rng.bit_generator.state = self._random
        if world._schedule.entries is not self._systems:
            world._schedule.replace(self._systems)
        for (_, system), state in zip(self._systems, self._copied(world, self._system_states), strict=True):
            system.set_state(state)

    def _moved_to(self, world: World) -> Snapshot:
        """A copy in which each object is the other world's own, if that has one like it."""
        now = world._entities.table(), world._schedule.entries
        origin = now if world._start is None else world._start._origin
        own, theirs = (
            [_outline(*build) for build in builds]
            for builds in ((self._origin, (self._entities, self._systems)), (origin, now))
        )
        if not any(outline in theirs for outline in own):
            differences = sorted(set(own[0]) ^ set(theirs[0])) or ["their systems in this order"]
            raise ValueError(f"this snapshot is of another world, built differently: only one has {differences[0]}")

        home = self._home
        pairs: list[tuple[object, object]] = [(home, world._tables), (self._rng, world.rng)]
        pairs += [(home.particles, world.particles), (home.edges, world.edges)]
        pairs += [(home.stores[name], world.add_store(name, {})) for name in self._stores]
        pairs += [(source, world) for source in [self._world and self._world()] if source is not None]
        spare = list({id(system): system for _, system in (*now[1], *origin[1])}.values())
        for _, system in self._systems:
            alike = [k for k, other in enumerate(spare) if type(other).__qualname__ == type(system).__qualname__]
            pairs += [(system, spare.pop(k)) for k in alike[:1]]
        attributes, paired = self._components.attributes(), set[int]()
        for entity, components in self._entities.items():
            candidates = {**origin[0].get(entity, {}), **now[0].get(entity, {})}
            for kind, component in components.items():
                twin = candidates.get(kind)
                if twin is not None and paired.isdisjoint(ids := (id(component), id(twin))):
                    paired.update(ids)
                    pairs += [(component, twin), *_alike(attributes[id(component)], attributes_of(twin))]
        return deep_copy(self, {id(original): twin for original, twin in pairs})


def _outline(entities: dict[int, Components], systems: tuple[Entry, ...]) -> list[str]:
    """What worlds that were built the same way have in common."""
    parts = (
        f"{component!r}" if isinstance(component, Cloth) else f"a {type(component).__name__}"
        for components in entities.values()
        for component in components.values()
    )
    owners = (entity for entity, components in entities.items() for _ in components)
    return [
        *sorted(f"{part} on entity {entity}" for part, entity in zip(parts, owners, strict=True)),
        *(f"the system {type(system).__name__}" for _, system in systems),
    ]


def _alike(saved: dict[str, Any], present: dict[str, Any]) -> list[tuple[object, object]]:
    """Arrays that can be filled in place, as a user may hold them; and callbacks, which serve their own world."""

    def form(value: Any) -> object:
        if isinstance(value, np.ndarray):
            return (value.shape, value.dtype) if value.flags.writeable else None
        return callable(value) and not isinstance(value, type)

    return [
        (value, present[name])
        for name, value in saved.items()
        if form(value) and form(value) == form(present.get(name))
    ]
