"""The fields that a `Fabric` and its regions share."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from .. import checks
from ..checks import Bools, Ints
from ..geometry.grain import Grain
from ..geometry.shape import Shape
from . import selectors
from .curve import Curve, Stiffness, as_stiffness

MOST_POISSON = 0.9


def one_or_two(check: checks.Check) -> Callable[[str, Any], Any]:
    """One value, or those of the warp and the weft."""

    def checked(name: str, value: Any) -> Any:
        if not isinstance(value, tuple | list) and np.ndim(value) == 0:
            return check(name, value)
        if len(value) != 2:
            raise ValueError(f"{name} must be one value, or 2 for the warp and the weft, but has {len(value)}")
        return check(name, value[0]), check(name, value[1])

    return checked


def both(value: Any) -> tuple[Any, Any]:
    """The warp's and the weft's."""
    return (value[0], value[1]) if isinstance(value, tuple) else (value, value)


def _shear(name: str, value: Any) -> Stiffness:
    shear = as_stiffness(name, value, checks.non_negative)
    if isinstance(shear, Curve) and shear.strains[-1] >= np.pi / 2:
        raise ValueError(f"{name}: a curve's angles are in radians, under 1.57, but it has {shear.strains[-1]:g}")
    return shear


def _grain(name: str, value: Any) -> Grain:
    if checks.as_array(name, value).ndim:
        x, y, z = checks.direction(name, value).tolist()
        return x, y, z
    if abs(angle := checks.number(name, value)) > 2 * np.pi:
        raise ValueError(f"{name} is in radians, but is {angle:g}; {angle:g} degrees would be {np.radians(angle):.4g}")
    return angle


def check_poisson(name: str, value: Any) -> float:
    if (ratio := checks.non_negative(name, value)) > MOST_POISSON:
        raise ValueError(f"{name} must be from 0 to {MOST_POISSON}, not {ratio:g}")
    return ratio


CHECKS: dict[str, checks.Check] = {
    "density": checks.positive,
    "stretch": one_or_two(lambda name, value: as_stiffness(name, value, checks.positive)),
    "shear": _shear,
    "bend": one_or_two(checks.non_negative),
    "grain": checks.optional(_grain),
}


@dataclass(frozen=True, eq=False)
class Region:
    """A part of a `Fabric` that differs, as a hem or a patch does. What is left out is as for the rest.

    It holds the edges and faces whose corners are all among `particles`: a selector, on the shape at rest.
    """

    particles: selectors.Selector
    _: KW_ONLY
    density: float | None = None
    stretch: Stiffness | tuple[Stiffness, Stiffness] | None = None
    shear: Stiffness | None = None
    bend: float | tuple[float, float] | None = None
    grain: Grain | None = None

    def __post_init__(self) -> None:
        given = {name: checks.optional(check)(name, getattr(self, name)) for name, check in CHECKS.items()}
        if all(value is None for value in given.values()):
            raise ValueError(f"a Region needs one or more of {', '.join(CHECKS)}")
        vars(self).update(given, particles=selectors.checked(self.particles))


def check_regions(name: str, value: Any) -> tuple[Region, ...]:
    regions = []
    for own in value if isinstance(value, tuple | list) else [value]:
        if isinstance(own, dict):  # from a scene file
            for key in own.keys() - {"particles", *CHECKS}:
                raise ValueError(f"{name}: unknown key {key!r}; {checks.nearest(key, ('particles', *CHECKS))}")
            if "particles" not in own:
                raise ValueError(f"{name}: each needs its particles")
        elif not isinstance(own, Region):
            raise TypeError(f"{name} must be a list of Region, not {own!r}")
        regions.append(Region(**own) if isinstance(own, dict) else own)
    return tuple(regions)


def members_of(shape: Shape, regions: tuple[Region, ...]) -> Bools:
    """(regions, n)"""
    members = np.zeros((len(regions), len(shape.points)), bool)
    for own, region in zip(members, regions, strict=True):
        own[selectors.select(shape, shape.points, region.particles)] = True
    return members


def region_numbers(shape: Shape, regions: tuple[Region, ...], corners: Ints) -> Ints:
    """For elements with these `corners` (k, c): 1 + the last region that holds each, or 0."""
    numbers = np.zeros(len(corners), np.int64)
    for number, members in enumerate(shape.derived(members_of, regions), start=1):
        numbers[members[corners].all(axis=1)] = number
    return numbers
