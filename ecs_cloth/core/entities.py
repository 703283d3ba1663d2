"""Entities and their components, with ordered queries and changes that can wait."""

from collections.abc import Iterable
from typing import Any, Protocol, TypeAlias, TypeVar

import esper

from .. import checks
from .threads import ProcessLock

Components: TypeAlias = dict[type, Any]
_C = TypeVar("_C")


class Binder(Protocol):
    """Gives components their meaning, as entities change."""

    def check(self, entity: int, components: Components) -> None:
        """Raise if the entity cannot have these components once the planned changes are made. They may be amended."""

    def rebind(self, entity: int, old: Components, new: Components) -> None: ...


def find(components: Components, kind: type[_C]) -> _C | None:
    """The component of this type or, failing that, of a subclass."""
    if kind in components:
        found: _C = components[kind]
        return found
    return next((component for component in components.values() if isinstance(component, kind)), None)


def _check_instance(component: object) -> None:
    if isinstance(component, type):
        raise TypeError(f"a component must be an instance: pass {component.__name__}(...), not the class")
    if component is None or isinstance(component, str | int | float | list | esper.Processor):
        raise TypeError(f"{component!r} is not a component")


def check_type(kind: object) -> None:
    if not isinstance(kind, type):
        raise TypeError(f"expected a class, not {kind!r}")


class Entities:
    binder: Binder

    def __init__(self, lock: ProcessLock) -> None:
        self._lock = lock  # a change from another thread waits for the frame to end
        self._components: dict[int, Components] = {}
        self._planned: dict[int, Components | None] = {}  # None: to be deleted
        self._queries: dict[tuple[type, ...] | type, list[Any]] = {}
        self.last_id = self.revision = 0  # the second counts changes
        self.deferring = False

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_queries": {}}

    def create(self, components: Iterable[object]) -> int:
        by_type: Components = {}
        for component in components:
            _check_instance(component)
            if by_type.setdefault(type(component), component) is not component:
                raise ValueError(f"an entity has one component of a type, but got two of {type(component).__name__}")
        with self._lock():
            self.binder.check(self.last_id + 1, by_type)
            self.last_id = entity = self.last_id + 1
            self._change(entity, by_type)
        return entity

    def delete(self, entity: int) -> None:
        if self._planned.get(entity, {}) is not None:  # two systems may both ask in one frame
            self._upcoming(entity)
            self._change(entity, None)

    def add(self, entity: int, component: object) -> None:
        _check_instance(component)
        components = {**self._upcoming(entity), type(component): component}
        self.binder.check(entity, components)
        self._change(entity, components)

    def remove(self, entity: int, kind: type[_C]) -> _C:
        components = dict(self._upcoming(entity))
        removed = self._require(entity, components, kind)
        del components[type(removed)]
        self.binder.check(entity, components)
        self._change(entity, components)
        return removed

    def exists(self, entity: int) -> bool:
        return entity in self._components

    def ids(self) -> list[int]:
        """Ascending, with those that join when the frame ends."""
        return sorted({*self._components, *self._planned})

    def planned_for(self, entity: int) -> Components:
        """What it will have once the planned changes are made; nothing if it is gone by then."""
        return self._planned.get(entity, self._components.get(entity)) or {}

    def of(self, entity: int) -> Components:
        if checks.integer("entity", entity) not in self._components:
            waiting = self._planned.get(entity) is not None
            raise KeyError(f"entity {entity} joins when the frame ends" if waiting else f"there is no entity {entity}")
        return self._components[entity]

    def check_known(self, entity: int) -> None:
        """Raise unless it exists, or joins when the frame ends."""
        if checks.integer("entity", entity) not in self._planned:
            self.of(entity)

    def component(self, entity: int, kind: type[_C]) -> _C:
        return self._require(entity, self.of(entity), kind)

    def with_one(self, kind: type[_C]) -> list[tuple[int, _C]]:
        """In entity order. The list is shared: do not change it."""
        if kind not in self._queries:
            check_type(kind)
            self._queries[kind] = [
                (entity, component)
                for entity, components in sorted(self._components.items())
                for component in components.values()
                if isinstance(component, kind)
            ]
        return self._queries[kind]

    def with_all(self, kinds: tuple[type, ...]) -> list[tuple[int, tuple[Any, ...]]]:
        if kinds not in self._queries:
            for kind in kinds:
                check_type(kind)
            rows = ((e, tuple(find(own, kind) for kind in kinds)) for e, own in sorted(self._components.items()))
            self._queries[kinds] = [row for row in rows if all(found is not None for found in row[1])]
        return self._queries[kinds]

    def apply_planned(self) -> None:
        for entity in list(self._planned):
            self._apply(entity, self._planned.pop(entity))

    def table(self) -> dict[int, Components]:
        """Every entity's components. A change replaces an entity's dictionary, so these can be kept."""
        return dict(self._components)

    def replace_table(self, table: dict[int, Components], last_id: int) -> None:
        """Go back to an earlier table, binding nothing: the components bring their own state."""
        same = table.keys() == self._components.keys() and all(table[e] is self._components[e] for e in table)
        if same and last_id == self.last_id:
            return
        self._components, self.last_id = dict(table), last_id
        self._queries.clear()
        self.revision += 1

    def _require(self, entity: int, components: Components, kind: type[_C]) -> _C:
        check_type(kind)
        if (component := find(components, kind)) is None:
            raise KeyError(f"entity {entity} has no {kind.__name__}")
        return component

    def _upcoming(self, entity: int) -> Components:
        """The entity's components as they will be once the planned changes are made."""
        if checks.integer("entity", entity) not in self._planned:
            return self.of(entity)
        if (components := self._planned[entity]) is None:
            raise KeyError(f"entity {entity} is deleted when this frame ends")
        return components

    def _change(self, entity: int, components: Components | None) -> None:
        if self.deferring:
            self._planned[int(entity)] = components
        else:
            self._apply(int(entity), components)

    def _apply(self, entity: int, new: Components | None) -> None:
        with self._lock():
            old = self._components.get(entity, {})
            if new is None:
                self._components.pop(entity, None)
            else:
                self._components[entity] = new
            self._queries.clear()
            self.revision += 1
            self.binder.rebind(entity, old, new or {})
