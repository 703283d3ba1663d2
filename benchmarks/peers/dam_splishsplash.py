"""SPlisHSPlasH's DFSPH on the dam break: `python dam_splishsplash.py ACROSS DT THREADS START END`. It has y up.

Prints the seconds that it took from START to END, its mean compression, and the particles that escaped.
"""

import ctypes
import json
import os
import sys
import tempfile
import time
from pathlib import Path

across, dt, threads, start, end = (
    kind(word) for kind, word in zip((int, float, int, float, float), sys.argv[1:], strict=True)
)
os.environ["OMP_NUM_THREADS"] = str(threads)
if sys.platform == "linux":
    ctypes.CDLL("libGL.so.1")  # its wheel crashes unless this comes first

import numpy as np  # noqa: E402
import pysplishsplash as sph  # noqa: E402

spacing, tank = 0.5 / across, np.array([2, 1.5, 0.5])
margin = 0.6 * spacing  # with its wall particles any nearer, the first row is over-dense
corners = np.where(np.indices((2, 2, 2)).reshape(3, -1).T, tank + margin, -margin)
sides = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]) + 1
solver = {"minIterations": 2, "maxIterations": 100, "maxError": 0.1, "maxIterationsV": 100, "maxErrorV": 0.1}
stepping = {"simulationMethod": 4, "timeStepSize": dt, "cflMethod": 0, "boundaryHandlingMethod": 0}
scene = {
    "Configuration": {
        "particleRadius": spacing / 2,
        "gravitation": [0, -9.81, 0],
        **stepping,
        "DFSPH": {**solver, "enableDivergenceSolver": True},
    },
    "Materials": [
        {
            "id": "Fluid",
            "density0": 1000,
            "viscosityMethod": 1,
            "Standard viscosity": {"viscosity": 1e-3, "viscosityBoundary": 0},
        }
    ],
    "RigidBodies": [{"geometryFile": "tank.obj", "isDynamic": False, "isWall": True, "samplingMode": 1}],
    "FluidBlocks": [
        {"denseMode": 0, "start": [-spacing / 2] * 3, "end": [side + spacing / 2 for side in (0.5, 1, 0.5)]}
    ],
}
with tempfile.TemporaryDirectory() as folder:
    with (Path(folder) / "tank.obj").open("w") as file:
        np.savetxt(file, corners, "v %.9f %.9f %.9f")
        np.savetxt(file, sides[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3), "f %d %d %d")
    (Path(folder) / "dam.json").write_text(json.dumps(scene))
    simulator = sph.Exec.SimulatorBase()
    simulator.init(sceneFile=f"{folder}/dam.json", useGui=False, useCache=False, outputDir=folder, stopAt=dt / 2)
    simulator.initSimulation()
    simulator.runSimulation()  # builds the walls, and takes one step
    simulator.setValueFloat(simulator.STOP_AT, 1e6)
    water, taken, squeezes = sph.Simulation.getCurrent().getFluidModel(0), 0.0, []
    count = water.numActiveParticles()
    assert count == 2 * across**3
    for number in range(1, round(end / dt)):
        began = time.perf_counter()
        simulator.timeStepNoGUI()
        if number >= round(start / dt):
            taken += time.perf_counter() - began
            squeezes.append(np.maximum(np.array(water.getFieldBuffer("density"))[:count] / 1000 - 1, 0).mean())
    points = np.array(water.getFieldBuffer("position"))[:count]
    escaped = int(((points < -margin) | (points > tank + margin)).any(axis=1).sum())
    simulator.cleanup()
print("RESULT", taken, np.mean(squeezes), escaped)
