"""Water's surface, scene files and exports."""

import meshio
import numpy as np
import pytest
import trimesh

import ecs_cloth as ec
from ecs_cloth.fluid import Fluid
from ecs_cloth.fluid.surface import surface

from .helpers import HAS_USD, cli, sheet


def test_a_surface_holds_the_waters_volume_and_keeps_to_its_side_of_cloth():
    points, cloth = (
        Fluid.block((0, 0, 0), (0.3, 0.3, 0.2), 0.02).positions,
        sheet(9, 9, 0.06, origin=(-0.1, -0.1, 0.006), v=(0, 1, 0)),
    )
    free, held = (surface(points, 0.02, cloth.positions, faces) for faces in (cloth.faces[:0], cloth.faces))
    assert abs(trimesh.Trimesh(*free[:2]).volume) == pytest.approx(0.3 * 0.3 * 0.2, rel=0.1)
    assert free[0][:, 2].min() < 0.006 < held[0][:, 2].min()


WET_SCENE = """
[entities.tank]
box_collider = { center = [0.15, 0.06, 0.5], size = [0.3, 0.12, 1], inside = true }
[entities.water]
fluid = { block = [[0, 0, 0], [0.12, 0.12, 0.12]], spacing = 0.02 }
emitter = { center = [0.2, 0.06, 0.2], velocity = [0, 0, -1], radius = 0.02 }
[entities.bag]
cloth.vertices = [[0.02, 0.01, 0.4], [0.28, 0.01, 0.4], [0.1, 0.11, 0.4], [0.1, 0.05, 0.7]]
cloth.faces = [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]
pins = [0, 1, 2, 3]
[entities.contents]
fluid = { inside = "bag", spacing = 0.02 }
"""


def test_water_goes_from_a_scene_file_to_a_run_a_film_and_exports(tmp_path):
    (tmp_path / "wet.toml").write_text(WET_SCENE)
    cli("run", "wet.toml", "--out", "whole", "--frames", 6, cwd=tmp_path)
    for frames in (3, 6):
        cli("run", "wet.toml", "--out", "parts", "--frames", frames, "--resume", cwd=tmp_path)
    assert (tmp_path / "whole/history.csv").read_bytes() == (tmp_path / "parts/history.csv").read_bytes()
    run = ec.open_run(tmp_path / "parts")
    counts = [len(run.positions("water", frame)) for frame in run.frames]
    assert counts[0] == 216 < counts[-1] and run.history("water")["mass"] == pytest.approx(
        np.multiply(counts[1:], 0.008)
    )
    assert len(run.positions("contents")) > 10
    ec.plot.animate(run, tmp_path / "wet.gif")
    assert len(trimesh.load_scene(run.export(tmp_path / "wet.glb", frame=6)[0]).geometry["water"].faces) > 100
    run.export(tmp_path / "wet.pvd")
    particles = meshio.read(tmp_path / "wet_water_000006.vtu")
    assert len(particles.point_data["pressure"]) == counts[-1] and particles.point_data[
        "density"
    ].max() == pytest.approx(1000, rel=0.02)
    (row,) = (
        row for row in ec.sweep(tmp_path / "wet.toml", {"world.frames": [6]}, workers=0) if row["entity"] == "water"
    )
    assert row["final_mass"] == pytest.approx(counts[-1] * 0.008)


@pytest.mark.skipif(not HAS_USD, reason="usd-core has no build for this Python")
def test_usd_has_the_waters_surface(tmp_path):
    from pxr import Usd, UsdGeom

    (tmp_path / "wet.toml").write_text(WET_SCENE)
    run = ec.record_run(ec.load_scene(tmp_path / "wet.toml"), tmp_path / "run", frames=1)
    stage = Usd.Stage.Open(str(run.export(tmp_path / "wet.usd")[0]))
    points = np.array(UsdGeom.Mesh(stage.GetPrimAtPath("/Scene/water")).GetPointsAttr().Get(0))
    assert np.array([points.min(axis=0), points.max(axis=0)]) == pytest.approx(
        np.array([[0] * 3, [0.12] * 3]), abs=0.006
    )
