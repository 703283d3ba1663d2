import numpy as np
import pytest

import ecs_cloth as ec
from components.rail import Rail
from systems.rail import HoldOnRail
from validation.common import G, come_to_rest, irregular_cloth, rope, scene

from .helpers import system

KINDS = {
    "grid": lambda **options: ec.Cloth.grid(12, 12, **options),
    "mesh": lambda **options: irregular_cloth(12, 12, 1, 1, **options),
}
both_kinds = pytest.mark.parametrize("make", KINDS.values(), ids=KINDS)


def held(cloth, fabric, deformation):
    """The energy of a cloth that is pinned all over, once a linear map has deformed it."""
    cloth.place(cloth.positions @ np.transpose(deformation))
    world, _ = scene(cloth, fabric, ec.Pins(np.arange(len(cloth.positions))))
    world.step()
    return world.history()["elastic_energy"][0]


def test_a_cloth_with_no_material_is_cotton_with_half_shares_at_the_boundary():
    cloth = ec.Cloth.grid(3, 3, size=(2, 4))
    scene(cloth)
    np.testing.assert_allclose(cloth.masses, 0.15 * 2 * np.outer([0.5, 1, 0.5], [0.5, 1, 0.5]).ravel())


@pytest.mark.parametrize("name", ["cotton", "Silk", "denim", "knit"])
def test_a_preset_drapes_as_real_fabrics_do(name):
    fabric = ec.Fabric.preset(name)
    assert 0.0115 < (fabric.bend / (fabric.density * G)) ** (1 / 3) < 0.0295


@pytest.mark.parametrize(
    ("deformation", "modulus"),
    [
        (np.diag([1, 1, 1.01]), 3000),
        (np.diag([1.01, 1, 1]), 700),
        ([[1, 0, np.sin(0.01)], [0, 1, 0], [0, 0, np.cos(0.01)]], 40),
    ],
    ids=["warp", "weft", "shear"],
)
def test_warp_weft_and_shear_are_independent(deformation, modulus):
    fabric = ec.Fabric(stretch=(3000, 700), shear=40, bend=1)
    energy = held(ec.Cloth.grid(7, 12, size=(2, 1)), fabric, deformation)
    assert energy == pytest.approx(0.5 * modulus * 0.01**2 * 2, rel=1e-3)


@pytest.mark.parametrize("degrees", [0, 30, 90])
def test_a_mesh_is_isotropic_with_a_poisson_ratio_of_three_tenths(degrees):
    along = np.array([np.cos(np.radians(degrees)), 0, np.sin(np.radians(degrees))])
    across, cloth = np.cross(along, (0, 1, 0)), KINDS["mesh"]()
    directions = np.diff(cloth.positions[cloth.edges], axis=1)[:, 0] / cloth.initial_lengths[:, None]
    deformation = np.eye(3) + 0.001 * (np.outer(along, along) - 0.3 * np.outer(across, across))
    assert held(cloth, ec.Fabric(stretch=1000, bend=0), deformation) == pytest.approx(0.5 * 1000 * 0.001**2, rel=1e-6)
    np.testing.assert_allclose(cloth.tensions, (directions @ along) ** 2, atol=2e-3)


