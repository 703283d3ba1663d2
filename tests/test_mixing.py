"""Solutes, eddies and foam, and water as the camera draws it."""

import copy
import pickle

import numpy as np
import pytest

import ecs_cloth as ec
from ecs_cloth import fluid
from ecs_cloth.fluid import Fluid, Solute
from tests.helpers import check, cli
from validation import mixing as cases
from validation.water import tank, wet_world

SCENE = """
[world]
frames = 8
[entities.water]
solute = { diffusivity = 1e-3, thinning = 0.1, color = "black" }
foam = { weber = 0.5 }
fluid = { block = [[0, 0, 0], [0.24, 0.12, 0.1]], spacing = 0.02, carve = true }
[entities.tank]
box_collider = { center = [0.12, 0.06, 0.5], size = [0.24, 0.12, 1], inside = true }
porous = { lower = [0.2, 0, 0], upper = [1, 1, 1], permeability = 1e-5 }
[entities.lump]
box_collider = { center = [0.06, 0.06, 0.08], size = [0.04, 0.05, 0.1] }
motion = { position = [[0, [0.06, 0.06, 0.08]], [0.2, [0.14, 0.06, 0.08]]] }
soluble = { mass = 0.002, saturation = 10, rate = 0.05 }
eddies = true
[entities.towel]
cloth = { grid = [4, 4], size = [0.08, 0.1], origin = [0.16, 0.02, 0.14], u = [0, 1, 0] }
pins = "top"
absorbent = true
"""


@pytest.mark.parametrize(
    "case",
    [
        cases.slab,
        cases.ball_normals,
        cases.step_profile,
        cases.darcy,
        cases.rigid_rotation,
        lambda: cases.fingering(32),
        cases.dyeing,
        lambda: cases.behind_a_sheet(0.5),
    ],
)
def test_validation(case):
    check(case())


def block(lower=(0, 0, 0), upper=(0.12, 0.12, 0.12), **settings):
    return Fluid.block(lower, upper, 0.02, **settings)


@pytest.mark.parametrize("seed", range(3))
def test_diffusion_keeps_the_sum_and_the_bounds_whatever_the_fluids(seed):
    random = np.random.default_rng(seed)
    waters = [
        block((0.08 * k, 0, 0), (0.08 * k + 0.08, 0.08, 0.08), density=random.uniform(900, 1100)) for k in range(3)
    ]
    solutes = [Solute(10 ** random.uniform(-4, -1), random.random(64) ** 8) for _ in range(2)]
    world = wet_world(*zip(waters[:2], solutes, strict=True), waters[2], tank(0.3, 0.08, 1))
    before = world.stores["water"]["concentration"].copy()
    world.run(6)
    after = world.stores["water"]["concentration"]
    assert after.sum() == pytest.approx(before.sum(), rel=1e-13) and after.std() < before.std()
    assert before[:128].min() <= after[:128].min() <= after.max() <= before.max() and not after[128:].any()


def test_poured_water_has_its_solutes_concentration():
    ink = Fluid(0.02), Solute(1e-3, 5), fluid.Emitter((0.06, 0.06, 0.16), (0, 0, -1), 0.02)
    (world := wet_world(ink, (block(), Solute(1e-3)), tank(0.12, 0.12, 1))).run(15)
    poured, clean = world.history(1), world.history(2)
    assert poured["solute_in"][-1] == pytest.approx(5 * poured["poured"][-1] / 1000) and clean["solute"][-1] > 0
    assert poured["solute"] + clean["solute"] == pytest.approx(poured["solute_in"], rel=1e-12)


def test_a_floor_dissolves_at_its_rate_and_a_lump_shrinks_and_goes():
    floor = ec.PlaneCollider(), fluid.Soluble(1, 10, rate=1e-4)
    box = ec.BoxCollider((0.06, 0.06, 0), (0.12, 0.12, 2), inside=True)
    (world := wet_world((block(), Solute(1e-3)), floor, box)).run(seconds=0.5)
    assert 1 - floor[1].left == pytest.approx(1e-4 * 10 * 0.12**2 * 0.5, rel=0.05)
    lump = ec.SphereCollider((0.06, 0.06, 0.05), 0.03), fluid.Soluble(1e-4, 10, rate=0.01), ec.RigidBody(0.3)
    (world := wet_world((block(carve=True), Solute(1e-2)), lump, tank(0.12, 0.12, 1))).run(4)
    share = world.history(2)["solute"][-2] / 1e-4
    assert share < 0.9 and (lump[0].radius / 0.03) ** 3 == pytest.approx(share) == lump[2].mass / 0.3
    world.run(seconds=1)
    assert not world.try_component(2, ec.Collider) and world.history(1)["solute"][-1] == pytest.approx(1e-4, rel=1e-12)


