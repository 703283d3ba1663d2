"""Water: small versions of the cases in `make validate`, and how it behaves as a plug-in."""

import subprocess
import sys

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

import ecs_cloth as ec
from components.torus import TorusCollider
from ecs_cloth import fluid
from ecs_cloth.fluid import Fluid
from validation import water as cases
from validation.water import G, tank, wet_world

from .helpers import check, same_columns, sheet, system


def block(size=(0.12, 0.12, 0.12), lower=(0, 0, 0), **settings):
    return Fluid.block(lower, np.add(lower, size), 0.02, **settings)


@pytest.mark.parametrize(
    "case",
    [
        lambda: cases.still_water(width=0.24, depth=0.3, seconds=3),
        lambda: cases.dam_break(across=12, seconds=0.8),
        lambda: cases.divergence(across=10),
        lambda: cases.poiseuille(rows=12),
        lambda: cases.compressed_lists(across=12),
        lambda: cases.held_water(width=0.2, seconds=1.5),
        lambda: cases.jet(seconds=0.1),
        lambda: cases.partition(),
        lambda: cases.deep_sheet(layers=20, with_sheet=False),
        lambda: cases.torn_tarpaulin(seconds=1.5),
        lambda: cases.floating_ball(radius=0.08, seconds=2.5),
    ],
    ids=["still", "dam", "divergence", "channel", "lists", "held", "jet", "partition", "deep", "torn", "ball"],
)
def test_validation(case):
    check(case())


def test_deep_water_is_as_still_round_a_sheet_as_without_it():
    check(cases.deep_sheet(layers=20))


@pytest.mark.filterwarnings("ignore:water is compressed")  # random points are crowded
@given(st.integers(0, 10**6), st.integers(1, 150), st.sampled_from([0.03, 0.1, 30.0]), st.booleans(), st.booleans())
def test_lists_are_the_brute_force_neighbours(seed, count, size, periodic, compressed):
    points, seen = np.random.default_rng(seed).uniform(-size, size, (count, 3)) * (1, 1, 0.5), []
    world = wet_world(Fluid(0.02, points), *[fluid.Periodic((0, 0, 0), (0.13, 1, 0.12), "xz")] * periodic, dt=1e-4)
    world.get_system(fluid.FindNeighbours).compressed = compressed
    world.add_system(system(575, lambda w, _: (step := fluid.step_of(w)) and seen.append(cases.lists_of(step))))
    world.step()
    positions, lists, _ = seen[0]
    spans = positions - positions[:, None]
    if periodic:
        spans[..., ::2] -= np.round(spans[..., ::2] / (0.13, 0.12)) * (0.13, 0.12)
    near = (np.linalg.norm(spans, axis=2) < 0.04) & ~np.eye(count, dtype=bool)
    assert [own.tolist() for own in lists] == [np.flatnonzero(row).tolist() for row in near]


def splash(**settings):
    """Every part of water at once."""
    towel = (sheet(7, 7, 0.03, origin=(0.14, 0.01, 0.2), u=(0, 1, 0)), ec.Fabric.preset("knit"), ec.Pins("top"))
    return wet_world(
        (ec.Name("water"), block((0.12, 0.3, 0.24)), fluid.Emitter((0.3, 0.1, 0.2), (-1, 0, 0), 0.03)),
        (ec.Name("oil"), block((0.4, 0.3, 0.1), (0.3, 0, 0), density=800)),
        (tank(0.7, 0.3, 1), fluid.Wall(slip=0.5)),
        (*towel, ec.Tearing(0.2), fluid.Absorbent(capacity=5), fluid.Wall(slip=0)),
        (ec.SphereCollider((0.5, 0.15, 0.15), 0.04), ec.RigidBody(0.2)),
        fluid.Drain((0.15, 0.25, 0), (0.3, 0.3, 0.1)),
        **settings,
    )


def same_water(one, other):
    return (
        same_columns(one.stores["water"], other.stores["water"])
        and same_columns(one.particles, other.particles)
        and same_columns(one.history("water"), other.history("water"))
    )


def test_replay_resume_threads_and_compression_all_give_the_same_bits(tmp_path):
    world = splash(threads=1)
    world.run(5)
    ec.save_checkpoint(world, tmp_path / "wet.npz")
    saved = world.snapshot()
    world.run(6)
    history = world.history("water")
    assert (
        history["poured"][-1] > 0 and world.history(4)["absorbed"][-1] > 0 and world.history("oil")["drained"][-1] > 0
    )
    loaded, shared = ec.load_checkpoint(tmp_path / "wet.npz"), splash(threads=3)
    loaded.get_system(fluid.FindNeighbours).compressed = True
    loaded.run(6)
    shared.run(11)
    assert same_water(world, loaded) and same_water(world, shared)
    world.restore(saved)
    world.run(6)
    assert same_water(world, shared)
    world.reset()
    world.run(11)
    assert same_water(world, shared)


