"""ecs-cloth against itself: sizes, threads, many cloths, overhead, start-up and memory."""

import os
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

import numba
import numpy as np

import ecs_cloth as ec

from .common import ROOT, in_turn, publish, seconds

FABRIC = "ec.Fabric(0.2, 5000), ec.Pins('top'), ec.Tearing()"
CLOTH = '[entities.sheet{0}]\ncloth = {{ grid = [8, 8], origin = [{1}, 0, 0] }}\nfabric = "knit"\npins = "top"\n'
# A small process in between, or the peak would be this one's at the fork.
WATCHER = """
import resource, subprocess, sys, time
began = time.time()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(time.time() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def hang(side, count=1, size=1.0, cloth=None, **settings):
    world = ec.World(**settings)
    for k in range(count):
        sheet = cloth or ec.Cloth.grid(side, side, (size, size), origin=(3 * (k % 16), 3 * (k // 16), 0), v=(0, 1, 0))
        world.create_entity(sheet, ec.Fabric(0.2, 5000), ec.Pins(np.arange(side)), ec.Tearing())
    world.step()
    return world


def frames(world, count=1):
    return lambda: seconds(world.step, count)


def process(*arguments, **environment):
    """Its seconds, and its peak memory in MB."""
    command = [sys.executable, "-c", WATCHER, sys.executable, *map(str, arguments)]
    return tuple(map(float, subprocess.check_output(command, env={**os.environ, **environment}, cwd=ROOT).split()))


def first_frame(side, then="w.step()"):
    return (
        "-c",
        f"import ecs_cloth as ec; w = ec.World(); w.create_entity(ec.Cloth.grid({side}, {side}), {FABRIC}); {then}",
    )


def build(side):
    """s for each particle. In a new process, as memory that has been used before is much quicker to fill."""
    script = (
        "import time, ecs_cloth as ec; w = ec.World(); w.create_entity(ec.Cloth.grid(2, 2), ec.Pins(0));"
        f"t = time.time(); w.create_entity(ec.Cloth.grid({side}, {side}), {FABRIC}); print(time.time() - t)"
    )
    return float(subprocess.check_output([sys.executable, "-c", script])) / side**2


def allocated(world):
    """Bytes by which Python's and NumPy's memory rises within a quiet frame."""
    tracemalloc.start()
    world.step()
    rise = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return rise


def main():
    rows = []

    def add(name, measured, unit="ms", scale=1e3):
        rows.append((name, f"{measured[0] * scale:.3g} and {measured[1] * scale:.3g} {unit}", f"{measured[2]:.3g}"))

    big, alone = hang(256), hang(256, threads=1)
    add("256², one thread over two", in_turn(frames(alone), frames(big)))
    assert np.array_equal(big.particles.position, alone.particles.position)
    add("256² over 128²", in_turn(frames(big), frames(hang(128), 8)))
    add(
        "256 cloths of 16² over one of 256², at the same spacing and cycles",
        in_turn(frames(hang(16, 256, 15 / 255)), frames(big)),
    )
    tiny, empty = hang(4), numba.njit(lambda: None)
    empty()
    overhead = in_turn(lambda: seconds(tiny.step, 2000) / len(tiny.systems), lambda: seconds(empty, 200_000))
    add("4², a frame's time for each system, over an empty Numba call", overhead, "µs", 1e6)
    add(
        "Building, for each particle: 1024² over 512²",
        in_turn(lambda: build(1024), lambda: build(512), 3),
        "ns",
        1e9,
    )
    process(*first_frame(16))
    start = in_turn(lambda: process(*first_frame(16))[0], lambda: process("-c", "import numba, numpy")[0], 5)
    add("Start to first frame, cached, over `import numba, numpy`", start)
    publish("scaling", ("Case", "Measured", "Result"), rows)

    peak = process(*first_frame(1024, "w.dt = 1e-3; w.run(2)"))[1]
    rows = [("1024², built and stepped (MB)", "", f"{peak:.0f}")]
    rows.append(("Allocated within a quiet frame of 256² (kB)", "", f"{allocated(big) / 1e3:.1f}"))
    with tempfile.TemporaryDirectory() as folder:
        (scene := Path(folder) / "scene.toml").write_text("".join(CLOTH.format(k, 3 * k) for k in range(16)))
        run = ("-m", "ecs_cloth", "run", scene, "--out", Path(folder) / "run", "--force", "--frames")
        _, long, short = (process(*run, count)[1] for count in (2, 20_000, 2_000))
    add("`ecs-cloth run` of 16 cloths: 20,000 frames over 2,000", (long, short, long / short), "MB", 1)
    publish("memory", ("Peak memory", "Measured", "Result"), rows)
