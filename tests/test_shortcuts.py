"""`extra_strain`, the mass that slivers borrow, and being told what sets the step."""

import numpy as np
import pytest

import ecs_cloth as ec
from ecs_cloth import ext
from validation import contact, dynamics, shortcuts, tearing
from validation.common import G, irregular_cloth, irregular_sheet

from .helpers import check, cli, same_columns, system, table

both_kinds = pytest.mark.parametrize("mesh", [False, True], ids=["grid", "mesh"])


def hanging(mesh=False, *components, n=12, v=(0, 0, -1), **settings):
    cloth = irregular_cloth(n, n, 1, 1, v=v) if mesh else ec.Cloth.grid(n, n, v=v)
    world = ec.World(**settings)
    world.create_entity(cloth, ec.Name("sheet"), ec.Fabric(0.2, 5000, shear=20), ec.Pins(np.arange(n)), *components)
    return world, cloth


@both_kinds
@pytest.mark.parametrize("motion", shortcuts.MOTIONS)
def test_no_more_strain_is_added_than_is_allowed(motion, mesh):
    for results in shortcuts.softened(motion, mesh, (0.002, 0.05), n=12, seconds=1):
        check(results)


@both_kinds
def test_nor_by_a_sudden_load(mesh):
    check(shortcuts.sudden_load(mesh, 0.01))


@both_kinds
def test_softened_cloth_takes_fewer_cycles_and_says_how_much_it_added(mesh):
    (world, cloth), (true_world, true) = (hanging(mesh, ec.Drag(10), n=24, extra_strain=x) for x in (0.01, 0))
    for own in (world, true_world):
        own.run(seconds=2)
    assert world.profile(1).cycles < true_world.profile(1).cycles / 2
    assert world.history()["extra_strain"][-1] == pytest.approx(cloth.strains.max() - true.strains.max(), rel=0.3)
    assert not true_world.history()["extra_strain"].any()


def test_its_tension_is_still_the_weight_below_and_it_can_be_turned_off():
    world, cloth = hanging(False, ec.Drag(10), n=24, extra_strain=0.02)
    world.run(seconds=2)
    assert cloth.tensions.max() == pytest.approx(0.2 * G, rel=0.03)
    assert cloth.strains.max() > 10 * 0.2 * G / 5000
    world.extra_strain = 0
    world.run(seconds=2)
    assert cloth.strains.max() == pytest.approx(0.2 * G / 5000, rel=0.03)


@both_kinds
def test_free_fall_and_momentum_are_unchanged(mesh):
    check(dynamics.free_fall(0.1, 0, mesh, extra_strain=0.05) + dynamics.thrown(mesh, seconds=1, extra_strain=0.05))


@both_kinds
def test_single_precision_keeps_the_strain_of_cloth_far_from_the_origin(mesh):
    (world, cloth), (true_world, true) = (hanging(mesh, ec.Drag(10), extra_strain=x) for x in (1e-5, 0))
    cloth.place(cloth.positions + 1e5)
    for own in (world, true_world):
        own.run(seconds=2)
    assert world.history()["extra_strain"][-1] > 0
    assert (cloth.strains - true.strains)[true.strains > 1e-4] == pytest.approx(0, abs=1e-5)


def test_softened_cloth_stops_a_projectile():
    check(contact.projectile("sphere", n=12, extra_strain=0.05))


@pytest.mark.parametrize("amount", [0.002, 0.05])
def test_a_strip_still_breaks_at_its_strength(amount):
    check(tearing.pulled_strip(8, extra_strain=amount))


@both_kinds
def test_a_growing_weight_tears_it_at_the_same_load(mesh):
    def load(amount):
        world, cloth = hanging(mesh, ec.Tearing(0.01), ec.Drag(50), extra_strain=amount)
        while cloth.live.all():
            world.gravity = (0, 0, -G * (1 + world.frame / 8))
            world.step()
        return -world.gravity[2]

    assert load(0.05) == pytest.approx(load(0), rel=0.02)


@both_kinds
def test_a_threshold_that_is_lowered_under_the_softened_strain_gets_a_warning(mesh):
    world, cloth = hanging(mesh, tears := ec.Tearing(0.5), ec.Drag(10), extra_strain=0.05)
    world.run(seconds=1)
    assert cloth.strains.max() > 0.005
    tears.threshold = 0.005  # over ten times the true strain
    with pytest.warns(ec.AccuracyWarning, match="sheet.* may tear early"):
        world.step()


@both_kinds
def test_a_softened_run_goes_on_from_a_checkpoint_to_the_bit(mesh, tmp_path):
    world, _ = hanging(mesh, v=(0, 1, 0), extra_strain=0.005)
    world.run(25)
    ec.save_checkpoint(world, tmp_path / "saved.npz")
    other = ec.load_checkpoint(tmp_path / "saved.npz")
    for own in (world, other):
        own.run(25)
    assert other.extra_strain == 0.005
    assert same_columns(world.particles, other.particles) and same_columns(world.history(), other.history())


@pytest.mark.parametrize("amount", [0, 0.01])
def test_a_mesh_in_contact_gets_the_same_bits_on_any_threads(amount):
    def simulate(threads):
        world = ec.World(threads=threads, extra_strain=amount)
        world.create_entity(irregular_cloth(34, 34, 1, 1, v=(0, 1, 0)), ec.Fabric(stretch=500), ec.SelfCollision())
        world.create_entity(box := ec.BoxCollider((0.5, 0.5, -0.21), (0.3, 0.3, 0.4)))
        world.run(14)
        assert box.force[2] < 0
        return world, box.force.tolist()

    (alone, force), *others = map(simulate, (1, 2, 3))
    for world, other_force in others:
        assert same_columns(alone.particles, world.particles) and force == other_force


