"""A rectangular weave."""

from functools import cached_property

import numpy as np

from .. import checks
from ..checks import Bools, Floats, Ints
from .shape import Shape, check_size


class GridShape(Shape):
    has_faces = True

    def __init__(
        self, columns: int, rows: int, size: object, origin: object, u: object, v: object, keep: object
    ) -> None:
        self.columns = checks.integer("columns", columns, least=2)
        self.rows = checks.integer("rows", rows, least=2)
        check_size(self.columns * self.rows)
        width, height = (checks.positive("size", side) for side in checks.array("size", size, (2,)))
        along, down = checks.direction("u", u), checks.direction("v", v)
        if np.linalg.norm(np.cross(along, down)) < 1e-6:
            raise ValueError("u and v must not be parallel")
        self.settings = {"size": (width, height), "origin": checks.vector("origin", origin)}
        self.settings |= {"u": checks.vector("u", u), "v": checks.vector("v", v)}  # as given, to make it again
        self.step = (width / (self.columns - 1), height / (self.rows - 1))  # m, along u and v
        self.cosine = float(along @ down)
        self.cell_area = self.step[0] * self.step[1] * float(np.linalg.norm(np.cross(along, down)))
        points = (
            checks.vector("origin", origin)
            + (np.arange(self.columns) / (self.columns - 1) * width)[None, :, None] * along
            + (np.arange(self.rows) / (self.rows - 1) * height)[:, None, None] * down
        )
        kept = self._mask(keep)
        joined = np.zeros((self.rows, self.columns, 2), bool)
        joined[:, :-1, 0] = kept[:, :-1] & kept[:, 1:]
        joined[:-1, :, 1] = kept[:-1] & kept[1:]
        first, is_down = np.nonzero(joined.reshape(-1, 2))
        if not len(first):
            raise ValueError("keep leaves no two neighbouring particles")
        self.links = np.full((2, kept.size), -1, np.int32)  # each particle's right and down edge, or -1
        self.links[is_down, first] = np.arange(len(first))
        edges = np.stack([first, first + np.where(is_down, self.columns, 1)], axis=1)
        super().__init__(points.reshape(-1, 3), edges, kept.ravel())

    @cached_property
    def cells(self) -> Bools:
        """(rows - 1, columns - 1): the cells whose four corners are kept."""
        kept = self.keep.reshape(self.rows, self.columns)
        return kept[:-1, :-1] & kept[:-1, 1:] & kept[1:, :-1] & kept[1:, 1:]

    @cached_property
    def triangles(self) -> Ints:
        """Two for each cell, one after the other."""
        row, column = np.nonzero(self.cells)
        below = self.columns
        corners = (row * below + column)[:, None] + [0, below + 1, 1, 0, below, below + 1]
        triangles: Ints = corners.reshape(-1, 3)
        return triangles

    @cached_property
    def is_warp(self) -> Bools:
        """By edge."""
        return np.asarray(np.diff(self.edges)[:, 0] != 1)

    @cached_property
    def interior(self) -> Bools:
        inside: Bools = self.degrees == 4
        return inside

    def shares(self) -> Floats:
        """A quarter of each cell that a particle touches. One that touches none still gets a quarter."""
        cells = np.pad(self.cells, 1).astype(float)
        quarters = cells[:-1, :-1] + cells[:-1, 1:] + cells[1:, :-1] + cells[1:, 1:]
        shares: Floats = np.maximum(quarters, 1).ravel() * self.keep * (self.cell_area / 4)
        return shares

    def cells_by_yarn(self) -> Ints:
        """(2, n): how many cells lie along each particle's right and down edge. That is at least 1."""
        cells = np.pad(self.cells, 1).astype(np.int8)
        counts: Ints = np.maximum([cells[:-1, 1:] + cells[1:, 1:], cells[1:, :-1] + cells[1:, 1:]], 1).reshape(2, -1)
        return counts

    def side(self, name: str) -> Bools:
        row, column = np.divmod(np.arange(len(self.points)), self.columns)
        sides = {"top": (row, 0), "bottom": (row, self.rows - 1), "left": (column, 0)}
        index, wanted = sides.get(name, (column, self.columns - 1))
        along: Bools = (index == wanted) & self.keep
        return along

    def flat_view(self) -> Floats:
        row, column = np.divmod(np.arange(len(self.points)), self.columns)
        return np.stack([column * self.step[0], -row * self.step[1]], axis=1)

    def center(self) -> int:
        view = self.flat_view()
        return self._nearest(view, view[self.rows // 2 * self.columns + self.columns // 2])

    def _mask(self, keep: object) -> Bools:
        shape = (self.rows, self.columns)
        if keep is None:
            return np.ones(shape, bool)
        mask = checks.as_array("keep", keep)
        if mask.dtype != np.bool_ and not (mask.dtype.kind in "iuf" and np.isin(mask, (0, 1)).all()):
            raise TypeError("keep must be a mask of True and False")
        if mask.shape not in (shape, (self.rows * self.columns,)):
            raise ValueError(f"keep must have shape (rows, columns) = {shape}, not {mask.shape}")
        return mask.astype(bool).reshape(shape)
