"""A body of water: its settings, and a handle on its rows in the store."""

from __future__ import annotations

import math
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import Floats, read_only
from ..components.cloth import Cloth
from ..components.tables import Tables
from ..core.registry import register
from ..core.store import Store
from ..core.stored import Stored, floats
from . import filling
from .components import NeedsPlugin

STORE = "water"


def water_store(tables: Tables) -> Store:
    """Its rows are in order of `owner`."""
    store = tables.stores.setdefault(STORE, Store(STORE))
    if "owner" not in store:
        store.add_column("position", float, (0, 0, 0))
        store.add_column("velocity", float, (0, 0, 0))
        store.add_column("owner", np.int32)
    return store


class Fluid(NeedsPlugin):
    """Particles that each stand for a cube of `spacing`. With no `positions` it is empty, for an `Emitter` to fill.

    `viscosity` is kinematic, in m²/s. By default it stands for the eddies that are too small to be drawn:
    `0.1 sqrt(9.81 spacing³)`. With `carve`, particles that start in or too near a collider are left out.
    The arrays are views, good until particles next come or go.
    """

    spacing: float  # m
    density: float  # kg/m³
    viscosity: float | None
    carve: bool
    _checks: ClassVar = {
        **dict.fromkeys(("spacing", "density"), checks.positive),
        "viscosity": checks.optional(checks.non_negative),
        "carve": checks.flag,
    }
    _stored: ClassVar = {
        "loose": Stored("_loose", floats(2, None, 3)),
        "begun": Stored("_begun", bool),
        "poured": Stored("_poured", float),
        "drained": Stored("_drained", float),
        "sediment_out": Stored("_sediment_out", float),
    }
    _derived: ClassVar = ("positions", "velocities")
    _forms: ClassVar = {"block": ("block", 2), "sphere": ("sphere", 1), "inside": ("inside", 1)}

    def __init__(
        self,
        spacing: float,
        positions: ArrayLike = (),
        velocities: ArrayLike = 0,
        density: float = 1000,
        viscosity: float | None = None,
        carve: bool = False,
    ) -> None:
        self.spacing, self.density, self.viscosity, self.carve = spacing, density, viscosity, carve
        given = checks.as_array("positions", positions)
        filling.check_count(given.size // 3, self.spacing, least=0)
        points = checks.array("positions", given if given.size else np.zeros((0, 3)), (None, 3))
        # Its positions and velocities while it is in no world.
        self._loose = np.stack([points, checks.broadcast("velocities", velocities, points.shape)])
        self._begun = False
        self._poured = self._drained = self._sediment_out = 0.0  # kg

    @classmethod
    def block(cls, lower: ArrayLike, upper: ArrayLike, spacing: float, **settings: Any) -> Self:
        """As many whole cubes as fit between two corners, from `lower` up. `settings` are those of `Fluid`."""
        return cls(spacing, filling.block(lower, upper, spacing), **settings)

    @classmethod
    def sphere(cls, center: ArrayLike, radius: float, spacing: float, **settings: Any) -> Self:
        return cls(spacing, filling.sphere(center, radius, spacing), **settings)

    @classmethod
    def inside(cls, cloth: Cloth, spacing: float, **settings: Any) -> Self:
        """Fill a closed cloth, as it lies now."""
        if not isinstance(cloth, Cloth):
            raise TypeError(f"cloth must be a Cloth, not {cloth!r}")
        return cls(spacing, filling.enclosed(cloth.positions, cloth.faces, spacing), **settings)

    @property
    def rows(self) -> slice:
        """Its rows in `world.stores["water"]`."""
        if self._tables is None:
            return slice(0, self._loose.shape[1])
        start, stop = np.searchsorted(water_store(self._tables).owner, np.arange(2, dtype=np.int32) + self._entity)
        return slice(int(start), int(stop))

    @property
    def positions(self) -> Floats:
        """(n, 3) m, writable"""
        return self._loose[0] if self._tables is None else self._column("position")

    @positions.setter
    def positions(self, values: ArrayLike) -> None:
        self.positions[...] = checks.broadcast("positions", values, self.positions.shape)

    @property
    def velocities(self) -> Floats:
        """(n, 3) m/s, writable"""
        return self._loose[1] if self._tables is None else self._column("velocity")

    @velocities.setter
    def velocities(self, values: ArrayLike) -> None:
        self.velocities[...] = checks.broadcast("velocities", values, self.velocities.shape)

    @property
    def densities(self) -> Floats:
        """(n,) kg/m³, as its last step began. It reads low at a free surface, where neighbours are missing."""
        return read_only(self._column("density"))

    @property
    def pressures(self) -> Floats:
        """(n,) Pa above the air, in its last step, averaged over each particle's neighbours."""
        return read_only(self._column("pressure"))

    @property
    def particle_mass(self) -> float:
        """kg"""
        return self.density * self.spacing**3

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "spacing" and hasattr(self, name):
            raise ValueError("a Fluid's spacing cannot change; make a new one")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"<Fluid of {len(self.positions)} particles, {self.spacing:g} m apart>"

    @property
    def _viscosity(self) -> float:
        return 0.1 * math.sqrt(9.81 * self.spacing**3) if self.viscosity is None else self.viscosity

    def _column(self, name: str) -> Floats:
        if self._tables is None or name not in water_store(self._tables):
            return np.zeros(len(self.positions))
        column: Floats = water_store(self._tables)[name][self.rows]
        return column

    def _add(self, positions: Floats, velocities: ArrayLike) -> None:
        assert self._tables is not None
        store, stop = water_store(self._tables), self.rows.stop
        filling.check_count(len(store) + len(positions), self.spacing, least=0)
        store.append(len(positions), position=positions, velocity=velocities, owner=self._entity)
        for name in store if stop < len(store) - len(positions) else ():
            store[name][stop:] = np.roll(store[name][stop:], len(positions), axis=0)

    def _validate(self) -> None:
        super()._validate()
        for name in ("positions", "velocities"):
            checks.tame(name, getattr(self, name))

    def _attach(self, tables: Tables, entity: int, cloth: Cloth | None) -> None:
        super()._attach(tables, entity, cloth)
        self._add(*self._loose)
        self._loose, self._begun = np.zeros((2, 0, 3)), False

    def _detach(self) -> None:
        assert self._tables is not None
        self._loose = np.stack([self.positions, self.velocities])
        water_store(self._tables).remove(self.rows)
        super()._detach()


register("fluid", Fluid)
