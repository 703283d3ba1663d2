"""The particle and edge stores, and the cloths that own their rows."""

from __future__ import annotations

import enum
from collections import deque
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from ..checks import Floats, Ints
from ..core.store import Store, StoreState
from ..kernels.crates import packed
from ..kernels.motion import update_inverse_masses
from ..kernels.rows import BODY, Edges, Particles
from ..kernels.strain import measure_lengths
from .base import Checked
from .stores import EdgeStore, ParticleStore

if TYPE_CHECKING:
    from .cloth import Cloth

_T = TypeVar("_T")


class Phase(enum.Enum):
    """Where a frame stands, and so which particle columns are read-only."""

    OPEN = ("previous",)  # between frames, and at FRAME_START
    FORCES = ()
    MOVING = ("force",)
    JUDGING = ("position", "previous")


class Retired(NamedTuple):
    """Edges of one cloth that went together, in the order of breaking."""

    cloth: Cloth
    entity: int
    edge_ids: Ints
    strains: Floats
    frame: int


class TablesState(NamedTuple):
    particles: StoreState
    edges: StoreState
    cloths: tuple[Cloth, ...]
    retired: tuple[Retired, ...]


class Tables:
    """A world has one for all its cloths. A cloth that is in no world has one to itself."""

    def __init__(self, in_world: bool = False) -> None:
        self.in_world = in_world
        self.particles = ParticleStore(self.refresh, self.invert_masses)
        self.edges = EdgeStore()
        self.stores: dict[str, Store] = {}  # those that plug-ins add
        self.cloths: list[Cloth] = []  # in row order
        self.retired: deque[Retired] = deque()
        self.frame = 0
        self.phase = Phase.OPEN
        self.peak_retired: dict[int, float] = {}  # by entity: the worst strain among the edges just torn
        self.bodies = np.zeros(0, BODY)
        self.stamp = 0  # counts the changes that `refresh` has found
        self.known: dict[object, Any] = {}
        self.layout_changed()

    @cached_property
    def p(self) -> Particles:
        return packed(self.particles._bundle())

    @cached_property
    def e(self) -> Edges:
        return packed(self.edges._bundle())

    def __getstate__(self) -> dict[str, Any]:
        """A copy's columns lie elsewhere, so it works out afresh all that points into them."""
        own = {name: value for name, value in vars(self).items() if name not in ("p", "e")}
        return {**own, "known": {}, "_revision": -1}

    def layout_changed(self) -> None:
        for name in ("p", "e"):
            vars(self).pop(name, None)
        self.entities_changed()
        self._lengths_known = False

    def entities_changed(self) -> None:
        self._revision = -1

    def derived(self, make: Callable[[Any], _T], source: Any) -> _T:
        """`make(source)`, worked out again only after entities, materials, tear settings or pins have changed."""
        if self._revision != Checked._revision:
            self.refresh()
        if make not in self.known:
            self.known[make] = make(source)
        result: _T = self.known[make]
        return result

    def refresh(self) -> None:
        """Catch up with changes to components."""
        if self._revision != Checked._revision:
            self._revision, self.stamp, self.known = Checked._revision, self.stamp + 1, {}
            self.bodies = np.array([cloth._body() for cloth in self.cloths], BODY)
            for cloth in self.cloths:
                cloth._update_masses()

    def invert_masses(self) -> None:
        update_inverse_masses(self.p, len(self.particles))

    def enter(self, phase: Phase) -> None:
        columns = self.particles._columns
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

    def strains(self, edge_rows: slice | Ints) -> Floats:
        """As of `update_lengths`. NaN where an edge has no rest length."""
        length, rest = self.e.length[edge_rows], self.e.rest_length[edge_rows]
        strains: Floats = np.divide(length - rest, rest, out=np.full(len(rest), np.nan), where=rest > 0)
        return strains

    def retire(self, edge_rows: Ints) -> None:
        """Retire distinct live edges, and queue them in this order. Every tear and cut comes through here."""
        if not len(edge_rows):
            return
        self.update_lengths(slice(int(edge_rows.min()), int(edge_rows.max()) + 1))
        self.e.live[edge_rows] = False
        owners = np.searchsorted(self.derived(_edge_stops, self), edge_rows, side="right")
        breaks = np.flatnonzero(np.diff(owners)) + 1
        for rows, owner in zip(np.split(edge_rows, breaks), owners[np.r_[0, breaks]], strict=True):
            cloth, strains = self.cloths[owner], self.strains(rows)
            if self.in_world:
                self.retired.append(Retired(cloth, cloth._entity, rows - cloth._edge_rows.start, strains, self.frame))
            if self.phase is Phase.JUDGING:
                self.peak_retired[cloth._entity] = np.fmax.reduce(
                    strains, initial=self.peak_retired.get(cloth._entity, -1)
                )

    def adopt(self, cloth: Cloth, entity: int) -> None:
        """Give the cloth rows here, with its state from the tables that it leaves."""
        shape, source = cloth._shape, cloth._home
        rows, edge_rows = self.particles._grow(len(shape.points)), self.edges._grow(len(shape.edges))
        self.layout_changed()
        p, e = self.p, self.e
        if source is None:
            p.position[:, rows] = p.previous[:, rows] = shape.points.T
            p.mass[rows] = p.simulated[rows] = shape.keep
            e.rest_length[edge_rows] = shape.lengths
        else:
            for name in ("position", "previous", "velocity", "force", "mass", "simulated"):
                getattr(p, name)[..., rows] = getattr(source.p, name)[..., cloth._rows]
            for name in ("rest_length", "stiffness_scale", "live"):
                getattr(e, name)[edge_rows] = getattr(source.e, name)[cloth._edge_rows]
            if source.in_world:
                source._release(cloth)
        e.i[edge_rows], e.j[edge_rows] = shape.edges.T + rows.start
        self.particles._data("owner")[rows] = self.edges._data("owner")[edge_rows] = entity
        cloth._home, cloth._rows, cloth._edge_rows = self, rows, edge_rows
        self.cloths.append(cloth)

    def capture(self) -> TablesState:
        return TablesState(self.particles._capture(), self.edges._capture(), tuple(self.cloths), tuple(self.retired))

    def restore(self, state: TablesState) -> None:
        self.particles._restore(state.particles)
        self.edges._restore(state.edges)
        self.cloths, self.retired = list(state.cloths), deque(state.retired)
        self.layout_changed()

    def _release(self, cloth: Cloth) -> None:
        index, rows, edge_rows = self.cloths.index(cloth), cloth._rows, cloth._edge_rows
        del self.cloths[index]
        self.particles._shrink(rows)
        self.edges._shrink(edge_rows)
        particles, edges = rows.stop - rows.start, edge_rows.stop - edge_rows.start
        for ends in (self.e.i, self.e.j):
            ends[edge_rows.start : len(self.edges)] -= particles
            ends[len(self.edges) :] = 0
        for later in self.cloths[index:]:
            later._rows = slice(later._rows.start - particles, later._rows.stop - particles)
            later._edge_rows = slice(later._edge_rows.start - edges, later._edge_rows.stop - edges)
        self.layout_changed()


def _edge_stops(tables: Tables) -> Ints:
    return np.array([cloth._edge_rows.stop for cloth in tables.cloths])
