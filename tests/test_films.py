import base64
import pickle
import re
import subprocess
import tracemalloc
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image, ImageSequence

import ecs_cloth as ec
from ecs_cloth.plot.encoding import write_gif

from .helpers import cli

SMALL = (320, 180)
SCENE = """
[entities.wall]
box_collider = { center = [0, 0.5, 0], size = [1, 1, 1] }
style = "red"

[entities.eye]
camera = { position = [0, -2, 0], target = [0, 0, 0], size = [400, 200] }
motion = { position = [[0, [0, -2, 0]], [0.2, [0, -4, 0]]] }
"""


def pictures(path):
    with Image.open(path) as film:
        return [np.array(picture.convert("RGB"), int) for picture in ImageSequence.Iterator(film)]


def red_area(picture):
    return (picture[..., 0] > picture[..., 1] + 100).sum()


def square_area(distance, height):
    return pytest.approx((height / 2 / np.tan(np.radians(20)) / distance) ** 2, rel=0.04)


@pytest.fixture
def run(tmp_path):
    (tmp_path / "scene.toml").write_text(SCENE)
    return ec.record_run(ec.load_scene(tmp_path / "scene.toml"), tmp_path / "run", frames=12)


def test_a_film_is_1280_by_720_and_plays_in_a_notebook(scene, tmp_path):
    for name, tag in (("a.mp4", "<video"), ("a.gif", "<img")):
        film = ec.plot.animate(ec.load_scene(scene), tmp_path / name, frames=3)
        assert isinstance(film, Path) and film == tmp_path / name == pickle.loads(pickle.dumps(film))
        markup = film._repr_html_()
        assert (
            markup.startswith(tag) and base64.b64decode(re.search(r"base64,([^\"]*)", markup)[1]) == film.read_bytes()
        )
        assert film.parent._repr_html_() is None
    assert pictures(tmp_path / "a.gif")[0].shape == (720, 1280, 3)
    about = subprocess.run([imageio_ffmpeg.get_ffmpeg_exe(), "-i", tmp_path / "a.mp4"], capture_output=True, text=True)
    assert "1280x720" in about.stderr


def test_a_run_is_filmed_through_its_own_camera_or_any_other(run, tmp_path):
    def areas(**options):
        return [*map(red_area, pictures(ec.plot.animate(run, tmp_path / "a.gif", fps=10, plot=False, **options)))]

    assert areas() == areas(camera="eye") == [square_area(distance, 200) for distance in (2, 3, 4)]
    assert areas(size=(800, 400))[0] == square_area(2, 400)
    assert areas(camera=ec.Camera((0, -3, 0), (0, 0, 0), size=SMALL)) == [square_area(3, 180)] * 3
    closing = areas(camera=lambda time: ec.Camera((0, 10 * time - 4, 0), (0, 0, 0), size=SMALL))
    assert closing == [square_area(distance, 180) for distance in (4, 3, 2)]
    assert len(set(areas(azimuth=0, size=SMALL))) == 1


def test_render_takes_one_still_of_any_size_with_or_without_the_plot(run, scene, tmp_path):
    cli("render", run.folder, "--frame", 6, "--no-plot", "--size", "600x300")
    (still,) = pictures(run.folder / "still.png")
    assert still.shape == (300, 600, 3) and red_area(still) == square_area(3, 300)
    cli("render", run.folder, "--out", tmp_path / "a.jpg", "--no-plot", "--camera", "0,-5,0:0,0,0")
    assert red_area(pictures(tmp_path / "a.jpg")[0]) == square_area(5, 720)

    world = ec.load_scene(scene)
    beside, alone = (
        pictures(ec.plot.animate(world, tmp_path / "a.png", frames=2, plot=plot, color="style"))[0]
        for plot in (True, False)
    )
    assert (
        world.frame == 4 and (beside[:, 900:].max(axis=2) < 30).sum() > 1000 > (alone[:, 900:].max(axis=2) < 30).sum()
    )


