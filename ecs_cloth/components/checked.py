"""Components whose fields are checked, and the state that they gather as a world runs."""

import copy
import dataclasses
import difflib
from collections.abc import Callable
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np

from ..checks import Check


class Shaped(NamedTuple):
    """The form of an array. `None` in `shape` stands for any length."""

    dtype: Any
    shape: tuple[int | None, ...]

    def __str__(self) -> str:
        return f"{np.dtype(self.dtype)} of shape {self.shape}".replace("None", "n")


def floats(*shape: int | None) -> Shaped:
    """The form of a float64 array."""
    return Shaped(np.float64, shape)


def check_form(name: str, value: Any, *forms: type | Shaped | None) -> None:
    """Raise unless the value has one of these forms."""

    def fits(form: type | Shaped | None) -> bool:
        if not isinstance(form, Shaped):
            return value is None if form is None else isinstance(value, form)
        if not isinstance(value, np.ndarray) or value.dtype != form.dtype or value.ndim != len(form.shape):
            return False
        return all(wanted in (None, length) for wanted, length in zip(form.shape, value.shape, strict=True))

    if not any(map(fits, forms)):
        found = Shaped(value.dtype, value.shape) if isinstance(value, np.ndarray) else type(value).__name__
        wanted = " or ".join(getattr(form, "__name__", str(form)) for form in forms)
        raise ValueError(f"{name} must be {wanted}, not {found}")


def stored(default: Any, *forms: type | Shaped | None, optional: bool = False) -> Any:
    """A field of a `RunState` that a checkpoint keeps, under the field's name, and that must have one of these forms.

    `default` is a value, or a function that makes one. Only an `optional` field may be missing from a file.
    """
    make = default if callable(default) else lambda: default
    return dataclasses.field(default_factory=make, metadata={"forms": forms, "optional": optional})


@dataclasses.dataclass(eq=False)
class RunState:
    """What a component holds beside its settings. A snapshot keeps all of it, and a checkpoint the `stored` fields."""


_State = TypeVar("_State", bound=RunState, covariant=True)


class StateOf(Generic[_State]):
    """`run_state = StateOf(SomeState)` gives each component one, whatever its `__init__` does."""

    def __init__(self, make: Callable[[], _State]) -> None:
        self._make = make

    def __get__(self, component: object, _: type | None = None) -> _State:
        return self if component is None else vars(component).setdefault("run_state", self._make())  # type: ignore[return-value]


class Drawing(NamedTuple):
    """What a component's `drawing()` gives to cameras, plots, runs, exports and the viewer. None shows nothing."""

    kind: str  # "mesh", "lines", "water", or "ground" to add values to the heightfield on its entity
    # A mesh and lines have "nodes" (n, 3), and lines may have a "radius"; water has "positions" (n, 3), "spacing" and
    # "water.COLUMN"; ground has "change". All are in m.
    values: dict[str, Any]
    triangles: Any = None  # (f, 3) of a mesh, or (m, 2) ends of lines: the same array for as long as they are the same


class Checked:
    """A component whose fields go through `field_checks` whenever they are set."""

    field_checks: ClassVar[dict[str, Check]] = {}
    # The ways to make it in a scene file: a key, the method whose first arguments that key gives, and how many.
    scene_forms: ClassVar[dict[str, tuple[str, int]]] = {}
    unstored_fields: ClassVar[tuple[str, ...]] = ()  # arguments that a checkpoint has elsewhere
    run_state = StateOf(RunState)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.field_checks:
            super().__setattr__(name, self.field_checks[name](name, value))
        elif name.startswith("_") or hasattr(type(self), name) or "field_checks" not in vars(type(self)):
            super().__setattr__(name, value)  # a user's subclass may add fields of its own
        else:
            close = difflib.get_close_matches(name, self.field_checks, n=1)
            hint = f"; did you mean {close[0]!r}?" if close else ""
            raise AttributeError(f"{type(self).__name__} has no field {name!r}{hint}")

    def amend(self, components: dict[type, Any]) -> None:
        """Before its entity changes: put in, or take out, any of the `components` to be that come and go with it."""

    def __copy__(self) -> Self:
        vars(twin := object.__new__(type(self))).update(vars(self), run_state=copy.copy(self.run_state))
        return twin


class Watched(Checked):
    """A world works things out from its fields, and so looks for changes to them."""
