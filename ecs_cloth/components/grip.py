"""Taking hold of cloth."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from .. import checks
from ..checks import Floats, Ints, read_only
from .checked import StateOf, floats, stored
from .cloth import Cloth
from .cloth_state import ClothState
from .colliders import Collider
from .motion import NO_TURN, Movable, MovableState


class Held(NamedTuple):
    """Particles of one cloth that go where they are told."""

    cloth: Cloth
    indices: Ints  # (k,)
    targets: Floats  # (k, 3) m
    forces: Floats  # (k, 3) N


@dataclass(eq=False)
class GripState(MovableState):
    held: tuple[Held, ...] = stored((), tuple)
    closing: bool = stored(True, bool)
    start: Floats = stored(lambda: np.zeros(3), floats(3))  # m, where the frame begins
    turn: Floats = stored(NO_TURN, floats(3, 3))  # since then
    carrier: Collider | None = None
    carrier_start: Floats | None = stored(None, floats(3), None)  # m, that collider's pivot

    def close_on(self, cloth: ClothState, radius: float) -> None:
        near = np.linalg.norm(cloth.positions - self.start, axis=1) <= radius
        if len(indices := np.flatnonzero(near & cloth.shape.keep & ~cloth.stores.p.pinned[cloth.rows])):
            cloth.pin(indices, True)
            cloth.grips += (self,)
            targets = cloth.positions[indices].copy("C")
            self.held += (Held(cloth.owner, read_only(indices), targets, np.zeros_like(targets)),)
            self.closing = False

    def let_go(self, cloth: ClothState, indices: Ints) -> None:
        remaining = []
        for held in self.held:
            if held.cloth.run_state is cloth:
                kept = ~np.isin(held.indices, indices)
                cloth.pin(held.indices[~kept], False)
                held = Held(held.cloth, read_only(held.indices[kept]), held.targets[kept], held.forces[kept])
            if len(held.indices):
                remaining.append(held)
            else:
                cloth.grips = tuple(grip for grip in cloth.grips if grip is not self)
        self.held = tuple(remaining)


@dataclass(eq=False)
class Grip(Movable):
    """Takes hold of the free particles within `radius` of `target`, and carries them as `target` moves.

    It closes when the next frame starts, or as soon after as there is cloth in reach. On a collider's
    entity it moves with the collider.
    """

    target: Any  # (3,) m; reached at the end of the next frame
    radius: float = 0.03
    field_checks: ClassVar = {"target": checks.vector, "radius": checks.positive}
    run_state = StateOf(GripState)

    def __post_init__(self) -> None:
        self.start_sweep()

    @property
    def holding(self) -> dict[int, Ints]:
        """The particles that it holds, by their cloth's entity. Empty if it holds none."""
        return {held.cloth.run_state.entity: held.indices for held in self.run_state.held}

    @property
    def force(self) -> Floats:
        """(3,) N: the cloth's pull on it, averaged over the last frame."""
        return sum((held.forces.sum(axis=0) for held in self.run_state.held), np.zeros(3))

    def hold(self) -> None:
        """Let go of anything held, and close again where `target` is now."""
        self.release()
        self.run_state.closing, self.run_state.start = True, read_only(self.target.copy())

    def release(self) -> None:
        """Let go. The cloth keeps the velocity that it had."""
        for held in self.run_state.held:
            self.run_state.let_go(held.cloth.run_state, held.indices)
        self.run_state.closing = False

    def get_pivot(self) -> Floats:
        pivot: Floats = self.target
        return pivot

    def move_about(self, pivot: Floats, turn: Floats) -> None:
        self.target[:], self.run_state.turn = pivot, read_only(turn @ self.run_state.turn)

    def start_sweep(self) -> None:
        self.run_state.start, self.run_state.turn = read_only(self.target.copy()), NO_TURN

    def check_values(self) -> None:
        checks.tame("target", self.target)

    def on_companions(self) -> None:
        state = self.run_state
        if (carrier := state.companion(Collider)) is not state.carrier:
            state.carrier = carrier
            state.carrier_start = None if carrier is None else read_only(carrier.get_pivot().copy())

    def on_resume(self) -> None:
        for held in self.run_state.held:
            held.cloth.run_state.resume_hold(held.indices, held.targets, held.forces)
            held.cloth.run_state.grips += (self.run_state,)

    def on_detach(self) -> None:
        self.hold()
