"""Components that belong to one entity."""

from collections.abc import Callable
from typing import Any

from .checked import Checked, StateOf
from .cloth_state import BoundState, ClothState


class Bound(Checked):
    """A component with state of its own, which therefore belongs to one entity at a time.

    Its `run_state` says which. The world calls the methods here, and each does nothing by default.
    """

    run_state = StateOf(BoundState)

    def check_fit(self, cloth: ClothState | None) -> None:
        """Before it joins an entity: raise if it does not fit the cloth there."""

    def check_references(self, cloth_of: Callable[[int], Any]) -> None:
        """Before it joins an entity: raise if it refers to other entities' cloths, and does not fit them."""

    def check_values(self) -> None:
        """Before each frame: raise if an array was given bad values in place."""

    def needs_checking(self) -> bool:
        """False if `check_values` need not be asked until the component or its entity changes."""
        return type(self).check_values is not Bound.check_values

    def on_attach(self) -> None:
        """It has joined an entity, or the cloth there has been replaced."""

    def on_companions(self) -> None:
        """What else is on its entity has changed."""

    def on_place(self) -> None:
        """The cloth on its entity has been put somewhere else."""

    def on_collider_placed(self) -> None:
        """The collider on its entity has been put somewhere else."""

    def on_resume(self) -> None:
        """In place of `on_attach`, once its state has come from a file. Raise if that does not fit."""

    def on_detach(self) -> None:
        """It is about to leave."""
