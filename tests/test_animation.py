"""Bodies that deform. Expected poses follow from the glTF 2.0 specification, or from the frames given."""

import numpy as np
import pytest

import ecs_cloth as ec
from validation import dressing

from .helpers import check, cli, needs_meshes
from .test_gltf import QUARTER_TURN, SQUARE, Model

FACES = [[0, 1, 2], [0, 2, 3]]
TABLE = (SQUARE - (0.5, 0.5, 0)).astype(float)


@pytest.fixture
def model(tmp_path):
    return Model(tmp_path)


def animate(model, path, times, values, interpolation="LINEAR", node=0, name="clip"):
    sampler = {"input": model.accessor(times), "output": model.accessor(values), "interpolation": interpolation}
    channel = {"sampler": 0, "target": {"node": node, "path": path}}
    model.setdefault("animations", []).append({"name": name, "samplers": [sampler], "channels": [channel]})
    (file := model.folder / "a.glb").write_bytes(model.glb())
    return file


def after(seconds, collider):
    world = ec.World(dt=seconds / 2)
    world.create_entity(collider)
    world.run(2)
    return collider.vertices


def turned(points, angle):
    return points @ np.array([[np.cos(angle), np.sin(angle), 0], [-np.sin(angle), np.cos(angle), 0], [0, 0, 1]])


def series(folder, frames, numbers):
    for number, points in zip(numbers, frames, strict=True):
        (folder / f"walk_{number}.obj").write_text("".join(f"v {x} {y} {z}\n" for x, y, z in points) + "f 1 2 3 4\n")
    return folder / "walk_#.obj"


@pytest.mark.parametrize(
    ("path", "values", "interpolation", "expected"),
    [
        ("translation", [[0, 0, 0], [0, 0, 4]], "LINEAR", SQUARE + np.array([0, 0, 1])),
        ("translation", [[0, 0, 3], [0, 0, 4]], "STEP", SQUARE + np.array([0, 0, 3])),
        ("scale", [[1, 1, 1], [5, 9, 1]], "LINEAR", SQUARE * (2, 3, 1)),
        ("rotation", [[0, 0, 0, 1], QUARTER_TURN], "LINEAR", turned(SQUARE, np.pi / 8)),
        ("rotation", [[0, 0, 0, 1], np.negative(QUARTER_TURN)], "LINEAR", turned(SQUARE, np.pi / 8)),
        # Slope, value and slope at each key, of z = t³ + t.
        ("translation", np.outer([9, 0, 1, 13, 10, 9], [0, 0, 1]), "CUBICSPLINE", SQUARE + np.array([0, 0, 0.625])),
    ],
)
def test_a_node_is_a_quarter_of_the_way_through_its_keys(model, path, values, interpolation, expected):
    file = animate(model, path, [0, 2], values, interpolation)
    np.testing.assert_allclose(after(0.5, ec.MeshCollider.from_file(file, animation=0)), expected, atol=1e-6)


def test_morph_targets_come_before_the_skin_and_the_mesh_node_is_ignored(model):
    model.primitive["targets"] = [{"POSITION": model.accessor(np.tile(own, (4, 1)))} for own in np.eye(3)[:2]]
    model.attributes["JOINTS_0"] = model.accessor([[0, 1, 0, 0]] * 4, "u1")
    model.attributes["WEIGHTS_0"] = model.accessor([[0.25, 0.75, 0, 0]] * 4)
    model.node |= {"skin": 0, "translation": [7, 7, 7]}
    model["nodes"] += [{"children": [2], "translation": [0, 0, 1]}, {"rotation": QUARTER_TURN}]
    model["skins"], model["scenes"][0]["nodes"] = [{"joints": [1, 2]}], [0, 1]
    file, morphed = animate(model, "weights", [0, 1], [0, 0, 2, 4]), SQUARE + np.array([1, 2, 0])
    expected = 0.25 * morphed + 0.75 * turned(morphed, np.pi / 2) + (0, 0, 1)
    np.testing.assert_allclose(after(0.5, ec.MeshCollider.from_file(file, animation="clip")), expected, atol=1e-6)


