"""A cloth: a shape at rest, and a handle on its rows in the stores."""

import os
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import Bools, Floats, Ints, read_only
from ..errors import RepairWarning, warn
from ..geometry import cutting, polygons, topology
from ..geometry.deformation import FaceField
from ..geometry.grid import GridShape
from ..geometry.panel import outline_shape
from ..geometry.pattern import read_pattern
from ..geometry.placement import Placement
from ..geometry.reading import read_mesh
from ..geometry.remeshing import remeshed
from ..geometry.repair import check_weld, repair
from ..geometry.shape import PatternShape, Shape, network
from ..geometry.surface import Surface, surface
from .base import Bound
from .checked import StateOf, check_form, floats
from .cloth_state import ClothState
from .selectors import Selector
from .storage import ClothStorage


class _Rows:
    """A writable view of a cloth's rows in one column. Assigning to it checks the values, and copies them in."""

    def __init__(self, store: str, column: str, doc: str, check: checks.Check | None = None) -> None:
        self._store, self._column, self._check, self.__doc__ = store, column, check, doc

    def __set_name__(self, _: type, name: str) -> None:
        self._name = name

    def __get__(self, cloth: "Cloth", _: type | None = None) -> Floats:
        if cloth is None:
            return self
        state = cloth.run_state
        if self._column == "mass":
            stores = state.stores
            state.update_masses()
            if state.weighed_as is None:
                raise ValueError("a Cloth with no faces has no masses until it is in a world, with a material")
            return stores.p.mass[state.rows]
        view: Floats = getattr(state.stores, self._store)[self._column]
        return view[state.rows if self._store == "particles" else state.edge_rows]

    def __set__(self, cloth: "Cloth", values: ArrayLike) -> None:
        view = self.__get__(cloth)
        # After `+=` the values are in place already, and the next frame's own checks will see them.
        if not (isinstance(values, np.ndarray) and values.__array_interface__ == view.__array_interface__):
            checked = checks.broadcast(self._name, values, view.shape)
            if self._check is not None:
                self._check(
                    self._name, checked[cloth.run_state.shape.keep if self._store == "particles" else ...].min()
                )
            view[...] = checked


