"""What only built-in systems can do."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..core.schedule import System

if TYPE_CHECKING:
    from ..world import World


class BuiltIn(System):
    _sets_own_pace = False  # true for a plug-in's system that need not be given the substeps of a user's

    def _before_substeps(self, world: World) -> None:
        """Once a frame, after `FRAME_START` and before the substeps are counted."""

    def _after_substeps(self, world: World) -> None:
        """Once a frame, before `TEAR`."""

    def _to_checkpoint(self, world: World) -> Any:
        """`get_state`, in a form that a file can hold."""
        return self.get_state()

    def _from_checkpoint(self, state: Any) -> None:
        self.set_state(state)


def is_built_in(system: System) -> bool:
    """A user's subclass of a built-in system is not."""
    return type(system).__module__.startswith(f"{__package__}.")
