"""Taking hold of cloth."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from .. import checks
from ..checks import Floats, Ints, read_only
from ..core.entities import Components, find
from ..core.stored import Stored, floats
from .colliders import Collider
from .motion import Movable

if TYPE_CHECKING:
    from .cloth import Cloth


class Held(NamedTuple):
    """Particles of one cloth that go where they are told."""

    cloth: Cloth
    indices: Ints  # (k,)
    targets: Floats  # (k, 3) m
    forces: Floats  # (k, 3) N


@dataclass(eq=False)
class Grip(Movable):
    """Takes hold of the free particles within `radius` of `target`, and carries them as `target` moves.

    It closes when the next frame starts, or as soon after as there is cloth in reach. On a collider's
    entity it moves with the collider.
    """

    target: Any  # (3,) m; reached at the end of the next frame
    radius: float = 0.03
    _checks: ClassVar = {"target": checks.vector, "radius": checks.positive}
    _stored: ClassVar = {
        "held": Stored("_held", tuple),
        "closing": Stored("_closing", bool),
        "start": Stored("_place", floats(3)),
        "turn": Stored("_turn", floats(3, 3)),
        "carrier_start": Stored("_carrier_was", floats(3), None),
    }
    _derived: ClassVar = ("_carrier",)

    def __post_init__(self) -> None:
        self._held: tuple[Held, ...] = ()
        self._closing = True
        self._place = read_only(self.target.copy())  # where the frame begins
        self._turn = read_only(np.eye(3))  # since then
        self._carrier: Collider | None = None
        self._carrier_was: Floats | None = None

    @property
    def holding(self) -> dict[int, Ints]:
        """The particles that it holds, by their cloth's entity. Empty if it holds none."""
        return {held.cloth._entity: held.indices for held in self._held}

    @property
    def force(self) -> Floats:
        """(3,) N: the cloth's pull on it, averaged over the last frame."""
        return sum((held.forces.sum(axis=0) for held in self._held), np.zeros(3))

    def hold(self) -> None:
        """Let go of anything held, and close again where `target` is now."""
        self.release()
        self._closing, self._place = True, read_only(self.target.copy())

    def release(self) -> None:
        """Let go. The cloth keeps the velocity that it had."""
        for held in self._held:
            self._let_go(held.cloth, held.indices)
        self._closing = False

    def _let_go(self, cloth: Cloth, indices: Ints) -> None:
        remaining = []
        for held in self._held:
            if held.cloth is cloth:
                kept = ~np.isin(held.indices, indices)
                cloth._unpin(held.indices[~kept])
                held = Held(cloth, read_only(held.indices[kept]), held.targets[kept], held.forces[kept])
            if len(held.indices):
                remaining.append(held)
            else:
                cloth._grips = tuple(grip for grip in cloth._grips if grip is not self)
        self._held = tuple(remaining)

    def _close_on(self, cloths: list[Cloth]) -> None:
        for cloth in cloths:
            p, near = cloth._stores.p, np.linalg.norm(cloth.positions - self._place, axis=1) <= self.radius
            if len(indices := np.flatnonzero(near & cloth._shape.keep & ~p.pinned[cloth._rows])):
                p.pinned[cloth._rows.start + indices] = True
                cloth._grips += (self,)
                cloth._stores.known.clear()
                self._held += (
                    Held(cloth, read_only(indices), cloth.positions[indices].copy("C"), np.zeros((len(indices), 3))),
                )
        self._closing = not self._held

    def _aim(self) -> None:
        """Set the particles' targets for this frame."""
        if (carrier := self._carrier) is not None:
            was = carrier._pivot() if self._carrier_was is None else self._carrier_was
            self._move(carrier._pivot() + carrier._turn @ (self.target - was), carrier._turn)
            self._carrier_was = read_only(carrier._pivot().copy())
        for held in self._held:
            held.targets[:] = self.target + (held.targets - self._place) @ self._turn.T
        self._start_here()

    def _pivot(self) -> Floats:
        pivot: Floats = self.target
        return pivot

    def _move(self, pivot: Floats, turn: Floats) -> None:
        self.target[:], self._turn = pivot, read_only(turn @ self._turn)

    def _start_here(self) -> None:
        self._place, self._turn = read_only(self.target.copy()), read_only(np.eye(3))

    def _meet(self, companions: Components) -> None:
        if (carrier := find(companions, Collider)) is not self._carrier:
            self._carrier = carrier
            self._carrier_was = None if carrier is None else read_only(carrier._pivot().copy())

    def _resume(self, cloth: Cloth | None) -> None:
        for held in self._held:
            held.cloth._resume_hold(held.indices, held.targets, held.forces)
            held.cloth._grips += (self,)

    def _validate(self) -> None:
        checks.tame("target", self.target)

    def _detach(self) -> None:
        super()._detach()
        self.hold()
