"""Cloth storage: the particle and edge stores, and the cloths that own their rows."""

import enum
from collections import deque
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from ..checks import Bools, Floats, Ints, read_only
from ..core.entities import Entities
from ..core.store import Store, StoreState, table_of
from ..kernels.arguments import packed
from ..kernels.damage import Damage
from ..kernels.motion import update_inverse_masses
from ..kernels.rows import BODY, Edges, Particles
from ..kernels.strain import NO_STRAIN, measure_lengths, peak_strain, strains_of
from .checked import Watched
from .stores import LASTING_DAMAGE, EdgeStore, ParticleStore

_T = TypeVar("_T")
ClothState: TypeAlias = Any  # which is built on this module


class Phase(enum.Enum):
    """Where a frame stands, and so which particle columns are read-only."""

    OPEN = ("previous",)  # between frames, and at FRAME_START
    FORCES = ()
    MOVING = ("force",)
    JUDGING = ("position", "previous")


class Retired(NamedTuple):
    """Edges of one cloth that went together, in the order of breaking."""

    cloth: ClothState
    entity: int
    edge_ids: Ints
    strains: Floats
    frame: int


class Captured(NamedTuple):
    particles: StoreState
    edges: StoreState
    cloths: tuple[ClothState, ...]
    retired: tuple[Retired, ...]


