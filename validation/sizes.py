"""Water of two sizes: `Flip`, and `Refine`."""

import numpy as np

import ecs_cloth as ec
from ecs_cloth import fluid

from .common import G, Result
from .water import FRONTS, GATE_DELAY, dam, escaped, mean_over, tank, tarpaulin, under, wet_world


def flip_tank(*more):
    """Of 32,000 particles."""
    water = fluid.Fluid.block((0, 0, 0), (0.4, 0.4, 0.2), 0.01)
    return wet_world((water, *more), tank(0.4, 0.4, 0.4)), water


def flip_still(seconds=5):
    world, water = flip_tank(fluid.Flip())
    world.run(seconds=seconds)
    return [
        Result(
            "mean compression of 4,000 coarse particles", world.history(1)["mean_compression"][-60:].max(), None, 1e-3
        ),
        Result("height of the middle of 32,000 fine ones (m)", water.positions[:, 2].mean(), 0.1, 0.02),
    ]


def flip_dam(across=32, seconds=1):
    (world, water), fronts, lost = dam(across), [], 0
    world.add_component(1, fluid.Flip())
    while world.time < seconds:
        world.step()
        front = np.quantile(water.positions[:, 0], 0.999) + water.spacing / 2
        fronts.append((world.time * np.sqrt(2 * G / 0.5), front / 0.5))
        lost = max(lost, escaped(water, (2.5, 0.25, 1.5)))
    ratios = [np.interp(time - GATE_DELAY, *np.transpose(fronts)) / front for time, front in FRONTS]
    return [
        Result("fine front over the experiment's, worst of 7", max(ratios, key=lambda r: abs(r - 1)), 1, 0.1),
        Result("fine particles outside the tank, in any frame", lost, None, 0),
    ]


def flip_tarpaulin(seconds=1.5):
    world, _, sheet, _ = tarpaulin()
    world.add_component(1, water := fluid.Fluid.block((0, 0, 0.05), (0.4, 0.4, 0.15), 0.01))
    world.add_component(1, fluid.Flip())
    worst = max(world.step() or under(water.positions, sheet) for _ in range(round(seconds / world.dt)))
    return [Result("fine particles under a tarpaulin that they were dropped on", worst, None, 0)]


class Peak(ec.System):
    """Keeps the greatest compression in each step."""

    priority = 575

    def __init__(self):
        self.found = []

    def max_dt(self, world):
        return np.inf

    def process(self, world, dt):
        if step := fluid.step_of(world):
            self.found.append(step.fills.max() - 1)


def refined_tank(blends, side=0.4):
    """An eighth is refined for half a second. Returns the world, and the peak error of density from then on."""
    world = wet_world(fluid.Fluid.block((0, 0, 0), (side,) * 3, 0.02), tank(side, side, 2 * side))
    world.get_system(fluid.Resize).blends = blends
    world.run(seconds=0.3)
    world.add_system(peak := Peak())
    region = world.create_entity(fluid.Refine((side / 4,) * 3, (side * 3 / 4,) * 3))
    world.run(seconds=0.5)
    most = len(world.stores["water"])
    world.delete_entity(region)
    world.run(seconds=0.5)
    return world, max(peak.found), most


def blending(side=0.4):
    (world, gentle, most), (_, abrupt, _) = refined_tank(True, side), refined_tank(False, side)
    masses, count = world.history(1)["mass"], round(side / 0.02) ** 3
    return [
        Result("worst change of mass", np.abs(masses / (1000 * side**3) - 1).max(), None, 1e-12),
        Result("peak error of density, over that of abrupt splitting", gentle / abrupt, None, 0.2),
        Result("particles while an eighth is refined", most, count * 15 / 8, 0.1),
        Result("particles after they have merged", len(world.stores["water"]), count, 0.03),
    ]


def slit_world(spacing, *more, gap=0.014, side=0.48, depth=0.4):
    """Two taut sheets are a tank's floor, with a slit between their middle parts."""
    water, half = fluid.Fluid.block((0, 0, 0), (side, side / 2, depth), spacing), (side - gap) / 2
    sheets = [
        (ec.Cloth.grid(7, 7, (half + 0.02, side / 2 + 0.04), origin=(x, -0.02, 0), v=(0, 1, 0)), ec.Pins(np.arange(49)))
        for x in (-0.02, side - half)
    ]
    room = ec.BoxCollider((side / 2, side / 4, depth / 2), (side, side / 2, 3 * depth), inside=True)
    return wet_world(water, *sheets, room, fluid.Drain((-1, -1, -1), (1, 1, -0.08)), *more)


def round_the_slit():
    return fluid.Refine((0.18, -1, -1), (0.3, 1, 0.06))


def poured(world, seconds=1.0):
    """In kg/s, after the first quarter."""
    world.run(seconds=seconds)
    drained = world.history(1)["drained"]
    return (drained[-1] - drained[len(drained) // 4]) / (0.75 * seconds)


def slit():
    worlds = slit_world(0.01), slit_world(0.02, round_the_slit()), slit_world(0.02)
    fine, refined, coarse = map(poured, worlds)
    return [
        Result("refined water through a slit, against fine water (kg/s)", refined, fine, 0.2),
        Result("coarse water's rate over fine water's", coarse / fine, None, 0.05),
    ]


def refined_tarpaulin(width=0.2, seconds=1.5):
    world, water, sheet, pins = tarpaulin(width, np.inf, fluid.Refine())
    worst = max(world.step() or under(water.positions, sheet) for _ in range(round(seconds / world.dt)))
    weight = -mean_over(world, 30, lambda: pins.force[2])
    return [
        Result("particles under a tarpaulin that they are refined near", worst, None, 0),
        Result("weight on its pins (N)", weight, (100 + 0.2) * width**2 * G, 0.03),
    ]
