"""Free flight."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..components.cloth import Cloth
from ..components.grip import Grip, Held
from ..components.materials import Springs
from ..components.pins import Pins
from ..core.schedule import Priority
from ..kernels.motion import carry_pins, collect_pull, integrate
from .base import BuiltIn

if TYPE_CHECKING:
    from ..world import World


class Integrate(BuiltIn):
    """Move free particles by their velocity, gravity and forces, and pinned or gripped ones toward their targets."""

    priority = Priority.INTEGRATE

    def process(self, world: World, dt: float) -> None:
        tables, substep, gravity = world._tables, world._substep, world.gravity.reshape(3, 1)
        integrate(tables.p, tables.bodies, gravity, substep)
        steps_left = substep.total - substep.number
        for cloth, indices, targets, _ in _held(world):
            once_a_frame = isinstance(cloth._material, Springs)
            if steps_left == 1 or not once_a_frame:
                step = substep.frame_dt if once_a_frame else dt
                carry_pins(tables.p, cloth._rows.start, indices, targets, gravity, step, steps_left)

    def _before_substeps(self, world: World) -> None:
        for _, grip in world._entities.with_one(Grip):
            if grip._closing:
                grip._close_on([cloth for _, cloth in world._entities.with_one(Cloth)])
            grip._aim()

    def _after_substeps(self, world: World) -> None:
        for cloth, indices, _, forces in _held(world):
            collect_pull(world._tables.p.pull, cloth._rows.start, indices, world._substep.frame_dt, forces)


def _held(world: World) -> Iterator[Held]:
    for _, (cloth, pins) in world._entities.with_all((Cloth, Pins)):
        yield Held(cloth, pins.indices, pins.targets, pins._forces)
    for _, grip in world._entities.with_one(Grip):
        yield from grip._held
