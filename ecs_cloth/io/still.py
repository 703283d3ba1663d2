"""One moment of a world, as far as it can be seen. Plots, films, export and the viewer all start from this."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .. import checks
from ..checks import Bools, Floats, Ints
from ..components.checked import Checked
from ..components.cloth import Cloth
from ..components.colliders import Collider, PlaneCollider, RoundCollider
from ..components.labels import Style
from ..components.solids import HeightfieldCollider
from ..components.storage import ClothStorage
from ..geometry import topology
from ..geometry.deformation import FaceField, stretches_of
from ..geometry.grain import upright
from ..geometry.shape import MeshShape, Shape
from ..geometry.surface import Surface, surface
from ..world import World, state_of
from . import solids
from .archive import Arrays

_BUILT_IN = ClothStorage()
FACE_STRAINS, FACE_STRESSES = (tuple(f"{way}_{kind}" for way in FaceField._fields) for kind in ("strain", "stress"))


@dataclass(eq=False)
class Part:
    entity: int
    name: str
    style: Style
    kind: str  # "cloth" or "water"; or for a collider "round", "plane", "mesh" or "room"; or "lines" or "camera"
    fixed: Any  # what never changes: a cloth's Shape, or a collider's triangles
    values: Arrays  # what may change from frame to frame


class ClothPart(Part):
    fixed: Shape

    @property
    def positions(self) -> Floats:
        return self.values["positions"]

    @property
    def live(self) -> Bools:
        return self.values["live"]

    @cached_property
    def edges(self) -> Ints:
        return self.fixed.edges.compress(self.live, axis=0)

    @cached_property
    def surface(self) -> Surface:
        return surface(self.fixed, self.positions, self.live)

    @cached_property
    def piece_sizes(self) -> Floats:
        """(n,) of the piece that each particle is in, as a share of the largest; 0 for one that is masked out."""
        pieces, keep = topology.lowest_connected(len(self.positions), self.edges), self.fixed.keep
        sizes = np.bincount(pieces[keep], minlength=len(pieces))
        return np.asarray(keep * sizes[pieces] / sizes.max())

    @cached_property
    def framed(self) -> Floats:
        """The positions to fit a picture to. A few flung particles would otherwise shrink all else to a dot."""
        return np.array(self.positions[self.piece_sizes >= 0.02])

    @property
    def columns(self) -> list[str]:
        """Those that `by_particle` takes, besides "strain"."""
        usable = (key for key, values in self.values.items() if not key.startswith("edges.") or values.ndim == 1)
        return [key.partition(".")[2] for key in usable if "." in key]

    @cached_property
    def _strains(self) -> Floats:
        rest = np.where(self.values.get("damage", 0.0) == 0, self.values["rest_lengths"], 0.0)[self.live]
        return self._highest(topology.lengths(self.positions, self.edges) / np.where(rest > 0, rest, np.nan) - 1)

    @property
    def shades(self) -> Floats:
        """(n,) a factor on its colour: wet cloth is darker."""
        return np.array(1 - 0.55 * np.clip(self.values.get("particles.wetness", np.zeros(len(self.positions))), 0, 1))

    @property
    def filters(self) -> Floats:
        """(n, 3) the same for red, green and blue, with any dye."""
        return np.asarray(self.shades[:, None] * self.values.get("particles.tint", np.ones(3)))

    def by_particle(self, column: str) -> Floats:
        """(n,): a particle column, or the highest value among each particle's live edges."""
        if (own := self.values.get(f"particles.{column}")) is not None:
            return np.array(own if own.ndim == 1 else np.linalg.norm(own, axis=1), dtype=np.float64)
        if column == "strain":
            return self._strains
        if column in ("damage", "tear_time") and column not in self.columns:
            return self._torn(column)
        if self.is_by_face(column):
            values, corners = self.by_face(column), self.fixed.triangles
            used, count = corners[np.isfinite(values)].ravel(), len(self.positions)
            sums = np.bincount(used, values[np.isfinite(values)].repeat(3), count)
            return np.asarray(sums / np.maximum(np.bincount(used, minlength=count), 1))
        if column not in self.columns:
            known = ", ".join(self.columns) or "there is none"
            raise ValueError(
                f'color must be "strain", "damage", "tear_time", "style" or a column ({known}), not {column!r}; '
                f"or one of {', '.join(FACE_STRAINS + FACE_STRESSES)}"
            )
        return self._highest(self.values[f"edges.{column}"][self.live].astype(float))

    def is_by_face(self, column: str) -> bool:
        return column in FACE_STRAINS + FACE_STRESSES and column not in self.columns

    @cached_property
    def face_fields(self) -> dict[str, Floats]:
        """For each of its shape's triangles; NaN for one that is torn. Stresses only if they were taken."""
        if not (shape := self.fixed).has_faces:
            return {}
        angles = self.values.get("warp_angles", shape.derived(upright) if isinstance(shape, MeshShape) else None)
        stretches = stretches_of(shape, self.positions, self.values["rest_lengths"], angles)
        fields = dict(zip(FACE_STRAINS, stretches.strains(), strict=True))
        if "face_stresses" in self.values:
            fields |= zip(FACE_STRESSES, stretches.stresses(*self.values["face_stresses"] * 1.0), strict=True)
        whole = np.append(self.live, True)[shape.triangle_edges].all(axis=1)
        return {name: np.where(whole, values, np.nan) for name, values in fields.items()}

    def by_face(self, column: str) -> Floats:
        if self.fixed.is_solid and column not in self.face_fields:
            raise ValueError(f'color: {self.name} is a solid, whose stress is not by face; use "von_mises"')
        if self.fixed.has_faces and column not in self.face_fields:
            raise ValueError(f"color: {self.name} has no stresses; its material has none, or its run did not keep them")
        return self.face_fields.get(column, np.zeros(0))

    def on_surface(self, column: str) -> Floats:
        """For each of `surface.faces`: a whole face's own value, if the column is by face; or its corners' mean."""
        values: Floats = self.by_particle(column)[self.surface.particles[self.surface.faces]].mean(axis=1)
        if self.is_by_face(column):
            own = self.by_face(column)[np.append(self.live, True)[self.fixed.triangle_edges].all(axis=1)]
            values[: len(own)] = np.nan_to_num(own)  # they come first
        return values

    def _torn(self, column: str) -> Floats:
        """Over all of a particle's edges: the most damage; or the first time at which one went, and NaN if none has."""
        values, ends = np.full(len(self.positions), np.nan), self.fixed.edges.ravel()
        if column == "damage":
            np.fmax.at(values, ends, self.values.get("damage", 1.0 - self.live).repeat(2))
            return np.where(np.isnan(values), 0.0, values)
        np.fmin.at(values, ends, np.where(self.live, np.nan, self.values.get("torn_at", np.nan)).repeat(2))
        return values

    def _highest(self, on_edges: Floats) -> Floats:
        values = np.full(len(self.positions), np.nan)
        np.fmax.at(values, self.edges.ravel(), on_edges.repeat(2))
        return np.where(np.isfinite(values), values, 0.0)


