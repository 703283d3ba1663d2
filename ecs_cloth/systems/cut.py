"""Cutting by blades."""

import numpy as np

from ..checks import Floats
from ..components.blade import Blade
from ..core.schedule import Priority, System
from ..world import World, state_of
from .kernels.blades import mark_cut_edges

# A blade drawn exactly along a yarn would meet every particle on it, on neither side. In m.
_ASIDE = np.array([[0.8191725], [0.6710436], [0.5497005]]) * 1e-9


class Cut(System):
    """Retire the edges that a `Blade` passed through in this frame."""

    priority = Priority.TEAR
    checkpoint_id = "ecs_cloth.cut"
    _before: Floats | None = None  # (3, n) m: the positions as the substeps began

    def process(self, world: World, dt: float) -> None:
        if (before := vars(self).pop("_before", None)) is None:
            return
        storage = state_of(world).storage
        cut = np.zeros(len(storage.edges), bool)
        for _, blade in world.get_component(Blade):
            ends = np.stack([blade.a, blade.b], axis=1)
            path = np.hstack([ends if blade.run_state.last_ends is None else blade.run_state.last_ends, ends])
            mark_cut_edges(before, storage.p.position, storage.e, path + _ASIDE, cut)
            blade.start_sweep()
        storage.retire(np.flatnonzero(cut & storage.tearable()[: len(cut)]))

    def before_substeps(self, world: World) -> None:
        if world.get_component(Blade):
            self._before = state_of(world).storage.p.position.copy()
