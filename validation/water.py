"""Water, alone and with cloth."""

import numpy as np

import ecs_cloth as ec
from ecs_cloth import fluid
from ecs_cloth.fluid.schemes.dfsph import DivergenceFree

from .common import G, Result

# Martin and Moyce 1952 (doi:10.1098/rsta.1952.0007), figure 3, as digitised by PySPH: T = t sqrt(2 g / a), and the
# front's distance over the width a, for columns twice as high as wide, of 1.125 and 2.25 inches.
FRONTS = (
    (1.212, 1.443),
    (1.602, 1.884),
    (2.283, 2.689),
    (2.950, 3.728),
    (1.219, 1.474),
    (1.997, 2.292),
    (2.547, 2.995),
)
GATE_DELAY = 0.2  # in T; their gate took time to open, and ours is gone at once


def wet_world(*components, **settings):
    world = ec.World(**settings)
    world.add_plugin(fluid.plugin)
    for component in components:
        world.create_entity(*(component if isinstance(component, tuple) else (component,)))
    return world


def tank(*size):
    return ec.BoxCollider(np.divide(size, 2), size, inside=True)


def open_tank(*size):
    """A floor and four sides, each a solid box, so that water can miss it."""
    size, steps = np.array(size), np.eye(3)
    sides = [(axis, way) for axis in range(3) for way in (-1, 1)][:5]
    return [
        ec.BoxCollider(size / 2 + way * steps[axis] * (size / 2 + 0.05), np.where(steps[axis], 0.1, size + 0.2))
        for axis, way in sides
    ]


def mean_over(world, frames, measure):
    return np.mean([world.step() or measure() for _ in range(frames)], axis=0)


def still_water(width=0.4, depth=0.3, spacing=0.02, seconds=5, walls=None, method=None):
    water, walls = fluid.Fluid.block((0, 0, 0), (width, width, depth), spacing), walls or tank(width, width, 2 * depth)
    world = wet_world(water, (walls, fluid.Wall(method=method)))
    world.run(seconds=seconds)
    pressures, below = mean_over(world, 10, lambda: water.pressures.copy()), depth - water.positions[:, 2]
    bands = [(below > low) & (below < low + 0.2 * depth) for low in depth * np.array([0.3, 0.5, 0.7])]
    worst = max((pressures[band].mean() / (1000 * G * below[band].mean()) for band in bands), key=lambda r: abs(r - 1))
    return [
        Result("pressure over rho g h, in the worst of three bands of depth", worst, 1, 0.05),
        Result("worst mean compression", world.history(1)["mean_compression"][-60:].max(), None, 0.001),
        Result(
            "RMS speed over sqrt(g h)", np.sqrt((water.velocities**2).sum(axis=1).mean() / (G * depth)), None, 0.005
        ),
        Result(
            "weight on the tank (N)", -mean_over(world, 10, lambda: walls.force[2]), 1000 * G * width**2 * depth, 0.01
        ),
    ]


def dam(across=16, length=5.0, walls=None, *more):
    """A column 0.5 m wide and 1 m high."""
    water = fluid.Fluid.block((0, 0, 0), (0.5, 0.25, 1), 0.5 / across)
    return wet_world(water, walls or tank(0.5 * length, 0.25, 1.5), *more), water


def escaped(water, size):
    return int(((water.positions < 0) | (water.positions > size)).any(axis=1).sum())


def dam_break(across=24, seconds=2):
    (world, water), fronts, lost = dam(across), [], 0
    while world.time < seconds:
        world.step()
        fronts.append(
            (world.time * np.sqrt(2 * G / 0.5), (np.quantile(water.positions[:, 0], 0.999) + water.spacing / 2) / 0.5)
        )
        lost = max(lost, escaped(water, (2.5, 0.25, 1.5)))
    ratios = [np.interp(time - GATE_DELAY, *np.transpose(fronts)) / front for time, front in FRONTS]
    return [
        Result(
            f"front over the experiment's, worst of 7, with T shifted by {GATE_DELAY}",
            max(ratios, key=lambda r: abs(r - 1)),
            1,
            0.1,
        ),
        Result("particles outside the tank, in any frame", lost, None, 0),
    ]


def divergence(across=16):
    """In a dam break, among the particles that are not at a surface."""
    (world, _), ratios = dam(across), []

    class Watched(DivergenceFree):
        name = "watched"

        def remove_divergence(self, step, slack, limits):
            full = step.fills > 0.99
            before = np.maximum(step.fill_rates()[full], 0).mean()
            result = super().remove_divergence(step, slack, limits)
            ratios.append((before, np.maximum(step.fill_rates()[full], 0).mean()))
            return result

    world.create_entity(fluid.PressureSolver("watched"))
    world.run(seconds=0.5)
    before, after = np.sum(ratios, axis=0)
    return [Result("DFSPH: compressing divergence after its solve, over that before", after / before, None, 0.1)]


