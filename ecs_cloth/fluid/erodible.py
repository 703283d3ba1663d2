"""Ground that water can carve."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ecs_cloth import HeightfieldCollider, component
from ecs_cloth.ext import BoundState, Drawing, StateOf, checks, floats, stored
from ecs_cloth.ext.checks import Floats, read_only

from .components import NeedsPlugin


def _hardness(name: str, value: Any) -> float | Floats:
    given = checks.array(name, value)
    checks.positive(name, given.min(initial=1.0))
    return given if given.ndim else float(given)


@dataclass(eq=False)
class ErodibleState(BoundState):
    change: Floats | None = stored(None, floats(None, None), None)  # m

    @property
    def ground(self) -> HeightfieldCollider:
        if (ground := self.companion(HeightfieldCollider)) is None:
            raise ValueError("Erodible needs a HeightfieldCollider on its entity")
        return ground

    def areas(self) -> Floats:
        """(rows, columns) m² that each height stands for."""
        (rows, columns), (wide, deep) = self.ground.heights.shape, self.ground.size
        along_y, along_x = (np.r_[0.5, np.ones(count - 2), 0.5] / (count - 1) for count in (rows, columns))
        areas: Floats = np.outer(along_y * deep, along_x * wide)
        return areas


@component("erodible")
@dataclass(eq=False)
class Erodible(NeedsPlugin):
    """On a heightfield's entity. Water lifts `erodibility * (stress - critical_stress) / hardness` kg/(m² s) of it.

    The bed's stress is `roughness * density * speed²`, of the water next to it. The water's column "sediment" is in kg.
    """

    critical_stress: float = 0.5  # Pa
    erodibility: float = 1.0  # kg/(m² s Pa); far above any soil's, so that seconds stand for days
    hardness: Any = 1.0  # or one for each height
    depth: float = 1.0  # m, of the soil over bedrock
    density: float = 1600.0  # kg/m³, of the bed
    settling: float = 0.03  # m/s, in still water
    diffusion: float = 1e-5  # m²/s
    roughness: float = 0.005
    field_checks: ClassVar = {
        **dict.fromkeys(("critical_stress", "density"), checks.positive),
        **dict.fromkeys(("erodibility", "depth", "settling", "diffusion", "roughness"), checks.non_negative),
        "hardness": _hardness,
    }
    run_state = StateOf(ErodibleState)

    @property
    def change(self) -> Floats:
        """(rows, columns) m: what water has laid down, or, negative, cut away."""
        return read_only(
            np.zeros(self.run_state.ground.heights.shape)
            if self.run_state.change is None
            else self.run_state.change.copy()
        )

    def drawing(self) -> Drawing:
        """What plots and exports show of it."""
        return Drawing("ground", {"change": self.change})

    def check_values(self) -> None:
        super().check_values()
        shape = self.run_state.ground.heights.shape
        if np.shape(_hardness("hardness", self.hardness)) not in ((), shape):
            raise ValueError(
                f"hardness must be one number or have the heights' shape, {shape}, not {self.hardness.shape}"
            )
        if self.run_state.change is not None and self.run_state.change.shape != shape:
            raise ValueError("the heights have changed shape; add a new Erodible")
