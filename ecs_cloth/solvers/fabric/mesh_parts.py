"""A mesh's forces in parts, which threads share."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ...checks import Floats, Ints
from ...kernels.jit import inline
from ...kernels.memory import aligned, load, load_points, padded, store, store_points
from ...kernels.simd_types import WIDTH
from ...kernels.team import share
from . import mesh_forces
from .laws import BENDING_TIME, SolverState, Step
from .mesh_damage import MeshDamage
from .mesh_forces import BLOCK, Parts, Shell, copy_points
from .mesh_tearing import must_judge
from .rope_forces import add_bar_forces

FACES_FOR_TWO = 2000  # each doubling of the parts takes eight times as many, since a part's sums have a cost too
MOST_PARTS = 16
STRETCH, NORMALS, ANGLES, SHARES, MOMENTS, BENDING = range(1, 7)


def make_parts(triangles: Ints, edges: int, slots: int, dtype: DTypeLike) -> Parts:
    count = 1
    while count < MOST_PARTS and len(triangles) >= FACES_FOR_TWO * count**3:
        count *= 2
    faces, edge_runs = (np.arange(count + 1) * -(-size // WIDTH) // count * WIDTH for size in (len(triangles), edges))
    reach = np.array([(own.min() // WIDTH * WIDTH, own.max() + 1) for own in np.split(triangles, faces[1:-1])], int)
    space = aligned(count, slots, 4, dtype=dtype), padded(count, 4, 3, BLOCK, dtype=dtype)
    return Parts(faces, edge_runs, reach, *space, aligned(count, 16, dtype=np.int64), np.zeros(1))


@inline
def _take_forces(parts: Parts, m: SolverState) -> None:
    for at in range(0, m.slots, WIDTH):
        store(m.force, at, 0.0)
    for part in range(len(parts.slots)):
        for at in range(parts.slots[part, 0], parts.slots[part, 1], WIDTH):
            store(m.force, at, load(m.force, at) + load_points(parts.forces[part], at))


@inline
def stretch(cycle: Any, shell: Shell, m: SolverState, dashpots: Floats, step: Step) -> None:
    """Set `m.force`, as `bend` does."""
    copy_points(m.position, shell.points, m.slots)
    share(cycle, STRETCH, len(shell.parts.slots))
    _take_forces(shell.parts, m)
    add_bar_forces(shell.bars, m, dashpots[0], step)


@inline
def bend(cycle: Any, shell: Shell, m: SolverState, retardation: float) -> None:
    copy_points(m.position, shell.points, m.slots)
    copy_points(m.velocity, shell.speeds, m.slots)
    shell.parts.retardation[0] = retardation
    for task in range(NORMALS, BENDING + 1):
        share(cycle, task, len(shell.parts.slots))
    _take_forces(shell.parts, m)


@inline
def do_part(cycle: Any, shell: Shell, damage: MeshDamage, dashpots: Floats, step: Step) -> None:
    parts, part, task = shell.parts, cycle.part, cycle.task
    faces = range(parts.faces[part], parts.faces[part + 1], WIDTH)
    edges = range(parts.edges[part], parts.edges[part + 1], WIDTH)
    for at in range(parts.slots[part, 0], parts.slots[part, 1] if task in (STRETCH, BENDING) else 0, WIDTH):
        store_points(parts.forces[part], at, 0.0)
    if task == STRETCH:
        mesh_forces.stretch(shell, part, dashpots, step)
        parts.alerts[part, 0] = must_judge(shell, damage, faces)
    elif task == NORMALS:
        mesh_forces.measure_normals(shell, faces)
    elif task == ANGLES:
        mesh_forces.measure_angles(shell, edges)
    elif task == SHARES:
        mesh_forces.share_moments(shell.hinges, faces, parts.retardation[0], 0.5 * step.viscous * BENDING_TIME)
    elif task == MOMENTS:
        mesh_forces.sum_moments(shell.hinges, edges)
    else:
        mesh_forces.add_bending(shell, faces, parts.forces[part])
