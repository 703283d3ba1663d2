"""Free flight."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..components.cloth import Cloth
from ..components.materials import Springs
from ..components.pins import Pins
from ..core.schedule import Priority
from ..kernels.motion import carry_pins, collect_pull, integrate
from .base import BuiltIn

if TYPE_CHECKING:
    from ..world import World


class Integrate(BuiltIn):
    """Move free particles by their velocity, gravity and forces, and pinned ones toward their targets."""

    priority = Priority.INTEGRATE

    def process(self, world: World, dt: float) -> None:
        tables, substep, gravity = world._tables, world._substep, world.gravity.reshape(3, 1)
        integrate(tables.p, tables.bodies, gravity, substep)
        steps_left = substep.total - substep.number
        for _, (cloth, pins) in world._entities.with_all((Cloth, Pins)):
            once_a_frame = isinstance(cloth._material, Springs)
            if steps_left == 1 or not once_a_frame:
                step = substep.frame_dt if once_a_frame else dt
                carry_pins(tables.p, cloth._rows.start, pins.indices, pins.targets, gravity, step, steps_left)

    def _after_substeps(self, world: World) -> None:
        for _, (cloth, pins) in world._entities.with_all((Cloth, Pins)):
            collect_pull(world._tables.p.pull, cloth._rows.start, pins.indices, world._substep.frame_dt, pins._forces)
