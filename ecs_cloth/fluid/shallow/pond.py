"""One sheet of shallow water through a frame, with all that is in it."""

import math

import numpy as np

from ecs_cloth import Collider, World
from ecs_cloth.ext import MAX_SUBSTEPS, Pose, WildInput, state_of
from ecs_cloth.ext.checks import Bools, Floats

from . import floating, flow
from .floating import SLOT, Cover, Hull
from .flow import BORDER, DRY, Grid
from .hulls import Surface, is_bounded, is_still, made_for, pier_tops
from .water import BED, DEPTH, FLUX, HEAD, LEVEL, PUSH, VELOCITY, ShallowWater

COURANT = 0.55  # of a cell, that a wave crosses in a step
MEMORY = 0.5  # s, of the mean level round a hull


class Pond:
    """What is worked out for it, and kept while it holds good. A checkpoint needs none of it."""

    def __init__(self, water: ShallowWater) -> None:
        self.water, self._state = water, water.run_state
        self._surfaces: dict[Collider, Surface] = {}
        self._piers: dict[Collider, Bools] = {}  # the cells that each stands in
        self._bed_for: object = None
        self._fields: Floats | None = None

    def begin(self, world: World) -> None:
        state, poses = self._state, self._poses(world)
        if world.gravity[:2].any() or world.gravity[2] >= 0:
            raise ValueError(f"{state.label}: ShallowWater needs gravity straight down, not {world.gravity.tolist()}")
        self.gravity = -float(world.gravity[2])
        self._lay_out()
        side = float(state.sides.min())
        self._surfaces = {
            pose.collider: known
            if (known := self._surfaces.get(pose.collider)) and known.made_for == made_for(pose, side)
            else Surface(pose, side)
            for pose in filter(is_bounded, poses)
        }
        for pose in poses:
            if pose.skeleton is None and not is_still(pose):
                name = type(pose.collider).__name__
                raise ValueError(f"{state.label}: ShallowWater cannot meet a {name} that moves, as it has no triangles")
        self._lay_bed([pose for pose in poses if is_still(pose) or not is_bounded(pose)])
        self._hulls = self._find_hulls(poses)
        if not state.begun:  # it was filled round whatever was in it
            self.grid.level[:] = self.grid.bed + self.grid.depth
            self._displace(self._hulls, math.inf)
            self.grid.depth[:] = (self.grid.depth - self._cover.displaced).clip(0)
            self._cover.displaced[:] = self._cover.share[:] = 0.0
            state.begun, state.untouched = True, None

    def longest_step(self, world: World) -> float:
        """In s."""
        (depth, speed), current = flow.extremes(self.grid), self.water.current
        if current is not None:
            depth, speed = max(depth, self.water.level - self._lowest), max(speed, *np.abs(current))
        wave = math.sqrt(self.gravity * depth / (SLOT if self._hulls else 1.0))
        rates = [(wave + 1.5 * speed) / (COURANT * min(self.grid.sides)), 1 / world.dt]
        for _, hull in self._hulls:  # which bobs, or rolls, on the slot
            stiffness = 1.5 * self.water.density * self.gravity * np.abs(hull.areas[2]).sum() / SLOT
            rates.append(math.sqrt(stiffness * hull.inverse_mass))
        if not max(rates) * world.dt < MAX_SUBSTEPS:
            problem = f"its ShallowWater is {depth:.3g} m deep and flows at {speed:.3g} m/s, too much for its cells"
            raise state_of(world).diverged(self._state.entity, problem, WildInput)
        return 1 / max(rates)

    def advance(self, world: World, dt: float) -> None:
        if self._surfaces.keys() - self._piers.keys():
            self._hulls = self._find_hulls(self._poses(world))
        steps, loads = math.ceil(dt / self.longest_step(world) / 1.15), np.empty((3, 2))
        for _ in range(steps):
            self._displace(self._hulls, dt / steps)
            floating.find_levels(self.grid, self._cover)
            for collider, hull in self._hulls:
                if collider.run_state.entity in self._state.means:
                    floating.load_hull(self.grid, hull, self.water.density, self.gravity, dt / steps, loads)
                    state_of(world).colliders.push(collider, *loads.T)
            flow.accelerate(self.grid, self.gravity, self.water.roughness, dt / steps)
            if self.water.current is not None:
                self._open_edges()
            flow.carry(self.grid, dt / steps)
            if self.water.current is not None:
                x, y = (self._state.bordered(FLUX + axis) for axis in range(2))
                gains = (own[BORDER:-BORDER, [BORDER - 1, -BORDER - 1]].sum(axis=0) @ (1, -1) for own in (x, y.T))
                self._state.inflow += float(np.dot(list(gains), self.grid.sides[::-1]) * dt / steps)

    def end(self, world: World) -> None:
        """Give each pier the water's push on its sides."""
        if not self._hulls:
            floating.find_levels(self.grid, self._cover)
        levels, beds = self._state.cells(LEVEL), self._state.cells(BED)
        self._state.cells(HEAD)[:] = (levels - beds - self.water.depths) * bool(self._state.means)
        for collider, within in self._piers.items():
            push = np.zeros(3)
            for axis, (level, bed, own) in enumerate(((levels, beds, within), (levels.T, beds.T, within.T))):
                for way in (1, -1):
                    row, column = np.nonzero(own[:, ::way][:, 1:] & ~own[:, ::way][:, :-1])
                    surface, low, top = (
                        values[:, ::way][row, column + k] for values, k in ((level, 0), (bed, 0), (bed, 1))
                    )
                    push[axis] += (
                        way * ((surface - low) ** 2 - (surface - top).clip(0) ** 2).sum() * self.grid.sides[1 - axis]
                    )
            state_of(world).colliders.push(collider, push * (self.water.density * self.gravity / 2 * world.dt))

    def _poses(self, world: World) -> list[Pose]:
        return [pose for pose in state_of(world).colliders.poses() if pose.collider is not self._state.ground]

    def _lay_out(self) -> None:
        state, (rows, columns) = self._state, self.water.depths.shape
        fields, pitch = state.fields, columns + 2 * BORDER
        assert fields is not None
        if fields is not self._fields:
            self._fields, self._work, self._bed_for = fields, np.zeros((6, fields.shape[1])), None
            faces = self._work[:2, : (rows + 2 * BORDER) * pitch].reshape(2, -1, pitch)
            faces[0, BORDER:-BORDER, BORDER : -BORDER - 1] = faces[1, BORDER : -BORDER - 1, BORDER:-BORDER] = 1.0
            self._cover = Cover(*self._work[4:])
        (x, y), (left, near) = state.sides.tolist(), (state.ground.origin[:2] + (0.5 - BORDER) * state.sides).tolist()
        velocity, flux, push = ((fields[row], fields[row + 1]) for row in (VELOCITY, FLUX, PUSH))
        is_open, spare = ((self._work[row], self._work[row + 1]) for row in (0, 2))
        span, levels = (BORDER * pitch, (rows + BORDER) * pitch), (fields[BED], fields[DEPTH], fields[LEVEL])
        self.grid = Grid((1, pitch), (x, y), (left, near), *span, *levels, velocity, flux, is_open, push, spare)

    def _lay_bed(self, poses: list[Pose]) -> None:
        """With the colliders that stand on it."""
        state, ground = self._state, self._state.ground
        shapes = [(pose.collider, pose.nodes.tobytes(), pose.skeleton and pose.skeleton.radius) for pose in poses]
        if (bed_for := (ground.heights.tobytes(), ground.origin.tobytes(), self.grid.sides, shapes)) != self._bed_for:
            self._bed_for, self._piers, bare = bed_for, {}, state.bare_bed()
            bed = bare.copy()
            for pose in poses:
                hull = self._surfaces[pose.collider].hull(pose) if is_bounded(pose) else None
                if (within := (tops := pier_tops(state, pose, hull, bare)) > bare).any():
                    self._piers[pose.collider], bed = within, np.maximum(bed, tops)
            self._bed, self._lowest = np.pad(bed, BORDER, "edge"), float(bare.min())
        if not state.begun:
            state.cells(DEPTH)[:] = (
                state.cells(DEPTH) - (self._bed - state.bordered(BED))[BORDER:-BORDER, BORDER:-BORDER].clip(0)
            ).clip(0)
        elif self._piers and (rise := (self._bed - state.bordered(BED))[BORDER:-BORDER, BORDER:-BORDER]).any():
            self._make_way(rise, np.any(list(self._piers.values()), axis=0))
        state.bordered(BED)[:] = self._bed

    def _make_way(self, rise: Floats, is_pier: Bools) -> None:
        """Water where a pier has come goes to where one has left, and the rest of it to all that is wet."""
        depths, beds = self._state.cells(DEPTH), self._state.cells(BED)
        spilt = np.minimum(depths, rise.clip(0)) * is_pier
        if (is_wet := depths - spilt > DRY * self.grid.sides[0]).any():
            room = (np.median((beds + depths)[is_wet]) - beds - rise - depths).clip(0) * (rise < 0)
            room *= min(spilt.sum() / (room.sum() or 1.0), 1.0)
            depths += room - spilt + is_wet * max(spilt.sum() - room.sum(), 0.0) / is_wet.sum()

    def _find_hulls(self, poses: list[Pose]) -> list[tuple[Collider, Hull]]:
        """Those that are low enough to matter in this step."""
        grid, found = self.grid, []
        top = (grid.bed + grid.depth).max(where=grid.depth > 0, initial=-np.inf) + 2 * min(grid.sides)
        for pose in poses:
            if pose.collider in self._surfaces and pose.collider not in self._piers:
                assert pose.skeleton is not None
                if pose.nodes[:, 2].min() - pose.skeleton.radius < top:
                    found.append((pose.collider, self._surfaces[pose.collider].hull(pose)))
        return found

    def _displace(self, hulls: list[tuple[Collider, Hull]], dt: float) -> None:
        before, means = self._state.means, {}
        for collider, hull in hulls:
            if (mean := floating.mean_level(self.grid, hull)) > -math.inf:
                entity = collider.run_state.entity
                means[entity] = mean = mean + (before.get(entity, mean) - mean) * math.exp(-dt / MEMORY)
                floating.displace(self.grid, hull, mean, self._cover)
        self._state.means = means

    def _open_edges(self) -> None:
        """A wave that comes to an edge goes on through it (Flather 1976)."""
        state, level = self._state, self.water.level
        for axis in np.flatnonzero(self.water.current).tolist():
            own = (state.bordered(row) for row in (BED, DEPTH, VELOCITY + axis))
            bed, depth, velocity = ((values.T if axis else values)[BORDER:-BORDER] for values in own)
            for inner, outer, face, outward in (
                (BORDER, BORDER - 1, BORDER - 1, -1),
                (-BORDER - 1, -BORDER, -BORDER - 1, 1),
            ):
                beyond = (level - bed[:, inner]).clip(0)
                mean = np.maximum((beyond + depth[:, inner]) / 2, DRY)
                speeds = self.water.current[axis] + outward * np.sqrt(self.gravity / mean) * (depth[:, inner] - beyond)
                depth[:, outer], velocity[:, face] = mean * (mean > DRY), speeds * (mean > DRY)
