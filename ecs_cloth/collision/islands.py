"""Contact islands: cloths and colliders whose swept boxes overlap in this frame. Whatever is apart costs nothing."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..checks import Bools, Floats, Ints
from ..components.bodies import Drive, SelfCollision
from ..components.cloth_state import ClothState
from ..components.colliders import Collider, PlaneCollider, RoundCollider
from ..components.storage import ClothStorage
from ..geometry import topology
from ..geometry.boxes import overlapping
from ..geometry.grid import GridShape
from ..kernels.arguments import ArgumentList
from ..kernels.jit import kernel
from ..kernels.motion import Hold
from ..kernels.rows import Particles
from .colliders import Solid

SKIN = 0.05  # of the spacing: the least half-thickness that a cycle cannot jump
STRETCHED = 1.2  # of the clearance: faces that could dip further, as they have stretched, are met themselves
THIN = 1.5  # a ball or a bar of a radius under this many edge lengths could slip between particles


class ContactIsland(NamedTuple):
    cloths: list[ClothState]
    solids: list[Solid]  # its rigid bodies, and the other colliders that it meets, which other islands may too
    meets: Bools  # (cloths, cloths + solids)
    cycles: float  # that a frame needs, for nothing to move further in one than cloth keeps clear


def half_thickness(cloth: ClothState) -> float:
    """In m, where it meets cloth or a collider's edges and faces."""
    return max(cloth.body().radius, SKIN * cloth.shape.spacing)


def clearance(cloth: ClothState, collider: Collider) -> float:
    """In m, where only its particles meet a ball, a bar or a plane: enough for the faces between them to stay out."""
    if cloth.once_a_frame or not isinstance(collider, RoundCollider):
        return cloth.body().radius
    sag = _sag(cloth, longest := cloth.shape.lengths.max(), collider)
    is_thin = collider.radius < THIN * longest  # then its edges and faces are met too
    return max(cloth.body().radius, min(sag, half_thickness(cloth)) if is_thin else sag)


def _sag(cloth: ClothState, longest: float, collider: RoundCollider) -> float:
    """How far a face with such sides dips into it, at most, if its corners are on the surface."""
    reach = longest / math.sqrt(2 if isinstance(cloth.shape, GridShape) else 3 if cloth.shape.has_faces else 4)
    return math.hypot(collider.radius, reach) - collider.radius


def reaches(storage: ClothStorage, holds: ArgumentList[Hold], dt: float, gravity: Floats) -> tuple[Floats, Floats]:
    """For each cloth in row order: the box (2, 3) that it fills, and how far it can go by itself in this frame."""
    found = np.zeros((len(storage.cloths), 8))
    _measure(storage.p, storage.bodies, holds, found)
    travel = 2 * np.maximum(dt * (found[:, 6] + np.abs(gravity).max() * dt), found[:, 7])
    pad = storage.derived(_traits, storage)[0]
    return np.stack([found[:, :3] - pad, found[:, 3:6] + pad], axis=1), travel


def _traits(storage: ClothStorage) -> tuple[Floats, Bools]:
    """By cloth: the pad (k, 1) round its box in m, and whether it meets itself."""
    pad = np.array([half_thickness(cloth) + cloth.shape.spacing / 2 for cloth in storage.cloths])[:, None]
    return pad, np.array([cloth.companion(SelfCollision) is not None for cloth in storage.cloths], bool)


def find_islands(
    storage: ClothStorage, solids: list[Solid], boxes: Floats, travel: Floats, dt: float, gravity: Floats
) -> list[ContactIsland]:
    """`boxes` and `travel` are the cloths' `reaches`. One that steps once a frame meets no other, nor pushes."""
    cloths, solids = storage.cloths, [solid for solid in solids if solid.skeleton is not None]
    count, meets_itself = len(cloths), np.flatnonzero(storage.derived(_traits, storage)[1])
    rigid, fall = np.array([solid.body is not None for solid in solids], bool), np.abs(gravity).max() * dt
    flights = [
        0.0 if s.body is None else 2 * dt * (np.abs(s.body.velocity).max() + fall) + _driven(s, dt) for s in solids
    ]
    struck = np.concatenate([np.zeros(count), [0.0 if s.body else 2 * np.abs(_shift(s)).max() for s in solids]])
    boxes = np.concatenate([boxes, np.reshape([swept_box(solid) for solid in solids], (-1, 2, 3))])
    movable, travels = np.concatenate([np.ones(count, bool), rigid]), np.concatenate([travel, flights])
    pairs = _within_reach(boxes, travels, struck, movable)
    if not (len(pairs) or len(meets_itself)):
        return []
    joins = np.concatenate([~storage.bodies["once_a_frame"], rigid])
    meet = np.where(pairs[:, 1] < count, joins[pairs].all(axis=1), joins[pairs].any(axis=1))
    for k in np.flatnonzero((pairs[:, 0] < count) & (pairs[:, 1] >= count)):
        meet[k] = _needs_faces(cloths[pairs[k, 0]], solids[pairs[k, 1] - count], travel[pairs[k, 0]])
    pairs = np.concatenate([pairs[meet], np.tile(meets_itself[:, None], 2)])

    labels = topology.lowest_connected(len(boxes), pairs[joins[pairs].all(axis=1)])
    labels = np.minimum(labels, count)  # bodies that meet no cloth all take the same cycles, and so share an island
    owners, islands = labels[np.where(movable[pairs[:, 0]], *pairs.T)], []
    for label in np.unique(owners):
        chosen, own = np.unique(pairs[owners == label], return_inverse=True)
        members = [cloths[k] for k in chosen if k < count], [solids[k - count] for k in chosen if k >= count]
        meets = np.zeros((len(members[0]), len(chosen)), bool)
        for one, other in (own.T, own.T[::-1]):
            meets[one[one < len(meets)], other[one < len(meets)]] = True
        cycles = (travels + struck)[chosen].max() / 2 / min(map(half_thickness, members[0]), default=np.inf)
        islands.append(ContactIsland(*members, meets, float(cycles)))
    return islands


