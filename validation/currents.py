"""Water that flows: eddies, wakes, buoyancy, bags and drops."""

import numpy as np

import ecs_cloth as ec
from ecs_cloth import fluid

from .common import G, Result
from .water import mean_over, tank, wet_world

# Ghia, Ghia and Shin 1982 (doi:10.1016/0021-9991(82)90058-4), tables I and II, at Re 100: u at heights y on the upright
# centre line, and v at places x on the level one.
GHIA_Y = (
    0.0547,
    0.0625,
    0.0703,
    0.1016,
    0.1719,
    0.2813,
    0.4531,
    0.5,
    0.6172,
    0.7344,
    0.8516,
    0.9531,
    0.9609,
    0.9688,
    0.9766,
)
GHIA_U = (
    -0.03717,
    -0.04192,
    -0.04775,
    -0.06434,
    -0.1015,
    -0.15662,
    -0.2109,
    -0.20581,
    -0.13641,
    0.00332,
    0.23151,
    0.68717,
    0.73722,
    0.78871,
    0.84123,
)
GHIA_X = (
    0.0625,
    0.0703,
    0.0781,
    0.0938,
    0.1563,
    0.2266,
    0.2344,
    0.5,
    0.8047,
    0.8594,
    0.9063,
    0.9453,
    0.9531,
    0.9609,
    0.9688,
)
GHIA_V = (
    0.09233,
    0.10091,
    0.1089,
    0.12317,
    0.16077,
    0.17507,
    0.17527,
    0.05454,
    -0.24533,
    -0.22445,
    -0.16914,
    -0.10313,
    -0.08864,
    -0.07391,
    -0.05906,
)
# Sohankar, Norberg and Davidson 1998 (Int. J. Numer. Meth. Fluids 26, 39), as others quote it: Re 100, 5% blockage.
STROUHAL, SQUARE_DRAG = 0.146, 1.47
WEIGHTLESS = {"gravity": (0, 0, 0)}


def solver(name):
    return fluid.PressureSolver(name)


def vortices(across, layers, method="projection", viscosity=0.01):
    """Taylor and Green's, in a unit square at Re 100. With one layer it is flat."""
    corner = (1, 1, layers / across)
    water = fluid.Fluid.block((0, 0, 0), corner, 1 / across, viscosity=viscosity)
    x, y, _ = 2 * np.pi * water.positions.T
    water.velocities = np.c_[-np.cos(x) * np.sin(y), np.sin(x) * np.cos(y), 0 * x]
    sides = (
        [fluid.Periodic((0, 0, 0), corner, "xyz")]
        if layers > 1
        else [fluid.Periodic((0, 0, 0), corner, "xy"), fluid.Flat("z")]
    )
    return wet_world(water, *sides, solver(method), dt=0.05, **WEIGHTLESS), water


def taylor_green(across=32, layers=6, method="projection", allowed=0.1, times=(0.1, 0.2, 0.5, 1, 2)):
    (world, water), results = vortices(across, layers, method), []
    first, size = (water.velocities**2).sum(), f"{across} x {across}" + f" x {layers}" * (layers > 1)
    for time in times:
        world.run(seconds=time - world.time)
        left, exact = (water.velocities**2).sum() / first, np.exp(-16 * np.pi**2 * time / 100)
        results.append(Result(f"{method}, {size}: share of the energy at t = {time}", left, exact, allowed))
    return results


def open_vortices(seconds=0.6):
    """The same under a free surface, 12 spacings deep. The crust keeps them less well."""
    side, speed = 0.48, 0.4
    water = fluid.Fluid.block((0, 0, 0), (side, side, 0.24), 0.02, viscosity=speed * side / 100)
    x, y, _ = 2 * np.pi * water.positions.T / side
    water.velocities = speed * np.c_[-np.cos(x) * np.sin(y), np.sin(x) * np.cos(y), 0 * x]
    world = wet_world(water, fluid.Periodic((0, 0, 0), (side, side, 1), "xy"), ec.PlaneCollider())
    first = (water.velocities**2).sum()
    world.run(seconds=seconds)
    left, exact = (water.velocities**2).sum() / first, np.exp(-16 * np.pi**2 * seconds * speed / side / 100)
    return [
        Result("projection, under a free surface: share of the energy at t = 0.5", left, exact, 0.1, known_defect=True)
    ]


def sample(water, points):
    """The velocities at points in a flat world's plane, by a linear fit to the particles round each."""
    out = []
    for point in points:
        arms = (water.positions[:, :2] - point) / water.spacing
        near = (arms**2).sum(axis=1) < 4
        weights = np.exp(-(arms[near] ** 2).sum(axis=1))[:, None]
        out.append(np.linalg.lstsq(np.c_[weights, arms[near] * weights], water.velocities[near] * weights)[0][0])
    return np.array(out)


