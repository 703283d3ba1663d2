"""Tearing a grid within its cycles. Each yarn softens by itself, and a cell or a joint is as weak as its weakest."""

import math
from typing import NamedTuple

from ...checks import Floats, Ints
from ...kernels.damage import Damage, note_strain, soften_edge
from ...kernels.jit import inline, kernel
from ...kernels.memory import get, load
from ...kernels.simd import bits
from ...kernels.simd_types import WIDTH
from .grid_forces import Grid
from .laws import SolverState, skew_of
from .measured import SHEAR, Law, excess_energy


class GridDamage(NamedTuple):
    """The three before the last are by slot, and are empty while no yarn can fail and none is damaged."""

    edges: Damage
    links: Ints  # (2, n) each particle's right and down edge, or -1
    cells: Ints  # (2, n) how many cells lie along each of those
    half_width: tuple[float, float]  # m
    dashpots: Floats  # (3, slots)
    trigger: Floats  # (2, slots) 1/m: the inverse length under which a yarn is judged; 0 for never
    integrity: Floats  # (2, slots) 1 - damage
    sound: Floats  # (5, slots) the undamaged stiffness: two of stretch, two of bending, and shear
    law: Law | None


@inline
def _strain(grid: Grid, way: int, at: int) -> float:
    """The highest since it was last noted. NaN if the yarn has no rest length."""
    rest = grid.rest[way, at]
    return float(1.0 / (grid.tautest[way, at] * rest) - 1.0) if rest > 0.0 else math.nan


@inline
def _weaken_coupling(law: Law | None, cell: int, share: float) -> None:
    if law is not None:  # noqa: SIM102, as Numba drops a branch only on a plain test
        if len(law.weave):
            law.weave[0, cell] = law.weave[1, cell] * share


@inline
def _weaken(grid: Grid, g: GridDamage, m: SolverState, way: int, at: int, damage: float) -> float:
    """Set the stiffness of all that a yarn is part of. Returns the energy that this takes from its cells, in J."""
    along, across = (grid.pitch, 1) if way else (1, grid.pitch)
    left, lost = g.integrity, 0.0
    left[way, at] = 1.0 - damage
    grid.stretch[way, at] = g.sound[way, at] * left[way, at]
    if damage == 1.0:
        g.trigger[way, at] = 0.0
    for back in range(2):
        joint, cell = at - back * along, at - back * across
        if joint >= 0:
            grid.bend[way, joint] = g.sound[2 + way, joint] * min(left[way, joint], left[way, joint + along])
        if cell >= 0:
            x, below = m.position, cell + grid.pitch
            share = min(min(left[0, cell], left[0, below]), min(left[1, cell], left[1, cell + 1]))
            _weaken_coupling(g.law, cell, share)
        if cell >= 0 and grid.shear[cell] > 0.0:
            skew = skew_of(get(x, below + 1) - get(x, cell), get(x, below) - get(x, cell + 1), grid.cell)[0]
            more = excess_energy(g.law, SHEAR, cell, abs(skew) / grid.cell.unit) * grid.cell.unit**2
            lost += (grid.shear[cell] - g.sound[4, cell] * share) * (0.5 * skew * skew + more)
            grid.shear[cell] = g.sound[4, cell] * share
    return lost


@inline
def _judge(grid: Grid, g: GridDamage, m: SolverState, way: int, at: int, particle: int, time: float) -> None:
    edge, strain, d = g.links[way, particle], _strain(grid, way, at), g.edges
    note_strain(d, edge, strain)
    grid.tautest[way, at] = math.inf
    density, before = 0.5 * strain * strain + excess_energy(g.law, way, at, strain), d.damage[edge]
    stored = g.sound[way, at] * grid.rest[way, at] ** 2 * density
    if soften_edge(d, edge, strain, stored, g.cells[way, particle] * g.half_width[way], time):
        g.dashpots[way, at] = math.nan  # at rest, or its viscosity would add to the toughness
        d.work[edge] += stored * (d.damage[edge] - before) + _weaken(grid, g, m, way, at, d.damage[edge])


@inline
def must_judge(grid: Grid, g: GridDamage, start: int, stop: int) -> bool:
    found = 0
    for at in range(start, stop if g.trigger.shape[1] else 0, WIDTH):
        weft = load(grid.tautest[0], at) < load(g.trigger[0], at)
        found |= bits(weft | (load(grid.tautest[1], at) < load(g.trigger[1], at)))
    return found != 0


@inline
def judge_row(grid: Grid, g: GridDamage, m: SolverState, row: int, time: float) -> None:
    """After its forces. It changes only this row and the one above, which the next cycle has yet to reach."""
    start = row * grid.pitch
    for way in range(2 if must_judge(grid, g, start, start + grid.pitch) else 0):
        for column in range(m.columns):
            if grid.tautest[way, start + column] < g.trigger[way, start + column]:
                _judge(grid, g, m, way, start + column, row * m.columns + column, time)


@inline
def report_peaks(grid: Grid, g: GridDamage, m: SolverState) -> None:
    """As the frame ends."""
    for way in range(2):
        for row in range(m.rows):
            for column in range(m.columns):
                edge, at = g.links[way, row * m.columns + column], row * grid.pitch + column
                if edge >= 0:
                    note_strain(g.edges, edge, _strain(grid, way, at))
                grid.tautest[way, at] = math.inf


@kernel
def follow_damage(grid: Grid, g: GridDamage, m: SolverState) -> None:
    """Make the stiffness what the damage says."""
    for way in range(2):
        for particle in range(g.links.shape[1]):
            edge, at = g.links[way, particle], particle // m.columns * grid.pitch + particle % m.columns
            if edge >= 0 and g.edges.damage[edge] > 0.0:
                _weaken(grid, g, m, way, at, g.edges.damage[edge])
