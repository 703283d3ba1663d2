"""Saying so before a frame that will take very long."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..core.schedule import System
from ..errors import warn

if TYPE_CHECKING:
    from .world import World

SLOW_FRAME = 10.0  # s; a simulated second then takes ten minutes
# The least that a substep costs, in s. Contact and water cost several times as much, but are not counted.
SUBSTEP_TIME, ROW_TIME = 2e-5, 1e-7


def warn_if_slow(world: World, substeps: int, asker: System | None) -> None:
    """From counts and not from the clock, so that it is the same on any machine. Again only if it gets far worse."""
    tables, relax = world._tables, world._running.relax
    cloths = 0.0 if relax is None else relax._seconds_in(world.dt)
    rows = len(tables.particles) + sum(map(len, tables.stores.values()))
    stepping = substeps * world.passes * (SUBSTEP_TIME + rows * ROW_TIME)
    if (seconds := cloths + stepping) > max(SLOW_FRAME, 10 * world._warned_of):
        world._warned_of = seconds
        if relax is not None and cloths > stepping:
            cause = relax._slowest(world)
        else:
            who = "the setting" if asker is None else type(asker).__name__
            passes = f" of {world.passes:,} passes" * (world.passes > 1)
            cause = f"{who} asks for {substeps:,} substeps{passes}. Is something very fast, fine or stiff?"
        time = f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:,.0f} minutes"
        warn(f"frame {world.frame} may take {time} or more on one thread. {cause}", RuntimeWarning)
