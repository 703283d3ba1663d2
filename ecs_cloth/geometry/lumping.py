"""How a mesh's mass is lumped at its vertices."""

import numpy as np

from ..checks import Floats, Ints, read_only
from . import topology

MOST_MOVED = 0.08  # of the mass
MOVED_A_VERTEX = 4e-5  # and no more than this for each, since a coarse mesh would move it far
# Of the median squared frequency, so that an even mesh is left alone. Lower, the lenders are so light that rips fray.
LEAST_LEVEL = 1.7
MOST_ROUNDS, NEAR_ENOUGH = 400, 1.02


def balanced(shares: Floats, points: Floats, triangles: Ints, edges: Ints) -> Floats:
    """(n,) m²: `shares`, after the vertices of slivers have borrowed from their neighbours.

    A vertex vibrates as fast as its triangles are stiff and it is light, and the fastest sets the cycle for all. The
    total is kept, and so are weight, momentum and free fall. Stiffness is untouched.
    """
    sides = np.diff(points[topology.sides(triangles)], axis=2)[:, :, 0]
    areas = np.linalg.norm(topology.area_vectors(points, triangles), axis=1)
    by_corner = np.abs(np.einsum("fid,fjd->fij", sides, sides)).sum(axis=2) / areas[:, None]
    stiffness = np.bincount(triangles.ravel(), by_corner.ravel(), len(points))
    # With the k fastest brought down to one level, that level is their stiffness over their mass and what is moved.
    order = np.argsort(-(frequencies := stiffness / shares), kind="stable")
    moved = min(MOST_MOVED, MOVED_A_VERTEX * len(points)) * shares.sum()
    level = (np.cumsum(stiffness[order]) / (np.cumsum(shares[order]) + moved)).max()
    wanted, shares = stiffness / max(level, LEAST_LEVEL * np.median(frequencies)), shares.copy()

    takers, givers = np.concatenate([edges, edges[:, ::-1]]).T
    degrees = np.bincount(takers)
    for _ in range(MOST_ROUNDS):  # one that has given too much borrows in its turn, so the debt spreads outward
        if not (wanted > NEAR_ENOUGH * shares).any():
            break
        own = np.flatnonzero((wanted > 1.001 * shares)[takers])
        to, source = takers[own], givers[own]
        asked = (wanted[to] - shares[to]) / degrees[to]
        asked *= np.minimum(0.5 * shares[source] / np.bincount(source, asked)[source], 1.0)
        shares += np.bincount(to, asked, len(shares)) - np.bincount(source, asked, len(shares))
    return read_only(shares)
