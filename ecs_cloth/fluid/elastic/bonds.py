"""What joins a solid's particles to each other, and its skin to them. It is all settled at rest."""

from typing import Any, NamedTuple

import numpy as np

from ecs_cloth.ext.checks import Floats, Ints
from ecs_cloth.ext.geometry import VolumeShape, area_vectors, distinct_rows, lowest_connected
from ecs_cloth.ext.simd import WIDTH, padded_copy

from .skin import Skin

REACHES = (
    1.7,
    2.3,
    3.0,
    4.0,
    6.0,
)  # spacings: on a lattice 18 bonds; and further, for a particle whose own lie in a plane
MOST_NEIGHBOURS = 32
FLAT = 0.02  # the least second moment of a neighbourhood, over its greatest
SKIN_DEPTH = 0.15  # spacings of the solid, whose mass the skin takes
SKIN_LOAD = 0.9  # of a particle's mass. Under a heavier skin it would overshoot in following that


class Bonds(NamedTuple):
    """In blocks of eight particles. A block has as many slots of eight lanes as its best-bonded one needs."""

    first: Ints  # (blocks + 1,) where each block's slots begin
    other: Ints  # (slots,)
    pattern: Ints  # (slots / 8,) where their weights and spans are. On a lattice most are alike, and so stay in cache.
    weight: Floats  # (8 patterns,)
    span: Floats  # (3, 8 patterns) m: at rest, times the weight
    inverse: tuple[Floats, Floats, Floats]  # each (3, n) 1/m²: the columns of the inverse of Σ weight span spanᵀ
    volume: Floats  # (n,) m³, with its share of the skin's
    firmness: Floats  # (n,) m: the volume, over the mean of that matrix's diagonal
    particles: int


class Ties(NamedTuple):
    """Each node of the skin is a weighted sum of particles, exact for any motion that is linear."""

    first: Ints  # (nodes + 1,)
    particle: Ints
    weight: Floats

    def matrix(self, particles: int) -> Any:
        from scipy.sparse import csr_array

        return csr_array((self.weight, self.particle, self.first), (len(self.first) - 1, particles))


def solid_shape(particles: Floats, skin: Skin, spacing: float) -> VolumeShape:
    """The particles, and then the nodes of the skin. Their volumes add up to that which it encloses."""
    count, ties = len(particles), _ties(particles, skin.points, spacing).matrix(len(particles))
    normals = area_vectors(skin.points, skin.triangles)
    areas = np.bincount(skin.triangles.ravel(), np.linalg.norm(normals, axis=1).repeat(3) / 3)
    enclosed = abs(np.einsum("ij,ij->", skin.points[skin.triangles[:, 0]] - particles[0], normals)) / 3
    # No particle is within half a spacing of a mesh, so the outermost stand for more than their cubes.
    outer = ties.maximum(0).T @ areas
    volumes = spacing**3 + max(enclosed - count * spacing**3, 0.0) * outer / outer.sum()
    volumes *= enclosed / volumes.sum()
    shell, sizes = SKIN_DEPTH * spacing * areas, abs(ties)
    for last in [False] * 30 + [True]:  # each node gives way by its part in the overload, and at last by all of it
        loads = (sizes.T @ (shell * sizes.sum(axis=1)) / (SKIN_LOAD * volumes)).clip(1)
        worst = np.maximum.reduceat(loads[ties.indices], ties.indptr[:-1])
        shell /= worst if last else np.exp(sizes @ np.log(loads) / sizes.sum(axis=1))
    shares: Floats = np.concatenate([volumes - ties.T @ shell, shell], dtype=float)
    shape = VolumeShape(np.concatenate([particles, skin.points]), skin.triangles + count, shares, uv=skin.uv)
    shape.derived(bonds_of, spacing)  # which may refuse it
    return shape


def count_particles(shape: VolumeShape) -> int:
    return int(shape.exposed.argmax())


def ties_of(shape: VolumeShape, spacing: float) -> Ties:
    count = count_particles(shape)
    return _ties(shape.points[:count], shape.points[count:], spacing)


