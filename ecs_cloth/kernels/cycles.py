"""Taking cloths of `Fabric` through a substep, in explicit cycles short enough to follow their stress waves.

Forces come from positions, so there is no iteration that could stop short, and pins and contacts act
in every cycle. What the cloth reads as strain is what it is carrying.
"""

import math
from typing import Any, NamedTuple

from numba.extending import overload
from numpy.typing import NDArray

from ..checks import Floats, Ints
from . import relay, rope, shell, weave
from .contact import Shapes
from .crates import Crate
from .elastic import RELAXATION_TIME, Cycle, Motion
from .jit import OPTIONS, frame_kernel, inline, kernel
from .lane_types import WIDTH
from .lanes import length_and_inverse, maximum, where
from .memory import get, load, store
from .rows import Particles, Substep
from .workspace import Outside, Plan, Workspace, load_motion, unload_motion

BENDING_TIME = 0.1  # s; bending's viscosity over its stiffness, at a damping of 1
_MODELS = {weave.Weave: weave, rope.Rope: rope, shell.Shell: shell}


class Pace(NamedTuple):
    rate: float  # cycles a second, at least
    bending: float  # 1/s², a bound on bending's squared frequency
    damping: float
    longest_stride: int  # cycles
    bending_loss: float  # the most of a vibration's speed that one kick of bending's viscosity may take


class Job(NamedTuple):
    """One cloth."""

    model: Any
    memory: Floats  # its dashpots
    work: Workspace
    board: Ints
    pace: Pace
    body: int


def _by_model(name: str) -> Any:
    """A function that, in compiled code, is the one of this name in its first argument's module."""

    def stand_in(*arguments: Any) -> Any:
        raise TypeError(f"{name} exists only in compiled code")

    @overload(stand_in, jit_options={**OPTIONS, "forceinline": True}, strict=False)
    def choose(*arguments: Any) -> Any:
        return getattr(_MODELS[arguments[0].instance_class], name)

    return stand_in


_run, _energy = map(_by_model, ("run", "energy"))


def cycles_in(rate: float, duration: float) -> int:
    return math.ceil(duration * rate * (1 - 1e-9))


_cycles_in = inline(cycles_in)


@inline
def _plan(pace: Pace, duration: float, drag: float) -> Plan:
    count = _cycles_in(pace.rate, duration)
    dt, stride, retardation = duration / count, min(pace.longest_stride, count), 0.0
    if pace.bending:
        stride = max(int(min(0.3 / (math.sqrt(pace.bending) * dt), stride)), 1)
        # Explicit viscosity has a stability limit of its own; it gets what the step leaves over.
        loss = min(0.15 * stride, pace.bending_loss)
        retardation = min(pace.damping * BENDING_TIME, loss / (pace.bending * dt * stride))
    cycle = Cycle(dt, math.exp(-drag * dt), 2 * pace.damping, -math.expm1(-dt / RELAXATION_TIME))
    return Plan(count, stride, pace.bending > 0.0, pace.bending > 0.0 and stride > 1, retardation, cycle)


@frame_kernel
def begin(jobs: Crate[Job], p: Particles, bodies: NDArray[Any], substep: Substep) -> None:
    for index in range(len(jobs)):
        job = jobs[index]
        body = bodies[job.body]
        load_motion(job.work, p, body, substep, _plan(job.pace, substep.dt, body.drag))
        relay.clear(job.board)


@frame_kernel
def run(jobs: Crate[Job], p: Particles, bodies: NDArray[Any], shapes: Shapes, substep: Substep, runner: int) -> None:
    """Solve into each job's own memory. Several threads may run a grid at once, each as another `runner`."""
    for index in range(len(jobs)):
        job = jobs[index]
        outside = Outside(p, bodies[job.body], shapes, substep)
        _run(
            job.model, job.memory, job.work, outside, _plan(job.pace, substep.dt, outside.body.drag), job.board, runner
        )


@frame_kernel
def finish(jobs: Crate[Job], p: Particles, bodies: NDArray[Any], shapes: Shapes, substep: Substep) -> None:
    """Only one thread may do this at a time."""
    for index in range(len(jobs)):
        job = jobs[index]
        unload_motion(job.work, p, bodies[job.body], shapes, substep.dt / _cycles_in(job.pace.rate, substep.dt))


@frame_kernel
def elastic_energies(jobs: Crate[Job], p: Particles, bodies: NDArray[Any], table: Floats, place: int) -> None:
    """In J, into column `place` of each body's row."""
    for index in range(len(jobs)):
        job = jobs[index]
        w, m, start = job.work, job.work.motion, bodies[job.body].start
        for row in range(w.rows):
            for column in range(0, w.columns, WIDTH):
                at, position = row * w.pitch + column, load(p.position, start + row * w.columns + column)
                store(m.position, at, where(load(m.inverse_mass, at) > 0.0, position, 0.0))
        table[job.body, place] = _energy(job.model, m, job.memory, Cycle(0.0, 1.0, 0.0, 0.0))


@kernel
def worst_false_strain(m: Motion, slots: Ints, rest: Floats, share: Floats) -> float:
    """Of edges between `slots` (2, k), each of which owes a `share` of its strain to having been softened."""
    worst = 0.0
    for edge in range(len(rest)):
        length = length_and_inverse(get(m.position, slots[1, edge]) - get(m.position, slots[0, edge]))[0]
        worst = maximum(worst, (length / rest[edge] - 1.0) * share[edge])
    return worst
