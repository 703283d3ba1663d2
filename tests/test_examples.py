"""The scenes, the plug-ins, the demo and the code in the docs all run, and show what they claim."""

import csv
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ecs_cloth as ec
from components.fatigue import Fatigue
from ecs_cloth import fluid
from scenes import (
    balloon,
    banner,
    blade,
    classic,
    cushion,
    dye,
    eddies,
    fatigue,
    fire,
    flag,
    fountain,
    gate,
    hill,
    laundry,
    pier,
    pond,
    rip,
    river,
    slit,
    sphere,
    splash,
    stack,
    thresholds,
    throttle,
    towel,
    tunic,
)
from systems.fatigue import plugin as fatigue_plugin
from validation.crossings import crossings, merged

from .helpers import HAS_USD, chain, cli, frozen

ROOT = Path(__file__).parents[1]


def blocks(page, kind):
    return re.findall(rf"```{kind}\n(.*?)```", page.read_text("utf-8"), re.S)


PAGES = [
    page
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
    if blocks(page, "python") or blocks(page, "sh tested")
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_and_the_commands_in_the_docs_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for block in blocks(page, "toml"):
        (tmp_path / "scene.toml").write_text(block)
    namespace = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), namespace)
    assert not blocks(page, "python") or namespace["world"].frame > 0
    for line in "".join(blocks(page, "sh tested")).splitlines():
        if line.startswith("ecs-cloth export") and not HAS_USD:
            continue  # to USD, and usd-core has no build for this Python
        assert "Wrote" in cli(*shlex.split(line, comments=True)[1:], cwd=tmp_path)


def test_the_sphere_tears_the_sheet():
    history = sphere.simulate().history("sheet")
    first = np.argmax(history["broken_total"] > 0)
    assert first > 0 and history["peak_strain"][:first].max() <= 0.08 < history["peak_strain_before_tear"].max()


def test_a_weaker_sheet_tears_sooner_and_the_strong_one_holds():
    world = thresholds.simulate()
    weak, middling, strong = ((world.history(name)["broken_total"] == 0).sum() for name in thresholds.THRESHOLDS)
    assert weak < middling < strong == world.frame


def test_the_throttle_lets_one_edge_go_a_frame():
    most = [np.diff(throttle.simulate(limit).history()["broken_total"]).max() for limit in (None, 1)]
    assert most[0] > most[1] == 1


def test_the_classic_sheet_has_its_anchors(tmp_path):
    assert len(classic.simulate().component_for_entity(1, ec.Pins).indices) == 32 + 2
    command = [sys.executable, "-m", "scenes.classic", "--anchors", "top", "center", "--out", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True)
    assert (tmp_path / "classic.png").stat().st_size > 10_000


def test_the_blade_slashes_the_curtain_without_parting_it():
    curtain = blade.simulate().component_for_entity(1, ec.Cloth)
    assert (~curtain.live).sum() > 20
    assert curtain.pieces().max() == 0


def test_fire_burns_through_live_edges_and_stops_at_a_cut():
    world = fire.build()
    banner = world.component_for_entity(world.entity("banner"), ec.Cloth)
    banner.cut_plane((0.6, 0, 0), (1, 0, 0))
    beyond = banner.positions[:, 0] > 0.6
    world.run(seconds=3)
    assert not world.particles["burnt"][beyond].any()
    ash = world.particles["burnt"] == 1
    assert ash.sum() > 300
    assert not ash[banner.edges].any()


def test_fatigue_weakens_yields_and_breaks_at_its_stated_rates():
    world, _ = frozen(cloth := chain([0.005, 0.06, 0.35]), Fatigue(endurance=0.01, rate=10, yield_strain=0.08))
    world.add_plugin(fatigue_plugin)
    world.run(seconds=1)
    assert world.edges["damage"][:2] == pytest.approx([0, 0.5])
    assert cloth.stiffness_scale[:2] == pytest.approx([1, 0.3**0.5])
    assert cloth.rest_lengths == pytest.approx([1, 1, 1.25])
    world.run(seconds=0.5)
    assert cloth.live.tolist() == [True, True, False]


def test_the_strap_wears_out_below_its_threshold():
    world = fatigue.build()
    world.run(seconds=3)
    assert world.history()["broken_total"][-1] > 0
    assert world.component_for_entity(world.entity("strap"), ec.Tearing).broken_total == 0


def test_the_gale_shreds_the_flag():
    history = flag.simulate().history("flag")
    assert history["broken_total"][0] == 0 and history["broken_total"][-1] > 50


def test_the_ropes_hold_the_banner_up():
    world = banner.simulate(seconds=0.5)
    assert world.component_for_entity(1, ec.Cloth).positions[:, 2].min() > 1.1
    assert all(np.linalg.norm(tie.force) > 0.1 for _, tie in world.get_component(ec.Tie))


def test_the_cushion_swells_until_its_seam_bursts():
    cushion.inflate(world := cushion.build(), until=10_000)
    assert not world.component_for_entity(1, ec.Seam).intact.all()
    assert np.ptp(world.particles.position[:, 2]) > 0.2


def test_the_ball_goes_through_all_three_sheets():
    world = stack.simulate()
    assert all(history["broken_total"][-1] > 0 for history in world.history().cloths.values())
    assert world.get_component(ec.SphereCollider)[0][1].center[2] < 0.15