def test_a_solute_thins_a_shear_wave_by_its_exponential():
    def decay(thinning):
        water = block(upper=(0.4, 0.12, 0.12), viscosity=2e-3)
        water.velocities[:, 1] = 1e-3 * (wave := np.sin(2 * np.pi * water.positions[:, 0] / 0.4))
        sides = fluid.Periodic((0, 0, 0), (0.4, 0.12, 0.12), "xyz")
        wet_world((water, Solute(0, 2, thinning=thinning)), sides, **cases.WEIGHTLESS).run(seconds=0.5)
        return -np.log(2e3 * (water.velocities[:, 1] * wave).mean())

    assert decay(0.5) / decay(0) == pytest.approx(np.exp(-1), rel=0.02)


def test_a_towel_takes_the_waters_concentration_shows_it_and_rinses_out():
    towel = ec.Cloth.grid(4, 4, (0.06, 0.06), (0.03, 0.06, 0.09))
    held = towel, ec.Pins(np.arange(16)), fluid.Absorbent(rate=20), ec.Style("white")
    world = wet_world((water := block(), Solute(1e-2, 2, color="blue")), held, tank(0.12, 0.12, 1))
    world.run(seconds=0.6)
    assert world.particles["solute"] == pytest.approx(2 * world.particles["absorbed"] / 1000, rel=1e-9)
    dyed = world.snapshot()
    water.concentrations = 0
    world.run(seconds=1)
    assert world.particles["solute"].sum() < 0.02 * 2 * world.particles["absorbed"].sum() / 1000
    world.restore(dyed)
    world.delete_entity(1)
    red, green, blue = ec.Camera((0.06, -0.3, 0.06), (0.06, 0.06, 0.06), size=(32, 32)).render(world).color[16, 16]
    assert red == green < 0.3 * blue


def test_eddies_stir_a_wake_with_no_net_force_and_die_away():
    def towed(*more):
        water = Fluid.block((0, 0, 0), (0.48, 0.24, 0.24), 0.02, carve=True)
        sheet = ec.Cloth.grid(4, 4, (0.08, 0.08), (0.12, 0.08, 0.16), u=(0, 1, 0))
        sides = fluid.Periodic((0, 0, 0), (0.48, 0.24, 0.24), "xyz")
        water.velocities = (0.3, 0, 0)
        world = wet_world(water, (sheet, pins := ec.Pins(np.arange(16)), *more), sides, **cases.WEIGHTLESS)
        impulse = sum(world.step() or pins.force * world.dt for _ in range(25))
        lost = water.particle_mass * ((0.3, 0, 0) - water.velocities).sum(axis=0)
        assert impulse == pytest.approx(lost, abs=0.02 * lost[0])
        return cases.enstrophy(water, np.abs(water.positions - (0.22, 0.12, 0.12)).max(axis=1) < 0.07)

    assert towed(fluid.Eddies()) > 1.5 * towed()