def cavity_world(across=50, method="projection"):
    """The lid slides at 1 m/s over a unit square."""
    water = fluid.Fluid.block((0, 0, 0), (1, 1, 1 / across), 1 / across, viscosity=0.01)
    sides = ((0, 0, 1, 0), (1, 0, -1, 0), (0, 0, 0, 1))
    walls = [(ec.PlaneCollider((x, y, 0), (a, b, 0)), fluid.Wall(slip=0)) for x, y, a, b in sides]
    lid = (ec.PlaneCollider((0, 1, 0), (0, -1, 0)), fluid.Wall(slip=0), ec.Motion([(0, (0, 1, 0)), (99, (99, 1, 0))]))
    return wet_world(water, *walls, lid, fluid.Flat("z"), solver(method), dt=0.1, **WEIGHTLESS), water


def cavity(across=50, method="projection", seconds=12):
    world, water = cavity_world(across, method)
    world.run(seconds=seconds)
    points = [(0.5, y) for y in GHIA_Y] + [(x, 0.5) for x in GHIA_X]
    found = mean_over(world, 10, lambda: sample(water, points))
    error = np.abs(np.r_[found[:15, 0] - GHIA_U, found[15:, 1] - GHIA_V]).max()
    return [Result(f"{method}: worst of 30 velocities less Ghia's, over the lid's", error, None, 0.03)]


def square_world(across=10, method="projection", length=25, width=20, upstream=10):
    """A unit square in a stream of 1 m/s, at Re 100. A swirl behind it starts the shedding early."""
    spacing = 1 / across
    water = fluid.Fluid.block(
        (0, 0, 0), (length + 0.3, width, spacing), spacing, velocities=(1, 0, 0), viscosity=0.01, carve=True
    )
    behind = water.positions[:, :2] - (upstream + 2, width / 2)
    water.velocities[:, 1] += 0.5 * np.exp(-(behind**2).sum(axis=1))
    square = (ec.Name("square"), ec.BoxCollider((upstream + 0.5, width / 2, 0), (1, 1, 1)), fluid.Wall(slip=0))
    banks = [ec.PlaneCollider((0, y, 0), (0, way, 0)) for y, way in ((0, 1), (width, -1))]
    ends = fluid.Inflow((0, 0, 0), (0, width, spacing), (1, 0, 0)), fluid.Outflow((length, 0, 0), (1, 0, 0))
    gauge = fluid.ForceGauge(across=(0, 1, 0))
    return wet_world(
        water, (*square, gauge), *banks, *ends, fluid.Flat("z"), solver(method), dt=0.2, **WEIGHTLESS
    ), water


def rising_times(times, values):
    """When they rise through their mean."""
    centred = values - values.mean()
    k = np.flatnonzero((centred[:-1] < 0) & (centred[1:] >= 0))
    return times[k] - centred[k] * (times[k + 1] - times[k]) / (centred[k + 1] - centred[k])


def square_cylinder(across=10, method="projection", seconds=70, **size):
    world, water = square_world(across, method, **size)
    world.get_system(fluid.SolvePressure).most_sweeps = 1000  # a rare step, at a corner, needs more than the usual 200
    world.run(seconds=seconds)
    history = world.history("square")
    late = history["time"] > seconds - 35
    lift = np.convolve(history["lift"], np.hanning(25), "same")[late]  # over 5 s, as single frames are noisy
    rises = rising_times(history["time"][late], lift)
    whole = (history["time"] > rises[0]) & (history["time"] < rises[-1])
    drag = history["drag"][whole].mean() / (500 * water.spacing)
    return [
        Result(f"{method}: Strouhal number", 1 / np.diff(rises).mean(), STROUHAL, 0.1),
        Result(f"{method}: mean drag coefficient", drag, SQUARE_DRAG, 0.1, known_defect=True),
    ]


def column(method, seconds=2):
    """8 x 8 x 60. Returns the worst ratio of pressure to rho g h, and the sweeps of a step."""
    water = fluid.Fluid.block((0, 0, 0), (0.16, 0.16, 1.2), 0.02)
    world = wet_world(water, tank(0.16, 0.16, 2), solver(method))
    world.run(seconds=seconds)
    pressures, below = mean_over(world, 30, lambda: water.pressures.copy()), 1.2 - water.positions[:, 2]
    bands = [(below > low) & (below < low + 0.24) for low in (0.2, 0.44, 0.68, 0.92)]
    ratios, history = [pressures[b].mean() / (1000 * G * below[b].mean()) for b in bands], world.history(1)
    return max(ratios, key=lambda r: abs(r - 1)), history["sweeps"].sum() / history["steps"].sum()


