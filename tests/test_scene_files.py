import importlib
import sys
import unicodedata

import numpy as np
import pytest

import ecs_cloth as ec
from ecs_cloth.core.registry import REGISTRY
from ecs_cloth.io import toml_text
from ecs_cloth.io.scene import Scene

from . import everything
from .helpers import cli

SQUARE = "v 0 0 0\nv 1 0 0\nv 1 0 -1\nv 0 0 -1\nv 0.5 0.1 -0.5\nf 1 2 5\nf 2 3 5\nf 3 4 5\nf 4 1 5\n"
CLEAN = """\
[world]
seconds = 1.0
gravity = [0.0, 0.0, -10.0]

[entities.sheet]  # a comment
cloth = { file = "meshes/tunic.obj", scale = 1.0, origin = [0.0, 0.0, 2.0] }
fabric = { preset = "silk", stretch = 200.0 }
pins = "top"
tearing = { threshold = 1.0 }
"""


@pytest.fixture
def load(tmp_path):
    (tmp_path / "meshes").mkdir()
    (tmp_path / "meshes" / "tunic.obj").write_text(SQUARE)

    def write_and_load(text, encoding="utf-8", plugins=()):
        (tmp_path / "scene.toml").write_bytes(text.encode(encoding))
        return ec.load_scene(tmp_path / "scene.toml", plugins)

    return write_and_load


def outcome(world):
    world.run(5)
    return world.particles.position.tolist()


@pytest.fixture
def expected(load, tmp_path):
    world, cloth = ec.World(gravity=(0, 0, -10)), ec.Cloth.from_file(tmp_path / "meshes/tunic.obj", origin=(0, 0, 2))
    assert cloth.positions[:, 2].max() == 2
    world.create_entity(cloth, ec.Fabric.preset("silk", stretch=200), ec.Pins("top"))
    return outcome(world)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_any_editors_encoding_gives_the_same_result(load, expected, encoding, newline):
    world = load(CLEAN.replace("sheet", '"rideau d\'été"').replace("\n", newline), encoding)
    assert world.entity("rideau d'été") == 1
    assert outcome(world) == expected


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("silk", "SILK"),
        (".0", ""),
        ("meshes/tunic", "meshes\\tunic"),
        ("meshes/tunic", "meshes\\\\tunic"),
        ('"meshes/tunic.obj"', "'.\\meshes\\tunic.obj'"),
        (" = ", "\N{NO-BREAK SPACE}= "),
        ("sheet", "grand drap léger"),
        ("{ threshold = 1.0 }", "1"),
        ('"top"', '["top"]'),
        ('"top"', "[0, 1]"),
        ('"top"', "[[-1, -1, 1.9], [2, 1, 3]]"),
    ],
)
def test_another_spelling_gives_the_same_result(load, expected, old, new):
    assert outcome(load(CLEAN.replace(old, new))) == expected