@needs_meshes
def test_a_real_skin_matches_an_independent_calculation():
    check(dressing.skin())


def test_clips_are_chosen_by_name_or_number_and_an_unused_one_is_told_of(model):
    animate(model, "translation", [0, 1], [[0, 0, 0], [0, 0, 1]], name="rise")
    file = animate(model, "translation", [0, 1], [[0, 0, 0], [0, 0, -1]], name="sink")
    heights = [after(3, ec.MeshCollider.from_file(file, animation=own))[0, 2] for own in ("sink", 0, 1, False)]
    assert heights == [-1, 1, -1, 0]
    with pytest.warns(UserWarning, match="animation that is not used .*rise, sink"):
        ec.MeshCollider.from_file(file)
    with pytest.warns(ec.RepairWarning, match="animations passed over"):
        ec.Cloth.from_file(file)
    for clip, message in (("sunk", "no animation called 'sunk'.*sink"), (2, "no animation 2.*0 to 1")):
        with pytest.raises(ec.FileError, match=message):
            ec.MeshCollider.from_file(file, animation=clip)


def test_a_mesh_is_stood_up_sized_turned_and_moved_in_that_order(model):
    file = animate(model, "translation", [0, 1], [[0, 0, 0], [0, 1, 0]])
    options = {"up": "y", "size": 3, "rotation": (0, 0, np.pi / 2), "origin": (1, 2, 3)}
    expected = 3 * SQUARE[:, [2, 0, 1]] + (1, 2, 3)
    with pytest.warns(ec.RepairWarning):
        np.testing.assert_allclose(ec.Cloth.from_file(file, **options).positions, expected, atol=1e-6)
    risen = after(1, ec.MeshCollider.from_file(file, animation=0, **options))
    np.testing.assert_allclose(risen, expected + np.array([0, 0, 3]), atol=1e-6)


@pytest.mark.parametrize(
    ("loop", "seconds", "height"), [(False, 0.75, 2), (False, 9, 3), (True, 1.25, 1.5), (True, 2, 1)]
)
def test_frames_are_joined_by_lines_and_the_last_holds_or_leads_to_the_first(loop, seconds, height):
    frames = [100 * TABLE + (0, 0, z) for z in (0, 1, 3)]
    assert after(seconds, ec.MeshCollider.from_frames(frames, FACES, 2, loop))[:, 2] == pytest.approx(height)


def test_a_series_goes_by_its_numbers(tmp_path):
    name = series(tmp_path, [TABLE + np.array([0, 0, z]) for z in (0, 1, 5)], (8, 9, 11))
    assert after(0.2, ec.MeshCollider.from_file(name, fps=10))[:, 2] == pytest.approx(3)
    with pytest.raises(ec.FileError, match="needs its fps"):
        ec.MeshCollider.from_file(name)


def test_frames_of_differing_vertex_counts_are_named(tmp_path):
    frames = [TABLE, TABLE, np.vstack([TABLE, (0, 0, 1)])]
    with pytest.raises(ValueError, match="frame 2 has 5 vertices, but frame 0 has 4"):
        ec.MeshCollider.from_frames(frames, FACES, 24)
    with pytest.raises(ec.FileError, match="walk_2.obj: it has 5 vertices, but walk_0.obj has 4"):
        ec.MeshCollider.from_file(series(tmp_path, frames, range(3)), fps=24)


def test_a_usd_stage_gives_its_own_unit_up_axis_and_rate(tmp_path):
    (file := tmp_path / "a.usda").write_text("""#usda 1.0
(metersPerUnit = 0.01; upAxis = "Y"; timeCodesPerSecond = 10; startTimeCode = 5; endTimeCode = 15)
def Xform "root" {
    double3 xformOp:translate.timeSamples = {5: (0, 0, 0), 15: (100, 0, 0)}
    uniform token[] xformOpOrder = ["xformOp:translate"]
    def Mesh "body" {
        int[] faceVertexCounts = [3]
        int[] faceVertexIndices = [0, 1, 2]
        point3f[] points.timeSamples = {5: [(0, 0, 0), (100, 0, 0), (0, 100, 0)], 15: [(0, 0, 0), (100, 0, 0), (0, 300, 0)]}
    }
}""")  # noqa: E501
    expected = [(0.5, 0, 0), (1.5, 0, 0), (0.5, 0, 2)]
    np.testing.assert_allclose(after(0.5, ec.MeshCollider.from_file(file, animation=0)), expected, atol=1e-6)


