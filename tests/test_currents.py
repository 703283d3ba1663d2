"""Water that flows: small versions of the cases in `make validate`, the ends of a current, and a flat world."""

import subprocess
import sys

import numpy as np
import pytest

import ecs_cloth as ec
from ecs_cloth import fluid
from ecs_cloth.fluid import Fluid
from validation import currents as cases
from validation.currents import WEIGHTLESS
from validation.water import G, mean_over, tank, wet_world

from .helpers import check, same_columns, sheet


@pytest.mark.parametrize(
    "case",
    [
        lambda: cases.taylor_green(times=(0.2, 0.5)),
        lambda: cases.taylor_green(50, 1, allowed=0.05, times=(0.5,)),
        lambda: cases.buoyancy(shapes=("box",)),
        lambda: cases.rising_ball(seconds=1.7),
        lambda: cases.sinking_ball(seconds=1.7),
        lambda: cases.bag(seconds=1),
        lambda: cases.panel(seconds=0.4),
    ],
    ids=["vortices", "flat vortices", "held", "rising", "sinking", "bag", "panel"],
)
def test_validation(case):
    check(case())


@pytest.mark.xfail(strict=True, raises=AssertionError, reason="the top layers still resist shear")
def test_vortices_last_as_long_under_a_free_surface():
    check(cases.open_vortices())


@pytest.mark.parametrize(("across", "layers"), [(32, 1), (20, 6)])
def test_vortices_with_no_viscosity_end_with_less_energy(across, layers):
    world, water = cases.vortices(across, layers, viscosity=0)
    world.run(seconds=1)
    assert 0.5 * 0.5 < (water.velocities**2).sum(axis=1).mean() < 0.5


def drop_pressure(tension, flat=False):
    """Of radius 2 mm, over Laplace's for clean water."""
    spacing, axes = 0.002 / (10 if flat else 6), 2 if flat else 3
    points = Fluid.sphere((0, 0, 0), 0.002, spacing).positions
    water = Fluid(
        spacing, points[np.abs(points[:, 2]) < (1e-9 if flat else 1)], viscosity=1e-5, surface_tension=tension
    )
    world = wet_world(water, *[fluid.Flat("z")] * flat, dt=5e-4, **WEIGHTLESS)
    world.run(30)
    radius = (len(water.positions) / (np.pi if flat else 4 / 3 * np.pi)) ** (1 / axes) * spacing
    inner = mean_over(world, 20, lambda: water.pressures[np.linalg.norm(water.positions, axis=1) < 0.0012].mean())
    return inner / ((axes - 1) * 0.0728 / radius)


def test_a_drop_has_laplaces_pressure_and_none_without_tension():
    assert drop_pressure(0.0728) == pytest.approx(1, rel=0.1) and abs(drop_pressure(0)) < 1e-3


@pytest.mark.xfail(strict=True, raises=AssertionError, reason="a rough rim's curvature comes out low")
def test_a_flat_drop_has_the_pressure_of_a_cylinder():
    pressures = [drop_pressure(0.0728 * (1 + k * 1e-4), flat=True) for k in range(4)]  # each takes its own course
    assert np.mean(pressures) == pytest.approx(1, rel=0.1)


def channel(*more, depth=0.2, level=0.0, **settings):
    """Flat along y, 0.6 m long, and flowing at 0.3 m/s."""
    water = Fluid.block((0, 0, 0), (0.6, 0.02, depth), 0.02, velocities=(0.3, 0, 0), viscosity=0.003, carve=True)
    ends = fluid.Inflow((0, 0, 0), (0, 0.02, depth), (0.3, 0, 0)), fluid.Outflow((0.6, 0, level), (1, 0, 0))
    return wet_world((ec.Name("water"), water), ends, fluid.Flat(), *more, **settings), water


def plates(*more):
    sides = ((0, 1), (0.2, -1))
    return [
        (ec.PlaneCollider((0, 0, z), (0, 0, way)), fluid.Wall(slip=0), *(make() for make in more)) for z, way in sides
    ]


