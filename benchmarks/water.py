"""Water, beside SPlisHSPlasH and against itself."""

import inspect
import subprocess

import numpy as np

from ecs_cloth import fluid
from validation.water import escaped, tank, wet_world

from .common import ROOT, publish, python_for, seconds
from .scaling import process

START, END = 0.05, 0.65  # s


def dam(across, *more, **settings):
    """With the peer's tolerances and viscosity."""
    water = fluid.Fluid.block((0, 0, 0), (0.5, 0.5, 1), 0.5 / across, viscosity=1e-3)
    world = wet_world(water, tank(2, 0.5, 1.5), *more, **settings)
    solver = world.get_system(fluid.SolvePressure)
    solver.tolerance = solver.divergence_tolerance = 0.001
    return world, water


def ours(across, threads, *more):
    world, water = dam(across, *more, threads=threads)
    world.run(seconds=START)
    taken = seconds(lambda: world.run(seconds=END - START))
    return taken, world.history(1)["mean_compression"][3:].mean(), escaped(water, (2, 0.5, 1.5))


def theirs(across, dt, threads):
    script = ROOT / "benchmarks/peers/dam_splishsplash.py"
    command = [python_for("splishsplash"), script, *map(str, (across, dt, threads, START, END))]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return tuple(map(float, printed.rpartition("RESULT")[2].split()[:3]))


def released(across, threads):
    """The same run, by the first release."""
    code = "\n".join(map(inspect.getsource, (wet_world, tank, escaped, dam, seconds, ours)))
    head = f"import time, numpy as np, ecs_cloth as ec; from ecs_cloth import fluid; START, END = {START}, {END}"
    command = [python_for("release"), "-I", "-c", f"{head}\n{code}\nprint(*ours({across}, {threads}))"]
    return tuple(map(float, subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()))


def against_the_release(across=23):
    rows = []
    ours(4, 1), released(4, 1)  # to compile
    for threads in (1, 2):
        then = released(across, threads)
        for method in ("projection", "dfsph"):
            now = ours(across, threads, fluid.PressureSolver(method))
            costs = (f"{run[0] / (END - START):.1f}" for run in (then, now))
            rows.append((threads, method, *costs, f"{then[0] / now[0]:.2f}", f"{then[1]:.2%} and {now[1]:.2%}"))
    header = ("Threads each", "Our solver", "The release's s", "Our s", "Its s over ours", "Compression")
    publish("water-release", header, rows)


def memory(across):
    """MB, over that of the smallest."""
    return process("-c", f"from benchmarks.water import dam; w = dam({across}, dt=1e-3)[0]; w.run(2)")[1]


def main():
    against_the_release()
    rows, threads = [], min((1, 2), key=lambda count: theirs(12, 0.002, count)[0])
    for across, steps in ((23, (0.001, 0.002)),):
        one, two = ours(across, 1), ours(across, 2)
        for dt in steps:
            peer = theirs(across, dt, threads)
            costs = (f"{run[0] / (END - START):.1f}" for run in (peer, one, two))
            quality = (f"{run[1]:.3%}, {run[2]:.0f}" for run in (peer, two))
            rows.append(
                (
                    f"{2 * across**3:,}",
                    f"{1e3 * dt:g} ms, {threads}",
                    *costs,
                    *quality,
                    f"{peer[0] / two[0]:.3g}",
                )
            )
    header = (
        "Particles",
        "Its step, threads",
        "Its s",
        "Our s, 1 thread",
        "2 threads",
        "Its compression, escaped",
        "Ours",
    )
    publish("water", (*header, "Its s over ours on 2"), rows)
    base, sizes = memory(4), np.array([40, 63])
    used = [memory(across) for across in sizes]
    rows = [
        (f"{count:,}", f"{mb:.0f}", f"{(mb - base) * 2**20 / count:.0f}")
        for count, mb in zip(2 * sizes**3, used, strict=True)
    ]
    publish("water-memory", ("Particles", "Peak MB", "Bytes a particle, over an empty run"), rows)
