"""Taking hold of cloth."""

from collections.abc import Sequence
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
    """A `Holder`'s `run_state`: what it has `held`, and whether it is `closing`. `close_on` takes hold."""

    held: tuple[Held, ...] = stored((), tuple)
    closing: bool = stored(True, bool)
    start: Floats = stored(lambda: np.zeros(3), floats(3))  # m, where the frame begins
    turn: Floats = stored(NO_TURN, floats(3, 3))  # since then
    carrier: Collider | None = None
    carrier_start: Floats | None = stored(None, floats(3), None)  # m, that collider's pivot
    moved: Floats = stored(read_only(np.zeros(3)), floats(3), optional=True)  # m, since it closed

    def follow(self, carrier: Collider | None) -> None:
        self.carrier, self.carrier_start = carrier, None if carrier is None else read_only(carrier.get_pivot().copy())

    def close_on(self, cloth: ClothState, indices: Ints) -> None:
        if len(indices):
            cloth.pin(indices, True)
            cloth.grips += (self,)
            targets = cloth.positions[indices].copy("C")
            self.held += (Held(cloth.owner, read_only(indices), targets, np.zeros_like(targets)),)
            self.closing, self.moved = False, read_only(np.zeros(3))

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


class Holder(Movable):
    """A grip, a jaw or a clamp. On a collider's entity it moves with the collider."""

    run_state = StateOf(GripState)

    @property
    def holding(self) -> dict[int, Ints]:
        """The particles that it holds, by their cloth's entity. Empty if it holds none."""
        return {held.cloth.run_state.entity: held.indices for held in self.run_state.held}

    @property
    def force(self) -> Floats:
        """(3,) N: the cloth's pull on it, averaged over the last frame."""
        return sum((held.forces.sum(axis=0) for held in self.run_state.held), np.zeros(3))

    def release(self) -> None:
        """Let go. The cloth keeps the velocity that it had."""
        for held in self.run_state.held:
            self.run_state.let_go(held.cloth.run_state, held.indices)
        self.run_state.closing = False

    def aim_held_particles(self, cloths: Sequence[ClothState]) -> None:
        """As a frame begins: set its particles' targets. A subclass first closes on any of the `cloths`."""
        state = self.run_state
        if (carrier := state.carrier) is not None:
            pivot, turn = carrier.get_pivot(), carrier.run_state.turn
            offset = self.get_pivot() - (pivot if state.carrier_start is None else state.carrier_start)
            self.move_about(pivot + turn @ offset, turn)
            state.carrier_start = read_only(pivot.copy())
        for held in state.held:
            held.targets[:] = self.get_pivot() + (held.targets - state.start) @ state.turn.T
        state.moved = read_only(state.moved + (self.get_pivot() - state.start) * bool(state.held))
        self.start_sweep()

    def start_sweep(self) -> None:
        self.run_state.start, self.run_state.turn = read_only(self.get_pivot().copy()), NO_TURN

    def on_companions(self) -> None:
        if (carrier := self.run_state.companion(Collider)) is not self.run_state.carrier:
            self.run_state.follow(carrier)

    def on_collider_placed(self) -> None:
        """What it holds would be flung there."""
        if self.run_state.held:
            self.release()

    def on_resume(self) -> None:
        for held in self.run_state.held:
            held.cloth.run_state.resume_hold(held.indices, held.targets, held.forces)
            held.cloth.run_state.grips += (self.run_state,)


@dataclass(eq=False)
class Grip(Holder):
    """Takes hold of the free particles within `radius` of `target`, and carries them as `target` moves.

    It closes when the next frame starts, or as soon after as there is cloth in reach. On a collider's
    entity it moves with the collider.
    """

    target: Any  # (3,) m; reached at the end of the next frame
    radius: float = 0.03
    field_checks: ClassVar = {"target": checks.vector, "radius": checks.positive}

    def __post_init__(self) -> None:
        self.start_sweep()

    def hold(self) -> None:
        """Let go of anything held, and close again where `target` is now."""
        self.release()
        self.run_state.closing, self.run_state.start = True, read_only(self.target.copy())

    def aim_held_particles(self, cloths: Sequence[ClothState]) -> None:
        for cloth in cloths if self.run_state.closing else ():
            near = np.linalg.norm(cloth.positions - self.run_state.start, axis=1) <= self.radius
            self.run_state.close_on(cloth, np.flatnonzero(near & cloth.shape.keep & ~cloth.stores.p.pinned[cloth.rows]))
        super().aim_held_particles(cloths)

    def get_pivot(self) -> Floats:
        pivot: Floats = self.target
        return pivot

    def move_about(self, pivot: Floats, turn: Floats) -> None:
        self.target[:], self.run_state.turn = pivot, read_only(turn @ self.run_state.turn)

    def check_values(self) -> None:
        checks.tame("target", self.target)

    def on_detach(self) -> None:
        self.hold()
