import contextlib
import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest

import ecs_cloth as ec

from .helpers import cli, command, table, wait_for

# Each case leaves its process id in a folder, and then waits there for leave to go on.
GATE = """
import os, pathlib, time

def plugin(world):
    if folder := os.environ.get("GATE"):
        pathlib.Path(folder, f"{os.getpid()}.pid").touch()
        while not pathlib.Path(folder, "open").exists():
            time.sleep(0.05)
"""


def test_a_row_says_what_that_scene_alone_does(scene):
    rows = ec.sweep(scene, {"sheet.tearing.threshold": np.array([0.2, 9]), "sheet.drag": [0, 3]}, workers=0)
    assert [(row["sheet.tearing.threshold"], row["sheet.drag"]) for row in rows] == [(0.2, 0), (0.2, 3), (9, 0), (9, 3)]
    world = ec.load_scene(scene)
    world.run(40)
    history = world.history("sheet")
    assert rows[0]["broken_total"] == history["broken_total"][-1] > 0 == rows[2]["broken_total"]
    assert rows[0]["first_tear_time"] == history["time"][np.argmax(history["broken_total"] > 0)]
    assert rows[0]["peak_strain"] == history["peak_strain_before_tear"].max()


def test_a_failed_case_stops_no_other_and_finished_ones_are_skipped(scene, tmp_path):
    printed = cli("sweep", scene, "--vary", "sheet.tearing.threshold=0.1,-1,0.3", status=1, cwd=tmp_path)
    assert "error: sheet.tearing.threshold=-1: " in printed
    first = table(tmp_path / "sweep" / "sweep.csv")
    assert [bool(row["error"]) for row in first] == [False, True, False]
    printed = cli("sweep", scene, "--vary", "sheet.tearing.threshold=0.1,0.2,0.3", "--workers", 0, cwd=tmp_path)
    assert "1 of 3 cases to run" in printed
    assert table(tmp_path / "sweep" / "sweep.csv")[::2] == first[::2]
    assert (tmp_path / "sweep" / "sweep.png").stat().st_size > 10_000
    assert "1 of 1" in cli(
        "sweep", scene, "--vary", "sheet.tearing.threshold=0.1", "--frames", 3, "--workers", 0, cwd=tmp_path
    )


@pytest.mark.parametrize("kill", [False, True])
def test_a_cluster_gives_the_serial_table_even_if_a_worker_is_killed(scene, tmp_path, kill):
    away = tmp_path / "workers"
    away.mkdir()
    (tmp_path / "gate.py").write_text(GATE)
    (tmp_path / "flap.obj").write_text("v 3 0 0\nv 4 0 0\nv 3 1 0\nf 1 2 3\n")
    scene.write_text(scene.read_text() + '[entities.flap]\ncloth = "flap.obj"\npins = [0, 1]\n')
    arguments = ("sweep", scene, "--vary", "sheet.tearing.threshold=.1,.2,.3,.4,.5,.6", "--plugin", "gate.py", "--out")
    cli(*arguments, "serial", "--workers", 0, cwd=tmp_path)

    with contextlib.ExitStack() as stack:

        def launch(line, **options):
            process = stack.enter_context(subprocess.Popen(line, stderr=subprocess.DEVNULL, **options))
            stack.callback(process.kill)
            return process

        dask, card = (sys.executable, "-m", "dask"), away / "scheduler.json"
        common = (
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
            "--scheduler-file",
            card,
        )
        launch([*dask, "scheduler", "--port", "0", *common], cwd=away)
        address = json.loads(wait_for(lambda: card.exists() and card.read_text().endswith("}") and card.read_text()))[
            "address"
        ]
        for _ in range(2):
            launch(
                [*dask, "worker", "--nthreads", "1", "--no-nanny", *common], cwd=away, env={**os.environ, "GATE": away}
            )
        client = launch(command(*arguments, "cluster", "--scheduler", address), cwd=tmp_path)
        wait_for(lambda: len(list(away.glob("*.pid"))) == 2)
        (tmp_path / "flap.obj").unlink()
        if kill:
            os.kill(int(next(away.glob("*.pid")).stem), signal.SIGKILL)
        (away / "open").touch()
        assert client.wait(120) == 0
    assert (tmp_path / "cluster" / "sweep.csv").read_bytes() == (tmp_path / "serial" / "sweep.csv").read_bytes()
    assert len(table(tmp_path / "serial" / "sweep.csv")) == 12
