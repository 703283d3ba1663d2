"""Expected values are from the pinhole model, and from tracing rays against exact shapes."""

import sys

import numpy as np
import pytest
from matplotlib import colormaps
from PIL import Image

import ecs_cloth as ec
from ecs_cloth import ext, fluid
from validation.water import wet_world

RED, BLUE = (255, 0, 0), (0, 0, 255)


def square(world, y=0.0, side=1.0, *parts, n=9):
    """Upright, about the y axis."""
    return world.create_entity(ec.Cloth.grid(n, n, (side, side), (-side / 2, y, side / 2)), *parts)


def facing(distance=3.0, size=(320, 240)):
    return ec.Camera((0, -distance, 0), (0, 0, 0), size=size)


def rays(camera):
    """(h, w, 3) in the world, each a metre deep. From its arguments alone."""
    (width, height), ahead = camera.size, camera.target - camera.position
    ahead, right = (own / np.linalg.norm(own) for own in (ahead, np.cross(ahead, (0, 0, 1))))
    pixel = 2 * np.tan(np.radians(camera.fov) / 2) / height
    y, x = np.mgrid[:height, :width, :1][:2] + 0.5
    return ahead + pixel * ((x - width / 2) * right - (y - height / 2) * np.cross(right, ahead))


def miss(origins, ways, center):
    """m: how closely each line passes a point."""
    return np.linalg.norm(np.cross(center - origins, ways), axis=-1) / np.linalg.norm(ways, axis=-1)


@pytest.mark.parametrize(
    ("fov", "distance", "size"), [(40, 3, (1280, 720)), (70, 1.1, (640, 480)), (5, 30, (601, 803))]
)
def test_a_squares_pixel_count_and_depth_match_the_pinhole_model(fov, distance, size):
    entity = square(world := ec.World())
    camera, focal = ec.Camera((0, -distance, 0), (0, 0, 0), fov, size), size[1] / 2 / np.tan(np.radians(fov) / 2)
    color, depth, seen = camera.render(world)
    assert (color.shape, color.dtype, depth.shape, seen.shape) == ((*size[::-1], 3), np.uint8, size[::-1], size[::-1])
    assert (seen == entity).sum() == pytest.approx((focal / distance) ** 2, rel=0.01)
    assert depth[seen == entity] == pytest.approx(distance, rel=1e-6)
    assert (seen[np.isinf(depth)] == -1).all() and (seen[np.isfinite(depth)] == entity).all()
    assert camera.intrinsics == pytest.approx(
        np.array([(focal, 0, size[0] / 2 - 0.5), (0, focal, size[1] / 2 - 0.5), (0, 0, 1)])
    )
    bare = camera.render(world, color=None)
    assert bare.color is None and (bare.entity == seen).all() and np.allclose(bare.depth, depth)


@pytest.mark.parametrize("seed", range(6))
def test_of_two_sheets_half_a_millimetre_apart_the_far_one_never_shows(seed):
    rng, world = np.random.default_rng(seed), ec.World()
    order = [(0.0, 1.0, RED, 40), (0.0005, 0.98, BLUE, 23)][:: rng.choice([-1, 1])]
    ids = {color: square(world, y, side, ec.Style(color), n=n) for y, side, color, n in order}
    distance = (1, 3, 100)[seed % 3]
    position = distance * np.array([rng.uniform(-4, 4), -1, rng.uniform(-1, 1)])
    camera = ec.Camera(position, (0, 0, 0), np.degrees(1.3 / np.linalg.norm(position)), (400, 300))
    picture = camera.render(world, background="black")
    assert (picture.entity == ids[RED]).sum() > 5000 and not (picture.entity == ids[BLUE]).any()
    assert (picture.color[..., 2] <= picture.color[..., 1] + 1).all()


