"""Who may touch whom in the coming frame. Whatever is far from all else is left out, and costs nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...checks import FARTHEST, Bools, Floats
from ...components.bodies import RigidBody, SelfCollision
from ...components.cloth import Cloth
from ...components.colliders import Collider, PlaneCollider, RoundCollider, Skeleton
from ...components.fabric import Fabric
from ...components.materials import Springs
from ...kernels.motion import farthest_targets
from ...kernels.touch import bounds, within_reach
from ..integrate import holds_of

if TYPE_CHECKING:
    from ...world import World

SKIN = 0.05  # of the spacing: the least half-thickness that a step cannot jump
THIN = 1.5  # a ball or a bar of a radius under this many edge lengths could slip between particles


class Solid(NamedTuple):
    """A collider, and where its nodes are as the frame begins and ends."""

    collider: Collider
    start: Floats  # (n, 3) m
    end: Floats
    body: RigidBody | None
    skeleton: Skeleton | None  # that goes with those nodes, whatever becomes of the collider during the frame


class Cast(NamedTuple):
    cloths: list[Cloth]
    solids: list[Solid]
    meets: Bools  # (cloths + solids, the same)
    steps: float  # that a frame needs, for nothing to move further in one than cloth keeps clear


def solids_of(world: World) -> list[Solid]:
    found = []
    for entity, collider in world._entities.with_one(Collider):
        end, body, last = collider._nodes().copy(), world.try_component(entity, RigidBody), collider._last_nodes
        check_nodes(world, collider, end)
        start = end if last is None or body or last.shape != end.shape else last
        found.append(Solid(collider, start, end, body, collider._skeleton()))
    return found


def check_nodes(world: World, collider: Collider, nodes: Floats) -> None:
    if not np.abs(nodes).max() < FARTHEST:
        raise world._diverged(collider._entity, f"its {type(collider).__name__} is at no finite or sensible position")


def half_thickness(cloth: Cloth) -> float:
    """In m, where it meets cloth or a collider's edges and faces."""
    material = cloth._material
    return max(material.thickness / 2 if isinstance(material, Fabric) else 0.0, SKIN * cloth._shape.spacing)


def reaches(world: World) -> tuple[Floats, Floats]:
    """For each cloth in row order: the box (2, 3) that it fills, and how far it can go by itself in this frame."""
    tables = world._tables
    found = np.empty((len(tables.cloths), 7))
    bounds(tables.p, tables.bodies, found)
    to_go = np.zeros(len(found))
    if (holds := holds_of(world)) is not None:
        farthest_targets(holds, tables.p, tables.bodies, to_go)
    travel = 2 * np.maximum(world.dt * (found[:, 6] + np.abs(world.gravity).max() * world.dt), to_go)
    pad = tables.derived(_traits, world).pad
    return np.stack([found[:, :3] - pad, found[:, 3:6] + pad], axis=1), travel


class _Traits(NamedTuple):
    """By cloth, in row order."""

    pad: Floats  # (k, 1) m
    is_fabric: Bools
    is_springs: Bools
    meets_itself: Bools


def _traits(world: World) -> _Traits:
    cloths = world._tables.cloths
    pad = np.array([half_thickness(cloth) + cloth._shape.spacing / 2 for cloth in cloths])[:, None]
    fabric, springs = (
        np.array([isinstance(cloth._material, kind) for cloth in cloths], bool) for kind in (Fabric, Springs)
    )
    return _Traits(
        pad, fabric, springs, np.array([cloth._companion(SelfCollision) is not None for cloth in cloths], bool)
    )


