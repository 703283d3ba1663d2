import json
import random
import zipfile
from collections import OrderedDict, defaultdict, deque
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ecs_cloth as ec
from components.torus import TorusCollider
from ecs_cloth.core.registry import REGISTRY
from ecs_cloth.io import archive

from . import everything
from .helpers import pairs, same_columns, sheet, system, tears

DATA = Path(__file__).parent / "data"


@pytest.fixture
def reload(tmp_path):
    def save_and_load(world, plugins=()):
        ec.save_checkpoint(world, tmp_path / "saved.npz")
        return ec.load_checkpoint(tmp_path / "saved.npz", plugins)

    return save_and_load


def go_on_alike(world, twin, frames=6):
    events = tears(world), tears(twin)
    for each in (world, twin):
        each.run(frames)
    assert events[0] == events[1]
    assert same_columns(world.particles, twin.particles) and same_columns(world.edges, twin.edges)
    assert same_columns(world.history(), twin.history())
    assert all(same_columns(own, twin.history(entity)) for entity, own in world.history().cloths.items())


def described(value, depth=0):
    """Every attribute, down to numbers, without regard to identity."""
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype, value.tobytes()
    if isinstance(value, dict):
        return {str(key): described(item, depth) for key, item in value.items()}
    if isinstance(value, list | tuple | deque):
        return [described(item, depth) for item in value]
    if isinstance(value, type) or not hasattr(value, "__dict__"):
        return value
    wiring = ("_found", "_turn", "_claimed_by", "_dashpots")  # the last has padding; `go_on_alike` shows it is whole
    return type(value) if depth else {k: described(v, 1) for k, v in vars(value).items() if k not in wiring}


def test_the_test_scene_has_every_built_in_component():
    world = everything.whole()
    built_in = {kind for kind, _ in REGISTRY.values() if kind.__module__.startswith("ecs_cloth.components")}
    assert built_in <= {type(component) for _, component in world.get_component(object)}


@pytest.mark.parametrize("frames", [0, 1, 7])
def test_a_world_of_every_component_goes_on_bit_for_bit(frames, reload):
    world = everything.whole()
    world.run(frames)
    twin = reload(world, everything)
    assert [(e, described(c)) for e, c in world.get_component(object)] == [
        (e, described(c)) for e, c in twin.get_component(object)
    ]
    go_on_alike(world, twin)
    assert world.history()["broken_total"][-1] > 5
    assert same_columns(world.stores["kicks"], twin.stores["kicks"])
    assert same_columns(world.history("imp"), twin.history("imp"))


@pytest.mark.filterwarnings("ignore:substeps=. saves no cycles")
def test_what_was_deleted_replaced_or_shared_stays_so(reload):
    world, cotton = ec.World(substeps=3, seed=4), ec.Fabric()
    gone, first, second = (world.create_entity(ec.Name(n), sheet(spacing=0.1), cotton) for n in ("gone", "a", "b"))
    seam = world.create_entity(ec.Seam(gone, "top", first, "top"))
    world.create_entity(TorusCollider((0.2, 0, -0.45), 0.2, 0.05))
    world.remove_system(ec.Cut)
    world.run(2)
    world.delete_entity(gone)
    world.add_component(first, sheet(4, 3, 0.1, origin=(3, 0, 0)))  # its rows now follow the second's
    world.delete_entity(world.create_entity(ec.Drag(1)))
    world.dt, world.gravity = 0.01, (0, 1, -5)
    world.component_for_entity(second, ec.Cloth).break_edges([3])  # announced only in the next frame
    twin = reload(world)
    assert twin.component_for_entity(first, ec.Fabric) is twin.component_for_entity(second, ec.Fabric)
    assert not twin.component_for_entity(seam, ec.Seam).intact.any()
    assert twin.get_system(ec.Cut) is None and twin.time == world.time
    assert twin.create_entity() == world.create_entity() == 7
    assert len(twin.history("gone")["time"]) == 2
    events = tears(twin)
    go_on_alike(world, twin)
    assert pairs(events) == [(1, 7)]


