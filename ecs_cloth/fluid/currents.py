"""Where a current begins and ends, the flat world that it may run in, and what it pushes."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ecs_cloth import Entity
from ecs_cloth.ext import BoundState, StateOf, checks, register_newcomer, stored

from .components import Emitter, NeedsPlugin, check_times


def _direction(name: str, value: Any) -> checks.Floats:
    if not np.linalg.norm(vector := checks.vector(name, value)):
        raise ValueError(f"{name} is a direction, so it must not be zero")
    return vector


def unit(name: str, value: Any) -> checks.Floats:
    return np.asarray((vector := _direction(name, value)) / np.linalg.norm(vector))


@dataclass(eq=False)
class InflowState(BoundState):
    advance: float = stored(0.0, float)  # m that the water has come in since its last layer


@dataclass(eq=False)
class Inflow(NeedsPlugin):
    """A rectangle through which water enters at `velocity`, whatever pressure that takes.

    Its corners are alike along one axis. It feeds the `Fluid` of `fluid`, its own entity's, or the world's only one.
    Before `start` and after `stop` it is a wall.
    """

    lower: Any  # (3,) m
    upper: Any
    velocity: Any  # (3,) m/s
    fluid: Entity | None = None
    start: float = 0.0  # s
    stop: float = math.inf
    field_checks: ClassVar = {
        **dict.fromkeys(("lower", "upper", "velocity"), checks.vector),
        **{name: Emitter.field_checks[name] for name in ("fluid", "start", "stop")},
    }
    run_state = StateOf(InflowState)

    def __post_init__(self) -> None:
        self.check_values()

    @property
    def axis(self) -> int:
        """That which the rectangle faces along."""
        return int(np.argmin(self.upper - self.lower))

    def is_open(self, time: float) -> bool:
        """Whether water enters at this time."""
        return self.start <= time < self.stop

    def check_values(self) -> None:
        super().check_values()
        check_times(self.start, self.stop)
        for name in ("lower", "upper", "velocity"):
            checks.tame(name, getattr(self, name))
        if sorted(np.sign(self.upper - self.lower)) != [0, 1, 1]:
            raise ValueError(
                "an Inflow is a rectangle: upper must equal lower on one axis, and be above it on the others, "
                f"but they are {self.upper.tolist()} and {self.lower.tolist()}"
            )
        if not self.velocity[self.axis]:
            raise ValueError("an Inflow's velocity must go through its rectangle; to shut it, use start and stop")


@dataclass(eq=False)
class Outflow(NeedsPlugin):
    """A plane through which water leaves, along `normal`, into still water that stands as high as `point`."""

    point: Any  # (3,) m
    normal: Any
    field_checks: ClassVar = {"point": checks.vector, "normal": _direction}

    def check_values(self) -> None:
        super().check_values()
        checks.tame("point", self.point)
        _direction("normal", self.normal)


def _axis(name: str, value: Any) -> str:
    if (axis := checks.text(name, value).lower()) not in ("x", "y", "z"):
        raise ValueError(f'{name} must be "x", "y" or "z", not {value!r}')
    return axis


@dataclass(eq=False)
class Flat(NeedsPlugin):
    """Makes all water two-dimensional: one layer of particles, which is a slice one spacing thick along `axis`."""

    axis: str = "y"
    field_checks: ClassVar = {"axis": _axis}


@dataclass(eq=False)
class ForceGauge(NeedsPlugin):
    """Records water's force on its entity's colliders and cloth, in N: "drag" `along`, and "lift" `across`."""

    along: Any = (1, 0, 0)
    across: Any = (0, 0, 1)
    field_checks: ClassVar = {"along": _direction, "across": _direction}


for _name, _kind in {"inflow": Inflow, "outflow": Outflow, "flat": Flat, "force_gauge": ForceGauge}.items():
    register_newcomer(_name, _kind)
