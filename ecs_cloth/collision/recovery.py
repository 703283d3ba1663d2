"""Drawing cloth out of a collider that it crosses.

Where the two cross, the cloth is divided into a part that is on the right side and patches that are not (Baraff,
Witkin and Kass, "Untangling Cloth", 2003). For one frame each patch is drawn back the way that it went in, and
contact there pushes only outward, so that nothing hooks it.
"""

from typing import Any, NamedTuple

import numpy as np

from ..checks import Bools, Floats, Ints
from ..components.cloth_state import ClothState
from ..components.mesh_collider import MeshCollider
from ..components.solids import HeightfieldCollider
from ..geometry import topology
from ..geometry.repair import wound_backwards
from ..kernels.jit import inline
from ..kernels.memory import add, get
from ..kernels.rows import Particles
from ..kernels.simd import dot
from .colliders import Solid
from .crossings import Sheet, collider_sheet, crossings_of
from .islands import half_thickness
from .nodes import PINCHED

FASTEST = 0.3  # m/s, over the collider's own speed
HARDEST = 1000.0  # m/s²
OPENING = 0.05  # of its area, in a surface that counts as closed
HAND = 0.15  # m
ENCLOSED = 0.9  # a piece of cloth with more than this share inside a closed mesh is meant to be there


class Drawn(NamedTuple):
    """Particles that are on the wrong side, or beside a crossing."""

    rows: Ints  # (k,)
    ways: Floats  # (3, k) unit vectors
    speeds: Floats  # (k,) m/s along those


class Tangle(NamedTuple):
    drawn: Drawn
    nearby: Ints  # particles that a part which has gone through the cloth may meet from behind
    outward: Floats  # (n, 3) at each of the collider's nodes, toward the right side
    place: Floats  # (3,) m, of one crossing
    count: int  # type: ignore[assignment]


def tangle_of(cloth: ClothState, sheet: Sheet, solid: Solid, dt: float) -> Tangle | None:
    """None if they do not cross as the frame begins."""
    from scipy.spatial import KDTree

    ours, theirs = crossings_of(sheet, body := collider_sheet(solid.collider, solid.start))
    if not (count := len(ours.ends) + len(theirs.ends)):
        return None
    hand, is_solid = _winding(solid, body)
    ends = np.where(hand[ours.faces, None] > 0, ours.ends, ours.ends[:, ::-1])  # the second is inside
    inside, pieces = _sides(cloth, ends)
    if solid.body is None and isinstance(solid.collider, MeshCollider) and len(ends):
        share = inside[np.isin(pieces, pieces[ends])].mean()
        if share > (ENCLOSED if is_solid else 0.5):
            hand, inside = -hand, _sides(cloth, ends[:, ::-1])[0]
    outward = vertex_normals(body.points, body.triangles, hand)

    normals = topology.area_vectors(body.points, body.triangles[ours.faces]) * hand[ours.faces, None]
    normals = topology.unit(np.concatenate([normals, outward[theirs.ends].sum(axis=1)]))
    points, travel = np.concatenate([ours.points, theirs.points]), solid.end - solid.start
    travel = np.concatenate([travel[body.triangles[ours.faces]].mean(axis=1), travel[theirs.ends].mean(axis=1)])
    chosen = np.unique(np.concatenate([np.flatnonzero(inside), ends.ravel(), sheet.triangles[theirs.faces].ravel()]))
    nearby = np.flatnonzero((tree := KDTree(points)).query(sheet.points, distance_upper_bound=HAND)[0] < HAND)
    nearest = tree.query(sheet.points[chosen], np.arange(1, min(count, 4) + 1))[1]
    ways = topology.unit(normals[nearest].sum(axis=1))
    depths = ((points[nearest[:, 0]] - sheet.points[chosen]) * ways).sum(axis=1).clip(0) + 2 * half_thickness(cloth)
    speeds = np.minimum(depths / dt, FASTEST) + (travel[nearest[:, 0]] * ways).sum(axis=1) / dt
    return Tangle(Drawn(chosen + cloth.rows.start, ways.T.copy(), speeds), nearby, outward, points[0], count)


