"""Eddies that are too small for the particles to shed (after Zhu, Yang and Fan 2010). They are for the eye."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ecs_cloth import Collider, HeightfieldCollider, PlaneCollider, World
from ecs_cloth.ext import BoundState, Pose, StateOf, checks, floats, register_newcomer, stored
from ecs_cloth.ext.checks import Bools, Floats
from ecs_cloth.ext.simd import padded_points

from .components import NeedsPlugin
from .kernels import eddies as kernels
from .shallow.hulls import Surface, made_for
from .step import WaterStep
from .store import water_store
from .systems.base import WaterSystem, step_of

CELLS = 32  # along a side of the grid
ROOM = 2.0  # the grid's side, over the object's longest; its cells are never under half a spacing
EDGE = 2  # cells at each side, that have the particles' velocity
FOLLOWING = 0.05  # of the way to the particles' velocity, in a step, in the other cells
GAIN = 0.25
FAINT = 1e-3  # of the greatest vorticity: less is dropped, so that calm water costs nothing


@dataclass(eq=False)
class EddiesState(BoundState):
    velocities: Floats | None = stored(None, floats(3, CELLS, CELLS, CELLS), None)  # m/s
    corner: Floats | None = stored(None, floats(3), None)  # m
    cell: float = stored(0.0, float)  # m
    surface: Surface | None = None


@dataclass(eq=False)
class Eddies(NeedsPlugin):
    """Adds swirls to the wake of the collider or the cloth on its entity. They are for appearance, not accuracy."""

    strength: float = 1.0
    lifetime: float = 0.5  # s, in which a particle's vorticity falls by two thirds
    field_checks: ClassVar = {"strength": checks.non_negative, "lifetime": checks.positive}
    run_state = StateOf(EddiesState)

    def check_values(self) -> None:
        super().check_values()
        collider, state = self.run_state.companion(Collider), self.run_state
        skeleton = collider and collider.get_skeleton()
        is_endless = isinstance(collider, PlaneCollider | HeightfieldCollider) or getattr(collider, "inside", False)
        if state.cloth is None and (skeleton is None or is_endless):
            raise ValueError("Eddies needs a Cloth on its entity, or a ball, a capsule, a cylinder, a box or a mesh")


class _Object(NamedTuple):
    points: Floats  # (k, 3) m, on its surface and about a cell apart
    velocities: Floats  # (k, 3) m/s


class Swirl(WaterSystem):
    """Solve the flow round each entity with `Eddies` on a fine grid, and let the particles carry its vorticity away.

    The column "eddy" is that vorticity in 1/s. It drives its neighbours round, as fast as the object goes through them.
    """

    priority = 567
    checkpoint_id = "ecs_cloth.fluid.swirl"
    requires = (Eddies,)

    def process(self, world: World, dt: float) -> None:
        if (step := step_of(world)) is None:
            return
        water, column, speeds = step.water, water_store(world).add_column("eddy", np.float32, (0, 0, 0)), []
        vorticity, stretched, turning = (padded_points(water.size) for _ in range(3))
        vorticity[: water.size, :3] = column[step.rows]
        for _, eddies in (every := world.get_component(Eddies)):
            state = eddies.run_state
            speeds.append(eddies.strength * _advance(state, step))
            assert state.velocities is not None and state.corner is not None
            if eddies.strength:
                kernels.seed(water, state.velocities, state.corner, state.cell, EDGE, vorticity)
        step.lists.each(kernels.swirl, water, vorticity, step.dt, stretched, turning)
        pushes, masses = turning[: water.size, :3] * (GAIN * max(speeds)), 1 / water.mobility[: water.size]
        shares = np.abs(pushes) @ np.ones(3)
        step.accelerations[:] += pushes - np.outer(shares, masses @ pushes / (masses @ shares or 1.0))  # no net force
        lifetime = np.average([eddies.lifetime for _, eddies in every], weights=speeds if any(speeds) else None)
        kept = stretched[: water.size, :3] * math.exp(-step.dt / lifetime)
        sizes = np.abs(kept) @ np.ones((3, 1))
        column[step.rows] = kept * (sizes > FAINT * sizes.max())


def _advance(state: EddiesState, step: WaterStep) -> float:
    """One step of the grid. Returns the object's RMS speed through the water there, in m/s."""
    from scipy import fft

    pose = next((wall.pose for wall in step.around.poses if wall.pose.collider.run_state.entity == state.entity), None)
    nodes = state.cloth.positions if state.cloth is not None else pose.nodes  # type: ignore[union-attr]
    radius = 0.0 if state.cloth is not None or pose is None or pose.skeleton is None else pose.skeleton.radius
    if not state.cell:
        state.cell = max(
            step.water.spacing / 2, float(ROOM * (np.linalg.norm(np.ptp(nodes, axis=0)) + 2 * radius)) / CELLS
        )
    cell, corner = state.cell, (nodes.min(axis=0) + nodes.max(axis=0)) / 2 - CELLS / 2 * state.cell
    coarse, is_wet, mean = _particles_flow(step, corner, cell)
    grid = coarse.copy()
    if state.velocities is not None and state.corner is not None:
        kernels.advect(state.velocities, (corner - state.corner) / cell, step.dt / cell, grid)
        follows = np.ones(is_wet.shape)
        follows[EDGE:-EDGE, EDGE:-EDGE, EDGE:-EDGE] = FOLLOWING
        grid += (coarse - grid) * np.where(is_wet, follows, 1.0)
    skin = _surface_of(state, pose, cell)
    i, j, k = ((skin.points - corner) / cell).astype(int).clip(1, CELLS - 2).T
    for axis, (a, b, c) in enumerate(np.eye(3, dtype=int)):  # no slip
        grid[axis, i, j, k] = grid[axis, i + a, j + b, k + c] = skin.velocities[:, axis]
    inner = slice(None, -1)
    outflow = sum(
        np.diff(grid[axis], axis=axis)[tuple(slice(None) if k == axis else inner for k in range(3))]
        for axis in range(3)
    )
    waves = 2 * np.cos(np.pi * np.arange(CELLS - 1) / (CELLS - 1)) - 2
    laplacian = waves[:, None, None] + waves[:, None] + waves
    laplacian[0, 0, 0] = np.inf
    pressure = fft.idctn(fft.dctn(np.float32(outflow)) / np.float32(laplacian))
    for axis in range(3):
        grid[axis][tuple(slice(1, -1) if k == axis else inner for k in range(3))] -= np.diff(pressure, axis=axis)
    state.velocities, state.corner = grid, corner
    return float(np.sqrt((np.square(skin.velocities - mean).sum(axis=1) * is_wet[i, j, k]).mean()))