def test_a_mesh_saved_on_windows_under_an_accented_name_gives_the_same_result(load, expected, tmp_path):
    name = unicodedata.normalize("NFD", "ma tunique é.OBJ")
    (tmp_path / "meshes" / name).write_bytes(SQUARE.replace("\n", "\r\n").encode("utf-8-sig"))
    assert outcome(load(CLEAN.replace("tunic.obj", "ma tunique é.OBJ"))) == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("threshold", "treshold", "line 9, entities.sheet.tearing.treshold: unknown key .* did you mean 'threshold'"),
        ("fabric", "fabrik", "line 7, entities.sheet.fabrik: unknown component .* did you mean 'fabric'"),
        ("gravity", "Gravity", "line 3, world.Gravity: .* did you mean 'gravity'"),
        ("entities", "entity", "line 5, entity: .* did you mean 'entities'"),
        ("preset", "presett", "line 7, .* did you mean 'preset'"),
        ("file", "fil", "line 6, .* did you mean 'file'"),
        ("silk", "slik", "line 7, .* did you mean 'silk'"),
        ("tunic", "tunik", "line 6, .*cloth.file: there is no file .* did you mean 'tunic.obj'"),
        ("scale = 1.0", "u = [1, 0, 0]", "cloth.u: 'u' does not go with 'file'"),
        ("200.0", '"a lot"', "line 7, entities.sheet.fabric.stretch: stretch must be a number"),
        ("seconds = 1.0", "seconds = -1", "line 2, world.seconds: seconds must not be negative"),
        ("seconds = 1.0", "seconds = 1\nframes = 2", "seconds or frames, not both"),
        ("seconds = 1.0", "seconds = 1,5", "not valid TOML.*line 2.*seconds = 1,5"),
        ("[world]", "version = 2\n[world]", "format version 2"),
        ("[entities.sheet]", "[[entities]]", "entities: it must be a table"),
        ('pins = "top"', "pins = [99]", "line 8, .*out of range"),
        ('pins = "top"', "sphere_collider = { radius = 1 }", "line 8, .*it needs 'center'"),
        ('pins = "top"', "self_collision = 3", "write true"),
        ('pins = "top"', "springs = true", "one Material"),
        ('pins = "top"', "rigid_body = true", "sheet: a RigidBody needs"),
        ('pins = "top"', 'style = { texture = "meshes/tunic.obj" }', "not an image"),
        ('pins = "top"', 'tie = { rope = "shet", end = 0, cloth = "sheet", particles = 1 }', "did you mean 'sheet'"),
        ('pins = "top"', 'gremlin = { victim = "sheet", particles = [1.5] }', "gremlin.particles: .*whole numbers"),
        ('pins = "top"', 'gremlin = { victim = "sheet", particles = [1], way = [1, 2] }', "gremlin.way: .*length 3"),
        ('pins = "top"', 'gremlin = { victim = "sheet", particles = [1], strenght = 1 }', "did you mean 'strength'"),
        ('pins = "top"', "[entities.huge]\ncloth = { grid = [100000, 100000] }", "line 9, .*over a scene's limit"),
        ('pins = "top"', "[entities.other]\ncloth = { grid = 4 }", r"must be \[columns, rows\]"),
    ],
)
def test_a_mistake_gets_its_file_its_place_and_a_way_out(load, old, new, message):
    with pytest.raises(ec.FileError, match=f"scene.toml.*{message}"):
        load(CLEAN.replace(old, new))


def test_a_file_past_the_size_limit_is_refused(load, tmp_path):
    with pytest.raises(ec.FileError, match="over the limit"):
        load(CLEAN + "#" * toml_text.MAX_SCENE_BYTES)
    with (tmp_path / "meshes" / "tunic.obj").open("ab") as file:
        file.truncate(2**30 + 1)
    with pytest.raises(ec.FileError, match="tunic.obj.*over the limit"):
        load(CLEAN)


def test_a_plug_ins_annotations_are_its_schema():
    world = ec.load_scene(everything.SCENE, everything)
    gremlin = world.component_for_entity(world.entity("imp"), everything.Gremlin)
    assert (gremlin.victim, gremlin.mood, gremlin.way) == (world.entity("right"), everything.Mood.WILD, (0, 0, 1))
    assert (type(gremlin.strength), gremlin.particles.dtype) == (float, np.int64)


PARENT = """
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ecs_cloth import Entity

if TYPE_CHECKING:
    from decimal import Decimal

@dataclass
class Parent:
    victim: {0}Entity{0}
    mesh: {0}Path{0}
    price: {1}Decimal | None{1} = None
"""
CHILD = """
import ecs_cloth as ec
from parent_plugin import Parent

@ec.component("heir")
class Heir(Parent):
    weight: float = 0.0
"""


@pytest.mark.parametrize(
    "parent",
    [
        PARENT.format('"', '"'),
        "from __future__ import annotations" + PARENT.format("", ""),
        pytest.param(
            PARENT.format("", ""),
            marks=pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are not yet lazy"),
        ),
    ],
    ids=["quoted", "future", "lazy"],
)
def test_an_inherited_annotation_is_read_in_its_own_module_though_another_names_nothing(
    load, tmp_path, monkeypatch, request, parent
):
    for name, text in (("parent_plugin", parent), ("child_plugin", CHILD)):
        (tmp_path / f"{name}.py").write_text(text)
        request.addfinalizer(lambda name=name: sys.modules.pop(name, None))
    request.addfinalizer(lambda: REGISTRY.pop("heir", None))
    monkeypatch.syspath_prepend(tmp_path)
    kind = importlib.import_module("child_plugin").Heir
    world = load(CLEAN + 'heir = { victim = "sheet", mesh = "meshes/tunic.obj", price = 3, weight = 2 }')
    heir = world.component_for_entity(1, kind)
    assert (heir.victim, heir.price, repr(heir.weight)) == (1, 3, "2.0")
    assert heir.mesh.read_text() == SQUARE


def test_an_array_can_come_from_a_file(load, tmp_path):
    np.save(tmp_path / "hill.npy", np.eye(3))
    world = load(CLEAN + '[entities.hill]\nheightfield_collider = { heights = "hill.npy", size = [1, 1] }')
    assert np.array_equal(world.component_for_entity(2, ec.HeightfieldCollider).heights, np.eye(3))


