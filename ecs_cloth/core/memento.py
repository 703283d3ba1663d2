"""Remembering an object's attributes, and putting them back in place.

Arrays, lists, dictionaries, sets, random generators and nested dataclasses keep their identity, so
a reference that a user holds stays good. Anything else, read-only arrays included, is shared.
"""

import dataclasses
import math
import random
from collections import deque
from collections.abc import Iterable
from typing import Any

import numpy as np


def attributes_of(owner: Any) -> dict[str, Any]:
    slots = (name for kind in type(owner).__mro__ for name in vars(kind).get("__slots__", ()))
    named = {name: getattr(owner, name) for name in slots if not name.startswith("__") and hasattr(owner, name)}
    return {**named, **getattr(owner, "__dict__", {})}


def glance(owner: object) -> dict[str, object]:
    """Enough of each attribute to tell, in most cases, whether it has changed since."""

    def brief(value: Any) -> object:
        if isinstance(value, np.ndarray):
            return hash(value.tobytes())
        if isinstance(value, np.random.Generator):
            return repr(value.bit_generator.state)
        return (
            repr(value)
            if isinstance(value, float | int | str | np.generic | list | deque | dict | set | tuple)
            else id(value)
        )

    return {name: brief(value) for name, value in attributes_of(owner).items() if name != "priority"}


def freeze(arrays: Iterable[Any]) -> None:
    for values in arrays:
        values.flags.writeable = False


class Memento:
    """It also looks into objects of the type `within`, and passes over arrays of more than `most_bytes`."""

    def __init__(self, owners: Iterable[object], within: type | tuple[()] = (), most_bytes: float = math.inf) -> None:
        self._within, self._most_bytes = within, most_bytes
        self._owners: list[tuple[Any, dict[str, Any]]] = []
        self._contents: list[tuple[Any, Any]] = []
        self.frozen: list[Any] = []  # the read-only arrays, whose copies would be writable
        owners = list({id(owner): owner for owner in owners}.values())
        seen = set(map(id, owners))
        for owner in owners:
            self._remember_owner(owner, seen)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        freeze(self.frozen)

    def attributes(self) -> dict[int, dict[str, Any]]:
        """As they were, by each owner's `id`."""
        return {id(owner): attributes for owner, attributes in self._owners}

    def restore(self) -> None:
        for owner, attributes in self._owners:
            for name in attributes_of(owner).keys() - attributes.keys():
                object.__delattr__(owner, name)
            for name, value in attributes.items():
                object.__setattr__(owner, name, value)
        for holder, content in self._contents:
            if isinstance(holder, np.ndarray):
                holder[...] = content
            elif isinstance(holder, np.random.Generator):
                holder.bit_generator.state = content
            elif isinstance(holder, np.random.RandomState | random.Random):
                (holder.setstate if isinstance(holder, random.Random) else holder.set_state)(content)
            else:
                holder.clear()
                (holder.extend if isinstance(holder, list | deque) else holder.update)(content)

    def _remember_owner(self, owner: object, seen: set[int]) -> None:
        attributes = attributes_of(owner)
        self._owners.append((owner, attributes))
        for value in attributes.values():
            self._remember(value, seen)

    def _remember(self, value: Any, seen: set[int]) -> None:
        if value is None or isinstance(value, float | int | str | type) or id(value) in seen:
            return
        seen.add(id(value))
        if isinstance(value, np.ndarray):
            if not value.flags.writeable:
                self.frozen.append(value)
            elif value.nbytes <= self._most_bytes:
                self._contents.append((value, value.copy()))
        elif type(value) in (np.random.RandomState, random.Random):
            self._contents.append((value, value.getstate() if type(value) is random.Random else value.get_state()))
        elif isinstance(value, np.random.Generator):
            self._contents.append((value, value.bit_generator.state))
        elif isinstance(value, list | deque | dict | set | tuple):
            if not isinstance(value, tuple):
                self._contents.append((value, value.copy()))
            for item in value.values() if isinstance(value, dict) else value:
                self._remember(item, seen)
        elif dataclasses.is_dataclass(value) or isinstance(value, self._within):
            self._remember_owner(value, seen)
