"""Tearing."""

import math

import numpy as np

from ..components.tearing import Tearing, covered_edges, is_continuous, thresholds_of, toughnesses_of
from ..core.schedule import Priority, System
from ..kernels.arguments import ArgumentList, argument_list
from ..kernels.strain import Scan, next_to_tear
from ..world import World, state_of

_NO_SCAN = Scan(False, False, 0, 0, 0.0, np.zeros(2))


class Tear(System):
    """Tell the solvers when edges fail. As the frame ends, retire those that did, and any that are over-stretched."""

    priority = Priority.TEAR
    checkpoint_id = "ecs_cloth.tear"

    def before_substeps(self, world: World) -> None:
        (storage := state_of(world).storage).refresh()
        if not storage.derived(self._set_thresholds, world):
            self._set_thresholds(world)
        storage.thresholds_set = True

    def process(self, world: World, dt: float) -> None:
        storage, tearings, index = state_of(world).storage, state_of(world).entities.with_one(Tearing), 0
        if not storage.thresholds_set and any(tearing.toughness is not None for _, tearing in tearings):
            raise TypeError(f"a toughness needs Tear.before_substeps; {type(self).__name__} must call it")
        while tearings and index >= 0:  # most tear nothing, and one call passes over all of those
            storage.refresh()
            storage.update_lengths()
            index = next_to_tear(storage.derived(_scans, world), index, storage.e, len(storage.edges))
            if index == len(tearings):  # the Tearing under which they failed was changed within the frame
                storage.retire(np.flatnonzero(world.edges["live"] & (storage.e.damage[: len(storage.edges)] == 1)))
            elif index >= 0:
                tearings[index][1].scan()
                index += 1

    def _set_thresholds(self, world: World) -> bool:
        """Where several cover an edge, the lowest holds. Returns False if one is an array, which can be written to."""
        storage = state_of(world).storage
        threshold, toughness = np.full(len(storage.edges), np.inf), np.zeros(len(storage.edges))
        tearings = [tearing for _, tearing in world.get_component(Tearing) if is_continuous(tearing)]
        if type(self).process is not Tear.process:  # it may mean to hold tearing back, which failed edges would defeat
            tearings = [tearing for tearing in tearings if tearing.toughness is not None]
        for tearing in tearings:
            rows, edge_rows = tearing.run_state.scope()
            lower = (own := thresholds_of(tearing)) < threshold[edge_rows]
            if tearing.particles is not None:
                lower &= covered_edges(storage, rows, edge_rows, tearing.particles, live_only=False)[edge_rows]
            np.copyto(threshold[edge_rows], own, where=lower)
            np.copyto(toughness[edge_rows], toughnesses_of(tearing), where=lower)
        for cloth in storage.cloths if tearings else ():
            if not cloth.tears_in_cycles:
                threshold[cloth.edge_rows] = np.inf
        storage.set_thresholds(threshold, toughness)
        return all(isinstance(tearing.threshold, float) for tearing in tearings)


def _scans(world: World) -> ArgumentList[Scan]:
    scans = []
    for _, tearing in world.get_component(Tearing):
        plain = isinstance(tearing.threshold, float) and tearing.particles is None and type(tearing) is Tearing
        plain = plain and (is_continuous(tearing) or not any(own.is_woven_mesh for own in tearing.run_state.cloths()))
        plain = plain and not any(own.shape.is_solid for own in tearing.run_state.cloths())
        rows, threshold = tearing.run_state.scope()[1], float(tearing.threshold) if plain else -math.inf
        result = tearing.run_state.last_scan
        scans.append(Scan(tearing.automatic, is_continuous(tearing), rows.start, rows.stop, threshold, result))
    return argument_list(scans, _NO_SCAN)
