"""Fine, stiff and violently handled cloth gains no energy from the solver."""

import numpy as np
import pytest

import ecs_cloth as ec
from validation.common import G, irregular_cloth, rope, scene


@pytest.mark.parametrize("damping", [0, 0.1])
@pytest.mark.parametrize(
    ("preset", "changes", "size"),
    [
        ("cotton", {}, 0.15),
        ("cotton", {}, 0.05),
        ("cotton", {"bend": 0.01}, 1.0),
        ("cotton", {"stretch": (10_000, 100), "bend": 1e-3, "shear": 0}, 0.3),
        ("silk", {}, 0.08),
        ("leather", {}, 0.2),
        ("latex", {}, 0.05),
    ],
)
def test_a_finely_woven_sheet_hangs_still(preset, changes, size, damping):
    cloth, fabric = ec.Cloth.grid(24, 24, size=(size, size)), ec.Fabric.preset(preset, damping=damping, **changes)
    world, _ = scene(cloth, fabric, ec.Pins("top"))
    cloth.velocities[24:] = np.random.default_rng(0).normal(0, 1e-6, (23 * 24, 3))
    world.run(seconds=1)
    warp = np.ravel(fabric.stretch)[0]
    assert world.history()["peak_strain"].max() < 2.1 * fabric.density * G * size / warp  # a sudden load doubles it


@pytest.mark.parametrize("strain", [0.03, 0.1, 0.5])
@pytest.mark.parametrize("mesh", [False, True])
def test_ripples_on_a_taut_sheet_do_not_grow(strain, mesh):
    cloth = irregular_cloth(16, 16, 0.15, 0.15) if mesh else ec.Cloth.grid(16, 16, size=(0.15, 0.15))
    rim = np.unique([index for side in ("top", "bottom", "left", "right") for index in cloth.select(side)])
    cloth.positions *= 1 + strain
    cloth.velocities[:, 1] = np.random.default_rng(0).normal(0, 0.01, 256)
    cloth.velocities[rim] = 0
    world, _ = scene(cloth, ec.Fabric(damping=0), ec.Pins(rim), gravity=(0, 0, 0))
    start = 0.5 * cloth.masses @ cloth.velocities[:, 1] ** 2
    world.run(seconds=2)
    assert 0.5 * cloth.masses @ cloth.velocities[:, 1] ** 2 < start


SHAPES = {
    "grid": lambda: (ec.Cloth.grid(12, 12), ec.Fabric()),
    "mesh": lambda: (irregular_cloth(10, 10, 1, 1), ec.Fabric()),
    "rope": lambda: (rope(np.linspace(0, 1, 100)[:, None] * [1, 0, 0]), ec.Fabric(density=0.1, stretch=1000)),
}
SHOCKS = {
    "shrunk": lambda cloth: cloth.rest_lengths.__imul__(0.5),
    "crushed": lambda cloth: cloth.positions.__imul__(0.2),
    "drawn in": lambda cloth: cloth.rest_lengths.__setitem__(50, 0),
    "struck": lambda cloth: cloth.velocities.__iadd__(np.random.default_rng(0).normal(0, 100, cloth.velocities.shape)),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("shock", SHOCKS)
def test_the_energy_of_a_shock_dies_away(shape, shock):
    cloth, fabric = SHAPES[shape]()
    world, _ = scene(cloth, fabric, gravity=(0, 0, 0))
    SHOCKS[shock](cloth)
    world.run(90)
    energy = world.history()["kinetic_energy"] + world.history()["elastic_energy"]
    assert energy.max() < 1.25 * energy[0]  # the dashpots may hold a fifth as much again
    assert energy[-1] < energy[0]


def test_a_strong_curvature_gets_the_substeps_that_it_needs():
    world, _ = scene(ec.Cloth.grid(10, 10, v=(0, 1, 0)), ec.Curvature(1e5), ec.Pins("top_corners"))
    world.run(60)
    assert world.history()["peak_strain"].max() < 0.2
