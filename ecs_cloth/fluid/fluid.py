"""A body of water: its settings, and a handle on its rows in the store."""

import math
import os
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ecs_cloth import Cloth, World, component
from ecs_cloth.ext import BoundState, Drawing, StateOf, Store, checks, floats, stored
from ecs_cloth.ext.checks import Bools, Floats, read_only
from ecs_cloth.soft import Elasticity, Solid

from . import filling
from .components import NeedsPlugin
from .ranks import ranks_of
from .solutes import COLUMN, Solute, check_concentrations
from .store import DETAIL, REFINED, add_water_store, drawn


def liquids(world: World) -> list[tuple[int, "Fluid"]]:
    """The fluids that are not `Elastic`, by entity."""
    return [pair for pair in world.get_component(Fluid) if pair[1].run_state.body is None]


def viscosity_of(fluid: "Fluid") -> float:
    return 0.1 * math.sqrt(9.81 * fluid.run_state.spacing**3) if fluid.viscosity is None else fluid.viscosity


@dataclass(eq=False)
class FluidState(BoundState):
    loose: Floats = stored(lambda: np.zeros((2, 0, 3)), floats(2, None, 3))  # positions and velocities, in no world
    begun: bool = stored(False, bool)
    poured: float = stored(0.0, float)  # kg
    drained: float = stored(0.0, float)
    sediment_out: float = stored(0.0, float)
    is_grouped: bool = stored(False, bool, optional=True)  # by `Flip`, eight particles to a row
    has_rows: bool = False  # in the store
    outline: tuple[Any, ...] | None = stored(None, tuple, None, optional=True)  # the fields of an `Outline`

    @property
    def body(self) -> Any:
        """The `run_state` of the solid that it is, or None."""
        return self.cloth if getattr(self.cloth, "fluid", None) is not None else None

    @property
    def fluid(self) -> "Fluid":
        fluid = self.companion(Fluid)
        assert fluid is not None
        return fluid

    @property
    def spacing(self) -> float:
        """In m, of a row that is not refined."""
        return self.fluid.spacing * (1 + self.is_grouped)

    @property
    def mass(self) -> float:
        """In kg, likewise."""
        return self.fluid.density * self.spacing**3

    @property
    def count(self) -> int:
        return int(self.rows.stop - self.rows.start)

    def shares(self) -> Floats:
        """(rows,) of that mass."""
        return np.where(self.column(REFINED), 1 / 8, 1.0)

    def shown(self, name: str, spacing: float) -> Floats:
        """Its `motion`; or a copy of its fine particles', if they are grouped."""
        if not self.is_grouped:
            return self.motion(name)
        fine: Floats = self.column(DETAIL).reshape(-1, 2, 3, 8)[:, int(name == "velocity")].swapaxes(1, 2).astype(float)
        return read_only(
            (self.column(name)[:, None] + fine * (2 * spacing if name == "position" else 1)).reshape(-1, 3)
        )

    def motion(self, name: str) -> Floats:
        """A view of its "position" or "velocity"."""
        if (body := self.body) is not None:
            return np.asarray(body.stores.particles[name][body.rows][: body.shape.exposed.argmax()])
        return np.asarray(self.loose[int(name == "velocity")]) if self.storage is None else self.column(name)

    @property
    def store(self) -> Store:
        assert self.storage is not None
        return add_water_store(self.storage.stores)

    @property
    def rows(self) -> slice:
        if self.storage is None or self.body is not None:
            return slice(0, self.loose.shape[1])
        start, stop = np.searchsorted(self.store.owner, np.arange(2, dtype=np.int32) + self.entity)
        return slice(int(start), int(stop))

    def column(self, name: str) -> Floats:
        if self.body is not None:
            raise ValueError(f"an Elastic Fluid is a solid, and has no {name}; see fluid.solid.stress_tensors()")
        if self.storage is None or name not in self.store:
            return np.zeros(self.rows.stop - self.rows.start)
        column: Floats = self.store[name][self.rows]
        return column

    def add(self, positions: Floats, velocities: ArrayLike, concentration: float | None = None) -> None:
        """With no `concentration` it is poured, and has its `Solute`'s."""
        store, stop, fluid = self.store, self.rows.stop, self.companion(Fluid)
        count = ranks_of(store).total(float(len(store))) + len(positions)
        filling.check_count(count, fluid.spacing if fluid else 0.0, least=0)
        rows = store.append(len(positions), position=positions, velocity=velocities, owner=self.entity)
        if (solute := self.companion(Solute)) is not None and fluid is not None and self.has_rows:
            store[COLUMN][rows] = solute.fresh if concentration is None else concentration
            solute.run_state.entered += (concentration is None) * solute.fresh * len(positions) * fluid.spacing**3
        ranks_of(store).deal(store, rows)
        for name in store if stop < rows.start else ():
            store[name][stop:] = np.roll(store[name][stop:], len(store) - rows.start, axis=0)