def _driven(solid: Solid, dt: float) -> float:
    """Twice as far as a `Drive` can take it in this frame, from rest."""
    drive = solid.collider.run_state.companion(Drive)
    if drive is None or drive.run_state.path is None or solid.body is None:
        return 0.0
    way = np.abs(drive.run_state.path - solid.collider.get_pivot()).max()
    return float(min(2 * way, drive.max_force / solid.body.mass * dt**2))


def _within_reach(boxes: Floats, travel: Floats, struck: Floats, can_be_pushed: Bools) -> Ints:
    """The pairs (k, 2). Whatever is struck may fly on as far as what struck it, and so reach something else."""
    for _ in range(3):
        pairs, further = overlapping(boxes + travel[:, None, None] * [[-1], [1]]), travel.copy()
        np.maximum.at(further, pairs, np.maximum(travel, struck)[pairs[:, ::-1]] * can_be_pushed[pairs])
        if not (further > 2 * travel).any():
            break
        travel = further
    return pairs


def swept_box(solid: Solid) -> Floats:
    """(2, 3): all that it sweeps or, as a rigid body, could turn through."""
    nodes = np.concatenate([solid.start, solid.end]).T.copy()  # NumPy is slow to reduce across short rows
    pad = solid.collider.radius if isinstance(solid.collider, RoundCollider) else 0.0
    if solid.body is not None:
        pad += np.ptp(nodes, axis=1).max() / 2 + 0.01
    return np.array([nodes.min(axis=1) - pad, nodes.max(axis=1) + pad])


def _shift(solid: Solid) -> Floats:
    """A plane's far corners do not count."""
    return (solid.end - solid.start)[: 1 if isinstance(solid.collider, PlaneCollider) else None]


def _needs_faces(cloth: ClothState, solid: Solid, travel: float) -> bool:
    """Particles alone are enough against a plane, or a ball or a bar that is large and slow."""
    collider = solid.collider
    if solid.body is not None or not isinstance(collider, RoundCollider):
        return not isinstance(collider, PlaneCollider)
    cloth.stores.update_lengths(cloth.edge_rows)
    longest = cloth.stores.e.length[cloth.edge_rows].max(where=cloth.live, initial=0.0)
    swept = np.abs(_shift(solid)).max() + (travel if cloth.once_a_frame else 0.0)
    room = max(STRETCHED * clearance(cloth, collider), half_thickness(cloth))
    dips = not cloth.once_a_frame and _sag(cloth, longest, collider) > room
    return bool(dips or collider.radius < THIN * longest or swept > collider.radius / 2)


@kernel
def _measure(p: Particles, bodies: NDArray[Any], holds: ArgumentList[Hold], out: Floats) -> None:
    """Fill `out` (cloths, 8): two corners, the highest speed, and the longest way that a held particle has to go."""
    for index, body in enumerate(bodies):
        for axis in range(3):
            low, high = np.inf, -np.inf
            for row in range(body.start, body.stop):
                if p.simulated[row]:
                    low, high = min(low, p.position[axis, row]), max(high, p.position[axis, row])
                    out[index, 6] = max(out[index, 6], abs(p.velocity[axis, row]))
            out[index, axis], out[index, 3 + axis] = low, high
    for number in range(len(holds)):
        hold = holds[number]
        for pin, particle in enumerate(hold.indices):
            for axis in range(3):
                way = abs(hold.targets[pin, axis] - p.position[axis, bodies[hold.body].start + particle])
                out[hold.body, 7] = max(out[hold.body, 7], way)