def carried(frames, fps, *more, friction=1.0):
    world = ec.World()
    world.create_entity(ec.MeshCollider.from_frames(frames, FACES, fps, friction=friction), *more)
    cloth = ec.Cloth.grid(5, 5, size=(0.2, 0.2), origin=(-0.1, -0.1, 0.0025), v=(0, 1, 0))
    world.create_entity(cloth, ec.Fabric(friction=friction))
    return world, cloth


@pytest.mark.parametrize("friction", [0.05, 1.0])
def test_a_body_carries_cloth_as_far_as_friction_can(friction):
    times = np.arange(31) / 60
    world, cloth = carried([TABLE + np.array([t * t, 0, 0]) for t in times], 60, friction=friction)
    world.run(seconds=0.5)
    assert cloth.positions[:, 0].mean() == pytest.approx(min(2, friction * 9.81) * 0.5**2 / 2, rel=0.03)


def test_a_body_that_leaps_in_one_frame_takes_the_cloth_along():
    world, cloth = carried([TABLE, TABLE + np.array([0, 0, 0.2])], 60)
    world.step()
    assert cloth.positions[:, 2].min() > 0.2


def test_a_motion_moves_and_turns_an_animation():
    motion = ec.Motion([(0, (0, 0, 0)), (1, (0, 0, -1))], rotation=[(0, (0, 0, 0)), (1, (0, 0, 1))])
    world = ec.World(dt=0.25)
    world.create_entity(body := ec.MeshCollider.from_frames([TABLE, 3 * TABLE], FACES, 1), motion)
    world.run(2)
    np.testing.assert_allclose(body.vertices, turned(2 * TABLE, 0.5) - (0, 0, 0.5), atol=1e-12)


@pytest.mark.parametrize(("max_strain", "strain"), [(None, 0.5), (0.02, 0.02)])
def test_what_is_attached_stretches_with_the_skin_up_to_its_limit(max_strain, strain):
    world = ec.World()
    body = world.create_entity(ec.MeshCollider.from_frames([TABLE, 1.5 * TABLE + (0, 0, 0.1)], FACES, 4))
    cloths = [ec.Cloth.grid(5, 3, size=(0.2, 0.1), origin=(-0.1, y, -0.01)) for y in (-0.2, 0.2)]
    for cloth in cloths:
        world.create_entity(ec.Attach(world.create_entity(cloth), "top", to=body, max_strain=max_strain))
    world.run(seconds=0.3)
    for cloth, y in zip(cloths, (-0.3, 0.3), strict=True):
        expected = [(x * (1 + strain), y, 0.09) for x in np.linspace(-0.1, 0.1, 5)]
        np.testing.assert_allclose(cloth.positions[:5], expected, atol=2e-4)


@pytest.mark.parametrize("form", ["rig", "frames"])
def test_an_animation_survives_a_checkpoint_without_its_file(model, form, tmp_path):
    model.primitive["targets"] = [{"POSITION": model.accessor(np.tile([0.1, 0, 0.05], (4, 1)))}]
    file, world = animate(model, "weights", [0, 0.2, 0.4], [0, 1, 0]), ec.World()
    body = (
        ec.MeshCollider.from_file(file, animation=0, loop=True)
        if form == "rig"
        else ec.MeshCollider.from_frames([SQUARE, SQUARE + np.array([0.1, 0, 0.05])], FACES, 5, loop=True)
    )
    cloth = world.create_entity(ec.Cloth.grid(5, 5, size=(0.2, 0.2), origin=(0.4, 0.4, 0.003), v=(0, 1, 0)))
    world.create_entity(ec.Attach(cloth, [0, 1], to=world.create_entity(body), max_strain=0.01))
    world.run(5)
    ec.save_checkpoint(world, tmp_path / "saved.npz")
    file.unlink()
    twin = ec.load_checkpoint(tmp_path / "saved.npz")
    for each in (world, twin):
        each.run(25)
    assert np.array_equal(twin.particles.position, world.particles.position)
    assert twin.get_component(ec.MeshCollider)[0][1].vertices[0] == pytest.approx([0.05, 0, 0.025])


