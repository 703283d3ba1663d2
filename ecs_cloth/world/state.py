"""What a world holds, and the verbs that change what is in it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, TypeVar

from .. import checks
from ..components.binding import Binding
from ..components.cloth import Cloth
from ..components.labels import Name
from ..components.tables import Phase, Tables
from ..core.entities import Entities, find
from ..core.events import Events
from ..core.history import Log
from ..core.schedule import Schedule, System
from ..core.store import Store
from ..core.threads import ProcessLock
from ..errors import Diverged
from ..kernels.motion import first_wild_particle

_T = TypeVar("_T")


class State:
    """Inside a frame, a change to entities, components or systems takes effect when the frame ends."""

    def __init__(self) -> None:
        self._lock = ProcessLock()
        self._tables = Tables(in_world=True)
        self._entities = Entities(self._lock)
        self._binding = self._entities.binder = Binding(self._tables, self._entities)
        self._schedule = Schedule(self._lock)
        self._events = Events()
        self._stores = self._tables.stores
        self._log = Log()

    def create_entity(self, *components: object) -> int:
        return self._entities.create(components)

    def delete_entity(self, entity: int) -> None:
        """Its history stays. A `Cloth` that you still hold keeps its last state."""
        self._entities.delete(entity)

    def add_component(self, entity: int, component: object) -> None:
        """Add a component, in place of any of the same type."""
        self._entities.add(entity, component)

    def remove_component(self, entity: int, component_type: type[_T]) -> _T:
        return self._entities.remove(entity, component_type)

    def component_for_entity(self, entity: int, component_type: type[_T]) -> _T:
        return self._entities.component(entity, component_type)

    def try_component(self, entity: int, component_type: type[_T]) -> _T | None:
        """The component, or None if the entity has none or is gone."""
        try:
            return find(self._entities.of(entity), component_type)
        except KeyError:
            return None

    def get_component(self, component_type: type[_T]) -> list[tuple[int, _T]]:
        """`(entity, component)` for each component of this type or a subclass, in entity order."""
        return list(self._entities.with_one(component_type))

    def get_components(self, *component_types: type) -> list[tuple[int, tuple[Any, ...]]]:
        """`(entity, components)` for each entity that has all of these types, in entity order."""
        return list(self._entities.with_all(component_types))

    def entity(self, name: str) -> int:
        """The entity with this `Name`."""
        if (entity := self._binding.named(name)) is None:
            names = sorted(label.value for _, label in self._entities.with_one(Name))
            raise KeyError(f"no entity is named {name!r}; the names are {names}")
        return entity

    @property
    def systems(self) -> tuple[System, ...]:
        """In running order."""
        return self._schedule.systems

    def add_system(self, system: System, priority: int | None = None) -> None:
        """Add a system, at its own `priority` unless one is given. It runs after its equals."""
        self._schedule.add(system, priority)

    def remove_system(self, system: System | type[System]) -> None:
        """Remove one system, or all of a type."""
        self._schedule.remove(system)

    def get_system(self, system_type: type[_T]) -> _T | None:
        """The first system of this type, or None."""
        return self._schedule.first(system_type)

    @property
    def particles(self) -> Store:
        """A row for each particle of each cloth."""
        return self._tables.particles

    @property
    def edges(self) -> Store:
        """A row for each edge of each cloth, live or retired."""
        return self._tables.edges

    @property
    def stores(self) -> Mapping[str, Store]:
        """The stores that `add_store` made."""
        return MappingProxyType(self._stores)

    def add_store(self, name: str, columns: Mapping[str, Any]) -> Store:
        """Make a store, or add to the one of this name. A column is a dtype, or `(dtype, default)`."""
        if checks.text("name", name) in ("particles", "edges"):
            raise ValueError(f"the store {name!r} is built in: use world.{name}.add_column")
        if not isinstance(columns, Mapping):
            raise TypeError("columns must map each name to a dtype, or to (dtype, default)")
        store, trial = self._stores.get(name, Store(name)), Store(name)
        for column in store:
            trial.add_column(column, store[column].dtype, store._columns[column].default[..., 0])
        for target in (trial, store):  # so that a bad column leaves the real one as it was
            for column, spec in columns.items():
                target.add_column(column, *(spec if isinstance(spec, tuple) else (spec,)))
        return self._stores.setdefault(name, store)

    def on(self, event_type: type[_T], handler: Callable[[_T], object]) -> Callable[[], None]:
        """Call `handler` with each event of this type, after those added before it. Returns `unsubscribe`."""
        return self._events.subscribe(event_type, handler)

    def emit(self, event: object) -> None:
        """Pass an event of your own to its handlers, now."""
        self._events.emit(event)

    def _label(self, entity: int) -> str:
        return self._binding.label(entity)

    def _diverged(self, entity: int, problem: str, kind: type[Diverged] = Diverged, ago: int = 0) -> Diverged:
        frame = self._tables.frame - ago
        return kind(f"{self._label(entity)} diverged in frame {frame}: {problem}", entity, frame)

    def _check_particles(self, positions_only: bool = False, ago: int = 0) -> None:
        """Raise `Diverged` for a particle of cloth that is wild now, or was as the substep began."""
        tables = self._tables
        p, count, stepping = tables.p, len(tables.particles), tables.phase in (Phase.FORCES, Phase.MOVING)
        for values in (p.position,) if positions_only else (p.position, p.velocity, *[p.previous] * stepping):
            if (row := first_wild_particle(values, p.simulated, count)) >= 0:
                entity = int(tables.particles.owner[row])
                particle = row - self.component_for_entity(entity, Cloth).rows.start
                found = ", ".join(f"{value:.3g}" for value in values[:, row])
                state = f"moves at ({found}) m/s" if values is p.velocity else f"is at ({found}) m"
                raise self._diverged(entity, f"particle {particle} {state}", ago=ago)