def test_a_pipe_carries_what_comes_in_and_has_poiseuilles_gradient_and_drag():
    world, water = channel(*plates(fluid.ForceGauge), **WEIGHTLESS)
    water.viscosity = 0.01
    world.run(seconds=2)
    history = world.history("water")
    assert history["poured"][-1] == pytest.approx(1000 * 0.3 * 0.2 * 0.02 * 2, rel=0.04)
    assert history["mass"] + history["drained"] - history["poured"] == pytest.approx(2.4)

    def gradient():
        x = water.positions[:, 0]
        return np.polyfit(x[(x > 0.25) & (x < 0.5)], water.pressures[(x > 0.25) & (x < 0.5)], 1)[0]

    exact = 12 * 1000 * 0.01 * 0.3 / 0.2**2
    assert mean_over(world, 60, gradient) == pytest.approx(-exact, rel=0.1)
    # The entrance, where the profile is flat, adds to the drag.
    assert 1 < 2 * world.history(4)["drag"][-60:].mean() / (exact * 0.6 * 0.2 * 0.02) < 1.6


def test_a_river_keeps_the_level_of_its_outflow_and_its_speed():
    world, water = channel(ec.PlaneCollider(), level=0.2)
    world.run(seconds=2.5)
    inside = water.positions[:, 0] < 0.58
    assert 2 * water.positions[inside, 2].mean() == pytest.approx(0.2, rel=0.05)
    assert mean_over(world, 60, lambda: water.velocities[:, 0].mean()) == pytest.approx(0.3, rel=0.1)


def test_an_inflow_fills_an_open_tank_for_as_long_as_it_is_open():
    inlet = fluid.Inflow((0, 0, 0), (0, 0.1, 0.05), (0.5, 0, 0), start=0.1, stop=0.6)
    world = wet_world((water := Fluid(0.02), inlet), tank(0.2, 0.1, 1))
    world.run(seconds=1.5)
    assert 2 * water.positions[:, 2].mean() * 0.2 * 0.1 == pytest.approx(0.1 * 0.05 * 0.5 * 0.5, rel=0.1)


def test_a_flat_world_stays_flat_and_a_slice_weighs_what_it_should():
    water = Fluid.block((0, 0.04, 0), (0.2, 0.06, 0.3), 0.02)
    world = wet_world(water, (tank(0.3, 0.1, 1), fluid.ForceGauge()), fluid.Flat())
    world.run(seconds=3)
    assert (water.positions[:, 1] == water.positions[0, 1]).all()
    assert world.history(2)["lift"][-120:].mean() == pytest.approx(-1000 * G * 0.2 * 0.02 * 0.3, rel=0.02)
    assert 2 * water.positions[:, 2].mean() == pytest.approx(0.2, rel=0.03)


def test_a_current_resumes_from_a_checkpoint_to_the_bit(tmp_path):
    post = (ec.CapsuleCollider((0.2, 0, 0.1), (0.2, 0.02, 0.1), 0.04), fluid.ForceGauge())
    world, _ = channel(*plates(), post, fluid.PressureSolver("hybrid"), **WEIGHTLESS)
    world.run(9)
    ec.save_checkpoint(world, tmp_path / "current.npz")
    loaded = ec.load_checkpoint(tmp_path / "current.npz")
    world.run(9), loaded.run(9)
    assert same_columns(world.stores["water"], loaded.stores["water"]) and same_columns(
        world.history(6), loaded.history(6)
    )