def bonds_of(shape: VolumeShape, spacing: float) -> Bonds:
    particles = shape.points[: (count := count_particles(shape))]
    others, weights, spans = _neighbours(particles, particles, spacing, from_skin=False)
    weights[others == np.arange(count)[:, None]] = 0.0
    _check_whole(shape, np.c_[weights.nonzero()[0], others[weights > 0]], spacing)
    moments = np.einsum("nk,nki,nkj->nij", weights, spans, spans)
    volumes = shape.volumes[:count] + shape.derived(ties_of, spacing).matrix(count).T @ shape.volumes[count:]

    def in_eights(values: Any) -> Any:
        return np.pad(values, ((0, -count % WIDTH), (0, 0))).reshape(-1, WIDTH, values.shape[1]).transpose(0, 2, 1)

    order = np.argsort(np.where(weights > 0, others, count), axis=1, kind="stable")
    others, weights = np.take_along_axis(others, order, 1), np.take_along_axis(weights, order, 1)
    spans, used = np.take_along_axis(spans, order[..., None], 1), in_eights(weights).any(axis=2)
    parts = weights, *(weights * spans[..., axis] / spacing for axis in range(3))
    table, pattern = distinct_rows(np.hstack([in_eights(part)[used] for part in parts]))
    table = table.reshape(-1, 4, WIDTH).transpose(1, 0, 2).reshape(4, -1)
    inverse = np.linalg.inv(moments)
    return Bonds(
        np.append(0, np.cumsum(used.sum(axis=1))) * WIDTH,
        padded_copy(in_eights(others)[used].ravel(), np.int32),
        padded_copy(pattern * WIDTH, np.int32),
        padded_copy(table[0]),
        padded_copy(table[1:] * spacing),
        (padded_copy(inverse[:, 0].T), padded_copy(inverse[:, 1].T), padded_copy(inverse[:, 2].T)),
        padded_copy(volumes),
        padded_copy(3 * volumes / np.trace(moments, axis1=1, axis2=2)),
        count,
    )


def _ties(particles: Floats, nodes: Floats, spacing: float) -> Ties:
    """By moving least squares."""
    others, weights, spans = _neighbours(particles, nodes, spacing, from_skin=True)
    weights /= weights.sum(axis=1, keepdims=True)
    spans -= (centre := np.einsum("nk,nki->ni", weights, spans))[:, None]
    slopes = np.linalg.solve(np.einsum("nk,nki,nkj->nij", weights, spans, spans), -centre[..., None])
    used = weights > 0
    weights *= 1 + (spans @ slopes)[..., 0]
    return Ties(np.append(0, np.cumsum(used.sum(axis=1))), others[used].astype(np.int32), weights[used])


def _neighbours(particles: Floats, places: Floats, spacing: float, from_skin: bool) -> tuple[Ints, Floats, Floats]:
    """The nearest particles to each place (n, k), their weights, and the spans to them (n, k, 3) in m."""
    from scipy.spatial import KDTree

    distances, others = KDTree(particles).query(places, range(1, min(MOST_NEIGHBOURS + 1, len(particles)) + 1))
    spans, weights, flat = particles[others] - places[:, None], np.zeros(others.shape), np.arange(len(places))
    if not from_skin and (crowded := distances[:, 1:2] < 1e-3 * spacing).any():
        raise ValueError(f"particle {crowded.argmax()} is where another already is")
    last = distances[:, -1] if len(particles) > MOST_NEIGHBOURS + 1 else np.full(len(places), np.inf)
    for reach in REACHES:
        radius = np.minimum(reach * spacing + (distances[flat, 0] - 0.45 * spacing) * from_skin, last[flat])
        weights[flat] = own = (1 - (distances[flat] / radius[:, None]) ** 2).clip(0) ** 2
        near = spans[flat]
        if from_skin:
            near = near - np.einsum("nk,nki->ni", own, near)[:, None] / own.sum(axis=1).clip(1e-300)[:, None, None]
        moments = np.linalg.eigvalsh(np.einsum("nk,nki,nkj->nij", own, near, near))
        flat = flat[moments[:, 0] <= FLAT * moments[:, 2] + 1e-12 * spacing**2]
    if len(thin := np.union1d(flat, np.flatnonzero(distances[:, 0] > REACHES[-1] * spacing))):
        where = ", ".join(f"{x:.3g}" for x in places[thin[0]])
        raise _too_thin(spacing, f"at ({where}) it has fewer than two particles across")
    return others, weights, spans


def _check_whole(shape: VolumeShape, pairs: Ints, spacing: float) -> None:
    labels = lowest_connected(len(shape.points), np.concatenate([pairs, shape.edges]))
    if (pieces := len(np.unique(labels[~shape.exposed]))) > len(np.unique(labels[shape.exposed])):
        raise _too_thin(spacing, f"its particles fall into {pieces} pieces")


def _too_thin(spacing: float, problem: str) -> ValueError:
    return ValueError(f"the solid is too thin for its spacing of {spacing:g} m: {problem}. Make the spacing smaller")
