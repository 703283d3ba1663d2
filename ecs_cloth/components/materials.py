"""What a cloth is made of, and what slows it."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .. import checks
from ..checks import Floats
from ..geometry.shape import Shape
from .base import Checked


class Material(Checked):
    """A cloth has one. Several cloths may share the same object."""

    _watched = True

    def _masses(self, shape: Shape) -> Floats:
        """(n,) kg"""
        raise NotImplementedError

    def _mass_setting(self) -> float:
        """The one field on which `_masses` depends."""
        raise NotImplementedError

    def _check(self, shape: Shape) -> None:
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
    _checks: ClassVar = {
        "stiffness": checks.fraction,
        "iterations": lambda name, value: checks.integer(name, value, least=0),
        "damping": checks.fraction,
        "mass": checks.positive,
    }

    def _masses(self, shape: Shape) -> Floats:
        return np.where(shape.keep, self.mass, 0.0)

    def _mass_setting(self) -> float:
        return self.mass


@dataclass
class Drag(Checked):
    """Makes a cloth's or a rigid body's velocity decay as `exp(-rate * t)`."""

    rate: float  # 1/s
    _checks: ClassVar = {"rate": checks.non_negative}
    _watched = True
