"""The worked material, against the exact answers for a neo-Hookean sphere."""

import numpy as np

import ecs_cloth as ec
import systems.rubber  # noqa: F401
from components.rubber import Rubber

from .air import ball
from .common import Result, scene


def balloon_peak(subdivisions=3, radius=0.1, seconds=3.0):
    """Air is pumped in slowly. The pressure is `2 mu h (1/s - 1/s^7) / r` at a stretch `s`, so it peaks at 7^(1/6)."""
    rubber, cloth, volume = Rubber(), ball(radius, subdivisions), 4 / 3 * np.pi * radius**3
    gas = ec.Pressure(0, sealed=True, inflow=3.2 * volume / seconds)
    (world, _), rows = scene(cloth, rubber, gas, ec.Drag(20), gravity=(0, 0, 0)), []
    for _ in range(round(seconds / world.dt)):
        world.step()
        rows.append((gas.gauge, 1 + cloth.strains.mean()))
    (pressure, stretch), exact = max(rows), 7 ** (1 / 6)
    peak = 2 * rubber.shear_modulus * rubber.thickness / radius * (1 / exact - 1 / exact**7)
    return [
        Result("peak pressure of a rubber balloon (Pa)", pressure, peak, 0.03),
        Result("its stretch at the peak", stretch, exact, 0.03),
    ]
