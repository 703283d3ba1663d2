"""Who is joined to whom."""

import numpy as np

from ..checks import Floats, Ints
from ..kernels.graph import join_pieces


def sides(triangles: Ints) -> Ints:
    """(f, 3, 2): side k of a triangle lies opposite its corner k, and runs the way the triangle winds."""
    return triangles[:, [[1, 2], [2, 0], [0, 1]]]


def pair_keys(pairs: Ints, count: int) -> Ints:
    """A number for each unordered pair of indices below `count`, which sorts as (i, j) does."""
    first, second = pairs[..., 0].astype(np.int64), pairs[..., 1].astype(np.int64)
    keys: Ints = np.minimum(first, second) * count + np.maximum(first, second)
    return keys


def unique_edges(pairs: Ints, count: int) -> Ints:
    """(m, 2), in ascending (i, j) with i < j."""
    return np.stack(np.divmod(np.unique(pair_keys(pairs, count)), count), axis=1)


def find_edges(edges: Ints, pairs: Ints, count: int) -> Ints:
    """The id of the edge that joins each pair, or -1."""
    keys, wanted = pair_keys(edges, count), pair_keys(pairs, count)
    found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[found] == wanted, found, -1)


def sharing(keys: Ints) -> Ints:
    """How many of `keys` equal each one."""
    _, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[inverse].reshape(keys.shape)


def borders(triangles: Ints, count: int) -> Ints:
    """(m, 2): the sides that only one triangle has, among `count` vertices."""
    pairs = sides(triangles).reshape(-1, 2)
    return np.asarray(pairs[sharing(pair_keys(pairs, count)) == 1])


def twins(keys: Ints) -> Ints:
    """(k, 2) positions in flat `keys` of the values that occur exactly twice."""
    positions = np.flatnonzero(sharing(keys) == 2)
    return positions[np.argsort(keys[positions], kind="stable")].reshape(-1, 2)


def lowest_connected(count: int, pairs: Ints) -> Ints:
    """For each of `count` nodes, the lowest one that `pairs` connect it to."""
    parent = np.arange(count, dtype=np.int64)
    if len(pairs):
        join_pieces(parent, np.array(pairs, np.int64, order="C"))
    return parent


def area_vectors(points: Floats, triangles: Ints) -> Floats:
    """(f, 3): each triangle's normal, scaled by its area."""
    a, b, c = points[triangles.T]
    return np.cross(b - a, c - a) / 2


def lengths(points: Floats, pairs: Ints) -> Floats:
    spans = points[pairs[..., 1]] - points[pairs[..., 0]]
    result: Floats = np.sqrt((spans * spans).sum(axis=-1))
    return result


def angles_of(corners: Floats) -> Floats:
    """(f, 3) rad, of triangles (f, 3, d)."""
    ways = unit(np.roll(corners, -1, axis=1) - corners)
    return np.asarray(np.arccos(-(ways * np.roll(ways, 1, axis=1)).sum(axis=2).clip(-1, 1)))


def mean_by_vertex(elements: Ints, values: Floats, weights: Floats, count: int) -> Floats:
    """(count, d): the weighted mean of `values` (k, d) over the `elements` (k, c) that hold each vertex."""
    columns = np.c_[values * weights[:, None], weights].repeat(elements.shape[1], axis=0).T
    sums = np.stack([np.bincount(elements.ravel(), column, count) for column in columns], axis=1)
    return np.asarray(sums[:, :-1] / np.where(sums[:, -1:] > 0, sums[:, -1:], 1.0))


def unit(vectors: Floats) -> Floats:
    """Zero stays zero."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300))


def distinct_rows(values: Floats) -> tuple[Floats, Ints]:
    """The rows of `values` (n, k) that differ by more than rounding, and which of them each row is."""
    unit = 2.0 ** (np.frexp(np.abs(values).max(axis=1, keepdims=True) * 1.01)[1] - 36)
    rounded = np.ascontiguousarray(np.rint(values / unit) * unit + 0.0)
    _, first, which = np.unique(rounded.view(f"V{rounded.strides[0]}")[:, 0], return_index=True, return_inverse=True)
    order = np.argsort(first)  # as they first come, so that they are read in turn
    return values[first[order]], np.argsort(order)[which]
