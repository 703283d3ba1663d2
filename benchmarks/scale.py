"""`Flip` and `Refine` against water that is fine everywhere; and time and memory across ranks."""

import re
import tempfile
from pathlib import Path

from ecs_cloth import fluid
from validation import ranks, sizes
from validation.water import dam

from .common import publish, seconds

WEIGH = """
import atexit, os, resource
from pathlib import Path

@atexit.register
def weigh():
    Path(__file__).with_name(f"{os.getpid()}.kb").write_text(str(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss))
"""


def flip_dam(*more):
    world = dam(32)[0]
    for component in more:
        world.add_component(1, component)
    return world


def two_sizes():
    rows = []
    for name, cheap, full, duration in (
        ("`Flip`: a dam break of 32,768", lambda: flip_dam(fluid.Flip()), flip_dam, 0.6),
        (
            "`Refine`: a slit under 46,080",
            lambda: sizes.slit_world(0.02, sizes.round_the_slit()),
            lambda: sizes.slit_world(0.01),
            0.3,
        ),
    ):
        times = []
        for world in (cheap(), full()):
            world.threads = 1
            world.run(3)
            times.append(seconds(lambda world=world, duration=duration: world.run(seconds=duration)) / duration)
        rows.append((name, *(f"{time:.1f}" for time in times), f"{times[1] / times[0]:.1f}"))
    publish("two-sizes", ("Scene, by its fine particles", "s for each s", "All fine", "Times as fast"), rows)


def across(count, spacing, frames):
    """What it printed, and each rank's peak memory in MB."""
    with tempfile.TemporaryDirectory() as folder:
        (scene := Path(folder, "dam.toml")).write_text(ranks.DAM.format(frames=frames, spacing=spacing))
        (plugin := Path(folder, "weigh.py")).write_text(WEIGH)
        more = "--plugin", plugin, "--set", "world.threads=1", "--profile"
        status, printed = ranks.run_scene(count, scene, *more)
        assert not status, printed
        return printed, [int(path.read_text()) / 1000 for path in Path(folder).glob("*.kb")]


def _profiled(printed):
    """The s in a frame, from the largest row of the profile."""
    ms, share = map(float, re.search(r"([\d.]+) +([\d.]+)%", printed.partition("SolvePressure")[2]).groups())
    return f"{ms / share / 10:.2f}"


def across_ranks(spacing=0.005):
    rows, bare, alone = [], min(across(2, 0.05, 1)[1]), None
    for count in (1, 2, 4):
        printed, peaks = across(count, spacing, 2)
        found = re.search(r"([\d.]+) s computing and ([\d.]+) s on ([\d,]+)", printed)
        alone = alone or max(peaks) - bare
        times = found.groups() if found else (_profiled(printed), 0, 0)
        rows.append((count, *times, *(f"{(peak - bare) / alone:.2f}" for peak in (min(peaks), max(peaks)))))
    heads = "Ranks", "Computing (s)", "Messages (s)", "Messages", "Least memory, over one rank's", "Most"
    publish("ranks", heads, rows)


def main():
    two_sizes()
    across_ranks()
