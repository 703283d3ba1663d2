"""Tests in a tensile machine. Sizes are in m.

A real pull takes many seconds. Here it takes one, without gravity, and the specimen is given the density at which
waves still cross it many times meanwhile. So inertia adds little, and the cost does not depend on the real density.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..checks import Bools, Floats
from ..components.attach import Attach
from ..components.cloth import Cloth
from ..components.colliders import SphereCollider
from ..components.curve import Curve
from ..components.fabric import Fabric
from ..components.fabric_fields import both
from ..components.labels import Name
from ..components.materials import Drag
from ..components.motion import Motion
from ..components.pins import Pins
from ..components.tearing import Tearing
from ..errors import AccuracyWarning, warn
from ..geometry.tensile_data import specimen_size
from ..world import World
from . import specimens
from .result import Result

FRAMES = 250
TIMES = np.linspace(0, 1, FRAMES + 1)  # s
SHARES = 1.1 * TIMES**2 / (TIMES + 0.1)  # of the travel; it starts gently
CROSSINGS = 60  # of the specimen by its slowest wave, in the second
DAMPING = 0.1
BROKEN = 0.5  # of the greatest force
_EXTENSION = "extension (m)", "force (N)"


def strip_tensile(
    fabric: Fabric,
    tearing: Tearing | None = None,
    *,
    direction: str = "warp",
    width: float = 0.05,
    length: float = 0.2,
    extension: float | None = None,
    spacing: float = 0.005,
) -> Result:
    """The breaking force of a strip that is clamped across its whole width, as in ISO 13934-1.

    With no `tearing` it is the force at `extension`, which is then a tenth of the length unless it is given.
    """
    way, (width, length) = specimens.way_of(direction), _sizes(width=width, length=length)
    cloth = specimens.rectangle(
        way, specimens.cells_in(width, spacing), specimens.cells_in(length, spacing), width, length
    )
    fabric, tearings = specimens.changed(fabric), specimens.fresh(tearing)
    usual = length * (1.4 * specimens.threshold_of(tearings[0], way) if tearings else 0.1)
    jaws = np.abs(cloth.positions[:, 1]) > length / 2 - 1e-9
    return _pull(cloth, fabric, tearings, jaws, specimens.yarn_modulus(fabric, way), length, extension, usual)


def grab_tensile(
    fabric: Fabric,
    tearing: Tearing | None = None,
    *,
    direction: str = "warp",
    extension: float | None = None,
    spacing: float = 0.0025,
) -> Result:
    """The same for a specimen 100 mm wide, in jaws 25 mm square and 75 mm apart, as in ASTM D5034."""
    way, cells = specimens.way_of(direction), specimens.cells_in(0.025, spacing)
    cells += cells % 2  # so that the jaws hold just their width of yarns, about the middle
    cloth = specimens.rectangle(way, 4 * cells - 1, 6 * cells, 0.1 - 0.025 / cells, 0.15)
    fabric, tearings = specimens.changed(fabric), specimens.fresh(tearing)
    usual = 0.075 * (2 * specimens.threshold_of(tearings[0], way) if tearings else 0.1)
    jaws = np.abs(np.abs(cloth.positions[:, :2]) - (0, 0.05)).max(axis=1) < 0.0125 + 1e-9
    return _pull(cloth, fabric, tearings, jaws, specimens.yarn_modulus(fabric, way), 0.15, extension, usual)


def bias_extension(
    fabric: Fabric,
    tearing: Tearing | None = None,
    *,
    width: float = 0.05,
    length: float = 0.15,
    extension: float | None = None,
    spacing: float = 0.00625,
) -> Result:
    """The force on a strip that is cut at 45° to its yarns, at `extension`: by default a fifth of its length."""
    width, length = _sizes(width=width, length=length)
    cloth = specimens.on_the_bias(
        specimens.cells_in(width, spacing), specimens.cells_in(length, spacing), width, length
    )
    fabric, jaws = specimens.changed(fabric, grain=(1, 1, 0)), np.abs(cloth.positions[:, 1]) > length / 2 - 1e-9
    yarns = min(specimens.yarn_modulus(fabric, way) for way in range(2))
    modulus = float(np.clip(4 * specimens.soft_modulus(fabric.shear), 0.01 * yarns, yarns))
    return _pull(cloth, fabric, specimens.fresh(tearing), jaws, modulus, length, extension, length / 5, breaks=False)


def ball_burst(fabric: Fabric, tearing: Tearing, *, spacing: float = 0.0015) -> Result:
    """The force at which a polished ball of 25.4 mm bursts a specimen in a ring of 44.45 mm, as in ASTM D3787."""
    ring, radius, fabric = 0.04445, 0.0127, specimens.changed(fabric)
    cells, tearings = specimens.cells_in(1.08 * ring, spacing, least=12), specimens.fresh(tearing, "ball_burst")
    cloth, strain = specimens.rectangle(0, cells, cells, 1.08 * ring, 1.08 * ring), np.max(tearings[0].threshold)
    travel = ring * (math.sqrt(strain / 2) + strain / 2) + radius / 2
    modulus = min(specimens.yarn_modulus(fabric, way) for way in range(2))
    world = _machine(cloth, fabric, modulus / (CROSSINGS * ring) ** 2, *tearings)
    world.add_component(1, Pins(np.linalg.norm(cloth.positions, axis=1) > ring / 2))
    below = np.array([0, 0, -radius - fabric.thickness / 2])
    path = Motion(list(zip(TIMES, below + np.outer(SHARES, (0, 0, travel)), strict=True)))
    world.create_entity(Name("ball"), ball := SphereCollider(below, radius, friction=0.05), path)
    x, y, broke = _run_to_break(world, travel, lambda: -ball.force[2])
    labels = "travel of the ball (m)", "force (N)"
    return Result(_named(broke, "bursting force", True), float(y.max()), "N", x, y, labels, world, view=(25, -65))


def trouser_tear(fabric: Fabric, tearing: Tearing, *, direction: str = "warp", spacing: float | None = None) -> Result:
    """The mean force that keeps a tear running up a slit strip, as in ASTM D2261. It breaks the yarns of `direction`.

    The others cannot break, as a laboratory discards a specimen whose tear turns aside. The strip is 25 spacings
    wide. By default the spacing is that at which one edge bears half the force, so that several share it.
    """
    way, fabric, (tearing,) = specimens.way_of(direction), specimens.changed(fabric), specimens.fresh(tearing, "a tear")
    if tearing.toughness is None:
        raise ValueError("a trouser tear needs a Tearing with a toughness; without one its force depends on the mesh")
    toughness, threshold, yarn = (
        both(tearing.toughness)[way],
        specimens.threshold_of(tearing, way),
        both(fabric.stretch)[way],
    )
    strength = float(yarn(threshold)) if isinstance(yarn, Curve) else yarn * threshold
    spacing = min(toughness / (4 * strength), 0.003) if spacing is None else _sizes(spacing=spacing)[0]
    width, length, leg, travel = spacing * np.array([25, 66, 24.5, 26])  # the slit runs between two rows of particles
    cloth = specimens.rectangle(1 - way, 25, 66, width, length)
    tearing.threshold = np.where(np.arange(2) == way, threshold, np.inf)
    # A leg's tension sets the speed of waves across it.
    world = _machine(cloth, fabric, toughness / width / (0.75 * CROSSINGS * travel) ** 2, Drag(4), tearing)
    cloth.cut((0, -length, 0), (0, leg - length / 2, 0))

    turns, (x, y, _) = np.linspace(0, np.pi / 2, 31), cloth.positions.T
    swing = 0.9 * leg * np.c_[0 * turns, 1 - np.cos(turns), np.sin(turns)]
    times, places = np.append(turns * 0.6 / np.pi, 1.3), np.vstack([swing, swing[-1] + (0, 0, travel)])
    jaws = [Attach(1, (y < 1e-9 - length / 2) & (side * x > 0)) for side in (1, -1)]
    for side, name, jaw in zip((1, -1), ("upper jaw", "lower jaw"), jaws, strict=True):
        world.create_entity(Name(name), jaw, Motion(list(zip(times, places * (1, 1, side), strict=True))))
    world.run(seconds=0.3)
    start = world.frame
    world.run(FRAMES)
    forces = (world.history("lower jaw")["force_z"] - world.history("upper jaw")["force_z"])[start:] / 2
    torn = world.history(1)["tear_length"][start:]
    steady = (torn > torn[0] + 5 * spacing) & (np.arange(FRAMES) > FRAMES // 4)
    if not steady.any():
        raise ValueError("the tear did not run: the legs stretch too far under the force that this toughness needs")
    extension = travel * (TIMES[1:] + TIMES[:-1])
    return Result(
        "tearing force", float(forces[steady].mean()), "N", extension, forces, _EXTENSION, world, view=(20, -50)
    )


def _sizes(**sizes: float) -> list[float]:
    return [specimen_size(name, size) for name, size in sizes.items()]


def _machine(cloth: Cloth, fabric: Fabric, density: float, *others: Any) -> World:
    """A world whose first entity is the specimen."""
    world = World(dt=1 / FRAMES, gravity=(0, 0, 0), threads=1)
    fabric.density, fabric.damping = density, DAMPING
    world.create_entity(Name("specimen"), cloth, fabric, *others)
    return world


def _pull(
    cloth: Cloth,
    fabric: Fabric,
    tearings: list[Tearing],
    jaws: Bools,
    modulus: float,
    length: float,
    extension: float | None,
    usual: float,
    breaks: bool = True,
) -> Result:
    travel = usual if extension is None else _sizes(extension=extension)[0]
    world, above = _machine(cloth, fabric, modulus / (CROSSINGS * length) ** 2, *tearings), cloth.positions[:, 1] > 0
    fixed, moving = Attach(1, jaws & ~above), Attach(1, jaws & above)
    world.create_entity(Name("fixed jaw"), fixed)
    path = Motion(list(zip(TIMES, np.outer(SHARES, (0, travel, 0)), strict=True)))
    world.create_entity(Name("moving jaw"), moving, path)
    x, y, broke = _run_to_break(world, travel, lambda: (fixed.force[1] - moving.force[1]) / 2)
    if not (broke or cloth.damage.any()):  # the last force is the mean over a frame, and so short of the end's
        x, y = np.append(x, travel), np.append(y, 1.5 * y[-1] - 0.5 * y[-2])
    quantity = _named(broke, "breaking force", breaks and bool(tearings) and extension is None)
    return Result(quantity, float(y.max()), "N", x, y, _EXTENSION, world)


def _run_to_break(world: World, travel: float, force: Callable[[], float]) -> tuple[Floats, Floats, bool]:
    """The curve, and whether it broke. The world is left as it was at the greatest force."""
    forces, peak, cloth = [0.0], None, world.component_for_entity(1, Cloth)
    can_tear, broke = world.try_component(1, Tearing) is not None, False
    while world.frame < FRAMES and not broke:
        world.step()
        forces.append(force())
        peak = world.snapshot() if can_tear and forces[-1] == max(forces) else peak
        broke = not cloth.live.all() and forces[-1] < BROKEN * max(forces)
    broke = broke or (bool(cloth.damage.any()) and forces[-1] < max(forces))
    if peak is not None and broke:
        world.restore(peak)
    middles = np.append(0.0, travel * (SHARES[1:] + SHARES[:-1]) / 2)  # as each force is the mean over a frame
    return middles[: len(forces)], np.array(forces), broke


def _named(broke: bool, quantity: str, was_to_break: bool) -> str:
    if was_to_break and not broke:
        warn("the specimen did not break within the machine's travel; the force is that at its end", AccuracyWarning)
    return quantity if broke else "force at the end"
