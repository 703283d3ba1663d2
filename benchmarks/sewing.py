"""A pattern sewn round a body, beside Blender."""

import numpy as np

from validation.crossings import crossings, merged
from validation.dressing import sewn

from .common import publish
from .garments import scene_of
from .peers import contact_scenes
from .trials import VECTORS, run, strains

HEADER = "Solver", "Vectors", "ms a frame, 1 and 2 threads", "Last worst strain", "Widest seam, mm", "Crossings"
FRAMES = 180


def row(scene, solver, vectors, results):
    last, body = results[0][1][-1], (scene["body_points"], scene["body_triangles"])
    gap = np.linalg.norm(np.subtract(*last[scene["stitches"].T]), axis=1).max()
    crossed = crossings(*merged(sewn(last, scene["triangles"], scene["stitches"]), body)) - crossings(*body)
    times = ", ".join(f"{own[0]:.0f}" for own in results)
    return solver, vectors, times, f"{strains(scene, [last])[0]:.1%}", f"{1e3 * gap:.2f}", crossed


def main():
    if not contact_scenes.MESHES.is_dir():
        print(f"Leaving out the sewing: no meshes in {contact_scenes.MESHES}. Set ECS_CLOTH_MESHES.")
        return
    scene, rows = scene_of("sewn_shirt", FRAMES), []
    results = [run("blender", [(scene, {"threads": k, "quality": 5})])[0] for k in (1, 2)]
    rows.append(row(scene, "Blender, quality 5", "", results))
    for fabric in ("knit", "cotton"):
        for vectors in VECTORS:
            cases = [(scene | {"arguments": [fabric]}, {"threads": k}) for k in (1, 2)]
            rows.append(row(scene, f"ours, {fabric}", vectors, run("ours", cases, vectors)))
    publish("sewing", HEADER, rows)
