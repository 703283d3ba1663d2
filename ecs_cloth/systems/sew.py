"""Seams and ties."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ..components.links import Link
from ..components.materials import Springs
from ..core.schedule import Priority
from ..kernels.links import Stitches, draw_together
from .base import BuiltIn

if TYPE_CHECKING:
    from ..world import World


class Sew(BuiltIn):
    """Hold each `Seam` and `Tie` together, and rip the stitches that a frame overloaded."""

    priority = Priority.RELAX - 50
    checkpoint_id = "ecs_cloth.sew"

    def __init__(self) -> None:
        self._forget()

    def _forget(self) -> None:
        self._active: list[tuple[Link, Stitches, bool]] = []  # the last: whether it joins Springs

    def process(self, world: World, dt: float) -> None:
        substep = world._substep
        for link, stitches, once_a_frame in self._active:
            if not once_a_frame or substep.number == substep.total - 1:
                step = substep.frame_dt if once_a_frame else dt
                draw_together(world._tables.p, stitches, step, link.speed * step / world.passes)

    def max_dt(self, world: World) -> float:
        relax = world._running.relax
        if not self._active or relax is None or all(once_a_frame for _, _, once_a_frame in self._active):
            return math.inf
        return relax._cycle(world)

    def _before_substeps(self, world: World) -> None:
        self._active = []
        for entity, link in world._entities.with_one(Link):
            link._forces[:] = 0.0
            if link._ends and link._intact.any():
                first, second = link._ends
                once_a_frame = isinstance(first._material, Springs)
                if once_a_frame != isinstance(second._material, Springs):
                    raise ValueError(f"{world._label(entity)} joins Springs to Fabric, which step at different rates")
                rows = link._first + first._rows.start, link._second + second._rows.start
                gaps = first.positions[link._first] - second.positions[link._second].mean(axis=1)
                apart = np.linalg.norm(gaps, axis=1)  # a cloth that was put elsewhere is drawn back gently
                np.copyto(link._slack, apart, where=apart > link._slack + first._shape.spacing / 4)
                self._active.append((link, Stitches(*rows, link._intact, link._slack, link._forces), once_a_frame))

    def _after_substeps(self, world: World) -> None:
        for link, _, _ in self._active:
            link._forces /= world._substep.frame_dt
            link._intact &= np.linalg.norm(link._forces, axis=0) <= link._limits()