def test_a_small_camera_that_came_late_is_filmed_through(tmp_path):
    class Arrive(ec.System):
        priority = ec.Priority.FRAME_START

        def process(self, world, dt):
            if world.frame == 2:
                world.create_entity(ec.Name("eye"), ec.Camera((0, -3, 0), (0, 0, 0), size=(80, 80)))

    (world := ec.World()).create_entity(ec.BoxCollider((0, 0.5, 0), (1, 1, 1)), ec.Style("red"))
    world.add_system(Arrive())
    film = ec.plot.animate(
        ec.record_run(world, tmp_path / "run", frames=5), tmp_path / "a.gif", camera="eye", plot=False
    )
    assert red_area(pictures(film)[0]) == square_area(3, 720)


def test_rounding_does_not_fill_the_colour_bar():
    (world := ec.World()).create_entity(ec.Cloth.grid(9, 9))
    world.particles.position[:] += np.random.default_rng(0).normal(0, 1e-10, (81, 3))
    assert ec.plot.picture(world, size=SMALL).child_axes[0].get_ylim() == (0, 1e-3)


def test_a_gif_holds_its_pictures_exactly_if_they_have_few_colours(tmp_path):
    rng = np.random.default_rng(0)
    given = rng.integers(0, 256, (40, 3), np.uint8)[rng.integers(0, 40, (4, 30, 50))]
    given[2, :20] = given[1, :20]
    write_gif(tmp_path / "a.gif", iter(given), 25, given)
    assert np.array_equal(pictures(tmp_path / "a.gif"), given)


def test_a_gif_keeps_no_picture_that_it_has_written(tmp_path):
    rng, held = np.random.default_rng(0), []

    def noise(count):
        for _ in range(count):
            held.append(tracemalloc.get_traced_memory()[0])
            yield rng.integers(0, 4, (200, 300, 3), np.uint8)

    tracemalloc.start()
    try:
        write_gif(tmp_path / "a.gif", noise(40), 25, noise(1))
    finally:
        tracemalloc.stop()
    assert held[-1] - held[10] < 200 * 300 * 3


def test_a_picture_goes_on_axes_with_its_colour_bar(scene):
    axes = ec.plot.picture(ec.load_scene(scene), size=SMALL, limits=(0, 0.1))
    assert axes.images[0].get_array().shape == (180, 320, 3)
    assert (axes.child_axes[0].get_ylabel(), axes.child_axes[0].get_ylim()) == ("strain", (0, 0.1))


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("a.gif", {"size": (9000, 720)}, "over the limit of 8192"),
        ("a.gif", {"size": (64, 48)}, "under a film's limit of 128 x 72"),
        ("a.mp4", {"size": (321, 180)}, "sides must be even"),
        ("a.gif", {"frame": 0}, "one frame is a still"),
        ("a.png", {"fps": 10}, "a still has no fps"),
        ("a.gif", {"camera": "eye"}, "no entity named 'eye' has a Camera"),
        ("a.gif", {"camera": (0, 1, 2)}, "camera must be a Camera"),
        ("a.gif", {"camera": lambda time: None}, "must return a Camera"),
        ("a.gif", {"camera": ec.Camera((1, 1, 1), (0, 0, 0)), "azimuth": 10}, "give one of them"),
        ("a.avi", {}, "must end in .gif or .mp4"),
    ],
)
def test_a_film_that_cannot_be_made_is_refused_before_the_world_is_stepped(scene, tmp_path, name, options, words):
    world = ec.load_scene(scene)
    with pytest.raises((ValueError, TypeError), match=words):
        ec.plot.animate(world, tmp_path / name, frames=2, **options)
    assert world.frame == 0 and not (tmp_path / name).exists()


def test_a_worlds_film_can_show_a_built_in_column(tmp_path):
    world = ec.World()
    world.create_entity(ec.Cloth.grid(4, 4))
    camera = ec.Camera((0.5, -1, -0.55), (0.5, 0, -0.55), 20, (320, 180))  # which the falling cloth fills
    options = {"color": "velocity", "limits": (0, 1), "camera": camera, "plot": False}
    with Image.open(ec.plot.animate(world, tmp_path / "fall.gif", seconds=0.2, **options)) as film:
        still = np.array(film.convert("RGB").getpixel((120, 90)))
        film.seek(film.n_frames - 1)  # at g t = 2 m/s, which is off the top of the scale
        assert np.abs(film.convert("RGB").getpixel((120, 90)) - still).max() > 60
