"""Keeping cloth out of colliders and out of cloth, and moving rigid bodies."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import checks
from ..checks import Floats, read_only
from ..components.bodies import SelfCollision
from ..components.colliders import NO_TURN, Collider, PlaneCollider, RoundCollider
from ..components.materials import Springs
from ..core.schedule import Priority
from ..geometry.rotation import vector_of
from ..kernels.contact import Shapes, no_shapes, push_out
from ..kernels.crates import packed
from ..kernels.rigid import Bodies
from .base import BuiltIn
from .contact.arena import Arena, Memory
from .contact.cast import Cast, Solid, casts, check_nodes, reaches, solids_of
from .contact.layout import Layout
from .contact.lifting import lift_out
from .contact.sampled import SampledContact

if TYPE_CHECKING:
    from ..world import World

RIGID_STEP = 1 / 2000  # s
MOST_STEPS = 5000  # that speed alone can ask of a frame
FABRIC_SWEEPS, SPRINGS_SWEEPS = 2, 12  # `Springs` has one long step to get it right in
_NOTHING = Memory()
_STORED = ("cloths", "colliders", "nodes", "keys", "forces", "normals")


class _Stage:
    """One of the two casts, and what it keeps between frames."""

    def __init__(self, layout: Layout | None = None, memory: Memory = _NOTHING) -> None:
        self.layout, self.memory = layout, memory
        self.cast: Cast | None = None
        self.arena: Arena | None = None

    def open(self, world: World, cast: Cast, steps: int) -> Arena:
        if self.layout is None or not self.layout.fits(cast):
            self.layout, self.memory = Layout(cast), Memory()
        self.arena = Arena(world, cast, self.layout, self.memory, steps)
        return self.arena

    def close(self) -> dict[Collider, Floats]:
        arena, self.arena, self.cast = self.arena, None, None
        self.memory = Memory() if arena is None else arena.memory()
        return {} if arena is None else arena.impulses()

    def get_state(self) -> dict[str, Any] | None:
        if self.layout is None or (recipe := self.layout.recipe()) is None:
            return None
        keys, forces, normals = self.memory
        return dict(zip(_STORED, (*recipe, keys, forces, normals), strict=True))

    def set_state(self, state: dict[str, Any] | None) -> None:
        if state is None:
            self.layout, self.memory = None, _NOTHING
            return
        cloths, colliders, nodes, keys, *vectors = (state[name] for name in _STORED)
        if self.layout is None or not self.layout.follows(cloths, colliders, nodes):
            self.layout = Layout.from_recipe(cloths, colliders, nodes)
        forces, normals = (checks.array("contacts", values, (3, len(keys)), finite=False) for values in vectors)
        self.memory = Memory(checks.indices("keys", keys, 2**63 - 1), forces, normals)


class Collide(BuiltIn):
    """Resolve contact, with Coulomb friction, and total the force on each collider.

    Planes, and balls and bars that are large and slow, meet particles only; `Relax` borrows them, so that
    `Fabric` meets them in every cycle. All else is resolved here, between points, edges and triangles.
    """

    priority = Priority.COLLIDE
    checkpoint_id = "ecs_cloth.collide"

    def __init__(self) -> None:
        self._fabric, self._springs = _Stage(), _Stage()
        self._forget()

    def _forget(self) -> None:
        self._shapes = no_shapes()
        self._simple: list[Collider] = []
        self._sampled: list[SampledContact] = []
        self._fabric, self._springs = (_Stage(stage.layout, stage.memory) for stage in (self._fabric, self._springs))
        self._idle = True  # in this frame

    def process(self, world: World, dt: float) -> None:
        if self._idle:
            return
        substep, first_pass, last_pass = world._substep, world.pass_index == 0, world.pass_index == world.passes - 1
        last_substep = substep.number == substep.total - 1

        def push_out_of_shapes() -> None:
            if self._simple:
                push_out(world._tables.p, world._tables.bodies, self._shapes, substep)
            for contact in self._sampled:
                if not isinstance(contact.cloth._material, Springs):
                    contact.step((substep.number + 1) / substep.total, 1 / substep.total, dt)
                elif last_substep:
                    contact.step(1.0, 1.0, substep.frame_dt)

        if (cast := self._fabric.cast) is not None:
            arena = self._fabric.arena or self._fabric.open(world, cast, substep.total)
            arena.step(substep.number, FABRIC_SWEEPS, first_pass, last_pass, push_out_of_shapes)
            if last_substep and last_pass:
                arena.move_bodies()
        if (cast := self._springs.cast) is not None and last_substep and last_pass:
            # To `Springs` a rigid body is a collider that has just been moved.
            solids = [s._replace(end=s.collider._nodes(), body=None) if s.body else s for s in cast.solids]
            self._springs.open(world, cast._replace(solids=solids), 1).step(
                0, SPRINGS_SWEEPS, True, True, push_out_of_shapes
            )
        push_out_of_shapes()

    def max_dt(self, world: World) -> float:
        if self._idle:
            return math.inf
        cast, relax = self._fabric.cast, world._running.relax
        touches_fabric = any(not isinstance(contact.cloth._material, Springs) for contact in self._sampled)
        longest = math.inf if cast is None else min(RIGID_STEP, world.dt / min(max(cast.steps, 1), MOST_STEPS))
        if relax is not None and (touches_fabric or (cast is not None and cast.cloths)):
            return min(longest, relax._cycle(world))
        return longest

    def _rigid_bodies(self, world: World) -> tuple[Bodies | None, dict[Collider, int]]:
        """During the substeps: their state, which may be changed, and where each is in it."""
        if (cast := self._fabric.cast) is None:
            return None, {}
        arena = self._fabric.arena or self._fabric.open(world, cast, world._substep.total)
        solids = enumerate(cast.solids, start=len(cast.cloths))
        return arena._bodies, {solid.collider: group for group, solid in solids if solid.body is not None}

    def get_state(self) -> Any:
        return {"fabric": self._fabric.get_state(), "springs": self._springs.get_state()}

    def set_state(self, state: Any) -> None:
        self._fabric.set_state(state["fabric"])
        self._springs.set_state(state["springs"])

    def _before_substeps(self, world: World) -> None:
        entities = world._entities
        lonely = len(world._tables.cloths) < 2 and not entities.with_one(SelfCollision)
        self._idle = lonely and not entities.with_one(Collider)
        if self._idle:
            self._fabric.memory = self._springs.memory = _NOTHING
            return
        world._check_particles()
        solids = solids_of(world)
        lift_out(world, solids)
        simple = [s for s in solids if s.body is None and isinstance(s.collider, RoundCollider | PlaneCollider)]
        self._simple, self._shapes = [solid.collider for solid in simple], _shapes_of(simple)
        self._fabric.arena = self._springs.arena = None
        self._fabric.cast, self._springs.cast = casts(world, solids)
        self._sampled = []
        if own_shapes := [solid for solid in solids if solid.skeleton is None]:
            for cloth, travel in zip(world._tables.cloths, reaches(world)[1], strict=True):
                self._sampled += filter(None, (SampledContact(solid, cloth, travel) for solid in own_shapes))
        if (relax := world._running.relax) is not None:
            relax._shapes = self._shapes

    def _after_substeps(self, world: World) -> None:
        if self._idle:
            return
        impulses = {collider: np.zeros(3) for _, collider in world._entities.with_one(Collider)}
        for collider, impulse in (
            *zip(self._simple, self._shapes.impulse.T, strict=True),
            *self._fabric.close().items(),
            *self._springs.close().items(),
            *((contact.collider, contact.impulse[:, 0]) for contact in self._sampled),
        ):
            impulses[collider] += impulse
        for collider, impulse in impulses.items():
            collider._force = read_only(impulse / world._substep.frame_dt)
            check_nodes(world, collider, collider._nodes())
            collider._start_here()


def _shapes_of(solids: list[Solid]) -> Shapes:
    if not solids:
        return no_shapes()
    starts, ends = [], []
    for collider, start, end, _, _ in solids:
        if isinstance(collider, RoundCollider):
            starts.append([*start[0], *start[-1], collider._last_radius or collider.radius])
            ends.append([*end[0], *end[-1], collider.radius])
        else:
            starts.append([*start[0], *(start[1] - start[0]), 0.0])
            ends.append([*end[0], *(end[1] - end[0]), 0.0])
    colliders = [solid.collider for solid in solids]
    shapes = Shapes(
        is_plane=np.array([isinstance(collider, PlaneCollider) for collider in colliders]),
        start=np.array(starts),
        end=np.array(ends),
        spin=np.stack([np.zeros(3) if c._turn is NO_TURN else vector_of(c._turn) for c in colliders], axis=1),
        friction=np.array([collider.friction for collider in colliders]),
        impulse=np.zeros((3, len(colliders))),
    )
    return packed(shapes)
