"""Holding particles still, or moving them on a set path."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import Floats, Ints, read_only
from . import selectors
from .base import Bound
from .checked import Shaped, StateOf, floats, stored
from .cloth_state import BoundState, ClothState
from .selectors import Selector


@dataclass(eq=False)
class PinsState(BoundState):
    selectors: tuple[Selector, ...] = stored((), tuple)
    indices: Ints = stored(lambda: read_only(np.zeros(0, np.int64)), Shaped(np.int64, (None,)))
    targets: Floats = stored(lambda: np.zeros((0, 3)), floats(None, 3))  # m
    forces: Floats = stored(lambda: np.zeros((0, 3)), floats(None, 3))  # N


class Pins(Bound):
    """Pins the particles that the selectors name; see `Cloth.select`."""

    run_state = StateOf(PinsState)

    def __init__(self, *selectors: Selector) -> None:
        self.run_state.selectors = _checked(selectors)

    @property
    def indices(self) -> Ints:
        """(k,) the pinned particles, in the order in which they were selected."""
        return self.run_state.indices

    @property
    def targets(self) -> Floats:
        """(k, 3) m, writable: where each pin is at the end of the next frame. It goes there in a straight line."""
        return self.run_state.targets

    @targets.setter
    def targets(self, targets: ArrayLike) -> None:
        self._on_cloth()
        self.run_state.targets[:] = checks.broadcast("targets", targets, self.run_state.targets.shape)

    @property
    def forces(self) -> Floats:
        """(k, 3) N: the cloth's pull on each pin, its own particle's weight included, over the last frame."""
        return read_only(self.run_state.forces.copy())

    @property
    def force(self) -> Floats:
        """(3,) N: the sum of `forces`."""
        total: Floats = self.run_state.forces.sum(axis=0)
        return total

    def add(self, *selectors: Selector) -> None:
        """Pin more particles where they are now."""
        wanted = _checked(selectors)
        if self.run_state.cloth is None:
            self.run_state.selectors += wanted
            return
        chosen = _resolve(self.run_state.cloth, wanted)
        new = chosen[~np.isin(chosen, self.run_state.indices)]
        self._hold(
            np.concatenate([self.run_state.indices, new]),
            np.concatenate([self.run_state.targets, self.run_state.cloth.positions[new]]),
            np.concatenate([self.run_state.forces, np.zeros((len(new), 3))]),
        )

    def release(self, *selectors: Selector) -> None:
        """Let go of the selected particles or, with no selector, of all."""
        chosen = _resolve(self._on_cloth(), _checked(selectors)) if selectors else self.run_state.indices
        kept = ~np.isin(self.run_state.indices, chosen)
        self._hold(self.run_state.indices[kept], self.run_state.targets[kept], self.run_state.forces[kept])

    def __repr__(self) -> str:
        return f"Pins({', '.join(map(selectors.describe, self.run_state.selectors))})"

    def _on_cloth(self) -> ClothState:
        if self.run_state.cloth is None:
            raise ValueError("these Pins hold nothing yet: put them on an entity with a Cloth")
        return self.run_state.cloth

    def _hold(self, indices: Ints, targets: Floats, forces: Floats) -> None:
        state, cloth = self.run_state, self._on_cloth()
        cloth.slip_from_grips(indices)
        cloth.pin(np.setdiff1d(state.indices, indices), False)
        cloth.pin(indices, True)
        state.indices, state.targets, state.forces = read_only(indices), np.ascontiguousarray(targets), forces

    def check_fit(self, cloth: ClothState | None) -> None:
        if cloth is not None and cloth is not self.run_state.cloth:
            _resolve(cloth, self.run_state.selectors)

    def needs_checking(self) -> bool:
        return False  # the frame looks at all targets at once

    def check_values(self) -> None:
        checks.tame("targets", self.targets)

    def on_attach(self) -> None:
        if (cloth := self.run_state.cloth) is not None:
            # Not `_resolve`: asked for inside a frame, a box may have emptied since it was checked.
            indices = _union([cloth.select(selector) for selector in self.run_state.selectors])
            self._hold(indices, cloth.positions[indices], np.zeros((len(indices), 3)))

    def on_place(self) -> None:
        self.targets[:] = self._on_cloth().positions[self.indices]

    def on_resume(self) -> None:
        if self.run_state.cloth is not None:
            self.run_state.cloth.resume_hold(self.indices, self.targets, self.run_state.forces)

    def on_detach(self) -> None:
        if self.run_state.cloth is not None:
            self.release()


def _checked(given: tuple[Selector, ...]) -> tuple[Selector, ...]:
    return tuple(map(selectors.checked, given))


def _union(parts: list[Ints]) -> Ints:
    return checks.distinct(np.concatenate([np.zeros(0, np.int64), *parts]))


def _resolve(cloth: ClothState, wanted: tuple[Selector, ...]) -> Ints:
    parts = [cloth.select(selector) for selector in wanted]
    for selector, part in zip(wanted, parts, strict=True):
        if not len(part):
            raise ValueError(f"Pins: the selector {selectors.describe(selector)} matches no particle")
    return _union(parts)
