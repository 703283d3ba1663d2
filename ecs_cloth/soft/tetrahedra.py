"""A solid made of tetrahedra."""

import contextlib
import io
import itertools
import os
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ecs_cloth import RepairWarning
from ecs_cloth.ext import checks, register_newcomer, require, warn
from ecs_cloth.ext.checks import Floats, Ints
from ecs_cloth.ext.geometry import Placement, VolumeShape, blaming

from .solid import Solid

MAX_TETRAHEDRA = 2**23
FLAT = 1e-9  # of the cube of its longest edge: a tetrahedron with less volume has no shape to keep
_FACES = np.array([[1, 2, 3], [0, 3, 2], [0, 1, 3], [0, 2, 1]])  # wound outward


class Tetrahedra(Solid):
    """A solid whose particles are the corners of tetrahedra. Make one with `box`, `from_cells` or `from_file`."""

    scene_forms: ClassVar = {"box": ("box", 2), "file": ("from_file", 1), "points": ("from_cells", 1)}

    @classmethod
    def box(cls, lower: ArrayLike, upper: ArrayLike, spacing: ArrayLike) -> Self:
        """Bricks of six tetrahedra, as near to `spacing` as fills the box. That is in m: one number, or three."""
        low, high = checks.vector("lower", lower), checks.vector("upper", upper)
        if not (low < high).all():
            raise ValueError(f"upper must be above lower on every axis, but they are {high} and {low}")
        checks.positive("spacing", (steps := checks.broadcast("spacing", spacing, (3,))).min())
        counts = np.rint(np.minimum((high - low) / steps, 1e30))
        if not counts.all():
            axis = int(counts.argmin())
            raise ValueError(
                f"the box is {(high - low)[axis]:g} m along {'xyz'[axis]}, too thin for a spacing of {steps[axis]:g} m"
            )
        if 6 * counts.prod() > MAX_TETRAHEDRA:
            raise ValueError(f"spacing gives {6 * counts.prod():,.0f} tetrahedra, over the limit of {MAX_TETRAHEDRA:,}")
        corners = np.indices((counts + 1).astype(int).tolist()).reshape(3, -1).T
        return cls(_shape(low + corners / counts * (high - low), _bricks(counts.astype(int))))

    @classmethod
    def from_cells(cls, points: ArrayLike, cells: ArrayLike) -> Self:
        """At rest as given. `cells` (t, 4) are indices of `points` (n, 3), wound either way."""
        places, corners = checks.array("points", points, (None, 3)), checks.as_array("cells", cells)
        if not corners.size:
            raise ValueError("cells has no tetrahedra")
        if corners.ndim != 2 or corners.shape[1] != 4:
            raise ValueError(f"cells must have four indices for each tetrahedron, but has shape {corners.shape}")
        return cls._warning("the mesh", _shape(places, checks.indices("cells", corners, len(places))))

    @classmethod
    def from_file(  # type: ignore[override]
        cls,
        path: str | os.PathLike[str],
        scale: float = 1,
        up: str = "z",
        *,
        origin: ArrayLike = (0, 0, 0),
        rotation: ArrayLike | None = None,
        size: float | None = None,
    ) -> Self:
        """Any volume mesh that meshio reads, such as Gmsh's, VTK's or Abaqus's. It is placed as a `Cloth` is."""
        placement = Placement(scale, up, origin, rotation, size)
        with blaming(path) as file:
            points, cells, repairs = _read(file)
            points = points @ placement.matrix(points[cells.ravel()]).T + placement.origin
            return cls._warning(path, _shape(points, cells, repairs))

    @property
    def cells(self) -> Ints:
        """(t, 4) the particles at the corners of each tetrahedron."""
        return self.run_state.shape.tetrahedra

    @classmethod
    def _warning(cls, source: object, shape: VolumeShape) -> Self:
        if shape.repairs:
            warn(f"repaired {source}: {'; '.join(shape.repairs)}", RepairWarning)
        return cls(shape)


