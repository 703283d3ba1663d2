"""`Fabric` on a network of edges: bars, and joints between them."""

import math
from typing import Any, NamedTuple

from ...checks import Bools, Floats, Ints
from ...kernels.jit import inline
from ...kernels.memory import gather, load, scatter_add, store
from ...kernels.simd import Real, Vector, dot, maximum, spread, total, where
from ...kernels.simd_types import WIDTH
from .laws import SolverState, Step, bar, joint
from .measured import WEFT, Law


class Bars(NamedTuple):
    ends: Ints  # (2, m)
    rest: Floats  # (m,) m
    stiffness: Floats  # (m,) N/m
    in_use: Bools  # for each eight; false if none has stiffness


class Rope(NamedTuple):
    bars: Bars
    joints: int
    particles: Ints  # (3, joints) in a row
    rests: Floats  # (2, joints) m
    rest_turn: Floats  # (joints,)
    stiffness: Floats  # (joints,) N m
    longest: Floats  # (m,) m²: each bar's greatest squared length since its strain was last noted


@inline
def _span(bars: Bars, m: SolverState, at: int) -> Vector:
    return gather(m.position, bars.ends[1], at) - gather(m.position, bars.ends[0], at)


@inline
def _bar(
    bars: Bars, m: SolverState, dashpots: Floats, at: int, step: Step, law: Law | None
) -> tuple[Vector, Real, Real]:
    return bar(
        _span(bars, m, at), load(bars.rest, at), load(bars.stiffness, at), load(dashpots, at), step, law, WEFT, at
    )


@inline
def _add_forces(bars: Bars, m: SolverState, dashpots: Floats, at: int, step: Step, law: Law | None) -> None:
    force, remembered, _ = _bar(bars, m, dashpots, at, step, law)
    store(dashpots, at, where(load(bars.stiffness, at) > 0.0, remembered, math.nan))
    scatter_add(m.force, bars.ends[0], at, force)
    scatter_add(m.force, bars.ends[1], at, -force)


@inline
def add_bar_forces(bars: Bars, m: SolverState, dashpots: Floats, step: Step) -> None:
    for at in range(0, WIDTH * len(bars.in_use), WIDTH):
        if bars.in_use[at // WIDTH]:
            _add_forces(bars, m, dashpots, at, step, None)


@inline
def bar_energy(bars: Bars, m: SolverState, dashpots: Floats, step: Step, law: Law | None) -> Real:
    stored = spread(0.0)
    for at in range(0, WIDTH * len(bars.in_use), WIDTH):
        if bars.in_use[at // WIDTH]:
            stored += _bar(bars, m, dashpots, at, step, law)[2]
    return stored


@inline
def _differences(values: Floats, particles: Ints, at: int) -> tuple[Vector, Vector]:
    middle = gather(values, particles[1], at)
    return middle - gather(values, particles[0], at), gather(values, particles[2], at) - middle


@inline
def _joint(rope: Rope, m: SolverState, at: int, retardation: float) -> tuple[Vector, Vector, Real]:
    spans, rates = _differences(m.position, rope.particles, at), _differences(m.velocity, rope.particles, at)
    rests = load(rope.rests[0], at), load(rope.rests[1], at)
    return joint(spans, rates, rests, load(rope.rest_turn, at), load(rope.stiffness, at), retardation)


@inline
def stretch(_: Any, rope: Rope, m: SolverState, dashpots: Floats, step: Step) -> None:
    """Set `m.force`, as `bend` does."""
    m.force[:] = 0.0
    for at in range(0, WIDTH * len(rope.bars.in_use), WIDTH):
        span = _span(rope.bars, m, at)
        _add_forces(rope.bars, m, dashpots[0], at, step, step.law)
        store(rope.longest, at, maximum(load(rope.longest, at), dot(span, span)))


@inline
def bend(_: Any, rope: Rope, m: SolverState, retardation: float, wanted: float) -> None:
    m.force[:] = 0.0
    for at in range(0, rope.joints, WIDTH):
        first, third, _ = _joint(rope, m, at, retardation)
        for corner, force in enumerate((first, -(first + third), third)):
            scatter_add(m.force, rope.particles[corner], at, force)


@inline
def energy(rope: Rope, m: SolverState, dashpots: Floats, step: Step) -> Real:
    stored = bar_energy(rope.bars, m, dashpots[0], step, step.law)
    for at in range(0, rope.joints, WIDTH):
        stored += _joint(rope, m, at, 0.0)[2]
    return total(stored)
