"""Python values as JSON and arrays, and back. Loading imports no module, and names no function to call."""

import dataclasses
import enum
import math
import random
import sys
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Mapping
from functools import reduce
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from ..components.grip import Held
from ..core.memento import attributes_of
from ..core.registry import REGISTRY, name_of
from .archive import Arrays

_COLLECTIONS = {kind.__name__: kind for kind in (tuple, set, frozenset)}
_MAPPINGS: dict[str, Callable[..., Any]] = {"dict": dict, "counter": Counter, "ordereddict": OrderedDict}
_FACTORIES = {kind.__name__: kind for kind in (int, float, list, set, dict)}  # of a defaultdict
_GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")
_OWN_RECORDS = {"held": Held}  # by a name of their own, so that their classes are free to move


class Missing(LookupError):
    """The file names a class that this program has not defined."""


class Packer:
    """`shared` names objects that are stored elsewhere, by their `id`."""

    def __init__(self, shared: Mapping[int, str]) -> None:
        self.arrays: Arrays = {}
        self.lost: list[str] = []  # what was stored as None
        self.objects: list[Any] = []  # whatever can change is stored once, however many refer to it
        self._shared = shared
        self._numbers: dict[int, tuple[int, object]] = {}
        self._names: dict[int, str] = {}
        self._open: set[int] = set()

    def pack(self, value: Any, place: str) -> Any:
        if value is None or type(value) in (bool, int, str):
            return value
        if type(value) is float:
            return value if math.isfinite(value) else {"float": repr(value)}
        if id(value) in self._shared:
            return {"shared": self._shared[id(value)]}
        if id(value) in self._numbers:
            return {"object": self._numbers[id(value)][0]}
        if id(value) in self._open:
            self.lost.append(f"{place} (it contains itself)")
            return None
        self._open.add(id(value))
        packed = self._pack_object(value, place)
        self._open.remove(id(value))
        if packed is None:
            self.lost.append(f"{place} (a {'function' if callable(value) else type(value).__name__})")
        if packed is None or isinstance(value, np.ndarray | np.generic | tuple):
            return packed
        self._numbers[id(value)] = len(self.objects), value
        self.objects.append(packed)
        return {"object": len(self.objects) - 1}

    def pack_named(self, values: Mapping[str, Any], place: str) -> dict[str, Any]:
        return {name: self.pack(value, f"{place}.{name}") for name, value in values.items()}

    def _pack_object(self, value: Any, place: str) -> Any:
        kind = type(value)
        if kind is np.ndarray and not value.dtype.hasobject:
            return {"array": self._store(value), "writable": value.flags.writeable}
        if isinstance(value, np.generic):
            return {"scalar": self._store(np.asarray(value))}
        if kind is bytes:
            return {"bytes": self._store(np.frombuffer(value, np.uint8))}
        if kind is list:
            return [self.pack(item, place) for item in value]
        if kind in _COLLECTIONS.values():
            return {kind.__name__: [self.pack(item, place) for item in value]}
        if kind is defaultdict and value.default_factory in _FACTORIES.values():
            return {"defaultdict": self.pack(dict(value), place), "factory": value.default_factory.__name__}
        if kind in _MAPPINGS.values():
            pairs = [[self.pack(key, place), self.pack(item, f"{place}[{key!r}]")] for key, item in value.items()]
            return {kind.__name__.lower(): pairs}
        if kind is deque:
            return {"deque": self.pack(list(value), place), "most": value.maxlen}
        if kind in (slice, range):
            return {kind.__name__: self.pack([value.start, value.stop, value.step], place)}
        if kind is complex:
            return {"complex": repr(value)}
        if isinstance(value, PurePath):
            return {"path": str(value)}
        if kind is np.random.Generator:
            return {"generator": self.pack(value.bit_generator.state, place)}
        if kind is np.random.RandomState:
            return {"legacy_generator": self.pack(value.get_state(), place)}
        if kind is random.Random:
            return {"python_generator": self.pack(value.getstate(), place)}
        if isinstance(value, type):
            return {"kind": name} if (name := name_of(value)) else None
        if not _is_record(kind) or "<locals>" in kind.__qualname__:
            return None
        name = next((own for own, k in _OWN_RECORDS.items() if k is kind), f"{kind.__module__}:{kind.__qualname__}")
        if isinstance(value, enum.Enum):
            return {"record": name, "fields": {"value": self.pack(value.value, place)}}
        fields = value._asdict() if issubclass(kind, tuple) else attributes_of(value)
        return {"record": name, "fields": self.pack_named(fields, place)}

    def _store(self, values: Any) -> str:
        name = self._names.setdefault(id(values), str(len(self.arrays)))
        self.arrays[name] = values
        return name


class Unpacker:
    def __init__(self, arrays: Arrays, objects: list[Any], shared: Callable[[str], Any]) -> None:
        self._arrays, self._objects, self._shared = arrays, objects, shared
        self._made: dict[int, Any] = {}

    def unpack(self, packed: Any) -> Any:
        if isinstance(packed, list):
            return [self.unpack(item) for item in packed]
        if not isinstance(packed, dict):
            return packed
        tag, content = next(iter(packed.items()))
        match tag:
            case "float" | "complex" | "path":
                return {"float": float, "complex": complex, "path": Path}[tag](content)
            case "shared":
                return self._shared(content)
            case "object":
                if content not in self._made:
                    self._made[content] = self.unpack(self._objects[content])
                return self._made[content]
            case "array":
                self._arrays[content].flags.writeable = packed["writable"]
                return self._arrays[content]
            case "scalar":
                return self._arrays[content][()]
            case "bytes":
                return self._arrays[content].tobytes()
            case _ if tag in _MAPPINGS:
                return _MAPPINGS[tag](dict(self.unpack(content)))
            case "defaultdict":
                return defaultdict(_FACTORIES[packed["factory"]], self.unpack(content))
            case "legacy_generator":
                (legacy := np.random.RandomState()).set_state(self.unpack(content))
                return legacy
            case "python_generator":
                (plain := random.Random()).setstate(self.unpack(content))
                return plain
            case "deque":
                return deque(self.unpack(content), packed["most"])
            case "slice" | "range":
                return (slice if tag == "slice" else range)(*self.unpack(content))
            case "generator":
                state = self.unpack(content)
                source = getattr(np.random, _GENERATORS[_GENERATORS.index(state["bit_generator"])])()
                source.state = state
                return np.random.Generator(source)
            case "kind":
                return REGISTRY[content].kind
            case "record":
                return _record(content, self.unpack_named(packed["fields"]))
        return _COLLECTIONS[tag](self.unpack(content))

    def unpack_named(self, packed: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self.unpack(value) for name, value in packed.items()}


def _is_record(kind: Any) -> bool:
    named_tuple = isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "_fields")
    return isinstance(kind, type) and (named_tuple or dataclasses.is_dataclass(kind) or issubclass(kind, enum.Enum))


def _record(name: str, fields: dict[str, Any]) -> Any:
    module, _, path = name.partition(":")
    kind: Any = _OWN_RECORDS.get(name) or reduce(
        lambda owner, part: getattr(owner, "__dict__", {}).get(part), path.split("."), sys.modules.get(module)
    )
    if not _is_record(kind):
        raise Missing(f"the class {path} of the module {module}")
    if issubclass(kind, enum.Enum):
        return kind(fields["value"])
    if issubclass(kind, tuple):
        return tuple.__new__(kind, (fields[field] for field in kind._fields))
    record = object.__new__(kind)
    for field, value in fields.items():
        object.__setattr__(record, field, value)
    return record
