"""Peak memory of `ecs-cloth run`, for a short run and for one ten times as long."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

CLOTH = '[entities.sheet{0}]\ncloth = {{ grid = [8, 8], origin = [{1}, 0, 0] }}\nfabric = "knit"\npins = "top"\n'


def peak_megabytes(scene: Path, frames: int) -> float:
    command = [sys.executable, "-m", "ecs_cloth", "run", scene, "--out", scene.with_suffix(""), "--force"]
    process = subprocess.Popen([*command, f"--frames={frames}"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0
    return usage.ru_maxrss / 1024


def measure(cloths: int = 16) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        (scene := Path(folder) / "scene.toml").write_text("".join(CLOTH.format(k, 3 * k) for k in range(cloths)))
        peak_megabytes(scene, 2)  # compiling takes memory of its own
        return peak_megabytes(scene, 2_000), peak_megabytes(scene, 20_000)


if __name__ == "__main__":
    short, long = measure()
    print(f"2,000 frames: {short:.0f} MB; 20,000 frames: {long:.0f} MB; ratio {long / short:.2f}")
