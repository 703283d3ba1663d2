"""Real cloth, in SI units."""

import difflib
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from .. import checks
from ..checks import Bools, Floats
from ..core.stored import Stored
from ..geometry import topology
from ..geometry.grid import GridShape
from ..geometry.membrane import edge_stresses
from ..geometry.shape import MeshShape, Shape
from .materials import Material

SHORTEST_REST = 0.05  # of the initial length; an edge drawn in further gets no stiffer

# Typical values, from inside the ranges in docs/fabric.md, which gives their sources.
# Leather and latex are isotropic, so their shear is stretch / (2 (1 + 0.3)).
_FIELDS = ("density", "stretch", "shear", "bend", "damping", "thickness", "friction")
PRESETS = {
    name: dict(zip(_FIELDS, values, strict=True))
    for name, values in {
        "cotton": (0.15, 5000.0, 200.0, 1e-5, 0.1, 0.0003, 0.4),
        "silk": (0.083, (1790.0, 770.0), 100.0, 2e-6, 0.1, 0.0001, 0.25),
        "denim": (0.36, 7000.0, 140.0, 2e-5, 0.1, 0.0008, 0.5),
        "knit": (0.22, 100.0, 40.0, 7e-6, 0.15, 0.001, 0.55),
        "leather": (0.55, 20000.0, 7700.0, 8e-5, 0.15, 0.001, 0.4),
        "latex": (0.093, 150.0, 58.0, 1.5e-7, 0.05, 0.0001, 1.0),
    }.items()
}


def _stretch(name: str, value: Any) -> float | tuple[float, float]:
    if checks.as_array(name, value).ndim == 0:
        return checks.positive(name, value)
    warp, weft = checks.array(name, value, (2,))
    return checks.positive(name, warp), checks.positive(name, weft)


@dataclass(init=False)
class Fabric(Material):
    """What is left out is as for cotton.

    On a cloth with no faces `density` is in kg/m, `stretch` in N and `bend` in N m², and the first
    two must be given. A mesh is isotropic: it takes the mean of warp and weft, and has no use for `shear`.
    """

    density: float  # kg/m²
    stretch: float | tuple[float, float]  # N/m: tension per width over strain; or warp along v, weft along u
    shear: float  # N/m
    bend: float  # N m
    damping: float  # the loss factor of vibration near 16 Hz; it does not slow rigid motion
    thickness: float  # m
    friction: float
    _checks: ClassVar = {**dict.fromkeys(_FIELDS, checks.non_negative), "density": checks.positive, "stretch": _stretch}
    _stored: ClassVar = {"given": Stored("_given", frozenset)}
    _forms: ClassVar = {"preset": ("preset", 1)}

    def __init__(
        self,
        density: float | None = None,
        stretch: float | tuple[float, float] | None = None,
        shear: float | None = None,
        bend: float | None = None,
        damping: float | None = None,
        thickness: float | None = None,
        friction: float | None = None,
    ) -> None:
        given = (density, stretch, shear, bend, damping, thickness, friction)
        for (name, default), value in zip(PRESETS["cotton"].items(), given, strict=True):
            setattr(self, name, default if value is None else value)
        self._given = frozenset(name for name, value in zip(_FIELDS, given, strict=True) if value is not None)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name in _FIELDS:
            self._given = getattr(self, "_given", frozenset()) | {name}

    @classmethod
    def preset(cls, name: str, **changes: Any) -> Self:
        """Cotton, silk, denim, knit, leather or latex, with any fields changed."""
        if (key := checks.text("preset", name).strip().lower()) not in PRESETS:
            hint = "".join(f"did you mean {close!r}? " for close in difflib.get_close_matches(key, PRESETS, n=1))
            raise ValueError(f"unknown preset {name!r}; {hint}the presets are {', '.join(PRESETS)}")
        fabric = cls(**{**PRESETS[key], **changes})
        fabric._given = frozenset(changes)
        return fabric

    @property
    def _weft_and_warp(self) -> tuple[float, float]:
        return self.stretch[::-1] if isinstance(self.stretch, tuple) else (self.stretch, self.stretch)

    @property
    def _modulus(self) -> float:
        return sum(self._weft_and_warp) / 2

    def _masses(self, shape: Shape) -> Floats:
        return self.density * shape.shares()

    def _mass_setting(self) -> float:
        return self.density

    def _tensions(self, shape: Shape, positions: Floats, rest: Floats, scale: Floats, live: Bools) -> Floats:
        """By edge id."""
        stretch = topology.lengths(positions, shape.edges) - rest
        strains = stretch / np.maximum(rest, SHORTEST_REST * np.where(shape.lengths > 0, shape.lengths, 1.0))
        if isinstance(shape, MeshShape):
            return self._modulus * edge_stresses(
                shape, positions, rest, scale, live, strains, self.bend / self._modulus
            )
        moduli: Floats | float = self._modulus
        if isinstance(shape, GridShape):
            moduli = np.where(np.diff(shape.edges)[:, 0] == 1, *self._weft_and_warp)
        tensions: Floats = moduli * scale * strains
        return tensions

    def _check(self, shape: Shape) -> None:
        if not shape.has_faces and not {"density", "stretch"} <= self._given:
            raise ValueError("on a Cloth with no faces, Fabric needs both density (kg/m) and stretch (N)")
