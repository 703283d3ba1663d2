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

    def _check_state(self, world: World) -> None:
        """After each call of a user's system: raise `Diverged` if it has left something wild."""

    def _forget(self) -> None:
        """Replace all working memory, which a frame that stopped part way may have left in any state."""

    def __getstate__(self) -> dict[str, Any]:
        vars(bare := object.__new__(type(self))).update(vars(self))
        bare._forget()
        return vars(bare)


def is_built_in(system: System) -> bool:
    """A user's subclass of a built-in system is not."""
    return type(system).__module__.startswith(f"{__package__}.")
