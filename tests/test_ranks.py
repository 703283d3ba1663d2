"""One run across real processes."""

import numpy as np
import pytest

import ecs_cloth as ec
from tests.helpers import check, cli
from validation import ranks as cases

pytestmark = pytest.mark.skipif(cases.MPIEXEC is None, reason="there is no mpiexec")

TROUBLE = """
import os, signal
import ecs_cloth as ec

class Trouble(ec.System):
    priority = 575

    def process(self, world, dt):
        if world.frame == 3 and os.environ.get("PMI_RANK") == os.environ.get("VICTIM", "none"):
            {action}

def plugin(world):
    world.add_system(Trouble())
"""


def dam(folder, frames=6, more=""):
    (scene := folder / "dam.toml").write_text(cases.DAM.format(frames=frames, spacing=0.05) + more)
    return scene


@pytest.mark.parametrize(
    ("ranks", "names"),
    [(2, ["cloth", "dfsph", "sealed"]), (3, ["cloth", "ball", "channel"]), (4, ["cloth", "sources"])],
)
def test_ranks_match_one(ranks, names):
    check(cases.match(ranks, *names))


def test_a_dam_break_loses_no_particle_and_stays_balanced():
    check(cases.dam_break(3, 0.05, 50))


@pytest.mark.parametrize(
    ("victim", "action", "message"),
    [
        (1, "raise ValueError('out of tea')", "error: on rank 1: "),
        (0, "raise ValueError('out of tea')", "out of tea"),
        (1, "os.kill(os.getpid(), signal.SIGKILL)", "Killed"),
    ],
)
def test_a_rank_that_fails_ends_the_run_which_resumes_on_another_number(tmp_path, monkeypatch, victim, action, message):
    scene, plugin = dam(tmp_path), tmp_path / "trouble.py"
    plugin.write_text(TROUBLE.format(action=action))
    monkeypatch.setenv("VICTIM", str(victim))
    status, printed = cases.run_scene(3, scene, "--plugin", plugin, "--checkpoint-every", 0)
    assert status and printed.count(message) == 1 and "Traceback" not in printed, printed
    assert printed.count("error:") <= 1 and "Abort" not in printed
    assert 0 < ec.open_run(tmp_path / "dam").frame <= 3
    monkeypatch.delenv("VICTIM")
    status, printed = cases.run_scene(1 + victim, scene, "--plugin", plugin, "--resume")
    assert not status and "Going on from frame" in printed, printed
    (alone := ec.load_scene(scene)).run(6)
    run = ec.open_run(tmp_path / "dam")
    assert run.history("water")["kinetic_energy"] == pytest.approx(alone.history("water")["kinetic_energy"], rel=1e-6)
    assert np.abs(run.positions("water") - alone.stores["water"].position).max() < 1e-5


def test_what_cannot_span_ranks_is_named_before_anything_is_written(tmp_path):
    status, printed = cases.run_scene(2, dam(tmp_path, more="[entities.how]\npressure_solver = { method = 'local' }"))
    assert status and printed.count("the local solver cannot span ranks") == 1
    assert not (tmp_path / "dam").exists()


def test_without_mpi4py_a_process_runs_by_itself(tmp_path, monkeypatch):
    (tmp_path / "mpi4py.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("PMI_SIZE", "2")
    assert "runs by itself" in cli("run", dam(tmp_path, 1), "--out", tmp_path / "out")


def test_each_rank_adds_to_the_limit_on_particles(tmp_path):
    (plugin := tmp_path / "limit.py").write_text("from ecs_cloth.fluid import filling\nfilling.MAX_PARTICLES = 400")
    scene = dam(tmp_path, 2)  # of 1,000
    status, printed = cases.run_scene(2, scene, "--plugin", plugin)
    assert status and printed.count("over the limit of 400 for each rank") == 1
    status, printed = cases.run_scene(3, scene, "--plugin", plugin)
    assert not status and len(ec.open_run(tmp_path / "dam").positions("water")) == 1000, printed
    tap = "[entities.tap]\nemitter = { center = [2, 0.125, 1], velocity = [0, 0, -3], radius = 0.1 }"  # 12 a frame
    status, printed = cases.run_scene(3, dam(tmp_path, 30, tap), "--plugin", plugin, "--force")
    assert status and printed.count("over the limit of 400 for each rank") == 1
    assert 1150 < len(ec.open_run(tmp_path / "dam").positions("water")) <= 1200
