"""Real cloth, in SI units."""

import difflib
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from .. import checks
from ..checks import Floats
from ..geometry.shape import Shape
from .checked import RunState, StateOf, stored
from .materials import Material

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


@dataclass(eq=False)
class FabricState(RunState):
    given: frozenset[str] = stored(frozenset(), frozenset)  # the fields that are not cotton's by default


@dataclass(init=False)
class Fabric(Material):
    """Real cloth, in SI units. What is left out is as for cotton.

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
    field_checks: ClassVar = {
        **dict.fromkeys(_FIELDS, checks.non_negative),
        "density": checks.positive,
        "stretch": _stretch,
    }
    run_state = StateOf(FabricState)
    scene_forms: ClassVar = {"preset": ("preset", 1)}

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
        self.run_state.given = frozenset(name for name, value in zip(_FIELDS, given, strict=True) if value is not None)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name in _FIELDS:
            self.run_state.given = self.run_state.given | {name}

    @classmethod
    def preset(cls, name: str, **changes: Any) -> Self:
        """Cotton, silk, denim, knit, leather or latex, with any fields changed."""
        if (key := checks.text("preset", name).strip().lower()) not in PRESETS:
            hint = "".join(f"did you mean {close!r}? " for close in difflib.get_close_matches(key, PRESETS, n=1))
            raise ValueError(f"unknown preset {name!r}; {hint}the presets are {', '.join(PRESETS)}")
        fabric = cls(**{**PRESETS[key], **changes})
        fabric.run_state.given = frozenset(changes)
        return fabric

    def particle_masses(self, shape: Shape) -> Floats:
        return self.density * shape.balanced_shares

    def check_shape(self, shape: Shape) -> None:
        if not shape.has_faces and not {"density", "stretch"} <= self.run_state.given:
            raise ValueError("on a Cloth with no faces, Fabric needs both density (kg/m) and stretch (N)")
