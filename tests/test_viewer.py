import threading
import time

import numpy as np
import pytest
from matplotlib.colors import to_hex
from PIL import Image

import ecs_cloth as ec
from ecs_cloth import fluid
from ecs_cloth.plot.viewer import Live, Window
from ecs_cloth.plot.viewer.bands import COUNT, sliced
from validation.water import wet_world

from .browser import (
    alerts,
    arrive,
    box_of,
    choose,
    click,
    drag,
    edges,
    field,
    frame,
    mostly,
    needs_browser,
    pixels,
    swatches,
    type_in,
    viewing,
)
from .helpers import cli, wait_for

NAME = "<img src=x> {a}/b"
SHEET = 'cloth = { grid = [16, 16] }\nfabric = "knit"\npins = "top"\ndrag = 5\n'
EDGES = 2 * 16 * 15
SEVERAL = """
[entities.left]
cloth = { grid = [8, 8], origin = [-1.1, 0, 0] }
fabric = "knit"
pins = "top"
wind = { velocity = [0, 3, 0] }
tearing = 0.0005
style = "#20c020"

[entities.right]
cloth = { grid = [6, 6], origin = [0.1, 0, 0] }
fabric = "knit"
pins = "top"

[entities.rule]
tearing = 0.25

[entities.breeze]
wind = { velocity = [1, 0, 0] }
"""


def written(folder, text):
    (folder / "scene.toml").write_text(text)
    return folder / "scene.toml"


