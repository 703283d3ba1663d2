import imageio_ffmpeg
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from PIL import Image, ImageSequence

import ecs_cloth as ec

from .helpers import chain, frozen, sheet


def torn_world():
    world, _ = frozen(chain([0.25, 2, 1]), ec.Tearing(0.5, 1), ec.Name("_a $b^$"), ec.Style("red"))
    world.create_entity(sheet(), ec.Springs(0), ec.Style(link_color=(60, 70, 90), node_color="blue", line_alpha=0.85))
    world.create_entity(ec.SphereCollider((0, 9, 0), 1), ec.PlaneCollider((0, 0, -9)))
    world.component_for_entity(2, ec.Cloth).break_edges([0, 5, 6])
    world.run(3)
    return world


def lines(ax, kind):
    return [line for line in ax.lines if line.get_gid() == kind]


def test_strain_history_has_a_line_a_cloth_with_its_threshold_and_marks_where_it_tore():
    ax = ec.plot.strain_history(torn_world())
    ax.figure.canvas.draw()
    assert [line.get_ydata().tolist() for line in lines(ax, "history")] == [[1, 0.25, 0.25], [0, 0, 0]]
    assert [line.get_ydata()[0] for line in lines(ax, "threshold")] == [0.5]
    assert lines(ax, "tore")[0].get_xydata().tolist() == [[1 / 60, 2], [2 / 60, 1]]
    assert lines(ax, "history")[0].get_color() == "red"
    assert len(ax.get_legend().get_texts()) == 4


def test_worlds_share_axes_by_label_and_any_column_can_be_drawn():
    _, ax = plt.subplots()
    for label in ("one", "two"):
        assert ec.plot.strain_history(torn_world(), 1, column="live_edges", label=label, ax=ax) is ax
    assert [(line.get_label(), *line.get_ydata()) for line in lines(ax, "history")] == [
        ("one", 2, 1, 1),
        ("two", 2, 1, 1),
    ]
    assert len({line.get_linestyle() for line in lines(ax, "history")}) == 2
    with pytest.raises(ValueError, match="'heat'"):
        ec.plot.strain_history(torn_world(), column="heat")


@pytest.mark.parametrize("view", [None, "3d"])
def test_the_wireframe_has_a_line_for_each_live_edge_in_its_style(view):
    world = torn_world()
    ax = ec.plot.wireframe(world, view=view, background=(245, 240, 230))
    ax.figure.canvas.draw()
    wires = [found for found in ax.collections if isinstance(found, LineCollection)]
    assert sum(len(wire.get_segments()) for wire in wires) == world.live_edge_count() == 1 + 46
    np.testing.assert_allclose(wires[1].get_color()[0], (60 / 255, 70 / 255, 90 / 255, 0.85))
    assert ax.get_facecolor() == to_rgba((245 / 255, 240 / 255, 230 / 255))


@pytest.mark.parametrize(("color", "bars"), [("strain", 1), ("style", 0), ("velocity", 1), ("rest_length", 1)])
def test_the_scene_frames_cloths_and_colliders(color, bars):
    ax = ec.plot.scene(torn_world(), color=color)
    ax.figure.canvas.draw()
    assert len(ax.figure.axes) == 1 + bars
    assert ax.get_ylim()[1] > 9.9 and ax.get_zlim()[0] <= -9


@pytest.mark.parametrize("name", ["strain_history", "wireframe", "scene"])
def test_an_empty_world_can_be_plotted(name):
    ax = getattr(ec.plot, name)(ec.World(), background="black")
    ax.figure.canvas.draw()
    assert ax.get_facecolor() == (0, 0, 0, 1)


def gif_lengths(path):
    with Image.open(path) as film:
        return [picture.info["duration"] for picture in ImageSequence.Iterator(film)]


def test_a_gif_lasts_as_long_as_what_it_shows(tmp_path):
    run = ec.record_run(torn_world(), tmp_path, frames=16)
    assert sum(gif_lengths(ec.plot.animate(run, tmp_path / "a.gif", fps=30))) == 300  # 9 pictures
    with pytest.warns(UserWarning, match="at most 50 pictures a second"):
        assert gif_lengths(ec.plot.animate(run, tmp_path / "a.gif", fps=100)) == [20] * 14


def test_an_mp4s_path_may_hold_a_colon(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "take:1").mkdir()
    ec.plot.animate(torn_world(), "take:1/12:30.mp4", seconds=0.1, fps=20)
    assert imageio_ffmpeg.count_frames_and_secs(tmp_path / "take:1" / "12:30.mp4")[0] == 3
