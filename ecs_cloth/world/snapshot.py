"""Saving a world's state in memory, and going back to it."""

import copy
import weakref
from typing import Any

import numpy as np

from ..components.binding import bound_in
from ..components.checked import Checked
from ..components.cloth import Cloth
from ..core.copies import deep_copy
from ..core.entities import Components
from ..core.memento import Memento, attributes_of
from ..core.schedule import Entry, World
from ..core.store import table_of
from .state import state_of

_SETTINGS = ("dt", "epoch", "substeps", "tolerance", "extra_strain")
_Build = tuple[dict[int, Components], tuple[Entry, ...]]  # entities and systems


class Snapshot:
    """A world between two frames. `World.restore` takes it, any number of times."""

    def __init__(self, world: World) -> None:
        state = state_of(world)
        self._world: weakref.ref[World] | None = weakref.ref(world)
        self._home, self._rng = state.storage, world.rng
        self.frame, solvers = world.frame, state.solvers.get_state()
        self._settings = {name: getattr(state, name) for name in _SETTINGS}
        self._gravity = world.gravity.copy()
        self._random = world.rng.bit_generator.state
        self._entities, self._last_id = state.entities.table(), state.entities.last_id
        self._components = Memento(_with_states(self._entities))
        self._names = dict(state.binding.names)
        self._systems = state.schedule.entries
        self._system_states = self._copied(world, [system.get_state() for _, system in self._systems])
        self._tables = state.storage.capture()
        self._stores = {name: table_of(store).capture() for name, store in state.storage.stores.items()}
        self._log, self._solvers = state.log.copy(), solvers
        self.origin: _Build = (self._entities, self._systems) if state.start is None else state.start.origin

    def __repr__(self) -> str:
        return f"<Snapshot after {self.frame} frames>"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_world": None}

    def _copied(self, world: World, states: list[Any]) -> list[Any]:
        """What they hold of the world itself stays a reference."""
        state = state_of(world)
        parts = [world, world.rng, world.particles, world.edges, *state.storage.stores.values()]
        parts += [component for components in self._entities.values() for component in components.values()]
        parts += [system for _, system in self._systems]
        memo = {id(part): part for part in parts}
        return [None if own is None else copy.deepcopy(own, memo) for own in states]

    def restore_into(self, world: World) -> None:
        state = state_of(world)
        if self._home is not state.storage:
            self._moved_to(world).restore_into(world)
            return
        kept = [component for components in self._entities.values() for component in bound_in(components)]
        for component in kept:
            if component.run_state.storage not in (None, state.storage):
                raise ValueError(f"cannot restore: a {type(component).__name__} has since joined another world")
        staying = set(map(id, kept))
        for components in state.entities.table().values():
            state.binding.unbind(components, staying)

        self._components.restore()
        state.storage.restore(self._tables)
        for name, store in state.storage.stores.items():
            table_of(store).restore(self._stores.get(name, (0, {})))
        state.entities.replace_table(self._entities, self._last_id)
        state.solvers.set_state(self._solvers)
        state.binding.replace_names(self._names)
        state.log = self._log.copy()
        vars(state).update(self._settings)
        state.storage.frame, state.storage.time = self.frame, state.time_after(self.frame)
        world.gravity[:] = self._gravity
        world.rng.bit_generator.state = self._random
        if state.schedule.entries is not self._systems:
            state.schedule.replace(self._systems)
        for (_, system), own in zip(self._systems, self._copied(world, self._system_states), strict=True):
            system.set_state(own)

    def _moved_to(self, world: World) -> "Snapshot":
        """A copy in which each object is the other world's own, if that has one like it."""
        state = state_of(world)
        now = state.entities.table(), state.schedule.entries
        origin = now if state.start is None else state.start.origin
        mine, theirs = (
            [_outline(*build) for build in builds]
            for builds in ((self.origin, (self._entities, self._systems)), (origin, now))
        )
        if not any(outline in theirs for outline in mine):
            differences = sorted(set(mine[0]) ^ set(theirs[0])) or ["their systems in this order"]
            raise ValueError(f"this snapshot is of another world, built differently: only one has {differences[0]}")

        home = self._home
        pairs: list[tuple[object, object]] = [(home, state.storage), (self._rng, world.rng)]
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
                    both = zip(_with_states({0: {kind: component}}), _with_states({0: {kind: twin}}), strict=True)
                    for own, other in both:
                        pairs += [(own, other), *_alike(attributes[id(own)], attributes_of(other))]
        return deep_copy(self, {id(original): twin for original, twin in pairs})


def _with_states(entities: dict[int, Components]) -> list[object]:
    components = [component for own in entities.values() for component in own.values()]
    return components + [component.run_state for component in components if isinstance(component, Checked)]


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