def poiseuille(rows=16):
    """Between plates 0.1 m apart, from rest, against the series of Morris, Fox and Zhu 1997."""
    height, viscosity, push, spacing = 0.1, 2e-3, 0.05, 0.1 / rows
    corner = (6 * spacing, 6 * spacing, height)
    water = fluid.Fluid.block((0, 0, 0), corner, spacing, viscosity=viscosity)
    plates = [(ec.PlaneCollider((0, 0, z), (0, 0, way)), fluid.Wall(slip=0)) for z, way in ((0, 1), (height, -1))]
    world, results = wet_world(water, fluid.Periodic((0, 0, 0), corner, "xy"), *plates, gravity=(push, 0, 0)), []
    for tau in (0.045, 0.225, 0.7):
        world.run(seconds=tau * height**2 / viscosity - world.time)
        eta, n, now = (
            water.positions[:, 2] / height,
            np.arange(1, 99, 2)[:, None] * np.pi,
            world.time * viscosity / height**2,
        )
        exact = (
            push
            * height**2
            / (8 * viscosity)
            * (4 * eta * (1 - eta) - (32 / n**3 * np.sin(n * eta) * np.exp(-n * n * now)).sum(axis=0))
        )
        error = np.abs(water.velocities[:, 0] - exact).max() / exact.max()
        results.append(
            Result(f"Poiseuille flow at nu t / H² = {tau}: worst error over the peak speed", error, None, 0.05)
        )
    return results


def compressed_lists(across=23):
    world, water = dam(across)
    world.run(seconds=0.3)
    world.get_system(fluid.FindNeighbours).compressed = True
    seen = []
    world.add_system(
        type(
            "Look",
            (ec.System,),
            {
                "priority": 575,
                "process": lambda _, w, dt: (step := fluid.step_of(w)) and not seen and seen.append(lists_of(step)),
            },
        )()
    )
    world.step()
    points, lists, size = seen[0]
    wrong = sum(
        not np.array_equal(
            own,
            np.flatnonzero(
                (((points - points[i]) ** 2).sum(axis=1) < (2 * water.spacing) ** 2) & (np.arange(len(points)) != i)
            ),
        )
        for i, own in enumerate(lists)
    )
    return [
        Result("compressed lists that differ from brute force", wrong, None, 0),
        Result("their memory, over 32-bit indices", size / (4 * sum(map(len, lists))), None, 0.3),
    ]


def lists_of(step):
    lists = []
    for index in range(len(step.lists._starts)):
        block = step.lists._unpacked(index)
        for i in range(block.start, block.stop):
            own = block.others[block.first[i - block.start] : block.first[i - block.start + 1]]
            lists.append(own[own != i])
    return step.positions.copy(), lists, step.lists.index_bytes


def tarpaulin(width=0.4, threshold=np.inf, *more):
    """A sheet of 0.2 kg/m², pinned all round, is the floor of a tank whose walls bear nothing."""
    side, pins = round(width / 0.025) + 1, ec.Pins("top", "bottom", "left", "right")
    sheet = ec.Cloth.grid(side, side, (width, width), v=(0, 1, 0))
    water = fluid.Fluid.block((0, 0, 0), (width, width, 0.1), 0.02)
    walls = [
        ec.PlaneCollider((x, y, 0), (a, b, 0))
        for x, y, a, b in ((0, 0, 1, 0), (0, 0, 0, 1), (width, 0, -1, 0), (0, width, 0, -1))
    ]
    world = wet_world(water, (sheet, ec.Fabric(0.2, 5000), pins, ec.Tearing(threshold), *more), *walls)
    return world, water, sheet, pins


