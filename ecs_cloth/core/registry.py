"""The names under which component classes are stored."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple, TypeVar, dataclass_transform

from .. import checks

_C = TypeVar("_C")


class Registration(NamedTuple):
    kind: type
    version: int


REGISTRY: dict[str, Registration] = {}


def register(name: str, kind: type, version: int = 1) -> None:
    taken = REGISTRY.get(name, Registration(kind, version)).kind
    # The same class may come again: from a notebook cell that is run twice, or a reloaded module.
    if (taken.__module__, taken.__qualname__) != (kind.__module__, kind.__qualname__):
        raise ValueError(f"the component name {name!r} is taken by {taken.__module__}.{taken.__qualname__}")
    REGISTRY[name] = Registration(kind, version)


@dataclass_transform()
def component(name: str, version: int = 1) -> Callable[[type[_C]], type[_C]]:
    """Register a dataclass of scalars, arrays and entity ids as a component.

    A class that is not yet a dataclass is made one.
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
