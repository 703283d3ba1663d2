"""A `Fabric` as one kind of cloth takes it: by region, and by way."""

from typing import Any

import numpy as np

from ...checks import Floats, Ints
from ...components.curve import Curve, Stiffness, least_slope, slopes_of
from ...components.fabric import Fabric, by_region, grains_on
from ...components.fabric_fields import Region, both, region_numbers
from ...geometry.grid import GridShape
from ...geometry.shape import MeshShape, Shape
from ...kernels.memory import aligned
from .laws import POISSON
from .measured import CELLS, ROWS, SHEAR, WARP, WAYS, WEFT

STRAIGHT = 1e-9  # how far a curve's slopes may differ, as a share, for it to be one number


def moduli_of(fabric: Fabric, shape: Shape) -> "Moduli":
    fields = (by_region(fabric, name) for name in ("stretch", "shear", "bend"))
    return shape.derived(
        Moduli, tuple(fabric.regions), *fields, fabric.poisson, grains_on(shape, fabric)[0] is not None
    )


class Moduli:
    """Region 0 is the fabric itself. Tensions are in N/m; for shear the strain is the sine of the angle."""

    def __init__(
        self,
        shape: Shape,
        regions: tuple[Region, ...],
        stretch: tuple[Any, ...],
        shear: tuple[Stiffness, ...],
        bend: tuple[Any, ...],
        poisson: float | None,
        has_grain: bool,
    ) -> None:
        is_mesh = isinstance(shape, MeshShape)
        self.is_woven = isinstance(shape, GridShape) or has_grain
        self.poisson = POISSON * (is_mesh and not has_grain) if poisson is None else poisson
        self.of_edges, self.of_faces = (region_numbers(shape, regions, own) for own in (shape.edges, shape.triangles))
        curves = [
            (*both(own)[::-1], _by_sine(skewing)) if self.is_woven else (_mean(*both(own)), 0.0, 0.0)
            for own, skewing in zip(stretch, shear, strict=True)
        ]
        self.bend = np.array([both(own)[::-1] for own in bend])  # (regions, 2) N m: weft, warp
        self.least = np.array([[least_slope(own) for own in ways] for ways in curves])  # (regions, WAYS) of a strip
        self.linear, self.coupling = self.least.copy(), np.zeros(len(curves))  # in the plane-stress law
        if self.is_woven:
            self.linear[:, :SHEAR] /= 1 - self.poisson**2 * self.least[:, [WEFT]] / self.least[:, [WARP]]
            self.coupling = self.poisson * self.linear[:, WEFT]
        self.mean = self.linear[:, :SHEAR].sum(axis=1) / (1 + self.is_woven)  # (regions,)
        self._tabulate([[own if _is_curved(own) else None for own in ways] for ways in curves])
        self.needs_law = bool(self.per_strain.any() or (self.is_woven and (is_mesh or self.poisson)))

    def _tabulate(self, curves: list[list[Any]]) -> None:
        ends = [max(own[way].strains[-1] if own[way] else 0.0 for own in curves) for way in range(WAYS)]
        self.per_strain = np.array([CELLS / end if end else 0.0 for end in ends])
        self.table, self.is_blurred = aligned(len(curves), WAYS, ROWS, 4), False
        for region, way in np.argwhere([[own is not None for own in ways] for ways in curves]):
            strains = np.arange(ROWS) / self.per_strain[way]
            tensions = (curves[region][way](strains) - self.least[region, way] * strains) / self.linear[region, way]
            x, y = np.array(curves[region][way].strains), np.array(curves[region][way].tensions)
            missed = np.abs(np.interp(x, strains, curves[region][way](strains)) - y)
            self.is_blurred |= bool((missed > np.maximum(0.05 * y, 0.005 * y[-1])).any())
            slopes = np.diff(tensions) * self.per_strain[way]
            energies = np.append(0.0, np.cumsum((tensions[1:] + tensions[:-1]) / 2 / self.per_strain[way]))[:-1]
            intercepts = tensions[:-1] - slopes * strains[:-1]
            at_zero = energies - (intercepts + slopes * strains[:-1] / 2) * strains[:-1]
            self.table[region, way, 1:, :3] = np.stack([slopes, intercepts, at_zero], axis=1)
        first = (np.abs(self.table[..., 0]) > STRAIGHT).any(axis=0).argmax(axis=1)
        self.toe = np.divide(first - 1, self.per_strain, out=np.full(WAYS, np.inf), where=first > 0)
        # (regions, WAYS, ROWS): the greatest slope up to each row, over the linear modulus
        self.steepest = 1 + np.maximum.accumulate(self.table[..., 0], axis=2)

    def row_of(self, way: Any, strain: Floats) -> Ints:
        return np.array(np.clip(np.nan_to_num(strain * self.per_strain[way]) + 1, 0, ROWS - 1), np.int64)

    def tension(self, region: Ints, way: Any, strain: Floats) -> Floats:
        """Without the share that `coupling` adds."""
        if self.per_strain.any():
            row = self.table[region, way, self.row_of(way, strain)]
            strain = strain + row[:, 1] + row[:, 0] * strain
        return np.asarray(self.linear[region, way] * strain)

    def energy(self, region: Ints, way: Any, strain: Floats) -> Floats:
        """J/m², likewise."""
        slope, intercept, at_zero, _ = self.table[region, way, self.row_of(way, strain)].T
        return np.asarray(self.linear[region, way] * (at_zero + (intercept + (1 + slope) * strain / 2) * strain))


def _is_curved(stiffness: Stiffness) -> bool:
    return isinstance(stiffness, Curve) and bool(np.ptp(slopes := slopes_of(stiffness)) > STRAIGHT * slopes.min())


def _mean(one: Stiffness, other: Stiffness) -> Stiffness:
    if not (curves := [own for own in (one, other) if isinstance(own, Curve)]):
        return (least_slope(one) + least_slope(other)) / 2
    strains = np.unique(np.concatenate([own.strains for own in curves]))
    strains = strains[np.diff(strains, prepend=-1) > 1e-9 * strains[-1]]  # or rounding would make a slope of its own
    strains = np.append(strains, 1.001 * strains[-1])
    return Curve(strains, sum(own(strains) if isinstance(own, Curve) else own * strains for own in (one, other)) / 2)


def _by_sine(shear: Stiffness) -> Stiffness:
    """The shear force in a picture frame does its work on the angle's sine."""
    if not (isinstance(shear, Curve) and _is_curved(shear)):
        return least_slope(shear)
    angles = np.concatenate([np.linspace(a, b, 5)[1:] for a, b in zip(shear.strains, shear.strains[1:], strict=False)])
    return Curve(np.sin(angles), shear(angles))
