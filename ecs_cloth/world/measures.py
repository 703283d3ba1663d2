"""Asking a world how strained it is, now and in the past."""

import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import checks
from ..checks import Bools
from ..components.cloth import Cloth
from ..components.tearing import covered_edges
from ..core.history import Histories, History
from ..kernels.strain import COLUMNS, MEASURED
from .contents import Contents
from .crossings import crossings_in


class Measures(Contents):
    """An `entity` here is an id or a name. `particles` are the cloth's indices or, with no entity, store rows."""

    def peak_strain(self, entity: int | str | None = None, particles: Any = None) -> float:
        """The highest strain of an undamaged edge: -1 if there is none, NaN if one's length is not finite."""
        rows, covered = self._covered(entity, particles)
        self._world_state.storage.update_lengths(rows)
        if not np.isfinite(self._world_state.storage.e.length[rows][covered[rows]]).all():
            return math.nan
        return self._world_state.storage.peak_strain(rows, covered)

    def live_edge_count(self, entity: int | str | None = None, particles: Any = None) -> int:
        """How many edges are not retired."""
        rows, covered = self._covered(entity, particles)
        return int(np.count_nonzero(covered[rows]))

    def crossings(self) -> dict[int, NDArray[np.void]]:
        """The edges that pass through a triangle now, by entity; one that has none is left out.

        Each has the fields "ends", its two indices; "through", the triangle's entity; and "point", in m.
        """
        return crossings_in(self._world_state)

    def history(self, entity: int | str | None = None) -> History:
        """One entity's columns, or the whole world's. Frames in which a value was not taken hold NaN."""
        cloths = self._world_state.log.measured.entities() | {
            cloth.entity for cloth in self._world_state.storage.cloths
        }
        frames = self._world_state.storage.frame
        if entity is None:
            log, labels = (
                self._world_state.log.copy(),
                {cloth: self._world_state.label(cloth) for cloth in sorted(cloths)},
            )
            parts = Histories(labels, lambda cloth: History(labels[cloth], log.columns(cloth, frames, MEASURED)))
            return History("world", log.columns(None, frames, MEASURED), parts)
        entity = self._remembered(entity)
        return History(
            self._world_state.label(entity),
            self._world_state.log.columns(entity, frames, MEASURED if entity in cloths else ()),
        )

    def record(self, name: str, value: float, entity: int | str | None = None) -> None:
        """Put a number in this frame's row of `history(entity)`; between frames, in the next frame's."""
        if checks.text("name", name) in ("frame", "time", "entity", *COLUMNS):
            raise ValueError(f"name: {name!r} is a built-in column of the history")
        if not isinstance(value, numbers.Real | np.bool_):
            raise TypeError(f"value must be one number, not {value!r}")
        self._world_state.log.record((None if entity is None else self._existing(entity), name), float(value))

    def _existing(self, entity: int | str) -> int:
        found = self.entity(entity) if isinstance(entity, str) else entity
        self._world_state.entities.check_known(found)
        return int(found)

    def _remembered(self, entity: int | str) -> int:
        """A deleted entity still has its history. Of two with one name, the living one is meant."""
        if isinstance(entity, str):
            former = (e for e, name in self._world_state.binding.names.items() if name.value == entity)
            return self._world_state.binding.named(entity) or max(former, default=0) or self.entity(entity)
        return int(entity) if self._world_state.log.knows(checks.integer("entity", entity)) else self._existing(entity)

    def _covered(self, entity: int | str | None, particles: Any) -> tuple[slice, Bools]:
        rows, edge_rows = slice(0, len(self.particles)), slice(0, len(self.edges))
        if entity is not None:
            cloth = self.component_for_entity(self._existing(entity), Cloth)
            rows, edge_rows = cloth.rows, cloth.edge_rows
        return edge_rows, covered_edges(self._world_state.storage, rows, edge_rows, particles, solids=True)