def test_changes_reach_fields_components_and_names_with_dots(load, tmp_path):
    load(CLEAN.replace("sheet", '"v1.2 sheet"'))
    changes = {"v1.2 sheet.tearing.threshold": 0.3, "v1.2 sheet.drag": 2, "v1.2 sheet.pins": False, "world.dt": 0.5}
    scene = Scene(tmp_path / "scene.toml").changed(changes)
    world = scene.build()
    assert (world.component_for_entity(1, ec.Tearing).threshold, world.component_for_entity(1, ec.Drag).rate) == (
        0.3,
        2,
    )
    assert (world.get_component(ec.Pins), scene.frames()) == ([], 2)


def test_a_changed_field_outlasts_a_change_of_its_whole_component(scene):
    world = Scene(scene).changed({"sheet.fabric.density": 0.5, "sheet.fabric": "silk"}).build()
    assert world.component_for_entity(1, ec.Fabric) == ec.Fabric.preset("silk", density=0.5)


def test_values_on_the_command_line_need_no_quotes():
    values = toml_text.parse_values('.5, 1e-3, 7, True, Silk, "a,b", [1, 2], [top, left], meshes\\t.obj, inf')
    assert values == [0.5, 0.001, 7, True, "Silk", "a,b", [1, 2], ["top", "left"], "meshes\\t.obj", float("inf")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run missing.toml --out o", "missing.toml: No such file"),
        ("run tear.toml --out o --set shet.drag=1", "did you mean 'sheet'"),
        ("run tear.toml --out o --set sheet.tearing.treshold=1", "(as changed): unknown key 'treshold'"),
        ("run tear.toml --out o --set threshold", "KEY=VALUE"),
        ("run tear.toml --out tear.toml", "not a folder"),
        ("run tear.toml --out o --plugin nowhere", "no plug-in 'nowhere'"),
        ("run tear.toml --out o --plugin broken.py", "broken.py, line 1: ZeroDivisionError"),
        ("inspect tear.toml", "must end in"),
        ("plot .", "not a run folder"),
        ("sweep tear.toml --vary sheet.tering=1,2", "did you mean 'tearing'"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(scene, tmp_path, arguments, message):
    (tmp_path / "broken.py").write_text("1 / 0")
    printed = cli(*arguments.split(), status=1, cwd=tmp_path)
    assert message in printed and printed.startswith("error: ") and printed.count("\n") == 1
    assert {path.name for path in tmp_path.iterdir()} <= {"tear.toml", "broken.py", "__pycache__"}


def test_inspect_reports_size_pieces_repairs_and_units(tmp_path):
    (tmp_path / "cm.obj").write_text(
        "v 0 0 0\nv 80 0 0\nv 0 0 60\nv 0 9 0\nv 9 9 0\nv 0 9 9\nv 1 1 1\nf 1 2 3\nf 4 5 6\n"
    )
    printed = " ".join(cli("inspect", tmp_path / "cm.obj").split())
    for fact in ("80 x 9 x 60 m", "particles 6", "pieces 2", "unused vertices dropped: 1", "centimetres, scale = 0.01"):
        assert fact in printed
    assert "hint" not in cli("inspect", tmp_path / "cm.obj", "--scale", "0.01")


@pytest.mark.parametrize("mesh", [(), ("--mesh", "meshes/tunic.obj")])
def test_the_starter_runs_with_its_plug_in_and_is_never_overwritten(load, tmp_path, mesh):
    cli("new", "my cloth", *mesh, cwd=tmp_path)
    options = ("--plugin", "my cloth/my_plugin.py", "--set", "sheet.flutter.strength=5", "--frames", 8)
    cli("run", "my cloth/scene.toml", "--out", "run", *options, cwd=tmp_path)
    pushes = ec.open_run(tmp_path / "run").history("sheet")["push"]
    assert pushes == pytest.approx(5 * np.sin(4 * np.pi * np.arange(8) / 60))
    assert "exists already" in cli("new", "my cloth", status=1, cwd=tmp_path)


def test_a_bare_array_file_is_a_tearings_thresholds(tmp_path):
    np.save(tmp_path / "edges.npy", [0.1, 0.2, 0.3, 0.4])
    (tmp_path / "scene.toml").write_text('[entities.sheet]\ncloth = { grid = [2, 2] }\ntearing = "edges.npy"\n')
    tearing = ec.load_scene(tmp_path / "scene.toml").component_for_entity(1, ec.Tearing)
    assert tearing.threshold.tolist() == [0.1, 0.2, 0.3, 0.4]
