"""A checkpoint of any released format opens whole, and the present format outlives changes to the code."""

import json
import re

import numpy as np
import pytest

import ecs_cloth as ec
from ecs_cloth import fluid
from ecs_cloth.core.registry import REGISTRY
from ecs_cloth.io import archive, checkpoint

from . import formats
from .helpers import same_columns, sheet, system

# On this processor, which may round otherwise.
WORKED_OUT = "/strains", "/tensions"
LATER_WORKED_OUT = *WORKED_OUT, "/volume", "/intrinsics", "/extrinsics", "/gaps", "/centers", "/particle_mass"
FIXTURES = [(version, name) for version in range(1, checkpoint.VERSION + 1) for name in formats.WORLDS]


def fixture(version, name):
    return formats.DATA / f"format_{version}" / f"{name}.npz"


def header_of(path):
    with np.load(path) as file:
        return json.loads(file["header.json"])


def altered(source, target, change):
    header, arrays = archive.read_archive(source, "checkpoint", checkpoint.VERSION)
    change(header, arrays)
    archive.write_archive(target, header, arrays)
    return target


def component(header, name):
    return next(packed for packed in header["components"] if packed["name"] == name)


def test_the_fixtures_of_format_1_hold_every_released_component():
    held = {packed["name"] for name in formats.WORLDS for packed in header_of(fixture(1, name))["components"]}
    assert len({name for name in held if REGISTRY[name].kind.__module__.startswith("ecs_cloth.")}) == 32


def test_the_fixtures_of_format_3_hold_every_component():
    names = *formats.WORLDS, *formats.SINCE_3
    held = {packed["name"] for name in names for packed in header_of(fixture(3, name))["components"]}
    assert held >= {name for name, entry in REGISTRY.items() if entry.kind.__module__.startswith("ecs_cloth.")}


def loaded_as_seen(version, name, plugins=(), worked_out=WORKED_OUT):
    """The world, and what its writer saw."""
    world = ec.load_checkpoint(path := fixture(version, name), plugins)
    now = formats.observed(world)
    with np.load(path.with_stem(f"{name}_seen")) as file:
        then = dict(file)
    for key in (key for key in then if not key.startswith("later/") and not key.endswith("/scene_forms")):
        if key.endswith(worked_out):
            np.testing.assert_allclose(now[key], then[key], rtol=1e-9, atol=1e-9, err_msg=key)
        else:
            np.testing.assert_array_equal(now[key], then[key], err_msg=key)
    return world, then


@pytest.mark.parametrize("name", formats.SINCE_3)
def test_a_fixture_of_later_components_loads_as_its_writer_saw_it_and_goes_on_alike(name):
    world, then = loaded_as_seen(3, name, worked_out=LATER_WORKED_OUT)
    world.run(2)
    np.testing.assert_allclose(world.particles.position, then["later/position"], atol=0.002)
    for entity, water in world.get_component(fluid.Fluid):
        if not world.try_component(entity, fluid.Elastic):
            assert world.history(entity)["mass"] == pytest.approx(
                then[f"later/mass/{entity}"], abs=2.1 * water.particle_mass
            )


@pytest.mark.parametrize(("version", "name"), FIXTURES)
def test_a_fixture_loads_exactly_as_its_writer_saw_it_and_goes_on_alike(version, name):
    world, then = loaded_as_seen(version, name, formats.WORLDS[name][1])
    world.run(2)
    # Cloth now holds off water from further away than when these were written, by up to half a spacing.
    alike = max((water.spacing / 2 for _, water in world.get_component(fluid.Fluid)), default=0.002)
    for _, cloth in world.get_component(ec.Cloth):
        assert np.linalg.norm(cloth.positions - then["later/position"][cloth.rows], axis=1).mean() < alike
    for entity, _ in world.get_component(fluid.Fluid):
        water, towel = world.history(entity), world.history("towel")
        balance = water["mass"] + water["drained"] - water["poured"] + towel["absorbed"]
        assert balance == pytest.approx(balance[0], rel=1e-12)


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_checkpoint_runs_on_under_the_frame_rule(version):
    world = ec.load_checkpoint(fixture(version, "scripted"), formats.plugin)
    assert [tearing.timing for _, tearing in world.get_component(ec.Tearing)] == ["frame"] * 2
    strip = world.component_for_entity(world.entity("strip"), ec.Cloth)
    assert strip.damage[30] == 1 and np.array_equal(strip.damage, ~strip.live)


