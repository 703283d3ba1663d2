"""Boxes and ground."""

import itertools
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from .. import checks
from ..checks import Floats, Ints, read_only
from ..core.files import atomic
from ..errors import FileError
from ..geometry import terrain, topology
from ..geometry.rotation import check_rotation
from .colliders import DEFAULT_FRICTION, Collider, Skeleton

_CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
_SIDES = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])


def skeleton_of(triangles: Ints, count: int) -> Skeleton:
    return Skeleton(read_only(topology.unique_edges(topology.sides(triangles), count)), read_only(triangles))


_BOX = Skeleton(
    topology.unique_edges(np.stack([_SIDES, np.roll(_SIDES, 1, axis=1)], axis=2), 8),
    _SIDES[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3),
)


def _sizes(count: int) -> checks.Check:
    def check(name: str, value: Any) -> Floats:
        sizes = checks.array(name, value, (count,))
        checks.positive(name, sizes.min())
        return sizes

    return check


@dataclass(eq=False)
class BoxCollider(Collider):
    """Solid or, with `inside`, hollow: a room that cloth stays in."""

    center: Any  # (3,) m
    size: Any  # (3,) m, from side to side
    rotation: Any = None  # a matrix, or the axis times the angle in radians; read back as a matrix
    inside: bool = False
    friction: float = DEFAULT_FRICTION
    field_checks: ClassVar = {
        "center": checks.vector,
        "size": _sizes(3),
        "rotation": check_rotation,
        "inside": checks.flag,
        "friction": checks.non_negative,
    }

    def distance(self, points: Floats) -> tuple[Floats, Floats]:
        own = (checks.array("points", points, (None, 3)) - self.center) @ self.rotation
        beyond = np.abs(own) - self.size / 2
        outside = np.linalg.norm(np.maximum(beyond, 0), axis=1, keepdims=True)
        normals = np.where(
            outside > 0, np.maximum(beyond, 0) / np.maximum(outside, 1e-300), np.eye(3)[beyond.argmax(axis=1)]
        )
        sign = -1 if self.inside else 1
        return sign * (outside[:, 0] + np.minimum(beyond.max(axis=1), 0)), sign * np.copysign(
            normals, own
        ) @ self.rotation.T

    def get_skeleton(self) -> Skeleton:
        return _BOX

    def get_nodes(self) -> Floats:
        nodes: Floats = self.center + (_CORNERS * self.size) @ self.rotation.T
        return nodes

    def place_about(self, pivot: Floats, turn: Floats) -> None:
        self.center[:], self.rotation[:] = pivot, turn @ self.rotation

    def get_inertia(self) -> Floats:
        """(3, 3) m²: about its centre, for each kg."""
        inertia: Floats = self.rotation @ np.diag((self.size**2).sum() - self.size**2) @ self.rotation.T / 12
        return inertia


def _lattice(shape: tuple[int, int]) -> Ints:
    """(f, 3): two triangles in each cell."""
    ids = np.arange(shape[0] * shape[1]).reshape(shape)
    a, b, c, d = ids[:-1, :-1], ids[:-1, 1:], ids[1:, 1:], ids[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3)


def _heights(name: str, value: Any) -> Floats:
    heights = checks.array(name, value, (None, None))
    if min(heights.shape) < 2:
        raise ValueError(f"{name} needs at least 2 rows and 2 columns, but has shape {heights.shape}")
    return heights


@dataclass(eq=False)
class HeightfieldCollider(Collider):
    """Ground, solid below its surface. Rows run along y, and columns along x."""

    heights: Any  # (rows, columns) m, above the origin
    size: Any  # (2,) m, along x and y
    origin: Any = (0.0, 0.0, 0.0)  # (3,) m, under row 0 and column 0
    friction: float = DEFAULT_FRICTION
    field_checks: ClassVar = {
        "heights": _heights,
        "size": _sizes(2),
        "origin": checks.vector,
        "friction": checks.non_negative,
    }
    scene_forms: ClassVar = {"file": ("from_file", 1)}

    @classmethod
    def from_file(
        cls,
        path: str | os.PathLike[str],
        size: Any,
        height: float | None = None,
        origin: Any = (0, 0, 0),
        friction: float = DEFAULT_FRICTION,
    ) -> Self:
        """From `.npy`, times `height`; or from an 8- or 16-bit grey image, whose white is `height` metres.

        The top of an image is the far end of y. One that `save` wrote needs no `height`.
        """
        heights = terrain.read_heights(path, checks.optional(checks.positive)("height", height))
        try:
            _heights("it", heights)
        except ValueError as error:
            raise FileError(f"{path}: {error}") from None
        return cls(heights, size, origin, friction)

    def save(self, path: str | os.PathLike[str]) -> None:
        """The heights as `.npy` or a 16-bit `.png`; or the surface, with z up, as `.obj`, `.ply` or `.stl`."""
        if (suffix := Path(path).suffix.lower()) not in (".npy", ".png", ".obj", ".ply", ".stl"):
            raise ValueError(f"{path}: the name must end in .npy, .png, .obj, .ply or .stl")
        with atomic(path) as draft:
            if suffix == ".npy":
                np.save(draft, self.heights)
            elif suffix == ".png":
                draft.write_bytes(terrain.as_png(self.heights))
            else:
                import trimesh

                triangles = _lattice(self.heights.shape)
                trimesh.Trimesh(self.get_nodes(), triangles, process=False).export(draft)

    def __setattr__(self, name: str, value: Any) -> None:
        shape = np.shape(getattr(self, "heights", ()))
        super().__setattr__(name, value)
        if name == "heights" and self.heights.shape != shape:
            self.run_state.last_nodes = None  # the new nodes sweep from nowhere
            self.run_state.skeleton = skeleton_of(_lattice(self.heights.shape), self.heights.size)

    def distance(self, points: Floats) -> tuple[Floats, Floats]:
        """From the plane of the triangle under each point; infinite beyond the edges."""
        own = checks.array("points", points, (None, 3)) - self.origin
        cells = np.array(self.heights.shape[::-1]) - 1
        at = own[:, :2] / self.size * cells
        cell = np.clip(at, 0, cells - 1).astype(int)
        (column, row), (s, t), h = cell.T, (at - cell).T, self.heights
        a, b, c, d = h[row, column], h[row, column + 1], h[row + 1, column + 1], h[row + 1, column]
        rise = np.where(s >= t, [b - a, c - b], [c - d, d - a])
        normals = np.c_[-rise.T * cells / self.size, np.ones(len(own))]
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        above = (own[:, 2] - a - s * rise[0] - t * rise[1]) * normals[:, 2]
        return np.where(((at >= 0) & (at <= cells)).all(axis=1), above, np.inf), normals

    def __repr__(self) -> str:
        rows, columns = self.heights.shape
        return f"<HeightfieldCollider of {rows} x {columns} heights over {self.size[0]:g} x {self.size[1]:g} m>"

    def get_nodes(self) -> Floats:
        rows, columns = self.heights.shape
        nodes, (x, y, z) = np.empty((rows, columns, 3)), self.origin
        nodes[..., 0], nodes[..., 2] = x + np.linspace(0, self.size[0], columns), z + self.heights
        nodes[..., 1] = y + np.linspace(0, self.size[1], rows)[:, None]
        return nodes.reshape(-1, 3)

    def get_pivot(self) -> Floats:
        return np.asarray(self.origin)

    def place_about(self, pivot: Floats, turn: Floats) -> None:
        if not np.allclose(turn, np.eye(3)):
            raise ValueError("a HeightfieldCollider cannot turn; use a MeshCollider")
        self.origin[:] = pivot
