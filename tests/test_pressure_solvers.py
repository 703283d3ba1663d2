"""Each pressure solver, how one is chosen, and what a user's own is given."""

import numpy as np
import pytest

import ecs_cloth as ec
from ecs_cloth import fluid
from ecs_cloth.fluid import Fluid
from validation import currents as cases
from validation.water import G, mean_over, tank, tarpaulin, under, wet_world

from .helpers import check, system

METHODS = ["projection", "dfsph", "hybrid", "local", "corrected", "pcisph"]


def still(method, depth=0.16):
    water = Fluid.block((0, 0, 0), (0.12, 0.12, depth), 0.02)
    return wet_world(water, room := tank(0.12, 0.12, 1), fluid.PressureSolver(method)), water, room


@pytest.mark.parametrize("method", METHODS[:-1])
def test_each_holds_the_level_and_gives_the_tank_the_weight(method):
    world, water, room = still(method)
    world.run(45)
    assert -mean_over(world, 30, lambda: room.force[2]) == pytest.approx(1000 * G * 0.12**2 * 0.16, rel=0.02)
    assert 2 * water.positions[:, 2].mean() == pytest.approx(0.16, rel=0.03)


@pytest.mark.parametrize("method", ["dfsph", "hybrid", "local"])
def test_each_foresees_cloth_and_a_body(method):
    world, water, sheet, pins = tarpaulin(0.16)
    world.create_entity(fluid.PressureSolver(method))
    world.create_entity(ball := ec.SphereCollider((0.08, 0.08, 0.145), 0.04), ec.RigidBody(0.1))
    world.run(50)
    assert -mean_over(world, 30, lambda: pins.force[2]) == pytest.approx(G * (100.2 * 0.16**2 + 0.1), rel=0.05)
    assert not under(water.positions, sheet) and ball.center[2] > water.positions[:, 2].mean() + 0.04


@pytest.mark.parametrize(
    "case",
    [lambda: cases.taylor_green(50, 1, "corrected", 0.05, times=(0.5,)), lambda: cases.sealed_box(seconds=0.5)],
    ids=["corrected", "sealed"],
)
def test_validation(case):
    check(case())


@pytest.mark.parametrize("method", METHODS)
def test_a_solver_that_does_not_converge_warns_with_its_residual(method):
    world, water, _ = still(method, 0.4)
    water.velocities = (0, 0, -1)
    world.get_system(fluid.SolvePressure).most_sweeps = 1
    with pytest.warns(
        ec.AccuracyWarning, match=rf"{method} solver did not converge in 1 sweeps: its residual .* 0\.0*[1-9]"
    ):
        world.step()


def test_a_sealed_box_beside_open_water_has_a_sensible_pressure():
    pool, boxed = Fluid.block((0, 0, 0), (0.12,) * 3, 0.02), Fluid.block((0.2, 0, 0), (0.32, 0.12, 0.12), 0.02)
    dam, lid = ec.BoxCollider((0.16, 0, 0), (0.08, 1, 1)), ec.BoxCollider((0.3, 0, 0.22), (0.2, 1, 0.2))
    world = wet_world(pool, boxed, tank(0.32, 0.12, 1), dam, lid)
    peak = max(world.step() or np.abs(boxed.pressures).max() for _ in range(40))
    assert peak < 3 * 1000 * G * 0.12 and np.abs(boxed.velocities).max() < 0.1


def test_one_line_of_a_scene_file_chooses_it(tmp_path):
    (tmp_path / "s.toml").write_text(
        """
[entities.water]
fluid = { block = [[0, 0, 0], [0.12, 0.12, 0.16]], spacing = 0.02 }
pressure_solver = "local"
[entities.tank]
box_collider = { center = [0.06, 0.06, 0.5], size = [0.12, 0.12, 1], inside = true }
"""
    )
    worlds = ec.load_scene(tmp_path / "s.toml"), still("local")[0], still("dfsph")[0]
    for world in worlds:
        world.run(3)
    chosen, same, other = (world.stores["water"].position for world in worlds)
    assert np.array_equal(chosen, same) and not np.array_equal(chosen, other)


def test_a_bad_choice_gets_a_clear_error():
    with pytest.raises(ValueError, match=r"unknown pressure solver 'hybird'.*hybrid"):
        fluid.PressureSolver("hybird")
    with pytest.raises(ValueError, match=r"one PressureSolver, but there are \['dfsph', 'local'\]"):
        wet_world(Fluid(0.02), fluid.PressureSolver("local"), fluid.PressureSolver("dfsph")).step()
    with pytest.raises(ValueError, match="'local' is taken"):
        type("Mine", (fluid.Scheme,), {"name": "local"})


def test_a_step_gives_pairs_a_surface_gradients_and_a_poisson_solve():
    points = Fluid.block((0, 0, 0), (0.2,) * 3, 0.02).positions + np.random.default_rng(0).uniform(
        -1e-3, 1e-3, (1000, 3)
    )
    seen = []

    def look(world, _):
        if (step := fluid.step_of(world)) and not seen:
            x, (owners, others) = step.positions, step.pairs()
            near = (np.linalg.norm(x - x[:, None], axis=2) < 0.04) & ~np.eye(1000, dtype=bool)
            assert np.array_equal([owners, others], np.nonzero(near))
            outer = np.abs(x - 0.1).max(axis=1) > 0.08
            assert step.exposures[outer].min() > 0.9 and step.exposures[~outer].max() < 0.2
            assert step.gradient(x @ (1, 2, 3))[~outer] == pytest.approx(np.tile((1, 2, 3), (512, 1)), abs=0.01)
            # Between two faces that are held at zero, an even source gives a parabola.
            ends = np.abs(x[:, 0] - 0.1) > 0.08
            pressures, ending = step.solve_poisson(np.full(1000, step.dt**2), 0, ends, 0, 100)
            assert ending.converged and not pressures[ends].any()
            seen.append(pressures[np.abs(x[:, 0] - 0.1) < 0.02].mean())
            step.shift((0.001, 0, 0))

    world = wet_world(water := Fluid(0.02, points), fluid.PressureSolver("dfsph"), gravity=(0, 0, 0), dt=0.004)
    world.add_system(system(575, look))
    world.step()
    assert seen[0] == pytest.approx(1000 * (0.09**2 - 0.01**2) / 2, rel=0.15)
    assert water.positions.mean(axis=0) - points.mean(axis=0) == pytest.approx([0.001, 0, 0], abs=1e-9)


def test_a_wall_of_radial_forces_gets_dfsph_and_refuses_a_smooth_pressure():
    def run(*chosen):
        water = Fluid.block((0, 0, 0), (0.12,) * 3, 0.02)
        wet_world(water, (tank(0.12, 0.12, 1), fluid.Wall(method="forces")), *chosen).run(2)
        return water.positions

    assert np.array_equal(run(), run(fluid.PressureSolver("dfsph")))
    world, _, _ = still("hybrid")
    world.add_component(2, fluid.Wall(method="forces"))
    with pytest.raises(ValueError, match="cannot hold the hybrid solver's water"):
        world.step()