def test_two_drops_and_a_free_sheet_keep_their_momentum():
    light, heavy = block(velocities=(1, 0.1, 0)), block(lower=(0.2, 0.03, 0), velocities=(-0.5, 0, 0), density=2000)
    cloth = sheet(9, 9, 0.03, origin=(0.16, -0.05, 0.1), u=(0, 1, 0))
    world = wet_world(light, heavy, (cloth, fluid.Wall(slip=0)), gravity=(0, 0, 0))
    world.run(12)
    total = sum(f.particle_mass * f.velocities.sum(axis=0) for f in (light, heavy)) + cloth.masses @ cloth.velocities
    assert light.velocities[:, 0].mean() < 0.7
    assert total == pytest.approx([0, 0.1728, 0], abs=2e-3)


def test_free_fall_and_a_users_force_and_column():
    world = wet_world(water := block())
    world.add_store("water", {"dye": float})["dye"] = water.positions[:, 0]
    world.add_system(system(800, lambda w, _: w.stores["water"].force.__iadd__((2 * water.particle_mass, 0, 0))))
    world.run(30)
    assert water.velocities == pytest.approx(np.tile([1, 0, -G / 2], (216, 1)))
    assert water.positions[:, 0] - world.stores["water"].dye == pytest.approx(0.25, rel=0.01)


@pytest.mark.parametrize(
    "solid",
    [
        lambda: ec.SphereCollider((0.1, 0.1, 0), 0.1),
        lambda: ec.CapsuleCollider((0, 0.1, 0.03), (0.2, 0.1, 0.05), 0.05),
        lambda: ec.BoxCollider((0.1, 0.1, 0.02), (0.1, 0.3, 0.1), (0, 0.4, 0)),
        lambda: ec.PlaneCollider((0.1, 0.1, 0.05), (0.3, 0, 1)),
        lambda: ec.HeightfieldCollider([[0, 0.1, 0], [0.05, 0.08, 0]], (0.22, 0.22), (-0.01, -0.01, 0)),
        lambda: TorusCollider((0.1, 0.1, 0.04), 0.06, 0.035),
    ],
)
def test_every_analytic_collider_is_a_wall(solid):
    world = wet_world(water := block((0.2, 0.2, 0.1), (0, 0, 0.15)), room := tank(0.2, 0.2, 1), wall := solid())
    for _ in range(45):
        world.step()
        assert wall.distance(water.positions)[0].min() > 0
    load = cases.mean_over(world, 30, lambda: wall.force + room.force)
    assert load == pytest.approx([0, 0, -4 * G], abs=0.05 * 4 * G)


def test_a_wall_that_moves_carries_water_along_only_if_it_does_not_slip():
    def mean_speed(slip):
        floor = (ec.PlaneCollider(), fluid.Wall(slip), ec.Motion([(0, (0, 0, 0)), (9, (0.9, 0, 0))]))
        world = wet_world(
            water := block((0.12, 0.12, 0.08), viscosity=0.005), fluid.Periodic((0, 0, 0), (0.12, 0.12, 1), "xy"), floor
        )
        world.run(30)
        return water.velocities[:, 0].mean()

    n = np.arange(1, 99, 2) * np.pi  # a layer with a free surface, on a plate that starts at 0.1 m/s
    assert mean_speed(0) == pytest.approx(
        0.1 * (1 - (8 / n**2 * np.exp(-(n**2) * 0.005 * 0.5 / 0.16**2)).sum()), rel=0.07
    )
    assert abs(mean_speed(1)) < 1e-6 < mean_speed(0.8) < 0.7 * mean_speed(0)


def test_water_slides_off_cloth_unless_it_grips():
    def speed(slip):
        slope = sheet(14, 9, 0.04, origin=(-0.1, -0.1, 0), v=(0, 1, 0))
        water = block((0.12, 0.12, 0.02), viscosity=0.004)
        world = wet_world(water, (slope, ec.Pins(np.arange(14 * 9)), fluid.Wall(slip)), gravity=(2, 0, -G))
        world.run(18)
        return water.velocities[:, 0].mean()

    assert speed(1) == pytest.approx(2 * 0.3, rel=0.1)
    assert speed(0) == pytest.approx(2 * 0.02 * 0.01 / 0.004, rel=0.1)  # shear over the half spacing bears its weight


