"""The laboratory's tests, fitting, and measured fabric in files."""

import csv
import shutil

import numpy as np
import pytest
from scipy.integrate import solve_bvp

import ecs_cloth as ec
from ecs_cloth import lab
from validation import laboratory, measured
from validation.common import G

from .helpers import check, cli

LINEAR = ec.Fabric(0.2, (4000, 1000), 100, (4e-5, 5e-6))


def tip_angle(load):
    """Degrees below the level, of a heavy elastica with this weight x length³ / bend."""
    s = np.linspace(0, 1, 101)
    slopes = solve_bvp(lambda s, y: [y[1], -load * (1 - s) * np.cos(y[0])], lambda a, b: [a[0], b[1]], s, [s, s])
    return np.degrees(np.angle(np.exp(1j * slopes.sol(s[1:] - 0.005)[0]).sum()))


def test_a_strip_breaks_at_its_specified_load():
    check(laboratory.strength("glider-cotton", "weft", spacing=0.0125))


def test_a_denim_breaks_at_its_specified_load_in_a_grab_test():
    check(laboratory.strength("light-denim", "weft", spacing=0.004))


def test_a_denim_tears_at_its_specified_force():
    check(laboratory.tear("light-denim", "weft"))


@pytest.mark.parametrize(("direction", "way"), [("warp", 0), ("weft", 1)])
def test_a_strip_and_a_cantilever_measure_the_yarn_that_is_named(direction, way):
    strip = lab.strip_tensile(LINEAR, direction=direction, spacing=0.025)
    assert strip.y[40:] == pytest.approx(LINEAR.stretch[way] * 0.05 * strip.x[40:] / 0.2, rel=0.03)
    overhang = 2 * lab.cantilever(LINEAR, direction=direction).value
    assert tip_angle(0.2 * G * overhang**3 / LINEAR.bend[way]) == pytest.approx(41.5, abs=0.7)


def test_a_bias_strip_shears_as_a_pin_jointed_net():
    """Its middle shears by twice the stretch over length - width, and as much again as its width by half of that."""
    found = lab.bias_extension(ec.Fabric(0.2, 50_000, 100, 1.0), extension=0.001, spacing=0.0125)
    areas = np.array([0.05 * 0.15 - 1.5 * 0.05**2, 0.05**2])
    assert found.value == pytest.approx(100 * areas @ np.square([2 / 0.1, 1 / 0.1]) * 0.001, rel=0.1)


@pytest.mark.xfail(strict=True, raises=AssertionError, reason="triangles whose sides do not follow the yarns lock")
def test_a_bias_strip_of_any_mesh_gives_the_same_force():
    fabric = ec.Fabric.preset("aircraft-cotton")
    exact = lab.bias_extension(fabric, spacing=0.0125).value
    fields = {"shear": fabric.shear, "grain": (1, 0, 1)}
    (tension,) = measured.in_jaws("woven mesh", fabric.stretch, [0.2], 5, 13, size=(0.05, 0.15), **fields)
    assert 0.05 * tension == pytest.approx(exact, rel=0.1)


def test_a_ball_bursts_a_stronger_cloth_by_as_much_more():
    weak, strong = (
        lab.ball_burst(ec.Fabric(stretch=k, shear=k / 10), ec.Tearing(0.1), spacing=0.004) for k in (1e3, 3e3)
    )
    assert weak.quantity == "bursting force"
    assert strong.value == pytest.approx(3 * weak.value, rel=0.03)
    assert weak.value < 2 * np.pi * 0.0127 * 100  # the strength all round the ball's equator
    assert weak.plot().axes[0].get_ylabel() == "force (N)"


def test_a_stiff_disc_keeps_its_shadow_and_a_limp_one_loses_it():
    stiff, limp = (lab.cusick_drape(ec.Fabric(0.1, 100, 30, own), spacing=0.02, seeds=1) for own in (3e-3, 1e-6))
    assert stiff.value > 99
    assert limp.value < 45


