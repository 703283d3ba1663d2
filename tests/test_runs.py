import json
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image

import ecs_cloth as ec

from . import everything
from .helpers import cli, command, same_columns, sheet, system, table, wait_for

ROOT = Path(__file__).parents[1]
SHEETS = ("history.csv", "world.csv", "tears.csv")


def saved_frame(folder):
    return json.loads((folder / "run.json").read_bytes())["frame"] if (folder / "run.json").exists() else -1


def start(*arguments, **options):
    return subprocess.Popen(
        command(*arguments), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options
    )


def assert_same_run(one, other, entity="sheet"):
    assert all((one / name).read_bytes() == (other / name).read_bytes() for name in SHEETS)
    one, other = ec.open_run(one), ec.open_run(other)
    assert one.frames.tolist() == other.frames.tolist()
    assert all(np.array_equal(one.positions(entity, frame), other.positions(entity, frame)) for frame in one.frames)


def test_a_run_folder_holds_what_the_world_went_through(scene, tmp_path):
    cli("run", scene, "--out", tmp_path / "run", "--set", "sheet.tearing.threshold=0.15", "--every", 7)
    run, events = ec.open_run(tmp_path / "run"), []
    world = ec.load_scene(tmp_path / "run" / "scene.toml")
    world.on(ec.EdgeTorn, events.append)
    world.run(40)
    assert set(run.history("sheet")["threshold"]) == {0.15}
    assert same_columns(run.history("sheet"), world.history("sheet")) and same_columns(run.history(), world.history())
    assert [(row["frame"], row["entity"]) for row in table(run.folder / "history.csv")] == [
        (str(k), "sheet") for k in range(40)
    ]
    assert len(events) > 5
    assert list(zip(*(run.tears[key] for key in ("frame", "i", "j", "strain")), strict=True)) == [
        (e.frame, e.i, e.j, e.strain) for e in events
    ]
    assert run.frames.tolist() == [0, 7, 14, 21, 28, 35, 40]
    with np.load(max((run.folder / "frames").glob("0*.npz"))) as chunk:
        assert np.array_equal(chunk["sheet/positions"][-1], world.particles.position)
        assert np.array_equal(chunk["sheet/live"][-1], world.edges.live)
    assert len(ec.plot.wireframe(run).collections[0].get_segments()) == world.live_edge_count()
    assert len(ec.plot.wireframe(run, frame=0).collections[0].get_segments()) == 11 * 10 + 12 * 9


def test_a_run_killed_at_20_random_moments_ends_as_one_left_alone(scene, tmp_path):
    gremlin = (
        "--set",
        "ball.gremlin={victim='sheet', particles=[50, 51], strength=150}",
        "--plugin",
        "tests.everything",
    )
    arguments = ("run", scene, "--frames", 600, "--set", "sheet.wind={velocity=[0, 3, 0], gust=0.4}", *gremlin)
    cli(*arguments, "--out", tmp_path / "calm", cwd=ROOT)
    folder, chance, reached = tmp_path / "killed", random.Random(1), []
    for kill in range(20):
        before = saved_frame(folder)
        with start(*arguments, "--out", folder, "--resume", "--checkpoint-every", 0, cwd=ROOT) as process:
            # The first kills come as it sets the folder up, some as it resumes, and the rest as it runs and commits.
            if kill < 2:
                wait_for(lambda: folder.exists())
            elif kill % 4:
                wait_for(lambda before=before: saved_frame(folder) > before)
            time.sleep(chance.uniform(0, 0.03 if kill % 4 or kill < 2 else 1.0))
            process.kill()
        assert process.returncode == -signal.SIGKILL
        if saved_frame(folder) >= 0:
            reached.append(len(ec.open_run(folder).history()["time"]))
    assert len(set(reached)) > 10
    cli(*arguments, "--out", folder, "--resume", cwd=ROOT)
    assert_same_run(tmp_path / "calm", folder)
    assert len(ec.open_run(folder).tears["i"]) > 5
    assert not list(folder.rglob(".draft*"))


def test_a_run_killed_as_it_writes_its_ledger_leaves_no_draft_once_resumed(scene, tmp_path):
    dying = (
        "import os, runpy; replace = os.replace; "
        "os.replace = lambda old, new: os._exit(9) if '.ecs-cloth' in str(new) else replace(old, new); "
        "runpy.run_module('ecs_cloth', run_name='__main__')"
    )
    arguments = "run", scene, "--frames", "2", "--out", tmp_path / "run", "--resume"
    assert subprocess.run([sys.executable, "-c", dying, *arguments], check=False).returncode == 9
    assert list(tmp_path.rglob(".draft*"))
    cli(*arguments)
    assert not list(tmp_path.rglob(".draft*"))


