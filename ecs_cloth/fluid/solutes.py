"""What dissolves in water, and what water soaks through."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from ecs_cloth import Collider, Style
from ecs_cloth.ext import BoundState, StateOf, checks, register_newcomer, stored
from ecs_cloth.ext.checks import Floats

from .components import NeedsPlugin, Region

COLUMN = "concentration"  # of the store "water"


def check_concentrations(name: str, value: Any) -> Any:
    given = checks.array(name, value)
    checks.non_negative(name, given.min(initial=0.0))
    if given.ndim > 1:
        raise ValueError(f"{name} must be one number, or one for each particle, but has shape {given.shape}")
    return given if given.ndim else float(given)


@dataclass(eq=False)
class SoluteState(BoundState):
    entered: float = stored(0.0, float)  # kg, in water that was poured
    left: float = stored(0.0, float)  # kg, in water that was drained


@dataclass(eq=False)
class Solute(NeedsPlugin):
    """The `Fluid` on its entity carries `concentrations`, which diffuse into every fluid that has a `Solute` too.

    They start at `concentration`, as does water that is poured. The viscosity is the fluid's times `exp(-thinning c)`.
    """

    diffusivity: float  # m²/s
    concentration: Any = 0.0  # kg/m³; or one for each particle, and then poured water is clean
    _: KW_ONLY
    thinning: float = 0.0  # m³/kg
    color: Any = "crimson"
    strength: float | None = None  # m²/kg: light falls as `exp(-strength c distance)`; by default 1 / the spacing
    field_checks: ClassVar = {
        "diffusivity": checks.non_negative,
        "concentration": check_concentrations,
        "thinning": checks.number,
        "color": Style.field_checks["color"],
        "strength": checks.optional(checks.non_negative),
    }
    run_state = StateOf(SoluteState)

    @property
    def fresh(self) -> float:
        """The concentration of water that is poured, in kg/m³."""
        return 0.0 if np.ndim(self.concentration) else float(self.concentration)

    def look(self, spacing: float) -> Floats:
        """(4,) its colour in sRGB, and its strength."""
        from matplotlib.colors import to_rgb

        return np.array([*to_rgb(self.color or "crimson"), 1 / spacing if self.strength is None else self.strength])

    def amend(self, components: dict[type, Any]) -> None:
        for fluid in (own for own in components.values() if hasattr(type(own), "concentrations")):
            joins = self.run_state.storage is None or fluid.run_state.storage is None
            if joins and np.shape(self.concentration) not in ((), (count := len(fluid.positions),)):
                raise ValueError(f"concentration has {len(self.concentration):,} values, for {count:,} particles")

    def check_values(self) -> None:
        super().check_values()
        if (fluid := self._fluid()) is None or fluid.run_state.body is not None:
            raise ValueError("a Solute needs a liquid Fluid on its entity")
        check_concentrations("concentrations", fluid.concentrations)

    def on_attach(self) -> None:
        if (fluid := self._fluid()) is not None and fluid.run_state.has_rows:
            self.fill(fluid.run_state)

    def on_detach(self) -> None:
        if (fluid := self._fluid()) is not None and fluid.run_state.has_rows:
            fluid.concentrations[:] = 0.0

    def fill(self, fluid: Any) -> None:
        """Give a fluid's `run_state` its first concentrations."""
        fluid.store.add_column(COLUMN)[fluid.rows] = self.concentration

    def _fluid(self) -> Any:
        return next((own for own in self.run_state.companions.values() if hasattr(type(own), "concentrations")), None)


@dataclass(eq=False)
class SolubleState(BoundState):
    dissolved: float = stored(0.0, float)  # kg
    shown: float = stored(1.0, float)  # the share of its mass that its size stands for


@dataclass(eq=False)
class Soluble(NeedsPlugin):
    """The collider on its entity loses `rate (saturation - c)` kg/(m² s) to water that has a `Solute`.

    It shrinks in proportion, and when its `mass` is gone so is the collider. A plane, a tank or a heightfield stays.
    """

    mass: float  # kg, at first
    saturation: float  # kg/m³
    rate: float = 1e-3  # m/s
    field_checks: ClassVar = {**dict.fromkeys(("mass", "saturation"), checks.positive), "rate": checks.non_negative}
    run_state = StateOf(SolubleState)

    @property
    def left(self) -> float:
        """In kg."""
        return max(self.mass - self.run_state.dissolved, 0.0)

    def check_values(self) -> None:
        super().check_values()
        storage = self.run_state.storage
        if self.left and self.run_state.companion(Collider) is None:
            raise ValueError("Soluble needs a collider on its entity")
        if storage is not None and not storage.components(Solute):
            raise ValueError("Soluble needs water to dissolve in: put a Solute on a Fluid's entity")


@dataclass(eq=False)
class Porous(Region):
    """A box of sand or sponge, whose grains take no room. In it water is slowed by `viscosity / permeability`."""

    permeability: float  # m²
    field_checks: ClassVar = {**Region.field_checks, "permeability": checks.positive}


for _kind in (Solute, Soluble, Porous):
    register_newcomer(_kind.__name__.lower(), _kind)
