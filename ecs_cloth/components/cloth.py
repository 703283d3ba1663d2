"""A cloth: a shape at rest, and a handle on its rows in the stores."""

from __future__ import annotations

import os
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import Bools, Floats, Ints, read_only
from ..core.entities import Components, find
from ..core.stored import Shaped, Stored, check_form, floats
from ..errors import RepairWarning, warn
from ..geometry import cutting, polygons, topology
from ..geometry.grid import GridShape
from ..geometry.reading import read_mesh
from ..geometry.repair import check_weld, repair
from ..geometry.shape import Shape, network
from ..geometry.surface import Surface, surface
from ..kernels.air import Faces
from ..kernels.motion import inputs_are_sound
from . import selectors
from .base import Bound
from .fabric import Fabric
from .grip import Grip
from .materials import Drag, Material, Springs
from .pins import Pins
from .selectors import Selector
from .tables import Tables

_C = TypeVar("_C")
_COTTON = Fabric.preset("cotton")


class _Rows:
    """A writable view of a cloth's rows in one column. Assigning to it checks the values, and copies them in."""

    def __init__(self, store: str, column: str, doc: str, check: checks.Check | None = None) -> None:
        self._store, self._column, self._check, self.__doc__ = store, column, check, doc

    def __set_name__(self, _: type, name: str) -> None:
        self._name = name

    def __get__(self, cloth: Cloth, _: type | None = None) -> Floats:
        if cloth is None:
            return self
        store = getattr(cloth._stores, self._store)
        view: Floats = store[self._column][cloth._rows if self._store == "particles" else cloth._edge_rows]
        if self._column == "mass" and cloth._weighed_as is None:
            raise ValueError("a Cloth with no faces has no masses until it is in a world, with a material")
        return view

    def __set__(self, cloth: Cloth, values: ArrayLike) -> None:
        view = self.__get__(cloth)
        # After `+=` the values are in place already, and the next frame's own checks will see them.
        if not (isinstance(values, np.ndarray) and values.__array_interface__ == view.__array_interface__):
            checked = checks.broadcast(self._name, values, view.shape)
            if self._check is not None:
                self._check(self._name, checked[cloth._shape.keep if self._store == "particles" else ...].min())
            view[...] = checked


