"""Air outside a cloth, and inside it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from .. import checks
from ..checks import Floats, read_only
from ..core.stored import Stored, floats
from .base import Bound

if TYPE_CHECKING:
    from .cloth import Cloth

AIR_DENSITY = 1.2  # kg/m³
ATMOSPHERE = 101_325.0  # Pa
GUST_WAVES = 12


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
    _checks: ClassVar = {
        "velocity": checks.vector,
        **dict.fromkeys(("gust", "drag", "lift", "skin"), checks.non_negative),
        **dict.fromkeys(("gust_size", "density"), checks.positive),
    }
    _stored: ClassVar = {"waves": Stored("_waves", floats(None, 7), None), "drift": Stored("_drift", floats(3))}

    def __post_init__(self) -> None:
        self._waves: Floats | None = None  # (waves, 7): wave vector, direction of swirl, phase
        self._drift = np.zeros(3)  # m; the gusts are carried along by the wind

    def _field(self, points: Floats, rng: np.random.Generator, dt: float) -> Floats:
        """(n, 3) m/s, in the middle of a frame of `dt`. Each wave swirls across itself, so no air piles up."""
        if not self.gust:
            return np.broadcast_to(self.velocity, points.shape)
        if self._waves is None:
            heading, swirl = rng.normal(size=(2, GUST_WAVES, 3))
            swirl = np.cross(heading, swirl)
            heading, swirl = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (heading, swirl))
            sizes, phases = np.geomspace(0.5, 2, GUST_WAVES)[:, None], rng.uniform(0, 2 * np.pi, (GUST_WAVES, 1))
            self._waves = read_only(np.hstack([heading * sizes, swirl, phases]))
        along = (points - self._drift - self.velocity * dt / 2) @ self._waves[:, :3].T * (2 * np.pi / self.gust_size)
        strength = self.gust * np.linalg.norm(self.velocity) * np.sqrt(2 / GUST_WAVES)
        field: Floats = self.velocity + strength * np.sin(along + self._waves[:, 6]) @ self._waves[:, 3:6]
        return field

    def _validate(self) -> None:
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
    _checks: ClassVar = {"pressure": checks.number, "sealed": checks.flag, "inflow": checks.non_negative}
    _stored: ClassVar = {"gas": Stored("_gas", float, None), "gauge": Stored("_gauge", float)}

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "pressure" and checks.number(name, value) <= -ATMOSPHERE:
            raise ValueError(f"pressure must be above a vacuum, {-ATMOSPHERE:g} Pa, not {value}")
        super().__setattr__(name, value)
        if name in ("pressure", "sealed"):
            self._gas: float | None = None  # J: absolute pressure times volume
            self._gauge = self.pressure

    @property
    def gauge(self) -> float:
        """The pressure now, in Pa above the air outside."""
        return self._gauge

    def _check(self, cloth: Cloth | None) -> None:
        if cloth is not None and not len(cloth._shape.triangles):
            raise ValueError("Pressure needs a Cloth with faces")