@needs_browser
def test_a_stroke_from_off_the_cloth_cuts_it_from_edge_to_edge_and_shows_at_once(tmp_path):
    with viewing(written(tmp_path, f'[entities.sheet]\n{SHEET}style = "#20c020"')) as page:
        choose(page, "Colour", "style")
        wait_for(lambda: mostly(pixels(page), 1).sum() > 50_000)
        left, top, right, bottom = box = box_of(mostly(pixels(page), 1))
        across = (left - 40, (top + bottom) // 2 - 12), (right + 40, (top + bottom) // 2 + 12)

        def has_a_line_across():
            inner = pixels(page, "cut")[top + 100 : bottom - 100, left + 40 : right - 40]
            return (inner.max(axis=2) < 90).any(axis=0).mean() > 0.95

        assert not has_a_line_across()
        drag(page, *across, key="Shift")
        wait_for(lambda: edges(page)["sheet"] <= EDGES - 16)
        wait_for(has_a_line_across)
        assert frame(page) == 0 and box_of(mostly(pixels(page), 1)) == pytest.approx(box, abs=2)  # it did not orbit

        click(page, "Reset")
        wait_for(lambda: edges(page)["sheet"] == EDGES)
        choose(page, "Tool", "cut")
        click(page, "Play")
        wait_for(lambda: frame(page) > 30)
        drag(page, *across)
        wait_for(lambda: mostly(pixels(page), 1).any(axis=1).nonzero()[0].max() < bottom - 80)  # the lower half fell

        choose(page, "Tool", "pull")
        before = box_of(mostly(pixels(page), 1))
        drag(page, (20, 700), (90, 700))
        wait_for(lambda: abs(box_of(mostly(pixels(page), 1))[0] - before[0]) > 15)  # now it orbits


@needs_browser
def test_a_textured_cloth_with_any_name_can_be_stepped_pulled_and_torn(tmp_path):
    checks = np.indices((8, 8)).sum(axis=0) % 2
    Image.fromarray(np.uint8([(220, 20, 20), (20, 20, 220)])[checks]).resize((64, 64), 0).save(tmp_path / "print.png")
    with viewing(written(tmp_path, f'[entities."{NAME}"]\n{SHEET}style = {{ texture = "print.png" }}')) as page:
        wait_for(lambda: mostly(pixels(page, "textured"), 0).sum() > 20_000)
        assert edges(page) == {NAME: EDGES} and page.locator("img[src=x]").count() == 0
        page.keyboard.press("ArrowRight")
        wait_for(lambda: frame(page) == 1)

        # Its own weight strains it by 2%, so only a pull can tear it; or the "1%" that is typed on the way.
        choose(page, "Colour", "strain")
        click(page, "Play")
        wait_for(lambda: frame(page) > 60)
        type_in(page, NAME, "%")
        page.keyboard.press("Home")
        page.keyboard.type("15", delay=150)
        page.get_by_text("Tears at 15% strain").wait_for()
        assert edges(page)[NAME] == EDGES
        drag(page, (340, 380), (340, 740), release=False)
        wait_for(lambda: edges(page)[NAME] < EDGES)
        page.mouse.up()

        click(page, "Pause")
        page.get_by_role("button", name="Play").wait_for()
        now = frame(page) / 60
        page.reload()
        arrive(page)
        ticks = np.array(page.locator(".chart .time").all_text_contents(), float)
        assert ticks[0] == 0 and now - ticks[1] < ticks[-1] <= now + 1e-9


@needs_browser
def test_several_cloths_can_be_told_apart_and_their_controls_tell_the_truth(tmp_path):
    with viewing(written(tmp_path, SEVERAL)) as page:
        assert edges(page) == {"left": 2 * 8 * 7, "right": 2 * 6 * 5}
        colours = swatches(page.locator(".status"))
        assert colours.tolist() == [[0x20, 0xC0, 0x20], [255, 127, 14]]

        def is_in_those_colours_and_named():
            image = pixels(page, "several")
            masks = [np.abs(image - colour).max(axis=2) < 70 for colour in colours]
            if min(mask.sum() for mask in masks) < 10_000 or box_of(masks[0])[0] > box_of(masks[1])[0]:
                return False
            is_ink = image.max(axis=2) < 130
            return all(is_ink[top - 40 : top + 25, left:right].sum() > 10 for left, top, right, _ in map(box_of, masks))

        wait_for(is_in_those_colours_and_named)
        assert [field(page, name).input_value() for name in ("rule", "left", "right")] == ["25%", "0.05%", ""]
        page.get_by_text("World-wide: every cloth tears at 25% strain").wait_for()
        page.get_by_text("Tears at 25% strain, by rule").wait_for()
        for typed, meaning in (("3%", "3%"), ("0.0005", "0.05%"), ("0,2", "20%")):
            type_in(page, "right", typed)
            page.get_by_text(f"Tears at {meaning} strain", exact=True).last.wait_for()
            wait_for(lambda: page.get_by_text("by rule").count() == 0)
            assert field(page, "right").input_value() == typed
        type_in(page, "right", "3 feet")
        wait_for(lambda: "'3 feet' is not a number" in alerts(page) and "still 20%" in alerts(page))

        def winds():
            return [[field(page, axis, k).input_value() for axis in ("x", "y", "z (up)")] for k in (0, 1)]

        assert page.get_by_text("Wind on").all_inner_texts() == ["Wind on the other cloths (m/s)", "Wind on left (m/s)"]
        assert winds() == [["1", "0", "0"], ["0", "3", "0"]]
        type_in(page, "y", "-2")
        for count in (1, 2, 3):
            click(page, "Step")
            wait_for(lambda: frame(page) == count)  # noqa: B023
        wait_for(lambda: page.locator(".chart .strain").count() == 2)
        assert winds() == [["1", "-2", "0"], ["0", "3", "0"]]  # a field follows the world, so the other is untouched
        lines = page.locator(".chart g")
        assert lines.locator("title").all_text_contents() == ["left", "right"]
        assert [own.get_attribute("stroke") for own in lines.locator(".strain").all()] == [*map(to_hex, colours / 255)]


@needs_browser
def test_a_plugins_column_is_shown_in_the_colours_of_its_bar_however_the_cloth_is_turned(tmp_path):
    angle, height = np.meshgrid(np.linspace(-1.3, 1.3, 25), np.linspace(0, 1, 5))
    world, cloth = ec.World(gravity=(0, 0, 0)), ec.Cloth.grid(25, 5)
    world.particles.add_column("heat", float, 0.0)
    world.create_entity(cloth)
    cloth.positions = np.stack([0.5 * np.sin(angle), -0.5 * np.cos(angle), height], axis=2).reshape(-1, 3)
    world.particles["heat"][:] = 40 * height.ravel()
    with viewing(ec.record_run(world, tmp_path / "run", frames=0).folder) as page:
        choose(page, "Colour", "heat")
        page.get_by_text("The top is 50 or more").wait_for()

        def areas():
            image = pixels(page, "heat").reshape(-1, 1, 3)
            image = image[np.ptp(image, axis=2).ravel() > 25]
            return (np.abs(image - swatches(page.locator(".bar"))).max(axis=2) <= 3).mean(axis=0)

        # The heat reaches 40 of 50, which is 12.8 of the 16 bands. Only the hem and the bands' borders are off the bar.
        wait_for(lambda: (own := areas()).sum() > 0.85 and own[:13].min() > 0.03 and own[13:].max() < 0.002, 30)
        type_in(page, "Top of bar", "20")
        page.get_by_text("The top is 20 or more, as set").wait_for()
        wait_for(lambda: 0.45 < areas()[-1] < 0.62, 30)


@needs_browser
def test_a_recording_shows_its_tears_has_a_slider_in_seconds_steps_by_key_and_stops(scene, tmp_path):
    run = ec.record_run(ec.load_scene(scene), tmp_path / "run", frames=30)
    history = run.history("sheet")
    with viewing(run.folder) as page:
        slider = page.get_by_role("slider")
        assert float(slider.get_attribute("aria-valuemax")) == 0.5 and page.get_by_text("Time (s)", exact=True).count()
        tore = np.diff(history["broken_total"], prepend=0) > 0
        assert page.locator(".chart .tore").get_attribute("d").count("M") == tore.sum() > 0
        assert page.locator(".chart .threshold").count() == 1

        wait_for(lambda: (np.ptp(pixels(page), axis=2) > 40).sum() > 5000)
        start = box_of(np.ptp(pixels(page), axis=2) > 40)
        for key, count in (("ArrowRight", 1), ("ArrowRight", 2), ("ArrowLeft", 1), ("ArrowLeft", 0)):
            page.keyboard.press(key, delay=200)
            wait_for(lambda: frame(page) == count)  # noqa: B023
        wait_for(lambda: box_of(np.ptp(pixels(page), axis=2) > 40) == pytest.approx(start, abs=2), 20)  # no orbit

        slider.press("End")
        wait_for(lambda: frame(page) == 30)
        assert edges(page)["sheet"] == history["live_edges"][-1] < history["live_edges"][0]
        slider.press("ArrowLeft")
        wait_for(lambda: slider.get_attribute("aria-valuenow") == "0.483")
        assert frame(page) == 29
        click(page, "Reset")
        wait_for(lambda: frame(page) == 0)
        click(page, "Play")
        wait_for(lambda: frame(page) == 30)
        page.get_by_role("button", name="Play").wait_for()
        time.sleep(0.5)
        assert frame(page) == 30
        pixels(page, "replay")


@needs_browser
def test_a_saved_scene_is_loaded_again_with_its_tank_blade_and_floor_and_an_error_stays_until_it_is_mended(tmp_path):
    text = f"[entities.sheet]\n{SHEET}"
    more = """
        [entities.tank]
        box_collider = { center = [0.5, 0, -0.5], size = [1.2, 0.5, 1.2], inside = true }
        style = "#ff0000"
        [entities.knife]
        blade = { a = [0, -0.2, -0.3], b = [1, -0.2, -0.3] }
        style = "#00c000"
        [entities.floor]
        plane_collider = { point = [0, 0, -1.1] }
    """
    with viewing(written(tmp_path, text)) as page:
        wait_for(lambda: (np.ptp(pixels(page), axis=2) > 40).sum() > 20_000)
        assert (pixels(page)[-12] > 250).all()
        written(tmp_path, text.replace("knit", "knot"))
        wait_for(lambda: "line 3" in alerts(page) and "'knot'" in alerts(page))
        click(page, "Step")
        wait_for(lambda: frame(page) == 1)
        click(page, "Reset")
        wait_for(lambda: frame(page) == 0)
        assert "'knot'" in alerts(page) and edges(page) == {"sheet": EDGES}

        written(tmp_path, text.replace("16, 16", "5, 5") + more)
        wait_for(lambda: edges(page) == {"sheet": 40})
        assert not alerts(page)

        def shows_them():
            image = pixels(page, "props")
            foreground = image[-12, :, 0]
            lines = (np.diff((foreground < np.median(foreground) - 8) * 1) > 0).sum()
            is_pink = image[..., 0] > 40 + image[..., 1:].max(axis=2)
            return is_pink.sum() > 10_000 and mostly(image, 1).any(axis=0).sum() > 150 and lines >= 2

        wait_for(shows_them, 30)

        written(
            tmp_path, text.replace("] }", "], size = [0.02, 0.02], origin = [5, 5, 5] }") + "style.texture = 'a.png'"
        )
        wait_for(lambda: "there is no file" in alerts(page))
        Image.new("RGB", (2, 2)).save(tmp_path / "a.png")
        wait_for(lambda: edges(page) == {"sheet": EDGES} and not alerts(page))
        wait_for(lambda: (np.abs(pixels(page) - swatches(page.locator(".bar"))[0]).max(axis=2) < 5).sum() > 30_000, 30)


@needs_browser
def test_it_says_when_kernels_are_compiling(tmp_path):
    (tmp_path / "slow.py").write_text(
        "import time, numba, ecs_cloth as ec\n"
        "class Slow(ec.System):\n"
        "    priority = ec.Priority.FRAME_START\n"
        "    def process(self, world, dt):\n"
        "        numba.njit(lambda: 1)()\n"
        "        while not __import__('os').path.exists('seen'): time.sleep(0.05)\n"
        "def plugin(world): world.add_system(Slow())\n"
    )
    with viewing(written(tmp_path, f"[entities.sheet]\n{SHEET}"), "--plugin", "slow.py", cwd=tmp_path) as page:
        assert not alerts(page)
        click(page, "Step")
        try:
            wait_for(lambda: "Compiling" in alerts(page))
        finally:
            (tmp_path / "seen").touch()
        wait_for(lambda: frame(page) == 1 and not alerts(page))


def test_new_mentions_view(tmp_path):
    assert "ecs-cloth view scene.toml" in cli("new", cwd=tmp_path)


def test_wind_and_thresholds_are_retuned_in_the_world(scene):
    live = Live(ec.load_scene(scene))
    live.world.component_for_entity(1, ec.Tearing).threshold = np.linspace(0.2, 0.4, 218)
    live.set_threshold(1, 0)
    live.set_threshold(1, 0.1)
    assert live.world.component_for_entity(1, ec.Tearing).threshold == pytest.approx(np.linspace(0.1, 0.2, 218))
    live.world.create_entity(ec.Cloth.grid(2, 2, origin=(5, 0, 0)), own := ec.Wind((1, 0, 0)))
    live.set_wind((0, 5, 0))
    live.step()
    assert live.world.component_for_entity(1, ec.Cloth).velocities[:, 1].mean() > 0.1
    assert own.velocity.tolist() == [1, 0, 0]


def test_a_pull_takes_only_the_cloth_that_was_clicked():
    world = ec.World(gravity=(0, 0, 0))
    cloths = [ec.Cloth.grid(5, 5, origin=(0, y, 0)) for y in (0, 0.1)]
    for cloth in cloths:
        world.create_entity(cloth)
    live = Live(world)
    live.grab(1, np.array([0.5, 0, -0.5]))
    live.pull(np.array([0.5, -1, -0.5]))
    for _ in range(6):
        live.step()
    assert cloths[0].positions[:, 1].min() < -0.15 and cloths[1].positions[:, 1] == pytest.approx(0.1, abs=1e-3)


def test_bands_share_out_each_triangle_as_its_values_do():
    corners = np.array([[(0, 0, 0), (1, 0, 0), (0, 1, 0)]] * 2, float)
    for levels, exact in (  # of a level that is 4 x, and one that is 4 (x + y)
        ([(0, 4, 0), (0, 0, 4)], np.array([7, 5, 3, 1]) / 16),
        ([(0, 4, 4), (4, 0, 4)], np.array([1, 3, 5, 7]) / 16),
        ([(0, 2, 4), (4, 0, 2)], np.array([1, 3, 3, 1]) / 8),
    ):
        areas = np.zeros(COUNT)
        for band, own in sliced(corners, np.array(levels, float)):
            areas[band] = np.linalg.norm(np.cross(own[:, 1] - own[:, 0], own[:, 2] - own[:, 0]), axis=1).sum() / 2
        assert areas == pytest.approx(np.pad(exact, (0, COUNT - 4)))


@needs_browser
def test_water_is_drawn_and_its_sediment_as_mud(tmp_path):
    world = wet_world(fluid.Fluid.sphere((0, 0, 0), 0.1, 0.02), gravity=(0, 0, 0))
    store = world.add_store("water", {"sediment": float})
    store["sediment"] = (store.position[:, 2] < 0) * 300 * 0.02**3
    ec.record_run(world, tmp_path / "run", frames=1)

    def is_half_muddy(page):
        red, _, blue = pixels(page, "mud").T
        return (red - blue > 15).sum() > 5000 and (blue - red > 30).sum() > 5000

    with viewing(tmp_path / "run") as page:
        wait_for(lambda: is_half_muddy(page), seconds=30)


@pytest.mark.filterwarnings("ignore:`control_layout`")  # its successor is missing from the oldest viser that works
def test_a_wait_of_a_few_microseconds_for_a_request_ends():
    window, stop = Window(Live(ec.World()), 0), threading.Event()
    waiting = threading.Thread(target=lambda: [window._answer(k % 5 * 1e-6) for k in range(20_000)], daemon=True)
    waiting.start()
    waiting.join(60)
    stop.set()
    window.serve(stop)
    assert not waiting.is_alive()
