"""Tearing."""

import math

from ..components.tearing import Tearing
from ..core.schedule import Priority, System
from ..kernels.arguments import ArgumentList, argument_list
from ..kernels.strain import Scan, next_to_tear
from ..world import World, state_of


class Tear(System):
    """Retire over-stretched edges, judging the positions that the frame ended in."""

    priority = Priority.TEAR
    checkpoint_id = "ecs_cloth.tear"

    def process(self, world: World, dt: float) -> None:
        storage, tearings, index = state_of(world).storage, state_of(world).entities.with_one(Tearing), 0
        while index < len(tearings):  # most tear nothing, and one call passes over all of those
            storage.refresh()
            storage.update_lengths()
            if (index := next_to_tear(storage.derived(_scans, world), index, storage.e)) < len(tearings):
                tearings[index][1].scan()
            index += 1


def _scans(world: World) -> ArgumentList[Scan]:
    scans = []
    for _, tearing in world.get_component(Tearing):
        rows, plain = tearing.run_state.scope()[1], not tearing.needs_checking() and type(tearing) is Tearing
        threshold = float(tearing.threshold) if plain else -math.inf
        scans.append(Scan(tearing.automatic, rows.start, rows.stop, threshold, tearing.run_state.last_scan))
    return argument_list(scans)
