"""What dye, eddies and foam cost; a shallow pond against a deep one; and drawing water against meshing it."""

import os

import numpy as np

import ecs_cloth as ec
from ecs_cloth import fluid
from ecs_cloth.fluid.surface import CUBE, LEVEL, SMOOTHING
from validation.mixing import tow_world
from validation.ponds import island_bed
from validation.water import tank, wet_world

from .common import in_turn, publish, seconds

EXTRAS = fluid.Mix, fluid.Shrink, fluid.Seep, fluid.Swirl, fluid.Froth, fluid.FlowShallow, fluid.Buoy


def step_time(world):
    """In s, over three frames."""
    taken = seconds(lambda: world.run(3))
    return taken / world.history(1)["steps"][-3:].sum()


def towing(threads, on_water=None, on_box=None, without=()):
    world = tow_world(*filter(None, [on_box]))[0]
    world.threads = threads
    for system in without:
        world.remove_system(system)
    if on_water is not None:
        world.add_component(1, on_water)
    world.run(12)
    return world


def additions():
    rows = []
    for name, more in (
        ("`Solute`", lambda: {"on_water": fluid.Solute(1e-4, 1)}),
        ("`Solute`, with `thinning`", lambda: {"on_water": fluid.Solute(1e-4, 1, thinning=0.1)}),
        ("`Eddies`", lambda: {"on_box": fluid.Eddies()}),
        ("`Foam`", lambda: {"on_water": fluid.Foam()}),
        ("None, but with their systems in the world", dict),
    ):
        ratios = []
        for threads in (1, 2):
            one, bare = towing(threads, **more()), towing(threads, without=EXTRAS)
            ratios.append(in_turn(lambda one=one: step_time(one), lambda bare=bare: step_time(bare))[2])
        rows.append((name, *(f"{ratio:.2f}" for ratio in ratios)))
    publish("liquids", ("Addition", "A step's time over the bare one's, on 1 thread", "On 2"), rows)


def ponds(spacing=0.05):
    def ball():
        return ec.SphereCollider((1, 1, 0.6), 0.25), ec.RigidBody(30)

    deep = fluid.Fluid.block((0, 0, 0), (4, 4, 0.3), spacing, carve=True)
    worlds = [
        wet_world((island_bed(), fluid.ShallowWater(0.3, spacing)), ball(), threads=1),
        wet_world(deep, island_bed(), ec.BoxCollider((2, 2, 0), (4, 4, 4), inside=True), ball(), threads=1),
    ]
    for world in worlds:
        world.run(20)
    shallow, full, ratio = in_turn(*(lambda world=world: seconds(world.step, 6) for world in worlds))
    row = (
        f"{round(4 / spacing) ** 2:,}",
        f"{1e3 * shallow:.1f}",
        f"{len(deep.positions):,}",
        f"{1e3 * full:.0f}",
        f"{1 / ratio:.0f}",
    )
    publish("pond", ("Cells", "ms a frame", "Particles", "ms a frame", "Their time over the cells'"), [row])


def drawing():
    import pysplashsurf

    water = fluid.Fluid.block((0, 0, 0), (0.5, 0.4, 0.5), 0.01)
    (world := wet_world((water, fluid.Foam()), tank(1.2, 0.4, 0.7))).run(seconds=0.45)
    camera, points, rows = ec.Camera.framing(world), np.ascontiguousarray(water.positions), []
    sizes = {"particle_radius": 0.005, "smoothing_length": SMOOTHING, "cube_size": CUBE, "iso_surface_threshold": LEVEL}
    cores = os.sched_getaffinity(0)
    for threads in (2, 1):
        os.sched_setaffinity(0, sorted(cores)[:threads])

        def mesh(threads=threads):
            pysplashsurf.reconstruct_surface(points, **sizes, multi_threading=threads > 1)

        camera.render(world), mesh()
        ours, theirs, ratio = in_turn(lambda: seconds(lambda: camera.render(world)), lambda: seconds(mesh))
        rows.append((threads, f"{1e3 * ours:.0f}", f"{1e3 * theirs:.0f}", f"{1 / ratio:.2f}"))
    os.sched_setaffinity(0, cores)
    publish("layers", ("Threads each", "Our whole picture, ms", "Its mesh alone, ms", "Its time over ours"), rows[::-1])


def main():
    additions()
    ponds()
    drawing()
