"""Shallow water."""

import numpy as np

import ecs_cloth as ec
from ecs_cloth import fluid

from .common import G, Result
from .currents import rising_times
from .water import mean_over, wet_world


def flat(size, level, spacing, *more, dt=1 / 60, **settings):
    pond = fluid.ShallowWater(level, spacing, **settings)
    return wet_world((ec.HeightfieldCollider(np.zeros((2, 2)), size), pond), *more, dt=dt), pond


def island_bed(count=65, size=4.0):
    """Hummocks of 10 cm, and an island that stands 15 cm out of water that is 30 cm deep."""
    y, x = np.meshgrid(*[np.linspace(0, 4, count)] * 2, indexing="ij")
    heights = 0.05 * (1 + np.sin(7 * x) * np.cos(5 * y)) + 0.4 * np.exp(-((x - 2.6) ** 2 + (y - 2.4) ** 2) / 0.3)
    return ec.HeightfieldCollider(heights, (size, size))


def still_pond(seconds=20):
    world = wet_world((island_bed(), pond := fluid.ShallowWater(0.3)))
    wet = pond.depths > 0
    assert 50 < (~wet).sum() < 500
    world.run(seconds=seconds)
    return [
        Result("greatest speed round an island (m/s)", world.history(1)["peak_speed"].max(), None, 1e-10),
        Result("worst error of its level (m)", np.abs(pond.levels[wet] - 0.3).max(), None, 1e-10),
    ]


def ritter(cells=400):
    """A metre of water is let go onto a dry bed with no friction, in 4,000 cells."""
    world, pond = flat((20, 200 / cells), 1, 20 / cells, lower=(0, -1), upper=(8, 99), roughness=0, dt=0.05)
    volume, wave = pond.volume, np.sqrt(G)
    world.run(seconds=1.5)
    way, places = (pond.centers[0, :, 0] - 8) / (wave * 1.5), np.array([-0.5, 0, 0.5, 1])
    depths, speeds = (np.interp(places, way, own.mean(axis=0)) for own in (pond.depths, pond.velocities[..., 0]))
    return [
        *(
            Result(f"depth at x / c t = {x} (m)", d, (2 - x) ** 2 / 9, 0.05)
            for x, d in zip(places, depths, strict=True)
        ),
        *(
            Result(f"speed there, at {x} (m/s)", v, 2 / 3 * (1 + x) * wave, 0.05)
            for x, v in zip(places, speeds, strict=True)
        ),
        Result("volume (m³)", pond.volume, volume, 1e-12),
    ]


def floating(shape="box", seconds=12):
    """It is dropped in. What it displaces is told by the rise of the water round it, and by its own draught."""
    body, mass = {
        "box": (ec.BoxCollider((1.03, 0.98, 0.42), (0.5, 0.4, 0.2), (0, 0, 0.4)), 20.0),
        "ball": (ec.SphereCollider((1.03, 0.98, 0.52), 0.2), 500 * 4 / 3 * np.pi * 0.2**3),
    }[shape]
    world, pond = flat((2, 2), 0.3, 0.05, (body, ec.RigidBody(mass)), roughness=0.05)
    world.run(seconds=seconds)

    def now():
        return pond.levels[np.linalg.norm(pond.centers - body.center[:2], axis=2) > 0.45].mean(), body.center[2]

    level, height = mean_over(world, 300, now)
    return [
        Result(f"water that a {shape} displaces, by the rise (kg)", 1000 * (level - 0.3) * 4, mass, 0.05),
        Result(
            "its draught (m)", level - height + (0.1 if shape == "box" else 0.2), 0.1 if shape == "box" else 0.2, 0.05
        ),
    ]


def pier_world(across=14, speed=0.3):
    pier = ec.CylinderCollider((1.2, 1.21, -0.1), (1.2, 1.21, 0.7), 0.1)
    return *flat((4, 2.4), 0.5, 0.2 / across, pier, current=(speed, 0), roughness=0, dt=0.05), pier


def shedding(across=14, seconds=50):
    """Behind a round pier that blocks a twelfth of the stream, at a Froude number of 0.14."""
    world, pond, pier = pier_world(across)
    row, column = np.array(pond.depths.shape) // 2
    world.run(seconds=seconds - 20)
    sway, drag = np.array([world.step() or (pond.velocities[row, column, 1], pier.force[0]) for _ in range(400)]).T
    period = np.diff(rising_times(np.arange(400) * world.dt, sway)).mean()
    return [
        Result("Strouhal number of a round pier", 0.2 / (period * 0.3), 0.2, 0.2),
        Result("its drag coefficient", drag.mean() / (500 * 0.3**2 * 0.2 * 0.5), 1.2, 0.25, known_defect=True),
    ]


def towed_sheet(speed=0.5):
    """It falls on the water, and is then drawn along by one edge."""
    sheet = ec.Cloth.grid(9, 7, (0.8, 0.6), (0.3, 0.7, 0.33), v=(0, 1, 0))
    world, _ = flat((4, 2), 0.3, 0.05, (sheet, fabric := ec.Fabric(0.2, 500, thickness=0.001)))
    world.run(seconds=2)
    afloat = np.abs(sheet.positions[:, 2] - 0.3).max()
    start = sheet.positions[sheet.select("right")].mean(axis=0)
    path = ec.Motion([(2, start), (6, start + np.array([4 * speed, 0, 0]))])
    world.create_entity(jaw := ec.Attach(2, "right"), path)
    world.run(seconds=2)
    pull = mean_over(world, 60, lambda: -jaw.force[0])
    assert fabric.density < 1000 * fabric.thickness and world.history(1)["kinetic_energy"][-1] > 0
    return [
        Result("distance of a floating sheet from the level (m)", afloat, None, 0.002),
        Result("pull to tow it, against the skin friction of one side (N)", pull, 500 * 0.01 * speed**2 * 0.48, 0.15),
    ]