@component("fluid")
@dataclass(init=False, eq=False, repr=False)
class Fluid(NeedsPlugin):
    """Particles that each stand for a cube of `spacing`. With no `positions` it is empty, for an `Emitter` to fill.

    `viscosity` is kinematic, in m²/s. By default it stands for the eddies that are too small to be drawn:
    `0.1 sqrt(9.81 spacing³)`. With `carve`, particles that start in or too near a collider are left out.
    Clean water's `surface_tension` is 0.0728 N/m.
    The arrays are views, good until particles next come or go.
    """

    spacing: float  # m
    density: float  # kg/m³
    viscosity: float | None
    carve: bool
    surface_tension: float = 0.0  # N/m
    field_checks: ClassVar = {
        **dict.fromkeys(("spacing", "density"), checks.positive),
        "viscosity": checks.optional(checks.non_negative),
        "carve": checks.flag,
        "surface_tension": checks.non_negative,
    }
    unstored_fields: ClassVar = ("positions", "velocities")
    run_state = StateOf(FluidState)
    scene_forms: ClassVar = {
        "block": ("block", 2),
        "sphere": ("sphere", 1),
        "inside": ("inside", 1),
        "file": ("from_file", 1),
    }

    def __init__(
        self,
        spacing: float,
        positions: ArrayLike = (),
        velocities: ArrayLike = 0,
        density: float = 1000,
        viscosity: float | None = None,
        carve: bool = False,
        surface_tension: float = 0.0,
    ) -> None:
        self.spacing, self.density, self.viscosity, self.carve = spacing, density, viscosity, carve
        self.surface_tension = surface_tension
        given = checks.as_array("positions", positions)
        filling.check_count(given.size // 3, self.spacing, least=0)
        points = checks.array("positions", given if given.size else np.zeros((0, 3)), (None, 3))
        self.run_state.loose = np.stack([points, checks.broadcast("velocities", velocities, points.shape)])

    @classmethod
    def block(cls, lower: ArrayLike, upper: ArrayLike, spacing: float, **settings: Any) -> Self:
        """As many whole cubes as fit between two corners, from `lower` up. `settings` are those of `Fluid`."""
        points = filling.block(lower, upper, spacing)
        corners = np.stack([points[0] - spacing / 2, points[-1] + spacing / 2])
        return cls._filling(filling.Outline(corners), points, spacing, settings)

    @classmethod
    def sphere(cls, center: ArrayLike, radius: float, spacing: float, **settings: Any) -> Self:
        """A ball of water."""
        points = filling.sphere(center, radius, spacing)
        corners = checks.vector("center", center) + np.array([[-1.0], [1.0]]) * radius
        return cls._filling(filling.Outline(corners, is_ball=True), points, spacing, settings)

    @classmethod
    def inside(cls, cloth: Cloth, spacing: float, **settings: Any) -> Self:
        """Fill a closed cloth, as it lies now."""
        if not isinstance(cloth, Cloth):
            raise TypeError(f"cloth must be a Cloth, not {cloth!r}")
        points, uv = filling.enclosed(cloth.positions, cloth.faces, spacing), cloth.run_state.shape.corner_uv()
        outline = filling.Outline(np.array(cloth.positions), cloth.faces, uv if len(uv) == len(cloth.faces) else None)
        return cls._filling(outline, points, spacing, settings)

    @classmethod
    def from_file(
        cls,
        path: str | os.PathLike[str],
        spacing: float,
        scale: float = 1,
        up: str = "z",
        *,
        origin: ArrayLike = (0, 0, 0),
        rotation: ArrayLike | None = None,
        size: float | None = None,
        **settings: Any,
    ) -> Self:
        """Fill a closed mesh, which is read and placed as by `Cloth.from_file`."""
        mesh = Cloth.from_file(path, scale, up, origin=origin, rotation=rotation, size=size)
        return cls.inside(mesh, spacing, **settings)

    @classmethod
    def _filling(cls, outline: filling.Outline, points: Floats, spacing: float, settings: dict[str, Any]) -> Self:
        fluid = cls(spacing, points, **settings)
        fluid.run_state.outline = tuple(outline.holding(points))
        return fluid

    @property
    def solid(self) -> Solid:
        """The body that an `Elastic` on its entity has made of it."""
        if (body := self.run_state.body) is None:
            raise ValueError("this Fluid is a liquid: put it on an entity with an Elastic")
        solid: Solid = body.owner
        return solid

    @property
    def rows(self) -> slice:
        """Its rows in `world.stores["water"]`."""
        return self.run_state.rows

    @property
    def positions(self) -> Floats:
        """(n, 3) m, writable"""
        return self.run_state.shown("position", self.spacing)

    @positions.setter
    def positions(self, values: ArrayLike) -> None:
        self._check_writable()
        self.positions[...] = checks.broadcast("positions", values, self.positions.shape)
        if (body := self.run_state.body) is not None:
            body.bring_skin()

    @property
    def velocities(self) -> Floats:
        """(n, 3) m/s, writable"""
        return self.run_state.shown("velocity", self.spacing)

    @velocities.setter
    def velocities(self, values: ArrayLike) -> None:
        self._check_writable()
        self.velocities[...] = checks.broadcast("velocities", values, self.velocities.shape)

    @property
    def concentrations(self) -> Floats:
        """(n,) kg/m³ of its `Solute`, writable"""
        if not self.run_state.has_rows or self.run_state.companion(Solute) is None:
            raise ValueError("this Fluid has no concentrations: put it on an entity with a Solute")
        return self.run_state.column(COLUMN)

    @concentrations.setter
    def concentrations(self, values: ArrayLike) -> None:
        given = checks.broadcast("concentrations", values, self.concentrations.shape)
        self.concentrations[...] = check_concentrations("concentrations", given)

    @property
    def densities(self) -> Floats:
        """(n,) kg/m³, as its last step began. It reads low at a free surface, where neighbours are missing."""
        return self._each("density")

    @property
    def pressures(self) -> Floats:
        """(n,) Pa above the air, in its last step, averaged over each particle's neighbours."""
        return self._each("pressure")

    @property
    def particle_mass(self) -> float:
        """That of each particle, in kg. One that `Refine` has split has an eighth of it."""
        return self.density * self.spacing**3

    def _each(self, name: str) -> Floats:
        column = self.run_state.column(name)
        return read_only(column.repeat(8) if self.run_state.is_grouped else column)

    def _check_writable(self) -> None:
        if self.run_state.is_grouped:
            raise ValueError('once it has run with Flip, write to its coarse particles, in world.stores["water"]')

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "spacing" and hasattr(self, name):
            raise ValueError("a Fluid's spacing cannot change; make a new one")
        super().__setattr__(name, value)
        if (body := self.run_state.body) is not None:
            body.stores.changed()

    def __repr__(self) -> str:
        return f"<Fluid of {len(self.positions)} particles, {self.spacing:g} m apart>"

    def drawing(self) -> Drawing | None:
        """What plots and exports show of it. A solid is shown by its body."""
        if self.run_state.body is not None:
            return None
        values = drawn(self.run_state.store, self.rows, self.positions, self.spacing, self.run_state.is_grouped)
        if (solute := self.run_state.companion(Solute)) is not None:
            values["dye"] = solute.look(self.spacing)
        return Drawing("water", values)

    def amend(self, components: dict[type, Any]) -> None:
        materials = [own for own in components.values() if isinstance(own, Elasticity) and hasattr(own, "density")]
        if materials and not any(isinstance(own, Cloth) for own in components.values()):
            raise ValueError(f"{type(materials[0]).__name__} is for Tetrahedra; a Fluid is made a solid by an Elastic")

    def check_values(self) -> None:
        if self.run_state.body is None:
            super().check_values()
        elif self.viscosity is not None or self.surface_tension or self.carve:
            raise ValueError("viscosity, surface_tension and carve are for a liquid, and an Elastic makes this a solid")
        for name, column in (("positions", "position"), ("velocities", "velocity")):
            checks.tame(name, self.run_state.motion(column))

    def on_attach(self) -> None:
        state = self.run_state
        if state.body is None:
            state.add(*state.loose)
            state.has_rows = True
            if (solute := state.companion(Solute)) is not None:
                solute.fill(state)
        state.loose, state.begun = np.zeros((2, 0, 3)), False

    def on_resume(self) -> None:
        self.run_state.has_rows = self.run_state.body is None

    def on_detach(self) -> None:
        self.run_state.has_rows = False
        self.run_state.loose, self.run_state.is_grouped = np.stack([self.positions, self.velocities]), False
        if self.run_state.body is None and (is_fine := self.run_state.column(REFINED) > 0).any():
            self.run_state.loose = _thinned(self.run_state.loose, is_fine)
        if self.run_state.body is None:
            self.run_state.store.remove(self.rows)


def _thinned(values: Floats, is_fine: Bools) -> Floats:
    """(2, n, 3), with one in eight of the refined, which in no world have a whole particle's mass."""
    return values[:, ~is_fine | (is_fine.cumsum() % 8 == 1)]
