"""The camera, beside the release's matplotlib and beside embreex; and a film's memory."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

import ecs_cloth as ec

from .common import ROOT, publish, python_for
from .peers.draw import HEIGHT, WIDTH
from .scaling import process

BALL, ROUNDS = (0, 0, 0.35, 0.25), 5
HEADER = "Picture", "Peer", "Its ms", "Our ms, 1 and 2 threads", "Its over ours, 1 thread each", "Over our 2"
CASES = (  # a title, the peer, and the arguments of draw.py
    ("The cloth alone, by strain", "release", "matplotlib", "strain,"),
    ("The cloth alone, in its own colour", "release", "matplotlib", "style,"),
    ("With its ball and a floor, by strain", "release", "matplotlib", "strain,props"),
    ("With its ball and a floor, in its own colour", "release", "matplotlib", "style,props"),
    ("Depth of the cloth alone", "embreex", "embreex", ","),
)


def drape(path):
    world, cloth = ec.World(), ec.Cloth.grid(101, 101, origin=(-0.5, -0.5, 0.62), v=(0, 1, 0))
    world.create_entity(cloth, ec.Fabric.preset("knit"), ec.Drag(2))
    world.create_entity(ec.SphereCollider(BALL[:3], BALL[3]))
    world.run(40)
    camera = ec.Camera.framing(world, size=(WIDTH, HEIGHT))
    pixels = np.stack([*np.meshgrid(range(WIDTH), range(HEIGHT)), np.ones((HEIGHT, WIDTH))], axis=2).reshape(-1, 3)
    rays = pixels @ np.linalg.inv(camera.intrinsics).T @ camera.extrinsics[:3, :3]
    view = {"position": camera.position, "target": camera.target, "fov": camera.fov, "rays": rays}
    np.savez(path, points=cloth.positions, faces=cloth.faces, ball=BALL, **view)


def drawn(peer, way, threads, scene):
    target = scene.with_name("drawn.npz")
    subprocess.run([python_for(peer), ROOT / "benchmarks/peers/draw.py", way, str(threads), scene, target], check=True)
    with np.load(target) as found:
        return 1e3 * found["seconds"], found["result"]


def row(scene, title, peer, way, settings):
    sides = (peer, f"{way},{settings}", 1), ("ours", f"camera,{settings}", 1), ("ours", f"camera,{settings}", 2)
    rounds = [[drawn(*side, scene) for side in sides] for _ in range(ROUNDS)]
    if peer == "embreex":
        theirs, ours = (np.minimum(result, 100) for _, result in rounds[0][:2])
        assert (np.abs(theirs - ours) < 1e-4).mean() > 0.999, "the depths differ"
    times = np.array([[milliseconds for milliseconds, _ in own] for own in rounds])
    (its, one, two), ratios = np.median(times, axis=0), np.median(times[:, :1] / times[:, 1:], axis=0)
    name = "the release" if peer == "release" else peer
    return title, name, f"{its:.0f}", f"{one:.1f}, {two:.1f}", *(f"{ratio:.1f}" for ratio in ratios)


def film_rows(folder):
    runs = []
    for seconds in (10, 100):
        (world := ec.World()).create_entity(ec.Cloth.grid(32, 32), ec.Pins("left"), ec.Wind((3, 1, 0), gust=0.3))
        runs.append(ec.record_run(world, folder / f"run-{seconds}", seconds=seconds).folder)
    for suffix in ("gif", "mp4"):
        (_, short), (took, long) = (
            process("-m", "ecs_cloth", "render", run, "--out", run / f"a.{suffix}") for run in runs
        )
        yield suffix.upper(), f"{short:.0f} and {long:.0f}", f"{long / short:.2f}", f"{took / 2.501:.0f}"


def main():
    with tempfile.TemporaryDirectory() as folder:
        drape(scene := Path(folder) / "drape.npz")
        publish("pictures", HEADER, [row(scene, *case) for case in CASES])
        publish(
            "films", ("Film", "Peak MB, of 251 and 2,501 pictures", "Ratio", "ms a picture"), [*film_rows(Path(folder))]
        )