def test_ctrl_c_leaves_a_run_that_opens_and_no_second_run_gets_in(scene, tmp_path):
    arguments = ("run", scene, "--out", tmp_path / "run")
    with start(*arguments, "--frames", 10**7, "--checkpoint-every", 0.1) as process:
        try:
            wait_for(lambda: saved_frame(tmp_path / "run") > 0)
            for flag in ("--resume", "--force"):
                assert "another run is writing" in cli(*arguments, flag, status=1)
        finally:
            process.send_signal(signal.SIGINT)
        printed = process.communicate()[1]
    run = ec.open_run(tmp_path / "run")
    assert process.returncode == 130 and f"Stopped after frame {run.frame} " in printed
    assert run.frames[-1] == len(run.history()["time"]) == ec.load_checkpoint(run.folder / "checkpoint.npz").frame


@pytest.mark.parametrize("room", [100, 20_000, 60_000])
def test_a_disk_that_fills_leaves_a_run_that_opens_and_resumes(scene, tmp_path, room):
    arguments, folder = ("run", scene, "--frames", 500, "--every", 100, "--out"), tmp_path / "full"
    cli(*arguments, tmp_path / "calm")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    assert f"error: {folder}" in cli(*arguments, folder, "--checkpoint-every", 0, status=1, preexec_fn=limit)
    if room > 100:
        assert len(ec.open_run(folder).history()["time"]) == saved_frame(folder) < 500
    cli(*arguments, folder, "--resume")
    assert_same_run(tmp_path / "calm", folder)


def test_a_run_is_replaced_only_by_force_and_only_by_a_scene_that_builds(scene, tmp_path):
    arguments = ("run", scene, "--out", tmp_path / "run")
    cli(*arguments, "--frames", 9)
    (tmp_path / "run" / "notes.txt").write_text("mine")
    assert "--force" in cli(*arguments, status=1)
    assert "other scene" in cli(*arguments, "--resume", "--set", "sheet.drag=1", status=1)
    assert "negative" in cli(*arguments, "--force", "--set", "sheet.drag=-1", status=1)
    assert ec.open_run(tmp_path / "run").frame == 9
    cli(*arguments, "--force", "--frames", 3)
    assert ec.open_run(tmp_path / "run").frames.tolist() == [0, 1, 2, 3]
    assert (tmp_path / "run" / "notes.txt").exists()
    shutil.copy(scene, tmp_path / "scene.toml")
    assert "scene.toml of its own" in cli("run", scene, "--out", tmp_path, "--force", status=1)