def test_a_run_keeps_its_series_and_each_pose(tmp_path):
    series(tmp_path, [TABLE, TABLE + np.array([0, 0, 0.1])], (1, 2))
    np.save(tmp_path / "frames.npy", [TABLE + np.array([3, 0, z]) for z in (0, 0.2)])
    (tmp_path / "scene.toml").write_text(f"""
        [entities.body]
        mesh_collider = {{ file = "walk_#.obj", fps = 10 }}
        [entities.other]
        mesh_collider = {{ frames = "frames.npy", faces = {FACES}, fps = 10 }}
        [entities.cape]
        cloth = {{ outline = [[0, 0], [0.2, 0], [0, 0.2]], spacing = 0.05, origin = [0, 0, 0.01] }}
        [entities.clasp]
        attach = {{ cloth = "cape", particles = {{ along = [[0, 0, 0], [0.2, 0, 0]] }}, to = "body" }}
    """)
    cli("run", "scene.toml", "--out", "run", "--frames", 3, cwd=tmp_path)
    for file in tmp_path.glob("walk_*"):
        file.unlink()
    cli("run", "run/scene.toml", "--out", "again", "--frames", 3, cwd=tmp_path)
    with np.load(tmp_path / "again" / "frames" / "00000001.npz") as chunk:
        assert chunk["body/nodes"][:, 0, 2] == pytest.approx(np.arange(1, 4) / 60)
        assert chunk["other/nodes"][:, 0, 2] == pytest.approx(np.arange(1, 4) / 30)
        assert chunk["cape/positions"][-1, :, 2].max() == pytest.approx(0.06, abs=0.003)


def test_a_thin_rod_that_bends_does_not_take_the_cloth_round_it_for_a_pinch():
    y, angle = np.meshgrid(np.linspace(-0.2, 0.2, 9), np.arange(8) * np.pi / 4, indexing="ij")
    frames = [np.dstack([0.005 * np.cos(angle), y, 0.005 * np.sin(angle) + rise * y**2]) for rise in (0, 0.2)]
    beside = (here := np.arange(64)) - here % 8 + (here + 1) % 8
    world, cloth = ec.World(), ec.Cloth.grid(40, 8, (0.8, 0.14), (-0.4, -0.07, 0.008), v=(0, 1, 0))
    faces = np.c_[here, beside, beside + 8, here + 8]
    rod = world.create_entity(ec.MeshCollider.from_frames(np.reshape(frames, (2, -1, 3)), faces, 2, loop=True))
    world.create_entity(cloth, ec.Fabric.preset("denim"), ec.Drag(8))
    world.run(seconds=1)
    assert rod not in world.crossings() and cloth.positions[:, 2].max() > 0.002


def test_cloth_is_bound_to_a_body_that_was_swapped_just_before_a_checkpoint(tmp_path):
    world = ec.World()
    body = world.create_entity(ec.MeshCollider(TABLE, FACES))
    cape = world.create_entity(ec.Cloth.grid(3, 3, (0.1, 0.1), (0, 0, 0.01), v=(0, 1, 0)))
    world.create_entity(ec.Attach(cape, "center", to=body))
    world.run(2)
    world.add_component(body, ec.MeshCollider.from_frames([TABLE[::-1] * 2] * 2, FACES, 1))
    ec.save_checkpoint(world, tmp_path / "saved.npz")
    for each in (world, twin := ec.load_checkpoint(tmp_path / "saved.npz")):
        each.step()
    assert twin.particles.position[4] == pytest.approx([0.05, 0.05, 0.01])
