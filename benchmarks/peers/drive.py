"""Step one simulator through some scenes, in its own environment: `python drive.py NAME CASES.pickle OUT.npz`.

A case is a scene and its settings. `with_NAME.build(scene, **settings)` gives a function that advances a frame and one
that returns the positions. Only the first is timed. The cases take turns by the frame, so that drift hits them all.
"""

import importlib
import os
import pickle
import sys
import time
from pathlib import Path

import numpy as np

if __name__ == "__main__":
    name, source, target = sys.argv[1:]
    cases = [
        ({k: np.array(v) for k, v in scene.items()}, own) for scene, own in pickle.loads(Path(source).read_bytes())
    ]
    os.environ["OMP_NUM_THREADS"] = str(cases[0][1]["threads"])
    built = [importlib.import_module(f"with_{name}").build(scene, **settings) for scene, settings in cases]
    seconds, frames = np.zeros(len(cases)), [[] for _ in cases]
    for _ in range(count := int(cases[0][0]["frames"])):
        for k, (advance, positions) in enumerate(built):
            began = time.perf_counter()
            advance()
            seconds[k] += time.perf_counter() - began
            frames[k].append(np.array(positions(), float))
    np.savez(target, *frames, seconds=seconds / count)
