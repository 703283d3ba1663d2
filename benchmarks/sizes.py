"""A garment's time and memory as it grows, and what a first run compiles."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from .common import ROOT, publish, python_for
from .scaling import WATCHER

SLEEVE = """
import json, resource, ecs_cloth as ec
from validation.dynamics import sleeve
world = ec.World(dt=1 / 600, threads=1)
world.create_entity(sleeve({0}), ec.Pins(range({0})), ec.SelfCollision(), ec.Tearing())
world.create_entity(ec.BoxCollider((0, 0, -0.7), (1, 1, 0.198)))
world.step()
profile = world.profile(3)
print(json.dumps([profile.seconds / profile.cycles, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024]))
"""


def sleeve(side):
    """s a cycle, and the peak memory in MB."""
    small_parent = "import subprocess, sys; subprocess.run(sys.argv[1:], check=True)"  # a child inherits the peak
    command = [sys.executable, "-c", small_parent, sys.executable, "-c", SLEEVE.format(side)]
    return json.loads(subprocess.check_output(command, cwd=ROOT))


def demo(simulator):
    """s with nothing compiled, s again, and how many kernels that took."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", WATCHER, "env", f"NUMBA_CACHE_DIR={folder}", python_for(simulator)]
        runs = ([*command, "-m", "ecs_cloth", "demo", "--out", name] for name in "ab")
        cold, warm = (float(subprocess.check_output(own, cwd=folder).split()[0]) for own in runs)
        return f"{cold:.0f}", f"{warm:.0f}", f"{cold - warm:.0f}", len(list(Path(folder).rglob("*.nbc")))


def main():
    sleeve(20)  # compiles
    sizes = {side**2: sleeve(side) for side in (80, 160, 317)}
    rows = [(f"{n:,}", f"{1e3 * s:.2f}", f"{1e9 * s / n:.0f}", f"{peak:.0f}") for n, (s, peak) in sizes.items()]
    publish("sizes", ("Vertices", "ms a cycle", "ns for each vertex", "Peak MB"), rows)
    rows = [("Ours", *demo("ours")), ("The release", *demo("release"))]
    publish("compiling", ("`ecs-cloth demo`", "First run (s)", "Second", "Compiling", "Kernels"), rows)