def _read(path: os.PathLike[str]) -> tuple[Floats, Ints, tuple[str, ...]]:
    meshio = require("meshio", "export", "Reading a volume mesh")
    os.stat(path)  # noqa: PTH116
    try:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            mesh = meshio.read(path)  # on a bad file it prints, and exits
    except (Exception, SystemExit) as error:
        reason = "" if isinstance(error, SystemExit) else f": {str(error) or type(error).__name__}"
        raise ValueError(f"meshio cannot read it{reason}") from None
    kinds = sorted({block.type for block in mesh.cells if len(block)})
    if not (blocks := [block for block in mesh.cells if block.type.startswith("tetra") and len(block)]):
        has = f"only cells of type {', '.join(kinds)}" if kinds else "and no other cells"
        raise ValueError(f"it has no tetrahedra, {has}. To fill a surface, use Fluid.from_file with an Elastic")
    if others := sorted({b.type for b in mesh.cells if b.dim == 3 and len(b) and not b.type.startswith("tetra")}):
        raise ValueError(f"it has cells of type {', '.join(others)}, which would leave holes; mesh it in tetrahedra")
    curved = sum(len(block) for block in blocks if block.type != "tetra")
    points = checks.array("points", mesh.points, (None, 3))
    cells = checks.indices("cells", np.concatenate([block.data[:, :4] for block in blocks]), len(points))
    return points, cells, (f"tetrahedra of higher order reduced to their corners: {curved}",) * bool(curved)


def _bricks(counts: Ints) -> Ints:
    """Kuhn's six round a diagonal. Each brick mirrors the last, so that no direction is stiffer than its opposite."""
    bricks = np.indices(counts.tolist()).reshape(3, -1).T[:, None, None]
    paths = np.array([np.tri(4, 3, -1, int)[:, order] for order in itertools.permutations(range(3))])
    corners = (bricks + (paths ^ bricks % 2)).reshape(-1, 4, 3)
    return np.asarray(np.ravel_multi_index(tuple(np.moveaxis(corners, 2, 0)), (counts + 1).tolist()))


def _shape(points: Floats, cells: Ints, repairs: tuple[str, ...] = ()) -> VolumeShape:
    used, cells = np.unique(cells, return_inverse=True)
    if len(used) < len(points):
        repairs += (f"points in no tetrahedron removed: {len(points) - len(used)}",)
    points, cells = points[used], cells.reshape(-1, 4)
    spans = points[cells[:, 1:]] - points[cells[:, :1]]
    volumes = np.linalg.det(spans) / 6
    if len(flat := np.flatnonzero(np.abs(volumes) <= FLAT * np.abs(spans).max(axis=(1, 2)) ** 3)):
        more = f", nor have {len(flat) - 1} more" * (len(flat) > 1)
        raise ValueError(
            f"tetrahedron {flat[0]} has no volume{more}; Delaunay's rule gives such on a lattice of points"
        )
    cells[volumes < 0] = cells[volumes < 0][:, [0, 1, 3, 2]]
    faces = cells[:, _FACES].reshape(-1, 3)
    order = np.lexsort((keys := np.sort(faces, axis=1)).T)
    repeats = (keys[order[1:]] == keys[order[:-1]]).all(axis=1)
    # Neighbours wind the face between them in opposite ways.
    rises = (faces < np.roll(faces, 1, axis=1)).sum(axis=1)[order]
    if (overlaps := repeats & (rises[1:] == rises[:-1])).any() or (repeats[1:] & repeats[:-1]).any():
        at = int((overlaps | np.append(repeats[1:] & repeats[:-1], False)).argmax())
        raise ValueError(f"tetrahedra overlap at a face of tetrahedron {order[at] // 4}")
    outer = np.sort(order[~(np.append(repeats, False) | np.append(False, repeats))])
    shares = np.bincount(cells.ravel(), np.repeat(np.abs(volumes) / 4, 4))
    return VolumeShape(points, faces[outer], shares.astype(float), cells, repairs=repairs)


register_newcomer("tetrahedra", Tetrahedra)