class SolidPart(Part):
    fixed: Ints

    def mesh(self, around: Floats, shrunk: float = 1.0, sides: int = 48) -> tuple[Floats, Ints]:
        """Vertices and triangles. Of a plane, only the part under the points `around`. `sides` go round a ball."""
        nodes = self.values["nodes"]
        if self.kind == "round":
            return solids.capsule(nodes[0], nodes[-1], shrunk * float(self.values["radius"]), sides)
        if self.kind == "plane":
            return solids.plane_patch(nodes[0], nodes[1] - nodes[0], around)
        if "turn" in self.values:
            nodes = self.values["center"] + nodes @ self.values["turn"].T
        return nodes, self.fixed


class WaterPart(Part):
    @property
    def positions(self) -> Floats:
        return self.values["positions"]

    @property
    def spacing(self) -> float:
        return float(self.values["spacing"])

    @property
    def columns(self) -> list[str]:
        return [key.removeprefix("water.") for key in self.values if key.startswith("water.")]

    @property
    def concentrations(self) -> Floats | None:
        """(n,) kg/m³ of sediment."""
        return None if "sediment" not in self.columns else self.values["water.sediment"] / self.spacing**3

    def mesh(self, cloths: list[ClothPart]) -> tuple[Floats, Ints, Ints]:
        """Vertices, triangles, and the particle nearest to each vertex."""
        from ..fluid.surface import surface

        starts = np.cumsum([0, *(len(cloth.positions) for cloth in cloths)])
        whole = (
            cloth.fixed.triangles[np.append(cloth.live, True)[cloth.fixed.triangle_edges].all(axis=1)]
            for cloth in cloths
        )
        faces = np.concatenate([_NO_TRIANGLES, *(own + start for own, start in zip(whole, starts, strict=False))])
        return surface(
            self.positions, self.spacing, np.concatenate([np.zeros((0, 3)), *(c.positions for c in cloths)]), faces
        )

    @property
    def framed(self) -> Floats:
        """Its bounds, but for spray."""
        if not len(self.positions):
            return self.positions
        return np.array(np.quantile(self.positions, (0.005, 0.995), axis=0) + np.array([[-1], [1]]) * self.spacing)


