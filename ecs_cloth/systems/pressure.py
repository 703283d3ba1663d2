"""Gas inside a cloth."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from ..components.air import AIR_DENSITY, ATMOSPHERE, Pressure
from ..components.cloth import Cloth
from ..components.fabric import Fabric
from ..core.schedule import MAX_SUBSTEPS, Priority
from ..errors import WildInput
from ..kernels.air import add_pressure, enclosure
from .base import BuiltIn
from .relax import force_step

if TYPE_CHECKING:
    from ..world import World

DISCHARGE = 0.6  # of a sharp-edged hole
NO_VOLUME = 1e-4  # of area^(3/2)


class Inflate(BuiltIn):
    """Add the force of each `Pressure`, and let sealed gas in and out."""

    priority = Priority.FORCES
    checkpoint_id = "ecs_cloth.inflate"

    def process(self, world: World, dt: float) -> None:
        tables = world._tables
        for _, (cloth, gas) in world._entities.with_all((Cloth, Pressure)):
            faces = cloth._faces()
            if gas.sealed:
                volume, area, torn = enclosure(tables.p.position, tables.e.live, faces)
                _advance_gas(gas, max(volume * cloth._shape.outward, NO_VOLUME * area**1.5), torn, dt)
            add_pressure(tables.p, tables.e.live, faces, gas.gauge * cloth._shape.outward)

    def max_dt(self, world: World) -> float:
        rate = 0.0
        for entity, (cloth, gas) in world._entities.with_all((Cloth, Pressure)):
            if not isinstance(cloth._material, Fabric):
                if gas.sealed:
                    raise ValueError(f"{world._label(entity)}: a sealed Pressure is too stiff for Springs; use Fabric")
                continue
            world._check_particles()
            volume, area, _ = enclosure(world._tables.p.position, world._tables.e.live, cloth._faces())
            mass = float(cloth.masses.sum())
            # Pressure turns with the faces, and so acts on the shortest wrinkles as a spring would.
            rate = max(
                rate, 1 / force_step(world), 8 * math.sqrt(abs(gas.gauge) * area / (mass * cloth._shape.spacing))
            )
            if gas.sealed:
                if gas._gas is None and volume * cloth._shape.outward < NO_VOLUME * area**1.5:
                    raise ValueError(f"{world._label(entity)}: a sealed Pressure needs a cloth that encloses a volume")
                volume = max(abs(volume), NO_VOLUME * area**1.5)
                rate = max(rate, 5 * area * math.sqrt((ATMOSPHERE + abs(gas.gauge)) / (volume * mass)))
            if not world.dt * rate <= MAX_SUBSTEPS:
                problem = f"a pressure of {gas.gauge:.3g} Pa on {area:.3g} m² needs over {MAX_SUBSTEPS:,} substeps"
                raise world._diverged(entity, problem, WildInput)
        return 1 / rate if rate else math.inf


def _advance_gas(gas: Pressure, volume: float, hole: float, dt: float) -> None:
    amount = (ATMOSPHERE + gas.pressure) * volume if gas._gas is None else gas._gas
    gauge = (amount + ATMOSPHERE * gas.inflow * dt) / volume - ATMOSPHERE
    # Bernoulli's flow through the hole, taken at the step's end so that it cannot overshoot.
    leak = ATMOSPHERE * DISCHARGE * hole * math.sqrt(2 / AIR_DENSITY) * dt / volume
    if leak:
        gauge = math.copysign((math.sqrt(leak * leak / 4 + abs(gauge)) - leak / 2) ** 2, gauge)
    gas._gas, gas._gauge = (ATMOSPHERE + gauge) * volume, gauge
