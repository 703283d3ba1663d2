"""Step one simulator through a scene, in its own environment: `python drive.py NAME SCENE.npz OUT.npz SETTINGS`.

`with_NAME.build(scene, **settings)` gives a function that advances a frame and one that returns the positions.
Only the first is timed.
"""

import importlib
import json
import os
import sys
import time

import numpy as np

if __name__ == "__main__":
    name, source, target, settings = sys.argv[1], sys.argv[2], sys.argv[3], json.loads(sys.argv[4])
    os.environ["OMP_NUM_THREADS"] = str(settings["threads"])
    scene = dict(np.load(source))
    advance, positions = importlib.import_module(f"with_{name}").build(scene, **settings)
    seconds, frames = [], []
    for _ in range(int(scene["frames"])):
        began = time.perf_counter()
        advance()
        seconds.append(time.perf_counter() - began)
        frames.append(np.array(positions(), float))
    np.savez(target, seconds=seconds, positions=frames)
