"""What a world holds, and the verbs that change what is in it."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, TypeVar

from .. import checks
from ..components.labels import Name
from ..core.entities import find
from ..core.schedule import System
from ..core.store import Store, table_of
from .state import WorldState

_T = TypeVar("_T")


class Contents:
    """Inside a frame, a change to entities, components or systems takes effect when the frame ends."""

    def __init__(self) -> None:
        self._world_state = WorldState()

    def create_entity(self, *components: object) -> int:
        """Make an entity with these components, one of each type, and return its id."""
        return self._world_state.entities.create(components)

    def delete_entity(self, entity: int) -> None:
        """Its history stays. A `Cloth` that you still hold keeps its last state."""
        self._world_state.entities.delete(entity)

    def add_component(self, entity: int, component: object) -> None:
        """Add a component, in place of any of the same type."""
        self._world_state.entities.add(entity, component)

    def remove_component(self, entity: int, component_type: type[_T]) -> _T:
        """Take a component off, and return it."""
        return self._world_state.entities.remove(entity, component_type)

    def component_for_entity(self, entity: int, component_type: type[_T]) -> _T:
        """The entity's component of this type or a subclass. `KeyError` if it has none."""
        return self._world_state.entities.component(entity, component_type)

    def try_component(self, entity: int, component_type: type[_T]) -> _T | None:
        """The component, or None if the entity has none or is gone."""
        try:
            return find(self._world_state.entities.of(entity), component_type)
        except KeyError:
            return None

    def get_component(self, component_type: type[_T]) -> list[tuple[int, _T]]:
        """`(entity, component)` for each component of this type or a subclass, in entity order."""
        return list(self._world_state.entities.with_one(component_type))

    def get_components(self, *component_types: type) -> list[tuple[int, tuple[Any, ...]]]:
        """`(entity, components)` for each entity that has all of these types, in entity order."""
        return list(self._world_state.entities.with_all(component_types))

    def entity(self, name: str) -> int:
        """The entity with this `Name`."""
        if (entity := self._world_state.binding.named(name)) is None:
            names = sorted(label.value for _, label in self._world_state.entities.with_one(Name))
            raise KeyError(f"no entity is named {name!r}; the names are {names}")
        return entity

    @property
    def systems(self) -> tuple[System, ...]:
        """In running order."""
        return self._world_state.schedule.systems

    def add_system(self, system: System, priority: int | None = None) -> None:
        """Add a system, at its own `priority` unless one is given. It runs after its equals."""
        self._world_state.schedule.add(system, priority)

    def remove_system(self, system: System | type[System]) -> None:
        """Remove one system, or all of a type."""
        self._world_state.schedule.remove(system)

    def get_system(self, system_type: type[_T]) -> _T | None:
        """The first system of this type, or None."""
        return self._world_state.schedule.first(system_type)

    @property
    def particles(self) -> Store:
        """A row for each particle of each cloth."""
        return self._world_state.storage.particles

    @property
    def edges(self) -> Store:
        """A row for each edge of each cloth, live or retired."""
        return self._world_state.storage.edges

    @property
    def stores(self) -> Mapping[str, Store]:
        """The stores that `add_store` made."""
        return MappingProxyType(self._world_state.storage.stores)

    def add_store(self, name: str, columns: Mapping[str, Any]) -> Store:
        """Make a store, or add to the one of this name. A column is a dtype, or `(dtype, default)`."""
        if checks.text("name", name) in ("particles", "edges"):
            raise ValueError(f"the store {name!r} is built in: use world.{name}.add_column")
        if not isinstance(columns, Mapping):
            raise TypeError("columns must map each name to a dtype, or to (dtype, default)")
        store, trial = self._world_state.storage.stores.get(name, Store(name)), Store(name)
        for column in store:
            trial.add_column(column, store[column].dtype, table_of(store).columns[column].default[..., 0])
        for target in (trial, store):  # so that a bad column leaves the real one as it was
            for column, spec in columns.items():
                target.add_column(column, *(spec if isinstance(spec, tuple) else (spec,)))
        return self._world_state.storage.stores.setdefault(name, store)

    def on(self, event_type: type[_T], handler: Callable[[_T], object]) -> Callable[[], None]:
        """Call `handler` with each event of this type, after those added before it. Returns `unsubscribe`."""
        return self._world_state.events.subscribe(event_type, handler)

    def emit(self, event: object) -> None:
        """Pass an event of your own to its handlers, now."""
        self._world_state.events.emit(event)