def deep_column(method="hybrid"):
    (ratio, sweeps), (_, before) = column(method), column("dfsph")
    return [
        Result(f"{method}: pressure over rho g h, in the worst of four bands", ratio, 1, 0.03),
        Result(f"{method}: sweeps in a step, over DFSPH's", sweeps / before, None, 1),
    ]


def sealed_box(method="hybrid", seconds=5):
    """12 x 12 x 12, with no free surface. A solve that does not converge would warn."""
    water = fluid.Fluid.block((0, 0, 0), (0.24,) * 3, 0.02)
    world = wet_world(water, tank(0.24, 0.24, 0.24), solver(method))
    peak = max(world.step() or np.abs(water.pressures).max() for _ in range(round(seconds / world.dt)))
    return [Result(f"{method}: highest pressure in {seconds} s, over rho g h", peak / (1000 * G * 0.24), None, 3)]


class Predictive(fluid.Scheme):
    """PCISPH (Solenthaler and Pajarola 2009), as a user would write it."""

    name = "pcisph"

    def solve(self, world, step, limits):
        # The sum of the squares of a full lattice's gradients, in 1/spacings².
        squares = sum(n * (0.75 * (2 - q) ** 2 / np.pi) ** 2 for n, q in ((6, 1), (12, 2**0.5), (8, 3**0.5)))
        gain = 1000 * world.get_component(fluid.Fluid)[0][1].spacing ** 2 / (2 * step.dt**2 * squares)
        step.accelerate()
        pressures = step.pressures / 2  # as the built-in solvers start
        for sweep in range(1, limits.most_sweeps + 1):
            errors = step.trial_fills(pressures) - 1
            if (residual := np.maximum(errors, 0).mean()) <= limits.tolerance and sweep >= 3:
                break
            pressures = np.maximum(pressures + gain * errors, 0)
        step.apply_pressures(pressures)
        step.pressures[:] = pressures
        return fluid.Convergence(sweep, residual, residual <= limits.tolerance)


def dam_sweeps(method, seconds=0.5):
    water = fluid.Fluid.block((0, 0, 0), (0.25, 0.25, 1), 0.025)
    world = wet_world(water, tank(1.25, 0.25, 1.5), solver(method))
    world.get_system(fluid.SolvePressure).tolerance = 0.001
    world.run(seconds=seconds)
    history = world.history(1)
    return history["sweeps"].sum() / history["steps"].sum()


def local_iterations():
    ratio = dam_sweeps("local") / dam_sweeps("pcisph")
    return [Result("local: sweeps to 0.1% in a dam break of 4,000, over PCISPH's", ratio, None, 1)]


def drowned(body, *more):
    water = fluid.Fluid.block((-0.14, -0.14, 0), (0.14, 0.14, 0.36), 0.02, carve=True)
    return wet_world(water, ec.BoxCollider((0, 0, 0.3), (0.28, 0.28, 0.6), inside=True), (body, *more)), water


def buoyancy(shapes=("ball", "box", "capsule")):
    bodies = {
        "ball": (ec.SphereCollider((0, 0, 0.16), 0.06), 4 / 3 * np.pi * 0.06**3),
        "box": (ec.BoxCollider((0, 0, 0.16), (0.12, 0.12, 0.12)), 0.12**3),
        "capsule": (ec.CapsuleCollider((-0.03, 0, 0.13), (0.03, 0, 0.13), 0.06), np.pi * 0.06**2 * (0.06 + 0.08)),
    }
    results = []
    for name in shapes:
        world, _ = drowned(bodies[name][0], ec.Name("body"), fluid.ForceGauge())
        world.run(seconds=1.5)
        lift = world.history("body")["lift"][-30:].mean()
        results.append(Result(f"buoyancy of a held {name} (N)", lift, 1000 * G * bodies[name][1], 0.05))
    return results


def free_ball(density, seconds):
    """Of radius 6 cm. Returns the height of its centre, and the water's level."""
    volume = 4 / 3 * np.pi * 0.06**3
    world, water = drowned(ball := ec.SphereCollider((0, 0, 0.16), 0.06), ec.RigidBody(density * volume))
    world.run(seconds=seconds)
    return mean_over(world, 30, lambda: ball.center[2]), (len(water.positions) * 0.02**3 + volume) / 0.28**2


def rising_ball(seconds=2.5):
    height, level = free_ball(900, seconds)
    return [
        Result("depth of the top of a ball of density 900, in spacings", max(level - height - 0.06, 0) / 0.02, None, 0)
    ]


def sinking_ball(seconds=2.5):
    return [Result("height of the centre of a ball of density 1,100 (m)", free_ball(1100, seconds)[0], 0.06, 0.02)]


