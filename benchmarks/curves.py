"""What a `Curve` costs over a linear fabric, and that over the release's. Each side has one thread."""

import numpy as np

import ecs_cloth as ec
from validation.measured import J_CURVE, KINDS, sheet

from .common import in_turn, publish, seconds
from .trials import run

SIDE = 64
STRAINS = (0.002, 0.02, 0.1, 0.2)


def held_at(kind, stretch, strain):
    """Between two clamps."""
    world, (cloth, fabric) = ec.World(gravity=(0, 0, 0), threads=1), sheet(kind, SIDE, SIDE, 1, 1, stretch=stretch)
    world.create_entity(cloth, fabric, pins := ec.Pins(np.r_[:SIDE, SIDE**2 - SIDE : SIDE**2]), ec.Drag(50))
    for frame in range(20):
        pins.targets[SIDE:, 2] -= strain / 10 * (frame < 10)
        world.step()
    return world, cloth


def over_linear(kind, strain):
    curved, cloth = held_at(kind, J_CURVE, strain)
    reached = float(cloth.face_strains().major.max() if kind == "mesh" else cloth.face_strains().warp.max())
    linear, _ = held_at(kind, float(J_CURVE(reached + 1e-4) - J_CURVE(reached)) / 1e-4, strain)
    times = in_turn(*(lambda own=own: seconds(own.step, 2) for own in (curved, linear)))
    return f"A curve over linear, held at {strain:.1%}", kind, *times


def over_the_release(name):
    case = [({"name": name, "frames": 20}, {"threads": 1})]
    times = in_turn(*(lambda own=own: run(own, case)[0][0] / 1e3 for own in ("ours", "release")), rounds=3)
    return "Linear over the release, swinging, 48 x 48", {"bare": "grid", "bare_mesh": "mesh"}[name], *times


def main():
    rows = [over_linear(kind, strain) for kind in KINDS for strain in STRAINS]
    rows += map(over_the_release, ("bare", "bare_mesh"))
    cells = [(*case, f"{1e3 * one:.3g} and {1e3 * other:.3g}", f"{ratio:.2f}") for *case, one, other, ratio in rows]
    publish("curves", ("Case", "Cloth", "ms a frame", "Ratio"), cells)
