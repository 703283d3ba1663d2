"""Any Python value as a `schema.Value`, and back. Loading imports no module, and names no function to call."""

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

from ..components.curve import Curve
from ..components.fabric_fields import Region
from ..components.grip import Held
from ..components.tearing import EdgeTorn
from ..core.memento import attributes_of
from ..core.registry import REGISTRY, Registration, name_of
from ..core.schedule import Priority
from ..geometry.animation import Channel, Frames, Morph, Rig
from ..geometry.decimation import Decimated
from ..geometry.deformation import FaceField
from ..geometry.surface import Surface
from ..world.profile import Profile
from ..world.threshold import Suggestion
from .archive import Arrays
from .schema import Array, Generator, Items, Kind, Pairs, Record, Reference, Text, Value

_COLLECTIONS = (list, tuple, set, frozenset, deque, dict, Counter, OrderedDict, defaultdict)
_TYPES: dict[str, Any] = {
    kind.__name__.lower(): kind for kind in (*_COLLECTIONS, slice, range, int, float, complex, Path)
}
_BIT_GENERATORS = {name: getattr(np.random, name) for name in ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")}
_OWN_RECORDS = {  # by names of their own, so that their classes are free to move
    "held": Held,
    "animation_frames": Frames,
    "proxy": Decimated,
    "rig": Rig,
    "rig_channel": Channel,
    "rig_morph": Morph,
    "curve": Curve,
    "region": Region,
    "face_field": FaceField,
    "edge_torn": EdgeTorn,
    "priority": Priority,
    "profile": Profile,
    "suggestion": Suggestion,
    "surface": Surface,
}


class Missing(LookupError):
    """The file names a class that this program has not defined."""


class Packer:
    """`refer` gives the reference to a value that is stored elsewhere, or None."""

    def __init__(self, refer: Callable[[object], Reference | None]) -> None:
        self.arrays: Arrays = {}
        self.objects: list[Value] = []
        self.lost: list[str] = []  # what was stored as None
        self._refer = refer
        self._seen: dict[int, tuple[Value, object]] = {}  # with the value, so that its `id` stays its own
        self._open: set[int] = set()

    def pack(self, value: Any, place: str) -> Value:
        if value is None or type(value) in (bool, int, str) or (type(value) is float and math.isfinite(value)):
            return value  # type: ignore[no-any-return]
        if id(value) in self._seen:
            return self._seen[id(value)][0]
        if (packed := self._refer(value)) is not None:
            return packed
        if id(value) in self._open:
            self.lost.append(f"{place} (it contains itself)")
            return None
        self._open.add(id(value))
        node = self._pack_object(value, place)
        self._open.remove(id(value))
        if node is None:
            self.lost.append(f"{place} (a {'function' if callable(value) else type(value).__name__})")
            return None
        if not isinstance(value, tuple | frozenset) and isinstance(node, Items | Pairs | Generator | Record):
            self.objects.append(node)
            node = Reference("object", len(self.objects) - 1)
        self._seen[id(value)] = node, value
        return node

    def pack_named(self, values: Mapping[str, Any], place: str) -> dict[str, Value]:
        return {name: self.pack(value, f"{place}.{name}") for name, value in values.items()}

    def store(self, values: Any) -> str:
        self.arrays[name := str(len(self.arrays))] = np.asarray(values)
        return name

    def _pack_object(self, value: Any, place: str) -> Value:
        kind: Any = type(value)
        name = kind.__name__.lower()
        if kind is np.ndarray and not value.dtype.hasobject:
            return Array("writable" if value.flags.writeable else "read_only", self.store(value))
        if isinstance(value, np.generic):
            return Array("scalar", self.store(value))
        if kind is bytes:
            return Array("bytes", self.store(np.frombuffer(value, np.uint8)))
        if kind in (float, complex) or isinstance(value, PurePath):
            return Text("path" if isinstance(value, PurePath) else name, str(value))
        if kind in _COLLECTIONS and isinstance(value, dict):
            if (factory := getattr(value, "default_factory", None)) not in (None, int, float, list, set, dict):
                return None
            pairs = [(self.pack(key, place), self.pack(item, f"{place}[{key!r}]")) for key, item in value.items()]
            return Pairs(name, pairs, factory and factory.__name__)
        if kind in (*_COLLECTIONS, slice, range):
            items = value if kind in _COLLECTIONS else (value.start, value.stop, value.step)
            return Items(name, [self.pack(item, place) for item in items], getattr(value, "maxlen", None))
        if kind is np.random.Generator:
            return Generator("numpy", self.pack(value.bit_generator.state, place))
        if kind is np.random.RandomState:
            return Generator("legacy", self.pack(value.get_state(), place))
        if kind is random.Random:
            return Generator("python", self.pack(value.getstate(), place))
        if isinstance(value, type):
            return Kind(known) if (known := name_of(value)) else None
        if not _is_record(kind) or "<locals>" in kind.__qualname__:
            return None
        name = next((own for own, k in _OWN_RECORDS.items() if k is kind), f"{kind.__module__}:{kind.__qualname__}")
        if isinstance(value, enum.Enum):
            return Record(name, {"value": self.pack(value.value, place)})
        return Record(
            name, self.pack_named(value._asdict() if issubclass(kind, tuple) else attributes_of(value), place)
        )


class Unpacker:
    """`follow` gives what any reference but an object's stands for."""

    def __init__(self, arrays: Arrays, objects: list[Value], follow: Callable[[Reference], Any]) -> None:
        self._arrays, self._objects, self._follow = arrays, objects, follow
        self._made: dict[int, Any] = {}

    def unpack(self, packed: Value) -> Any:
        match packed:
            case Text(kind, text):
                return _TYPES[kind](text)
            case Array("scalar" | "bytes" as kind, name):
                return self._arrays[name][()] if kind == "scalar" else self._arrays[name].tobytes()
            case Array(kind, name):
                self._arrays[name].flags.writeable = kind == "writable"
                return self._arrays[name]
            case Items("slice" | "range" as kind, items):
                return _TYPES[kind](*map(self.unpack, items))
            case Items(kind, items, most):
                return _TYPES[kind](map(self.unpack, items), *[most] * (kind == "deque"))
            case Pairs(kind, pairs, factory):
                content = {self.unpack(key): self.unpack(item) for key, item in pairs}
                return _TYPES[kind](*[factory and _TYPES[factory]] * (kind == "defaultdict"), content)
            case Generator(kind, state):
                return _generator(kind, self.unpack(state))
            case Record(name, fields):
                return _record(name, self.unpack_named(fields))
            case Kind(name):
                return registered(name).kind
            case Reference("object", int(number)):
                if number not in self._made:
                    self._made[number] = self.unpack(self._objects[number])
                return self._made[number]
            case Reference():
                return self._follow(packed)
        return packed

    def unpack_named(self, packed: Mapping[Any, Value]) -> dict[str, Any]:
        return {name: self.unpack(value) for name, value in packed.items()}


def registered(name: str) -> Registration:
    if name not in REGISTRY:
        raise Missing(f"the component {name!r}")
    return REGISTRY[name]


def _generator(kind: str, state: Any) -> Any:
    if kind == "numpy":
        (source := _BIT_GENERATORS[state["bit_generator"]]()).state = state
        return np.random.Generator(source)
    if kind == "legacy":
        (legacy := np.random.RandomState()).set_state(state)
        return legacy
    (plain := random.Random()).setstate(state)
    return plain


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