def cube_skin(side, cells):
    """A closed cube about the origin."""
    grid = np.indices((cells + 1,) * 3).reshape(3, -1).T
    number, faces = np.arange(len(grid)).reshape((cells + 1,) * 3), []
    for axis in range(3):
        for end in (0, -1):
            face = np.take(number, end, axis).T if (end == 0) != (axis == 1) else np.take(number, end, axis)
            a, b, c, d = (part.ravel() for part in (face[:-1, :-1], face[1:, :-1], face[1:, 1:], face[:-1, 1:]))
            faces += [np.c_[a, b, c], np.c_[a, c, d]]
    used, faces = np.unique(np.concatenate(faces), return_inverse=True)
    return (grid[used] / cells - 0.5) * side, faces.reshape(-1, 3)


def volume_of(cloth):
    a, b, c = cloth.positions[cloth.faces].transpose(1, 0, 2)
    return abs((a * np.cross(b, c)).sum()) / 6


def bag(shrunk=0.85, stretch=300, seconds=2):
    """A cube of water, 7 spacings wide, lies on the floor in a skin that was made smaller, and squeezes it."""
    vertices, faces = cube_skin(0.14, 7)
    skin = ec.Cloth.from_mesh(vertices * shrunk, faces)
    water = fluid.Fluid.block((-0.07, -0.07, 0.002), (0.07, 0.07, 0.142), 0.02)
    world = wet_world(water, (skin, ec.Fabric(0.2, stretch)), ec.PlaneCollider())
    skin.place(vertices + np.array([0, 0, 0.072]))
    world.run(seconds=seconds)
    litres = 1e3 * mean_over(world, 20, lambda: volume_of(skin))
    return [
        Result(
            f"volume of a bag 7 spacings wide, of {stretch} N/m, made {shrunk:.0%} of that (l)", litres, 1.4**3, 0.03
        )
    ]


TENSION, DROP = 0.0728, 0.002  # N/m, m


def drop(stretch, seconds):
    """Of 4,200 particles. It starts round, with the motion of its lowest mode."""
    water = fluid.Fluid.sphere((0, 0, 0), DROP, DROP / 10, surface_tension=TENSION, viscosity=5e-6)
    water.velocities = water.positions * (-0.5, -0.5, 1) * stretch
    world, shapes = wet_world(water, dt=5e-4, **WEIGHTLESS), []
    while world.time < seconds:
        world.step()
        squares, inner = (
            water.positions.var(axis=0),
            np.linalg.norm(water.positions - water.positions.mean(axis=0), axis=1) < 0.6 * DROP,
        )
        shapes.append((world.time, 2 * squares[2] - squares[0] - squares[1], water.pressures[inner].mean()))
    return np.transpose(shapes), (3 * len(water.positions) / (4 * np.pi)) ** (1 / 3) * water.spacing


def tension(seconds=0.055):
    (times, shapes, pressures), radius = drop(40, seconds)
    falls = times[1:][(shapes[:-1] > 0) & (shapes[1:] <= 0)]
    rises = times[1:][(shapes[:-1] < 0) & (shapes[1:] >= 0)]
    period = 2 * np.diff(np.sort(np.r_[falls, rises])).mean()
    return [
        Result("pressure in a drop of radius 2 mm (Pa)", pressures[times > 0.01].mean(), 2 * TENSION / radius, 0.1),
        Result("its period (ms)", 1e3 * period, 2e3 * np.pi * np.sqrt(1000 * radius**3 / (8 * TENSION)), 0.1),
    ]


def panel(seconds=0.6, pinned=("top", "bottom")):
    """A cloth is held across a current that goes round and round, and slows it."""
    corner = (0.48, 0.32, 0.32)
    water = fluid.Fluid.block((0, 0, 0), corner, 0.02, velocities=(0.5, 0, 0))
    cloth, pins = ec.Cloth.grid(9, 9, (0.16, 0.16), (0.2, 0.08, 0.24), u=(0, 1, 0)), ec.Pins(*pinned)
    held = (ec.Name("panel"), cloth, ec.Fabric(0.2, 2000), pins, fluid.ForceGauge())
    world, carried = wet_world(water, held, fluid.Periodic((0, 0, 0), corner, "xyz"), **WEIGHTLESS), 0.0
    while world.time < seconds:
        world.step()
        carried += pins.force[0] * world.dt
    lost = water.particle_mass * (0.5 - water.velocities[:, 0]).sum()
    assert lost > 0.1 * 0.5 * water.particle_mass * len(water.positions)
    return [
        Result("impulse on a panel's pins, against what the water lost (N s)", carried, lost, 0.05),
        Result("that of its recorded drag (N s)", world.history("panel")["drag"].sum() * world.dt, lost, 0.05),
    ]
