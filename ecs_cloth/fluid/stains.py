"""A solute in absorbent cloth."""

import math

import numpy as np

from ecs_cloth import Cloth, World
from ecs_cloth.ext.checks import Floats, Ints
from ecs_cloth.ext.simd import by_axis

from .components import Absorbent
from .fluid import Fluid
from .kernels.mixing import exchange
from .solutes import COLUMN, Solute
from .store import water_store

DEPTH = 2.0  # spacings of its water, as which cloth that is full is tinted


class Stain:
    """That of one cloth, in one frame. It is in the particle column "solute", in kg, or in the loose water."""

    def __init__(self, world: World, cloth: Cloth, towel: Absorbent, fluids: dict[int, Fluid]) -> None:
        self._world, self._cloth, self._towel, self._fluids = world, cloth, towel, fluids
        self._solutes = dict(world.get_component(Solute))
        has_any = self._solutes or "solute" in world.particles
        self.dye: Floats = world.particles.add_column("solute")[cloth.rows] if has_any else np.zeros(0)

    def take(self, rows: Ints) -> None:
        """That of some particles of water, which are to be removed."""
        if self._solutes:
            volume = next(iter(self._fluids.values())).spacing ** 3
            self._towel.run_state.solute += float(water_store(self._world)[COLUMN][rows].sum()) * volume

    def soak_in(self, gains: Floats) -> None:
        """With these kg of the loose water, before that is lessened by them."""
        if len(self.dye):
            self.dye += gains * (self._give(gains.sum()) / gains.sum())

    def run_out(self, over: Floats, held: Floats) -> None:
        """With these kg, out of those `held`."""
        if len(self.dye):
            lost = self.dye * np.divide(over, held, out=np.zeros(len(held)), where=over > 0)
            self.dye -= lost
            self._towel.run_state.solute += float(lost.sum())

    def drip(self, fluid: Fluid) -> float:
        """The concentration of a drop, before the loose water is lessened by it."""
        return self._give(fluid.particle_mass) / fluid.spacing**3 if fluid.run_state.entity in self._solutes else 0.0

    def rinse(self, rows: Ints, corners: Ints, held: Floats, dt: float) -> None:
        """Between the water's `rows` (k,) and the `corners` (k, 3) that each touches."""
        if not (self._solutes and len(rows)):
            return
        store, fluid = water_store(self._world), self._fluids[next(iter(self._solutes))]
        mixes = np.isin(store.owner[rows], list(self._solutes))
        pairs = np.stack(np.divmod(np.unique(rows[mixes, None] * len(held) + corners[mixes]), len(held)), axis=1)
        shares = -math.expm1(-self._towel.rate * dt) / np.bincount(pairs[:, 1], minlength=len(held))[pairs[:, 1]]
        state, wet = self._towel.run_state, np.bincount(pairs[:, 1], minlength=len(held)) > 0
        if loose := (state.taken + state.gathered) * bool(held[wet].sum()):  # that water is rinsed through the cloth
            swapped = -math.expm1(-self._towel.rate * dt) * min(loose, held[wet].sum()) * wet * held / held[wet].sum()
            given = self._give(swapped.sum())
            self.run_out(swapped, held)
            self.dye += swapped * (given / swapped.sum().clip(1e-300))
        exchange(pairs, shares, fluid.spacing**3, by_axis(store, COLUMN), held / fluid.density, self.dye)

    def show(self, room: Floats) -> None:
        """Set the particle column "tint", by which pictures multiply its colour; and record what it holds."""
        if len(self.dye):
            self._world.record("solute", self.dye.sum() + self._towel.run_state.solute, self._cloth.run_state.entity)
        for entity, solute in list(self._solutes.items())[:1]:
            fluid = self._fluids[entity]
            *colour, strength = solute.look(fluid.spacing)
            full = np.divide(self.dye * fluid.density, room, out=np.zeros(len(room)), where=room > 0)  # kg/m³
            share = -np.expm1(-strength * DEPTH * fluid.spacing * full)
            tints = self._world.particles.add_column("tint", np.float32, (1, 1, 1))
            tints[self._cloth.rows] = 1 + np.outer(share, np.subtract(colour, 1))

    def _give(self, water: float) -> float:
        state = self._towel.run_state
        amount = state.solute * min(water / (state.taken + state.gathered), 1.0)
        state.solute -= amount
        return float(amount)
