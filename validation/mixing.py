"""Solutes, eddies, and how water is drawn."""

import numpy as np
from scipy.special import erfc

import ecs_cloth as ec
from ecs_cloth import fluid
from ecs_cloth.io.export.pieces import linear

from .common import G, Result
from .water import tank, wet_world

WEIGHTLESS = {"gravity": (0, 0, 0)}


def step_profile():
    """100 x 6 x 6 particles, in a closed tank."""
    water = fluid.Fluid.block((0, 0, 0), (1, 0.06, 0.06), 0.01)
    x = water.positions[:, 0] - 0.5
    world = wet_world((water, fluid.Solute(1e-3, 1.0 * (x < 0))), tank(1, 0.06, 0.06), **WEIGHTLESS)
    world.run(seconds=3)
    error = np.abs(water.concentrations - erfc((water.positions[:, 0] - 0.5) / np.sqrt(4e-3 * 3)) / 2).max()
    return [
        Result("worst error in a step of 1 that has spread", error, None, 0.03),
        Result("solute (kg)", world.history(1)["solute"][-1], 1800e-6, 1e-12),
    ]


def darcy(permeability=2e-6):
    """Water falls through a porous plug, in a pipe whose ends are joined."""
    water, size = fluid.Fluid.block((0, 0, 0), (0.06, 0.06, 0.24), 0.01, viscosity=1e-3), (0.06, 0.06, 0.24)
    plug = fluid.Porous((-1, -1, 0.06), (1, 1, 0.18), permeability)
    world = wet_world(water, fluid.Periodic((0, 0, 0), size, "xyz"), plug)
    world.run(seconds=0.6)
    return [Result("speed through a plug (m/s)", -water.velocities[:, 2].mean(), 2 * G * permeability / 1e-3, 0.05)]


def finger_world(thinning, across=64, diffusivity=2.5e-4, ripple=0.01, waves=2):
    """Dyed water drives clean water through a porous slab at 0.1 m/s. Their front has a ripple."""
    spacing, speed = 0.01, 0.1
    size = np.array([2 * across, across, 1]) * spacing
    water = fluid.Fluid.block((0, 0, 0), size, spacing, velocities=(speed, 0, 0), viscosity=1e-6)
    x, y, _ = water.positions.T
    front = 0.2 * size[0] + ripple * np.cos(2 * np.pi * waves * y / size[1])
    world = wet_world(
        (water, solute := fluid.Solute(diffusivity, 1, thinning=thinning)),
        (fluid.Inflow((0, 0, 0), size * (0, 1, 1), (speed, 0, 0)), fluid.Outflow(size * (1, 0, 0), (1, 0, 0))),
        ec.BoxCollider(size / 2, size + np.array([1, 0, 1]), inside=True),
        fluid.Porous((-1, -1, -1), (9, 9, 1), 1e-8 * max(np.exp(-thinning), 1)),
        fluid.Flat("z"),
        dt=0.05,
        **WEIGHTLESS,
    )
    assert solute.fresh == 1
    water.concentrations = erfc((x - front) / spacing) / 2
    return world, water


