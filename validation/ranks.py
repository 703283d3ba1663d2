"""Real ranks on this machine, against one."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import ecs_cloth as ec

from .common import Result

MPIEXEC = shutil.which("mpiexec", path=Path(sys.executable).parent) or shutil.which("mpiexec")
DAM = """
[world]
frames = {frames}
[entities.water]
fluid = {{ block = [[0, 0, 0], [0.5, 0.25, 1]], spacing = {spacing} }}
[entities.tank]
box_collider = {{ center = [1.25, 0.125, 0.75], size = [2.5, 0.25, 1.5], inside = true }}
"""


def launch(ranks, *arguments, **options):
    """Python, on so many ranks. Returns its status, and all that it printed."""
    command = [MPIEXEC, "-n", ranks, sys.executable, *arguments]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=600, **options)
    return done.returncode, done.stdout + done.stderr


def run_scene(ranks, scene, *more):
    return launch(ranks, "-m", "ecs_cloth", "run", scene, "--out", scene.with_suffix(""), *more)


def match(ranks, *names):
    with tempfile.TemporaryDirectory() as folder:
        given = "-m", "mpi4py", "-m", "validation.slabs", (out := Path(folder, "found.json")), *names
        status, printed = launch(ranks, *given, cwd=Path(__file__).parents[1])
        assert not status, printed
        found = json.loads(out.read_text())
    return [
        Result(f"{ranks} ranks against one after 20 steps, {name}: {what}", found[name][key], None, 1e-5)
        for name in names
        for key, what in (("apart", "worst position (spacings)"), ("history", "worst column of the history"))
    ]


def dam_break(ranks=4, spacing=0.025, frames=90):
    with tempfile.TemporaryDirectory() as folder:
        (scene := Path(folder, "dam.toml")).write_text(DAM.format(frames=frames, spacing=spacing))
        status, printed = run_scene(ranks, scene)
        assert not status, printed
        ids = ec.load_checkpoint(Path(folder, "dam", "checkpoint.npz")).stores["water"].slab_id
    whole, uneven = np.arange(round(0.125 / spacing**3)), float(re.search(r"within ([\d.]+)%", printed)[1]) / 100
    return [
        Result(
            f"ids lost or doubled on {ranks} ranks", len(np.setdiff1d(whole, ids)) + len(ids) - len(set(ids)), None, 0
        ),
        Result("worst departure of a rank's particles from even", uneven, None, 0.2),
    ]