@pytest.mark.parametrize("version", range(1, checkpoint.VERSION + 1))
def test_built_in_things_in_a_users_state_come_back(version):
    world = ec.load_checkpoint(fixture(version, "scripted"), formats.plugin)
    ((_, wardrobe),), state = world.get_component(formats.Wardrobe), world.get_system(formats.Soak).state
    fabric, ball, name = wardrobe.spare
    assert (fabric, ball.radius, ball.center.tolist(), name) == (
        ec.Fabric(stretch=(10, 20)),
        4,
        [1, 2, 3],
        ec.Name("x"),
    )
    assert wardrobe.worn is world.component_for_entity(world.entity("strip"), ec.Fabric)
    assert state["kind"] is ec.Fabric and state["priority"] is ec.Priority.TEAR
    assert [(type(event), event.i, event.j) for event in state["events"]] == [(ec.EdgeTorn, 1, 2)]
    assert world.get_system(ec.Cut) is None and world.get_system(fluid.Erode) is None
    assert (world.get_system(fluid.Soak).priority, world.get_system(formats.Soak).priority) == (300, 100)


@pytest.mark.parametrize("name", formats.WORLDS)
def test_saving_again_loses_nothing_and_stores_no_private_name_or_padding(name, tmp_path):
    plugins = formats.WORLDS[name][1]
    world = ec.load_checkpoint(fixture(1, name), plugins)
    ec.save_checkpoint(world, path := tmp_path / "again.npz")
    header = header_of(path)
    assert not re.findall(r'"_\w+"|ecs_cloth[.\w]*:', json.dumps(header))
    with np.load(path) as file:
        for entity, solver in header["solvers"].items():
            cloth = world.component_for_entity(int(entity), ec.Cloth)
            sizes = {file[value["name"]].size for value in solver["state"].values() if isinstance(value, dict)}
            assert sizes <= {len(cloth.positions), len(cloth.all_edges), len(cloth.faces)}
    twin = ec.load_checkpoint(path, plugins)
    for each in (world, twin):
        each.run(2)
    assert same_columns(world.particles, twin.particles)


def test_format_1_keeps_the_dashpots_of_each_kind_of_cloth(tmp_path):
    """Against the old file's own arrays: a grid's rows were padded to eight."""
    old = fixture(1, "everything")
    ec.save_checkpoint(ec.load_checkpoint(old, formats.everything), new := tmp_path / "new.npz")
    cloths = [packed["state"]["_dashpots"] for packed in header_of(old)["components"] if packed["name"] == "cloth"]
    solvers = [solver["state"] for solver in header_of(new)["solvers"].values()]
    with np.load(old) as before, np.load(new) as after:
        grid, _, bag, cord = (before[packed["array"]] for packed in cloths[:4])
        for index, name, expected in (
            (0, "warp_dashpots", grid[1, :40].reshape(5, 8)[:, :5]),
            (2, "face_dashpots", bag[1, :4]),
            (3, "edge_dashpots", cord[0, :2]),
        ):
            assert np.isfinite(expected).all()
            np.testing.assert_array_equal(after[solvers[index][name]["name"]], expected)


@pytest.mark.parametrize("version", range(1, checkpoint.VERSION + 1))
def test_a_default_system_that_is_newer_than_the_file_stays(version, monkeypatch):
    newer = type("Newer", (ec.System,), {"process": lambda *_: None, "__module__": "ecs_cloth.systems.newer"})
    monkeypatch.setattr("ecs_cloth.world.world.DEFAULT_SYSTEMS", (*ec.world.world.DEFAULT_SYSTEMS, newer))
    world = ec.load_checkpoint(fixture(version, "scripted"), formats.plugin)
    assert world.get_system(newer) is not None and world.get_system(ec.Cut) is None