def layer(**settings):
    return Fluid.block((0, 0, 0), (0.2, 0.02, 0.2), 0.02, **settings)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (
            lambda: [Fluid.block((0, 0, 0), (0.1,) * 3, 0.02)],
            "entity 2: the world is Flat along y, but its Fluid is not",
        ),
        (lambda: [layer(velocities=(0, 1, 0))], "has a velocity or a force along that"),
        (lambda: [layer(), ec.SphereCollider((1, 0, 0), 0.1)], "entity 3: .* SphereCollider is three-dimensional"),
        (lambda: [layer(), (sheet(origin=(1, 0, 0)), ec.Fabric())], "Cloth is three-dimensional"),
        (lambda: [layer(), fluid.Emitter((1, 0, 0), (1, 0, 0), 0.1)], "use an Inflow"),
        (lambda: [layer(), ec.PlaneCollider((0, 0, -1), (0, 1, 1))], "PlaneCollider is not the same all along"),
        (lambda: [layer(), ec.BoxCollider((1, 0, 0), (0.1,) * 3, (0.3, 0, 0))], "BoxCollider is not the same"),
        (lambda: [layer(), ec.CylinderCollider((1, 0, 0), (1, 0.02, 0), 0.1)], "2 spacings on each side"),
        (lambda: [layer(), fluid.Inflow((0, 0, 0), (0, 0.1, 0.2), (1, 0, 0))], "keep to the water's layer, from 0 to"),
        (lambda: [layer(), fluid.Outflow((1, 0, 0), (1, 1, 0))], "Outflow faces along that"),
        (lambda: [layer(), fluid.Flat("x")], "one axis only"),
    ],
)
def test_a_flat_world_refuses_what_has_three_dimensions(parts, message):
    with pytest.raises(ValueError, match=message):
        wet_world(fluid.Flat(), *parts()).step()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: wet_world(layer(), fluid.Flat("z")), "gravity has a part along that"),
        (lambda: fluid.Flat("w"), 'must be "x", "y" or "z"'),
        (lambda: fluid.Inflow((0, 0, 0), (1, 1, 1), (1, 0, 0)), "an Inflow is a rectangle"),
        (lambda: fluid.Inflow((0, 0, 0), (0, 1, 1), (0, 1, 0)), "must go through its rectangle"),
        (lambda: wet_world(layer(), fluid.Inflow((0, 0, 0), (0, 0.01, 1), (1, 0, 0))), "at least a spacing"),
        (
            lambda: wet_world(layer(), fluid.Inflow((0.1, 0, 0), (0.1, 0.02, 1), (1, 0, 0))),
            "solid of entity 2's Inflow",
        ),
        (lambda: fluid.Outflow((0, 0, 0), (0, 0, 0)), "must not be zero"),
        (lambda: wet_world(fluid.Inflow((0, 0, 0), (0, 1, 1), (1, 0, 0))), "nothing to pour into"),
        (lambda: wet_world(layer(), fluid.ForceGauge()), "needs a collider or a Cloth"),
        (lambda: layer(surface_tension=-1), "surface_tension"),
    ],
)
def test_a_bad_current_gets_a_clear_error(make, message):
    with pytest.raises(ValueError, match=message):
        make().step()


def test_an_inflow_with_no_way_out_is_refused_and_no_water_is_added():
    inlet = (ec.Name("inlet"), fluid.Inflow((0, 0, 0), (0, 0.12, 0.12), (1, 0, 0)))
    world = wet_world(water := Fluid.block((0, 0, 0), (0.12,) * 3, 0.02), tank(0.12, 0.12, 0.12), inlet)
    world.create_entity(fluid.Drain((1, 1, 1), (2, 2, 2)))
    with pytest.raises(ValueError, match="inlet: its Inflow has no way out"):
        world.step()
    assert len(water.positions) == 216


