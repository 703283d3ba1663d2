import csv
import subprocess
import sys
import time

import numpy as np
import pytest

import ecs_cloth as ec
from validation.garments import FOLDER

HAS_USD = sys.version_info < (3, 15)  # usd-core has no later build
needs_meshes = pytest.mark.skipif(not FOLDER.is_dir(), reason=f"no third-party meshes in {FOLDER}")


def sheet(columns=6, rows=5, spacing=1.0, **options):
    return ec.Cloth.grid(columns, rows, size=((columns - 1) * spacing, (rows - 1) * spacing), **options)


def hung(world, columns=10, *components, **options):
    cloth = ec.Cloth.grid(columns, columns, **{"size": (0.5, 0.5), "v": (0, 1, 0), **options})
    world.create_entity(cloth, ec.Pins("top"), *components)
    return cloth


def chain(strains):
    """Edges of rest length 1 in a row, stretched to these strains."""
    count = len(strains) + 1
    cloth = ec.Cloth.from_edges(np.arange(count)[:, None] * [1.0, 0, 0], [(k, k + 1) for k in range(count - 1)])
    cloth.positions[1:, 0] = np.cumsum(np.add(strains, 1))
    return cloth


def frozen(cloth, *components):
    """A world in which nothing moves the cloth."""
    world = ec.World(gravity=(0, 0, 0))
    return world, world.create_entity(cloth, ec.Springs(stiffness=0), *components)


def system(priority, action):
    """A system that calls `action(world, dt)`."""
    return type("Probe", (ec.System,), {"priority": priority, "process": lambda _, world, dt: action(world, dt)})()


def tears(world):
    events = []
    world.on(ec.EdgeTorn, events.append)
    return events


def pairs(events):
    return [(event.i, event.j) for event in events]


def check(results):
    assert results
    assert all(result.passed for result in results), results


def command(*arguments):
    return [sys.executable, "-m", "ecs_cloth", *map(str, arguments)]


def cli(*arguments, status=0, **options):
    """Run the command as a user would, and return all that it printed."""
    done = subprocess.run(command(*arguments), capture_output=True, text=True, encoding="utf-8", **options)
    printed = done.stdout + done.stderr
    assert done.returncode == status, printed
    assert "Traceback" not in printed
    return printed


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return result


def table(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def same_columns(one, other):
    return list(one) == list(other) and all(np.array_equal(one[name], other[name], equal_nan=True) for name in one)
