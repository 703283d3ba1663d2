"""Looking for cloth that has crossed something, and warning of what stays so."""

import functools
import itertools
from collections.abc import Callable

import numpy as np

from ..checks import Floats
from ..components.cloth_state import BoundState, ClothState
from ..components.links import Link
from ..components.mesh_collider import MeshCollider
from ..core.jobs import Job
from ..errors import CrossingWarning, warn
from .colliders import Solid
from .contact import Contact
from .crossings import Sheet, cloth_sheets, crossings_of, has_triangles
from .islands import ContactIsland
from .recovery import draw_out, outward_of, tangle_of

FRAMES_APART = 30  # between looks at what has given no sign of trouble
PATIENCE = 1.0  # s for which cloth may cross a collider before a warning


class Watch:
    """For one frame. `told` holds the pairs of entities that have had their warning."""

    def __init__(self, frame: int, dt: float, links: list[Link], told: set[tuple[int, int]]) -> None:
        self._is_due, self._dt, self._links, self._told = frame % FRAMES_APART == 0, dt, links, told
        self._crossed: dict[int, tuple[Solid, ClothState, int, Floats]] = {}  # by collider's number
        self._due: list[ContactIsland] = []
        self.jobs: list[Job] = []

    def look(self, island: ContactIsland, contact: Contact, is_new: bool) -> None:
        cloths = island.cloths
        if not cloths or contact.terms.once_a_frame:
            return
        sheets: Callable[[], list[Sheet]] = functools.cache(lambda: cloth_sheets(cloths, self._links))
        for group, solid in enumerate(island.solids, len(cloths)):
            was_troubled = solid.collider.run_state.is_troubled
            if not ((is_new or was_troubled or self._is_due) and has_triangles(solid.collider)):
                continue
            if was_troubled and not isinstance(solid.collider, MeshCollider):
                contact.orient(group, outward_of(solid))
            for k in np.flatnonzero(island.meets[:, group]).tolist():
                if (tangle := tangle_of(cloths[k], sheets()[k], solid, self._dt)) is not None:
                    contact.orient(group, tangle.outward)
                    marks = contact.mark(k, tangle.drawn.rows - cloths[k].rows.start)
                    arguments = cloths[k].stores.p, tangle.drawn, marks, cloths[k].rows.start
                    self.jobs.append(Job(draw_out, arguments, (cloths[k].entity,), work=0, every_pass=False))
                    self._crossed[solid.number] = solid, cloths[k], tangle.count, tangle.place
        if self._is_due:
            self._due.append(island)

    def _look_among_cloths(self, island: ContactIsland) -> None:
        """After the frame, so that a tangle too great to list has been refused."""
        cloths = island.cloths
        sheets: Callable[[], list[Sheet]] = functools.cache(lambda: cloth_sheets(cloths, self._links))
        for one, other in np.argwhere(np.triu(island.meets[:, : len(cloths)])):
            if (cloths[one].entity, cloths[other].entity) not in self._told and len(
                places := np.concatenate([own.points for own in crossings_of(sheets()[one], sheets()[other])])
            ):
                self._tell(cloths[one], cloths[other], len(places), places[0], "cloth is not untangled from cloth")

    def finish(self, solids: list[Solid], contacts: tuple[Contact, ...]) -> None:
        pinching = set(map(id, itertools.chain.from_iterable(contact.pinching() for contact in contacts)))
        for solid in solids:
            state, crossed, pinches = (
                solid.collider.run_state,
                self._crossed.get(solid.number),
                id(solid.collider) in pinching,
            )
            state.is_troubled = pinches or crossed is not None
            is_jaw = pinches and not isinstance(solid.collider, MeshCollider)  # which will open again
            state.crossed_for = 0.0 if crossed is None or is_jaw else state.crossed_for + self._dt
            if crossed is not None and state.crossed_for > PATIENCE:
                self._tell(crossed[1], state, *crossed[2:], f"it has not come free in {PATIENCE:g} s")
        for island in self._due:
            self._look_among_cloths(island)

    def _tell(self, cloth: ClothState, other: BoundState, count: int, place: Floats, reason: str) -> None:
        if (cloth.entity, other.entity) not in self._told:
            self._told.add((cloth.entity, other.entity))
            what, where = "itself" if other is cloth else other.label, ", ".join(f"{own:.3f}" for own in place)
            warn(
                f"{cloth.label} passes through {what} at ({where}), and {reason}. "
                f"world.crossings() lists the places: {count} now",
                CrossingWarning,
            )