def fingering(across=64, seconds=1.5):
    """With k D / U = 0.049, for which Tan and Homsy's rate is 0.037 U² / D, and Saffman and Taylor's the same."""
    results, wavenumber = [], 2 * np.pi / 0.32
    for thinning in (2, -2):
        world, water = finger_world(thinning, across, waves=across // 32)

        def ripple(water=water):
            """The wave in the x of the particles that are half dyed."""
            (x, y, _), weights = water.positions.T, water.concentrations * (1 - water.concentrations)
            return np.polyfit(np.cos(wavenumber * y), x, 1, w=weights.clip(0) ** 0.5)[0]

        first = ripple()
        world.run(seconds=seconds)
        growth, bound = ripple() / first, wavenumber * 0.1 * np.tanh(1)
        if thinning > 0:
            results.append(Result("R = 2: the ripple at first, over that after 1.5 s", 1 / growth, None, 0.5))
            results.append(
                Result("its rate of growth, over Saffman and Taylor's", np.log(growth) / seconds / bound, None, 1)
            )
        else:
            results.append(Result("R = -2: the ripple after 1.5 s, over that at first", abs(growth), None, 0.5))
    return results


def dyeing(seconds=3):
    """A lump dissolves, and a towel is dipped and lifted out to drip. Some of the water overflows into a drain."""
    water = fluid.Fluid.block((0, 0, 0), (0.24, 0.16, 0.12), 0.02, carve=True)
    towel = ec.Cloth.grid(6, 8, (0.1, 0.14), (0.15, 0.03, 0.17), u=(0, 1, 0))
    lift = ec.Motion([(seconds / 2, (0.15, 0.08, 0.17)), (seconds / 2 + 0.4, (0.15, 0.08, 0.35))])
    world = wet_world(
        (water, fluid.Solute(2e-3), fluid.Emitter((0.05, 0.08, 0.2), (0, 0, -0.5), 0.012, stop=1)),
        (towel, fluid.Absorbent(capacity=4, rate=10, retention=0.1, seep=2)),
        (ec.SphereCollider((0.06, 0.08, 0.04), 0.035), fluid.Soluble(0.01, 50, rate=0.02)),
        (ec.Attach(2, "top"), lift),
        tank(0.24, 0.16, 1),
        fluid.Drain((0.23, 0, 0.115), (1, 1, 1)),
    )
    least = min(
        world.step() or min(water.concentrations.min(), world.particles["solute"].min())
        for _ in range(round(seconds * 60))
    )
    wet, held, solid = (world.history(entity) for entity in (1, 2, 3))
    total = wet["solute"] + wet["solute_out"] + held["solute"] + solid["solute"]
    assert (
        held["solute"].max() > 1e-5
        and wet["solute_out"][-1] > 0
        and held["absorbed"][-1] < 0.9 * held["absorbed"].max()
    )
    return [
        Result(
            "worst change of the solute in water, cloth, solid and drain", np.abs(total / 0.01 - 1).max(), None, 1e-12
        ),
        Result("the most that a concentration was below zero", max(-least, 0), None, 0),
    ]


def behind_a_sheet(seconds=2):
    """A slack sheet parts a tank. The dyed side is the deeper, and sloshes."""
    dyed = fluid.Fluid.block((0, 0, 0), (0.12, 0.12, 0.16), 0.02)
    clean = fluid.Fluid.block((0.12, 0, 0), (0.24, 0.12, 0.12), 0.02)
    sheet = ec.Cloth.grid(7, 15, (0.118, 0.279), (0.12, 0.001, 0.28), u=(0, 1, 0))
    held = sheet, ec.Fabric(0.3, 300), ec.Pins("left", "right", "top", "bottom")
    world = wet_world((dyed, fluid.Solute(1e-3, 1)), (clean, fluid.Solute(1e-3)), held, tank(0.24, 0.12, 1))
    world.run(seconds=seconds)
    return [Result("greatest concentration beyond a whole sheet", clean.concentrations.max(), None, 0)]


def rigid_rotation(spin=3.0):
    """20,000 particles turn as one, with a ball in their middle."""
    water = fluid.Fluid.block((-0.14, -0.14, -0.125), (0.14, 0.14, 0.125), 0.01, carve=True, viscosity=0)
    water.velocities = np.cross((0, 0, spin), water.positions)
    ball = ec.SphereCollider((0, 0, 0), 0.03), ec.Motion(rotation=[(0, (0, 0, 0)), (1, (0, 0, spin))])
    world = wet_world(water, (*ball, fluid.Eddies(lifetime=1e9)), dt=0.004, **WEIGHTLESS)
    world.run(3)
    near = (np.abs(water.positions).max(axis=1) < 0.06) & (np.linalg.norm(water.positions, axis=1) > 0.04)
    return [
        Result(
            "vorticity that particles take from a rigid rotation (1/s)",
            world.stores["water"]["eddy"][near, 2].mean(),
            2 * spin,
            0.05,
        )
    ]


def tow_world(*more, spacing=0.0125):
    """20,000 particles. A box goes 0.5 m through them in a second, and stops."""
    water = fluid.Fluid.block((0, 0, 0), (0.8, 0.25, 0.2), spacing, carve=True)
    box = (
        ec.BoxCollider((0.1, 0.125, 0.1), (0.05, 0.07, 0.07)),
        ec.Motion([(0, (0.1, 0.125, 0.1)), (1, (0.6, 0.125, 0.1))]),
    )
    return wet_world(water, tank(0.8, 0.25, 0.5), (*box, *more)), water


def enstrophy(water, chosen):
    """The mean square of the curl, from a linear fit round each of the `chosen` particles."""
    from scipy.spatial import KDTree

    near = KDTree(water.positions).query(water.positions[chosen], 19)[1]
    spans, slips = (own[near] - own[near].mean(axis=1, keepdims=True) for own in (water.positions, water.velocities))
    slopes = np.linalg.pinv(spans) @ slips
    return np.square(slopes - slopes.transpose(0, 2, 1)).sum(axis=(1, 2)).mean() / 2


def towed_box(spacing=0.0125):
    wakes = []
    for more in ((), (fluid.Eddies(),)):
        world, water = tow_world(*more, spacing=spacing)
        world.run(seconds=0.9)
        wakes.append(enstrophy(water, (np.abs(water.positions - (0.36, 0.125, 0.1)) < (0.15, 0.07, 0.06)).all(axis=1)))
    world.run(seconds=2.1)
    energies = world.history(1)["kinetic_energy"][60:].reshape(4, -1).mean(axis=1)
    return [
        Result("the wake's enstrophy with no eddies, over that with them", wakes[0] / wakes[1], None, 0.5),
        Result(
            "once it stops: energy in a half second, over that in the last; worst of 3",
            (energies[1:] / energies[:-1]).max(),
            None,
            1,
        ),
    ]


def _over(colour, water, *more, distance=1.5):
    """Seen from straight above, over a square of this colour."""
    backing = ec.Cloth.grid(2, 2, (9, 9), (-4.5, -4.5, -0.5), v=(0, 1, 0)), ec.Style(colour)
    camera = ec.Camera((0, 0, distance), (0, 0, 0), fov=30, size=(320, 240), up=(0, 1, 0))
    world = wet_world(*([] if water is None else [(water, *more)]), backing)
    return linear(camera.render(world, light=(1, 0, 1)).color[110:130, 150:170] / 255).mean()


def slab():
    """8,000 particles of black water, 0.1 m thick."""

    def over(colour, clarity):
        water = fluid.Fluid.block((-0.2, -0.2, 0), (0.2, 0.2, 0.1), 0.0125)
        return _over(colour, water, ec.Style("black", clarity=clarity))

    white, black = _over("white", None), _over("black", None)
    shares = [(over("white", k) - over("black", k)) / (white - black) / (1 - 0.0204) for k in (0.2, 0.05)]
    return [
        Result("light through a slab, for k T = 0.5", shares[0], np.exp(-0.5), 0.05),
        Result("for k T = 2", shares[1], np.exp(-2), 0.05),
        Result("light that it reflects head-on", over("black", 1e-3), 0.02, 0.05),
    ]


def ball_normals():
    """Of the depth that the camera gives, over three spacings; within 50° of the view."""
    errors, world = [], wet_world(fluid.Fluid.sphere((0, 0, 0), 0.125, 0.01))
    for distance in (0.6, 1.2):
        camera = ec.Camera((0.3 * distance, -distance, 0.2 * distance), (0, 0, 0), fov=30, size=(320, 240))
        depth = camera.render(world).depth
        points = np.full((240, 320, 3), np.nan)
        points[np.isfinite(depth)] = camera.point_cloud(world)
        normals = np.cross(np.gradient(points, axis=0), np.gradient(points, axis=1))
        normals, exact = (own / np.linalg.norm(own, axis=2, keepdims=True) for own in (normals, points))
        seen = exact @ camera.position / np.linalg.norm(camera.position) > np.cos(np.radians(50))
        errors.append(np.degrees(np.arccos((normals * exact).sum(axis=2)[seen])).mean())
    return [
        Result("mean error of a ball's normals (degrees)", max(errors), None, 10),
        Result("its change at twice the distance (degrees)", abs(errors[0] - errors[1]), None, 2),
    ]


def foam(spacing=0.02):
    still = wet_world((fluid.Fluid.block((0, 0, 0), (0.2, 0.2, 0.2), spacing), fluid.Foam()), tank(0.2, 0.2, 1))
    still.run(seconds=1)
    river = fluid.Fluid.block((0, 0, 0), (0.2, 0.2, 0.1), spacing, velocities=(3, 0, 0))
    bed = ec.BoxCollider((0, 0.1, 0.5), (9, 0.2, 1), inside=True)
    (running := wet_world((river, fluid.Foam()), bed, fluid.Periodic((0, 0, 0), (0.2, 1, 1)))).run(seconds=0.5)
    dam = wet_world((fluid.Fluid.block((0, 0, 0), (0.2, 0.16, 0.4), spacing), fluid.Foam()), tank(0.6, 0.16, 1))
    dam.run(seconds=6)
    shares = dam.history(1)["foam"]
    assert shares.max() > 0.005
    return [
        Result("foam on still water", still.history(1)["foam"].max(), None, 0),
        Result("on a smooth river of 3 m/s", running.history(1)["foam"].max(), None, 0),
        Result("on a dam break after 6 s, over its most", shares[-1] / shares.max(), None, 0.01),
    ]
