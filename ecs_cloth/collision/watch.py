"""Looking for cloth that has crossed something, and warning of what stays so."""

import functools
import itertools
from collections.abc import Callable

import numpy as np

from ..checks import Floats
from ..components.cloth_state import BoundState, ClothState
from ..components.links import Link, being_fitted
from ..components.mesh_collider import MeshCollider
from ..core.jobs import Job
from ..errors import CrossingWarning, warn
from .colliders import Solid
from .contact import Contact
from .crossings import Sheet, cloth_sheets, has_triangles
from .islands import ContactIsland
from .recovery import Drawn, draw_out, outward_of, tangle_of
from .untangling import Knot, about_corners, knots_among, loosen

FRAMES_APART = 30  # between looks at what has given no sign of trouble
PATIENCE = 1.0  # s for which cloth may cross something before a warning
MOST_CROSSINGS = 5000  # of two cloths; more are not worth trying to undo
Sheets = Callable[[], list[Sheet]]  # made when first needed


class Watch:
    """For one frame. `told` holds the pairs of entities that have had their warning."""

    def __init__(self, frame: int, dt: float, links: list[Link], told: set[tuple[int, int]]) -> None:
        self._is_due, self._dt, self._links, self._told = frame % FRAMES_APART == 0, dt, links, told
        self._crossed: dict[int, tuple[Solid, ClothState, int, Floats]] = {}  # by collider's number
        self._fitted = [cloth.run_state for cloth in being_fitted(links)]
        self._knotted: list[tuple[ContactIsland, list[Knot] | None]] = []  # None if it is yet to be looked at
        self.jobs: list[Job] = []

    def look(self, island: ContactIsland, contact: Contact, is_new: bool) -> None:
        if island.cloths and not contact.terms.once_a_frame:
            sheets = functools.cache(lambda: cloth_sheets(island.cloths, self._links))
            self._look_among_cloths(island, contact, sheets)
            self._look_at_solids(island, contact, sheets, is_new)

    def _look_among_cloths(self, island: ContactIsland, contact: Contact, sheets: Sheets) -> None:
        cloths = island.cloths
        if any(cloth in self._fitted for cloth in cloths):
            sharing = np.bincount(np.concatenate([sheet.labels for sheet in sheets()]))
            for k, cloth in enumerate(cloths):
                contact.release(k, about_corners(cloth, sheets()[k], sharing))
                cloth.is_troubled = True
        elif any(map(_is_shut, island.solids)):
            for cloth in cloths:
                cloth.is_troubled = True  # to be looked at when they open
        elif any(cloth.is_troubled for cloth in cloths):
            self._knotted.append((island, knots := knots_among(sheets(), island.meets)))
            for k, drawn in enumerate(loosen(cloths, sheets(), knots, self._dt)):
                self._draw(cloths[k], drawn, contact.release(k, drawn.rows - cloths[k].rows.start))
        elif self._is_due:  # after the frame, so that a tangle too great to list has been refused
            self._knotted.append((island, None))

    def _look_at_solids(self, island: ContactIsland, contact: Contact, sheets: Sheets, is_new: bool) -> None:
        cloths = island.cloths
        for group, solid in enumerate(island.solids, len(cloths)):
            was_troubled = solid.collider.run_state.is_troubled
            if not ((is_new or was_troubled or self._is_due) and has_triangles(solid.collider)):
                continue
            if was_troubled and not isinstance(solid.collider, MeshCollider):
                contact.orient(group, outward_of(solid))
            for k in np.flatnonzero(island.meets[:, group]).tolist():
                if (tangle := tangle_of(cloths[k], sheets()[k], solid, self._dt)) is not None:
                    contact.orient(group, tangle.outward)
                    marks = contact.mark(k, tangle.drawn.rows - cloths[k].rows.start, tangle.nearby)
                    if not _is_shut(solid):
                        self._draw(cloths[k], tangle.drawn, marks)
                    self._crossed[solid.number] = solid, cloths[k], tangle.count, tangle.place

    def _draw(self, cloth: ClothState, drawn: Drawn, marks: Floats) -> None:
        if len(drawn.rows):
            arguments = cloth.stores.p, drawn, marks, cloth.rows.start
            self.jobs.append(Job(draw_out, arguments, (cloth.entity,), work=0, every_pass=False))

    def finish(self, solids: list[Solid], contacts: tuple[Contact, ...]) -> None:
        pinching = set(map(id, itertools.chain.from_iterable(contact.pinching() for contact in contacts)))
        for solid in solids:
            state, crossed = solid.collider.run_state, self._crossed.get(solid.number)
            pinches = id(solid.collider) in pinching
            state.is_troubled = pinches or crossed is not None
            is_jaw = pinches and not isinstance(solid.collider, MeshCollider)  # which will open again
            state.crossed_for = 0.0 if crossed is None or is_jaw else state.crossed_for + self._dt
            if crossed is not None and state.crossed_for > PATIENCE:
                self._tell(crossed[1], state, *crossed[2:], f"it has not come free in {PATIENCE:g} s")
        for island, knots in self._knotted:
            found = knots_among(cloth_sheets(island.cloths, self._links), island.meets) if knots is None else knots
            self._take_stock(island, found)

    def _take_stock(self, island: ContactIsland, knots: list[Knot]) -> None:
        """What has not come free in time is left as it is, until that changes by itself."""
        for k, cloth in enumerate(island.cloths):
            counts = [len(knot.places) for knot in knots if k in knot.cloths]
            spent = 2 * PATIENCE if sum(counts) > MOST_CROSSINGS else self._dt
            cloth.crossed_for = cloth.crossed_for + spent if counts else 0.0
            cloth.is_troubled = bool(counts) and cloth.crossed_for <= PATIENCE
        for knot in knots:
            one, other = (island.cloths[k] for k in knot.cloths)
            if not (one.is_troubled or other.is_troubled):
                self._tell(one, other, len(knot.places), knot.places[0], "could not be untangled")

    def _tell(self, cloth: ClothState, other: BoundState, count: int, place: Floats, reason: str) -> None:
        if (cloth.entity, other.entity) not in self._told:
            self._told.add((cloth.entity, other.entity))
            what, where = "itself" if other is cloth else other.label, ", ".join(f"{own:.3f}" for own in place)
            warn(
                f"{cloth.label} passes through {what} at ({where}), and {reason}. "
                f"world.crossings() lists the places: {count} now",
                CrossingWarning,
            )


def _is_shut(solid: Solid) -> bool:
    """Whether it is a jaw that pinched in the last frame. To draw on cloth there would only shake it loose."""
    state = solid.collider.run_state
    return state.is_troubled and not state.crossed_for and not isinstance(solid.collider, MeshCollider)