def test_foam_forms_and_fades_in_its_times_and_only_at_the_surface():
    water, foam = block(), fluid.Foam(forms_in=0.5, fades_in=0.25)
    world = wet_world(water, foam, dt=0.005, **cases.WEIGHTLESS)
    water.velocities[:, 0] = np.where(water.positions[:, 2] // 0.02 % 2, 0.5, -0.5)
    world.step()
    column, depths = world.stores["water"]["foam"], 0.06 - np.abs(water.positions - 0.06).max(axis=1)
    assert column[depths < 0.015] == pytest.approx(0.01) and not column[depths > 0.04].any()
    water.velocities, column[:] = (5, 0, 0), 1
    world.run(10)
    assert column == pytest.approx(0.8, abs=1e-5)


def test_foam_and_dye_show_and_a_sheet_hides_the_water_behind_it():
    water = Fluid.block((-0.2, 0, -0.2), (0.2, 0.1, 0.2), 0.02)
    world = wet_world((water, Solute(0, color="red")))
    camera = ec.Camera((0.6, -1, 0), (0, 0, 0), size=(160, 120))
    clean = camera.render(world).color[60, 80].astype(int)
    water.concentrations = 1
    red, _, blue = camera.render(world).color[60, 80].astype(int)
    world.stores["water"].add_column("foam", np.float32)[:] = 1
    assert clean[2] > clean[0] + 30 and red > blue + 60 and camera.render(world).color[60, 80].min() > 200
    sheet = world.create_entity(ec.Cloth.grid(2, 2, (0.2, 0.2), (-0.1, 0, 0.1)), ec.Style("green"))
    wet = camera.render(world, ground=False)
    world.delete_entity(1)
    dry = camera.render(world, ground=False)
    assert (
        np.array_equal(wet.color[52:68, 74:86], dry.color[52:68, 74:86]) and (wet.entity[52:68, 74:86] == sheet).all()
    )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Solute(-1e-9), "diffusivity must not be negative"),
        (lambda: Solute(0, np.nan), "concentration must be finite"),
        (lambda: Solute(0, [1, -1]), "concentration must not be negative"),
        (lambda: wet_world((block(), Solute(0, [1, 2]))), "2 values, for 216 particles"),
        (lambda: wet_world(block(), Solute(0)).step(), "needs a liquid Fluid"),
        (lambda: block().concentrations, "with a Solute"),
        (lambda: wet_world(block(), (ec.PlaneCollider(), fluid.Soluble(1, 1))).step(), "put a Solute"),
        (lambda: wet_world(block(), (tank(1, 1, 1), fluid.Eddies())).step(), "Eddies needs"),
        (lambda: fluid.Porous((0, 0, 0), (1, 1, 1), 0), "permeability must be"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_concentration_that_is_written_in_place_is_checked_before_anything_moves():
    world = wet_world((water := block(), Solute(1e-3)))
    water.concentrations[5] = np.inf
    with pytest.raises(ValueError, match="concentrations must be finite"):
        world.step()
    assert world.frame == 0 and not water.velocities.any()


def test_a_scene_of_them_all_resumes_to_the_bit_and_is_filmed(tmp_path):
    (path := tmp_path / "scene.toml").write_text(SCENE)
    (world := ec.load_scene(path)).run(4)
    ec.save_checkpoint(world, tmp_path / "saved.npz")
    twins = ec.load_checkpoint(tmp_path / "saved.npz"), copy.deepcopy(world), pickle.loads(pickle.dumps(world))
    snapshot = world.snapshot()
    world.run(4)
    names = "position", "concentration", "foam", "eddy"
    columns, picture = [world.stores["water"][name].copy() for name in names], ec.Camera.framing(world).render(world)
    assert all(column.any() for column in columns) and world.particles["solute"].any()
    world.restore(snapshot)
    for twin in (world, *twins):
        twin.run(4)
        assert all(np.array_equal(twin.stores["water"][name], own) for name, own in zip(names, columns, strict=True))
    cli("run", path, "--out", tmp_path / "run")
    again = ec.Camera.framing(world).render(ec.open_run(tmp_path / "run"))
    assert np.abs(again.color.astype(int) - picture.color).mean() < 0.1


def test_a_lump_that_is_gone_takes_with_it_what_needed_a_collider():
    world = wet_world((block(carve=True), Solute(1e-4)), gravity=(0, 0, 0))
    path = ec.Motion({0: (0.06, 0.06, 0.06), 1: (0.07, 0.06, 0.06)})
    parts = fluid.Soluble(1e-4, 100, rate=0.1), path, fluid.Eddies(), fluid.ForceGauge()
    lump = world.create_entity(ec.SphereCollider((0.06, 0.06, 0.06), 0.025), *parts)
    world.run(frames=8)
    assert world.history(lump)["solute"][-1] == 0
    assert world.try_component(lump, ec.Motion) is None


def test_foam_goes_with_its_component():
    world = wet_world((water := block(), fluid.Foam()), gravity=(0, 0, 0))
    world.run(frames=1)
    world.stores["water"].foam[:] = 1
    world.remove_component(water.run_state.entity, fluid.Foam)
    assert not world.stores["water"].foam.any()