def outward_of(solid: Solid) -> Floats:
    """(n, 3), for a collider whose inside is known without the cloth."""
    body = collider_sheet(solid.collider, solid.start)
    return vertex_normals(body.points, body.triangles, _winding(solid, body)[0])


def _winding(solid: Solid, body: Sheet) -> tuple[Floats, bool]:
    """By triangle: 1 if it faces out, or -1. And whether the surface is closed."""
    state = solid.collider.run_state
    if state.winding is None or state.winding[0] is not solid.skeleton:
        hand = 1.0 - 2.0 * wound_backwards(body.triangles, len(body.points))
        areas = topology.area_vectors(body.points, body.triangles) * hand[:, None]
        pieces = topology.lowest_connected(len(body.points), topology.sides(body.triangles).reshape(-1, 2))
        pieces, sizes = pieces[body.triangles[:, 0]], np.linalg.norm(areas, axis=1)
        # Cracks and small holes do not matter, so the test is whether its faces' areas cancel.
        is_closed = bool(np.linalg.norm(areas.sum(axis=0)) < OPENING * sizes.sum())
        if not isinstance(solid.collider, HeightfieldCollider):  # a mirrored piece winds the other way from the rest
            openings = np.linalg.norm([np.bincount(pieces, own) for own in areas.T], axis=0)
            apart = np.where((openings < OPENING * np.bincount(pieces, sizes))[pieces], pieces + 1, 0)
            middles = topology.mean_by_vertex(apart[:, None], body.points[body.triangles[:, 0]], sizes, apart.max() + 1)
            volumes = np.bincount(apart, ((body.points[body.triangles[:, 0]] - middles[apart]) * areas).sum(axis=1))
            hand *= np.where(volumes[apart] < 0, -1.0, 1.0)
        state.winding = solid.skeleton, hand, is_closed
    _, hand, is_closed = state.winding
    return -hand if getattr(solid.collider, "inside", False) else hand, is_closed


def vertex_normals(points: Floats, triangles: Ints, hand: Floats) -> Floats:
    """Each face counts by its angle there (Thürmer and Wüthrich 1998)."""
    normals = topology.unit(topology.area_vectors(points, triangles)) * hand[:, None]
    angles = topology.angles_of(points[triangles]).ravel()
    return topology.unit(
        topology.mean_by_vertex(triangles.reshape(-1, 1), normals.repeat(3, axis=0), angles, len(points))
    )


def _sides(cloth: ClothState, ends: Ints) -> tuple[Bools, Ints]:
    """By particle: whether the crossings part it from the outside; and its piece of the cloth."""
    count, edges = len(cloth.shape.points), cloth.shape.edges[cloth.live]
    keys, which = np.unique(topology.pair_keys(ends, count), return_inverse=True)
    enters = np.bincount(which, np.sign(ends[:, 1] - ends[:, 0]), len(keys))  # one that goes in and out again does not
    patches = topology.lowest_connected(count, edges[~np.isin(topology.pair_keys(edges, count), keys[enters != 0])])
    outer, inner = patches[ends[enters[which] * (ends[:, 1] - ends[:, 0]) > 0].T]
    return np.isin(patches, inner[inner != outer]), topology.lowest_connected(count, edges)


@inline
def draw_out(cycle: Any, p: Particles, drawn: Drawn, trouble: Floats, start: int) -> None:
    """`trouble` is by particle of a cloth whose rows `start` there. What is pinched has nowhere to go."""
    for k, row in enumerate(drawn.rows):
        way = get(drawn.ways, k)
        wanted = drawn.speeds[k] * cycle.dt - dot(get(p.position, row) - get(p.previous, row), way)
        if wanted > 0.0 and p.inverse_mass[row] > 0.0 and trouble[row - start] < PINCHED:
            add(p.position, row, way * min(wanted, HARDEST * cycle.dt**2))
