"""The compiled worked plug-ins: a constraint, and a material."""

import subprocess
import sys

import numpy as np
import pytest
import trimesh

import ecs_cloth as ec
from components.rubber import Rubber
from components.strain_limit import StrainLimit
from systems.strain_limit import plugin as limiter
from validation.air import ball
from validation.plugins import balloon_peak

from .helpers import check, cli


def test_the_limiter_holds_a_soft_sheet_at_its_limit_and_the_pins_bear_its_weight():
    def hung(*components):
        (world := ec.World()).add_plugin(limiter)
        cloth, pins = ec.Cloth.grid(8, 8), ec.Pins("top")
        world.create_entity(cloth, pins, ec.Fabric(0.5, 20), ec.Drag(10), *components)
        world.run(seconds=3)
        return cloth.strains.max(), -pins.force[2]

    assert hung()[0] > 0.2
    assert hung(StrainLimit(0.05)) == pytest.approx((0.05, 0.5 * 9.81), rel=0.02)


def test_rubber_has_the_pressure_peak_of_a_sphere():
    check(balloon_peak(seconds=1.5))


def test_rubber_lands_on_a_box_which_bears_its_weight():
    world, cloth = ec.World(), ball(0.05, 1)
    world.create_entity(cloth, Rubber(), ec.Pressure(300, sealed=True), ec.Drag(20))
    world.create_entity(box := ec.BoxCollider((0, 0, -0.16), (1, 1, 0.2)))
    world.run(seconds=1)
    assert cloth.positions[:, 2].min() == pytest.approx(-0.06, abs=0.002)
    assert -box.force[2] == pytest.approx(cloth.masses.sum() * 9.81, rel=0.03)


def test_rubber_stretched_alike_both_ways_stores_the_exact_energy():
    world, cloth = ec.World(dt=1e-7), ball(0.1, 2)
    world.create_entity(cloth, rubber := Rubber())
    cloth.place(cloth.positions * 1.5)
    world.step()
    volume = cloth.masses.sum() / rubber.density * rubber.thickness
    exact = rubber.shear_modulus / 2 * (2 * 1.5**2 + 1.5**-4 - 3) * volume
    assert world.history(1)["elastic_energy"][-1] == pytest.approx(exact, rel=1e-4)


def test_a_second_pass_does_not_stiffen_rubber():
    def inflated(passes):
        world, cloth = ec.World(gravity=(0, 0, 0)), ball(0.1, 1)
        world.create_entity(cloth, Rubber(), ec.Pressure(500), ec.Drag(20))
        world.get_system(ec.Relax).min_passes = lambda _: passes
        world.run(10)
        return cloth.strains.mean()

    assert inflated(2) == pytest.approx(inflated(1))


def test_rubber_refuses_a_cloth_with_no_triangles_of_its_own():
    with pytest.raises(ValueError, match="Rubber needs a cloth of triangles"):
        ec.World().create_entity(ec.Cloth.grid(3, 3), Rubber())


def test_rubber_goes_in_a_scene_and_a_checkpoint_and_bursts_and_is_drawn(tmp_path):
    trimesh.creation.icosphere(2, 0.1).export(tmp_path / "ball.obj")
    (scene := tmp_path / "balloon.toml").write_text("""
        [world]
        frames = 20

        [entities.balloon]
        cloth = { file = "ball.obj" }
        rubber = { shear_modulus = 3e5 }
        pressure = { pressure = 0, sealed = true, inflow = 0.05 }
        tearing = { threshold = 0.4 }
    """)
    (world := ec.load_scene(scene, ["systems.rubber"])).run(5)
    ec.save_checkpoint(world, tmp_path / "saved.npz")
    twin = ec.load_checkpoint(tmp_path / "saved.npz", ["systems.rubber"])
    assert twin.get_component(Rubber)[0][1] == Rubber(3e5)
    for own in (world, twin):
        own.run(15)
    assert np.array_equal(world.particles.position, twin.particles.position)
    assert (torn := world.history()["broken_total"])[4] == 0 < torn[-1]

    cli("run", scene, "--plugin", "systems.rubber", "--out", tmp_path / "run")
    cli("render", tmp_path / "run", "--out", tmp_path / "film.gif")
    assert (tmp_path / "film.gif").stat().st_size > 10_000


def test_a_users_component_keeps_a_name_that_a_later_built_in_has_too(tmp_path):
    (tmp_path / "mine.py").write_text("import ecs_cloth as ec\n@ec.component('drive')\nclass Mine:\n    gear: int\n")
    (tmp_path / "scene.toml").write_text(
        "[entities.car]\ndrive = 3\nec_drive = 5\nrigid_body = true\nmotion = { position = [[0, [0, 0, 0]]] }\n"
        "sphere_collider = { center = [0, 0, 0], radius = 1 }"
    )
    script = (
        "import mine, ecs_cloth as ec; world = ec.load_scene('scene.toml');"
        "print(world.component_for_entity(1, mine.Mine).gear, world.component_for_entity(1, ec.Drive).max_force)"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["3", "5.0"], done.stderr
