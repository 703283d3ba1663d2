"""What a cloth is made of, and what slows it."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .. import checks
from ..checks import Floats
from ..geometry.shape import Shape
from .checked import Watched


class Material(Watched):
    """The base of what a cloth is made of. Several cloths may share one. `ext.solves` gives it a solver.

    By default it needs a field `density`, in kg/m²; fields `friction` and `thickness` (m) are used in contact.
    """

    solver_class: ClassVar[Any] = None
    once_a_frame: ClassVar[bool] = False  # true if it has no units, so that its one step must be the frame
    is_solid: ClassVar[bool] = False  # true if it fills a `VolumeShape`; its `density` is then in kg/m³

    def particle_masses(self, shape: Shape) -> Floats:
        """(n,) kg"""
        return float(self.mass_setting()) * shape.shares()

    def mass_setting(self) -> Any:
        """The number on which `particle_masses` depends; or, if that is overridden, a tuple of all that it does."""
        return float(self.density)  # type: ignore[attr-defined]

    def velocity_kept(self) -> float:
        """The share of its velocity that a step leaves."""
        return 1.0

    def warp_angles(self, shape: Shape) -> Floats | None:
        """(f,) rad, if it makes a mesh woven: the warp's turn from each triangle's first side, as that winds."""
        return None

    def check_shape(self, shape: Shape) -> None:
        """Raise if this material cannot make a cloth of that shape."""


@dataclass
class Springs(Material):
    """The classic particle-spring sheet: unitless, cheap, and stepped once a frame.

    The defaults suit a spacing of 20 and a gravity of 60.
    """

    stiffness: float = 0.04  # share of an edge's error that one sweep removes
    iterations: int = 6
    damping: float = 0.985  # share of the velocity that a frame keeps
    mass: float = 0.2  # of each particle
    once_a_frame = True
    field_checks: ClassVar = {
        "stiffness": checks.fraction,
        "iterations": lambda name, value: checks.integer(name, value, least=0),
        "damping": checks.fraction,
        "mass": checks.positive,
    }

    def particle_masses(self, shape: Shape) -> Floats:
        return np.where(shape.keep, self.mass, 0.0)

    def mass_setting(self) -> float:
        return self.mass

    def velocity_kept(self) -> float:
        return self.damping


@dataclass
class Drag(Watched):
    """Makes a cloth's or a rigid body's velocity decay as `exp(-rate * t)`."""

    rate: float  # 1/s
    field_checks: ClassVar = {"rate": checks.non_negative}
