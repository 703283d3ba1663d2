"""What the built-in components have in common."""

from __future__ import annotations

import difflib
import itertools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

from ..checks import Check
from ..core.entities import Components
from ..core.stored import Stored

if TYPE_CHECKING:
    from .cloth import Cloth
    from .tables import Tables

REVISIONS = itertools.count(1)  # no two threads get the same number


class Checked:
    """A component whose fields are checked whenever they are set."""

    _checks: ClassVar[dict[str, Check]] = {}
    # Follows writes to the fields of the classes that are `_watched`, so that what is derived from them is renewed.
    _revision: ClassVar[int] = 0
    _watched: ClassVar[bool] = False
    # What a checkpoint keeps beside its fields, by the name that it has there; and what is worked out again.
    _stored: ClassVar[dict[str, Stored]] = {}
    _derived: ClassVar[tuple[str, ...]] = ()
    # The ways to make it in a scene file: a key, and the method whose first arguments that key gives.
    _forms: ClassVar[dict[str, tuple[str, int]]] = {}

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._checks:
            super().__setattr__(name, self._checks[name](name, value))
            if self._watched:
                Checked._revision = next(REVISIONS)
        elif name.startswith("_") or hasattr(type(self), name) or "_checks" not in vars(type(self)):
            super().__setattr__(name, value)  # a user's subclass may add fields of its own
        else:
            close = difflib.get_close_matches(name, self._checks, n=1)
            hint = f"; did you mean {close[0]!r}?" if close else ""
            raise AttributeError(f"{type(self).__name__} has no field {name!r}{hint}")


class Bound(Checked):
    """A component with state of its own, which therefore belongs to one entity at a time."""

    _tables: Tables | None = None
    _entity: int = 0
    _claimed_by: int = 0  # the entity that it was last given to, which may join only when the frame ends
    _derived: ClassVar[tuple[str, ...]] = ("_tables", "_entity", "_claimed_by", "_companions")

    def _check(self, cloth: Cloth | None) -> None:
        """Raise if this component does not fit the cloth on its entity."""

    def _check_references(self, cloth_of: Callable[[int], Cloth | None]) -> None:
        """Raise if it refers to other entities' cloths, and does not fit them."""

    def _meet(self, companions: Components) -> None:
        """Learn what else is on its entity, whenever that changes."""

    def _validate(self) -> None:
        """Raise if an array was given bad values in place. Asked before each frame."""

    def _resume(self, cloth: Cloth | None) -> None:
        """In place of `_attach`, once its state has come from a file. Raise if that does not fit."""

    def _needs_validating(self) -> bool:
        """False if `_validate` need not be asked until the component or its entity changes."""
        return type(self)._validate is not Bound._validate

    def _attach(self, tables: Tables, entity: int, cloth: Cloth | None) -> None:
        self._tables, self._entity = tables, entity

    def _detach(self) -> None:
        self._tables, self._entity = None, 0