class ClothStorage:
    """A world has one for all its cloths. A cloth that is in no world has one to itself, with no `entities`."""

    def __init__(self, entities: Entities | None = None) -> None:
        self._entities = entities
        self.particles = ParticleStore(self.refresh, self.invert_masses)
        self.edges = EdgeStore()
        self._tables = table_of(self.particles), table_of(self.edges)
        self.stores: dict[str, Store] = {}  # those that plug-ins add
        self.cloths: list[ClothState] = []  # in row order
        self.retired: deque[Retired] = deque()
        self.placed: list[ClothState] = []  # whose solvers have yet to hear of it
        self.frame, self.time = 0, 0.0  # the time in s that an edge retired now is given
        self.retirements = 0  # counts the calls that retired any
        self.thresholds_set = False  # whether a system has set the edges' thresholds for this frame
        self.phase = Phase.OPEN
        self.peak_retired: dict[int, float] = {}  # by entity: the worst strain among the edges just torn
        self.bodies = np.zeros(0, BODY)
        self.revision = 0  # counts the changes that `refresh` has found
        self._known: dict[object, Any] = {}
        self._settings: list[dict[str, Any]] = []  # the attributes of each watched component, and copies of them
        self._seen: list[dict[str, Any]] = []
        self._arrays: list[tuple[Any, bytes]] = []  # the materials' own, which can be written in place
        self.layout_changed()

    @cached_property
    def p(self) -> Particles:
        return packed(self.particles.kernel_arrays())

    @cached_property
    def e(self) -> Edges:
        return packed(self.edges.kernel_arrays())

    @cached_property
    def d(self) -> Damage:
        return packed(self.edges.damage_arrays())

    def __getstate__(self) -> dict[str, Any]:
        """A copy's columns lie elsewhere, so it works out afresh all that points into them."""
        own = {name: value for name, value in vars(self).items() if name not in ("p", "e", "d")}
        return {**own, "_known": {}, "_settings": [], "_seen": [], "_fresh": False}

    def layout_changed(self) -> None:
        for name in ("p", "e", "d"):
            vars(self).pop(name, None)
        self._fresh = self._lengths_known = False

    def components(self, kind: type[_T]) -> list[_T]:
        """Those of its world."""
        return [] if self._entities is None else [own for _, own in self._entities.with_one(kind)]

    def changed(self) -> None:
        """Something that `derived` may have used is no longer so."""
        self._fresh = False

    def derived(self, make: Callable[[Any], _T], source: Any) -> _T:
        """`make(source)`, worked out again only after entities, pins or systems change, or `refresh` finds cause."""
        if not self._fresh:
            self.refresh()
        if (key := (make, id(source))) not in self._known:
            self._known[key] = make(source), source  # kept, so that no other takes its id
        result: _T = self._known[key][0]
        return result

    def refresh(self) -> None:
        """Catch up with changes to components. Comparing their attributes takes no Python for each."""
        try:
            if self._fresh and self._settings == self._seen and not (self._arrays and self._arrays_changed()):
                return
        except ValueError:  # an array has been replaced
            pass
        self._fresh, self.revision, self._known = True, self.revision + 1, {}
        self.bodies = np.array([cloth.body() for cloth in self.cloths], BODY)
        for cloth in self.cloths:
            cloth.update_masses()
        self._settings = [] if self._entities is None else [vars(c) for _, c in self._entities.with_one(Watched)]
        self._seen = [dict(attributes) for attributes in self._settings]
        fields = (value for cloth in self.cloths if cloth.material for value in vars(cloth.material).values())
        self._arrays = [(value, value.tobytes()) for value in fields if isinstance(value, np.ndarray)]

    def _arrays_changed(self) -> bool:
        return any(values.tobytes() != seen for values, seen in self._arrays)

    def set_thresholds(self, threshold: Floats | float, toughness: Floats | float) -> None:
        """By edge row: when each fails within the cycles. Solvers hear of it if that is a change."""
        old = self.d.threshold[: len(self.edges)], self.d.toughness[: len(self.edges)]
        for column, values in zip(old, (threshold, toughness), strict=True):
            if (column != values).any():
                column[:] = values
                self.changed()

    def invert_masses(self) -> None:
        update_inverse_masses(self.p, self._tables[0].count)

    def enter(self, phase: Phase) -> None:
        columns = self._tables[0].columns
        for name in self.phase._value_:
            columns[name].writable = True
        for name in phase._value_:
            columns[name].writable = False
        self.phase, self._lengths_known = phase, False

    def update_lengths(self, edge_rows: slice | None = None) -> None:
        """Bring `e.length` up to date. While positions are read-only, once serves every caller."""
        if not self._lengths_known:
            self._lengths_known = self.phase is Phase.JUDGING
            rows = slice(0, len(self.edges)) if self._lengths_known or edge_rows is None else edge_rows
            measure_lengths(self.p, self.e, rows.start, rows.stop)

    def strains(self, ids: Ints, start: int = 0) -> Floats:
        """Of the edge rows `start + ids`, as of `update_lengths`. NaN where an edge has no rest length."""
        strains_of(self.e, start, ids, strains := np.empty(len(ids)))
        return strains

    def tearable(self) -> Bools:
        """By edge row: live, and no solid's."""
        of_solids = self.derived(_of_solids, self)
        return self.e.live if of_solids is None else self.e.live & ~of_solids

    def woven_meshes(self, edge_rows: slice) -> list[ClothState]:
        return [own for own in self.derived(_woven, self) if edge_rows.start <= own.edge_rows.start < edge_rows.stop]

    def judged_strains(self, edge_rows: slice) -> Floats:
        """`strains` as tearing sees them: a woven mesh's are its yarns'."""
        strains = self.strains(read_only(np.arange(edge_rows.stop - edge_rows.start)), edge_rows.start)
        for cloth in self.woven_meshes(edge_rows):
            cloth.take_yarn_strains(strains[cloth.edge_rows.start - edge_rows.start :])
        return strains

    def peak_strain(self, edge_rows: slice, covered: Bools) -> float:
        """The highest of those, among the undamaged edges that are `covered`."""
        if not self.woven_meshes(edge_rows):
            return peak_strain(self.e, edge_rows.start, edge_rows.stop, covered)
        strains = self.judged_strains(edge_rows)
        counted = covered[edge_rows] & (self.d.damage[edge_rows] == 0) & np.isfinite(strains)
        return float(strains.max(where=counted, initial=NO_STRAIN))

    def retire(self, edge_rows: Ints) -> None:
        """Retire distinct live edges, and queue them in this order. Every tear and cut comes through here."""
        if not len(edge_rows):
            return
        self.update_lengths(slice(int(edge_rows.min()), int(edge_rows.max()) + 1))
        failed, d = self.d.damage[edge_rows] == 1.0, self.d
        d.failed_strain[edge_rows[~failed]] = self.strains(read_only(edge_rows[~failed]))
        d.torn_at[edge_rows[~failed]], sound = self.time, d.damage[edge_rows] == 0.0
        self.e.live[edge_rows], d.damage[edge_rows] = False, 1.0
        self.retirements += 1
        owners = np.searchsorted(self.derived(_edge_stops, self), edge_rows, side="right")
        breaks = np.flatnonzero(np.diff(owners)) + 1
        batches = np.split(edge_rows, breaks), np.split(sound, breaks), owners[np.r_[0, breaks]]
        for rows, was_sound, owner in zip(*batches, strict=True):
            cloth, strains = self.cloths[owner], d.failed_strain[rows]
            cloth.live_edges = cloth.tear_length = None
            if self._entities is not None:
                self.retired.append(Retired(cloth, cloth.entity, rows - cloth.edge_rows.start, strains, self.frame))
            if self.phase is Phase.JUDGING:
                self.peak_retired[cloth.entity] = np.fmax.reduce(
                    strains[was_sound], initial=self.peak_retired.get(cloth.entity, -1)
                )

    def adopt(self, cloth: ClothState) -> None:
        """Give the cloth rows here, with its state from the storage that it leaves."""
        shape, source = cloth.shape, cloth.home
        rows, edge_rows = self._tables[0].grow(len(shape.points)), self._tables[1].grow(len(shape.edges))
        self.layout_changed()
        p, e = self.particles.kernel_arrays(), self.edges.kernel_arrays()
        if source is None:
            p.position[:, rows] = p.previous[:, rows] = shape.points.T
            p.mass[rows] = p.simulated[rows] = shape.keep
            e.rest_length[edge_rows] = shape.lengths
        else:
            for name in ("position", "previous", "velocity", "force", "mass", "simulated"):
                getattr(p, name)[..., rows] = getattr(source.p, name)[..., cloth.rows]
            for name in ("rest_length", "stiffness_scale", "live"):
                getattr(e, name)[edge_rows] = getattr(source.e, name)[cloth.edge_rows]
            for name in LASTING_DAMAGE if source.d.damage[cloth.edge_rows].any() else ():
                getattr(self.edges.damage_arrays(), name)[edge_rows] = getattr(source.d, name)[cloth.edge_rows]
            source.release(cloth)
        e.i[edge_rows], e.j[edge_rows] = shape.edges.T + rows.start
        for table, own in zip(self._tables, (rows, edge_rows), strict=True):
            table.columns["owner"].data[own] = 0 if self._entities is None else cloth.entity
        cloth.home, cloth.rows, cloth.edge_rows = self, rows, edge_rows
        self.cloths.append(cloth)

    def release(self, cloth: ClothState) -> None:
        if self._entities is None:  # a snapshot may bring the cloth back to it
            return
        index, rows, edge_rows = self.cloths.index(cloth), cloth.rows, cloth.edge_rows
        del self.cloths[index]
        self._tables[0].shrink(rows)
        self._tables[1].shrink(edge_rows)
        particles, edges = rows.stop - rows.start, edge_rows.stop - edge_rows.start
        for ends in (self.e.i, self.e.j):
            ends[edge_rows.start : len(self.edges)] -= particles
            ends[len(self.edges) :] = 0
        for later in self.cloths[index:]:
            later.rows = slice(later.rows.start - particles, later.rows.stop - particles)
            later.edge_rows = slice(later.edge_rows.start - edges, later.edge_rows.stop - edges)
        self.layout_changed()

    def capture(self) -> Captured:
        return Captured(self._tables[0].capture(), self._tables[1].capture(), tuple(self.cloths), tuple(self.retired))

    def restore(self, state: Captured) -> None:
        self._tables[0].restore(state.particles)
        self._tables[1].restore(state.edges)
        self.cloths, self.retired, self.placed = list(state.cloths), deque(state.retired), []
        self.layout_changed()


def _edge_stops(storage: ClothStorage) -> Ints:
    return np.array([cloth.edge_rows.stop for cloth in storage.cloths])


def _woven(storage: ClothStorage) -> list[ClothState]:
    return [cloth for cloth in storage.cloths if cloth.is_woven_mesh]


def _of_solids(storage: ClothStorage) -> Bools | None:
    found = np.zeros(len(storage.e.live), bool)
    for cloth in storage.cloths:
        found[cloth.edge_rows] = cloth.shape.is_solid
    return found if found.any() else None
