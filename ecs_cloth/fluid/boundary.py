"""Colliders as triangles, and as particles on those, for the walls that need them."""

import numpy as np

from ecs_cloth import Collider, MeshCollider
from ecs_cloth.ext.checks import Bools, Floats, Ints
from ecs_cloth.ext.geometry import Skeleton, basis, first_copies, pair_keys, sharing, sides, wound_backwards

from .kernels.mesh_walls import winding_numbers
from .kernels.particle_walls import BoundaryParticles
from .sorting import bare_faces

MOST_BOUNDARY_PARTICLES = 5_000_000


class BoundaryMesh:
    """A collider's triangles, welded and wound alike. It keeps nothing that the collider could not give again."""

    def __init__(self, collider: Collider, skeleton: Skeleton | None) -> None:
        if skeleton is None or not len(skeleton.triangles) or not len(skeleton.edges):
            name = type(collider).__name__
            raise ValueError(
                f"a {name} has no triangles, so its Wall can have no method; a box, mesh or heightfield can"
            )
        self._source, self._welded = skeleton, np.zeros((2, 0), np.int64)
        self.triangles = _once_each(np.array(skeleton.triangles, np.int64))
        if isinstance(collider, MeshCollider) and not _inner(self.triangles).all():
            _, first, same = np.unique(collider.vertices.round(9) + 0.0, axis=0, return_index=True, return_inverse=True)
            moved = np.flatnonzero(first[same] != np.arange(len(same)))
            self._welded = np.stack([moved, first[same[moved]]])
            self.triangles = _once_each(first[same][self.triangles])
        turned = wound_backwards(self.triangles, int(self.triangles.max()) + 1)
        self.triangles[turned] = self.triangles[turned, ::-1]
        self.inner = _inner(self.triangles)
        self._made_for: tuple[Floats, float] = (np.zeros(0), 0.0)

    def fits(self, collider: Collider, skeleton: Skeleton | None) -> bool:
        """Not if it has new faces, or has been pulled apart at a weld."""
        if self._source is not skeleton:
            return False
        return not self._welded.size or bool(np.ptp(collider.get_nodes()[self._welded], axis=0).max() < 2e-9)

    def encloses(self, nodes: Floats, points: Floats) -> Ints:
        """The indices of the points inside it; none if it is open."""
        near = np.flatnonzero(
            ((points > nodes.min(axis=0)) & (points < nodes.max(axis=0))).all(axis=1) & self.inner.all()
        )
        windings = np.empty(len(near))
        winding_numbers(points[near].T.copy(), bare_faces(nodes.T.copy(), self.triangles, np.zeros(0)), windings)
        return near[np.abs(windings) > 0.5]

    def boundary_particles(self, nodes: Floats, gap: float) -> BoundaryParticles:
        if gap != self._made_for[1] or not np.array_equal(nodes, self._made_for[0]):
            self._particles, self._made_for = _scatter(nodes[self.triangles], gap), (nodes.copy(), gap)
        return self._particles


def _once_each(triangles: Ints) -> Ints:
    """A two-sided mesh has each face twice, and their integrals would cancel."""
    return triangles[first_copies(triangles)]


def _inner(triangles: Ints) -> Bools:
    """(f,) whether each of a face's sides has just one other face."""
    keys = pair_keys(sides(triangles).reshape(-1, 2), int(triangles.max()) + 1)
    return np.array((sharing(keys) == 2).reshape(-1, 3).all(axis=1))


def _scatter(corners: Floats, gap: float) -> BoundaryParticles:
    """Large triangles that share a plane share one square lattice; small ones are cut into equal parts."""
    vectors = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2
    areas = np.linalg.norm(vectors, axis=1)
    if areas.sum() > MOST_BOUNDARY_PARTICLES * gap**2:
        raise ValueError(
            f"a wall of {areas.sum():.3g} m² would need over {MOST_BOUNDARY_PARTICLES:,} particles; use no method"
        )
    normals = vectors / np.maximum(areas, 1e-300)[:, None]
    longest = np.linalg.norm(corners - corners[:, [1, 2, 0]], axis=2).max(axis=1)
    cuts, large = np.ceil(longest / gap / 1.5).astype(int), areas > 200 * gap**2
    parts = []
    for face in np.flatnonzero(large):
        frame = np.array(basis(normals[face].round(9) / np.linalg.norm(normals[face].round(9))))
        anchor = corners[0, 0] + normals[face] * ((corners[face, 0] - corners[0, 0]) @ normals[face])
        flat = (corners[face] - anchor) @ frame.T / gap - (0.5000013, 0.5000007)
        low, high = np.ceil(flat.min(axis=0)).astype(int), np.floor(flat.max(axis=0)).astype(int) + 1
        places = np.indices(high - low).reshape(2, -1).T + low
        shares = np.linalg.solve((flat[1:] - flat[0]).T, (places - flat[0]).T)
        points = anchor + (places[(shares > 0).all(axis=0) & (shares.sum(axis=0) < 1)] + 0.5) @ frame * gap
        parts.append((points, np.full(len(points), face), np.full(len(points), gap**2)))
    for count in np.unique(cuts[~large & (areas > 0)]):
        faces, cells = np.flatnonzero(~large & (cuts == count)), np.indices((count, count)).reshape(2, -1).T
        shares = (
            np.concatenate([cells[cells.sum(axis=1) < count] + 1 / 3, cells[cells.sum(axis=1) < count - 1] + 2 / 3])
            / count
        )
        points = corners[faces, :1] + shares @ (corners[faces, 1:] - corners[faces, :1])
        parts.append((points.reshape(-1, 3), faces.repeat(count**2), (areas[faces] / count**2).repeat(count**2)))
    points, faces, shares = map(np.concatenate, zip(*parts, strict=True))
    return BoundaryParticles(points.T.copy(), normals[faces].T.copy(), shares)
