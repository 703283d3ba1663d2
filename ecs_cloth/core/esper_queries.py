"""Answering esper's queries from a world, in the thread that is stepping it.

esper keeps one current context for the whole process. Switching that would hide a host program's own entities
from its other threads, and make worlds take turns. So each query is given a fork in the road instead.
"""

import contextvars
import inspect
import types
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import esper

from .entities import Entities
from .schedule import Schedule

STEPPING: contextvars.ContextVar["Queries | None"] = contextvars.ContextVar("stepping", default=None)


class Queries:
    """esper's functions of the same names, which match exact types only."""

    def __init__(self, entities: Entities, schedule: Schedule) -> None:
        self._entities, self._schedule = entities, schedule

    def get_entities(self) -> Any:
        return iter(self._entities.table())

    def entity_exists(self, entity: int) -> bool:
        return self._entities.exists(entity)

    def components_for_entity(self, entity: int) -> tuple[Any, ...]:
        return tuple(self._entities.of(entity).values())

    def component_for_entity(self, entity: int, component_type: type) -> Any:
        return self._entities.of(entity)[component_type]

    def has_component(self, entity: int, component_type: type) -> bool:
        return component_type in self._entities.of(entity)

    def has_components(self, entity: int, *component_types: type) -> bool:
        return all(kind in self._entities.of(entity) for kind in component_types)

    def try_component(self, entity: int, component_type: type) -> Any:
        return self._entities.of(entity).get(component_type) if self.entity_exists(entity) else None

    def try_components(self, entity: int, *component_types: type) -> tuple[Any, ...] | None:
        found = tuple(self.try_component(entity, kind) for kind in component_types)
        return None if any(component is None for component in found) else found

    def get_component(self, component_type: type) -> list[tuple[int, Any]]:
        rows: list[tuple[int, Any]] = self._entities.with_one(component_type)
        return [row for row in rows if type(row[1]) is component_type]

    def get_components(self, *component_types: type) -> list[tuple[int, tuple[Any, ...]]]:
        rows = self._entities.with_all(component_types)
        return [row for row in rows if tuple(map(type, row[1])) == component_types]

    def get_processor(self, processor_type: type) -> Any:
        return next((system for system in self._schedule.systems if type(system) is processor_type), None)

    def create_entity(self, *_: Any, **__: Any) -> NoReturn:
        """Its id would be taken for one of the world's, or one of the world's for the host's."""
        raise RuntimeError(
            "inside a frame esper answers for the world, and cannot change it: use the world's own methods"
        )

    delete_entity = add_component = remove_component = try_remove_component = create_entity


def _forward(*arguments: Any, _route: Callable[..., Any], **keywords: Any) -> Any:
    return _route(*arguments, **keywords)


def _forward_lazily(*arguments: Any, _route: Callable[..., Any], **keywords: Any) -> Iterator[Any]:
    """Python deprecates giving a generator function the code of a plain one."""
    yield from _route(*arguments, **keywords)


def _reroute(query: Any) -> None:
    """Change the function in place, so that a name imported from esper earlier follows too."""
    own = types.FunctionType(query.__code__, query.__globals__, query.__name__, query.__defaults__)

    def route(*arguments: Any, **keywords: Any) -> Any:
        world = STEPPING.get()
        return (own if world is None else getattr(world, own.__name__))(*arguments, **keywords)

    forward = _forward_lazily if inspect.isgeneratorfunction(own) else _forward
    query.__wrapped__, query.__kwdefaults__, query.__code__ = own, {"_route": route}, forward.__code__


for _name in vars(Queries):
    if not _name.startswith("_") and not hasattr(getattr(esper, _name), "__wrapped__"):
        _reroute(getattr(esper, _name))
