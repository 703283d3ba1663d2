"""Tension against strain, as measured."""

import os
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import Floats
from ..errors import RepairWarning, warn


@dataclass(frozen=True, init=False, repr=False)
class Curve:
    """Tension per width in N/m against strain; or for `shear`, against the angle in radians.

    It runs from (0, 0) through its points in straight lines, and on past the last at the same slope.
    """

    strains: tuple[float, ...]
    tensions: tuple[float, ...]
    # What was changed on its way in from a file.
    repairs: tuple[str, ...] = field(default=(), init=False, compare=False)

    def __init__(self, strains: ArrayLike, tensions: ArrayLike) -> None:
        x, y = checks.array("strains", strains, (None,)), checks.array("tensions", tensions, (None,))
        if len(x) != len(y):
            raise ValueError(f"a Curve needs a tension for each strain, but has {len(x)} strains and {len(y)} tensions")
        if len(x) and x[0] == 0 and y[0] != 0:
            raise ValueError(f"tensions must be 0 at a strain of 0, not {y[0]:g}")
        x, y = (np.append(0.0, own[int(len(x) and x[0] == 0) :]) for own in (x, y))
        if len(x) < 2:
            raise ValueError("a Curve needs a point beyond (0, 0)")
        for name, values in (("strains", x), ("tensions", y)):
            if len(falls := np.flatnonzero(np.diff(values) <= 0)):
                raise ValueError(
                    f"{name} must rise from 0, but {values[falls[0] + 1]:g} follows {values[falls[0]]:g}; "
                    "Curve.from_file smooths a tester's noise"
                )
        with np.errstate(over="ignore"):
            checks.array("the slope of a Curve", np.diff(y) / np.diff(x))
        vars(self).update(strains=tuple(x.tolist()), tensions=tuple(y.tolist()), repairs=())

    @classmethod
    def from_file(
        cls,
        path: str | os.PathLike[str],
        width: float | None = None,
        length: float | None = None,
        *,
        units: tuple[str | None, str | None] | None = None,
        columns: tuple[str | int, str | int] | None = None,
        decimal: str | None = None,
    ) -> Self:
        """From a tester's or a spreadsheet's text file. Noise is smoothed, and the fall after the break is cut off.

        A force needs the specimen's `width`, and an extension its `length` between the jaws, both in m. `units` and
        `columns` are pairs, strain first, for a file that does not make them plain. `decimal` is "." or ",".
        """
        from ..geometry import tensile_data

        strains, tensions = tensile_data.read(path, width, length, units, columns, decimal)
        strains, tensions, repairs = tensile_data.tidy(path, strains, tensions)
        if repairs:
            warn(f"repaired {path}: {'; '.join(repairs)}", RepairWarning)
        vars(curve := cls(strains, tensions))["repairs"] = repairs
        return curve

    def __call__(self, strain: ArrayLike) -> Floats:
        """The tension at each strain; 0 in compression."""
        x = checks.array("strain", strain, finite=False)
        beyond = np.maximum(x - self.strains[-1], 0.0)
        return np.asarray(np.interp(x, self.strains, self.tensions) + beyond * slopes_of(self)[-1])

    def __repr__(self) -> str:
        return f"<Curve of {len(self.strains)} points, to {self.tensions[-1]:g} N/m at {self.strains[-1]:g}>"


Stiffness = float | Curve


def slopes_of(curve: Curve) -> Floats:
    slopes: Floats = np.diff(curve.tensions) / np.diff(curve.strains)
    return slopes


def least_slope(stiffness: Stiffness) -> float:
    return float(slopes_of(stiffness).min()) if isinstance(stiffness, Curve) else stiffness


def scaled(stiffness: Stiffness, factor: float) -> Stiffness:
    if isinstance(stiffness, Curve):
        return Curve(stiffness.strains, np.multiply(stiffness.tensions, factor))
    return stiffness * factor


def as_stiffness(name: str, value: Any, check: checks.Check) -> Stiffness:
    """A number that passes `check`, a Curve, or a scene file's table of a Curve's arguments."""
    if isinstance(value, dict):
        given = dict(value)
        known = (
            ("file", "width", "length", "units", "columns", "decimal") if "file" in given else ("strains", "tensions")
        )
        for key in given.keys() - set(known):
            raise ValueError(f"{name}: unknown key {key!r} for a curve; {checks.nearest(key, (*known, 'file'))}")
        if "file" not in given and len(given) < 2:
            raise ValueError(f"{name}: a curve needs strains and tensions, or a file")
        return Curve.from_file(given.pop("file"), **given) if "file" in given else Curve(**given)
    return value if isinstance(value, Curve) else float(check(name, value))