def test_a_plug_in_keeps_hold_of_what_it_made(reload):
    def plugin(world):
        entity = world.create_entity(ball := ec.SphereCollider((0.25, 0.1, -0.2), 0.05))

        def swell(world, _):
            ball.radius += 0.02
            world.record("radius", ball.radius, entity)

        world.add_system(system(800, swell))

    world = ec.World()
    world.create_entity(sheet(spacing=0.1), ec.Pins("top"))
    world.add_plugin(plugin)
    world.run(2)
    go_on_alike(world, twin := reload(world, plugin))
    assert twin.history(2)["radius"][-1] == pytest.approx(0.21)


def test_state_comes_back_with_its_types_and_its_sharing(reload):
    class Keeper(ec.System):
        state = None

        def process(self, world, dt):
            pass

        def get_state(self):
            return self.state

        def set_state(self, state):
            self.state = state

    world, keeper, shared = ec.World(seed=7), Keeper(), [1.5]
    sources = random.Random(1), np.random.RandomState(2), world.rng.spawn(1)[0]
    keeper.state = shared, shared, defaultdict(list, a=[1]), OrderedDict(b=2), *sources
    world.add_system(keeper)
    twin = reload(world, lambda twin: twin.add_system(Keeper()))
    one, other, lists, ordered, *copies = twin.get_system(Keeper).state
    assert one is other and (one, lists["new"], type(ordered)) == ([1.5], [], OrderedDict)
    assert [c.random() for c in (*copies, *twin.rng.spawn(1))] == [s.random() for s in (*sources, *world.rng.spawn(1))]


def test_a_long_history_comes_back_whole(reload):
    world = ec.World()
    world.create_entity(sheet(2, 2), ec.Pins("top"))
    world.add_system(system(100, lambda world, _: world.frame % 200 == 5 and world.record("rare", world.frame)))
    world.run(300)
    probe = world.systems[-1]
    go_on_alike(world, reload(world, lambda twin: twin.add_system(type(probe)())), frames=150)


def test_a_texture_is_stored_in_the_checkpoint(tmp_path, reload):
    Image.new("RGB", (2, 2), "red").save(tmp_path / "red.png")
    world = ec.World()
    world.create_entity(sheet(), ec.Style(texture=tmp_path / "red.png"))
    image = (tmp_path / "red.png").read_bytes()
    (tmp_path / "red.png").unlink()
    ec.record_run(reload(world), tmp_path / "run", frames=0).export(tmp_path / "out.usda")
    assert (tmp_path / "out_entity_1.png").read_bytes() == image


def test_what_cannot_be_stored_is_named(tmp_path):
    world = ec.World()
    world.create_entity(ec.Name("sheet"), sheet(), ec.Tearing(on_tear=print))
    world.create_entity(ec.Name("ball"), ec.SphereCollider((0, 0, 9), 1), ec.Motion(lambda time: (time, 0, 9)))
    world.on(ec.EdgeTorn, print)
    world.add_system(counter := system(100, lambda world, _: setattr(counter, "count", world.frame)))
    world.run(6)
    with pytest.warns(ec.CheckpointWarning, match="sheet's Tearing.on_tear.*ball's Motion.position.*EdgeTorn"):
        ec.save_checkpoint(world, tmp_path / "saved.npz")
    with pytest.warns(ec.CheckpointWarning, match="Probe.count.*on_tear.*Motion.position"):
        twin = ec.load_checkpoint(tmp_path / "saved.npz", lambda twin: twin.add_system(type(counter)()))
    twin.run(3)
    assert twin.component_for_entity(2, ec.SphereCollider).center == pytest.approx((0.1, 0, 9))


def test_what_is_not_registered_is_an_error(tmp_path, reload, monkeypatch):
    world = ec.load_scene(everything.SCENE, everything)
    with pytest.raises(ec.FileError, match="saved.npz: it needs the system Pester"):
        reload(world)
    before = (tmp_path / "saved.npz").read_bytes()
    monkeypatch.delitem(REGISTRY, "gremlin")
    with pytest.raises(ec.FileError, match="saved.npz: it needs the component 'gremlin'"):
        ec.load_checkpoint(tmp_path / "saved.npz", everything)
    with pytest.raises(TypeError, match="imp has a Gremlin, which is not registered"):
        reload(world)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_an_older_component_is_migrated_and_a_later_one_refused(tmp_path, monkeypatch):
    def register(version, **members):
        monkeypatch.delitem(REGISTRY, "stain", raising=False)
        return ec.component("stain", version)(dataclass(type("Stain", (), members)))

    world = ec.World()
    world.create_entity(register(2, __annotations__={"centimetres": float})(250.0))
    ec.save_checkpoint(world, path := tmp_path / "old.npz")
    for version, message in ((1, "later than the registered 1"), (3, "migrate")):
        register(version, __annotations__={"metres": float})
        with pytest.raises(ec.FileError, match=message):
            ec.load_checkpoint(path)
    stain = register(3, __annotations__={"metres": float}, migrate=lambda old, _: {"metres": old["centimetres"] / 100})
    assert ec.load_checkpoint(path).component_for_entity(1, stain).metres == 2.5


