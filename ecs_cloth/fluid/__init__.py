"""Water, by incompressible SPH. `world.add_plugin(fluid.plugin)` adds its systems."""

from ecs_cloth import World
from ecs_cloth.ext import state_of
from ecs_cloth.soft import Clamp

from .components import Absorbent, Drain, Emitter, Periodic, Rain, Wall
from .currents import Flat, ForceGauge, Inflow, Outflow
from .elastic import solver as _solver  # noqa: F401  # which registers itself
from .elastic.body import Elastic
from .erodible import Erodible
from .fluid import STORE, Fluid, add_water_store
from .poisson import Convergence
from .schemes.base import PressureSolver, Scheme
from .step import WaterStep
from .systems.advect import Advect
from .systems.base import step_of
from .systems.channel import Feed, Release
from .systems.cloth import MeetCloth
from .systems.erode import Erode
from .systems.measure import MeasureWater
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
    "Clamp",
    "Convergence",
    "Drain",
    "Elastic",
    "Emitter",
    "Erode",
    "Erodible",
    "Feed",
    "FindNeighbours",
    "Flat",
    "Fluid",
    "ForceGauge",
    "Inflow",
    "MeasureWater",
    "MeetCloth",
    "Outflow",
    "PaceWater",
    "Periodic",
    "Pour",
    "PressureSolver",
    "PullSurface",
    "Rain",
    "Release",
    "Scheme",
    "Soak",
    "SolvePressure",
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
        ):
            world.add_system(system())
