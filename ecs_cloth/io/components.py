"""One component in a checkpoint: the arguments that make it, and the state that it has gathered since."""

import inspect
from typing import Any

from ..components.cloth import Cloth
from ..components.labels import Style
from ..components.motion import Motion
from ..core.memento import attributes_of
from ..core.registry import REGISTRY, name_of
from ..errors import FileError
from .shapes import shape_arrays, shape_from
from .values import Missing, Packer, Unpacker


def pack_component(component: Any, packer: Packer, owner: str, time: float) -> dict[str, Any]:
    kind = type(component)
    if (name := name_of(kind)) is None:
        raise TypeError(f'{owner} has a {kind.__name__}, which is not registered: put @ec.component("name") on it')
    place, derived = f"{owner}'s {kind.__name__}", _derived(kind)
    fields = {
        field: getattr(component, field)
        for field in _parameters(kind)
        if field not in derived and hasattr(component, field)
    }
    state = {key: value for key, value in attributes_of(component).items() if key not in derived | fields.keys()}
    if isinstance(component, Cloth):
        fields = shape_arrays(component._shape)
    elif isinstance(component, Motion):
        for field, path in fields.items():
            if callable(path):
                packer.lost.append(f"{place}.{field} (a function; it will stay where it is)")
                fields[field] = ((time, component._at(field, time)),)
    packed = {"fields": packer.pack_named(fields, place), "state": packer.pack_named(state, place)}
    return {"name": name, "version": REGISTRY[name].version, **packed}


def make_component(packed: dict[str, Any], unpacker: Unpacker, path: object) -> tuple[Any, dict[str, Any]]:
    """The component, and its fields as they were stored. `put_back` finishes it."""
    name, version = packed["name"], packed["version"]
    if name not in REGISTRY:
        raise Missing(f"the component {name!r}")
    kind, known = REGISTRY[name]
    fields = unpacker.unpack_named(packed["fields"])
    if version > known:
        raise FileError(f"{path}: its {name!r} has version {version}, later than the registered {known}")
    if version < known:
        if not hasattr(kind, "migrate"):
            raise FileError(
                f"{path}: its {name!r} has version {version}, not {known}; "
                f"give {kind.__name__} a static method migrate(fields, version)"
            )
        fields = kind.migrate(fields, version)
    if issubclass(kind, Cloth):
        return kind(shape_from(fields)), {}
    arguments = {key: value for key, value in fields.items() if not (issubclass(kind, Style) and key == "texture")}
    parameters = _parameters(kind)
    if unknown := arguments.keys() - parameters.keys():
        raise FileError(f"{path}: its {name!r} has the field {min(unknown)!r}, which {kind.__name__} lacks")
    if any(parameter.default is parameter.empty and key not in arguments for key, parameter in parameters.items()):
        return object.__new__(kind), fields  # it was made from something that it did not keep
    return kind(**arguments), fields


def put_back(component: Any, values: dict[str, Any]) -> None:
    """Past any conversion, as normalising a direction again would change its last bits."""
    derived = _derived(type(component))
    for name, value in values.items():
        if name not in derived and not isinstance(getattr(type(component), name, None), property):
            object.__setattr__(component, name, value)


def _parameters(kind: type) -> dict[str, inspect.Parameter]:
    parameters = inspect.signature(kind).parameters
    return {name: p for name, p in parameters.items() if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}


def _derived(kind: type) -> set[str]:
    return {name for base in kind.__mro__ for name in vars(base).get("_derived", ())}
