"""What cloth meets of a mesh that is much finer than it: fewer triangles, so that cost follows the cloth."""

from typing import NamedTuple

import numpy as np

from ..checks import Floats, Ints
from ..components.colliders import Collider, Skeleton
from ..components.mesh_collider import MeshCollider
from ..geometry import topology
from ..geometry.decimation import decimated, greatest_error
from .islands import SKIN

TOLERANCE = 0.4 * SKIN  # of the cloth's spacing; so the true surface stays well within what cloth keeps clear
LONGEST = 3.0  # spacings, of an edge
FEWEST, FINE = 2000, 0.7  # a mesh with fewer triangles, or with edges of more spacings, is met as it is
MARGIN = 0.8  # of the tolerance, again for each proxy that a pose has broken; that leaves room for poses not yet seen
MOST_TRIES, POSES = 6, 24
WORTHWHILE = 0.8  # of the triangles


class Part(NamedTuple):
    """A collider as an island has it."""

    collider: Collider
    nodes: Floats  # (k, 3) m
    skeleton: Skeleton | None
    kept: Ints | None  # which of its nodes those are, unless all


def part_of(collider: Collider, nodes: Floats, by_proxy: bool) -> Part:
    if by_proxy and isinstance(collider, MeshCollider) and (proxy := collider.run_state.proxy) is not None:
        return Part(collider, nodes[proxy.kept], Skeleton(proxy.edges, proxy.triangles), proxy.kept)
    return Part(collider, nodes, collider.get_skeleton(), None)


def keep_proxy(collider: Collider, nodes: Floats, spacing: float) -> None:
    """See that it has none, or one that is near enough to these `nodes`. `spacing` is the finest cloth's, in m."""
    if not isinstance(collider, MeshCollider) or len(faces := collider.faces) < FEWEST:
        return
    state, tolerance = collider.run_state, TOLERANCE * spacing
    if state.proxy is not None and greatest_error(nodes, state.proxy.corners, state.proxy.weights) <= tolerance:
        return
    state.proxy, tries = None, state.proxies + 1
    if tries <= MOST_TRIES:
        if topology.lengths(nodes, faces[:, :2]).mean() < FINE * spacing:
            times = () if state.animation is None else np.linspace(0, state.animation.duration, POSES)
            poses = np.array([nodes, *(state.animation.at(time) for time in times if state.animation)])
            proxy = decimated(poses, faces, tolerance * MARGIN**tries, LONGEST * spacing)
            state.proxy = proxy if len(proxy.triangles) < WORTHWHILE * len(faces) else None
        state.proxies = MOST_TRIES if state.proxy is None else tries
