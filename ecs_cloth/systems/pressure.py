"""Gas inside a cloth."""

import math

from ..components.air import AIR_DENSITY, ATMOSPHERE, Pressure
from ..components.cloth import Cloth
from ..components.links import LinkState, Stitching
from ..core.schedule import MAX_SUBSTEPS, Priority, System
from ..errors import WildInput
from ..world import World, state_of
from .kernels.air import add_pressure, enclosure, faces_of

DISCHARGE = 0.6  # of a sharp-edged hole
NO_VOLUME = 1e-4  # of area^(3/2)


class Inflate(System):
    """Add the force of each `Pressure`, and let sealed gas in and out."""

    priority = Priority.FORCES
    checkpoint_id = "ecs_cloth.inflate"
    requires = (Cloth, Pressure)

    def process(self, world: World, dt: float) -> None:
        storage = state_of(world).storage
        for _, (cloth, gas) in world.get_components(Cloth, Pressure):
            faces = faces_of(cloth.run_state)
            if gas.sealed:
                volume, area, torn = enclosure(storage.p.position, storage.e.damage, faces)
                torn += sum(_opening(seam.run_state, cloth) for _, seam in world.get_component(Stitching))
                _advance_gas(gas, max(volume * cloth.run_state.shape.outward, NO_VOLUME * area**1.5), torn, dt)
            add_pressure(storage.p, storage.e.damage, faces, gas.gauge * cloth.run_state.shape.outward)

    def max_dt(self, world: World) -> float:
        state, rate = state_of(world), 0.0
        state.check_cloths()
        for entity, (cloth, gas) in world.get_components(Cloth, Pressure):
            if cloth.run_state.once_a_frame:
                if gas.sealed:
                    raise ValueError(f"{state.label(entity)}: a sealed Pressure is too stiff for Springs; use Fabric")
                continue
            volume, area, _ = enclosure(state.storage.p.position, state.storage.e.damage, faces_of(cloth.run_state))
            mass, shape = float(cloth.masses.sum()), cloth.run_state.shape
            # Pressure turns with the faces, and so acts on the shortest wrinkles as a spring would.
            rate = max(rate, 1 / state.force_dt(), 8 * math.sqrt(abs(gas.gauge) * area / (mass * shape.spacing)))
            if gas.sealed:
                if gas.run_state.gas is None and volume * shape.outward < NO_VOLUME * area**1.5:
                    raise ValueError(f"{state.label(entity)}: a sealed Pressure needs a cloth that encloses a volume")
                volume = max(abs(volume), NO_VOLUME * area**1.5)
                rate = max(rate, 5 * area * math.sqrt((ATMOSPHERE + abs(gas.gauge)) / (volume * mass)))
            if not world.dt * rate <= MAX_SUBSTEPS:
                problem = f"a pressure of {gas.gauge:.3g} Pa on {area:.3g} m² needs over {MAX_SUBSTEPS:,} substeps"
                raise state.diverged(entity, problem, WildInput)
        return 1 / rate if rate else math.inf


def _opening(seam: LinkState, cloth: Cloth) -> float:
    """In m², where the stitches have ripped of a seam that closes this cloth."""
    if seam.intact.all() or not seam.cloths or any(end is not cloth for end in seam.cloths):
        return 0.0
    return float((seam.gaps() * seam.widths)[~seam.intact].sum())


def _advance_gas(gas: Pressure, volume: float, hole: float, dt: float) -> None:
    amount = (ATMOSPHERE + gas.pressure) * volume if gas.run_state.gas is None else gas.run_state.gas
    gauge = (amount + ATMOSPHERE * gas.inflow * dt) / volume - ATMOSPHERE
    # Bernoulli's flow through the hole, taken at the step's end so that it cannot overshoot.
    leak = ATMOSPHERE * DISCHARGE * hole * math.sqrt(2 / AIR_DENSITY) * dt / volume
    if leak:
        gauge = math.copysign((math.sqrt(leak * leak / 4 + abs(gauge)) - leak / 2) ** 2, gauge)
    gas.run_state.gas, gas.run_state.gauge = (ATMOSPHERE + gauge) * volume, gauge