@pytest.mark.parametrize("light", [(0, 0, 1), (-1, 0.4, 1.2)])
def test_a_balls_outline_and_shadow_fall_where_geometry_puts_them(light):
    world, center, radius = ec.World(), np.array([0.1, 0.2, 0.6]), 0.3
    ball, floor = world.create_entity(ec.SphereCollider(center, radius)), world.create_entity(ec.PlaneCollider())
    camera = ec.Camera((0.6, -2.6, 1.7), (0.3, 0, 0.3), size=(640, 480))
    picture, ways = camera.render(world, light=light), rays(camera)
    off = miss(camera.position, ways, center) - radius
    assert ((picture.entity == ball) == (off < 0))[np.abs(off) > 0.002].all()  # half a pixel
    points = camera.position + ways * picture.depth[..., None]
    assert np.linalg.norm(points[picture.entity == ball] - center, axis=1) == pytest.approx(radius, abs=0.002)
    assert np.abs(points[picture.entity == floor, 2]).max() < 1e-4

    beyond, grey = miss(points, np.array(light), center) - radius, picture.color[..., 1] / 255
    is_floor = (picture.entity == floor) & (off > 0.01)
    assert grey[is_floor & (beyond < -0.05)].max() < 0.75 and grey[is_floor & (beyond > 0.05)].min() > 0.87
    assert ((grey > 0.75) & (grey < 0.87) & is_floor).sum() > 0.05 * (is_floor & (beyond < 0)).sum()  # it is soft
    assert (is_floor & (grey < 0.81)).sum() == pytest.approx((is_floor & (beyond < 0)).sum(), rel=0.05)


@pytest.mark.parametrize("thickness", [0.002, 0.02, 0.5])
def test_a_table_takes_a_shadow_however_thin_it_is(thickness):
    world, center = ec.World(), np.array([0, 0, 0.06])
    table = world.create_entity(ec.BoxCollider((0, 0, -thickness / 2), (1, 1, thickness)))
    world.create_entity(ec.SphereCollider(center, 0.06))
    camera = ec.Camera((0.3, -0.5, 0.5), (0, 0, 0), size=(640, 480))
    picture, sun = camera.render(world, light=(-1, 0, 1)), np.array([-1, 0, 1])
    on_table = (picture.entity == table) & (miss(camera.position, rays(camera), center) > 0.065)
    beyond = miss(camera.point_cloud(world)[on_table[np.isfinite(picture.depth)]], sun, center) - 0.06
    grey = picture.color[on_table, 1]
    assert grey[beyond < -0.015].max() < 0.9 * np.median(grey[beyond > 0.02])


def test_the_ground_takes_a_shadow_but_has_no_depth():
    (world := ec.World()).create_entity(ec.SphereCollider((0, 0, 0.3), 0.3))
    camera, sun = ec.Camera((0, -3, 2), (0, 0, 0), size=(321, 241)), np.array([-1, 0, 1])
    shaded, bare = (camera.render(world, background="white", light=sun, ground=own) for own in (True, False))
    ways = rays(camera)
    is_under = miss(camera.position - ways * camera.position[2] / ways[..., 2:], sun, np.array([0, 0, 0.3])) < 0.27
    is_under &= miss(camera.position, ways, np.array([0, 0, 0.3])) > 0.32
    assert is_under.sum() > 500 and shaded.color[is_under].max() < 215 and bare.color[is_under].min() == 255
    assert (shaded.depth == bare.depth).all()


@pytest.mark.parametrize("n", [2, 3, 30])
def test_cloth_that_passes_behind_the_camera_is_clipped_cleanly(n):
    world = ec.World()
    world.create_entity(ec.Cloth.grid(n, n, (4, 4), (-2, -2, 0), v=(0, 1, 0)), ec.Style(RED))
    camera = ec.Camera((0.3, -0.4, 0.25), (1, 1, 0.1), 100, (320, 240))
    picture, ways = camera.render(world, background="blue", ground=False), rays(camera)
    exact = -camera.position[2] / ways[..., 2]
    reach = np.where(exact > 0, np.abs(camera.position + ways * exact[..., None])[..., :2].max(axis=2), np.inf)
    assert (np.isfinite(picture.depth) == (reach < 2))[np.abs(reach - 2) > 1e-4].all()
    assert picture.depth[reach < 1.99] == pytest.approx(exact[reach < 1.99], rel=1e-5)
    assert (picture.color[reach < 1.5, 0] > 150).all() and (picture.color[exact < 0] == BLUE).all()


def test_edges_are_antialiased_and_a_fine_mesh_has_no_cracks():
    square(world := ec.World(), 0, 1, ec.Style("black"), n=150)
    camera = ec.Camera((0, -3, 0), (0, 0, 0), size=(320, 240), up=(0.2, 0, 1))
    grey = camera.render(world, background="white", ground=False).color[..., 0] / 255
    covered = (1 - grey) / (1 - grey[120, 160])
    assert covered.sum() == pytest.approx((120 / np.tan(np.radians(20)) / 3) ** 2, rel=0.01)
    assert ((covered > 0.1) & (covered < 0.9)).sum() > 300 and covered[80:160, 120:200].min() > 0.95


