"""Breaking a rope within its cycles. Its toughness is the work of one break."""

import math
from typing import Any, NamedTuple

from ...checks import Floats, Ints
from ...kernels.damage import Damage, note_strain, soften_edge, time_of
from ...kernels.jit import inline, kernel
from ...kernels.memory import load
from ...kernels.simd import bits
from ...kernels.simd_types import WIDTH
from .laws import SolverState
from .measured import WEFT, Law, excess_energy
from .rope_forces import Rope


class RopeDamage(NamedTuple):
    edges: Damage
    trigger: Floats  # (m,) m²: the squared length over which a bar is judged
    stretch: Floats  # (m,) N/m, undamaged
    bend: Floats  # (joints,) N m, undamaged
    joint_edges: Ints  # (2, joints)
    dashpots: Floats  # (m,)
    law: Law | None


@kernel
def follow_damage(rope: Rope, g: RopeDamage) -> None:
    """Make the triggers and the stiffness what the thresholds and the damage say."""
    d, bars = g.edges, rope.bars
    for edge in range(len(d.damage)):
        bars.stiffness[edge] = g.stretch[edge] * (1.0 - d.damage[edge])
        g.trigger[edge] = squared_trigger(d, edge, bars.rest[edge])
    for joint in range(rope.joints):
        worst = max(d.damage[g.joint_edges[0, joint]], d.damage[g.joint_edges[1, joint]])
        rope.stiffness[joint] = g.bend[joint] * (1.0 - worst)


@inline
def squared_trigger(d: Damage, edge: int, rest: float) -> float:
    """A little short of the threshold, so that rounding cannot hide an edge."""
    can_fail = rest > 0.0 and d.damage[edge] < 1.0
    return float((rest * (1.0 + d.threshold[edge])) ** 2 * (1.0 - 1e-12)) if can_fail else math.inf


@inline
def strain_of(squared_length: float, rest: float) -> float:
    return math.sqrt(squared_length) / rest - 1.0 if rest > 0.0 else math.nan


@inline
def judge(cycle: Any, rope: Rope, g: RopeDamage, _: SolverState) -> None:
    """After a cycle's forces."""
    d, count, found, changed = g.edges, len(g.edges.damage), 0, False
    for at in range(0, count, WIDTH):
        found |= bits(load(rope.longest, at) > load(g.trigger, at))
    for edge in range(count if found or cycle.end == 1.0 else 0):
        if rope.longest[edge] > g.trigger[edge] or cycle.end == 1.0:
            rest, before = rope.bars.rest[edge], d.damage[edge]
            strain, rope.longest[edge] = strain_of(rope.longest[edge], rest), 0.0
            stored = (
                g.stretch[edge] * rest * rest * (0.5 * max(strain, 0.0) ** 2 + excess_energy(g.law, WEFT, edge, strain))
            )
            note_strain(d, edge, strain)
            if soften_edge(d, edge, strain, stored, 1.0, time_of(cycle, 1.0)):
                d.work[edge], changed = d.work[edge] + stored * (d.damage[edge] - before), True
                g.dashpots[edge] = math.nan  # at rest, or its viscosity would add to the toughness
    if changed:
        follow_damage(rope, g)
