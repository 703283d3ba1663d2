"""The order in which kernels take a mesh's parts: neighbours together, whatever the order of its file.

A large mesh then streams through the cache, and each thread's triangles reach only their own share of the particles.
"""

import copy
from typing import NamedTuple

import numpy as np

from ...checks import Ints
from ...geometry.shape import MeshShape


class Order(NamedTuple):
    places: Ints  # (n,) of each particle
    faces: Ints  # (f,) ids
    edges: Ints  # (m,) ids


def order_of(mesh: MeshShape) -> Order:
    from scipy.sparse import csgraph, csr_array  # slow to import, and grids do without it

    joined = csr_array((np.ones(len(mesh.edges), bool), mesh.edges.T), shape=(len(mesh.points),) * 2)
    places = np.argsort(csgraph.reverse_cuthill_mckee(joined))
    faces, edges = (np.argsort(places[own].min(axis=1), kind="stable") for own in (mesh.triangles, mesh.edges))
    return Order(places, faces, edges)


def with_faces_in(order: Order, mesh: MeshShape) -> MeshShape:
    """Particles and edges keep their ids."""
    sorted_mesh = copy.copy(mesh)
    for name in ("triangles", "triangle_edges", "areas"):
        setattr(sorted_mesh, name, getattr(mesh, name)[order.faces])
    return sorted_mesh
