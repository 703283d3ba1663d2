"""Garments, beside Blender and the first release."""

import numpy as np

import ecs_cloth as ec
from validation.crossings import crossings, merged

from .common import publish
from .peers import contact_scenes
from .trials import VECTORS, run, strains

HEADER = (
    *("Scene", "Solver", "Vectors", "ms a frame, 1 and 2 threads", "Worst strain, and last", "Crossings"),
    *("RMS mm from the release", "The release over it, 1 thread each"),
)


def scene_of(name, frames):
    getattr(contact_scenes, name)(world := ec.World())
    cloth = world.get_component(ec.Cloth)[0][1]
    scene = {"name": name, "frames": frames, "points": cloth.positions, "triangles": cloth.faces}
    for _, body in world.get_component(ec.MeshCollider):
        scene |= {"body_points": body.vertices, "body_triangles": body.faces}
    if world.get_component(ec.Sewing):
        scene["stitches"] = cloth.run_state.shape.stitches
    return scene | {"edges": cloth.all_edges}


def row(scene, solver, vectors, results, release=None):
    """`results` are for one thread and then, if there are two, for two."""
    (milliseconds, frames), crossed = results[0], ""
    if "body_points" in scene:
        body = scene["body_points"], scene["body_triangles"]
        crossed = max(crossings(*merged((own, scene["triangles"]), body)) for own in frames[4::5]) - crossings(*body)
    worst, against = strains(scene, frames), ("", "")
    if release is not None:
        apart = np.sqrt(((frames[-1] - release[1][-1]) ** 2).sum(axis=1).mean())
        against = f"{1e3 * apart:.1f}", f"{release[0] / milliseconds:.1f}"
    times = ", ".join(f"{own[0]:.1f}" for own in results)
    return scene["name"], solver, vectors, times, f"{worst.max():.2%}, {worst[-1]:.2%}", crossed, *against


def ours(scene, amounts, vectors, release=None):
    results = run("ours", _settings(scene, amounts), vectors)
    return _rows(scene, amounts, vectors, results, release)


def _settings(scene, amounts):
    return [(scene, {"threads": k, "extra_strain": own}) for own in amounts for k in (1, 2)]


def _rows(scene, amounts, vectors, results, release):
    return [
        row(scene, f"ours, `extra_strain={amount}`", vectors, results[2 * k : 2 * k + 2], release)
        for k, amount in enumerate(amounts)
    ]


def beside_the_release(scene, amounts, vectors, rounds):
    """The two take turns, and each time is a median."""
    turns = [
        [*run("release", [(scene, {"threads": 1})], vectors), *run("ours", _settings(scene, amounts), vectors)]
        for _ in range(rounds)
    ]
    release, *results = ((np.median([own[0] for own in runs]), runs[0][1]) for runs in zip(*turns, strict=True))
    return release, [row(scene, "the release", vectors, [release]), *_rows(scene, amounts, vectors, results, release)]


def blender(scene, quality, release=None):
    results = [run("blender", [(scene, {"threads": k, "quality": quality})])[0] for k in (1, 2)]
    return row(scene, f"Blender, quality {quality}", "", results, release)


def main():
    if not contact_scenes.MESHES.is_dir():
        print(f"Leaving out the garments: no meshes in {contact_scenes.MESHES}. Set ECS_CLOTH_MESHES.")
        return
    rows = []
    for scene, amounts, rounds in ((scene_of("shirt", 60), (0, 0.02), 3), (scene_of("dress", 20), (0,), 1)):
        for number, vectors in enumerate(VECTORS):
            release, compared = beside_the_release(scene, amounts, vectors, rounds)
            rows += compared
            rows += [blender(scene, 5, release)] if scene["name"] == "shirt" and not number else []
    publish("garments", HEADER, rows)
