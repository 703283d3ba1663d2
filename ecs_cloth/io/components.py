"""One component in a checkpoint: the arguments that make it, and the state that it has gathered since."""

import dataclasses
from typing import Any

from ..components.checked import Checked, check_form
from ..components.cloth import Cloth
from ..components.labels import Style
from ..components.motion import Motion
from ..core.memento import attributes_of
from ..core.registry import REGISTRY, name_of
from ..errors import FileError
from .forms import fields_of
from .schema import Component
from .shapes import shape_arrays, shape_from
from .values import Packer, Unpacker, registered


def pack_component(component: Any, packer: Packer, owner: str, time: float) -> Component:
    kind = type(component)
    if (name := name_of(kind)) is None:
        raise TypeError(f'{owner} has a {kind.__name__}, which is not registered: put @ec.component("name") on it')
    place, derived = f"{owner}'s {kind.__name__}", _derived(kind)
    fields = {
        field: getattr(component, field)
        for field in fields_of(kind)
        if field not in derived and hasattr(component, field)
    }
    others = {key: value for key, value in attributes_of(component).items() if key not in derived | fields.keys()}
    state = {}
    for own in _stored_fields(component):
        value = getattr(component.run_state, own.name)
        if not own.metadata["optional"] or value is not own.default_factory():
            state[own.name] = value
    if isinstance(component, Cloth):
        fields = shape_arrays(component.run_state.shape)
    elif isinstance(component, Motion):
        for field, path in fields.items():
            if callable(path):
                packer.lost.append(f"{place}.{field} (a function; it will stay where it is)")
                fields[field] = ((time, component.value_at(field, time)),)
    return Component(
        name, REGISTRY[name].version, *(packer.pack_named(part, place) for part in (fields, state, others))
    )


def make_component(packed: Component, unpacker: Unpacker, path: object) -> tuple[Any, dict[str, Any]]:
    """The component, and its fields as they were stored. `put_back` finishes it."""
    name, version = packed.name, packed.version
    kind, known = registered(name)
    fields = unpacker.unpack_named(packed.fields)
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
    parameters = fields_of(kind)
    if unknown := arguments.keys() - parameters.keys():
        raise FileError(f"{path}: its {name!r} has the field {min(unknown)!r}, which {kind.__name__} lacks")
    pathless = issubclass(kind, Motion) and fields["position"] is fields["rotation"] is None
    if pathless or any(p.default is p.empty and key not in arguments for key, p in parameters.items()):
        return object.__new__(kind), fields  # it was made from something that it did not keep
    return kind(**arguments), fields


def put_back_state(component: Any, packed: Component, unpacker: Unpacker) -> None:
    entries, state = {own.name: own.metadata for own in _stored_fields(component)}, unpacker.unpack_named(packed.state)
    for name in state.keys() - entries.keys():
        raise ValueError(f"it has no state called {name!r}")
    for name, entry in entries.items():
        if name in state:
            check_form(name, state[name], *entry["forms"])
            setattr(component.run_state, name, state[name])
        elif not entry["optional"]:
            raise ValueError(f"its {name} is missing")
    put_back(component, unpacker.unpack_named(packed.attributes))


def _stored_fields(component: Any) -> list[Any]:
    own = dataclasses.fields(component.run_state) if isinstance(component, Checked) else ()
    return [field for field in own if "forms" in field.metadata]


def put_back(component: Any, values: dict[str, Any]) -> None:
    """Past any conversion, as normalising a direction again would change its last bits."""
    derived = _derived(type(component))
    for name, value in values.items():
        if name not in derived and not isinstance(getattr(type(component), name, None), property):
            object.__setattr__(component, name, value)


def _derived(kind: type) -> set[str]:
    return {"run_state", *kind.unstored_fields} if issubclass(kind, Checked) else set()
