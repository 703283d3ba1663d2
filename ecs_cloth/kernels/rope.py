"""`Fabric` on a network of edges: bars, and joints between them."""

import math
from typing import NamedTuple

from ..checks import Floats, Ints
from .elastic import Cycle, Motion, accelerate, bar, joint
from .jit import inline
from .lane_types import WIDTH
from .lanes import Real, Vector, spread, total, where
from .memory import gather, load, scatter_add, store
from .workspace import in_turn


class Bars(NamedTuple):
    ends: Ints  # (2, m)
    rest: Floats  # (m,) m
    stiffness: Floats  # (m,) N/m
    groups: Ints  # the first edge of each eight in which any has stiffness


class Rope(NamedTuple):
    bars: Bars
    joints: int
    particles: Ints  # (3, joints) in a row
    rests: Floats  # (2, joints) m
    rest_turn: Floats  # (joints,)
    stiffness: Floats  # (joints,) N m


@inline
def _bar(bars: Bars, m: Motion, memory: Floats, at: int, cycle: Cycle) -> tuple[Vector, Real, Real]:
    span = gather(m.position, bars.ends[1], at) - gather(m.position, bars.ends[0], at)
    return bar(span, load(bars.rest, at), load(bars.stiffness, at), load(memory, at), cycle)


@inline
def pull_and_move(bars: Bars, m: Motion, memory: Floats, cycle: Cycle) -> None:
    """Add the bars' forces to `m.force`, and spend it all on one step."""
    for at in bars.groups:
        force, remembered, _ = _bar(bars, m, memory, at, cycle)
        store(memory, at, where(load(bars.stiffness, at) > 0.0, remembered, math.nan))
        scatter_add(m.force, bars.ends[0], at, force)
        scatter_add(m.force, bars.ends[1], at, -force)
    for at in range(0, m.slots, WIDTH):
        accelerate(m, at, load(m.force, at), cycle)
        store(m.force, at, 0.0)


@inline
def bar_energy(bars: Bars, m: Motion, memory: Floats, cycle: Cycle) -> Real:
    stored = spread(0.0)
    for at in bars.groups:
        stored += _bar(bars, m, memory, at, cycle)[2]
    return stored


@inline
def _differences(values: Floats, particles: Ints, at: int) -> tuple[Vector, Vector]:
    middle = gather(values, particles[1], at)
    return middle - gather(values, particles[0], at), gather(values, particles[2], at) - middle


@inline
def _joint(rope: Rope, m: Motion, at: int, retardation: float) -> tuple[Vector, Vector, Real]:
    spans, rates = _differences(m.position, rope.particles, at), _differences(m.velocity, rope.particles, at)
    rests = load(rope.rests[0], at), load(rope.rests[1], at)
    return joint(spans, rates, rests, load(rope.rest_turn, at), load(rope.stiffness, at), retardation)


@inline
def _advance(rope: Rope, m: Motion, memory: Floats, cycle: Cycle) -> None:
    pull_and_move(rope.bars, m, memory[0], cycle)


@inline
def _bend(rope: Rope, m: Motion, retardation: float) -> None:
    for at in range(0, rope.joints, WIDTH):
        first, third, _ = _joint(rope, m, at, retardation)
        for corner, force in enumerate((first, -(first + third), third)):
            scatter_add(m.force, rope.particles[corner], at, force)


run = in_turn(_advance, _bend)


def energy(rope: Rope, m: Motion, memory: Floats, cycle: Cycle) -> Real:
    stored = bar_energy(rope.bars, m, memory[0], cycle)
    for at in range(0, rope.joints, WIDTH):
        stored += _joint(rope, m, at, 0.0)[2]
    return total(stored)