def test_a_texture_is_upright_on_both_sides_and_blurs_when_it_is_too_fine(tmp_path):
    quarters = np.uint8([[RED, (0, 255, 0)], [BLUE, (0, 0, 0)]])
    Image.fromarray(quarters).resize((64, 64), 0).save(tmp_path / "quarters.png")
    Image.fromarray(np.uint8(np.indices((999, 999)).sum(axis=0) % 2 * 255)).save(tmp_path / "fine.png")
    square(world := ec.World(), 0, 1, style := ec.Style(texture=tmp_path / "quarters.png"))
    for distance, way in ((3, 1), (-3, -1)):
        seen = facing(distance).render(world).color[[[95], [145]], [135, 185]]
        assert ((seen > 128) == (quarters[:, ::way] > 128)).all()
    Image.fromarray(quarters).save(tmp_path / "four.png")
    style.texture = tmp_path / "four.png"
    assert (facing().render(world).color[[[67], [172]], [107, 212]] < 30)[quarters == 0].all()  # no edge wraps round
    style.texture = tmp_path / "fine.png"
    middle = facing().render(world).color[90:150, 130:190]
    assert 100 < middle.min() <= middle.max() < 150


def test_a_fields_colours_follow_its_bar():
    square(world := ec.World(), n=2)
    world.particles.add_column("heat", float, 0.0)
    world.particles["heat"][:] = world.particles.position[:, 0]
    row = facing().render(world, color="heat", limits=(-0.5, 0.5)).color[120, 110:210] / 255
    exact = colormaps["viridis"]((np.arange(110, 210) - 159.5) * 3 * np.tan(np.radians(20)) / 120 + 0.5)[:, :3]
    assert np.abs(row - exact).max() < 0.1


def test_a_cut_shows_at_once_and_the_gap_as_it_opens():
    entity = square(world := ec.World(), 0, 1, ec.Style("white"), n=10)
    cloth = world.component_for_entity(entity, ec.Cloth)
    cloth.cut((-1, 0, 0), (1, 0, 0))
    picture = facing().render(world)
    assert picture.color[119:121, 110:210].max() < 0.9 * picture.color[100, 110:210].min()
    cloth.positions[cloth.positions[:, 2] < 0] -= (0, 0, 0.2)
    rows = np.flatnonzero(facing().render(world).entity[:, 160] == entity)
    assert np.diff(rows).max() - 1 == pytest.approx(0.2 * 120 / np.tan(np.radians(20)) / 3, abs=1)


class Sign(ext.Checked):
    def __init__(self, kind, cells):
        self.kind, self.cells = kind, cells

    def drawing(self):
        return ext.Drawing(self.kind, {"nodes": np.eye(3)[[0, 2, 1]] * (1, 0, 1), "radius": 0.05}, self.cells)


@pytest.mark.parametrize("recorded", [False, True])
def test_ropes_blades_tanks_terrain_and_a_plugins_things_are_drawn(recorded, tmp_path):
    world, camera = ec.World(), ec.Camera((0, -6, 0), (0, 0, 0), size=(640, 480))
    places = {
        world.create_entity(ec.Cloth.from_edges([(-2, 0, 1), (-1, 0, 1)], [(0, 1)])): (-1.5, 0, 1),
        world.create_entity(ec.Blade((-2, 0, 0), (-1, 0, 0.5))): (-1.5, 0, 0.25),
        world.create_entity(ec.BoxCollider((0, 0, 0), (5, 2, 3), inside=True)): (0, 1, 1.3),
        world.create_entity(ec.HeightfieldCollider([[0, 0], [1, 1]], (1, 1), (1, -0.5, -1.2))): (1.5, 0, -0.7),
        world.create_entity(Sign("mesh", [(0, 1, 2)])): (0.3, 0, 0.3),
        world.create_entity(Sign("lines", [(0, 1)])): (0.5, -0.045, 0.5),
    }
    source = ec.record_run(world, tmp_path, frames=0) if recorded else world
    picture = camera.render(source)
    for entity, place in places.items():
        x, y, depth = camera.intrinsics @ (camera.extrinsics @ (*place, 1))[:3]
        at = round(y / depth), round(x / depth)
        assert (picture.entity[at], picture.depth[at]) == (entity, pytest.approx(depth, abs=0.02))


