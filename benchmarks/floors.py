"""The main kernels, against the least time that their arithmetic and their memory traffic would take."""

import re

import numba
import numpy as np
from numba.core.registry import cpu_target

import ecs_cloth as ec
from ecs_cloth.ext import Cycle, state_of
from ecs_cloth.kernels import jit
from ecs_cloth.kernels.memory import load, padded, store
from ecs_cloth.kernels.simd import has_wide_registers, spread, total
from ecs_cloth.kernels.simd_types import has_feature
from ecs_cloth.solvers.fabric import fused, mesh_forces
from ecs_cloth.solvers.fabric.laws import Step
from ecs_cloth.solvers.springs.sweeps import sweep_band
from validation.common import irregular_cloth

from .common import publish, seconds
from .scaling import hang
from .springs import ours

ARITHMETIC = (
    r"\bv(?:add|sub|mul|div|sqrt|rsqrt14|max|min|fn?m(?:add|sub)\d+)pd\b|\bf(?:add|sub|mul|ml[as]|max|min)\b.*\.2d"
)
WIDE = has_feature(cpu_target.target_context, "avx512f")
compiled = numba.njit(**jit.OPTIONS)


@compiled
def arithmetic(values, turns):
    """As many independent operations a turn as the registers hold: half are additions, which have their own pipes."""
    a, b, c, d, e, f = (
        load(values, 0),
        load(values, 1),
        load(values, 2),
        load(values, 3),
        load(values, 4),
        load(values, 5),
    )
    g, h, i, j, k, m, step = a * 2, b * 2, c * 2, d * 2, e * 2, f * 2, spread(values[7])
    for _ in range(turns):
        a, b, c, g, h, i = a * step, b * step, c * step, g + step, h + step, i + step
        if has_wide_registers():
            d, e, f, j, k, m = d * step, e * step, f * step, j + step, k + step, m + step
    return total(a + b + c + d + e + f + g + h + i + j + k + m)


@compiled
def traffic(values, turns):
    for _ in range(turns):
        for at in range(0, len(values) - 8, 8):
            store(values, at, load(values, at) + 1.0)


def best(action):
    action()
    return min(seconds(action) for _ in range(15))


def operations(function, *arguments):
    """The vector arithmetic in a function's code. Its loops are not unrolled, so that is one turn of each.

    It counts operations on eight lanes, which are two instructions with AVX2.
    """
    fresh = compiled(function)
    fresh.compile(tuple(map(numba.typeof, arguments)))
    return len(re.findall(ARITHMETIC, fresh.inspect_asm(fresh.signatures[0]))) // (1 if WIDE else 2)


def later_cycle(grid, m, dashpots, step, row):
    fused._stretch_row(
        grid, m.position, dashpots, grid.scratch[0, 0], 0, grid.scratch[0, 1], row, False, step, (m, step)
    )


def solver_of(world):
    return state_of(world).solvers.of(world.get_component(ec.Cloth)[0][1].run_state)


def main():
    operation = best(lambda: arithmetic(np.ones(16), 200_000)) / 200_000 / (12 if WIDE else 6)
    block = padded(2**15)  # 256 kB, in the core's second cache
    line = best(lambda: traffic(block, 50)) / 50 / (2**15 / 8) / 2
    step, rows = Step(1e-9, 1.0, 0.2, 0.0, None, None, 0), []

    def add(name, taken, count, lines):
        floor = max(count * operation, lines * line)
        rows.append(
            (
                name,
                count,
                lines,
                *(f"{1e9 * t:.1f}" for t in (count * operation, lines * line, taken)),
                f"{taken / floor:.1f}",
            )
        )

    def arguments_and_cycle_time(world):
        world.get_component(ec.Fabric)[0][1].bend = 0
        world.step()
        times = [world.profile(1) for _ in range(15)]
        model, dashpots, m = solver_of(world)._job.arguments[2:5]
        return (model, m, dashpots, step), min(p.systems["Relax"] / p.cycles for p in times)

    given, taken = arguments_and_cycle_time(hang(64, threads=1))
    add("A grid's cycle, 8 particles", taken / 512, operations(later_cycle, *given, 0), 19 + 9)
    mesh = irregular_cloth(64, 64, 1, 1, v=(0, 1, 0))
    given, taken = arguments_and_cycle_time(hang(64, cloth=mesh, threads=1))
    count = operations(mesh_forces.stretch.py_func, given[0], 0, given[0].parts.forces, *given[2:])
    add("A mesh's cycle, 8 triangles", taken / (len(mesh.faces) / 8), count, 3 * 8 * 3 // 2 + 8 + 17)
    (world := ours(1)[0]).step()
    band, sweep = solver_of(world).bands[0], compiled(sweep_band.py_func)
    cycle = Cycle(*[0] * 19, *np.zeros((2, 1), np.int64))
    taken = best(lambda: sweep(band, 6, cycle)) / 6 / ((band.last - band.first) * band.pitch / 8)
    add("A `Springs` sweep, 8 particles", taken, operations(sweep_band.py_func, band, 6, cycle), 11 + 6)
    header = (
        "Kernel",
        "Vector operations",
        "Cache lines moved",
        "Arithmetic (ns)",
        "Traffic (ns)",
        "Measured (ns)",
        "Over the floor",
    )
    publish("floors", header, rows)
