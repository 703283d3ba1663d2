"""What a pressure solver is, and how one is chosen."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from ecs_cloth import World
from ecs_cloth.ext import checks, register_newcomer

from ..components import NeedsPlugin
from ..poisson import Convergence
from ..step import WaterStep

SCHEMES: dict[str, type["Scheme"]] = {}


class Limits(NamedTuple):
    """The settings of `SolvePressure`."""

    tolerance: float
    divergence_tolerance: float
    most_sweeps: int


class Scheme(ABC):
    """A way to find the pressure. A subclass that sets a `name` can be chosen with `PressureSolver(name)`.

    One is made for each step. What it keeps until the next goes in `columns`, of float32, in the store "water".
    """

    name: ClassVar[str]
    columns: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            taken = SCHEMES.get(name := checks.text("name", cls.name).lower(), cls)
            if (taken.__module__, taken.__qualname__) != (cls.__module__, cls.__qualname__):
                raise ValueError(f"the solver name {name!r} is taken by {taken.__module__}.{taken.__qualname__}")
            SCHEMES[name] = cls

    @abstractmethod
    def solve(self, world: World, step: WaterStep, limits: Limits) -> Convergence:
        """Give `step.velocities` their `accelerations` and the push of the pressure, and set `step.pressures`."""


def _known(name: str, value: Any) -> str:
    if (method := checks.text(name, value).lower()) not in SCHEMES:
        raise ValueError(f"{name}: unknown pressure solver {value!r}; {checks.nearest(method, SCHEMES)}")
    return method


@dataclass(eq=False)
class PressureSolver(NeedsPlugin):
    """Chooses how all water's pressure is found: "projection", "dfsph", "hybrid", "local", "corrected", or yours."""

    method: str = "projection"
    field_checks: ClassVar = {"method": _known}


register_newcomer("pressure_solver", PressureSolver)
