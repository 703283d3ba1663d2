"""The laboratory's tests, on fabrics whose results are specified or known."""

import time

import numpy as np

import ecs_cloth as ec
from ecs_cloth import lab

from .common import Result

# By preset, for the warp and the weft: the breaking force in N, of a 50 mm strip or in a grab test; the tearing force.
SPECIFIED = {
    "aircraft-cotton": ((700, 700), (22, 22)),
    "glider-cotton": ((440, 440), (13, 13)),
    "heavy-denim": ((801, 312), (51, 18)),
    "medium-denim": ((578, 244), (35, 15)),
    "light-denim": ((356, 178), (18, 13)),
}
DIRECTIONS = ("warp", "weft")


def materials(name):
    return ec.Fabric.preset(name), ec.Tearing.preset(name)


def strength(name, direction, **options):
    test, exact = lab.strip_tensile if "cotton" in name else lab.grab_tensile, SPECIFIED[name][0]
    found = test(*materials(name), direction=direction, **options)
    case = f"{found.quantity} (N), {test.__name__.replace('_', ' ')}, {name}'s {direction}"
    return [Result(case, found.value, exact[DIRECTIONS.index(direction)], 0.1)]


def tear(name, direction):
    found, exact = lab.trouser_tear(*materials(name), direction=direction), SPECIFIED[name][1]
    return [Result(f"tearing force (N), {name}'s {direction}", found.value, exact[DIRECTIONS.index(direction)], 0.25)]


def drape(name, spacings, seeds):
    """The coefficient at each spacing."""
    return {own: lab.cusick_drape(ec.Fabric.preset(name), spacing=own, seeds=seeds) for own in spacings}


def drape_moves(found, spacings, known_defect=False):
    each = ", ".join(f"{found[own].value:.1f} ± {found[own].spread:.1f}" for own in spacings)
    case = f"points between {each} at {', '.join(f'{1e3 * own:.3g}' for own in spacings)} mm"
    return [Result(case, np.ptp([found[own].value for own in spacings]), None, 3, known_defect)]


def recovered(seed=0):
    """A fit that starts from plain cotton, two to five times off in each parameter."""
    fabric = ec.Fabric(0.15, (9000, 2500), 60, 3e-5)
    tearing, random = ec.Tearing(0.1, toughness=4.0), np.random.default_rng(seed)

    def noisy(values):
        return values * (1 + 0.02 * random.normal(size=np.shape(values)))

    measurements = []
    for test, settings in [*((lab.strip_tensile, {"direction": own}) for own in DIRECTIONS), (lab.bias_extension, {})]:
        found = test(fabric, **settings)
        measurements.append(lab.Measurement(test.__name__, curve=(found.x, noisy(found.y)), **settings))
    for test in (lab.cantilever, lab.trouser_tear):
        measurements.append(lab.Measurement(test.__name__, noisy(test(fabric, tearing).value)))
    began = time.perf_counter()
    fit = lab.fit(measurements, ec.Fabric.preset("cotton"), ec.Tearing(0.1, toughness=1.5))
    minutes = (time.perf_counter() - began) / 60
    values = (*fit.fabric.stretch, fit.fabric.shear, fit.fabric.bend, fit.tearing.toughness)
    names = "warp (N/m)", "weft (N/m)", "shear (N/m)", "bend (N m)", "toughness (J/m)"
    return [
        *(Result(*own, 0.1) for own in zip(names, values, (9000, 2500, 60, 3e-5, 4.0), strict=True)),
        Result("minutes that it took", minutes, None, 10),
    ]
