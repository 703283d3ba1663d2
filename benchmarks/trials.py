"""Running a simulator in a process of its own, and finding the cheapest setting at which a peer is accurate."""

import os
import pickle
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from llvmlite.binding import get_host_cpu_features

import ecs_cloth as ec
from ecs_cloth.geometry import topology
from validation.common import irregular_cloth

from .common import ROOT, python_for

MOST_STRAIN, FRAMES, STEP = 0.01, 60, 1.1
_HOST = get_host_cpu_features()
_WITHOUT = ",".join(
    f"{'-+'[on and not name.startswith(('avx512', 'avx10', 'evex', 'amx'))]}{name}" for name, on in _HOST.items()
)
# What Numba may use, widest first, with the environment that makes it so.
VECTORS = (
    {"AVX-512": {}, "AVX2": {"NUMBA_CPU_NAME": "skylake", "NUMBA_CPU_FEATURES": _WITHOUT}}
    if _HOST.get("avx512f")
    else {"AVX2" if _HOST.get("avx2") else "native": {}}
)


def run(simulator, cases, vectors=None):
    """For each `(scene, settings)`: ms a frame, and the positions (frames, n, 3)."""
    plain = [({key: np.asarray(value).tolist() for key, value in scene.items()}, own) for scene, own in cases]
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder) / "cases.pickle", Path(folder) / "out.npz"
        source.write_bytes(pickle.dumps(plain))  # as lists, since a peer may have another NumPy
        command = [python_for(simulator), ROOT / "benchmarks/peers/drive.py", simulator, source, target]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | VECTORS.get(vectors, {}))
        if done.returncode:
            raise RuntimeError(f"{simulator} failed:\n{done.stderr[-2000:]}")
        with np.load(target) as result:
            return [(1e3 * seconds, result[f"arr_{k}"]) for k, seconds in enumerate(result["seconds"])]


def strains(scene, frames):
    """The worst in each frame."""
    rest = topology.lengths(scene["points"], scene["edges"])
    return np.max([topology.lengths(points, scene["edges"]) / rest for points in frames], axis=1) - 1


@cache
def sheet(name):
    """A square metre, level and held by one edge. The name may have "128", "mesh" and "self" in it."""
    side = 128 if "128" in name else 64
    cloth = irregular_cloth(side, side, 1, 1, v=(0, 1, 0)) if "mesh" in name else ec.Cloth.grid(side, side, v=(0, 1, 0))
    return {
        "points": cloth.positions.copy(),
        "triangles": cloth.faces,
        "edges": cloth.all_edges,
        "sides": topology.unique_edges(topology.sides(cloth.faces), len(cloth.positions)),
        "pinned": np.arange(side),
        "side": 0 if "mesh" in name else side,
        "self_contact": "self" in name,
        "floor": False,
        "frames": FRAMES,
    }


def trial(simulator, name, **settings):
    """Of a `sheet`: ms a frame, and the worst strain."""
    [(milliseconds, frames)] = run(simulator, [(sheet(name), settings)])
    strain = strains(sheet(name), frames).max()
    print(f"  {simulator}, {name}, {settings}: {milliseconds:.1f} ms, strain {strain:.2%}", flush=True)
    return milliseconds, strain


@cache
def cheapest(peer, name, substeps):
    """The fewest substeps, to a tenth, that are accurate enough; and that trial, on one thread."""
    best = trial(peer, name, threads=1, substeps=substeps)
    if best[1] <= MOST_STRAIN:
        while (fewer := trial(peer, name, threads=1, substeps=int(substeps / STEP)))[1] <= MOST_STRAIN:
            best, substeps = fewer, int(substeps / STEP)
    for _ in range(12):
        if best[1] <= MOST_STRAIN:
            return substeps, best
        best = trial(peer, name, threads=1, substeps=(substeps := round(substeps * STEP)))
    raise RuntimeError(f"{peer} was not accurate enough in {name}, even with {substeps} substeps")
