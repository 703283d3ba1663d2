"""Deep copies in which one function can stand in for another."""

import copy
import types
from typing import Any, TypeVar

from .memento import attributes_of

_Value = TypeVar("_Value")
_FUNCTIONS = (types.FunctionType, types.BuiltinFunctionType)
_MEMO_SWAPS_FUNCTIONS = copy.deepcopy(len, {id(len): None}) is not len  # newer Pythons never look a function up


def deep_copy(value: _Value, memo: dict[int, Any]) -> _Value:
    """`copy.deepcopy`, with the memo's functions put into the copied attributes, dictionaries and lists."""
    given = {*memo, id(memo)}  # these are not copies, so must not change
    twin = copy.deepcopy(value, memo)
    if not _MEMO_SWAPS_FUNCTIONS:
        for key in memo.keys() - given:
            _swap_functions(memo[key], memo)
    return twin


def _swap_functions(holder: Any, memo: dict[int, Any]) -> None:
    def swaps(items: Any) -> list[tuple[Any, Any]]:
        return [(key, memo[id(item)]) for key, item in items if isinstance(item, _FUNCTIONS) and id(item) in memo]

    if isinstance(holder, dict | list):
        for key, function in swaps(holder.items() if isinstance(holder, dict) else enumerate(holder)):
            holder[key] = function
    for name, function in swaps(attributes_of(holder).items()):
        object.__setattr__(holder, name, function)
