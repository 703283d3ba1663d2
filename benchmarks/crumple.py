"""A rippled sheet falls edge first on a floor, beside Newton's VBD. It must land, and never cross itself."""

import numpy as np

import ecs_cloth as ec
from validation.crossings import crossings

from .common import show
from .trials import run, sheet, strains


def main():
    points = ec.Cloth.grid(64, 64, origin=(0, 0, 1.05), u=(1, 0, 0.02), v=(0, 0.05, -1)).positions.copy()
    points[:, 1] += 0.002 * np.sin(9 * points[:, 0])
    scene, rows = sheet("self") | {"points": points, "pinned": np.arange(0), "floor": True}, []
    for simulator, settings in (("ours", {}), *(("newton", {"substeps": n}) for n in (20, 40, 80, 160))):
        [(milliseconds, frames)] = run(simulator, [(scene, {"threads": 1, **settings})])
        landed = frames[-1][:, 2].min() > -0.01 and frames[-1][:, 2].max() < 0.5
        crossed, strain = max(crossings(own, scene["triangles"]) for own in frames[4::5]), strains(scene, frames).max()
        rows.append((simulator, settings.get("substeps", ""), f"{milliseconds:.0f}", f"{strain:.2%}", landed, crossed))
    show(("Solver", "Substeps", "ms a frame, 1 thread", "Worst strain", "Landed", "Crossings"), rows)