class FrameData(NamedTuple):
    frame: int  # the number of frames completed
    time: float
    parts: list[Part]

    @property
    def cloths(self) -> list[ClothPart]:
        """Without any that has diverged."""
        return [p for p in self.parts if isinstance(p, ClothPart) and np.isfinite(p.positions).all()]

    @property
    def solids(self) -> list[SolidPart]:
        return [part for part in self.parts if isinstance(part, SolidPart)]

    @property
    def waters(self) -> list[WaterPart]:
        return [p for p in self.parts if isinstance(p, WaterPart) and np.isfinite(p.positions).all()]

    def of_kind(self, kind: str) -> list[Part]:
        return [part for part in self.parts if part.kind == kind]

    def framed(self) -> Floats:
        return np.concatenate(
            [np.zeros((0, 3)), *(cloth.framed for cloth in self.cloths), *(w.framed for w in self.waters)]
        )


PART_TYPES: dict[str, type[Part]] = {
    "cloth": ClothPart,
    "water": WaterPart,
    **dict.fromkeys(("round", "plane", "mesh", "room"), SolidPart),
    "lines": Part,
    "camera": Part,
}
_NO_TRIANGLES = np.zeros((0, 3), np.int64)


def is_built_in(column: str) -> bool:
    return column in _BUILT_IN.particles or column in _BUILT_IN.edges