@pytest.mark.parametrize(("meshed", "has_extra"), [(True, True), (True, False), (False, False)])
def test_water_hides_what_is_behind_it_only_in_part(meshed, has_extra, monkeypatch):
    if not has_extra:
        monkeypatch.setitem(sys.modules, "pysplashsurf", None)
    world = wet_world((fluid.Fluid.sphere((0, 0, 0), 0.3, 0.04), ec.Style(meshed=meshed, clarity=0.5)))
    ((water, _),), bar = world.get_component(fluid.Fluid), world.create_entity(ec.Blade((0, -1, -1), (0, -1, 1)))
    square(world, 0.5, 2, style := ec.Style("white"))
    over_white = facing().render(world)
    style.color = "black"
    over_black = facing().render(world)
    assert over_white.entity[120, [150, 160]].tolist() == [water, bar]
    assert over_white.depth[120, 150] == pytest.approx(2.7, abs=0.05)
    assert (
        over_black.color[120, 150, 2] > 120 and int(over_white.color[120, 150, 0]) - over_black.color[120, 150, 0] > 30
    )


def test_a_point_cloud_lies_on_what_it_shows():
    (world := ec.World()).create_entity(ec.BoxCollider((1, 2, 3), (0.4, 0.4, 0.4)))
    for position in ((2, 1, 4), (1, 2, 5)):
        points = (camera := ec.Camera(position, (1, 2, 3), size=(200, 100))).point_cloud(world)
        assert len(points) == np.isfinite(camera.render(world).depth).sum() > 500
        assert np.abs(points - (1, 2, 3)).max(axis=1) == pytest.approx(0.2, abs=1e-5)


def test_a_camera_follows_a_motion_in_a_world_a_checkpoint_and_a_run(tmp_path):
    world, camera = ec.World(dt=0.1), facing(2, (64, 48))
    world.create_entity(ec.BoxCollider((0, 0.5, 0), (1, 1, 1)))
    world.create_entity(camera, ec.Motion({0: (0, -2, 0), 1: (0, -4, 0)}))
    world.create_entity(panning := facing(), ec.Motion(rotation={0: (0, 0, 0), 1: (0, 0, np.pi)}))
    run = ec.record_run(world, tmp_path / "run", frames=5)
    assert (*camera.position, *camera.target) == pytest.approx((0, -3, 0, 0, 0, 0))
    assert panning.target == pytest.approx((-3, -3, 0)) and panning.at(run, 0).target == pytest.approx((0, 0, 0))
    assert [camera.render(run, frame).depth[24, 32] for frame in (0, 2, 5)] == pytest.approx([2, 2.4, 3], rel=1e-5)
    ec.save_checkpoint(world, tmp_path / "saved.npz")
    (again := ec.load_checkpoint(tmp_path / "saved.npz")).run(5)
    assert again.component_for_entity(2, ec.Camera).render(again).depth[24, 32] == pytest.approx(4, rel=1e-5)


@pytest.mark.parametrize("driven", [False, True])
def test_a_camera_rides_on_its_entitys_collider(driven, tmp_path):
    world, hand, camera = ec.World(), ec.BoxCollider((0, 0, 0), (0.1, 0.1, 0.1)), ec.Camera((0.1, 0, 0), (1, 0, 0))
    path = ec.Motion({0: (0, 0, 0), 0.5: (0, 0, 1)}, {0: (0, 0, 0), 0.5: (0, 0, np.pi / 2)})
    world.create_entity(camera, hand, path, *([ec.RigidBody(0.1), ec.Drive(100)] * driven))
    run = ec.record_run(world, tmp_path, seconds=1)
    assert (*camera.position, *camera.target) == pytest.approx((0, 0.1, 1, 0, 1, 1), abs=0.01)
    assert camera.at(run, 0).position == pytest.approx((0.1, 0, 0))
    hand.place((5, 0, 0), (0, 0, 0))
    assert (*camera.position, *camera.target) == pytest.approx((5.1, 0, 0, 6, 0, 0))


def test_a_camera_that_was_moved_by_hand_sees_a_run_from_where_it_was(tmp_path):
    class Dolly(ec.System):
        priority = ec.Priority.FRAME_START

        def process(self, world, dt):
            camera.position += (0.1, 0, 0)

    (world := ec.World()).create_entity(camera := facing())
    world.create_entity(late := facing(), ec.Motion({0: (7, 7, 7)}))
    world.add_system(Dolly())
    run = ec.record_run(world, tmp_path, frames=3)
    assert [camera.at(run, frame).position[0] for frame in range(4)] == pytest.approx([0, 0.1, 0.2, 0.3])
    assert late.at(run, 0).position.tolist() == [7, 7, 7]


def shares_of_the_view(camera, points):
    """(n, 2), from -1 to 1 across the picture."""
    seen = (np.c_[points, np.ones(len(points))] @ camera.extrinsics.T)[:, :3] @ camera.intrinsics.T
    return (seen[:, :2] / seen[:, 2:] + 0.5) / camera.size * 2 - 1