@pytest.mark.parametrize(("example", "seconds"), [(laundry, 0.5), (towel, 2.0), (tunic, 0.5)])
def test_a_scene_of_layers_ends_with_no_crossing(example, seconds):
    points, faces = merged(*((c.positions, c.faces) for _, c in example.simulate(seconds).get_component(ec.Cloth)))
    _, first, same = np.unique(points.round(4), axis=0, return_index=True, return_inverse=True)  # a stitch is one point
    assert crossings(points[first], same[faces]) == 0


@pytest.mark.parametrize(
    ("name", "plugins", "twin"),
    [
        ("sphere", (), sphere.simulate),
        ("thresholds", (), thresholds.simulate),
        ("classic", (), classic.simulate),
        ("stack", (), lambda: stack.simulate(0.08)),
        ("blade", ["systems.rail"], blade.simulate),
        ("fire", ["systems.fire"], lambda: ran(fire.build(), 80)),
    ],
)
def test_a_scene_file_does_what_its_python_twin_does(name, plugins, twin):
    expected = twin()
    world = ran(ec.load_scene(ROOT / "scenes" / f"{name}.toml", plugins), expected.frame)
    torn = world.history()["broken_total"]
    if name in ("sphere", "blade"):  # a Motion rounds otherwise than a sum of steps
        assert torn[-1] == pytest.approx(expected.history()["broken_total"][-1], rel=0.3)
        assert np.argmax(torn > 0) == np.argmax(expected.history()["broken_total"] > 0)
    else:
        assert np.array_equal(world.particles.position, expected.particles.position)


def test_the_laundry_scene_file_lands_on_its_ring():
    world = ran(ec.load_scene(ROOT / "scenes" / "laundry.toml", ["components.torus"]), 18)
    assert world.get_component(ec.Collider)[1][1].force[2] < 0


@pytest.mark.parametrize("name", ["curtain", "tarpaulin", "dipping", "paddle"])
def test_a_wet_scene_file_starts_and_its_water_moves(name):
    assert ran(ec.load_scene(ROOT / "scenes" / f"{name}.toml"), 2).history("water")["kinetic_energy"][-1] > 0


def test_water_bends_the_gate_and_the_sheet_lands_on_the_cushion():
    world = ran(gate.build(spacing=0.008), 2)
    rubber = world.component_for_entity(world.entity("gate"), ec.Cloth)
    assert rubber.velocities[:, 0].mean() > 0 and len(gate.figure_of(world).axes[0].child_axes) == 1
    world = ran(ec.load_scene(ROOT / "scenes" / "jelly.toml"), 6)
    sheet = world.component_for_entity(world.entity("sheet"), ec.Cloth)
    assert 0.118 < sheet.positions[sheet.select("center"), 2] < 0.124  # from 0.125, onto a top at 0.12


@pytest.mark.parametrize(
    ("scene", "spacing", "entity", "column"),
    [
        (splash, 0.03, "water", "kinetic_energy"),
        (dye, 0.025, "vat", "solute"),
        (eddies, 0.02, "water", "solute"),
        (pond, 0.1, "pond", "volume"),
        (slit, 0.025, "refined", "mass"),
    ],
)
def test_the_wet_films_begin(scene, spacing, entity, column):
    assert ran(scene.build(spacing), 2).history(entity)[column][-1] > 0


def test_the_current_drags_the_pier_and_the_banner():
    world = ran(pier.build(spacing=0.04), 6)
    assert world.history("pier")["drag"].sum() > 0 and world.history("banner")["drag"].sum() > 0
    assert len(pier.figure_of(world).axes) == 3


def test_the_balloon_bursts():
    (world := balloon.build(spacing=0.02)).run(seconds=0.055)
    assert world.history("balloon")["broken_total"][-1] > 0


def test_the_nicked_sheet_rips_down_its_middle():
    ((_, cloth),) = ran(rip.build(24, 18), 170).get_component(ec.Cloth)
    lost = cloth.run_state.shape.points[cloth.all_edges[~cloth.live]].mean(axis=1)
    assert np.abs(lost[:, 0]).max() < 0.1 and lost[:, 2].min() < 0.5


def test_the_dome_bears_the_water_that_is_poured_on_it():
    assert ran(fountain.build(spacing=0.02), 20).get_component(ec.MeshCollider)[0][1].force[2] < -1


@pytest.mark.parametrize("example", [river, hill])
def test_soil_is_carried_downhill(example):
    ((_, (ground, soil)),) = ran(example.build(spacing=0.025), 150).get_components(
        ec.HeightfieldCollider, fluid.Erodible
    )
    cut, filled = (np.average(ground.heights, weights=np.maximum(way * soil.change, 0)) for way in (-1, 1))
    assert filled < cut


def ran(world, frames):
    world.run(frames)
    return world


def demo(*arguments, cwd):
    command = [sys.executable, "-m", "ecs_cloth", "demo", *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, encoding="utf-8")


def test_the_demo_prints_what_its_table_holds(tmp_path):
    printed = demo("--out", "a folder", cwd=tmp_path).stdout
    assert sorted(path.name for path in (tmp_path / "a folder").iterdir()) == ["history.csv", "scene.png", "strain.png"]
    with (tmp_path / "a folder" / "history.csv").open() as file:
        last = {row["entity"]: row["broken_total"] for row in csv.DictReader(file)}
    assert len(last) == 3
    for name, torn in last.items():
        assert int(torn) > 0
        assert re.search(rf"{name} +[\d.]+% +{torn}\b", printed)


def test_the_demo_says_so_if_it_cannot_write(tmp_path):
    (tmp_path / "taken").touch()
    result = demo("--out", "taken", cwd=tmp_path)
    assert (result.returncode, result.stderr.strip()) == (1, "error: cannot write to taken: File exists")
