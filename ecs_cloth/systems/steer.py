"""Driving rigid bodies along their paths."""

import numpy as np

from ..checks import Floats, read_only
from ..collision.colliders import Solid
from ..components.bodies import Drive
from ..core.jobs import CompiledSystem, Job
from ..core.schedule import Priority
from ..geometry.rotation import matrix_of
from ..geometry.topology import unit
from ..world import World, state_of
from .kernels.servo import Course, follow

ON_COURSE = 1e-4  # m; a body that is nearer than this to its path is not being held back
SKEW = 0.05  # rad


class Steer(CompiledSystem):
    """Push each body that has a `Drive` after its `Motion`."""

    priority = Priority.FORCES
    checkpoint_id = "ecs_cloth.steer"
    requires = (Drive,)

    def jobs(self, world: World) -> list[Job]:
        poses = state_of(world).colliders.arrays
        return [
            Job(follow, (poses, solid.number, world.gravity, course), (drive.run_state.entity,), work=0)
            for solid, drive in _driven(world)
            if (course := _course(solid, drive)) is not None
        ]


def _driven(world: World) -> list[tuple[Solid, Drive]]:
    drives = ((solid, solid.collider.run_state.companion(Drive)) for solid in state_of(world).colliders.solids)
    return [(solid, drive) for solid, drive in drives if drive is not None and solid.body is not None]


def _course(solid: Solid, drive: Drive) -> Course | None:
    from scipy.spatial.transform import Rotation

    path, turns, shape = drive.run_state.path, drive.run_state.turns, solid.collider
    if path is None or turns is None or solid.body is None:
        return None
    start, end = turns @ shape.run_state.turned.T
    turn, lag = Rotation.from_matrix(end @ start.T).as_rotvec(), path[0] - shape.get_pivot()
    rail, is_pressing = _rail(drive, lag), bool(shape.force.any())
    if rail is not None and is_pressing:  # what it presses on turns with it, but its own inertia does not
        rail = matrix_of(turn) @ rail
    drive.run_state.rail = None if rail is None else read_only(rail)
    held_back = lag + path[1] - path[0] if rail is None else rail
    inertia = solid.body.mass * shape.get_inertia()  # type: ignore[attr-defined]
    vectors = np.c_[path[0], path[1] - path[0], unit(held_back), turn]
    return Course(vectors.copy(), start.copy(), np.ascontiguousarray(inertia), drive.max_force, is_pressing)


def _rail(drive: Drive, lag: Floats) -> Floats | None:
    """The way in which it is held back. That is kept while it fits, or each frame's sag under a load would turn it."""
    if np.linalg.norm(lag) <= ON_COURSE:
        return None
    rail = drive.run_state.rail
    if rail is None or np.linalg.norm(np.cross(lag, rail)) > 2 * ON_COURSE + SKEW * (lag @ rail):
        return unit(lag)
    return rail
