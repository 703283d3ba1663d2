"""A mesh's forces in parts, which threads share."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ...checks import Floats, Ints
from ...kernels.jit import inline
from ...kernels.memory import (
    aligned,
    gather_points,
    load_points,
    padded,
    padded_points,
    scatter_add_points,
    store,
    store_points,
    whole_lanes,
)
from ...kernels.simd_types import WIDTH
from ...kernels.team import share
from . import mesh_forces
from .laws import SolverState, Step
from .mesh_damage import MeshDamage
from .mesh_forces import BLOCK, Parts, Shell, copy_points
from .mesh_tearing import must_judge
from .rope_forces import add_bar_forces

FACES_FOR_TWO = 2000  # each doubling of the parts takes eight times as many, since a part's sums have a cost too
MOST_PARTS = 16
STRETCH, NORMALS, ANGLES, SHARES, MOMENTS, BENDING = range(1, 7)


def count_parts(faces: int) -> int:
    count = 1
    while count < MOST_PARTS and faces >= FACES_FOR_TWO * count**3:
        count *= 2
    return count


def make_parts(corners: Ints, edges: int, places: Ints, dtype: DTypeLike) -> Parts:
    """`corners` (f, 3) are points, and ascend by the least of each triangle."""
    count = count_parts(len(corners))
    faces, edge_runs = (np.arange(count + 1) * -(-size // WIDTH) // count * WIDTH for size in (len(corners), edges))
    reach = np.array(
        [(own.min() // WIDTH * WIDTH, whole_lanes(own.max() + 1)) for own in np.split(corners, faces[1:-1])]
    )
    reach = np.maximum.accumulate(reach)
    offsets = np.cumsum(reach[:, 1] - reach[:, 0]) - reach[:, 1]
    totals = places + offsets[np.searchsorted(reach[:, 0], places, side="right") - 1]
    sums = padded_points(offsets[-1] + len(places), dtype), totals.astype(np.int32)
    space = padded(count, 4, 3, BLOCK, dtype=dtype), aligned(count, 16, dtype=np.int64), np.zeros(2)
    return Parts(faces, edge_runs, reach, offsets, *sums, *space)


@inline
def _take_forces(parts: Parts, m: SolverState) -> None:
    """Each part hands its sums on to the next, where their reaches overlap."""
    for part in range(1, len(parts.reach)):
        earlier, own = parts.forces[parts.offsets[part - 1] :], parts.forces[parts.offsets[part] :]
        for at in range(parts.reach[part, 0], parts.reach[part - 1, 1], WIDTH):
            scatter_add_points(own, None, at, load_points(earlier, at))
    for at in range(0, m.slots, WIDTH):
        store(m.force, at, gather_points(parts.forces, parts.totals, at))


@inline
def stretch(cycle: Any, shell: Shell, m: SolverState, dashpots: Floats, step: Step) -> None:
    """Set `m.force`, as `bend` does."""
    copy_points(m.position, shell.points, shell.places)
    share(cycle, STRETCH, len(shell.parts.reach))
    _take_forces(shell.parts, m)
    add_bar_forces(shell.bars, m, dashpots[0], step)


@inline
def bend(cycle: Any, shell: Shell, m: SolverState, retardation: float, wanted: float) -> None:
    copy_points(m.position, shell.points, shell.places)
    copy_points(m.velocity, shell.speeds, shell.places)
    shell.parts.retardation[0], shell.parts.retardation[1] = retardation, wanted
    for task in range(NORMALS, BENDING + 1):
        share(cycle, task, len(shell.parts.reach))
    _take_forces(shell.parts, m)


@inline
def do_part(cycle: Any, shell: Shell, damage: MeshDamage, dashpots: Floats, step: Step) -> None:
    parts, part, task = shell.parts, cycle.part, cycle.task
    forces = parts.forces[parts.offsets[part] :]  # by point; only those within its reach are its own
    faces = range(parts.faces[part], parts.faces[part + 1], WIDTH)
    edges = range(parts.edges[part], parts.edges[part + 1], WIDTH)
    for at in range(parts.reach[part, 0], parts.reach[part, 1] if task in (STRETCH, BENDING) else 0, WIDTH):
        store_points(forces, at, 0.0)
    if task == STRETCH:
        mesh_forces.stretch(shell, part, forces, dashpots, step)
        parts.alerts[part, 0] = must_judge(shell, damage, faces)
    elif task == NORMALS:
        mesh_forces.measure_normals(shell, faces)
    elif task == ANGLES:
        mesh_forces.measure_angles(shell, edges)
    elif task == SHARES:
        mesh_forces.share_moments(shell.hinges, faces, parts.retardation[0], parts.retardation[1])
    elif task == MOMENTS:
        mesh_forces.sum_moments(shell.hinges, edges)
    else:
        mesh_forces.add_bending(shell, faces, forces)