def test_a_run_keeps_its_meshes_and_goes_on_from_its_own_scene(tmp_path):
    (tmp_path / "flap.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    (tmp_path / "a.toml").write_text('[entities.sheet]\ncloth = "flap.obj"\npins = [0, 1]')
    cli("run", "a.toml", "--out", "long", "--frames", 9, cwd=tmp_path)
    cli("run", "a.toml", "--out", "short", "--frames", 4, cwd=tmp_path)
    (tmp_path / "flap.obj").unlink()
    (tmp_path / "short").rename(tmp_path / "moved")
    assert "from frame 4" in cli("run", "moved/scene.toml", "--out", "moved", "--frames", 9, "--resume", cwd=tmp_path)
    assert_same_run(tmp_path / "long", tmp_path / "moved")


def test_a_resumed_plug_in_reads_the_runs_own_files_and_an_edit_is_noticed(tmp_path):
    (tmp_path / "reader.py").write_text(
        "import pathlib, ecs_cloth as ec\n@ec.component('data')\nclass Data:\n    source: pathlib.Path\n"
        "class Read(ec.System):\n    def process(self, world, dt):\n"
        "        world.record('value', float(world.component_for_entity(1, Data).source.read_text()))\n"
        "def plugin(world):\n    world.add_system(Read())\n"
    )
    (tmp_path / "value.txt").write_text("7")
    (tmp_path / "a.toml").write_text('[entities.a]\ndata = "value.txt"')
    options = ("--out", "run", "--plugin", "reader", "--resume", "--frames")
    assert "edited" not in cli("run", "a.toml", *options, 2, cwd=tmp_path)
    (tmp_path / "value.txt").unlink()
    (tmp_path / "reader.py").write_text((tmp_path / "reader.py").read_text() + "# edited")
    assert "warning: a plug-in has been edited" in cli("run", "run/scene.toml", *options, 3, cwd=tmp_path)
    assert ec.open_run(tmp_path / "run").history()["value"].tolist() == [7, 7, 7]


def test_frames_before_an_error_are_kept_and_cloths_may_come_and_go(tmp_path):
    def meddle(world, _):
        if world.frame == 2:
            world.create_entity(ec.Name("late"), sheet(origin=(0, 9, 0)))
        if world.frame == 4:
            world.delete_entity(1)
        if world.frame == 6:
            raise ZeroDivisionError

    world = ec.World()
    world.create_entity(ec.Name("early"), sheet())
    world.add_system(system(100, meddle))
    with pytest.raises(ZeroDivisionError):
        ec.record_run(world, tmp_path, frames=9)
    run = ec.open_run(tmp_path)
    assert all(same_columns(run.history(name), world.history(name)) for name in ("early", "late"))
    assert run.positions("early", 4).shape == run.positions("late", 6).shape == (30, 3)
    with pytest.raises(KeyError, match="no positions of 'early'"):
        run.positions("early")
    with pytest.raises(FileExistsError):
        ec.record_run(world, tmp_path, frames=0)


@pytest.mark.parametrize("name", ["=SUM(A1)", "'quoted", "../../up", "$x^$", "_hidden", 'a,"b"\nc', "<b>é"])
def test_a_name_stays_text(tmp_path, name):
    world = ec.World()
    world.create_entity(ec.Name(name), sheet())
    run = ec.record_run(world, tmp_path / "deep" / "run", frames=2)
    cell = table(run.folder / "history.csv")[0]["entity"]
    assert cell == ("'" + name if name[0] in "='" else name)
    assert same_columns(run.history(name), world.history(name))
    axes = ec.plot.strain_history(run)
    axes.figure.canvas.draw()
    assert axes.get_legend().get_texts()[0].get_text().replace("\\$", "$").lstrip("\N{ZERO WIDTH SPACE}") == name
    for suffix in (".ply", ".pvd", ".usda"):
        assert {path.parent for path in run.export(run.folder / "out" / f"x{suffix}")} == {run.folder / "out"}
    assert {path.name for path in tmp_path.rglob("*") if run.folder not in path.parents} == {"deep", "run"}


def test_a_damaged_or_later_run_is_refused_by_name(scene, tmp_path):
    run = ec.record_run(ec.load_scene(scene), tmp_path / "run", frames=5)
    for path in (run.folder / "history.csv", run.folder / "frames" / "00000001.npz"):
        path.write_bytes(path.read_bytes()[:400])
    with pytest.raises(ec.FileError, match="history.csv: it should have 5 rows"):
        run.history("sheet")
    with pytest.raises(ec.FileError, match="00000001.npz: it is truncated"):
        run.positions("sheet")
    (run.folder / "frames" / "00000001.npz").unlink()
    with pytest.raises(ec.FileError, match="the chunk that held frame 1 is gone"):
        run.positions("sheet")
    (run.folder / "run.json").write_text('{"format": "ecs-cloth run", "version": 2}')
    with pytest.raises(ec.FileError, match="run.json: this run has format version 2"):
        ec.open_run(run.folder)


def test_a_run_of_format_1_opens_whole_and_resumes(tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "data" / "run_v1", tmp_path / "run")
    run = ec.open_run(folder)
    assert list(run.history().cloths) == ["left", "right", "bag", "cord", "classic"]
    assert run.history()["kicks"][-1] == run.frame == 4
    assert (run.tears["entity"] == "left").sum() == run.history("left")["broken_total"][-1] >= 2
    assert run.positions("cord", 0)[:, 2].tolist() == [1.6, 1.45, 1.3]
    ec.plot.scene(run, color="pestered")
    cli("run", everything.SCENE, "--out", folder, "--frames", 5, "--resume", "--plugin", "tests.everything", cwd=ROOT)
    assert ec.open_run(folder).history()["kicks"][-1] == 5


def test_plot_compares_runs_and_render_films_in_real_time(scene, tmp_path):
    for name, threshold in (("weak", 0.1), ("strong", 5)):
        cli("run", scene, "--out", name, "--frames", 24, "--set", f"sheet.tearing.threshold={threshold}", cwd=tmp_path)
    cli("plot", "weak", "strong", "--out", "both.svg", cwd=tmp_path)
    assert all(f"<!-- {name} -->" in (tmp_path / "both.svg").read_text() for name in ("weak", "strong"))
    cli("render", "weak", "--fps", 10, cwd=tmp_path)
    with Image.open(tmp_path / "weak" / "film.gif") as film:
        first = np.array(film.convert("L"), int)
        film.seek(film.n_frames - 1)
        changed = np.abs(np.array(film.convert("L")) - first) > 50
        assert (film.n_frames, film.info["duration"]) == (5, 100)
    assert changed[:, :790].sum() > 1000 and changed[:, 800:].sum() > 300  # the scene, and the plot's cursor
    ec.plot.animate(ec.load_scene(scene), tmp_path / "slow.mp4", seconds=0.1, fps=20, speed=0.5)
    assert imageio_ffmpeg.count_frames_and_secs(tmp_path / "slow.mp4")[0] == 5


def test_a_missing_extra_gets_a_one_line_hint(scene, tmp_path, monkeypatch):
    run = ec.record_run(ec.load_scene(scene), tmp_path / "run", frames=0)
    monkeypatch.setitem(sys.modules, "meshio", None)
    with pytest.raises(ImportError, match=r'^VTK export needs meshio; .* pip install ".\[export\]"$'):
        run.export(tmp_path / "a.pvd")
