"""Windows' rules for paths, commands and open files, tried with its own path module and with stand-ins."""

import errno
import json
import ntpath
import os
import shlex
from pathlib import Path

import pytest

import ecs_cloth as ec
from ecs_cloth.cli import paths
from ecs_cloth.core import files
from ecs_cloth.io.scene import parts_of

from .helpers_files import contents, invoke


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(paths, "rules", ntpath)
    monkeypatch.setattr(paths, "WINDOWS", True)


@pytest.mark.parametrize(
    ("folder", "mesh", "written"),
    [
        (r"C:\work\a", r"c:\Work\meshes\t.obj", "../meshes/t.obj"),
        (r"C:\work", r"D:\meshes\t.obj", "D:/meshes/t.obj"),
        (r"C:\work", r"\\nas\share\t.obj", "//nas/share/t.obj"),
        (r"\\nas\share\work", r"\\nas\share\t.obj", "../t.obj"),
        (r"\\nas\share\work", r"\\nas\other\t.obj", "//nas/other/t.obj"),
    ],
)
def test_a_starter_scene_finds_its_mesh_on_any_drive_or_share(windows, folder, mesh, written):
    assert paths.seen_from(folder, mesh) == written


def test_a_starter_scene_in_a_linked_folder_finds_its_mesh(tmp_path):
    (tmp_path / "far" / "away").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "far" / "away")
    assert paths.seen_from(tmp_path / "link", tmp_path / "t.obj") == "../../t.obj"


def test_runs_on_other_drives_can_be_compared(windows):
    assert paths.short_names([r"C:\x\a\run", r"c:\X\b\run"]) == [r"a\run", r"b\run"]
    assert paths.short_names(apart := [r"C:\x\a", r"D:\x\a", r"\\nas\share\a"]) == apart


@pytest.mark.parametrize(
    ("path", "typed"),
    [(r"work\run", r"work\run"), (r"\\nas\my share\run", r'"\\nas\my share\run"'), ("R&D", '"R&D"'), ("-a", r".\-a")],
)
def test_a_printed_command_suits_cmd(windows, path, typed):
    assert paths.quoted(path) == typed


def test_a_printed_command_suits_a_posix_shell():
    assert shlex.split(paths.quoted("-it's $5")) == ["./-it's $5"]


def test_no_part_of_a_gltf_is_copied_out_of_the_run_folder(tmp_path):
    links = ["a.bin", "..\\a.bin", "C:a.bin", "\\a.bin", "\\\\nas\\share\\a.bin"]
    for link in links:
        (tmp_path / link).touch()  # a plain name here
    (tmp_path / "a.gltf").write_text(json.dumps({"buffers": [{"uri": link} for link in links]}))
    assert parts_of(tmp_path / "a.gltf") == ["a.gltf", "a.bin"]


@pytest.mark.parametrize(("refusals", "left"), [(2, b"new"), (99, b"old")])
def test_a_file_that_is_open_elsewhere_is_waited_for_and_then_named(tmp_path, monkeypatch, refusals, left):
    replace, answers = Path.replace, iter(range(refusals))

    def in_use(source, target):
        if next(answers, None) is None:
            return replace(source, target)
        error = PermissionError(errno.EACCES, "Access is denied")
        error.winerror = 5
        raise error

    (path := tmp_path / "run.json").write_bytes(b"old")
    monkeypatch.setattr(Path, "replace", in_use)
    if left == b"new":
        files.write_whole(path, b"new")
    else:
        with pytest.raises(PermissionError, match="open in another program.*run.json"):
            files.write_whole(path, b"new")
    assert contents(tmp_path) == {path: left}


@pytest.mark.parametrize("flag", ["--force", "--resume"])
def test_a_table_that_a_spreadsheet_has_locked_stops_a_run_before_any_change(scene, tmp_path, monkeypatch, flag):
    invoke("run", scene, "--out", tmp_path / "run", "--frames", 1)
    before, open_file = contents(tmp_path), Path.open

    def locked(path, mode="r", *arguments, **options):
        if path.name == "world.csv" and mode not in ("r", "rb"):
            raise PermissionError(errno.EACCES, "Permission denied")
        return open_file(path, mode, *arguments, **options)

    monkeypatch.setattr(Path, "open", locked)
    with pytest.raises(ec.FileError, match="world.csv: it is open in another program"):
        invoke("run", scene, "--out", tmp_path / "run", flag)
    assert contents(tmp_path) == before


def test_a_network_drive_that_cannot_sync_takes_a_run(scene, tmp_path, monkeypatch):
    def unsupported(_):
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fsync", unsupported)
    assert ec.record_run(ec.load_scene(scene), tmp_path / "run", frames=2).frame == 2
