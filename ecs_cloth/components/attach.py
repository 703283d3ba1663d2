"""Clamping chosen particles in a jaw, or binding them to a collider."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from .. import checks
from ..checks import Floats, Ints, read_only
from ..core.registry import Entity
from ..geometry import binding
from . import selectors
from .bodies import RigidBody
from .checked import Shaped, StateOf, check_form, floats, stored
from .cloth import Cloth
from .cloth_state import ClothState
from .colliders import Collider
from .grip import GripState, Held, Holder
from .motion import Motion


@dataclass(eq=False)
class AttachState(GripState):
    pivot: Floats | None = stored(None, floats(3), None)  # m; until it closes or is moved, its particles' middle
    # On a collider with triangles: for each particle, in ascending order, its triangle's nodes and its place there.
    bound: Ints | None = stored(None, Shaped(np.int64, (4, None)), None)
    places: Floats | None = stored(None, floats(None, 3), None)


@dataclass(eq=False)
class Attach(Holder):
    """Holds some `particles` of a `cloth`, from where they are when the next frame starts.

    On an entity of its own it is a jaw, which carries them as its `Motion` moves on from there. On a collider's
    entity, or with `to`, it binds them to the surface, moving or deforming.
    """

    cloth: Entity  # with a Cloth
    particles: selectors.Selector
    _: KW_ONLY
    to: Entity | None = None  # with a Collider, if that is not on its own entity; so one body can wear several cloths
    max_strain: float | None = (
        None  # of the edges between its particles, which then slide on a skin that stretches more
    )
    field_checks: ClassVar = {
        "max_strain": checks.optional(checks.non_negative),
        "cloth": checks.count,
        "particles": lambda _, value: selectors.checked(value),
        "to": checks.optional(checks.count),
    }
    run_state = StateOf(AttachState)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.field_checks and self.run_state.storage is not None:
            raise ValueError(f"{name} cannot change once an Attach is in a world; add a new one")
        super().__setattr__(name, value)

    def aim_held_particles(self, cloths: Sequence[ClothState]) -> None:
        state = self.run_state
        if self.to is not None:
            self._carried_by(self._target())
        if state.closing and (cloth := self._cloth()) is not None:
            if state.pivot is None:
                state.pivot = state.start = self.get_pivot()
            state.close_on(cloth, self._free(cloth))
            self._bind()
        before, moved = [held.targets.mean(axis=0) for held in state.held], state.moved
        super().aim_held_particles(cloths)
        if state.bound is not None and state.places is not None and state.carrier is not None and state.held:
            (held,), nodes = state.held, state.carrier.get_nodes()
            if state.bound[1:].max() >= len(nodes):
                raise ValueError(f"{state.label}: its collider has lost the points that its Attach is bound to")
            own = np.searchsorted(state.bound[0], held.indices)
            held.targets[:] = binding.positions_of(nodes[state.bound[1:, own]], state.places[own])
            if self.max_strain is not None:
                self._limit_strain(held, self.max_strain)
            state.moved = read_only(moved + held.targets.mean(axis=0) - before[0])

    @staticmethod
    def _limit_strain(held: Held, most: float) -> None:
        places = np.full(len(held.cloth.positions), -1)
        places[held.indices] = np.arange(len(held.indices))
        pairs = places[held.cloth.all_edges]
        within = (pairs >= 0).all(axis=1) & held.cloth.live
        binding.limit_lengths(held.targets, pairs[within], held.cloth.rest_lengths[within] * (1 + most))

    def _bind(self) -> None:
        """To the collider as the last frame left it."""
        state = self.run_state
        if (carrier := state.carrier) is None or not state.held:
            return
        nodes = carrier.get_nodes() if carrier.run_state.last_nodes is None else carrier.run_state.last_nodes
        if (skeleton := carrier.get_skeleton()) is None or not len(skeleton.triangles):
            state.carrier_start = read_only(nodes.mean(axis=0))
            return
        order = np.argsort((held := state.held[0]).indices)
        corners, places = binding.bind(held.targets[order], nodes, skeleton.triangles)
        state.bound, state.places = read_only(np.vstack([held.indices[order], corners])), read_only(places)

    def _cloth(self) -> ClothState | None:
        cloths = () if self.run_state.storage is None else self.run_state.storage.cloths
        return next((cloth for cloth in cloths if cloth.entity == self.cloth), None)

    def _free(self, cloth: ClothState) -> Ints:
        if not len(chosen := cloth.select(self.particles)):
            raise ValueError("Attach: particles matches no particle")
        if cloth.home is not None and len(taken := chosen[cloth.stores.p.pinned[cloth.rows][chosen]]):
            raise ValueError(f"Attach: particle {taken[0]} of {cloth.label} is pinned or held already")
        return chosen

    def get_pivot(self) -> Floats:
        if self.run_state.pivot is not None:
            return self.run_state.pivot
        cloth = self._cloth()
        return np.zeros(3) if cloth is None else read_only(cloth.positions[cloth.select(self.particles)].mean(axis=0))

    def move_about(self, pivot: Floats, turn: Floats) -> None:
        if self.run_state.pivot is None:
            self.start_sweep()
        self.run_state.pivot, self.run_state.turn = read_only(pivot.copy()), read_only(turn @ self.run_state.turn)

    def check_references(self, cloth_of: Callable[[int], Cloth | None]) -> None:
        if self.run_state.storage is None:
            if (cloth := cloth_of(self.cloth)) is None:
                raise ValueError(f"Attach: cloth is entity {self.cloth}, which has no Cloth")
            self._free(cloth.run_state)

    def _check_carrier(self) -> None:
        state = self.run_state
        carrier = state.carrier if self.to is None else self._target()
        if self.to is not None:
            if any(isinstance(part, Motion | Collider) for part in state.companions.values()):
                raise ValueError(
                    "an Attach with `to` moves with that collider, so its entity cannot have one or a Motion"
                )
            if state.closing and carrier is None:
                raise ValueError(f"Attach: to is entity {self.to}, which has no collider")
            if carrier is not None and carrier.run_state.companion(RigidBody) is not None:
                raise ValueError(f"Attach: to is entity {self.to}, which is a RigidBody")
        if state.closing and self.max_strain is not None and carrier is None:
            raise ValueError("Attach: max_strain is for one that is bound to a collider; a jaw never stretches")

    def check_values(self) -> None:
        self._check_carrier()
        if not self.run_state.closing or (cloth := self._cloth()) is None:
            return
        chosen, storage = self._free(cloth), self.run_state.storage
        assert storage is not None
        for other in storage.components(Attach):
            if other is not self and other.run_state.closing and other.cloth == self.cloth:
                for shared in np.intersect1d(chosen, cloth.select(other.particles))[:1]:
                    raise ValueError(f"Attach: particle {shared} is among those of {other.run_state.label} too")

    def on_companions(self) -> None:
        if self.to is None:
            self._carried_by(self.run_state.companion(Collider))

    def _carried_by(self, collider: Collider | None) -> None:
        if collider is not self.run_state.carrier:
            self.run_state.follow(collider)
            self.run_state.bound = self.run_state.places = None
            self._bind()

    def _target(self) -> Collider | None:
        colliders = () if self.run_state.storage is None else self.run_state.storage.components(Collider)
        return next((collider for collider in colliders if collider.run_state.entity == self.to), None)

    def on_resume(self) -> None:
        super().on_resume()
        if self.to is not None:  # one that is new is bound to in the next frame
            self.run_state.carrier = None if (target := self._target()) is None or target.run_state.is_new else target
        if (bound := self.run_state.bound) is not None:
            check_form("places", self.run_state.places, floats(bound.shape[1], 3))

    def on_detach(self) -> None:
        self.release()
        state = self.run_state
        state.closing, state.pivot, state.bound, state.places = True, None, None, None
