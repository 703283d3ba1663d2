"""Air outside a cloth, and inside it."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .. import checks
from ..checks import Floats
from .base import Bound
from .checked import StateOf, floats, stored
from .cloth_state import BoundState, ClothState

AIR_DENSITY = 1.2  # kg/m³
ATMOSPHERE = 101_325.0  # Pa


@dataclass(eq=False)
class WindState(BoundState):
    waves: Floats | None = stored(None, floats(None, 7), None)  # (waves, 7): wave vector, direction of swirl, phase
    drift: Floats = stored(lambda: np.zeros(3), floats(3))  # m; the gusts are carried along by the wind


@dataclass(eq=False)
class GasState(BoundState):
    gas: float | None = stored(None, float, None)  # J: absolute pressure times volume, once it is sealed in
    gauge: float = stored(0.0, float)  # Pa


@dataclass(eq=False)
class Wind(Bound):
    """On a cloth's entity it blows on that cloth. On an entity of its own, on each cloth that has none.

    With no velocity it is still air, which slows a falling sheet as `Drag` cannot.
    """

    velocity: Any = (0.0, 0.0, 0.0)  # (3,) m/s
    gust: float = 0.0  # the RMS speed of the gusts, as a share of the wind's
    gust_size: float = 4.0  # m, a typical gust's wavelength
    drag: float = 1.2  # coefficients of a face; equal, they push along its normal
    lift: float = 1.2
    skin: float = 0.02  # friction along a face, for both its sides
    density: float = AIR_DENSITY  # kg/m³
    field_checks: ClassVar = {
        "velocity": checks.vector,
        **dict.fromkeys(("gust", "drag", "lift", "skin"), checks.non_negative),
        **dict.fromkeys(("gust_size", "density"), checks.positive),
    }
    run_state = StateOf(WindState)

    def check_values(self) -> None:
        checks.tame("velocity", self.velocity)


@dataclass(eq=False)
class Pressure(Bound):
    """Pushes a cloth's faces outward: if it encloses no volume, toward the side from which they wind anticlockwise.

    Unless `sealed`, the pressure is constant. A sealed gas starts at `pressure`, follows Boyle's law, and
    escapes through tears. Setting `pressure` fills it afresh.
    """

    pressure: float  # Pa, above the air outside
    sealed: bool = False
    inflow: float = 0.0  # m³/s of outside air, pumped into a sealed gas
    field_checks: ClassVar = {"pressure": checks.number, "sealed": checks.flag, "inflow": checks.non_negative}
    run_state = StateOf(GasState)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "pressure" and checks.number(name, value) <= -ATMOSPHERE:
            raise ValueError(f"pressure must be above a vacuum, {-ATMOSPHERE:g} Pa, not {value}")
        super().__setattr__(name, value)
        if name in ("pressure", "sealed"):
            self.run_state.gas, self.run_state.gauge = None, self.pressure

    @property
    def gauge(self) -> float:
        """The pressure now, in Pa above the air outside."""
        return self.run_state.gauge

    def check_fit(self, cloth: ClothState | None) -> None:
        if cloth is not None and not len(cloth.shape.triangles):
            raise ValueError("Pressure needs a Cloth with faces")
