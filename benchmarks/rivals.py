"""Cloth, beside its peers at the same accuracy."""

import json
import statistics
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import ecs_cloth as ec
from ecs_cloth.geometry import topology
from validation.common import irregular_cloth
from validation.crossings import crossings

from .common import ROOT, publish, python_for

MOST_STRAIN, FRAMES, STEP = 0.01, 60, 1.1
LABELS = {"taichi": "Taichi kernel", "pypbd": "pypbd", "newton": "Newton"}
# Our scene; the peer and its scene; and where the search for its substeps starts.
CASES = (
    ("Hang, 64²", "taichi", "Hang, 64²", 100),
    ("Hang, 64²", "pypbd", "Hang, 64²", 130),
    ("Hang, 64²", "newton", "Hang, 64²", 220),
    ("Hang, 128²", "taichi", "Hang, 128²", 280),
    ("Hang, mesh", "taichi", "Hang, 64²", 100),
    ("Hang, mesh", "pypbd", "Hang, mesh", 300),
    ("Hang, 64², self-collision", "newton", "Hang, 64², self-collision", 220),
    ("Crumple, 64²", "newton", "Crumple, 64²", 20),
)


@cache
def scene_of(name):
    side, crumple = 128 if "128" in name else 64, "Crumple" in name
    cloth = irregular_cloth(side, side, 1, 1, v=(0, 1, 0)) if "mesh" in name else ec.Cloth.grid(side, side, v=(0, 1, 0))
    points = cloth.positions.copy()
    if crumple:  # a rippled sheet falls edge first onto a floor
        points = ec.Cloth.grid(side, side, origin=(0, 0, 1.05), u=(1, 0, 0.02), v=(0, 0.05, -1)).positions.copy()
        points[:, 1] += 0.002 * np.sin(9 * points[:, 0])
    return {
        "points": points,
        "triangles": cloth.faces,
        "edges": cloth.all_edges,
        "sides": topology.unique_edges(topology.sides(cloth.faces), len(points)),
        "pinned": np.arange(0 if crumple else side),
        "side": 0 if "mesh" in name else side,
        "self_contact": crumple or "self" in name,
        "floor": crumple,
        "frames": FRAMES,
    }


def trial(simulator, name, **settings):
    """ms a frame, the worst strain, and whether it was accurate enough."""
    scene = scene_of(name)
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder) / "scene.npz", Path(folder) / "out.npz"
        np.savez(source, **scene)
        command = [python_for(simulator), ROOT / "benchmarks/peers/drive.py", simulator, source, target]
        done = subprocess.run([*command, json.dumps(settings)], capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{simulator} failed:\n{done.stderr[-2000:]}")
        with np.load(target) as result:
            milliseconds, frames = 1e3 * result["seconds"].mean(), result["positions"]
    rest = topology.lengths(scene["points"], scene["edges"])
    strain = np.max([topology.lengths(points, scene["edges"]) / rest for points in frames]) - 1
    if scene["floor"]:  # it must land, lie on the floor, and never cross itself
        heights = frames[-1][:, 2]
        good = (
            heights.min() > -0.01
            and heights.max() < 0.5
            and not any(crossings(points, scene["triangles"]) for points in frames[4::5])
        )
    else:
        good = strain <= MOST_STRAIN
    print(
        f"  {simulator}, {name}, {settings}: {milliseconds:.1f} ms, strain {strain:.2%}, good: {good}",
        flush=True,
    )
    return milliseconds, strain, good


@cache
def cheapest(peer, name, substeps):
    """The fewest substeps, to a tenth, that are accurate enough; and the better thread count."""
    best, step = trial(peer, name, threads=1, substeps=substeps), 2 if "Crumple" in name else STEP
    if best[2]:
        while substeps > 1 and (fewer := trial(peer, name, threads=1, substeps=int(substeps / step)))[2]:
            best, substeps = fewer, int(substeps / step)
    for _ in range(3 if "Crumple" in name else 12):
        if not best[2]:
            best = trial(peer, name, threads=1, substeps=(substeps := round(substeps * step)))
    threaded = peer != "newton" and trial(peer, name, threads=2, substeps=substeps)[0] < best[0]
    return {"threads": 2 if threaded else 1, "substeps": substeps}, best


def main():
    rows, bars = [], []
    for name, peer, their_name, start in CASES:
        settings, first = cheapest(peer, their_name, start)
        slow = first[0] > 150  # those are not run again
        rounds = [
            (first if slow else trial(peer, their_name, **settings), *(trial("ours", name, threads=k) for k in (1, 2)))
            for _ in range(1 if slow else 3)
        ]
        theirs, one, two = (statistics.median(each[k][0] for each in rounds) for k in range(3))
        ours = rounds[0][2]
        if not ours[2]:
            raise AssertionError(f"ecs-cloth was not accurate enough in {name}")
        rival = f"{LABELS[peer]}{' VBD' * ('Crumple' in name)}{' on its grid' * (name != their_name)}"
        accurate = first[2]  # the time of a wrong answer is nothing to compare with
        rows.append(
            (
                name,
                rival,
                f"{settings['substeps']}, {settings['threads']}",
                f"{first[1]:.2%}",
                f"{theirs:.3g}" if accurate else "not accurate",
                f"{ours[1]:.2%}",
                f"{one:.3g}",
                f"{two:.3g}",
                *(f"{theirs / own:.2g}" if accurate else "" for own in (one, two)),
            )
        )
        if accurate:
            threads = f"{settings['threads']} thread{'s' * (settings['threads'] > 1)}"
            bars.append((f"{name}: {rival}, {threads}", theirs / one, theirs / two))
    header = (
        "Scene",
        "Peer",
        "Its substeps, threads",
        "Its strain",
        "Its ms",
        "Our strain",
        "Our ms, 1 thread",
        "2 threads",
        "Its ms over ours, 1 thread",
        "2 threads",
    )
    publish("rivals", header, rows)
    draw(bars)


def draw(bars):
    labels, one, two = zip(*bars, strict=True)
    axes, places = Figure((8.5, 4.6), layout="constrained").add_subplot(xscale="log"), np.arange(len(bars))
    for shift, ratios, label in ((-0.2, one, "ours on 1 thread"), (0.2, two, "ours on 2 threads")):
        axes.barh(places + shift, np.subtract(ratios, 1), 0.38, left=1, label=label)
    axes.axvline(1, color="0.3", lw=0.8)
    axes.set(
        yticks=places,
        yticklabels=labels,
        xlabel="the peer's time over ours (below 1, we lose)",
        ylim=(len(bars) - 0.4, -0.6),
        xlim=(min(0.1, *one, *two), max(10, *one, *two)),
    )
    axes.xaxis.set_major_formatter("{x:g}")
    axes.legend(loc="upper left")
    axes.figure.savefig(ROOT / "docs/images/rivals.png", dpi=110)