def test_a_program_keeps_its_own_component_called_inflow():
    code = """
import ecs_cloth as ec
from ecs_cloth.core.registry import REGISTRY
Own = ec.component("inflow")(type("Own", (), {}))
from ecs_cloth import fluid
assert REGISTRY["inflow"].kind is Own and REGISTRY["ec_inflow"].kind is fluid.Inflow
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_plots_show_a_known_flow_from_a_world_and_a_run(tmp_path):
    world, _ = cases.vortices(50, 1)
    run = ec.record_run(world, tmp_path / "run", frames=8)
    decay = np.exp(-8 * np.pi**2 * 0.4 / 100)
    for source in (world, run):
        shown = {}
        for field in ("velocity", "pressure", "vorticity"):
            mesh = ec.plot.flow(source, field).collections[0]
            corners = mesh.get_coordinates()
            x, y = np.pi * (corners[1:, 1:] + corners[:-1, :-1])[6:-6, 6:-6].transpose(2, 0, 1)
            shown[field] = mesh.get_array()[6:-6, 6:-6].filled(np.nan)
        speed, pressure = np.hypot(np.cos(x) * np.sin(y), np.sin(x) * np.cos(y)), -250 * (np.cos(2 * x) + np.cos(2 * y))
        assert shown["velocity"] == pytest.approx(speed * decay, abs=0.05)
        assert shown["vorticity"] == pytest.approx(4 * np.pi * np.cos(x) * np.cos(y) * decay, abs=1.2)
        assert np.std(shown["pressure"] - pressure * decay**2) < 0.2 * pressure.std()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"field": "curl"}, "unknown field"), ({"axis": "w"}, "axis must be"), ({"at": 5}, "no water at z = 5")],
)
def test_a_bad_slice_gets_a_clear_error(arguments, message):
    with pytest.raises(ValueError, match=message):
        ec.plot.flow(cases.vortices(8, 1)[0], **arguments)


def test_a_shut_inflow_is_a_wall_and_one_that_opens_within_a_frame_shortens_its_steps():
    inlet = fluid.Inflow((0, 0, 0), (0, 0.02, 0.3), (4, 0, 0), start=0.305)
    world = wet_world((water := layer(), inlet), ec.PlaneCollider(), fluid.Flat())
    world.run(18)
    assert water.positions[:, 0].min() > 0
    world.step()
    assert world.history(1)["steps"][-1] >= 4 * world.dt / (0.4 * 0.02)


def test_a_body_off_a_flat_worlds_layer_is_not_turned_out_of_it():
    raft = ec.BoxCollider((0.1, 0.3, 0.24), (0.08, 1, 0.04))
    world = wet_world(
        layer(), ec.BoxCollider((0.1, 0, 0.5), (0.2, 3, 1), inside=True), (raft, ec.RigidBody(0.03)), fluid.Flat()
    )
    world.run(40)
    assert raft.center[2] > 0.17 and raft.center[1] == pytest.approx(0.3)


def test_a_tall_tank_drains_through_an_outflow_as_it_falls():
    water = Fluid.block((0, 0, 0), (0.08, 0.02, 0.6), 0.02)
    sides = [ec.PlaneCollider((x, 0, 0), (way, 0, 0)) for x, way in ((0, 1), (0.08, -1))]
    wet_world(water, *sides, fluid.Outflow((0, 0, 0), (0, 0, -1)), fluid.Flat()).run(12)
    assert water.positions[:, 2].max() == pytest.approx(0.59 - G * 0.2**2 / 2, abs=0.03)


CHANNEL = """\
[world]
frames = 3
gravity = [0, 0, 0]

[entities.ends]
inflow = { lower = [0, 0, 0], upper = [0, 0.02, 0.1], velocity = [0.5, 0, 0] }
outflow = { point = [0.2, 0, 0], normal = [1, 0, 0] }
flat = "y"
pressure_solver = "hybrid"

[entities.water]
fluid = { block = [[0, 0, 0], [0.2, 0.02, 0.1]], spacing = 0.02, velocities = [0.5, 0, 0] }
"""


def test_a_scene_file_may_name_a_current_before_its_water(tmp_path):
    (path := tmp_path / "channel.toml").write_text(CHANNEL)
    code = f"import ecs_cloth as ec; print(len(ec.load_scene({str(path)!r}).stores['water']))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "50"