def casts(world: World, solids: list[Solid]) -> tuple[Cast | None, Cast | None]:
    """The cast of `Fabric` and rigid bodies, which meet in every substep, and that of `Springs`."""
    cloths = world._tables.cloths
    solids = [solid for solid in solids if solid.skeleton is not None]
    lonely = len(cloths) < 2 and not world._entities.with_one(SelfCollision)
    if lonely and all(isinstance(solid.collider, PlaneCollider) for solid in solids):
        return None, None
    boxes, travel = reaches(world)
    count, (_, is_fabric, is_springs, meets_itself) = len(cloths), world._tables.derived(_traits, world)
    rigid = np.array([solid.body is not None for solid in solids], bool)
    travels = np.concatenate([travel, [_flight(solid, world) for solid in solids]])
    struck = np.concatenate([np.zeros(count), [2 * np.abs(_shift(solid)).max() for solid in solids]])
    boxes = np.concatenate([boxes, np.reshape([_box(solid) for solid in solids], (-1, 2, 3))])
    meets, can_be_pushed = np.empty((len(boxes), len(boxes)), bool), np.concatenate([np.ones(count, bool), rigid])
    pairs = within_reach(boxes, np.stack([travels, travels]), struck, can_be_pushed, meets)
    if not (pairs or rigid.any() or meets_itself.any()):
        return None, None
    meets[:count, :count] &= is_fabric & is_fabric[:, None]
    meets[count:, count:] &= rigid | rigid[:, None]
    np.fill_diagonal(meets, np.concatenate([meets_itself, np.zeros_like(rigid)]))
    for index, other in zip(*np.nonzero(meets[:count, count:]), strict=True):
        needed = _needs_faces(cloths[index], solids[other], travel[index])
        meets[index, count + other] = meets[count + other, index] = needed

    def cast(among: Bools, always: Bools, rigid_pairs: bool) -> Cast | None:
        pairs = meets & among & among[:, None]
        pairs[count:, count:] &= rigid_pairs
        if not len(chosen := np.flatnonzero(pairs.any(axis=1) | always)):
            return None
        members = [cloths[k] for k in chosen if k < count], [solids[k - count] for k in chosen if k >= count]
        steps = (travels + struck)[chosen].max() / 2 / min(map(half_thickness, members[0]), default=np.inf)
        return Cast(*members, pairs[np.ix_(chosen, chosen)], float(np.nan_to_num(steps)))

    everyone = np.ones_like(rigid)
    return (
        cast(np.r_[is_fabric, everyone], np.r_[np.zeros(count, bool), rigid], True),
        cast(np.r_[is_springs, everyone], np.zeros(len(meets), bool), False),
    )


def _box(solid: Solid) -> Floats:
    """(2, 3): all that it sweeps or, as a rigid body, could turn through."""
    nodes = np.concatenate([solid.start, solid.end])
    pad = solid.collider.radius if isinstance(solid.collider, RoundCollider) else 0.0
    if solid.body is not None:
        pad += np.ptp(nodes, axis=0).max() / 2 + 0.01
    return np.array([nodes.min(axis=0) - pad, nodes.max(axis=0) + pad])


def _shift(solid: Solid) -> Floats:
    """A plane's far corners do not count."""
    return (solid.end - solid.start)[: 1 if isinstance(solid.collider, PlaneCollider) else None]


def _flight(solid: Solid, world: World) -> float:
    if solid.body is None:
        return 0.0
    return float(2 * world.dt * (np.abs(solid.body.velocity).max() + np.abs(world.gravity).max() * world.dt))


def _needs_faces(cloth: Cloth, solid: Solid, travel: float) -> bool:
    """Particles alone are enough against a plane, or a ball or a bar that is large and slow."""
    collider = solid.collider
    if solid.body is not None or not isinstance(collider, RoundCollider):
        return not isinstance(collider, PlaneCollider)
    tables = cloth._stores
    tables.update_lengths(cloth._edge_rows)
    longest = tables.e.length[cloth._edge_rows].max(where=cloth.live, initial=0.0)
    swept = np.abs(_shift(solid)).max() + (travel if isinstance(cloth._material, Springs) else 0.0)
    return bool(collider.radius < THIN * longest or swept > collider.radius / 2)
