"""Holding part of a solid."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ecs_cloth.ext import ClothState, GripState, Holder, StateOf, arrays, checks, register_newcomer, stored
from ecs_cloth.ext.checks import Floats, Ints, read_only

from .solid import Solid, SolidState

SLACK = 1e-9  # m, so that a particle on a side of the box is in it


@dataclass(eq=False)
class ClampState(GripState):
    tried: tuple[int, ...] = stored((), tuple)  # the entities on which it has closed


@dataclass(eq=False)
class Clamp(Holder):
    """Holds the particles that are in a box as their first frame starts: its entity's, or else those of every solid.

    It carries them along with a `Motion`, or with a collider on its entity.
    """

    lower: Any  # (3,) m
    upper: Any
    field_checks: ClassVar = dict.fromkeys(("lower", "upper"), checks.vector)
    run_state = StateOf(ClampState)

    def __post_init__(self) -> None:
        self.check_values()

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.field_checks and not self.run_state.closing:
            raise ValueError(f"{name} cannot change once a Clamp has closed; add a new one, or move it by a Motion")
        super().__setattr__(name, value)
        if name in self.field_checks and hasattr(self, "upper"):
            self.start_sweep()

    def get_pivot(self) -> Floats:
        return np.asarray((self.lower + self.upper) / 2)

    def move_about(self, pivot: Floats, turn: Floats) -> None:
        shift = pivot - self.get_pivot()
        self.lower[:], self.upper[:] = self.lower + shift, self.upper + shift
        self.run_state.turn = read_only(turn @ self.run_state.turn)

    def aim_held_particles(self, cloths: Sequence[ClothState]) -> None:
        state = self.run_state
        for cloth in self._untried() if state.closing or state.held else ():
            state.tried += (cloth.entity,)
            state.close_on(cloth, self._within(cloth, state.start - self.get_pivot()))
        super().aim_held_particles(cloths)

    def check_values(self) -> None:
        state = self.run_state
        if not (checks.vector("lower", self.lower) <= checks.vector("upper", self.upper)).all():
            raise ValueError(f"upper must not be below lower on any axis, but they are {self.upper} and {self.lower}")
        if state.storage is not None and state.closing:
            if not (solids := self._untried()):
                raise ValueError("its Clamp has no solid to hold; a Fluid becomes one with an Elastic on its entity")
            if not any(len(self._within(cloth, state.start - self.get_pivot())) for cloth in solids):
                raise ValueError(f"its Clamp, from {self.lower} to {self.upper}, has no free particle in it")

    def on_attach(self) -> None:
        self.start_sweep()

    def on_detach(self) -> None:
        self.release()
        self.run_state.closing, self.run_state.tried = True, ()

    def _untried(self) -> list[ClothState]:
        state = self.run_state
        assert state.storage is not None
        cloths = [state.cloth] if state.cloth else [solid.run_state for solid in state.storage.components(Solid)]
        return [cloth for cloth in cloths if cloth.entity not in state.tried]

    def _within(self, cloth: ClothState, shift: Floats) -> Ints:
        points = cloth.positions - shift
        inside = ((points >= self.lower - SLACK) & (points <= self.upper + SLACK)).all(axis=1)
        bulk = cloth.bulk() if isinstance(cloth, SolidState) else cloth.shape.keep
        return np.flatnonzero(inside & bulk & ~arrays(cloth.owner).pinned)


register_newcomer("clamp", Clamp)
