"""Water, by incompressible SPH. `world.add_plugin(fluid.plugin)` adds its systems."""

from ecs_cloth import World
from ecs_cloth.ext import state_of
from ecs_cloth.soft import Clamp

from .components import Absorbent, Drain, Emitter, Periodic, Rain, Wall
from .currents import Flat, ForceGauge, Inflow, Outflow
from .eddies import Eddies, Swirl
from .elastic import solver as _solver  # noqa: F401  # which registers itself
from .elastic.body import Elastic
from .erodible import Erodible
from .flip import CarryDetail, Flip, Regroup
from .fluid import Fluid
from .foam import Foam, Froth
from .poisson import Convergence
from .refining import Refine, Resize
from .schemes.base import PressureSolver, Scheme
from .shallow.systems import Buoy, FlowShallow
from .shallow.water import ShallowWater
from .shrinking import Shrink
from .solutes import Porous, Soluble, Solute
from .step import WaterStep
from .store import STORE, add_water_store
from .systems.advect import Advect
from .systems.base import step_of
from .systems.channel import Feed, Release
from .systems.cloth import MeetCloth
from .systems.erode import Erode
from .systems.measure import MeasureWater
from .systems.mix import Mix, Seep
from .systems.neighbours import FindNeighbours
from .systems.pace import PaceWater
from .systems.pour import Pour
from .systems.pressure import SolvePressure
from .systems.soak import Soak
from .systems.tension import PullSurface
from .systems.viscosity import Viscosity

__all__ = [
    "Absorbent",
    "Advect",
    "Buoy",
    "CarryDetail",
    "Clamp",
    "Convergence",
    "Drain",
    "Eddies",
    "Elastic",
    "Emitter",
    "Erode",
    "Erodible",
    "Feed",
    "FindNeighbours",
    "Flat",
    "Flip",
    "FlowShallow",
    "Fluid",
    "Foam",
    "ForceGauge",
    "Froth",
    "Inflow",
    "MeasureWater",
    "MeetCloth",
    "Mix",
    "Outflow",
    "PaceWater",
    "Periodic",
    "Porous",
    "Pour",
    "PressureSolver",
    "PullSurface",
    "Rain",
    "Refine",
    "Regroup",
    "Release",
    "Resize",
    "Scheme",
    "Seep",
    "ShallowWater",
    "Shrink",
    "Soak",
    "Soluble",
    "Solute",
    "SolvePressure",
    "Swirl",
    "Viscosity",
    "Wall",
    "WaterStep",
    "plugin",
    "step_of",
]


def plugin(world: World) -> None:
    """Add the store "water" and the systems that move it. Adding it again does nothing."""
    if world.get_system(PaceWater) is None:
        add_water_store(state_of(world).storage.stores)
        world.add_store(STORE, {"force": (float, (0, 0, 0)), "density": float, "pressure": float, "warm_start": float})
        for system in (
            PaceWater,
            Feed,
            Pour,
            FindNeighbours,
            Viscosity,
            PullSurface,
            SolvePressure,
            Release,
            Erode,
            Advect,
            MeetCloth,
            Soak,
            MeasureWater,
            *(Mix, Shrink, Seep, Swirl, Froth, FlowShallow, Buoy, Regroup, CarryDetail, Resize),
        ):
            world.add_system(system())