class Cloth(Bound):
    """Particles joined by edges. Make one with `grid`, `from_mesh`, `from_file` or `from_edges`.

    Indices and edge ids are the cloth's own, and never change. The writable arrays are views, good until
    an entity or a component is next added or removed.
    """

    positions = _Rows("particles", "position", "(n, 3) m. Between frames, a write moves without kicking.")
    velocities = _Rows("particles", "velocity", "(n, 3) m/s")
    forces = _Rows("particles", "force", "(n, 3) N, on top of gravity")
    masses = _Rows("particles", "mass", "(n,) kg", checks.positive)
    rest_lengths = _Rows("edges", "rest_length", "(m,) m, by edge id", checks.non_negative)
    stiffness_scale = _Rows("edges", "stiffness_scale", "(m,) by edge id", checks.non_negative)
    _stored: ClassVar = {
        "weighed_as": Stored("_weighed_as", tuple, None),
        "nominal_masses": Stored("_nominal_masses", floats(None), float),
        "burden": Stored("_burden", floats(None), float),
    }
    # The last three are stored by its solver.
    _derived: ClassVar = ("_shape", "_home", "_rows", "_edge_rows", "_grips", "_dashpots", "_refinement", "_calm")
    _forms: ClassVar = {
        "grid": ("grid", 2),
        "file": ("from_file", 1),
        "vertices": ("from_mesh", 1),
        "points": ("from_edges", 1),
    }

    def __init__(self, shape: Shape | None = None, /) -> None:
        if not isinstance(shape, Shape):
            raise TypeError("make a Cloth with Cloth.grid, Cloth.from_mesh, Cloth.from_file or Cloth.from_edges")
        self._shape = shape
        self._home: Tables | None = None  # made when first needed, if the cloth is in no world by then
        self._rows, self._edge_rows = slice(0, len(shape.points)), slice(0, len(shape.edges))
        self._companions: Components = {}  # the entity's components
        self._grips: tuple[Grip, ...] = ()
        self._weighed_as: tuple[type, float] | None = None
        self._nominal_masses: Floats | float = 1.0  # what the material last gave
        self._burden: Floats | float = 0.0  # kg by particle, that it carries: water, for one
        # What the `Fabric` solver carries from frame to frame; kept here so that snapshots have it.
        self._dashpots: Floats | None = None
        self._refinement = 1.0  # how closely slivers are followed
        self._calm = 0.0  # s for which less would have done

    @classmethod
    def grid(
        cls,
        columns: int,
        rows: int,
        size: ArrayLike = (1, 1),
        origin: ArrayLike = (0, 0, 0),
        u: ArrayLike = (1, 0, 0),
        v: ArrayLike = (0, 0, -1),
        keep: ArrayLike | None = None,
    ) -> Self:
        """A weave of `size` metres, with columns spread along `u` and rows along `v`.

        Particle `row * columns + column`; row 0 is "top". `keep` (rows, columns) cuts a shape or holes.
        """
        return cls(GridShape(columns, rows, size, origin, u, v, keep))

    @classmethod
    def from_mesh(
        cls, vertices: ArrayLike, faces: Any, uv: ArrayLike | None = None, weld: bool | float | None = None
    ) -> Self:
        """A triangle or polygon mesh, at rest as given. `uv` is by vertex or by face corner."""
        return cls._repaired("the mesh", repair(polygons.from_arrays(vertices, faces, uv), check_weld(weld)))

    @classmethod
    def from_file(
        cls,
        path: str | os.PathLike[str],
        scale: float = 1,
        up: str = "z",
        weld: bool | float | None = None,
        origin: ArrayLike = (0, 0, 0),
    ) -> Self:
        """An OBJ, PLY, STL or glTF file. `scale` turns its unit into metres, and `up` names its up axis.

        The file's own origin goes to `origin`. By default only open seams are welded. `weld=True` merges all
        vertices that coincide, a number those within that many metres, and `False` none.
        """
        return cls._repaired(str(path), read_mesh(path, scale, up, weld, origin))

    @classmethod
    def from_edges(cls, points: ArrayLike, edges: ArrayLike) -> Self:
        """A rope, a net, or any other network without faces."""
        return cls(network(points, edges))

    @property
    def repairs(self) -> tuple[str, ...]:
        """What was changed in the mesh on its way in."""
        return self._shape.repairs

    @property
    def rows(self) -> slice:
        """Its rows in `world.particles`."""
        return self._rows

    @property
    def edge_rows(self) -> slice:
        """Its rows in `world.edges`."""
        return self._edge_rows

    @property
    def all_edges(self) -> Ints:
        """(m, 2) by edge id, retired ones too."""
        return self._shape.edges

    @property
    def initial_lengths(self) -> Floats:
        """(m,) m, by edge id."""
        return self._shape.lengths

    @property
    def live(self) -> Bools:
        """(m,) by edge id."""
        return read_only(self._stores.e.live[self._edge_rows])

    @property
    def edge_ids(self) -> Ints:
        """The ids of the live edges."""
        return read_only(np.flatnonzero(self.live))

    @property
    def edges(self) -> Ints:
        """(live, 2)"""
        return read_only(self.all_edges[self.live])

    @property
    def strains(self) -> Floats:
        """(live,) `(length - rest) / rest`; NaN for an edge with no rest length."""
        self._stores.update_lengths(self._edge_rows)
        return read_only(self._stores.strains(self._edge_rows)[self.live])

    @property
    def faces(self) -> Ints:
        """(f, 3) the triangles with no retired edge. A grid has two in each cell."""
        return read_only(self._shape.triangles[self._whole_faces()])

    @property
    def tensions(self) -> Floats:
        """(live,) N/m: the elastic tension per width along each edge; in N with no faces. For `Fabric` only."""
        if not isinstance(fabric := self._material, Fabric):
            raise ValueError("tensions are in N/m, so they need a Fabric; this cloth has Springs or no material")
        tensions = fabric._tensions(self._shape, self.positions, self.rest_lengths, self.stiffness_scale, self.live)
        return read_only(tensions[self.live])

    def surface(self) -> Surface:
        """A mesh to draw or export. Its lips reach to the middle of each retired edge, so no cloth is lost."""
        return surface(self._shape, self.positions, self.live)

    def select(self, selector: Selector) -> Ints:
        """Indices for a name, indices, a mask, or a box `(lower, upper)` round the present positions.

        The names are "top", "bottom", "left", "right", "corners", "top_corners", "bottom_corners" and "center".
        """
        return selectors.select(self._shape, self._shape.points if self._home is None else self.positions, selector)

    def pieces(self) -> Ints:
        """(n,) a label for each connected piece, from 0 in order of lowest index; -1 where `keep` is false."""
        keep = self._shape.keep
        labels = np.full(len(keep), -1)
        labels[keep] = np.unique(topology.lowest_connected(len(keep), self.edges)[keep], return_inverse=True)[1]
        return labels

    def break_edges(self, edge_ids: ArrayLike) -> int:
        """Retire edges, given as ids or a mask, and return how many of them were live."""
        ids = checks.selection("edge_ids", edge_ids, len(self.all_edges))
        ids = ids[self.live[ids]]
        self._stores.retire(ids + self._edge_rows.start)
        return len(ids)

    def cut(self, a: ArrayLike, b: ArrayLike, direction: ArrayLike | None = None) -> int:
        """Cut from `a` to `b`, through every layer that lies along `direction`, and return the edges cut.

        By default the cut goes straight through the plane that fits the cloth best.
        """
        start, end = checks.vector("a", a), checks.vector("b", b)
        along = None if direction is None else checks.direction("direction", direction)
        return self.break_edges(cutting.across_segment(self._shape, self.positions, start, end, along))

    def cut_plane(self, point: ArrayLike, normal: ArrayLike) -> int:
        """Cut every edge that crosses a plane, and return how many. A particle on it stays behind it."""
        plane = checks.vector("point", point), checks.direction("normal", normal)
        return self.break_edges(cutting.across_plane(self._shape, self.positions, *plane)[0])

    def place(self, positions: ArrayLike, velocities: ArrayLike = 0) -> None:
        """Put the cloth somewhere else, with its pins and out of any grip, passing through nothing on the way."""
        shape = self._shape.points.shape
        new, speeds = (checks.array("positions", positions, shape), checks.broadcast("velocities", velocities, shape))
        self.positions[:] = new
        self.velocities[:] = speeds
        if self._dashpots is not None:
            self._dashpots[:] = np.nan
        self._slip_from_grips()
        p = self._stores.p
        p.previous[:, self._rows], p.travel[:, self._rows] = new.T, 0.0
        if (pins := self._companion(Pins)) is not None:
            pins.targets[:] = new[pins.indices]

    def __repr__(self) -> str:
        return f"<Cloth of {len(self._shape.points)} particles and {len(self.all_edges)} edges>"

    @classmethod
    def _repaired(cls, source: str, shape: Shape) -> Self:
        if shape.repairs:
            warn(f"repaired {source}: {'; '.join(shape.repairs)}", RepairWarning)
        return cls(shape)

    @property
    def _stores(self) -> Tables:
        if self._home is None:
            Tables().adopt(self, 0)
        assert self._home is not None
        return self._home

    @property
    def _material(self) -> Material | None:
        """The entity's own or, for a cloth with faces, cotton."""
        return self._companion(Material) or (_COTTON if self._shape.has_faces else None)

    def _companion(self, kind: type[_C]) -> _C | None:
        return find(self._companions, kind)

    def _body(self) -> tuple[Any, ...]:
        """Its record of `kernels.rows.BODY`."""
        drag, material = self._companion(Drag), self._material
        rows = (self._rows.start, self._rows.stop, self._edge_rows.start, self._edge_rows.stop)
        rate = 0.0 if drag is None else drag.rate
        if isinstance(material, Springs):
            return (*rows, True, material.damping, rate, -1.0, 0.0)
        if isinstance(material, Fabric):
            return (*rows, False, 1.0, rate, material.friction, material.thickness / 2)
        return (*rows, False, 1.0, rate, -1.0, 0.0)

    def _update_masses(self) -> None:
        """Follow a change of material, except where the user has written a mass."""
        material = self._material
        if material is None or (self._tables is None and self._weighed_as):  # out of a world it keeps what it had
            return
        if self._weighed_as != (setting := (type(material), material._mass_setting())):
            masses, nominal = self._stores.p.mass[self._rows], material._masses(self._shape) + self._burden
            np.copyto(masses, nominal, where=masses == self._nominal_masses)
            self._weighed_as, self._nominal_masses = setting, read_only(nominal)

    def _carry(self, burden: Floats) -> None:
        masses, gain = self.masses, burden - self._burden
        masses += gain
        self._burden, self._nominal_masses = read_only(burden.copy()), read_only(np.array(self._nominal_masses + gain))

    def _whole_faces(self) -> Bools:
        return np.array(np.append(self.live, True)[self._shape.triangle_edges].all(axis=1))

    def _faces(self) -> Faces:
        return Faces(self._shape.triangles, self._shape.triangle_edges, self._rows.start, self._edge_rows.start)

    def _unpin(self, indices: Ints) -> None:
        p, rows = self._stores.p, self._rows.start + indices
        p.pinned[rows], p.pull[:, rows] = False, 0.0
        self._stores.known.clear()

    def _resume_hold(self, indices: Any, targets: Any, forces: Any) -> None:
        check_form("indices", indices, Shaped(np.int64, (None,)))
        count = len(checks.indices("held particles", indices, len(self._shape.points)))
        check_form("targets", targets, floats(count, 3))
        check_form("forces", forces, floats(count, 3))
        self._stores.p.pinned[self._rows.start + indices] = True

    def _slip_from_grips(self, indices: Ints | None = None) -> None:
        for grip in self._grips:
            grip._let_go(self, np.arange(len(self._shape.points)) if indices is None else indices)

    def _meet(self, companions: Components) -> None:
        self._companions = companions
        self._stores.layout_changed()

    def _validate(self) -> None:
        if self._material is None:
            raise ValueError(
                "a Cloth with no faces needs a material: add Fabric(density=..., stretch=...) or Springs()"
            )

    def _needs_validating(self) -> bool:
        return self._material is None

    def _resume(self, cloth: Cloth | None) -> None:
        for name, masses in (("nominal_masses", self._nominal_masses), ("burden", self._burden)):
            check_form(name, masses, floats(len(self._shape.points)), float)

    def _check_columns(self) -> None:
        """Name the first value written in place that makes no sense."""
        if inputs_are_sound(
            self._stores.p,
            self._stores.e,
            *(n for rows in (self._rows, self._edge_rows) for n in (rows.start, rows.stop)),
        ):
            return
        for name, in_use, check in (
            ("masses", self._shape.keep, checks.positive),
            ("rest_lengths", self.live, checks.non_negative),
            ("stiffness_scale", self.live, checks.non_negative),
        ):
            values = getattr(self, name)[in_use]
            for suspect in (values.argmin(), values.argmax()) if len(values) else ():  # both find a NaN
                check(f"{name}[{np.flatnonzero(in_use)[suspect]}]", values[suspect])

    def _attach(self, tables: Tables, entity: int, cloth: Cloth | None) -> None:
        super()._attach(tables, entity, cloth)
        tables.adopt(self, entity)

    def _detach(self) -> None:
        super()._detach()
        self._companions = {}
        self._slip_from_grips()
        Tables().adopt(self, 0)
