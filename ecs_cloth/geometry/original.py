"""A mesh that is being meshed afresh: its borders and seams, and the way back onto it."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ..checks import Floats, Ints
from . import polylines, topology
from .editing import Draft, incidence
from .shape import MeshShape
from .topology import unit

FACING = 0.5  # spacings that a unit of difference between normals counts for, so a fold's two sides are told apart
APART = 1e3  # spacings between charts, and between curves
SAME_UV = 1e-6


class Original:
    def __init__(self, mesh: MeshShape, spacing: float) -> None:
        from scipy.spatial import KDTree

        self._mesh, self._spacing, points = mesh, spacing, mesh.points
        pairs, sides = topology.twins(mesh.triangle_edges.ravel()), topology.sides(mesh.triangles).reshape(-1, 2)
        joined = sides[pairs[:, 0], 0] == sides[pairs[:, 1], 1]
        if mesh.uv is not None:
            ends = mesh.uv[:, [[1, 2], [2, 0], [0, 1]]].reshape(-1, 2, 2)
            joined &= np.abs(ends[pairs[:, 0]] - ends[pairs[:, 1], ::-1]).max(axis=(1, 2)) < SAME_UV
        self._charts = np.unique(
            topology.lowest_connected(len(mesh.triangles), pairs[joined] // 3), return_inverse=True
        )[1]
        self._lines = np.delete(mesh.edges, mesh.triangle_edges.ravel()[pairs[joined, 0]], axis=0)
        degrees = np.bincount(self._lines.ravel(), minlength=len(points))
        self._fixed = (degrees > 0) & (degrees != 2)
        for run in list(self._runs()):
            closed = not self._fixed[run[0]]
            self._fixed[run[polylines.corners_of(points[run], spacing, closed)]] = True
        runs = list(self._runs())
        self._lines = np.concatenate([self._lines[:0], *(np.c_[run[:-1], run[1:]] for run in runs)])
        self._curves = np.repeat(np.arange(len(runs)), [len(run) - 1 for run in runs])

        counts = np.ceil(topology.lengths(points, self._lines) * 20 / spacing).astype(int)
        line, shares = np.repeat(np.arange(len(counts)), counts), _ranks(counts) / counts.repeat(counts)
        starts, ends = points[self._lines[line]].transpose(1, 0, 2)
        self._on_lines = KDTree(np.c_[starts + (ends - starts) * shares[:, None], self._curves[line] * APART * spacing])

        longest = mesh.lengths[mesh.triangle_edges].max(axis=1)
        counts = np.ceil(np.maximum(mesh.areas * 16 / spacing**2, longest * 4 / spacing)).astype(int)
        self._sampled = face = np.repeat(np.arange(len(counts)), counts)
        weights = (
            0.5 + _ranks(counts)[:, None] * (0.754877666, 0.569840291) - 1 / 6
        ) % 1  # evenly spread (Roberts 2018)
        weights = np.where(weights.sum(axis=1, keepdims=True) > 1, 1 - weights, weights)
        a, b, c = points[mesh.triangles[face].T]
        samples = a + (b - a) * weights[:, :1] + (c - a) * weights[:, 1:]
        self._on_faces = KDTree(self._keys(samples, unit(np.cross(b - a, c - a)), self._charts[face]))

    def draft(self) -> Draft:
        mesh, lines = self._mesh, self._lines.copy()
        return Draft(mesh.points.copy(), mesh.triangles.copy(), self._charts, lines, self._curves, self._fixed)

    def onto_lines(self, points: Floats, curves: Ints) -> Floats:
        return np.asarray(
            self._on_lines.data[self._on_lines.query(np.c_[points, curves * APART * self._spacing])[1], :3]
        )

    def onto_faces(self, points: Floats, normals: Floats, charts: Ints) -> tuple[Floats, Ints]:
        """And the triangle that each lies in."""
        near = self._sampled[
            self._on_faces.query(self._keys(points, normals, charts), np.arange(1, 1 + min(4, len(self._sampled))))[1]
        ]
        found = self._closest(near.ravel(), points.repeat(near.shape[1], axis=0)).reshape(*near.shape, 3)
        best = np.arange(len(points)), ((found - points[:, None]) ** 2).sum(axis=2).argmin(axis=1)
        return found[best], near[best]

    def uv_of(self, draft: Draft) -> Floats | None:
        """(f, 3, 2). A vertex on a seam has two; each corner takes the one that is nearer to its triangle's own."""
        if self._mesh.uv is None:
            return None
        corners, normals = draft.points[draft.triangles], unit(topology.area_vectors(draft.points, draft.triangles))
        middles = self._uv_at(*self.onto_faces(corners.mean(axis=1), normals, draft.charts)).repeat(3, axis=0)
        points, charts = corners.reshape(-1, 3), draft.charts.repeat(3)
        homes = self.onto_faces(points, draft.normals()[draft.triangles.ravel()], charts)[1]
        holds = incidence(self._mesh.triangles, len(self._mesh.points))
        corner, face = (holds.T.tocsr()[homes] @ holds).nonzero()
        corner, face = (own[self._charts[face] == charts[corner]] for own in (corner, face))
        found = self._closest(face, points[corner])
        uv, off = (
            self._uv_at(found, face),
            np.round(np.linalg.norm(found - points[corner], axis=1) * 1e4 / self._spacing),
        )
        order = np.lexsort((np.linalg.norm(uv - middles[corner], axis=1), off, corner))
        chosen = uv[order[np.unique(corner[order], return_index=True)[1]]]
        # Rounding must not leave a seam where there was none.
        keys = np.c_[draft.triangles.ravel(), np.round(chosen / SAME_UV)]
        _, first, same = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        return np.asarray(chosen[first[same]].reshape(-1, 3, 2))

    def _keys(self, points: Floats, normals: Floats, charts: Ints) -> Floats:
        return np.asarray(np.c_[points, normals * FACING * self._spacing, charts * APART * self._spacing])

    def _closest(self, faces: Ints, points: Floats) -> Floats:
        from trimesh.triangles import closest_point

        corners = self._mesh.points[self._mesh.triangles[faces]]  # in spacings, since its tolerances are absolute
        scaled = closest_point((corners - points[:, None]) / self._spacing * 1e3, np.zeros_like(points))
        return np.asarray(points + scaled * self._spacing / 1e3)

    def _uv_at(self, points: Floats, faces: Ints) -> Floats:
        from trimesh.triangles import points_to_barycentric

        assert self._mesh.uv is not None
        weights = points_to_barycentric(self._mesh.points[self._mesh.triangles[faces]], points, "cross")
        return np.asarray(np.einsum("kc,kcd->kd", weights, self._mesh.uv[faces]))

    def _runs(self) -> Iterator[Ints]:
        """The vertices along the lines, from one fixed vertex to the next. A loop repeats its first."""
        ahead = defaultdict[int, list[int]](list)
        for one, other in self._lines.tolist():
            ahead[one].append(other)
            ahead[other].append(one)
        for start in sorted(ahead, key=lambda vertex: not self._fixed[vertex]):
            while ahead[start]:
                run = [start]
                while len(run) == 1 or not (self._fixed[run[-1]] or run[-1] == start):
                    run.append(ahead[run[-1]].pop())
                    ahead[run[-1]].remove(run[-2])
                yield np.array(run)


def _ranks(counts: Ints) -> Ints:
    """0, 1, 2 and so on, afresh for each count."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
