"""Tests of how a fabric hangs under its own weight. Sizes are in m."""

import math
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw

from .. import checks
from ..checks import Floats
from ..components.cloth import Cloth
from ..components.fabric import Fabric
from ..components.fabric_fields import both
from ..components.labels import Name
from ..components.materials import Drag
from ..components.pins import Pins
from ..components.tearing import Tearing
from ..errors import AccuracyWarning, warn
from ..world import World
from . import specimens
from .result import Result

GRAVITY = 9.81  # m/s²
SLOPE = 41.5  # degrees
ROWS = 30
OVERHANGS = np.array([0.8, 1.2, 1.6, 1.9, 2.1, 2.4, 3.0])  # in units of (bend / weight) ** (1 / 3)
PEDESTAL, DISC = 0.09, 0.15  # radii
LOWERING = 40  # frames over which its weight comes on
WAVES = np.arange(2, 11)  # round the disc, in the load that starts its folds
UNEVEN = 0.5  # that load over its weight
_PIXELS = 1500


def cantilever(fabric: Fabric, tearing: Tearing | None = None, *, direction: str = "warp") -> Result:
    """The bending length: half the overhang at which a strip's tip has dropped by 41.5°, as in ASTM D1388."""
    way, fabric = specimens.way_of(direction), specimens.changed(fabric)
    if not (rigidity := both(fabric.bend)[way]):
        raise ValueError("a fabric with no bend hangs straight down, and has no bending length")
    overhangs, angles, worlds = OVERHANGS * (rigidity / (fabric.density * GRAVITY)) ** (1 / 3), [], []
    for overhang in overhangs:
        step = overhang / (ROWS - 0.5)  # two rows are clamped, and the edge is midway between them
        cloth = specimens.rectangle(way, 3, ROWS, 3 * step, ROWS * step)
        along, rate = cloth.positions[:, 1] + (ROWS - 1) * step / 2, math.sqrt(GRAVITY / overhang)
        # Stiffer yarns would cost cycles, and change the length by under 0.05%.
        stretch = min(specimens.yarn_modulus(fabric, way), 1000 * fabric.density * GRAVITY * overhang)
        strip = specimens.changed(fabric, stretch=stretch, shear=stretch / 10, poisson=None)
        worlds.append(world := World(dt=0.25 / rate, gravity=(0, 0, -GRAVITY), threads=1))
        world.create_entity(
            Name("specimen"), cloth, strip, Pins(along < step), Drag(3.5 * rate), *specimens.fresh(tearing)
        )
        _settle(world, cloth, 2e-4 * rate * overhang, 200, world.step)
        _, reach, height = cloth.positions[along > along.max() - step / 2].mean(axis=0)
        angles.append(math.degrees(math.atan2(-height, reach + (ROWS - 1) * step / 2)))
    value, labels = float(np.interp(SLOPE, angles, overhangs)) / 2, ("overhang (m)", "angle of the tip (degrees)")
    shown = worlds[int(np.abs(np.subtract(angles, SLOPE)).argmin())]
    return Result("bending length", value, "m", overhangs, np.array(angles), labels, shown, view=(12, -15))


def cusick_drape(fabric: Fabric, tearing: Tearing | None = None, *, spacing: float = 0.006, seeds: int = 3) -> Result:
    """The drape coefficient of a disc of 300 mm on a pedestal of 180 mm, as in ISO 9073-9.

    It is the share of the overhanging ring that its shadow covers. Folds fall differently each time, in the laboratory
    too, so it is the mean over so many `seeds`. The curve is the last one's outline.
    """
    fabric, shares = specimens.changed(fabric, grain=(0, 1, 0)), []
    for seed in range(checks.count("seeds", seeds)):
        cloth, held = specimens.annulus(PEDESTAL, DISC, spacing, seed)
        world, flat = World(gravity=(0, 0, 0), threads=1), cloth.positions.copy()
        world.create_entity(Name("specimen"), cloth, fabric, Pins(held), Drag(10), *specimens.fresh(tearing))
        _lower(world, cloth, fabric.density, spacing, seed)
        inner, whole = (
            _shadow(flat, faces).sum() for faces in (cloth.faces[held[cloth.faces].all(axis=1)], cloth.faces)
        )
        shares.append(100 * ((shadow := _shadow(cloth.positions, cloth.faces)).sum() - inner) / (whole - inner))
    y, x = (np.argwhere(shadow).T + 0.5 - _PIXELS / 2) * (2.2 * DISC / _PIXELS)
    outline = np.zeros(360)
    np.maximum.at(outline, np.degrees(np.arctan2(y, x)).round().astype(int) % 360, np.hypot(x, y))
    labels, spread = ("angle from the weft (degrees)", "radius of the shadow (m)"), None
    if len(shares) > 1:
        spread = float(np.std(shares, ddof=1))
    return Result(
        "drape coefficient", float(np.mean(shares)), "%", np.arange(360.0), outline, labels, world, spread, (30, -65)
    )


def _lower(world: World, cloth: Cloth, density: float, spacing: float, seed: int) -> None:
    """Let its weight come on slowly and unevenly, so that the seed chooses the folds, and not the mesh."""
    masses, (x, y, _) = density * cloth.run_state.shape.shares(), cloth.positions.T
    sizes = np.random.default_rng(seed).normal(size=(len(WAVES), 2)) @ (1, 1j) / math.sqrt(len(WAVES))
    uneven = UNEVEN * (np.exp(1j * np.outer(np.arctan2(y, x), WAVES)) @ sizes).real
    # Inertia does not change where it comes to rest, and light particles would need short cycles.
    cloth.masses = np.maximum(masses, 0.6 * density * spacing**2)

    def step() -> None:
        share = min((world.frame + 1) / LOWERING, 1)
        cloth.forces[:, 2] = -GRAVITY * masses * (share**2 + uneven * (1 - share))
        world.step()

    while world.frame < LOWERING:
        step()
    _settle(world, cloth, 1e-3, 360, step)
    cloth.masses, world.gravity = masses, (0, 0, -GRAVITY)


def _settle(world: World, cloth: Cloth, speed: float, most_frames: int, step: Callable[[], None]) -> None:
    """Until the RMS speed has been under `speed` for five frames."""
    quiet = 0
    while quiet < 5:
        if world.frame == most_frames:
            warn(f"the specimen was still moving after {world.time:.2g} s", AccuracyWarning)
            return
        step()
        quiet = (quiet + 1) * bool((cloth.velocities**2).sum(axis=1).mean() < speed**2)


def _shadow(points: Floats, faces: checks.Ints) -> checks.Bools:
    image = Image.new("1", (_PIXELS, _PIXELS))
    pen = ImageDraw.Draw(image)
    for corners in (points[faces, :2] * (_PIXELS / (2.2 * DISC)) + _PIXELS / 2).reshape(-1, 6).tolist():
        pen.polygon(corners, fill=1)
    return np.array(image)
