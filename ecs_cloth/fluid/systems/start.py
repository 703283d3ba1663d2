"""Refusing, or leaving out, water that starts where it cannot be."""

import math
from typing import Any

import numpy as np

from ecs_cloth import BoxCollider, CylinderCollider, HeightfieldCollider, MeshCollider, World
from ecs_cloth.ext import checks, state_of
from ecs_cloth.soft import Solid

from ..fluid import Fluid
from ..kernels.mesh_walls import winding_numbers
from ..ranks import ranks_of
from ..solids import WallPose
from ..sorting import bare_faces, sheets_near
from ..step import WaterStep
from ..store import water_store
from .base import blaming_crowds

TOO_NEAR = 0.45  # spacings from a wall; a row that starts there is over-dense, and leaps away


def check_start(world: World, step: WaterStep, entity: int, fluid: Fluid) -> None:
    store, name, solids = water_store(world), state_of(world).label(entity), world.get_component(Solid)
    step.dt, ranks = 0.0, ranks_of(store)
    ranks.take_ghosts(world, fluid.run_state.spacing, 0.0)
    with blaming_crowds(world):
        step.sort(world)
    contacts, count = step.contacts.found, step.contacts.count
    rows, distances = step.rows[contacts.particle[:count]], contacts.distance[:count]
    inside = (store.owner[rows] == entity) & (distances < (TOO_NEAR * fluid.run_state.spacing if fluid.carve else 0.0))
    lost, walls = np.unique(rows[inside]), [*(wall.pose.collider for wall in step.around.poses), *step.around.inflows]
    culprits: list[Any] = [walls[wall] for wall in contacts.wall[:count][inside][:1]]
    found: list[tuple[Any, checks.Ints]] = [
        *((pose.pose.collider, _buried(step, pose, fluid.run_state.motion("position"))) for pose in step.around.poses),
        *((solid, _within(step, solid, fluid)) for _, solid in solids),
    ]
    for culprit, buried in found:
        lost, culprits = np.union1d(lost, fluid.rows.start + buried), culprits + [culprit] * bool(len(buried))
    is_own = np.empty(len(store), bool)
    is_own[step.rows] = step.water.volume[: len(store)] > 0
    buried_count, whole = (int(ranks.total(float(is_own[own].sum()))) for own in (lost, fluid.rows))
    if culprits and (buried_count == whole or not fluid.carve):
        what = f"{buried_count:,} of its {whole:,} particles start inside the solid of"
        advice = "move it" if buried_count == whole else "move it, or give it carve=True to leave them out"
        owner = state_of(world).label(culprits[0].run_state.entity)
        raise ValueError(f"{name}: {what} {owner}'s {type(culprits[0]).__name__}; {advice}")
    places = np.floor(
        (store.position - store.position[min(fluid.rows.start, len(store) - 1)]) / (1e-3 * fluid.run_state.spacing)
        + 0.5
    )
    _, same, copies = np.unique((places * (1, math.pi, math.e)).sum(axis=1), return_inverse=True, return_counts=True)
    if ranks.total(float(((copies[same] > 1) & is_own)[fluid.rows].sum())) > 0.01 * whole:
        raise ValueError(f"{name}: some of its particles start where others already are")
    ranks.drop_ghosts(store)
    ranks.remove(store, np.isin(np.flatnonzero(is_own), lost))


def _within(step: WaterStep, solid: Solid, fluid: Fluid) -> checks.Ints:
    """Those in a soft solid; and if they are to be carved, those too near it."""
    points, nodes, water = fluid.run_state.motion("position"), solid.positions, step.water
    faces = bare_faces(nodes.T.copy(), np.array(solid.faces), np.zeros(len(solid.faces)))
    near = np.flatnonzero(((points > nodes.min(axis=0)) & (points < nodes.max(axis=0))).all(axis=1))
    winding_numbers(points[near].T.copy(), faces, windings := np.empty(len(near)))
    inside = near[np.abs(windings) > 0.5]
    if not fluid.carve:
        return inside
    lists = sheets_near(water.position, water.size, step.cells, step.bounds, faces, TOO_NEAR * fluid.run_state.spacing)
    touching = step.rows[np.flatnonzero(np.diff(lists.first[:-1]))] - fluid.rows.start
    return np.union1d(inside, touching[(touching >= 0) & (touching < len(points))])


def _buried(step: WaterStep, pose: WallPose, points: checks.Floats) -> checks.Ints:
    """Those that are too deep in a solid to have a contact. Water that is all inside a closed mesh is in a tank."""
    if isinstance(pose.pose.collider, HeightfieldCollider | CylinderCollider) or (
        pose.method and isinstance(pose.pose.collider, BoxCollider)
    ):
        return np.flatnonzero(pose.pose.collider.distance(points)[0] < 0)
    if not isinstance(pose.pose.collider, MeshCollider):
        return np.zeros(0, np.int64)
    inside = step.contacts.boundary_mesh(pose.pose.collider, pose.pose.skeleton).encloses(pose.pose.nodes, points)
    return inside if step.ranks.any(len(inside) < len(points)) else inside[:0]