def test_the_default_view_holds_the_whole_run_with_its_colliders_but_not_a_scrap_that_falls_for_ever(tmp_path):
    world = ec.World()
    world.create_entity(ec.Name("sheet"), cloth := ec.Cloth.grid(8, 8), ec.Fabric.preset("knit"), ec.Pins("top"))
    cloth.cut((-1, 0, -0.35), (2, 0, -0.35))
    world.create_entity(ec.SphereCollider((0, 0, 0.5), 0.1), ec.Motion({0: (0, 0, 0.5), 1: (3, 0, 1), 2: (0, 0, 0.5)}))
    run = ec.record_run(world, tmp_path, seconds=2)
    camera = ec.Camera.framing(run)
    reach = np.abs(shares_of_the_view(camera, [*run.positions("sheet", 0), (3.1, 0, 1), (3, 0, 1.1), (-0.1, 0, 0.5)]))
    assert 0.75 < reach.max() < 1
    assert np.abs(shares_of_the_view(camera, run.positions("sheet"))).max() > 1


def test_a_vast_collider_takes_no_other_out_of_the_default_view():
    (world := ec.World()).create_entity(ec.Cloth.grid(4, 4, (0.4, 0.4), (-0.2, -0.2, 0.62), v=(0, 1, 0)))
    world.create_entity(ec.SphereCollider((0, 0, 0.3), 0.3))
    world.create_entity(ec.BoxCollider((0, 0, -0.05), (6, 6, 0.1)))
    assert (
        0.7
        < np.abs(shares_of_the_view(ec.Camera.framing(world), [(0, 0, 0), (0, -0.3, 0.3), (0, 0.2, 0.62)])).max()
        < 1
    )


def test_a_fall_to_a_floor_is_framed_from_top_to_bottom(tmp_path):
    world = ec.World()
    world.create_entity(ec.Name("sheet"), ec.Cloth.grid(4, 4, (0.5, 0.5), (0, 0, 4), v=(0, 1, 0)), ec.Springs())
    world.create_entity(ec.PlaneCollider())
    run = ec.record_run(world, tmp_path, seconds=1.2)
    points = np.concatenate([run.positions("sheet", frame) for frame in run.frames])
    for elevation in (0, 22, 90):
        assert 0.8 < np.abs(shares_of_the_view(ec.Camera.framing(run, elevation), points)).max() < 1


@pytest.mark.parametrize("size", [(1, 1), (7, 3), (9, 2000), (8192, 2)])
def test_any_size_and_any_state_can_be_drawn(size):
    world = ec.World()
    assert (ec.Camera.framing(world, size=size).render(world, background="red").color == RED).all()
    cloths = [world.component_for_entity(square(world, y), ec.Cloth) for y in range(4)]
    world.particles.position[cloths[1].rows] = 0
    world.particles.position[cloths[2].rows.start] = np.nan
    world.particles.position[cloths[3].rows.start] = 1e200
    picture = ec.Camera((0.01, -0.5, 0.01), (0.01, 0, 0.01), 0.01, size).render(world)
    assert (picture.entity == 1).all()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda w: ec.Camera((1, 2, 3), (1, 2, 3)), "cannot look at itself"),
        (lambda w: (setattr(own := facing(), "position", (0, 0, 0)), own.render(w)), "cannot look at itself"),
        (lambda w: facing(size=(8193, 100)), "8193 x 100 pixels, over the limit of 8192 a side"),
        (lambda w: facing(size=(0, 100)), "size must be at least 1"),
        (lambda w: facing(size=640), r"size must be \(width, height\)"),
        (lambda w: ec.Camera((0, 0, 1), (0, 0, 0), 180), "fov must be from 0.01 to 179 degrees"),
        (lambda w: facing().render(w, color="hue"), "not 'hue'"),
        (lambda w: facing().render(w, frame=3), "only its present frame"),
        (lambda w: facing().render(w, color=None, light=(0, 0, 1)), "color is None"),
        (lambda w: facing().render(w, limits=(0, 1)), "limits are for a field"),
        (lambda w: facing().render(w, light=(0, 0, 0)), "light"),
        (lambda w: (w.create_entity(Sign("mesh", [(0, 1, 7)])), facing().render(w)), "Sign.drawing's triangles"),
    ],
)
def test_what_cannot_be_drawn_is_refused_in_words(call, words):
    square(world := ec.World())
    with pytest.raises((ValueError, IndexError), match=words):
        call(world)
