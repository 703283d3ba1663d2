"""Holding particles still, or moving them on a set path."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import Floats, Ints, read_only
from ..core.stored import Shaped, Stored, floats
from . import selectors
from .base import Bound
from .selectors import Selector

if TYPE_CHECKING:
    from .cloth import Cloth
    from .tables import Tables


class Pins(Bound):
    """Pins the particles that the selectors name; see `Cloth.select`."""

    _indices: Ints
    _stored: ClassVar = {
        "selectors": Stored("_selectors", tuple),
        "indices": Stored("_indices", Shaped(np.int64, (None,))),
        "targets": Stored("_targets", floats(None, 3)),
        "forces": Stored("_forces", floats(None, 3)),
    }
    _derived: ClassVar = ("_cloth",)

    def __init__(self, *selectors: Selector) -> None:
        self._selectors = _checked(selectors)
        self._cloth: Cloth | None = None
        self._hold(np.zeros(0, np.int64), np.zeros((0, 3)), np.zeros((0, 3)))

    @property
    def indices(self) -> Ints:
        """(k,) the pinned particles, in the order in which they were selected."""
        return self._indices

    @property
    def targets(self) -> Floats:
        """(k, 3) m, writable: where each pin is at the end of the next frame. It goes there in a straight line."""
        return self._targets

    @targets.setter
    def targets(self, targets: ArrayLike) -> None:
        self._on_cloth()
        self._targets[:] = checks.broadcast("targets", targets, self._targets.shape)

    @property
    def forces(self) -> Floats:
        """(k, 3) N: the cloth's pull on each pin, its own particle's weight included, over the last frame."""
        return read_only(self._forces.copy())

    @property
    def force(self) -> Floats:
        """(3,) N: the sum of `forces`."""
        total: Floats = self._forces.sum(axis=0)
        return total

    def add(self, *selectors: Selector) -> None:
        """Pin more particles where they are now."""
        wanted = _checked(selectors)
        if self._cloth is None:
            self._selectors += wanted
            return
        chosen = _resolve(self._cloth, wanted)
        new = chosen[~np.isin(chosen, self._indices)]
        self._hold(
            np.concatenate([self._indices, new]),
            np.concatenate([self._targets, self._cloth.positions[new]]),
            np.concatenate([self._forces, np.zeros((len(new), 3))]),
        )

    def release(self, *selectors: Selector) -> None:
        """Let go of the selected particles or, with no selector, of all."""
        chosen = _resolve(self._on_cloth(), _checked(selectors)) if selectors else self._indices
        kept = ~np.isin(self._indices, chosen)
        self._hold(self._indices[kept], self._targets[kept], self._forces[kept])

    def __repr__(self) -> str:
        return f"Pins({', '.join(map(selectors.describe, self._selectors))})"

    def _on_cloth(self) -> Cloth:
        if self._cloth is None:
            raise ValueError("these Pins hold nothing yet: put them on an entity with a Cloth")
        return self._cloth

    def _hold(self, indices: Ints, targets: Floats, forces: Floats) -> None:
        if (cloth := self._cloth) is not None:
            cloth._slip_from_grips(indices)
            cloth._unpin(np.setdiff1d(self._indices, indices))
            cloth._stores.p.pinned[cloth.rows.start + indices] = True
        self._indices, self._targets, self._forces = read_only(indices), np.ascontiguousarray(targets), forces

    def _check(self, cloth: Cloth | None) -> None:
        if cloth is not None and cloth is not self._cloth:
            _resolve(cloth, self._selectors)

    def _resume(self, cloth: Cloth | None) -> None:
        self._cloth = cloth
        if cloth is not None:
            cloth._resume_hold(self._indices, self._targets, self._forces)

    def _needs_validating(self) -> bool:
        return False  # the frame looks at all targets at once

    def _validate(self) -> None:
        checks.tame("targets", self._targets)

    def _attach(self, tables: Tables, entity: int, cloth: Cloth | None) -> None:
        super()._attach(tables, entity, cloth)
        self._cloth = cloth
        if cloth is not None:
            # Not `_resolve`: asked for inside a frame, a box may have emptied since it was checked.
            indices = _union([cloth.select(selector) for selector in self._selectors])
            self._hold(indices, cloth.positions[indices], np.zeros((len(indices), 3)))

    def _detach(self) -> None:
        if self._cloth is not None:
            self.release()
        self._cloth = None
        super()._detach()


def _checked(given: tuple[Selector, ...]) -> tuple[Selector, ...]:
    return tuple(map(selectors.checked, given))


def _union(parts: list[Ints]) -> Ints:
    return checks.distinct(np.concatenate([np.zeros(0, np.int64), *parts]))


def _resolve(cloth: Cloth, wanted: tuple[Selector, ...]) -> Ints:
    parts = [cloth.select(selector) for selector in wanted]
    for selector, part in zip(wanted, parts, strict=True):
        if not len(part):
            raise ValueError(f"Pins: the selector {selectors.describe(selector)} matches no particle")
    return _union(parts)