def under(points, sheet):
    """How many points have a face of the sheet straight above them."""
    (a, b, c), count = sheet.positions[sheet.faces].transpose(1, 0, 2), 0
    for part in np.array_split(points[:, None], len(points) // 200 + 1):
        areas = [
            (p - part)[..., 0] * (q - part)[..., 1] - (p - part)[..., 1] * (q - part)[..., 0]
            for p, q in ((b, c), (c, a), (a, b))
        ]
        shares = np.array(areas) / sum(areas)
        count += (
            (
                (shares >= 0).all(axis=0)
                & (shares[0] * a[:, 2] + shares[1] * b[:, 2] + shares[2] * c[:, 2] > part[..., 2])
            )
            .any(axis=1)
            .sum()
        )
    return int(count)


def held_water(width=0.4, seconds=10):
    world, water, sheet, pins = tarpaulin(width)
    through = 0
    while world.time < seconds - 0.5:
        world.run(10)
        through = max(through, under(water.positions, sheet))
    weight = G * (1000 * 0.1 + 0.2) * width**2
    carried = -mean_over(world, 30, lambda: pins.force[2])
    return [
        Result(
            f"particles through a sheet under 10 cm of water, in {seconds} s",
            max(through, under(water.positions, sheet)),
            None,
            0,
        ),
        Result("its pins' load (N)", carried, weight, 0.05),
    ]


def jet(seconds=0.3):
    sheet = ec.Cloth.grid(25, 25, (0.6, 0.6), (-0.3, -0.3, 0), v=(0, 1, 0))
    pins, water = ec.Pins("top", "bottom", "left", "right"), fluid.Fluid(0.015)
    # What has run off the sides is taken away, so that whatever is under the sheet has come through it.
    drains = [
        fluid.Drain(np.where(np.arange(3) == k, low, -9), np.where(np.arange(3) == k, low + 5, 9))
        for k in (0, 1)
        for low in (0.27, -5.27)
    ]
    world, through = (
        wet_world(
            (water, fluid.Emitter((0, 0, 0.15), (0, 0, -10), 0.04)), (sheet, ec.Fabric(0.2, 5000), pins), *drains
        ),
        0,
    )
    while world.time < seconds:
        world.step()
        through = max(through, under(water.positions, sheet))
    assert -pins.force[2] > 0.8 * 1000 * np.pi * 0.04**2 * 10**2  # it bears the jet's momentum
    return [Result("particles through a sheet, from a jet at 10 m/s", through, None, 0)]


def partition(seconds=0.5):
    """Shallow water lies against a wall of pinned cloth, with deep water behind it or none."""

    def shallow_side(deep):
        wall = ec.Cloth.grid(8, 14, (0.18, 0.5), (0.1, -0.03, 0.47), u=(0, 1, 0))
        near, far = (fluid.Fluid.block((x, 0, 0), (x + 0.1, 0.12, z), 0.02) for x, z in ((0, 0.1), (0.1, 0.3)))
        sides = [ec.PlaneCollider((0, y, 0), (0, way, 0)) for y, way in ((0, 1), (0.12, -1))]
        world = wet_world(
            near,
            (wall, ec.Pins(np.arange(8 * 14))),
            back := ec.PlaneCollider((0, 0, 0), (1, 0, 0)),
            ec.PlaneCollider(),
            ec.PlaneCollider((0.2, 0, 0), (-1, 0, 0)),
            *sides,
            *[far] * deep,
        )
        world.run(seconds=seconds)
        return mean_over(world, 30, lambda: np.array([near.positions[:, 0].mean(), back.force[0]]))

    (middle, push), (alone, alone_push) = shallow_side(True), shallow_side(False)
    return [
        Result(
            "shift of water's middle, in spacings, from deep water behind a sheet",
            abs(middle - alone) / 0.02,
            None,
            0.05,
        ),
        Result("its push on the far wall (N), against that with none", -push, -alone_push, 0.05),
    ]


def deep_sheet(layers=40, seconds=3, with_sheet=True):
    """A stiff sheet stands in deep, still water, clear of the walls. It has no volume, so it should change nothing."""
    depth = 0.02 * layers
    sheet = ec.Cloth.grid(4, layers // 2 + 2, (0.1, depth + 0.02), (0.1, 0.03, depth + 0.06), u=(0, 1, 0))
    held = (sheet, ec.Fabric(0.4, 300), ec.Pins(np.arange(len(sheet.positions))))
    water = fluid.Fluid.block((0, 0, 0), (0.2, 0.16, depth), 0.02)
    world = wet_world(water, tank(0.2, 0.16, 3), *[held] * with_sheet)
    world.run(seconds=seconds)
    level, compression = 2 * water.positions[:, 2].mean(), world.history(1)["mean_compression"][-20:].mean()
    speed = np.sqrt((water.velocities**2).sum(axis=1).mean() / (G * depth))
    return [
        Result(f"level round a sheet, {layers} spacings deep (m)", level, depth, 0.01),
        Result("mean compression there", compression, None, 0.001),
        Result("RMS speed there, over sqrt(g h)", speed, None, 0.005),
    ]


def torn_tarpaulin(width=0.3, seconds=2.5):
    world, water, sheet, _ = tarpaulin(width, 0.03, towel := fluid.Absorbent())
    world.create_entity(fluid.Drain((-9, -9, -99), (9, 9, -0.6)))
    start = len(water.positions) * water.particle_mass
    world.run(seconds=seconds)
    history = world.history(1)
    assert not sheet.live.all() and towel.absorbed > 0
    total = history["mass"] + history["drained"] + world.history(2)["absorbed"]
    return [
        Result("share of the water left on a sheet that tore", history["mass"][-1] / start, None, 0.2),
        Result(
            "worst change of its mass, with what drained and was absorbed", np.abs(total / start - 1).max(), None, 1e-12
        ),
    ]


def floating_ball(radius=0.1, spacing=0.02, seconds=5):
    width, depth, volume = 4 * radius, 2.5 * radius, 4 / 3 * np.pi * radius**3
    ball = ec.SphereCollider((width / 2, width / 2, depth + radius), radius)
    water = fluid.Fluid.block((0, 0, 0), (width, width, depth), spacing)
    world = wet_world(water, tank(width, width, 1), (ball, ec.RigidBody(500 * volume), ec.Drag(2)))
    world.run(seconds=seconds)
    level, middle = (
        (len(water.positions) * spacing**3 + volume / 2) / width**2,
        mean_over(world, 60, lambda: ball.center[2]),
    )
    draught = level - middle + radius
    return [
        Result(
            "share of a ball of half the density that is under",
            np.pi * draught**2 * (radius - draught / 3) / volume,
            0.5,
            0.1,
        )
    ]