@pytest.mark.parametrize(("side", "stretch"), [(11, 150), (21, 5000)])
def test_water_that_falls_on_a_slack_sheet_gains_no_energy(side, stretch):
    cloth, water = (
        ec.Cloth.grid(side, side, (0.4, 0.4), (-0.2, -0.2, 0), v=(0, 1, 0)),
        block(lower=(-0.06, -0.06, 0.02)),
    )
    world = wet_world(water, (cloth, ec.Fabric(0.2, stretch, 30), ec.Pins("top", "bottom", "left", "right")))

    def energy():
        return (G * water.positions[:, 2] + (water.velocities**2).sum(axis=1) / 2).sum()

    start = energy()
    assert max(world.step() or energy() for _ in range(30)) < start and not cases.under(water.positions, cloth)


@pytest.fixture(scope="module")
def stone_and_height():
    """A cube of 6 cm, three times as dense as water, falls in while a piston shortens the tank to 16 cm."""
    stone, piston = ec.BoxCollider((0.06, 0.06, 0.2), (0.06,) * 3), ec.PlaneCollider((0.24, 0, 0), (-1, 0, 0))
    push = ec.Motion([(0, (0.24, 0, 0)), (1, (0.16, 0, 0))])
    world = wet_world(
        water := block((0.24, 0.12, 0.12)), tank(0.3, 0.12, 1), (stone, ec.RigidBody(0.65)), (piston, push)
    )
    world.run(seconds=2)
    return stone, cases.mean_over(world, 60, lambda: water.positions[:, 2].mean())  # as it still sloshes


def test_a_heavy_box_sinks_and_a_piston_raises_the_level(stone_and_height):
    stone, height = stone_and_height
    volume, displaced, floor = 0.24 * 0.12 * 0.12, 0.06**3, 0.16 * 0.12
    level = (volume + displaced) / floor
    assert stone.center[2] + 0.03 < level / 2
    middle = (floor * level**2 / 2 - displaced * stone.center[2]) / volume
    assert height == pytest.approx(middle, rel=0.02)


def test_a_sunken_box_lies_on_the_floor(stone_and_height):
    assert stone_and_height[0].center[2] == pytest.approx(0.03, abs=0.002)


def test_an_emitter_gives_its_area_times_its_speed_and_a_drain_takes_it():
    nozzle = fluid.Emitter((0, 0, 0), (1, 2, 0), 0.06, stop=0.5)
    world = wet_world((Fluid(0.02), nozzle), fluid.Drain((0.1, -1, -1), (2, 2, 1)), gravity=(0, 0, 0))
    world.run(seconds=0.8)
    history = world.history(1)
    assert history["poured"][-1] == pytest.approx(1000 * np.pi * 0.06**2 * 5**0.5 * 0.5, rel=0.03)
    assert history["mass"] + history["drained"] == pytest.approx(history["poured"]) and history["mass"][-1] == 0


def test_a_thin_drain_takes_all_of_a_fast_jet():
    world = wet_world(block(velocities=(8, 0, 0)), fluid.Drain((0.3, -1, -1), (0.301, 1, 1)))
    world.run(6)
    assert world.history(1)["mass"][-1] == 0


def test_a_nozzle_in_a_solid_says_that_it_pours_nothing():
    world = wet_world((Fluid(0.02), fluid.Emitter((0, 0, -0.1), (1, 0, 0), 0.03)), ec.PlaneCollider())
    with pytest.warns(ec.AccuracyWarning, match="pours nothing"):
        world.run(2)
    assert world.history(1)["poured"][-1] == 0


def test_shapes_are_filled_to_their_volume():
    ball = trimesh.creation.icosphere(3, 0.2)
    skin = ec.Cloth.from_mesh(ball.vertices, ball.faces)
    assert len(Fluid.sphere((1, 2, 3), 0.2, 0.01).positions) * 1e-6 == pytest.approx(4 / 3 * np.pi * 0.2**3, rel=0.01)
    assert len(Fluid.inside(skin, 0.01).positions) * 1e-6 == pytest.approx(ball.volume - ball.area * 0.005, rel=0.01)


def test_a_towel_soaks_wicks_and_drips_and_no_water_is_lost():
    cloth, pins, towel = (
        sheet(7, 13, 0.02, origin=(0.02, 0.04, 0.26)),
        ec.Pins("top"),
        fluid.Absorbent(2, retention=0.3),
    )
    water = Fluid.block((0, 0, 0), (0.16, 0.08, 0.12), 0.01)
    world, dry = wet_world(water, tank(0.16, 0.08, 1), (cloth, ec.Fabric(0.4, 200), pins, towel)), 0.4 * 0.12 * 0.24
    world.run(seconds=1)
    wetness = world.particles.wetness.reshape(13, 7)
    assert wetness[-3:].mean() > 0.8 and wetness[6].mean() > 0.01 > wetness[0].mean()
    assert cloth.masses.sum() == pytest.approx(dry + towel.absorbed, abs=3 * water.particle_mass)
    cloth.place(cloth.positions + np.array([0, 0, 0.3]))
    soaked = towel.absorbed
    world.run(seconds=1)
    assert 0.3 * soaked < towel.absorbed < 0.9 * soaked
    borne = cases.mean_over(world, 30, lambda: -pins.force[2] / (G * (dry + towel.absorbed)))  # as it still swings
    assert borne == pytest.approx(1, rel=0.1)
    assert world.history(1)["mass"] + world.history(3)["absorbed"] == pytest.approx(
        0.16 * 0.08 * 0.12 * 1000, rel=1e-12
    )
    colours = ec.plot.scene(world, color="style").collections[0].get_facecolor()
    assert colours[:, :3].max(axis=1).min() < 0.5 * 0.706  # the first colour's blue