class FrameTaker:
    """Takes stills. A user's shape is traced when it is first seen, and after that only moved."""

    def __init__(self, all_columns: bool = False, stresses: bool = False) -> None:
        self.stresses = stresses
        self._all_columns = all_columns  # or only those that plug-ins added
        self._traced: dict[int, tuple[Collider, Floats, Ints]] = {}

    def take(self, world: World) -> FrameData:
        parts: list[Part] = []

        def add(entity: int, kind: str, fixed: Any, values: Arrays) -> None:
            style = copy.copy(world.try_component(entity, Style)) or _PLAIN
            own = {key: np.array(value, order="C") for key, value in values.items()}
            parts.append(PART_TYPES[kind](entity, state_of(world).label(entity), style, kind, fixed, own))

        for entity, cloth in world.get_component(Cloth):
            add(entity, "cloth", cloth.run_state.shape, self._values_of(world, cloth))
        grounds = {}
        for entity, component in state_of(world).derived(_drawn, world):
            if (drawing := component.drawing()) is None:
                continue
            kind, values, triangles = drawing
            if kind == "ground":
                grounds[entity] = values
            elif kind in ("water", "mesh", "lines", "camera"):
                triangles = _checked_cells(f"{type(component).__name__}.drawing's", kind, values, triangles)
                add(entity, kind, _NO_TRIANGLES if triangles is None else triangles, values)
            else:
                raise ValueError(
                    f'{type(component).__name__}.drawing must be of "mesh", "lines", "water" or "ground", not {kind!r}'
                )
        known, self._traced = self._traced, {}
        for entity, collider in world.get_component(Collider):
            nodes, skeleton = collider.get_nodes(), collider.get_skeleton()
            if skeleton is None:
                around = FrameData(0, 0.0, parts).framed
                _, nodes, triangles = self._traced[id(collider)] = known.get(id(collider)) or (
                    collider,
                    *solids.traced(collider, around()),
                )
                add(
                    entity,
                    "mesh",
                    triangles,
                    {"nodes": nodes, "center": collider.get_pivot(), "turn": collider.run_state.orientation},
                )
            elif isinstance(collider, RoundCollider):
                add(entity, "round", _NO_TRIANGLES, {"nodes": nodes, "radius": np.array(collider.radius)})
            elif isinstance(collider, PlaneCollider):
                add(entity, "plane", _NO_TRIANGLES, {"nodes": nodes[:2]})
            elif isinstance(collider, HeightfieldCollider):
                add(
                    entity,
                    "mesh",
                    skeleton.triangles,
                    {"nodes": nodes, "lattice": np.array(collider.heights.shape), **grounds.get(entity, {})},
                )
            else:
                add(
                    entity,
                    "room" if getattr(collider, "inside", False) else "mesh",
                    skeleton.triangles,
                    {"nodes": nodes},
                )
        return FrameData(world.frame, world.time, parts)

    def _values_of(self, world: World, cloth: Cloth) -> Arrays:
        values: Arrays = {"positions": cloth.positions, "live": cloth.live, "rest_lengths": cloth.rest_lengths}
        values |= {"damage": cloth.damage, "torn_at": cloth.run_state.damage().torn_at}
        if not cloth.run_state.shape.has_faces:
            values["thickness"] = np.array(float(getattr(cloth.run_state.material, "thickness", 0.0)))
        if cloth.run_state.is_woven_mesh:
            values["warp_angles"] = np.asarray(cloth.run_state.warp_angles())
        with np.errstate(all="ignore"):  # a frame that has diverged is kept too
            stresses = cloth.run_state.face_stresses() if self.stresses else None
        if stresses is not None:
            values["face_stresses"] = stresses.clip(-1e30, 1e30).astype(np.float32)
        for name, rows in (("particles", cloth.rows), ("edges", cloth.edge_rows)):
            store, built_in = getattr(world, name), () if self._all_columns else getattr(_BUILT_IN, name)
            values |= {f"{name}.{column}": store[column][rows] for column in store if column not in built_in}
        return values


def _checked_cells(owner: str, kind: str, values: Arrays, cells: Any) -> Any:
    """The camera's kernels check no index. An array that is fit already is kept, so that a run stores it once."""
    if (corners := {"mesh": 3, "lines": 2}.get(kind)) is None or cells is None:
        return cells
    nodes = checks.array(f"{owner} nodes", values.get("nodes"), (None, 3), finite=False)
    if kind == "lines":
        checks.array(f"{owner} radius", values.get("radius", 0.0), ())
    checks.array(f"{owner} triangles", cells, (None, corners))
    checks.indices(f"{owner} triangles", cells, len(nodes))
    return cells if isinstance(cells, np.ndarray) and cells.dtype.kind == "i" else np.array(cells, np.int64)


def _drawn(world: World) -> list[tuple[int, Any]]:
    return [(entity, own) for entity, own in world.get_component(Checked) if callable(getattr(own, "drawing", None))]


_PLAIN = Style()
