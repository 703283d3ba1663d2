"""The fast paths give the same physics as the plain ones. Their speed is for `make bench`."""

import copy
import gc
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ecs_cloth as ec

from .helpers import cli, same_columns, sheet, system


@pytest.mark.parametrize("bend", [0, 1e-5, 1e-2])
def test_a_grid_that_threads_share_gets_the_bits_of_one_thread(bend):
    def simulate(threads):
        world, keep = ec.World(threads=threads), np.hypot(*(np.indices((101, 45)) - 20)) > 5
        cloth = ec.Cloth.grid(45, 101, size=(0.45, 1), v=(0, 1, 0), keep=keep)
        world.create_entity(cloth, ec.Fabric(stretch=500, bend=bend), ec.Pins("top", "left"), ec.Tearing(0.02))
        world.create_entity(
            ball := ec.SphereCollider((0.3, 0.6, -0.21), 0.2), ec.Motion([(0, ball.center), (1, (0.3, 0.6, 1))])
        )
        world.run(10)
        assert ball.force[2] < 0 and not cloth.live.all()
        return world, ball.force.tolist()

    (alone, force), *others = map(simulate, (1, 2, 5))
    for world, other_force in others:
        assert same_columns(alone.particles, world.particles) and same_columns(alone.history(), world.history())
        assert force == other_force


@pytest.mark.filterwarnings("ignore:substeps=. saves no cycles")
def test_cloths_that_are_solved_together_each_do_what_they_would_alone(material):
    def add(world, k):
        cloth = sheet(3 + k % 7, 3 + k % 4, origin=(100 * k, 0, 0), v=(0, 1, 0))
        return world.create_entity(cloth, material(), ec.Pins("top_corners"), ec.Tearing(0.004 * (1 + k)), ec.Drag(k))

    crowd = ec.World(substeps=2)
    entities = [add(crowd, k) for k in range(12)]
    crowd.run(25)
    assert 0 < sum(own["broken_total"][-1] > 0 for own in crowd.history().cloths.values()) < 12
    for k, entity in enumerate(entities):
        alone = ec.World(substeps=2)
        add(alone, k)
        alone.run(25)
        assert same_columns(alone.history(1), crowd.history(entity))
        peaks = (w.component_for_entity(e, ec.Tearing).peak_strain_last_step for w, e in ((alone, 1), (crowd, entity)))
        assert len(set(peaks)) == 1


def test_a_quiet_frame_calls_no_more_python_for_many_cloths_than_for_few(material):
    def calls(count):
        world, seen = ec.World(threads=1), []
        for k in range(count):
            world.create_entity(sheet(3, 3, origin=(100 * k, 0, 0)), material(), ec.Pins("top"), ec.Tearing(9))
        world.run(2)
        gc.collect()  # or the finalisers of earlier tests' objects may be counted
        sys.setprofile(lambda *_: seen.append(0))
        world.step()
        sys.setprofile(None)
        return len(seen)

    assert calls(100) == calls(2)


def test_a_slanted_grid_is_at_rest_as_it_was_made():
    world, cloth = ec.World(gravity=(0, 0, 0)), ec.Cloth.grid(9, 7, size=(1, 0.4), v=(0.6, 0.8, 0))
    world.create_entity(cloth)
    world.run(30)
    assert np.abs(cloth.velocities).max() < 1e-9


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda cloth: pickle.loads(pickle.dumps(cloth))])
def test_a_copied_cloth_has_memory_of_its_own(duplicate):
    (cloth := sheet()).positions[:] *= 1.5
    twin = duplicate(cloth)
    cloth.positions[:] *= 2
    assert (twin.strains, cloth.strains) == (pytest.approx(0.5), pytest.approx(2))


def test_a_profile_counts_frames_and_substeps_and_names_each_system(scene, tmp_path):
    world = ec.World(substeps=3)
    world.create_entity(sheet(), ec.Pins("top"))
    world.add_system(system(700, lambda *_: None))
    profile = world.profile(4)
    assert (world.frame, profile.frames, profile.substeps) == (4, 4, 12)
    assert set(profile.systems) == {type(each).__name__ for each in world.systems}
    assert 0 < sum(profile.systems.values()) < profile.seconds
    printed = cli("run", scene, "--out", tmp_path / "run", "--frames", 5, "--profile")
    assert "Relax" in printed and "4 frames, " in printed


def test_kernels_are_cached_even_if_the_package_cannot_be_written_to(tmp_path):
    package = shutil.copytree(
        Path(ec.__file__).parent, tmp_path / "ecs_cloth", ignore=shutil.ignore_patterns("__pycache__")
    )
    (package / "kernels" / "__pycache__").touch()  # no folder can be made there, even by root
    code = (
        "import ecs_cloth as ec; from ecs_cloth.kernels.jit import on_first_compile\n"
        "with on_first_compile(lambda: print('compiling')): ec.Cloth.grid(2, 2).pieces()"
    )
    environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path / "cache"), "HOME": str(tmp_path)}
    printed = [
        subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True)
        for _ in range(2)
    ]
    assert printed == ["compiling\n", ""]
