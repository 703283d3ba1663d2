"""Copying a whole world."""

from __future__ import annotations

import contextlib
import copy
import types
from typing import TYPE_CHECKING, Any, TypeVar

from ..core.memento import attributes_of

if TYPE_CHECKING:
    from .world import World

_World = TypeVar("_World", bound="World")


def copy_world(world: _World, memo: dict[int, Any]) -> _World:
    """As `copy.deepcopy` would, but that shares functions, and a callback would then act on the original.

    So one that has closed over the world, or over a part of it, is given the copy's.
    """
    owners = [*world.systems, *(component for _, component in world.get_component(object))]
    held = [*world._events.handlers(), *(value for owner in owners for value in attributes_of(owner).values())]
    closures = [value for value in held if isinstance(value, types.FunctionType) and value.__closure__]
    for function in closures:
        memo.setdefault(id(function), _with_own_cells(function))
    twin = memo[id(world)] = object.__new__(type(world))
    twin.__setstate__(copy.deepcopy(world.__getstate__(), memo))
    for cell in (cell for function in closures for cell in memo[id(function)].__closure__):
        with contextlib.suppress(ValueError):  # it is empty
            cell.cell_contents = memo.get(id(cell.cell_contents), cell.cell_contents)
    return twin


def _with_own_cells(function: types.FunctionType) -> types.FunctionType:
    cells = tuple(types.CellType() for _ in function.__closure__ or ())
    for own, cell in zip(cells, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):
            own.cell_contents = cell.cell_contents
    twin = types.FunctionType(function.__code__, function.__globals__, None, function.__defaults__, cells)
    twin.__kwdefaults__ = function.__kwdefaults__
    return twin
