"""Water of two sizes."""

import numpy as np
import pytest
from scipy.spatial import KDTree

import ecs_cloth as ec
from ecs_cloth import fluid
from ecs_cloth.fluid import Flip, Fluid, Refine
from tests.helpers import check, cli
from validation import sizes as cases
from validation.common import G
from validation.water import mean_over, tank, wet_world

SCENE = """
[world]
frames = 6
[entities.water]
fluid = {{ block = [[0, 0, 0], [0.16, 0.12, 0.12]], spacing = 0.02 }}
{more}
[entities.tank]
box_collider = {{ center = [0.2, 0.06, 0.2], size = [0.4, 0.12, 0.4], inside = true }}
[entities.tap]
emitter = {{ center = [0.3, 0.06, 0.3], velocity = [0, 0, -1], radius = 0.03 }}
"""
BOX = (0.06, -1, -1), (0.12, 1, 1)


def block(spacing=0.02, **settings):
    return Fluid.block((0, 0, 0), (0.16,) * 3, spacing, **settings)


@pytest.mark.parametrize(
    "case",
    [
        lambda: cases.flip_dam(24),
        lambda: cases.flip_tarpaulin(0.3),
        cases.blending,
        lambda: cases.refined_tarpaulin(0.1),
    ],
)
def test_validation(case):
    check(case())


def test_refined_water_pours_through_a_slit_that_coarse_water_bridges():
    rates = [cases.poured(cases.slit_world(0.02, *more, depth=0.1), 0.3) for more in ([], [cases.round_the_slit()])]
    ideal = 1000 * 0.014 * 0.24 * np.sqrt(2 * G * 0.1)  # Torricelli's
    assert rates[0] == 0 < 0.1 * ideal < rates[1] < ideal


def test_fine_particles_fall_freely_and_are_themselves_again_without_flip():
    world = wet_world((water := block(velocities=(1, 0, 0)), Flip()))
    world.run(seconds=0.2)
    assert len(world.stores["water"]) == 64
    assert np.allclose(water.velocities, (1, 0, -G * 0.2), atol=1e-3)
    with pytest.raises(ValueError, match="coarse particles"):
        water.positions = 0
    world.remove_component(1, Flip)
    world.step()
    assert len(world.stores["water"]) == len(water.pressures) == 512
    assert np.allclose(world.history(1)["mass"], 1000 * 0.16**3)


@pytest.mark.parametrize("seed", range(3))
def test_splitting_and_merging_keep_each_fluids_mass_and_the_momentum(seed):
    rng, oil = np.random.default_rng(seed), Fluid.block((0, 0, 0.16), (0.16, 0.16, 0.2), 0.02, density=800)
    water = block(velocities=rng.normal(0.2, 0.05, (512, 3)))
    world = wet_world(water, oil, refine := Refine(*BOX), gravity=(0, 0, 0))

    def momentum():
        store = world.stores["water"]
        masses = np.where(store.owner == 1, 8e-3, 6.4e-3) / np.where("refined" in store and store.refined, 8, 1)
        return masses @ store.velocity

    before = momentum()
    for _ in range(6):
        refine.lower, refine.upper = (corner := rng.uniform(0, 0.15, 3)), corner + 0.1
        world.run(2)
        assert momentum() == pytest.approx(before, rel=1e-3)
    assert world.stores["water"].refined.any()
    assert np.allclose([world.history(1)["mass"], world.history(2)["mass"]], [[4.096], [0.8192]], rtol=1e-12)


def test_a_ball_across_the_border_of_two_sizes_has_its_buoyancy():
    water, ball = Fluid.block((0, 0, 0), (0.24, 0.24, 0.3), 0.02, carve=True), ec.SphereCollider((0.12,) * 3, 0.06)
    world = wet_world(water, ball, tank(0.24, 0.24, 0.5), Refine((0.04, 0.04, 0.04), (0.2, 0.2, 0.12)))
    world.run(seconds=1)
    assert mean_over(world, 30, lambda: ball.force[2]) == pytest.approx(1000 * G * 4 / 3 * np.pi * 0.06**3, rel=0.1)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: [(block(), Flip(), fluid.Solute(1e-4))], "Solute does not work with Flip"),
        (lambda: [(block(), Flip()), Refine(*BOX)], "Flip does not work with Refine"),
        (lambda: [(block(), Flip()), Fluid(0.02)], "counting a Flip's as doubled"),
        (lambda: [block(), Flip()], "Flip needs a liquid Fluid"),
        (lambda: [(block(0.16), Flip())], "two spacings thick"),
        (lambda: [block(surface_tension=0.07), Refine(*BOX)], "surface_tension does not work with Refine"),
        (lambda: [block(), Refine()], "needs a box, or a Cloth"),
        (lambda: [Refine(*BOX[::-1])], "corners of a box"),
        (lambda: [Refine(*BOX, 0.1)], "give one of them"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        wet_world(*make()).run(2)


@pytest.mark.parametrize("more", ["flip = {}", "refine = { lower = [0.06, -1, -1], upper = [0.12, 1, 1] }"])
def test_a_scene_resumes_to_the_bit_and_is_drawn_fine(tmp_path, more):
    (scene := tmp_path / "scene.toml").write_text(SCENE.format(more=more))
    (whole := ec.load_scene(scene)).run(6)
    cli("run", scene, "--out", tmp_path / "run", "--frames", 3)
    (resumed := ec.load_checkpoint(tmp_path / "run" / "checkpoint.npz")).run(3)
    assert np.array_equal(resumed.stores["water"].position, whole.stores["water"].position)
    run, fine = ec.open_run(tmp_path / "run"), 0.02 if "flip" in more else 0.01
    history = run.history("water")
    assert len(run.positions("water")) * 1000 * fine**3 == pytest.approx(history["mass"][-1])
    assert history["mass"][-1] == pytest.approx(2.304 + history["poured"][-1])


def test_flip_comes_and_goes_in_moving_water_with_its_mass_and_columns_and_stays_even():
    world = wet_world(water := block(), tank(0.3, 0.16, 0.4))
    world.stores["water"].add_column("heat")[:] = 5
    world.run(10)
    world.add_component(1, Flip())
    world.run(90)
    assert np.quantile(KDTree(water.positions).query(water.positions, 2)[0][:, 1], 0.05) > 0.5 * 0.02
    world.remove_component(1, Flip)
    world.run(10)
    assert np.allclose(world.history(1)["mass"], 4.096)
    assert np.allclose(world.stores["water"].heat, 5)
    assert world.history(1)["peak_speed"][-1] < np.sqrt(G * 0.16)


def test_all_merge_once_there_is_no_refine():
    world = wet_world(block(), tank(0.3, 0.16, 0.4), Refine((0, 0, 0), (0.04, 0.2, 0.2)))
    world.run(10)
    with pytest.raises(ValueError, match="two sizes"):
        world.add_component(1, fluid.Elastic(2e4, 0.4))
    world.delete_entity(3)
    world.run(60)
    assert len(world.stores["water"]) == 512