def test_tension_is_the_weight_below_for_each_metre_of_width():
    cloth = ec.Cloth.grid(5, 11, size=(0.3, 1))
    world, _ = scene(cloth, ec.Fabric(0.2, (2000, 50)), ec.Pins("top"))
    world.run(seconds=2)
    warp = np.diff(cloth.edges)[:, 0] == 5
    below = 1 - (cloth.edges[warp, 0] // 5 + 0.5) / 10
    np.testing.assert_allclose(cloth.tensions[warp], 0.2 * G * below, rtol=1e-3)
    np.testing.assert_allclose(cloth.tensions[~warp], 0, atol=1e-6)
    assert world.history()["elastic_energy"][-1] == pytest.approx(0.3 * (0.2 * G) ** 2 / (6 * 2000), rel=0.01)
    assert world.history()["pin_force"][-1] == pytest.approx(0.3 * 0.2 * G, rel=1e-3)


@both_kinds
@pytest.mark.parametrize(
    ("change", "factor"),
    [
        (lambda world, cloth, fabric: setattr(fabric, "stretch", 250), 4),
        (lambda world, cloth, fabric: setattr(fabric, "density", 0.6), 3),
        (lambda world, cloth, fabric: world.add_component(1, ec.Fabric(0.1, 1000)), 0.5),
        (lambda world, cloth, fabric: cloth.stiffness_scale.fill(5), 0.2),
        (lambda world, cloth, fabric: cloth.masses.__imul__(2), 2),
    ],
)
def test_a_change_mid_run_changes_the_sag(make, change, factor):
    cloth, fabric = make(), ec.Fabric(0.2, 1000)
    world, _ = scene(cloth, fabric, ec.Pins("top"), ec.Drag(10))
    world.run(seconds=1.5)
    before = -cloth.positions[-12:, 2].mean() - 1
    change(world, cloth, fabric)
    world.run(seconds=1.5)
    assert -cloth.positions[-12:, 2].mean() - 1 == pytest.approx(factor * before, rel=0.02)


@both_kinds
def test_cloth_that_has_yielded_all_over_rests_at_its_new_size(make):
    world, _ = scene(cloth := make(), ec.Drag(10), gravity=(0, 0, 0))
    cloth.rest_lengths *= 0.9
    world.run(seconds=2)
    np.testing.assert_allclose(cloth.strains, 0, atol=0.01)


@both_kinds
def test_flat_cloth_buckles_when_its_ends_are_pushed_together(make):
    cloth, pins = make(), ec.Pins("top", "bottom")
    world, _ = scene(cloth, ec.Fabric(bend=1e-3), pins, ec.Drag(3), gravity=(0, 0, 0))
    for _ in range(60):
        pins.targets[12:, 2] += 0.2 / 60
        world.step()
    world.run(seconds=3)
    assert np.abs(cloth.positions[:, 1]).max() > 0.03
    assert abs(pins.forces[:12, 2].sum()) < 0.005 * 5000 * 0.2


def test_a_coarse_mesh_does_not_lock_over_a_bar():
    cloth = irregular_cloth(12, 12, 1, 1, v=(0, 1, 0))
    world, _ = scene(cloth, ec.Drag(4))
    world.create_entity(ec.CapsuleCollider((-1, 0.5, -0.1), (2, 0.5, -0.1), 0.1, friction=2))
    world.run(seconds=2.5)
    exact = -0.1 - (0.5 - (0.1 + 0.05 * np.median(cloth.initial_lengths)) * np.pi / 2)  # with its skin
    assert cloth.positions[[*range(12), *range(132, 144)], 2].mean() == pytest.approx(exact, rel=0.06)


def test_a_rope_bends_about_its_rest_shape():
    def angles():
        spans = np.diff(arc.positions, axis=0)
        return np.arctan2(np.linalg.norm(np.cross(spans[:-1], spans[1:]), axis=1), (spans[:-1] * spans[1:]).sum(axis=1))

    arc = rope(np.array([(np.cos(a), np.sin(a), 0) for a in np.linspace(0, 2, 9)]))
    world, _ = scene(arc, ec.Fabric(density=0.1, stretch=1000, bend=0.5), ec.Drag(5), gravity=(0, 0, 0))
    arc.velocities[0] = (10, 0, 0)
    world.run(3)
    assert np.abs(angles() - 0.25).max() > 0.05
    come_to_rest(world, arc)
    np.testing.assert_allclose(angles(), 0.25, atol=1e-4)


def test_a_mesh_edge_still_holds_when_both_its_triangles_are_torn():
    cloth = ec.Cloth.from_mesh([(0, 0, 0), (0, 0, -1), (1, 0, -0.5), (-1, 0, -0.5)], [(0, 1, 2), (1, 0, 3)])
    world, _ = scene(cloth, ec.Fabric(0.3, 100), ec.Pins(0, 2, 3), ec.Drag(10))
    cloth.break_edges([1, 2, 3, 4])
    world.run(seconds=2)
    assert cloth.tensions[0] * 1.0 == pytest.approx(0.1 * G, rel=1e-3)  # it stands for a width of 1 m
    assert cloth.strains[0] == pytest.approx(0.1 * G / 100, rel=1e-3)


def test_pins_that_speed_a_cloth_up_feel_its_inertia():
    cloth, pins = ec.Cloth.grid(6, 6), ec.Pins("top")
    world, _ = scene(cloth, pins)
    for _ in range(60):
        pins.targets[:, 2] = 0.5 * 3 * (world.time + world.dt) ** 2
        world.step()
    assert pins.force[2] == pytest.approx(-0.15 * (G + 3), rel=0.01)


def test_a_plug_in_spring_does_not_pump_energy_in():
    world, _ = scene(cloth := ec.Cloth.grid(8, 8), gravity=(0, 0, 0))
    cloth.positions[:, 1] = 0.1
    world.add_system(system(700, lambda *_: cloth.forces[:, 1].__isub__(20**2 * cloth.masses * cloth.positions[:, 1])))
    world.run(seconds=5)
    assert np.hypot(cloth.positions[0, 1], cloth.velocities[0, 1] / 20) == pytest.approx(0.1, rel=0.02)


@pytest.mark.filterwarnings("ignore:substeps=. saves no cycles")
def test_cloths_are_independent_to_the_bit_when_substeps_are_fixed():
    def path(company):
        world, _ = scene(cloth := KINDS["grid"](v=(0, 1, 0)), ec.Pins("top_corners"), substeps=5)
        if company:
            world.create_entity(ec.Cloth.grid(20, 20, origin=(5, 0, 0)), ec.Fabric.preset("leather"), ec.Pins("top"))
        world.run(20)
        return cloth.positions.tobytes()

    assert path(True) == path(False)


def test_a_cloth_past_the_cap_warns_once_and_only_if_its_strain_is_wrong():
    def hang(tolerance):
        world, _ = scene(
            ec.Cloth.grid(8, 8), ec.Fabric(stretch=1e14), ec.Pins("top"), ec.Name("steel"), tolerance=tolerance
        )
        world.run(3)
        return world.peak_strain()

    assert hang(0.002) < 1e-8
    with pytest.warns(ec.AccuracyWarning, match="steel is too stiff") as caught:
        hang(1e-12)
    assert len(caught) == 1


def test_a_constraint_with_too_few_substeps_warns():
    world, _ = scene(ec.Cloth.grid(16, 16), Rail(np.arange(16)), ec.Name("curtain"), substeps=1)
    world.add_system(HoldOnRail())
    with pytest.warns(ec.AccuracyWarning, match="curtain is moved by a constraint"):
        world.run(3)


def test_a_sliver_is_softened_only_while_that_stays_within_the_tolerance():
    def strains(tolerance):
        points = [(x, 0, -z) for z in (0, 0.5, 0.5002, *np.linspace(0.55, 1, 30)) for x in (0, 0.1)]
        cloth = ec.Cloth.from_mesh(points, [(k, k + 1, k + 3, k + 2) for k in range(0, len(points) - 2, 2)])
        world, _ = scene(cloth, ec.Fabric(0.2, 500), ec.Pins("top"), ec.Drag(20), tolerance=tolerance)
        world.run(seconds=1)
        return cloth.strains[(cloth.edges == (2, 4)).all(axis=1)][0]

    exact = 0.2 * G * 0.5 / 500
    assert strains(0.002) == pytest.approx(exact, abs=0.002)
    assert strains(5e-5) == pytest.approx(exact, rel=0.1)


def test_suggest_threshold_reports_on_a_copy():
    cloth, tearing, calls = ec.Cloth.grid(4, 32), ec.Tearing(1e-6), []
    world, entity = scene(cloth, ec.Fabric(0.2, 100, damping=0), ec.Pins("top"), tearing)
    world.on(ec.EdgeTorn, calls.append)
    suggestion = ec.suggest_threshold(world, entity)
    assert suggestion.settled == pytest.approx(0.2 * G / 100, rel=0.05)
    assert suggestion.worst == pytest.approx(2 * 0.2 * G / 100, rel=0.1)  # a sudden load doubles it
    assert (world.frame, calls, tearing.automatic, cloth.positions[:, 2].min()) == (0, [], True, -1)
    tearing.threshold = suggestion.threshold
    world.run(seconds=5)
    assert tearing.broken_total == 0


def flaps(fold):
    """A triangle with a flap on each side. One is folded by this angle, and another by a radian."""
    turns = np.radians([90, 210, 330])
    corners = 0.1 * np.c_[np.cos(turns), np.sin(turns), 0 * turns]
    cloth = ec.Cloth.from_mesh(np.vstack([corners, -2 * corners]), [(0, 1, 2), (3, 2, 1), (4, 0, 2), (5, 1, 0)])
    world = ec.World(dt=1e-5, gravity=(0, 0, 0))
    world.create_entity(cloth, ec.Fabric(stretch=1e-6, bend=1e-3))
    for k, angle in enumerate((fold, 1.0)):
        cloth.positions[3 + k] = -corners[k] * (0.5 + 1.5 * np.cos(angle)) + (0, 0, 0.15 * np.sin(angle))
    world.step()
    return (
        cloth.masses[:, None] * cloth.velocities / world.dt,
        world.history()["elastic_energy"][-1],
        cloth.positions.copy(),
    )


def test_no_force_jumps_as_a_hinge_folds_through_itself():
    before, after = (flaps(np.pi + way * 3e-4)[0] for way in (-1, 1))
    assert np.abs(after - before).max() < 0.01 * np.abs(before).max()


@pytest.mark.parametrize("fold", [0.5, 2.4, 2.7, 2.9, -2.8])
def test_a_hinges_forces_are_the_slope_of_its_energy_at_any_fold(fold):
    (_, low, start), (forces, _, _), (_, high, end) = (flaps(fold + step) for step in (-1e-4, 0, 1e-4))
    assert -(forces * (end - start)).sum() == pytest.approx(high - low, rel=1e-3)