def test_the_command_takes_it_and_the_run_records_it(scene, tmp_path):
    cli("run", scene, "--out", tmp_path / "run", "--frames", 12, "--extra-strain", 0.01)
    assert ec.load_scene(tmp_path / "run" / "scene.toml").extra_strain == 0.01
    assert 0 < max(float(row["extra_strain"]) for row in table(tmp_path / "run" / "history.csv")) <= 0.01


@pytest.mark.parametrize("amount", [-0.01, 2, float("nan"), "0.02", None])
def test_a_bad_amount_is_refused(amount):
    with pytest.raises((ValueError, TypeError), match="extra_strain"):
        ec.World(extra_strain=amount)


def test_borrowed_mass_leaves_static_strain_and_a_swing_alone():
    check(shortcuts.slivers(lambda: irregular_cloth(20, 20, 1, 1), "small", seconds=2))


def test_a_profile_names_the_sliver_that_sets_the_step():
    grid = ec.Cloth.grid(12, 12)
    points = grid.positions.copy()
    points[65] += 0.97 * (points[66] - points[65])
    world, _ = hanging(n=4)
    entity = world.create_entity(cloth := ec.Cloth.from_mesh(points + 5, grid.faces), ec.Name("patch"))
    profile = world.profile(2)
    assert profile.limit.entity == entity
    assert {65, 66} < set(cloth.faces[profile.limit.triangle])
    text = " ".join(str(profile).split())
    assert all(word in text for word in ("patch", f"triangle {profile.limit.triangle}", "extra_strain", "even mesh"))


def test_a_profile_names_other_causes_too():
    def cause(world):
        return world.profile(2).limit.cause

    world, _ = hanging()
    assert "stretch stiffness" in cause(world)
    world.component_for_entity(1, ec.Fabric).bend = 100
    assert "bend stiffness" in cause(world)
    world, cloth = hanging(False, ec.SelfCollision())
    cloth.velocities = (0, 200, 0)
    assert "speed" in cause(world)
    (world := ec.World()).create_entity(ec.SphereCollider((0, 0, 0), 1), ec.RigidBody())
    assert "free fall" in cause(world)
    (own := system(700, lambda *_: None)).max_dt = lambda _: 1e-4
    world.add_system(own)
    assert "Probe" in cause(world)
    assert ec.World().profile(1).limit is None


def test_a_job_of_ones_own_can_explain_its_step():
    class Fussy(ext.CompiledSystem):
        priority = 450

        def jobs(self, world):
            return [ext.Job(None, (), (1,), 1e-5, lambda _: False, explain=lambda: ext.StepLimit("fuss", "Calm it"))]

    world, _ = hanging(dt=1e-3)
    world.add_system(Fussy())
    assert "at 100 cycles: fuss. Calm it." in str(world.profile(1))


def test_substeps_that_cannot_be_honoured_get_one_warning():
    world, _ = hanging(substeps=10)
    with pytest.warns(RuntimeWarning, match="substeps=10 saves no cycles.*sheet.*extra_strain"):
        world.step()
    world.step()
    (own := system(700, lambda *_: None)).max_dt = lambda _: world.dt / 7
    world.add_system(own)
    world.substeps = 8
    world.step()
    world.substeps = 2
    with pytest.warns(RuntimeWarning, match="substeps=2 cannot be honoured: the frame takes 7"):
        world.step()


def test_an_amount_too_small_to_use_gets_a_warning():
    world, _ = hanging(extra_strain=1e-6)
    with pytest.warns(ec.AccuracyWarning, match="is not softened"):
        world.step()


@pytest.mark.parametrize("threads", [1, 2])
def test_the_order_of_a_meshs_file_does_not_change_its_motion(threads):
    points, faces = irregular_sheet(40, 40, 1, 1)
    random, ends = np.random.default_rng(0), []
    for order, turn in ((np.arange(1600), slice(None)), (random.permutation(1600), random.permutation(len(faces)))):
        places = np.argsort(order)
        cloth = ec.Cloth.from_mesh(points[order] @ np.eye(2, 3), places[faces[turn]])
        world = ec.World(threads=threads)
        world.create_entity(cloth, ec.Pins(places[:40]))
        world.run(frames=3)
        ends.append(cloth.positions[places])
    assert ends[0][-1, 2] == pytest.approx(-G * 0.05**2 / 2, rel=0.01)
    assert np.abs(ends[0] - ends[1]).max() < 1e-6


def test_a_fast_sheet_is_stopped_by_another_far_from_the_origin():
    far, world = np.array([3e4, -2e4, 1e4]), ec.World(gravity=(0, 0, 0))  # there single precision has steps of 2 mm
    net = ec.Cloth.grid(12, 12, (0.4, 0.4), far, v=(0, 1, 0))
    thrown = ec.Cloth.grid(6, 6, (0.1, 0.1), np.add(far, (0.15, 0.15, 0.03)), v=(0, 1, 0))
    world.create_entity(net, ec.Pins(np.arange(144)), ec.SelfCollision())
    world.create_entity(thrown, ec.SelfCollision())
    thrown.velocities = np.tile((0.0, 0.0, -5.0), (36, 1))
    world.run(frames=5)
    assert thrown.positions[:, 2].min() > far[2]
