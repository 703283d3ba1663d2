"""Copying a whole world."""

import contextlib
import types
from collections.abc import Iterator
from typing import Any

from ..core.copies import deep_copy
from ..core.memento import attributes_of
from ..core.schedule import World
from .state import state_of


def copy_world(world: World, memo: dict[int, Any]) -> Any:
    """As `copy.deepcopy` would, but that shares functions, and a callback would then act on the original.

    So one that has closed over the world, or over a part of it, is given the copy's.
    """
    owners = [*world.systems, *(component for _, component in world.get_component(object))]
    held = [*state_of(world).events.handlers(), *(value for owner in owners for value in attributes_of(owner).values())]
    functions: dict[int, types.FunctionType] = {}
    while held:
        if isinstance(function := held.pop(), types.FunctionType) and id(function) not in functions:
            functions[id(function)] = function
            held += [content for _, content in _cells_of(function)]
    for key, function in functions.items():
        if function.__closure__ or function.__defaults__ or function.__kwdefaults__:
            cells = tuple(types.CellType() for _ in function.__closure__ or ())
            memo.setdefault(key, types.FunctionType(function.__code__, function.__globals__, closure=cells))
    twin = memo[id(world)] = object.__new__(type(world))
    twin.__setstate__(deep_copy(world.__getstate__(), memo))

    def own(value: Any) -> Any:
        return memo.get(id(value), value)

    for function in functions.values():
        if (rebound := own(function)) is not function:
            rebound.__defaults__ = tuple(map(own, function.__defaults__ or ()))
            rebound.__kwdefaults__ = {name: own(value) for name, value in (function.__kwdefaults__ or {}).items()}
            for index, content in _cells_of(function):
                rebound.__closure__[index].cell_contents = own(content)
    return twin


def _cells_of(function: types.FunctionType) -> Iterator[tuple[int, Any]]:
    for index, cell in enumerate(function.__closure__ or ()):
        with contextlib.suppress(ValueError):  # it is empty
            yield index, cell.cell_contents