def test_another_pressure_solver_can_take_its_place():
    class Springy(ec.System):
        priority = fluid.SolvePressure.priority

        def process(self, world, dt):
            if step := fluid.step_of(world):
                step.velocities[:] += step.accelerations * step.dt
                step.pressures[:] = np.maximum(step.fills - 1 + step.dt * step.fill_rates(), 0) * 1000 * 3**2
                step.apply_pressures(step.pressures)

    world = wet_world(block((0.1, 0.1, 0.1)), room := tank(0.1, 0.1, 1))
    world.remove_system(fluid.SolvePressure)
    world.add_system(Springy())
    world.run(60)
    assert cases.mean_over(world, 20, lambda: room.force[2]) == pytest.approx(-G, rel=0.02)
    assert world.history(1)["mean_compression"][-1] == pytest.approx(G * 0.05 / 3**2, rel=0.1)


def test_two_particles_that_start_together_part_gently():
    world = wet_world(water := Fluid(0.02, [(0, 0, 0), (0.004, 0, 0)]), gravity=(0, 0, 0))
    world.run(30)
    assert np.ptp(water.positions[:, 0]) > 0.012 and np.abs(water.velocities).max() < 0.1


def without_plugin():
    world = ec.World()
    world.create_entity(block())
    return world


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (without_plugin, "entity 1: Fluid needs water's systems"),
        (lambda: Fluid.block((0, 0, 0), (1, 1, 0.1), 0.2), "leaves room for no particle"),
        (lambda: Fluid.block((0, 0, 0), (1, 1, 1), 1e-4), "1,000,000,000,000 particles, over the limit"),
        (lambda: Fluid.sphere((0, 0, 0), 1, 1e-300), "over the limit"),
        (lambda: Fluid.block((0, 0, 1), (1, 1, 0), 0.1), "upper must be above lower"),
        (lambda: Fluid.inside(sheet(v=(0, 1, 0.3)), 0.2), "not closed"),
        (lambda: wet_world(block(), ec.BoxCollider((0, 0, 0), (1, 1, 1))), "216 of its 216 particles start inside"),
        (lambda: wet_world(block(), tank(1, 1, 0.1)), "36 of its 216 .* entity 2's BoxCollider; .*carve=True"),
        (lambda: wet_world(block(), block(lower=(0.06, 0, 0))), "start where others already are"),
        (lambda: wet_world(block(), Fluid(0.01)), "one spacing"),
        (lambda: wet_world(block(), fluid.Periodic((0, 0, 0), (0.1, 1, 1))), "at least 6 spacings"),
        (lambda: wet_world(fluid.Emitter((0, 0, 0), (1, 0, 0), 1)), "nothing to pour into"),
        (lambda: wet_world(block(), (sheet(), ec.Springs())), "use Fabric"),
    ],
)
def test_bad_water_gets_a_clear_error(make, message):
    with pytest.raises(ValueError, match=message):
        make().step()


def test_carving_leaves_out_what_starts_in_a_solid_and_a_removed_fluid_keeps_its_state():
    world = wet_world(water := block(carve=True), tank(1, 1, 0.1), other := block(lower=(0.5, 0, 0), size=(0.1,) * 3))
    world.step()
    before = water.positions.copy()
    world.delete_entity(1)
    world.step()
    assert np.array_equal(water.positions, before) and (len(before), len(world.stores["water"])) == (
        180,
        len(other.positions),
    )


def test_a_world_with_no_water_is_as_it_was():
    def dry(*plugins):
        world = ec.World()
        for plugin in plugins:
            world.add_plugin(plugin)
        world.create_entity(sheet(v=(0, 1, 0)), ec.Pins("top"))
        return world.profile(5).substeps, world.particles.position.tolist()

    assert dry(fluid.plugin) == dry()
    code = "import sys, ecs_cloth as ec; ec.plot, ec.load_scene, ec.load_checkpoint; print(*sys.modules)"
    assert "ecs_cloth.fluid" not in subprocess.check_output([sys.executable, "-c", code], text=True)
