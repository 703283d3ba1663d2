"""Free flight."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..checks import read_only
from ..components.cloth import Cloth
from ..components.grip import Grip
from ..components.pins import Pins
from ..core.schedule import Priority
from ..kernels.crates import Crate, crate
from ..kernels.motion import Hold, carry_pins, collect_pull, integrate
from .base import BuiltIn

if TYPE_CHECKING:
    from ..world import World


class Integrate(BuiltIn):
    """Move free particles by their velocity, gravity and forces, and pinned or gripped ones toward their targets."""

    priority = Priority.INTEGRATE
    checkpoint_id = "ecs_cloth.integrate"

    def process(self, world: World, dt: float) -> None:
        tables, holds = world._tables, holds_of(world)
        integrate(tables.p, tables.bodies, world._gravity, world._substep)
        if holds is not None:
            carry_pins(holds, tables.p, tables.bodies, world._gravity, world._substep)

    def _before_substeps(self, world: World) -> None:
        for _, grip in world._entities.with_one(Grip):
            if grip._closing:
                grip._close_on([cloth for _, cloth in world._entities.with_one(Cloth)])
            grip._aim()

    def _after_substeps(self, world: World) -> None:
        if (holds := holds_of(world)) is not None:
            collect_pull(holds, world._tables.p, world._tables.bodies, world._substep.frame_dt)


def holds_of(world: World) -> Crate[Hold] | None:
    return world._tables.derived(_holds, world)


def _holds(world: World) -> Crate[Hold] | None:
    body = {cloth: index for index, cloth in enumerate(world._tables.cloths)}
    pinned = world._entities.with_all((Cloth, Pins))
    holds = [
        Hold(body[cloth], read_only(pins.indices), pins.targets, pins._forces, True) for _, (cloth, pins) in pinned
    ]
    for _, grip in world._entities.with_one(Grip):
        holds += [
            Hold(body[cloth], read_only(indices), targets, forces, False)
            for cloth, indices, targets, forces in grip._held
        ]
    return crate(holds) if holds else None
