"""Garments made elsewhere. They are not part of this project, so these cases run only where they are found."""

import os
import warnings
from pathlib import Path

import numpy as np

import ecs_cloth as ec

from .common import Result, come_to_rest, scene

FOLDER = Path(os.environ.get("ECS_CLOTH_MESHES", Path(__file__).parents[2] / "shared" / "meshes"))
DRESS = "diffcloth_dress.obj"  # far slower than the others, for its size and its slivers
SCALES = {  # to life size
    "diffcloth_tshirt.obj": 0.07,
    "diffcloth_dress.obj": 0.03,
    "diffcloth_flag.obj": 0.001,
    "diffcloth_hat.obj": 0.006,
    "dedo_tshirt.obj": 0.6,
    "dedo_backpack.obj": 0.7,
    "dedo_tote_bag.obj": 0.15,
}


def load(name):
    with warnings.catch_warnings(action="ignore", category=ec.RepairWarning):
        return ec.Cloth.from_file(FOLDER / name, scale=SCALES[name], up="y")


def hung_garment(name, worlds=None):
    """Cotton, hung by the highest vertex of each quarter, under a drag of 10/s."""
    cloth = load(name)
    x, y, z = (cloth.positions - np.median(cloth.positions, axis=0)).T
    quarter = (x > 0) + 2 * (y > 0)
    pins = ec.Pins([np.where(quarter == k, z, -np.inf).argmax() for k in np.unique(quarter)])
    world, _ = scene(cloth, pins, ec.Drag(10), ec.Name(name))
    took = come_to_rest(world, cloth)
    if worlds is not None:
        worlds.append(world)
    return [
        Result(f"time to rest (s), {name}", took, None, 20),
        Result(f"pin force (N), {name}", -pins.force[2], cloth.masses.sum() * 9.81, 0.01),
    ]
