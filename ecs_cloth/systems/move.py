"""Following each `Motion`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..checks import read_only
from ..components.grip import Grip
from ..components.motion import Motion, Movable
from ..core.schedule import Priority
from ..geometry.rotation import matrix_of
from .base import BuiltIn

if TYPE_CHECKING:
    from ..world import World


class Move(BuiltIn):
    """Put things where they must be at the frame's end. They sweep there during it."""

    priority = Priority.FRAME_START
    checkpoint_id = "ecs_cloth.move"

    def process(self, world: World, dt: float) -> None:
        for entity, motion in world._entities.with_one(Motion):
            # The first part is the one whose position is set. A grip on a collider follows that by itself.
            parts = [part for part in world._entities.of(entity).values() if isinstance(part, Movable)]
            parts.sort(key=lambda part: isinstance(part, Grip))
            if not parts:
                raise ValueError(f"{world._label(entity)} has a Motion, but no collider, grip or blade for it to move")
            if not motion._begun:  # it jumps to the path's start, but a grip takes what it holds along
                motion._begun = True
                _pose(motion, parts, world.time)
                for part in parts:
                    if not (isinstance(part, Grip) and part.holding):
                        part._start_here()
            _pose(motion, parts, world.time + dt)


def _pose(motion: Motion, parts: list[Movable], time: float) -> None:
    position, rotation, pivot = motion._at("position", time), motion._at("rotation", time), parts[0]._pivot().copy()
    before = parts[0]._turned
    after = before if rotation is None else matrix_of(rotation)
    turn = np.eye(3) if rotation is None else after @ before.T
    for part in parts:
        if not (isinstance(part, Grip) and part._carrier is not None):
            part._move((pivot if position is None else position) + turn @ (part._pivot() - pivot), turn)
    parts[0]._turned = read_only(after)
