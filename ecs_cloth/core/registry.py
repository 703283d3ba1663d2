"""The names under which component classes are stored."""

import dataclasses
from collections.abc import Callable
from typing import Annotated, NamedTuple, TypeAlias, TypeVar, dataclass_transform

from .. import checks

_C = TypeVar("_C")

# The type of a field that refers to an entity. A scene file gives it by name.
Entity: TypeAlias = Annotated[int, "entity"]


class Registration(NamedTuple):
    kind: type
    version: int


REGISTRY: dict[str, Registration] = {}
_YIELDING: set[str] = set()


def register_newcomer(name: str, kind: type) -> None:
    """Register a library's new component. If a program has one of this name, that keeps it, and this is `ec_<name>`."""
    if name in REGISTRY and name_of(kind) != name:  # the user's came first
        register(f"ec_{name}", kind)
    else:
        register(name, kind)
        _YIELDING.add(name)


def register(name: str, kind: type, version: int = 1) -> None:
    if name in _YIELDING:
        _YIELDING.remove(name)
        REGISTRY[f"ec_{name}"] = REGISTRY.pop(name)
    taken = REGISTRY.get(name, Registration(kind, version)).kind
    # The same class may come again: from a notebook cell that is run twice, or a reloaded module.
    if (taken.__module__, taken.__qualname__) != (kind.__module__, kind.__qualname__):
        raise ValueError(f"the component name {name!r} is taken by {taken.__module__}.{taken.__qualname__}")
    REGISTRY[name] = Registration(kind, version)


def name_of(kind: type) -> str | None:
    """By module and name, so that an instance made before its class was defined again still counts."""
    wanted = (kind.__module__, kind.__qualname__)
    return next((name for name, (k, _) in REGISTRY.items() if (k.__module__, k.__qualname__) == wanted), None)


@dataclass_transform()
def component(name: str, version: int = 1) -> Callable[[type[_C]], type[_C]]:
    """Register a dataclass of scalars, arrays and entity ids as a component.

    A class that is not yet a dataclass is made one. When its fields change, raise `version`, and give it a
    static method `migrate(fields, version)` that returns an older checkpoint's fields in their new form.
    """
    if isinstance(name, type):
        raise TypeError('a component needs a name: write @ec.component("name")')
    if not checks.text("a component's name", name).replace("-", "_").isidentifier():
        raise ValueError(f"a component's name must be one word, such as 'my_component', not {name!r}")
    checks.count("version", version)

    def decorate(kind: type[_C]) -> type[_C]:
        if not isinstance(kind, type):
            raise TypeError(f"@ec.component goes on a class, not on {kind!r}")
        register(name, kind, version)
        return kind if "__dataclass_fields__" in vars(kind) else dataclasses.dataclass(kind)

    return decorate