def _particles_flow(step: WaterStep, corner: Floats, cell: float) -> tuple[Floats, Bools, Floats]:
    """On the grid's faces; which cells have water near; and its mean (3,). Where there is none, it has that mean."""
    from scipy.ndimage import uniform_filter

    sums = np.zeros((CELLS // 2 + 1,) * 3 + (4,))
    kernels.splat(step.water, corner, 2 * cell, sums)
    mean = sums[..., :3].sum(axis=(0, 1, 2)) / (sums[..., 3].sum() or 1.0)
    sums += 1e-3 * uniform_filter(sums, (3, 3, 3, 1)) + 1e-9 * np.append(mean, 1.0)
    at_faces, at_middles = (_halving(offset) for offset in (0.0, 0.5))

    def spread(values: Floats, axis: int) -> Any:
        x, y, z = (at_faces if k == axis else at_middles for k in range(3))
        return (x @ (y @ (values @ z.T)).reshape(len(values), -1)).reshape((CELLS,) * 3)

    faces = np.stack([spread(sums[..., axis] / sums[..., 3], axis) for axis in range(3)])
    return faces, spread(sums[..., 3], -1) > 0.05, mean


def _halving(offset: float) -> Floats:
    """The matrix that interpolates from every other corner of the cells, to this far across each."""
    return np.asarray(1 - np.abs((np.arange(CELLS)[:, None] + offset) / 2 - np.arange(CELLS // 2 + 1))).clip(0)


def _surface_of(state: EddiesState, pose: Pose | None, cell: float) -> _Object:
    if state.cloth is None:
        assert pose is not None
        if state.surface is None or state.surface.made_for != made_for(pose, 2 * cell):
            state.surface = Surface(pose, 2 * cell)
        hull = state.surface.hull(pose)
        return _Object(hull.points.T, hull.velocities.T)
    cloth, count = state.cloth.owner, min(math.ceil(state.cloth.shape.spacing / cell), 8) + 1
    parts = cloth.faces if state.cloth.shape.has_faces else cloth.edges[:, [0, 1, 1]]
    shares = np.array([(a, b, count - a - b) for a in range(count + 1) for b in range(count + 1 - a)]) / count
    points, velocities = ((shares @ own[parts]).reshape(-1, 3) for own in (cloth.positions, cloth.velocities))
    return _Object(points, velocities) if len(parts) else _Object(cloth.positions, cloth.velocities)


register_newcomer("eddies", Eddies)
