"""A world's colliders through one frame."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import FARTHEST, Bools, Floats, Ints, read_only
from ..components.bodies import RigidBody
from ..components.colliders import Collider, PlaneCollider, RoundCollider, Skeleton
from ..components.materials import Drag
from ..components.motion import NO_TURN
from ..components.storage import ClothStorage
from ..core.entities import Entities
from ..core.jobs import Job, StepLimit
from ..geometry.rotation import matrix_of, vector_of
from ..kernels.arguments import packed
from .poses import Poses, fly, land, place_nodes

RIGID_STEP = 1 / 2000  # s, the longest cycle for a rigid body; keeps a second's free fall within 0.05%
SAMPLED_NODES = 256  # whose mean travel stands for that of a collider's pivot


def free_fall() -> StepLimit:
    return StepLimit("the accuracy of free fall", "No cycle is longer, so only fewer particles or bodies would help")


class Solid(NamedTuple):
    """A collider as the frame found it, whatever becomes of the component meanwhile."""

    number: int  # in the set
    collider: Collider
    start: Floats  # (n, 3) m: its nodes as the frame begins, and as it ends
    end: Floats
    body: RigidBody | None
    skeleton: Skeleton | None


class Pose(NamedTuple):
    """A collider at one moment of a frame."""

    collider: Collider
    skeleton: Skeleton | None  # how the nodes are joined; None for a shape known only by its `distance`
    nodes: Floats  # (n, 3) m
    node_velocities: Floats  # (n, 3) m/s along its path; 0 for a rigid body
    pivot: Floats  # (3,) m: a point that moves at `velocity`, and that it spins about
    velocity: Floats  # (3,) m/s
    spin: Floats  # (3,) rad/s
    orientation: Floats  # (3, 3) of a shape known only by its `distance`
    inverse_mass: float  # 1/kg; 0 unless it is a rigid body
    inverse_inertia: Floats  # (3, 3) 1/(kg m²)


def empty_poses(nodes: list[int]) -> Poses:
    count, total = len(nodes), sum(nodes)
    shapes = dict.fromkeys(("friction", "inverse_mass", "most_inverse_inertia", "drag", "flight"), (count,))
    others = {
        "start": (3, total),
        "end": (3, total),
        "radius": (2, count),
        "axes": (3, 3, count),
        "inverse_inertia": (3, 3, count),
    }
    arrays: dict[str, Any] = {name: np.zeros({**shapes, **others}.get(name, (3, count))) for name in Poses._fields}
    return packed(
        Poses(**arrays | {"first": np.cumsum([0, *nodes], dtype=np.int64), "is_plane": np.zeros(count, bool)})
    )


@functools.cache
def no_poses() -> Poses:
    return empty_poses([])


class Colliders:
    """Taken from the components after `FRAME_START`, and given back to them before `TEAR`."""

    def __init__(self, entities: Entities, storage: ClothStorage, diverged: Callable[[int, str], Exception]) -> None:
        self._entities, self._storage, self._diverged = entities, storage, diverged
        self.solids: list[Solid] = []
        self.landings: dict[int, Job] = {}  # by rigid body's entity: what ends each of its cycles
        self.progress = 0.0  # through the frame, as the substep began
        self._made_for: object = None
        self._numbers: dict[int, int] = {}  # by each collider's `id`

    @property
    def is_still(self) -> Bools:
        """By collider: whether its nodes stay where they are through this frame."""
        arrays = self.arrays
        moves = np.logical_or.reduceat((arrays.start != arrays.end).any(axis=0), arrays.first[:-1])
        still: Bools = ~moves & (arrays.inverse_mass == 0)
        return still

    def smooth_numbers(self) -> Ints:
        """Of the planes, balls and bars on set paths."""
        smooth = (s for s in self.solids if s.body is None and isinstance(s.collider, RoundCollider | PlaneCollider))
        return np.array([solid.number for solid in smooth], np.int64)

    def poses(self) -> list[Pose]:
        """Of every collider, in entity order, as this substep began; from `before_substeps` to `after_substeps`."""
        if not self.solids:
            return []
        arrays, nodes = self.arrays, np.empty_like(self.arrays.start)
        place_nodes(arrays, self.progress, nodes)
        return [
            self._pose(solid, nodes.T[arrays.first[k] : arrays.first[k + 1]]) for k, solid in enumerate(self.solids)
        ]

    def push(self, collider: Collider, impulse: ArrayLike, twist: ArrayLike = (0, 0, 0)) -> None:
        """Add an impulse (3,) in N s to a collider's `force`, and a `twist` in N m s to its `torque`.

        The twist is about the pivot of its pose. Both move a rigid body.
        """
        if (number := self._numbers.get(id(collider))) is None:
            raise ValueError("a collider can be pushed only in its own world, from before_substeps to after_substeps")
        self.impulse[:, number] += (given := checks.array("impulse", impulse, (3,), finite=False))
        self.twist[:, number] += (moment := checks.array("twist", twist, (3,), finite=False))
        if (solid := self.solids[number]).body is not None:
            self.arrays.velocity[:, number] += given * self.arrays.inverse_mass[number]
            self.arrays.momentum[:, number] += moment
        elif not isinstance(collider, PlaneCollider):
            self.twist[:, number] += np.cross(solid.end.mean(axis=0) - collider.get_pivot(), given)

    def begin(self, dt: float, gravity: Floats) -> None:
        self._dt, self._gravity, self.progress, self.solids = dt, gravity, 0.0, []
        for number, (_, collider) in enumerate(self._entities.with_one(Collider)):
            end, body, last = (
                self.nodes_of(collider).copy(),
                collider.run_state.companion(RigidBody),
                collider.run_state.last_nodes,
            )
            start = end if last is None or body or last.shape != end.shape else last
            self.solids.append(Solid(number, collider, start, end, body, collider.get_skeleton()))
        self._numbers = {id(solid.collider): solid.number for solid in self.solids}
        if (made_for := (self._entities.revision, [len(solid.end) for solid in self.solids])) != self._made_for:
            self.arrays, self._made_for = empty_poses(made_for[1]) if self.solids else no_poses(), made_for
            bodies = (solid for solid in self.solids if solid.body is not None)
            self.landings = {
                (e := s.collider.run_state.entity): Job(land, (self.arrays, s.number), (e,)) for s in bodies
            }
            self._storage.changed()
        self.impulse = np.zeros((3, len(self.solids)))  # N s, received in this frame
        self.twist = np.zeros_like(self.impulse)  # N m s, about each one's pivot
        self._speeds = [self._take(solid) for solid in self.solids]
        self._weigh(self.solids)

    def flights(self, gravity: Floats) -> list[Job]:
        """What moves each rigid body freely through a cycle."""
        jobs = self.landings.values()
        return [Job(fly, (*job.arguments, gravity), job.entities, RIGID_STEP, explain=free_fall) for job in jobs]

    def catch_up(self) -> None:
        """Before the substeps: follow any collider that has been moved since `begin`. Pushes are kept."""
        arrays = self.arrays
        for solid in self.solids:
            k, nodes = solid.number, self.nodes_of(solid.collider)
            if (
                nodes.shape == solid.end.shape
                and (arrays.end[:, arrays.first[k] : arrays.first[k + 1]] != nodes.T).any()
            ):
                solid.end[:], pushed = nodes, (arrays.velocity[:, k].copy(), arrays.momentum[:, k].copy())
                self._take(solid)
                self._weigh([solid])
                arrays.velocity[:, k], arrays.momentum[:, k] = pushed

    def end(self) -> None:
        for solid in self.solids:
            if solid.body is not None:
                self._give_back(solid, solid.body)
            self.nodes_of(solid.collider)
            solid.collider.run_state.force = read_only(self.impulse[:, solid.number] / self._dt)
            solid.collider.run_state.torque = read_only(self.twist[:, solid.number] / self._dt)
            solid.collider.run_state.is_new = False
            solid.collider.start_sweep()
        self.solids, self._numbers = [], {}

    def nodes_of(self, collider: Collider) -> Floats:
        """As the component has them now. Raises `Diverged` if they are wild."""
        if not np.abs(nodes := collider.get_nodes()).max() < FARTHEST:
            problem = f"its {type(collider).__name__} is at no finite or sensible position"
            raise self._diverged(collider.run_state.entity, problem)
        return nodes

    def orientation_at(self, solid: Solid, progress: float) -> Floats:
        turn, orientation = self.arrays.turn[:, solid.number], solid.collider.run_state.orientation
        return matrix_of(turn * (progress - 1)) @ orientation if turn.any() else orientation

    def _take(self, solid: Solid) -> Floats | None:
        """Returns a rigid body's velocities, so that a write to them during the frame can be told."""
        arrays, (k, collider, start, end, body, _), state = self.arrays, solid, solid.collider.run_state
        nodes = slice(arrays.first[k], arrays.first[k + 1])
        arrays.start[:, nodes], arrays.end[:, nodes] = start.T, end.T
        arrays.turn[:, k] = 0.0 if state.turn is NO_TURN else vector_of(state.turn)
        arrays.is_plane[k], arrays.friction[k] = isinstance(collider, PlaneCollider), collider.friction
        if isinstance(collider, RoundCollider):
            arrays.radius[:, k] = state.last_radius or collider.radius, collider.radius
        if body is None:
            own = slice(1 if arrays.is_plane[k] else SAMPLED_NODES)
            arrays.center[:, k] = pivot = collider.get_pivot()
            arrays.origin[:, k] = pivot - (end[own] - start[own]).mean(axis=0)
            return None
        drag = state.companion(Drag)
        arrays.inverse_mass[k], arrays.drag[k] = 1 / body.mass, drag.rate if drag else 0.0
        arrays.origin[:, k] = arrays.center[:, k] = collider.get_pivot()
        arrays.velocity[:, k] = body.velocity
        return np.array([body.velocity, body.angular_velocity])

    def _weigh(self, solids: list[Solid]) -> None:
        """The rest of `_take` for rigid bodies, all at once."""
        bodies: list[Any] = [solid for solid in solids if solid.body is not None]
        if bodies:
            arrays, own = self.arrays, [solid.number for solid in bodies]
            inertias = np.array([solid.body.mass * solid.collider.get_inertia() for solid in bodies])
            arrays.inverse_inertia[:, :, own] = np.linalg.inv(inertias).transpose(1, 2, 0)
            arrays.most_inverse_inertia[own] = 1 / np.linalg.eigvalsh(inertias)[:, 0]
            arrays.momentum[:, own] = np.einsum("kij,kj->ik", inertias, [s.body.angular_velocity for s in bodies])
            arrays.axes[:, :, own] = NO_TURN[:, :, None]
            arrays.flight[own] = arrays.shift[:, own] = arrays.twist[:, own] = arrays.moment[:, own] = 0.0

    def _give_back(self, solid: Solid, body: RigidBody) -> None:
        arrays, k = self.arrays, solid.number
        written = np.array([body.velocity, body.angular_velocity]) - self._speeds[k]
        body.velocity[:] = arrays.velocity[:, k] + written[0]
        body.angular_velocity[:] = self._inverse_inertia(k) @ arrays.momentum[:, k] + written[1]
        moved = solid.collider.get_pivot() - arrays.origin[:, k]
        solid.collider.move_about(arrays.center[:, k] + moved, arrays.axes[:, :, k].T)
        solid.collider.run_state.turned = read_only(arrays.axes[:, :, k].T @ solid.collider.run_state.turned)

    def _inverse_inertia(self, k: int) -> Floats:
        axes = self.arrays.axes[:, :, k]
        turned: Floats = axes.T @ self.arrays.inverse_inertia[:, :, k] @ axes
        return turned

    def _pose(self, solid: Solid, nodes: Floats) -> Pose:
        arrays, k, rates = self.arrays, solid.number, (solid.end - solid.start) / self._dt
        if solid.body is None:
            own = slice(1 if arrays.is_plane[k] else None)  # a plane's far corners do not count
            middle, rate = (np.einsum("ij->j", values[own]) / len(values[own]) for values in (nodes, rates))
            motion = middle, rate, arrays.turn[:, k] / self._dt
            inverse_inertia = np.zeros((3, 3))
        else:
            inverse_inertia, velocity = (
                self._inverse_inertia(k),
                arrays.velocity[:, k] - self._gravity * arrays.flight[k],
            )
            motion = arrays.center[:, k].copy(), velocity, inverse_inertia @ arrays.momentum[:, k]
        orientation, inverse_mass = self.orientation_at(solid, self.progress), float(arrays.inverse_mass[k])
        return Pose(solid.collider, solid.skeleton, nodes, rates, *motion, orientation, inverse_mass, inverse_inertia)