@pytest.fixture
def saved(tmp_path):
    world = ec.World()
    world.create_entity(sheet(), ec.Pins("top"))
    ec.save_checkpoint(world, tmp_path / "saved.npz")
    return tmp_path / "saved.npz"


def rewritten(path, change):
    header, arrays = archive.read_archive(path, "checkpoint", 3)
    change(header, arrays)
    archive.write_archive(path, header, arrays)
    return path


def test_a_truncated_or_altered_checkpoint_is_refused_by_name(saved):
    data = saved.read_bytes()
    flipped = data[:500] + bytes([data[500] ^ 1]) + data[501:]
    for damaged in (*(data[:size] for size in range(0, len(data), len(data) // 20)), data[:-1], flipped):
        saved.write_bytes(damaged)
        with pytest.raises(ec.FileError, match="saved.npz: it is truncated or damaged"):
            ec.load_checkpoint(saved)


def test_a_later_format_is_refused_by_name(saved):
    with pytest.raises(ec.FileError, match="saved.npz: this checkpoint has format version 4"):
        ec.load_checkpoint(rewritten(saved, lambda header, _: header.update(version=4)))


def test_an_index_out_of_range_does_not_reach_a_kernel(saved):
    def stray_pin(header, arrays):
        arrays[header["components"][1]["state"]["indices"]["name"]][0] = 10**9

    with pytest.raises(ec.FileError, match="out of range"):
        ec.load_checkpoint(rewritten(saved, stray_pin))


def test_an_archive_may_unpack_to_its_own_size(saved, monkeypatch):
    monkeypatch.setattr("ecs_cloth.io.archive.MAX_UNPACKED_BYTES", 100)
    ec.save_checkpoint(first := ec.load_checkpoint(saved), saved)
    assert (ec.load_checkpoint(saved).particles.position == first.particles.position).all()


def test_an_archive_that_would_unpack_too_large_is_not_unpacked(saved):
    with zipfile.ZipFile(saved, "a") as file:
        file.writestr("huge.npy", b"x")
        file.getinfo("huge.npy").file_size = 2**40
    with pytest.raises(ec.FileError, match="saved.npz: it unpacks to .* over the limit"):
        ec.load_checkpoint(saved)


def test_a_checkpoint_holds_no_pickle_and_loads_none(saved):
    with np.load(saved, allow_pickle=False) as file:
        assert json.loads(file["header.json"])["version"] == 3
        assert all(not file[name].dtype.hasobject for name in file if name != "header.json")
    with zipfile.ZipFile(saved, "a") as file, file.open("extra.npy", "w") as member:
        np.save(member, np.array([None]))
    with pytest.raises(ec.FileError, match="saved.npz"):
        ec.load_checkpoint(saved)


def test_a_checkpoint_of_format_1_opens_whole():
    world = ec.load_checkpoint(DATA / "run_v1" / "checkpoint.npz", everything)
    fresh = ec.load_scene(DATA / "run_v1" / "scene.toml", everything)
    fresh.run(world.frame)
    assert world.frame == len(world.stores["kicks"]) == 4
    shapes = [
        [(e, type(c), sorted(vars(c).keys() - {"_found", "_turn", "_claimed_by"})) for e, c in w.get_component(object)]
        for w in (world, fresh)
    ]
    assert shapes[0] == shapes[1]
    for each in (world, fresh):
        each.step()
    assert np.linalg.norm(world.particles.position - fresh.particles.position, axis=1).mean() < 0.002
