"""Tearing."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..components.tearing import Tearing
from ..core.schedule import Priority
from .base import BuiltIn

if TYPE_CHECKING:
    from ..world import World


class Tear(BuiltIn):
    """Retire over-stretched edges, judging the positions that the frame ended in."""

    priority = Priority.TEAR

    def process(self, world: World, dt: float) -> None:
        for _, tearing in world.get_component(Tearing):
            if tearing.automatic:
                tearing.scan()