def test_a_removed_system_stays_removed_and_a_renamed_one_is_found_by_its_id(tmp_path):
    def plugin(name):
        members = {"checkpoint_id": "tally", "get_state": lambda self: self.count, "count": 0}
        members |= {"process": lambda *_: None, "set_state": lambda self, count: setattr(self, "count", count)}
        return lambda world: [world.add_system(s) for s in (type(name, (ec.System,), members)(), system(900, print))]

    world = ec.World()
    world.add_plugin(plugin("Tally"))
    world.remove_system(world.systems[0])
    world.remove_system(ec.Blow)
    next(s for s in world.systems if hasattr(s, "count")).count = 7
    for _ in range(2):
        ec.save_checkpoint(world, path := tmp_path / "saved.npz")
        assert header_of(path)["removed_systems"] == ["Probe", "ecs_cloth.blow"]
        world = ec.load_checkpoint(path, plugin("Counter"))
    assert [(type(s).__name__, s.count) for s in world.systems if hasattr(s, "count")] == [("Counter", 7)]
    assert len(world.systems) == 15


def shorten(packed, arrays):
    name = packed.get("name") or packed["array"]
    arrays[name] = arrays[name][..., :-1]


@pytest.mark.parametrize(
    ("version", "change", "message"),
    [
        (1, lambda h, a: shorten(component(h, "cloth")["state"]["_dashpots"], a), "dashpots have shape"),
        (1, lambda h, a: component(h, "pressure")["state"].pop("_gas"), "Pressure does not fit: its gas is missing"),
        (2, lambda h, a: shorten(h["solvers"]["2"]["state"]["weft_dashpots"], a), "left's solver does not fit: weft"),
        (2, lambda h, a: h["solvers"]["2"]["state"].pop("shear_dashpots"), "left's solver does not fit: shear"),
        (2, lambda h, a: h["solvers"]["2"].update(id="rubber"), "no solver 'rubber'"),
        (2, lambda h, a: shorten(component(h, "cloth")["state"]["nominal_masses"], a), "left's Cloth does not fit"),
        (2, lambda h, a: shorten(component(h, "curvature")["state"]["active"], a), "left's Curvature does not fit"),
        (2, lambda h, a: shorten(component(h, "seam")["state"]["slack"], a), "stitches's Seam does not fit"),
        (2, lambda h, a: component(h, "wind")["state"].update(drift=1.5), "Wind does not fit: drift must be"),
        (2, lambda h, a: component(h, "wind")["state"].update(gusto=1), "no state called 'gusto'"),
        (2, lambda h, a: h["stores"]["particles"]["columns"].pop("velocity"), "'velocity' is missing"),
        (2, lambda h, a: h.update(frame="seven"), r"Expected `int`.*\$.frame"),
    ],
)
def test_state_that_does_not_fit_is_an_error(version, change, message, tmp_path):
    path = altered(fixture(version, "everything"), tmp_path / "altered.npz", change)
    with pytest.raises(ec.FileError, match=f"altered.npz: .*{message}"):
        ec.load_checkpoint(path, formats.everything)


def test_a_system_may_keep_components_in_its_state(tmp_path):
    class Keeper(ec.System):
        held = None

        def process(self, world, dt):
            self.held = world, *(component for _, component in world.get_component(object))

        def get_state(self):
            return self.held

        def set_state(self, state):
            self.held = state

    world = ec.World()
    world.create_entity(cloth := sheet(), pins := ec.Pins("top"))
    world.add_system(keeper := Keeper())
    world.run(2)
    world.restore(world.snapshot())
    assert keeper.held == (world, cloth, pins)
    ec.save_checkpoint(world, tmp_path / "saved.npz")
    twin = ec.load_checkpoint(tmp_path / "saved.npz", lambda twin: twin.add_system(Keeper()))
    assert twin.get_system(Keeper).held == (twin, *(component for _, component in twin.get_component(object)))


def test_a_cloth_that_has_left_for_another_world_is_not_in_the_checkpoint(tmp_path):
    world = ec.World()
    entity = world.create_entity(cloth := sheet(4, 4, 0.1, v=(0, 1, 0)))
    world.create_entity(ec.BoxCollider((0, 0, -0.51), (1, 1, 1)))
    world.run(5)
    world.delete_entity(entity)
    ec.World().create_entity(cloth)
    ec.save_checkpoint(world, tmp_path / "saved.npz")
    assert len(ec.load_checkpoint(tmp_path / "saved.npz").particles) == 0
