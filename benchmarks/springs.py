"""A whole 256 x 256 `Springs` frame, with tearing and measuring, against the same formulas in NumPy."""

import re
import statistics
import time

import numba
import numpy as np

import ecs_cloth as ec
from ecs_cloth.kernels import jit, springs
from tests.numpy_springs import NumpySprings

SIDE, GRAVITY, THRESHOLD, ROUNDS = 256, (0, 0, -6), 0.5, 9


def ours(threads):
    world = ec.World(gravity=GRAVITY, threads=threads)
    cloth = ec.Cloth.grid(SIDE, SIDE, size=(20 * (SIDE - 1),) * 2, v=(0, 1, 0))
    world.create_entity(cloth, ec.Springs(), ec.Pins("top"), ec.Tearing(THRESHOLD))
    return world, cloth


def timed(step, frames=10):
    """Wall and processor time of a frame, in ms."""
    wall, processor = time.perf_counter(), time.process_time()
    for _ in range(frames):
        step()
    return (time.perf_counter() - wall) / frames * 1e3, (time.process_time() - processor) / frames * 1e3


def vector_instructions():
    """Packed and scalar floating-point arithmetic in the grid kernel. Cached code hides its assembly."""
    fresh = numba.njit(**jit.OPTIONS)(springs.sweep_band.py_func)
    fresh.compile(springs.sweep_band.signatures[0])
    assembly = fresh.inspect_asm(fresh.signatures[0])
    operation = r"\bv?(?:add|sub|mul|div|sqrt|rsqrt14|fn?m(?:add|sub)\d+)"
    packed = re.findall(rf"{operation}pd\b.*%([xyz]mm)|\bf(?:add|sub|mul|div|sqrt|mla|mls)\b.*\.(2d)", assembly)
    registers = sorted({"".join(found) for found in packed})
    return (len(packed), registers, len(re.findall(rf"{operation}sd\b|\bf(?:add|sub|mul|div|sqrt)\s+d\d", assembly)))


def main():
    (one, cloth), (two, same_cloth) = ours(1), ours(2)
    reference = NumpySprings(cloth.positions, cloth.edges, np.arange(SIDE), GRAVITY, threshold=THRESHOLD)
    steps = {"NumPy": reference.step, "ecs-cloth, one thread": one.step, "ecs-cloth, two threads": two.step}
    for step in steps.values():
        step()
    rounds = [[timed(step) for step in steps.values()] for _ in range(ROUNDS)]  # in turn, so that drift hits all
    print("| | ms a frame | Times faster than NumPy | Cores busy |\n|---|---|---|---|")
    for index, name in enumerate(steps):
        wall = statistics.median(times[index][0] for times in rounds)
        ratio = statistics.median(times[0][0] / times[index][0] for times in rounds)
        busy = statistics.median(times[index][1] / times[index][0] for times in rounds)
        print(f"| {name} | {wall:.2f} | {ratio:.1f} | {busy:.1f} |")
    print(f"\nLargest difference from NumPy: {np.abs(cloth.positions - reference.x).max():.1e}")
    print(f"Same bits on one thread and two: {np.array_equal(cloth.positions, same_cloth.positions)}")
    packed, registers, scalar = vector_instructions()
    print(f"Grid kernel: {packed} packed instructions, on {', '.join(registers)}; {scalar} scalar")


if __name__ == "__main__":
    main()
