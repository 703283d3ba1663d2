"""Only what this program wrote is deleted or overwritten."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ecs_cloth as ec
from ecs_cloth.core.files import draft_in

from .helpers import sheet
from .helpers_files import FLAP, contents, invoke, plant

MESH_SCENE = '[world]\nframes = 2\n[entities.a]\ncloth = "flap.obj"\npins = [0, 1]\n'
LOOKALIKES = (
    *("assets/flag.blend", "assets/1/mine.obj", "export/scene_000001.obj", "film.gif", ".draft-notes.csv"),
    *("frames/0001.png", "frames/20240115.npz", "frames/shape-0123456789abcdef.npz", "frames/texture-mine.png"),
)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("flap.obj").write_text(FLAP)
    Path("a.toml").write_text(MESH_SCENE)


def recorded(folder="run", frames=3, x=0):
    world = ec.World()
    world.create_entity(ec.Name("a"), sheet(origin=(x, 0, 0)))
    return ec.record_run(world, folder, frames, force=True)


def as_version_01(folder):
    """It wrote the same files, and no ledgers."""
    for ledgers in list(Path(folder).rglob(".ecs-cloth")):
        shutil.rmtree(ledgers)


def names(folder, pattern="*"):
    return sorted(path.name for path in Path(folder).glob(pattern))


@pytest.mark.parametrize(
    ("out", "stem"), [("obj", "{}.obj"), ("glb", "{}.glb"), ("ply", "a_{}.ply"), ("pvd", "a_{}.vtu")]
)
def test_an_export_removes_its_own_earlier_frames_and_no_others(tmp_path, out, stem):
    def frame(number):
        return Path("shirt_" + stem.format(number))

    intact, run = plant(tmp_path, frame("20240115"), frame("000009")), recorded()
    run.export(f"shirt.{out}")
    frame("000002").write_text("sculpted")
    run.export(f"shirt.{out}", every=3)
    assert intact() and frame("000002").read_text() == "sculpted"
    assert [frame(f"{k:06d}").exists() for k in range(4)] == [True, False, True, True]


def test_an_export_stops_whole_at_a_users_file(tmp_path):
    recorded().export("shirt.obj", every=3)
    other = recorded("other", x=1)
    for name, why in (("shirt_000002.obj", "is not a file that"), ("shirt_000000.obj", "has been changed")):
        plant(tmp_path, name)
        before = contents(tmp_path)
        with pytest.raises(FileExistsError, match=f"{name} is in the way, and {why}"):
            other.export("shirt.obj")
        assert contents(tmp_path) == before


def test_a_file_named_outright_makes_way_but_is_not_lost():
    run = recorded()
    with pytest.warns(UserWarning, match="moved flap.obj to replaced"):
        run.export("flap.obj", frame=0)
    run.export("flap.obj", frame=3)
    assert Path("replaced/flap.obj").read_text() == FLAP
    assert Path("flap.obj").read_text().count("\nv ") == 30 and names(".", "replaced*") == ["replaced"]


def test_a_texture_stays_while_another_export_needs_it():
    Image.new("RGB", (2, 2)).save("print.png")
    world = ec.World()
    world.create_entity(ec.Name("a"), sheet(), ec.Style(texture="print.png"))
    textured, plain = ec.record_run(world, "textured", 0), recorded()
    for name in ("x.usd", "x.usda"):
        textured.export(name)
    plain.export("x.usd")
    assert Path("x_a.png").exists()
    plain.export("x.usda")
    assert not Path("x_a.png").exists()


@pytest.mark.parametrize("suffix", ["obj", "ply", "glb", "pvd"])
def test_an_export_of_version_01_is_set_aside_for_a_new_one(tmp_path, suffix):
    old = {path.name: path.read_bytes() for path in recorded().export(f"out/a.{suffix}")}
    as_version_01("out")
    intact = plant(tmp_path, f"out/a_000007.{suffix}")
    with pytest.warns(UserWarning, match="moved"):
        new = recorded("other", frames=1, x=1).export(f"out/a.{suffix}")
    assert {path.name: data for path, data in contents(Path("out/replaced")).items()} == old
    assert intact() and names("out", "a*") == sorted([f"a_000007.{suffix}", *(path.name for path in new)])


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("run/film.gif", "render run"),
        ("run/strain.png", "plot run"),
        ("run/export/scene.usd", "export run"),
        ("comparison.png", "plot run run"),
        ("sweep/sweep.csv", "sweep a.toml --vary a.drag=1 --workers 0"),
        ("out/scene.png", "demo"),
    ],
)
def test_a_default_name_never_takes_a_users_file(tmp_path, name, line):
    recorded()
    plant(tmp_path, name)
    before = contents(tmp_path)
    with pytest.raises(OSError, match=f"{Path(name).name} is in the way"):
        invoke(*line.split())
    assert contents(tmp_path) == before


def test_a_sweep_of_version_01_is_taken_up():
    ec.sweep("a.toml", {"a.drag": [1]}, "out", workers=0)
    as_version_01("out")
    with pytest.warns(UserWarning, match="moved sweep.csv, sweep.png"):
        ec.sweep("a.toml", {"a.drag": [1, 2]}, "out", workers=0)
    assert [len(Path(name).read_text().splitlines()) for name in ("out/replaced/sweep.csv", "out/sweep.csv")] == [2, 3]


@pytest.mark.parametrize("old", [False, True])
def test_force_and_resume_remove_the_runs_own_files_and_no_others(tmp_path, old):
    invoke("run", "a.toml", "--out", "run")
    if old:
        as_version_01("run")
    intact = plant(tmp_path / "run", *LOOKALIKES)
    (draft := draft_in(Path("run/frames"), ".npz")).write_text("cut short")
    invoke("run", "a.toml", "--out", "run", "--resume", "--frames", 4)
    assert intact() and not draft.exists()
    Path("b.toml").write_text("[entities.b]\ncloth = { grid = [3, 3] }")
    for folder in ("run", "clean"):
        invoke("run", "b.toml", "--out", folder, "--force", "--frames", 1)
    found, clean = ({p.relative_to(folder).as_posix() for p in contents(Path(folder))} for folder in ("run", "clean"))
    assert intact() and found == clean | set(LOOKALIKES)


def test_a_run_folder_of_version_01_is_replaced(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "data" / "run_v1", tmp_path / "run")
    intact = plant(folder, *LOOKALIKES)
    invoke("run", "a.toml", "--out", folder, "--force")
    assert intact() and ec.open_run(folder).frames.tolist() == [0, 1, 2]
    assert len(ec.load_scene(folder / "scene.toml").particles) == 3
    assert len(names(folder / "frames", "shape-*")) == 2  # the flap's, and the user's


def test_a_project_folder_keeps_its_scene_and_assets(tmp_path):
    text = "# my notes\n" + MESH_SCENE.replace("flap.obj", "assets/flap.obj")
    Path("assets").mkdir()
    Path("assets/flap.obj").write_text(FLAP)
    Path("scene.toml").write_text(text)
    for more in ((), ("--resume", "--frames", 3), ("--force", "--set", "a.drag=2")):
        invoke("run", "scene.toml", "--out", ".", *more)
        assert (Path("scene.toml").read_text(), Path("assets/flap.obj").read_text()) == (text, FLAP)
    assert ec.load_scene("scene.as-run.toml").component_for_entity(1, ec.Drag).rate == 2


@pytest.mark.parametrize("old", [False, True])
def test_a_runs_scene_that_was_edited_is_the_users_and_keeps_its_mesh(old):
    invoke("run", "a.toml", "--out", "run")
    if old:
        as_version_01("run")
    Path("run/scene.toml").write_text(text := Path("run/scene.toml").read_text() + "# try silk next\n")
    invoke("run", "run/scene.toml", "--out", "run", "--resume", "--frames", 3)
    invoke("run", "run/scene.toml", "--out", "run", "--force")
    Path("b.toml").write_text("[entities.b]\ncloth = { grid = [3, 3] }")
    with pytest.warns(UserWarning, match="scene.toml is not this run's scene"):
        invoke("run", "b.toml", "--out", "run", "--force", "--frames", 0)
    assert Path("run/scene.toml").read_text() == text and len(ec.load_scene("run/scene.toml").particles) == 3


@pytest.mark.parametrize("name", ["checkpoint.npz", "assets/1/flap.obj", "assets", "frames/00000002.npz", ".lock"])
def test_force_changes_nothing_if_it_needs_the_name_of_a_users_file(tmp_path, name):
    recorded()
    intact = plant(tmp_path / "run", name)
    before = contents(tmp_path)
    with pytest.raises(ec.FileError, match=Path(name).name):
        invoke("run", "a.toml", "--out", "run", "--force")
    assert intact() and contents(tmp_path) == before


def test_recording_again_keeps_a_checkpoint_that_the_user_saved_there():
    recorded()
    ec.save_checkpoint(ec.World(dt=0.5), "run/checkpoint.npz")
    recorded()
    assert ec.load_checkpoint("run/checkpoint.npz").dt == 0.5


def test_force_replaces_a_run_whose_chunk_is_damaged():
    recorded()
    (chunk := Path("run/frames/00000001.npz")).write_bytes(chunk.read_bytes()[:400])
    assert np.isfinite(recorded().positions("a", 2)).all()


def test_nothing_made_from_a_replaced_run_is_left_looking_current():
    invoke("run", "a.toml", "--out", "run")
    for line in ("render run", "plot run", "export run --format obj", "plot run --out run/best.svg"):
        invoke(*line.split())
    invoke("export", "run", "--out", "kept.usda")
    best = Path("run/best.svg").read_bytes()
    with pytest.warns(UserWarning, match=r"out of date: moved best.svg to .*replaced; left .*kept.usda in place"):
        invoke("run", "a.toml", "--out", "run", "--force")
    assert not {"film.gif", "strain.png", "best.svg"} & set(names("run")) and not names("run/export", "*.obj")
    assert Path("run/replaced/best.svg").read_bytes() == best and Path("kept.usda").exists()


def test_what_version_01_made_from_a_replaced_run_is_set_aside():
    invoke("run", "a.toml", "--out", "run")
    for line in ("render run --size 960x384", "plot run", "export run"):
        invoke(*line.split())
    as_version_01("run")
    with pytest.warns(UserWarning, match="out of date"):
        invoke("run", "a.toml", "--out", "run", "--force")
    made = ("film.gif", "strain.png", "export/scene.usd")
    assert [(Path("run", name).exists(), Path("run/replaced", name).exists()) for name in made] == [(False, True)] * 3
