"""Wind and pressure."""

import numpy as np
import trimesh

import ecs_cloth as ec

from .common import Result, scene


def flag_drag(columns=30, rows=20, seconds=20):
    """In a gusty wind of 8 m/s. The first second is left out."""

    def mean_drag(fps):
        pins, forces = ec.Pins("left"), []
        world, _ = scene(ec.Cloth.grid(columns, rows, size=(0.9, 0.6)), pins, ec.Wind((8, 0, 0), gust=0.15), dt=1 / fps)
        for _ in range(seconds * fps):
            world.step()
            forces.append(pins.force[0])
        return np.mean(forces[fps:])

    return [Result("mean drag (N) at 30 frames a second, against 120", mean_drag(30), mean_drag(120), 0.1)]


def ball(radius=0.2, subdivisions=3):
    sphere = trimesh.creation.icosphere(subdivisions, radius)
    return ec.Cloth.from_mesh(sphere.vertices, sphere.faces)


def inflated_sphere(pressure=200, stretch=2000, subdivisions=3):
    cloth = ball(0.2, subdivisions)
    world, _ = scene(cloth, ec.Fabric(0.2, stretch), ec.Pressure(pressure), ec.Drag(20), gravity=(0, 0, 0))
    world.run(seconds=1)
    exact = pressure * 0.2 / 2
    return [
        Result("least tension (N/m)", cloth.tensions.min(), exact, 0.1),
        Result("greatest tension (N/m)", cloth.tensions.max(), exact, 0.1),
        Result("mean strain", cloth.strains.mean(), exact * (1 - 0.3) / stretch, 0.05),
    ]
