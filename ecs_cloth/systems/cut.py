"""Cutting by blades."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..components.blade import Blade
from ..core.schedule import Priority
from ..kernels.sweep import mark_cut_edges
from .base import BuiltIn

if TYPE_CHECKING:
    from ..world import World

# A blade drawn exactly along a yarn would meet every particle on it, on neither side. In m.
_ASIDE = np.array([[0.8191725], [0.6710436], [0.5497005]]) * 1e-9


class Cut(BuiltIn):
    """Retire the edges that a `Blade` passed through in this frame."""

    priority = Priority.TEAR
    checkpoint_id = "ecs_cloth.cut"

    def __init__(self) -> None:
        self._before = np.zeros((3, 0))

    def process(self, world: World, dt: float) -> None:
        if not (blades := world._entities.with_one(Blade)):
            return
        tables = world._tables
        cut = np.zeros(len(tables.edges), bool)
        for _, blade in blades:
            ends = np.stack([blade.a, blade.b], axis=1)
            path = np.hstack([ends if blade._last_ends is None else blade._last_ends, ends])
            mark_cut_edges(self._before, tables.p.position, tables.e, path + _ASIDE, cut)
            blade._start_here()
        tables.retire(np.flatnonzero(cut))

    def _before_substeps(self, world: World) -> None:
        if world._entities.with_one(Blade):
            self._before = world._tables.p.position.copy()