class Cloth(Bound):
    """Particles joined by edges. Make one with `grid`, or with one of the methods whose names begin `from_`.

    Indices and edge ids are the cloth's own, and never change. The writable arrays are views, good until
    an entity or a component is next added or removed.
    """

    positions = _Rows("particles", "position", "(n, 3) m. Between frames, a write moves without kicking.")
    velocities = _Rows("particles", "velocity", "(n, 3) m/s")
    forces = _Rows("particles", "force", "(n, 3) N, on top of gravity")
    masses = _Rows("particles", "mass", "(n,) kg", checks.positive)
    rest_lengths = _Rows("edges", "rest_length", "(m,) m, by edge id", checks.non_negative)
    stiffness_scale = _Rows("edges", "stiffness_scale", "(m,) by edge id", checks.non_negative)
    # The last three are stored by its solver.
    run_state = StateOf(ClothState)
    scene_forms: ClassVar = {
        "grid": ("grid", 2),
        "file": ("from_file", 1),
        "vertices": ("from_mesh", 1),
        "points": ("from_edges", 1),
        "outline": ("from_outline", 1),
        "pattern": ("from_pattern", 1),
    }

    def __init__(self, shape: Shape | None = None, /) -> None:
        if not isinstance(shape, Shape):
            raise TypeError("make a Cloth with Cloth.grid, Cloth.from_mesh, Cloth.from_file or Cloth.from_edges")
        state = self.run_state
        state.shape, state.owner = shape, self
        state.rows, state.edge_rows = slice(0, len(shape.points)), slice(0, len(shape.edges))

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
        *,
        rotation: ArrayLike | None = None,
        size: float | None = None,
        spacing: float | None = None,
    ) -> Self:
        """An OBJ, PLY, STL, glTF or USD file. `up` names its up axis, and `spacing`, in m, meshes it afresh.

        `scale` turns its unit into metres; or `size` is its longest side. It turns by `rotation` about the file's own
        origin, which goes to `origin`. By default only open seams are welded. `weld=True` merges all vertices that
        coincide, a number those within that many metres, and `False` none.
        """
        spacing = checks.optional(checks.positive)("spacing", spacing)
        shape, clips = read_mesh(path, Placement(scale, up, origin, rotation, size), weld)
        if clips:
            shape.repairs += (f"animations passed over, as only a MeshCollider plays one: {len(clips)}",)
        return cls._repaired(str(path), shape if spacing is None else remeshed(shape, spacing))

    @classmethod
    def from_outline(
        cls,
        points: ArrayLike,
        spacing: float,
        holes: Any = (),
        origin: ArrayLike = (0, 0, 0),
        u: ArrayLike = (1, 0, 0),
        v: ArrayLike = (0, 1, 0),
    ) -> Self:
        """An even mesh of a flat panel. Its `points` (n, 2), and those of each hole, are in m along `u` and `v`."""
        return cls(outline_shape(points, spacing, holes, origin, u, v))

    @classmethod
    def from_pattern(
        cls,
        path: str | os.PathLike[str],
        spacing: float,
        origin: ArrayLike = (0, 0, 0),
        rotation: ArrayLike | None = None,
    ) -> Self:
        """The panels of a GarmentCode pattern, in their places with z up. A `Sewing` draws them together."""
        return cls(read_pattern(path, spacing, Placement(1, "y", origin, rotation)))

    @classmethod
    def from_edges(cls, points: ArrayLike, edges: ArrayLike) -> Self:
        """A rope, a net, or any other network without faces."""
        return cls(network(points, edges))

    @property
    def repairs(self) -> tuple[str, ...]:
        """What was changed in the mesh on its way in."""
        return self.run_state.shape.repairs

    @property
    def rows(self) -> slice:
        """Its rows in `world.particles`."""
        return self.run_state.rows

    @property
    def edge_rows(self) -> slice:
        """Its rows in `world.edges`."""
        return self.run_state.edge_rows

    @property
    def all_edges(self) -> Ints:
        """(m, 2) by edge id, retired ones too."""
        return self.run_state.shape.edges

    @property
    def initial_lengths(self) -> Floats:
        """(m,) m, by edge id."""
        return self.run_state.shape.lengths

    @property
    def live(self) -> Bools:
        """(m,) by edge id."""
        return read_only(self.run_state.live)

    @property
    def damage(self) -> Floats:
        """(m,) by edge id: the share of its stiffness that tearing has taken; 1 once it has failed or is retired."""
        return read_only(self.run_state.stores.e.damage[self.edge_rows])

    @property
    def edge_ids(self) -> Ints:
        """The ids of the live edges."""
        return self._live_edges()[0]

    @property
    def edges(self) -> Ints:
        """(live, 2) the ends of the live edges."""
        return self._live_edges()[1]

    @property
    def strains(self) -> Floats:
        """(live,) `(length - rest) / rest`; NaN for an edge with no rest length."""
        self.run_state.stores.update_lengths(self.run_state.edge_rows)
        return read_only(self.run_state.stores.strains(self.edge_ids, self.run_state.edge_rows.start))

    @property
    def faces(self) -> Ints:
        """(f, 3) the triangles with no failed or retired edge. A grid has two in each cell."""
        return read_only(self.run_state.shape.triangles[self.run_state.whole_faces()])

    @property
    def tensions(self) -> Floats:
        """(live,) N/m: the elastic tension per width along each edge; in N with no faces. `Springs` has none."""
        solver = getattr(material := self.run_state.material, "solver_class", None)
        if solver is None or (tensions := solver.tensions(self)) is None:
            has = "no material" if material is None else type(material).__name__
            raise ValueError(f"tensions are in N/m, so they need a Fabric or the like; this cloth has {has}")
        live: Floats = tensions[self.live]
        return read_only(live)

    def face_strains(self) -> FaceField:
        """`warp`, `weft`, `shear` (rad), `major` and `minor`, for each of `faces`."""
        return self.run_state.stretches().strains().among(self.run_state.whole_faces())

    def face_stresses(self) -> FaceField:
        """The same for the elastic stress, in N for each metre of width at rest. `Springs` has none."""
        state, stretches = self.run_state, self.run_state.stretches()
        if (stresses := state.face_stresses()) is None:
            raise ValueError(f"stresses need a Fabric or the like; this cloth has {type(state.material).__name__}")
        return stretches.stresses(*stresses).among(state.whole_faces())

    def surface(self) -> Surface:
        """A mesh to draw or export. Its lips reach to the middle of each retired edge, so no cloth is lost."""
        return surface(self.run_state.shape, self.positions, self.live)

    def select(self, selector: Selector) -> Ints:
        """Indices for a name, indices, a mask, or a box `(lower, upper)` round the present positions.

        The names are "top", "bottom", "left", "right", "corners", "top_corners", "bottom_corners" and "center".
        `{"along": points}` is the border from one point to the next, in order; `{"panel": name}` a pattern's panel.
        """
        return self.run_state.select(selector)

    def pieces(self) -> Ints:
        """(n,) a label for each connected piece, from 0 in order of lowest index; -1 where `keep` is false."""
        keep = self.run_state.shape.keep
        labels = np.full(len(keep), -1)
        labels[keep] = np.unique(topology.lowest_connected(len(keep), self.edges)[keep], return_inverse=True)[1]
        return labels

    def break_edges(self, edge_ids: ArrayLike) -> int:
        """Retire edges, given as ids or a mask, and return how many of them were live."""
        if self.run_state.shape.is_solid:
            raise ValueError("a solid cannot be torn or cut")
        ids = checks.selection("edge_ids", edge_ids, len(self.all_edges))
        ids = ids[self.live[ids]]
        self.run_state.stores.retire(ids + self.run_state.edge_rows.start)
        return len(ids)

    def cut(self, a: ArrayLike, b: ArrayLike, direction: ArrayLike | None = None) -> int:
        """Cut from `a` to `b`, through every layer that lies along `direction`, and return the edges cut.

        By default the cut goes straight through the plane that fits the cloth best.
        """
        start, end = checks.vector("a", a), checks.vector("b", b)
        along = None if direction is None else checks.direction("direction", direction)
        return self.break_edges(cutting.across_segment(self.run_state.shape, self.positions, start, end, along))

    def cut_plane(self, point: ArrayLike, normal: ArrayLike) -> int:
        """Cut every edge that crosses a plane, and return how many. A particle on it stays behind it."""
        plane = checks.vector("point", point), checks.direction("normal", normal)
        return self.break_edges(cutting.across_plane(self.run_state.shape, self.positions, *plane)[0])

    def place(self, positions: ArrayLike, velocities: ArrayLike = 0) -> None:
        """Put the cloth somewhere else, with its pins and out of any grip, passing through nothing on the way."""
        shape = self.run_state.shape.points.shape
        new, speeds = (checks.array("positions", positions, shape), checks.broadcast("velocities", velocities, shape))
        self.positions[:] = new
        self.velocities[:] = speeds
        state = self.run_state
        state.slip_from_grips()
        state.stores.p.previous[:, state.rows], state.stores.p.travel[:, state.rows] = new.T, 0.0
        if state.storage is not None and state not in state.storage.placed:
            state.storage.placed.append(state)
        for companion in state.companions.values():
            if isinstance(companion, Bound):
                companion.on_place()

    def __repr__(self) -> str:
        return f"<Cloth of {len(self.run_state.shape.points)} particles and {len(self.all_edges)} edges>"

    @classmethod
    def _repaired(cls, source: str, shape: Shape) -> Self:
        if shape.repairs:
            warn(f"repaired {source}: {'; '.join(shape.repairs)}", RepairWarning)
        return cls(shape)

    def _live_edges(self) -> tuple[Ints, Ints]:
        state = self.run_state
        if state.live_edges is None:
            ids = np.flatnonzero(state.live)
            state.live_edges = (
                read_only(ids),
                read_only(self.all_edges[ids] if len(ids) < len(state.live) else self.all_edges),
            )
        return state.live_edges

    def check_values(self) -> None:
        if (material := self.run_state.material) is None:
            raise ValueError(
                "a Cloth with no faces needs a material: add Fabric(density=..., stretch=...) or Springs()"
            )
        if material.solver_class is None:
            raise ValueError(
                f"{type(material).__name__} has no solver: put @ext.solves({type(material).__name__}) on one"
            )
        if self._has_open_pattern():
            state = self.run_state
            state.knows_of_stitches = True
            warn(f"{state.label} has a pattern whose stitches nothing sews; add a Sewing to its entity", UserWarning)

    def _has_open_pattern(self) -> bool:
        state = self.run_state
        return isinstance(state.shape, PatternShape) and len(state.shape.stitches) > 0 and not state.knows_of_stitches

    def needs_checking(self) -> bool:
        return getattr(self.run_state.material, "solver_class", None) is None or self._has_open_pattern()

    def on_attach(self) -> None:
        assert self.run_state.storage is not None
        self.run_state.owner = self
        self.run_state.storage.adopt(self.run_state)

    def on_resume(self) -> None:
        state = self.run_state
        if state.face_damage is not None:
            check_form("face_damage", state.face_damage, floats(None, len(state.shape.triangles)))
        for name, masses in (("nominal_masses", state.nominal_masses), ("burden", state.burden)):
            check_form(name, masses, floats(len(state.shape.points)), float)

    def on_detach(self) -> None:
        self.run_state.slip_from_grips()
        ClothStorage().adopt(self.run_state)
