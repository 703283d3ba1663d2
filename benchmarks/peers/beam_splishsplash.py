"""SPlisHSPlasH's elastic particles on the cantilever: `python beam_splishsplash.py METHOD ACROSS DT THREADS END`.

It has y up. Prints the seconds that it took, and then the sag of the last layer in each step.
"""

import ctypes
import json
import os
import sys
import tempfile
import time
from pathlib import Path

method, across, dt, threads, end = (
    kind(word) for kind, word in zip((str, int, float, int, float), sys.argv[1:], strict=True)
)
os.environ["OMP_NUM_THREADS"] = str(threads)
if sys.platform == "linux":
    ctypes.CDLL("libGL.so.1")  # its wheel crashes unless this comes first

import numpy as np  # noqa: E402
import pysplishsplash as sph  # noqa: E402

spacing = 0.04 / across
number, name = {"peer": (2, "Peer et al. 2018"), "kugelstadt": (3, "Kugelstadt et al. 2021")}[method]
solid = {"youngsModulus": 1e7, "poissonsRatio": 0.3, "fixedBoxMin": [-1] * 3, "fixedBoxMax": [0, 1, 1]}
solid["alpha"] = 0.1 * (method == "kugelstadt")  # against zigzags; Peer's is explicit, and diverges with it
# As in its own beam scene, the pressure solver is the cheapest, and does nothing.
stepping = {"simulationMethod": 0, "WCSPH": {"stiffness": 0, "exponent": 1}, "timeStepSize": dt, "cflMethod": 0}
lower, upper = np.array([-2 * spacing, 0, 0]) - spacing / 2, np.array([0.32, 0.04, 0.04]) + spacing / 2
scene = {
    "Configuration": {"particleRadius": spacing / 2, "gravitation": [0, -9.81, 0], "enableZSort": False, **stepping},
    "Materials": [{"id": "Fluid", "density0": 1000, "viscosityMethod": 0, "elasticityMethod": number, name: solid}],
    "FluidBlocks": [{"denseMode": 0, "start": lower.tolist(), "end": upper.tolist()}],
}
with tempfile.TemporaryDirectory() as folder:
    (Path(folder) / "beam.json").write_text(json.dumps(scene))
    simulator = sph.Exec.SimulatorBase()
    simulator.init(sceneFile=f"{folder}/beam.json", useGui=False, useCache=False, outputDir=folder, stopAt=dt / 2)
    simulator.initSimulation()
    beam = sph.Simulation.getCurrent().getFluidModel(0)
    count = beam.numActiveParticles()
    assert count == (8 * across + 2) * across**2, count
    rest = np.array(beam.getFieldBuffer("position"))[:count]
    simulator.runSimulation()  # factorises, and takes one step
    simulator.setValueFloat(simulator.STOP_AT, 1e6)
    tip, taken, sags = rest[:, 0] > 0.32 - spacing, 0.0, []
    for _ in range(1, round(end / dt)):
        began = time.perf_counter()
        simulator.timeStepNoGUI()
        taken += time.perf_counter() - began
        sags.append((rest - np.array(beam.getFieldBuffer("position"))[:count])[tip, 1].mean())
    simulator.cleanup()
print("RESULT", taken, *sags, "END")
