"""Where water comes from and goes, and how it meets other things."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ecs_cloth import Entity, component
from ecs_cloth.ext import Bound, BoundState, Checked, ClothState, StateOf, checks, stored


def _time(name: str, value: Any) -> float:
    return math.inf if isinstance(value, float) and value == math.inf else checks.number(name, value)


def check_times(start: float, stop: float) -> None:
    if stop < start:
        raise ValueError(f"stop must not be before start, but they are {stop} and {start}")


def _entity(name: str, value: Any) -> int:
    if not isinstance(value, int | np.integer):
        raise TypeError(f"{name} must be an entity, as create_entity or world.entity gives it, not {value!r}")
    return checks.count(name, value)


@dataclass(eq=False)
class EmitterState(BoundState):
    advance: float = stored(1.0, float)  # spacings that the last layer has gone
    warned: bool = stored(False, bool)


@dataclass(eq=False)
class RainState(BoundState):
    owed: float = stored(0.0, float)  # drops


@dataclass(eq=False)
class AbsorbentState(BoundState):
    """Water comes and goes in whole particles, so the parts are kept here."""

    taken: float = stored(0.0, float)  # kg, yet to soak in
    gathered: float = stored(0.0, float)  # kg, yet to fall
    source: int = stored(0, int)  # the entity whose water it last took
    absorbed: float = stored(0.0, float)  # kg
    solute: float = stored(0.0, float, optional=True)  # kg, in the water that is yet to soak in or fall


class NeedsPlugin(Bound):
    def check_values(self) -> None:
        storage = self.run_state.storage
        if storage is not None and "pressure" not in storage.stores.get("water", ()):
            raise ValueError(f"{type(self).__name__} needs water's systems: call world.add_plugin(fluid.plugin)")


@dataclass(eq=False)
class Emitter(NeedsPlugin):
    """A round nozzle that faces along `velocity`. It pours into the `Fluid` of `fluid`, or the world's only one."""

    center: Any  # (3,) m
    velocity: Any  # (3,) m/s
    radius: float  # m
    fluid: Entity | None = None
    start: float = 0.0  # s
    stop: float = math.inf
    field_checks: ClassVar = {
        **dict.fromkeys(("center", "velocity"), checks.vector),
        "radius": checks.positive,
        "fluid": checks.optional(_entity),
        **dict.fromkeys(("start", "stop"), _time),
    }
    run_state = StateOf(EmitterState)

    def __post_init__(self) -> None:
        check_times(self.start, self.stop)

    def check_values(self) -> None:
        super().check_values()
        checks.tame("center", self.center)
        checks.tame("velocity", self.velocity)


@dataclass(eq=False)
class Region(NeedsPlugin):
    lower: Any  # (3,) m
    upper: Any
    field_checks: ClassVar = dict.fromkeys(("lower", "upper"), checks.vector)

    def __post_init__(self) -> None:
        self.check_values()

    def check_values(self) -> None:
        super().check_values()
        checks.vector("lower", self.lower)
        checks.vector("upper", self.upper)
        if not np.all(self.lower < self.upper):
            raise ValueError(f"upper must be above lower on every axis, but they are {self.upper} and {self.lower}")


@dataclass(eq=False)
class Drain(Region):
    """Removes the water that enters a box."""

    field_checks: ClassVar = Region.field_checks


@dataclass(eq=False)
class Rain(Region):
    """Drops that appear at random in a box, falling at `speed`. `rate` is the depth of water a second, in m/s."""

    rate: float = 0.01
    speed: float = 1.0  # m/s
    fluid: Entity | None = None
    start: float = 0.0  # s
    stop: float = math.inf
    field_checks: ClassVar = {
        **Region.field_checks,
        **dict.fromkeys(("rate", "speed"), checks.non_negative),
        **{name: Emitter.field_checks[name] for name in ("fluid", "start", "stop")},
    }
    run_state = StateOf(RainState)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_times(self.start, self.stop)


def _axes(name: str, value: Any) -> str:
    if not set(checks.text(name, value).lower()) <= set("xyz"):
        raise ValueError(f'{name} must be letters from "xyz", not {value!r}')
    return str(value.lower())


@dataclass(eq=False)
class Periodic(Region):
    """Along these `axes`, water that leaves the box comes in at the other side. Cloth and colliders do not repeat."""

    axes: str = "x"
    field_checks: ClassVar = {**Region.field_checks, "axes": _axes}


def _method(name: str, value: Any) -> str:
    if (method := checks.text(name, value).lower()) not in (known := ("triangles", "layer", "forces")):
        raise ValueError(f"{name}: unknown wall {value!r}; {checks.nearest(method, known)}")
    return method


@dataclass
class Wall(Checked):
    """How water slides on the colliders or the cloth of its entity: freely at 1, as with no `Wall`, and not at 0."""

    slip: float = 1.0
    method: str | None = None  # for a box, mesh or heightfield: "triangles", "layer" or "forces"
    field_checks: ClassVar = {"slip": checks.fraction, "method": checks.optional(_method)}


@dataclass(eq=False)
class Absorbent(NeedsPlugin):
    """Its cloth takes up the water that it touches. The particle column "wetness" is 1 where it is full."""

    capacity: float = 1.0  # kg/m²
    rate: float = 3.0  # 1/s, at which it fills where it is in water
    spread: float = 1e-4  # m²/s: wicking
    retention: float = 0.6  # the wetness that it holds against gravity; the rest runs down, and drips
    seep: float = 0.1  # m/s, at which that runs
    field_checks: ClassVar = {
        "capacity": checks.positive,
        **dict.fromkeys(("rate", "spread", "seep"), checks.non_negative),
        "retention": checks.fraction,
    }
    run_state = StateOf(AbsorbentState)

    @property
    def absorbed(self) -> float:
        """The water that it holds, in kg."""
        return self.run_state.absorbed

    def check_fit(self, cloth: ClothState | None) -> None:
        if cloth is not None and not len(cloth.shape.triangles):
            raise ValueError("Absorbent needs a Cloth with faces")
        if cloth is not None and cloth.shape.is_solid:
            raise ValueError("Absorbent is for sheets: a solid takes up no water")


for _kind in (Emitter, Rain, Drain, Periodic, Wall, Absorbent):
    component(_kind.__name__.lower())(_kind)
