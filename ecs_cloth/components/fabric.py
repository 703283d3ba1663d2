"""Real cloth, in SI units."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np

from .. import checks
from ..checks import Floats
from ..geometry.grain import Grain, check_grain, warp_angles
from ..geometry.grid import GridShape
from ..geometry.shape import MeshShape, PatternShape, Shape
from . import fabric_file, selectors
from .checked import RunState, StateOf, stored
from .curve import Stiffness, least_slope
from .fabric_fields import CHECKS, Region, both, check_poisson, check_regions, region_numbers
from .materials import Material
from .presets import FABRICS, FIELDS, look_up


@dataclass(eq=False)
class FabricState(RunState):
    given: frozenset[str] = stored(frozenset(), frozenset)  # the fields that are not cotton's by default


@dataclass(init=False)
class Fabric(Material):
    """Real cloth, in SI units. What is left out is as for cotton.

    On a cloth with no faces `density` is in kg/m, `stretch` in N and `bend` in N m², and the first
    two must be given. A mesh with no `grain` is isotropic: it takes the mean of warp and weft, and has no use for
    `shear`.
    """

    density: float  # kg/m²
    stretch: Stiffness | tuple[Stiffness, Stiffness]  # N/m, or a Curve; or those of the warp, along v, and the weft
    shear: Stiffness  # N/m, or a Curve
    bend: float | tuple[float, float]  # N m
    damping: float  # the loss factor of vibration near 16 Hz; it does not slow rigid motion
    thickness: float  # m
    friction: float
    _: KW_ONLY  # a subclass's own fields may already follow by position
    grain: Grain | None = None  # of a mesh: the warp's angle from the UVs' v axis, or its direction in space
    poisson: float | None = None  # the weft's contraction over the warp's strain, when the warp is pulled
    regions: Sequence[Region] = ()  # where they overlap, the last holds
    field_checks: ClassVar = {
        **dict.fromkeys(FIELDS, checks.non_negative),
        **CHECKS,
        "poisson": checks.optional(check_poisson),
        "regions": check_regions,
    }
    run_state = StateOf(FabricState)
    scene_forms: ClassVar = {"preset": ("preset", 1), "file": ("from_file", 1)}

    def __init__(
        self,
        density: float | None = None,
        stretch: Stiffness | tuple[Stiffness, Stiffness] | None = None,
        shear: Stiffness | None = None,
        bend: float | tuple[float, float] | None = None,
        damping: float | None = None,
        thickness: float | None = None,
        friction: float | None = None,
        *,
        grain: Grain | None = None,
        poisson: float | None = None,
        regions: Sequence[Region] = (),
    ) -> None:
        self.grain, self.poisson, self.regions = grain, poisson, regions
        given = (density, stretch, shear, bend, damping, thickness, friction)
        for (name, default), value in zip(FABRICS["cotton"].items(), given, strict=True):
            setattr(self, name, default if value is None else value)
        self.run_state.given = frozenset(name for name, value in zip(FIELDS, given, strict=True) if value is not None)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name in FIELDS:
            self.run_state.given = self.run_state.given | {name}

    @classmethod
    def preset(cls, name: str, **changes: Any) -> Self:
        """One of those in docs/fabric.md, such as "cotton" or "heavy-denim", with any fields changed."""
        fabric = cls(**look_up(name, FABRICS) | changes)
        fabric.run_state.given = frozenset(changes)
        return fabric

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], **changes: Any) -> Self:
        """From the table `[fabric]` of a TOML file, as `ec.lab.fit` writes it, with any fields changed."""
        return fabric_file.make_from(path, "fabric", cls, cls.field_checks, changes)

    def particle_masses(self, shape: Shape) -> Floats:
        if all(region.density is None for region in self.regions):
            return self.density * shape.balanced_shares
        corners = shape.triangles if shape.has_faces else shape.edges
        sizes = getattr(shape, "areas", np.ones(len(corners))) if shape.has_faces else shape.lengths
        densities = np.array(by_region(self, "density"))[region_numbers(shape, tuple(self.regions), corners)]
        mass, size = (
            np.bincount(corners.ravel(), own.repeat(corners.shape[1]), len(shape.points))
            for own in (densities * sizes, sizes)
        )
        mean = np.divide(mass, size, out=np.full(len(size), self.density), where=size > 0)
        return np.asarray(mean * shape.balanced_shares * (mean @ shape.shares() / (mean @ shape.balanced_shares)))

    def mass_setting(self) -> Any:
        if all(region.density is None for region in self.regions):
            return self.density
        return self.density, *((own.density, selectors.key_of(own.particles)) for own in self.regions)

    def warp_angles(self, shape: Shape) -> Floats | None:
        if (grains := grains_on(shape, self))[0] is None or not isinstance(shape, MeshShape):
            return None
        return shape.derived(_warp_angles, tuple(self.regions), grains)

    def check_shape(self, shape: Shape) -> None:
        if not shape.has_faces and not {"density", "stretch"} <= self.run_state.given:
            raise ValueError("on a Cloth with no faces, Fabric needs both density (kg/m) and stretch (N)")
        grains, is_grid = set(grains_on(shape, self)), isinstance(shape, GridShape)
        if not shape.has_faces and (grains != {None} or self.poisson is not None):
            raise ValueError("grain and poisson need a Cloth with faces")
        if is_grid and grains - {None, 0.0}:
            raise ValueError("grain: a grid's warp runs along its v; turn u and v, or use a mesh")
        if isinstance(shape, MeshShape) and grains != {None}:
            if None in grains:
                raise ValueError("grain: a Region can have one only if its Fabric has one too")
            for grain in grains:
                check_grain(shape, grain)
        for stretch in by_region(self, "stretch") if self.poisson and (is_grid or None not in grains) else ():
            warp, weft = map(least_slope, both(stretch))
            if self.poisson and self.poisson > (most := 0.9 * (warp / weft) ** 0.5):
                raise ValueError(f"poisson: with a weft so much stiffer than its warp it can be at most {most:.2g}")
        for number, region in enumerate(self.regions):
            by_face = isinstance(shape, MeshShape) or (is_grid and (region.density, region.shear) != (None, None))
            if not region_numbers(shape, (region,), shape.triangles if by_face else shape.edges).any():
                part = "face; select a band of two rows or more" if by_face else "edge; select more particles"
                raise ValueError(f"regions[{number}] holds no whole {part}")


def by_region(fabric: Fabric, name: str) -> tuple[Any, ...]:
    """A field's value in the fabric itself, and then in each region."""
    own = getattr(fabric, name)
    return own, *(own if getattr(region, name) is None else getattr(region, name) for region in fabric.regions)


def grains_on(shape: Shape, fabric: Fabric) -> tuple[Any, ...]:
    """By region. A pattern's panels have a grain of their own."""
    return tuple(0.0 if own is None and isinstance(shape, PatternShape) else own for own in by_region(fabric, "grain"))


def _warp_angles(mesh: MeshShape, regions: tuple[Region, ...], grains: tuple[Grain, ...]) -> Floats:
    angles = np.nan_to_num([warp_angles(mesh, grain) for grain in grains])  # any will do where it is square to it
    return checks.read_only(angles[region_numbers(mesh, regions, mesh.triangles), np.arange(angles.shape[1])])