def test_a_fit_finds_what_the_data_fix_and_says_what_they_do_not(tmp_path):
    strip = lab.Measurement("strip_tensile", curve=ec.Curve([0.05, 0.1], [100, 200]), spacing=0.025)
    forces = [
        lab.Measurement("strip_tensile", own, direction="weft", extension=0.02, spacing=0.025) for own in (4.0, 6.25)
    ]
    with pytest.warns(ec.AccuracyWarning, match="misses strip_tensile direction=weft"):
        fit = lab.fit([strip, *forces], LINEAR, vary=["warp", "weft", "warp_bend"])
    assert fit.fabric.stretch == pytest.approx((2000, 1000), rel=0.02)
    assert fit.unfixed == ["warp_bend"]
    assert [share for _, share in fit.left_over] == pytest.approx([0, np.log(1.25), np.log(1.25)], abs=0.02)
    assert LINEAR.stretch == (4000, 1000)
    fit.save(tmp_path / "fitted.toml")
    assert ec.Fabric.from_file(tmp_path / "fitted.toml") == fit.fabric


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: lab.strip_tensile(LINEAR, width=50), "width is in metres"),
        (lambda: lab.strip_tensile(LINEAR, direction="bias"), '"warp" or "weft"'),
        (lambda: lab.strip_tensile("cotton"), "must be a Fabric"),
        (lambda: lab.trouser_tear(LINEAR, ec.Tearing(0.1)), "toughness"),
        (lambda: lab.ball_burst(LINEAR, None), "needs a Tearing"),
        (lambda: lab.Measurement("strip", 1), "strip_tensile"),
        (lambda: lab.Measurement("cantilever", 1, widht=1), "no setting 'widht'"),
        (lambda: lab.fit([lab.Measurement("grab_tensile", 500)]), "a breaking force needs a Tearing"),
        (lambda: lab.fit([]), "one or more"),
        (lambda: lab.fit([lab.Measurement("cantilever", 0.02)], vary=["toughness"]), "toughness needs a value"),
    ],
)
def test_a_test_that_cannot_be_run_is_refused(call, words):
    with pytest.raises((ValueError, TypeError), match=words):
        call()


MEASUREMENTS = """\
fabric = { stretch = [{ file = "warp.csv" }, 500] }
vary = ["weft"]

[[measurements]]
test = "strip-tensile"
direction = "weft"
spacing = 0.025
extension = 0.02
value = 4.0
"""
SCENE = """\
[world]
frames = 30

[entities.strip]
cloth = { grid = [3, 5], size = [0.1, 0.2] }
fabric = FABRIC
pins = "top"
drag = 50

[entities.jaw]
attach = { cloth = "strip", particles = "bottom" }
motion = { position = [[0, [0, 0, 0]], [0.2, [0, 0, -0.02]]] }

[entities.post]
cylinder_collider = { a = [1, 0, 0], b = [1, 0, 1], radius = 0.1 }
"""
WARP_FILE = "Strain (%),Tension (N/m)\n5,100\n10,600\n"


def test_the_command_fits_a_fabric_that_a_test_and_a_scene_can_load(tmp_path):
    (tmp_path / "warp.csv").write_text(WARP_FILE)
    (tmp_path / "results.toml").write_text(MEASUREMENTS)
    assert "weft: 1.6 times its start" in cli("lab", "fit", "results.toml", cwd=tmp_path)
    cli("lab", "strip-tensile", "lab/fitted.toml", "--set", "spacing=0.025", cwd=tmp_path)
    with (tmp_path / "lab" / "strip_tensile.csv").open() as file:
        assert float(list(csv.DictReader(file))[-1]["force (N)"]) == pytest.approx(30, rel=0.03)
    assert (tmp_path / "lab" / "strip_tensile.png").stat().st_size > 10_000
    (tmp_path / "scene.toml").write_text(SCENE.replace("FABRIC", '"lab/fitted.toml"'))
    assert ec.load_scene(tmp_path / "scene.toml").component_for_entity(1, ec.Fabric).stretch[0](0.1) == 600


def test_a_run_keeps_its_curves_file_and_its_stresses(tmp_path):
    (tmp_path / "warp.csv").write_text(WARP_FILE)
    fabric = '{ stretch = [{ file = "warp.csv" }, 500], regions = [{ particles = [0, 1, 3, 4], density = 0.2 }] }'
    (tmp_path / "scene.toml").write_text(SCENE.replace("FABRIC", fabric))
    cli("run", "scene.toml", "--out", "run", cwd=tmp_path)
    (tmp_path / "warp.csv").unlink()
    shutil.move(tmp_path / "run", moved := tmp_path / "moved")
    assert ec.load_scene(moved / "scene.toml").component_for_entity(1, ec.Fabric).stretch[0](0.1) == 600
    run = ec.open_run(moved)
    assert run.history("jaw")["force"][-1] == pytest.approx(60, rel=0.02)
    for draw in (ec.plot.pattern, ec.plot.scene):
        bar = draw(run, color="warp_stress").figure.axes[-1]
        assert (bar.get_ylabel(), bar.get_ylim()[1]) == ("warp stress (N/m)", pytest.approx(600, rel=0.02))

    import meshio

    run.export(tmp_path / "out.pvd", frame=30)
    (part,) = tmp_path.rglob("*.vtu")
    cells = meshio.read(part).cell_data
    assert (cells["warp_stress"][0], cells["major_strain"][0]) == (
        pytest.approx(600, rel=0.02),
        pytest.approx(0.1, rel=0.02),
    )

    run.export(tmp_path / "out.usda")
    from pxr import Usd, UsdGeom

    stage = Usd.Stage.Open(str(tmp_path / "out.usda"))
    (mesh,) = (prim for prim in stage.Traverse() if prim.GetName() == "strip")
    stress = UsdGeom.PrimvarsAPI(mesh).GetPrimvar("warp_stress")
    assert (stress.GetInterpolation(), list(stress.Get(30))) == ("uniform", pytest.approx([600] * 16, rel=0.02))
