"""What every format needs of a still: named meshes."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...checks import Floats, Ints
from ...core.files import identifier
from ..still import ClothPart, FrameData, Part

SOLID_COLOR, FLOOR_COLOR, WATER_COLOR = "#b4b8c0", "#e6e6e6", "#4a9be0"
_SHARP = np.radians(30)  # between a triangle and the mean at its corner
_MUD, _HALF_MUDDY = np.array([0.45, 0.29, 0.12]), 60.0  # kg/m³


def linear(srgb: Any) -> Any:
    return np.where((srgb := np.asarray(srgb)) <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def muddiness(sediment: Floats) -> Floats:
    return np.array(sediment / (sediment + _HALF_MUDDY))


def muddied(color: Any, shares: Floats) -> Floats:
    """(n, 3)"""
    return np.array(np.outer(1 - shares, color[:3]) + np.outer(shares, _MUD))


class Piece(NamedTuple):
    part: Part
    color: tuple[float, float, float]  # sRGB
    vertices: Floats  # (v, 3) m, z up
    cells: Ints  # (f, 3) triangles or, for a rope, (m, 2) lines
    uv: Floats | None = None  # (f, 3, 2)
    particles: Ints | None = None  # (v,) of a cloth or water: the one that each vertex moves with
    sediment: Floats | None = None  # (v,) kg/m³, of water that carries any

    def by_vertex(self, column: str) -> Floats:
        assert isinstance(self.part, ClothPart)
        return self.part.by_particle(column)[self.particles]

    @property
    def strain(self) -> Floats | None:
        return self.by_vertex("strain") if isinstance(self.part, ClothPart) else None

    @property
    def face_fields(self) -> dict[str, Floats]:
        """A cloth's strains and stresses, for each of `cells`."""
        part = self.part
        if not isinstance(part, ClothPart) or self.is_rope:
            return {}
        return {name: part.on_surface(name) for name in part.face_fields if part.is_by_face(name)}

    def normals(self) -> Floats:
        """(v, 3) unit: the mean of the triangles' at each vertex, weighted by their angles there."""
        corners = self.vertices[self.cells]
        ahead, behind = (np.roll(corners, way, axis=1) - corners for way in (-1, 1))
        across = np.cross(ahead, behind)
        size = np.linalg.norm(across, axis=2, keepdims=True)
        angles = np.arctan2(size, (ahead * behind).sum(axis=2, keepdims=True))
        sums = np.zeros_like(self.vertices)
        np.add.at(sums, self.cells, across * angles / np.where(size > 0, size, 1))
        return _unit(sums)

    def corner_normals(self) -> Floats:
        """(f, 3, 3) unit. A corner at a sharp edge, such as a box's, takes its own triangle's."""
        a, b, c = self.vertices[self.cells].transpose(1, 0, 2)
        smooth, flat = self.normals()[self.cells], _unit(np.cross(b - a, c - a))[:, None]
        return np.where((smooth * flat).sum(axis=2, keepdims=True) > np.cos(_SHARP), smooth, flat)

    @property
    def is_rope(self) -> bool:
        return bool(self.cells.shape[1] == 2)

    @property
    def linear_color(self) -> list[float]:
        return [float(part) for part in linear(self.color)]

    def split_at_seams(self) -> "Piece":
        """For formats with one UV a vertex; `uv` becomes (v, 2). With no seam the vertices stay as they are."""
        if self.uv is None:
            return self
        corners = np.c_[self.cells.ravel(), self.uv.reshape(-1, 2).round(9)]
        _, first, cells = np.unique(corners, axis=0, return_index=True, return_inverse=True)
        source = self.cells.ravel()[first]
        particles = None if self.particles is None else self.particles[source]
        return Piece(
            self.part, self.color, self.vertices[source], cells.reshape(-1, 3), self.uv.reshape(-1, 2)[first], particles
        )


def _unit(vectors: Floats) -> Floats:
    """(n, 3). One of no length points up, as glTF and USD take only unit normals."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.where(lengths > 0, vectors / np.where(lengths > 0, lengths, 1), (0, 0, 1))


def pieces_of(still: FrameData, around: Floats | None = None, water: bool = True) -> Iterator[Piece]:
    """The cloths, the `water`'s surfaces and, given points `around` which to cut the planes, the colliders."""
    from matplotlib.colors import to_rgb

    for index, cloth in enumerate(still.cloths):
        yield _piece_of(cloth, to_rgb(cloth.style.color or f"C{index}"))
    for body in still.waters if water else ():
        vertices, faces, nearest = body.mesh(still.cloths)
        if len(faces):
            sediment = None if body.concentrations is None else body.concentrations[nearest]
            yield Piece(body, to_rgb(body.style.color or WATER_COLOR), vertices, faces, None, nearest, sediment)
    for solid in still.solids if around is not None else ():
        if around is not None and solid.kind != "room" and len((mesh := solid.mesh(around))[1]):
            yield Piece(solid, to_rgb(colour_of(solid)), *mesh)


def colour_of(solid: Part) -> Any:
    if "clarity" in solid.values:  # the surface of water
        return tuple(solid.values["color"].tolist()) if "color" in solid.values else WATER_COLOR
    return solid.style.color or (FLOOR_COLOR if solid.kind == "plane" else SOLID_COLOR)


def _piece_of(cloth: ClothPart, color: tuple[float, float, float]) -> Piece:
    surface = cloth.surface
    if not len(surface.faces):
        return Piece(cloth, color, cloth.positions, cloth.edges, None, np.arange(len(cloth.positions)))
    used, faces = np.unique(surface.faces, return_inverse=True)
    return Piece(cloth, color, surface.vertices[used], faces.reshape(-1, 3), surface.uv, surface.particles[used])


class Names:
    """A safe and distinct word for each part, the same in every frame."""

    def __init__(self, *reserved: str) -> None:
        self._taken, self._words = set(reserved), dict[tuple[int, str], str]()

    def __call__(self, part: Part) -> str:
        suffix = "_water" * ("clarity" in part.values)
        if (key := (part.entity, part.kind + suffix)) not in self._words:
            self._words[key] = identifier(part.name + suffix, self._taken)
        return self._words[key]
