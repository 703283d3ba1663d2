"""Worlds in forked processes, in stray threads, beside esper, under a CPU quota, and with a failing cache."""

import os
import subprocess
import sys
import textwrap
import threading

import esper
import pytest
from esper import get_components

import ecs_cloth as ec
from ecs_cloth import ext
from ecs_cloth.core import threads

from .helpers import system


def python(code, cwd=None, **variables):
    """What a script prints, on either stream."""
    done = subprocess.run(
        [sys.executable, "-B", "-c", textwrap.dedent(code)],
        env=os.environ | variables,
        cwd=cwd,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    return done.stdout.strip()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
def test_a_child_forked_during_another_threads_frame_steps_worlds_of_its_own_and_its_parents():
    printed = python("""
        import os, threading, warnings, ecs_cloth as ec
        warnings.simplefilter("ignore", DeprecationWarning)
        inside, done = threading.Event(), threading.Event()
        class Pause(ec.System):
            def process(self, world, dt):
                inside.set(), done.wait()
        def large():
            world = ec.World(threads=2)
            world.create_entity(ec.Cloth.grid(48, 48), ec.Pins("top"))
            world.step()
            return world
        idle, busy = large(), ec.World()
        busy.add_system(Pause())
        threading.Thread(target=busy.step).start()
        inside.wait()
        if not os.fork():
            idle.step()
            try:
                busy.step()
            except RuntimeError as error:
                print(large().frame, idle.frame, error, flush=True)
            os._exit(0)
        done.set(), os.wait()
    """)
    assert printed == "1 2 cannot step inside a frame"


def test_a_world_steps_on_threads_after_the_main_thread_has_ended():
    printed = python("""
        import threading, ecs_cloth as ec
        def work():
            world.step()
            threading.main_thread().join()
            world.run(2)
            print(world.frame)
        world = ec.World(threads=2)
        world.create_entity(ec.Cloth.grid(48, 48), ec.Pins("top"))
        threading.Thread(target=work).start()
    """)
    assert printed == "3"


def test_a_host_keeps_its_esper_while_worlds_step_side_by_side_and_their_systems_see_their_own():
    meeting, seen = threading.Barrier(3, timeout=60), {}

    def look(world, _):
        meeting.wait()
        seen[world] = [name.value for _, (name,) in get_components(ec.Name)], esper.has_component(1, ec.Drag)
        meeting.wait()

    worlds = ec.World(), ec.World()
    for world, parts in zip(worlds, ([ec.Name("one")], [ec.Name("other"), ec.Drag(1)]), strict=True):
        world.create_entity(*parts)
        world.add_system(system(800, look))
    steppers = [threading.Thread(target=world.step) for world in worlds]
    try:
        esper.create_entity(ec.Name("host"))
        for stepper in steppers:
            stepper.start()
        meeting.wait()
        esper.create_entity(ec.Name("guest"))
        during = sorted(name.value for _, name in esper.get_component(ec.Name))
        meeting.wait()
        for stepper in steppers:
            stepper.join()
        assert during == sorted(name.value for _, name in esper.get_component(ec.Name)) == ["guest", "host"]
        assert [seen[world] for world in worlds] == [(["one"], False), (["other"], True)]
    finally:
        esper.clear_database()


def test_each_of_espers_queries_answers_in_a_system_as_esper_does_for_the_same_entities():
    def ask():
        return (
            [list(esper.get_entities()), esper.get_component(ec.Name), esper.get_component(ec.Collider)],
            [esper.get_components(ec.Name, ec.Drag), esper.components_for_entity(2)],
            [esper.component_for_entity(1, ec.Name), esper.has_components(2, ec.Name, ec.Drag)],
            [(esper.entity_exists(e), esper.try_component(e, ec.Drag)) for e in (1, 2, 3)],
            [esper.try_components(e, ec.Drag, ec.Name) for e in (1, 2, 3)],
        )

    world, answers = ec.World(), []
    world.add_system(system(800, lambda *_: answers.append(ask())))
    try:
        for parts in ([ec.Name("ball"), ec.SphereCollider((0, 0, 0), 1)], [ec.Name("slow"), ec.Drag(1)]):
            assert world.create_entity(*parts) == esper.create_entity(*parts)
        expected = ask()
    finally:
        esper.clear_database()
    world.step()
    assert answers == [expected]


@pytest.mark.parametrize(
    ("group", "files", "cores"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 1.5),
        ("0::/", {"cpu.max": "max 100000"}, float("inf")),
        ("0::/pods/one", {"pods/cpu.max": "200000 100000", "pods/one/cpu.max": "400000 100000"}, 2),
        (
            "3:cpu,cpuacct:/docker/id",
            {"cpu,cpuacct/cpu.cfs_quota_us": "50000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            0.5,
        ),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, float("inf")),
        (None, {}, float("inf")),
    ],
)
def test_the_default_thread_count_keeps_within_a_containers_quota(group, files, cores, tmp_path, monkeypatch):
    texts = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (texts | ({"proc/self/cgroup": f"9:memory:/\n{group}"} if group else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert threads.cpu_quota(tmp_path) == cores
    monkeypatch.setattr(threads, "cpu_quota", lambda: cores)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert ext.state_of(ec.World()).threads == {0.5: 1, 1.5: 2, 2: 2}.get(cores, 64)


@pytest.mark.skipif(sys.platform == "win32", reason="no limit on file size")
def test_a_failed_or_damaged_cache_write_never_brings_back_old_code(tmp_path):
    def run(value, full_disk=False):
        (tmp_path / "helper.py").write_text(f"STEP = {value}")
        code = f"""
            import resource, mine
            if {full_disk}:
                resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
            print(mine.add(0.0), sum(mine.add.stats.cache_hits.values()))
        """
        return python(code, cwd=tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache"))

    source = "from ecs_cloth.kernels.jit import kernel\nfrom helper import STEP\n@kernel\ndef add(x): return x + STEP"
    (tmp_path / "mine.py").write_text(source)
    assert [run(1.0), run(2.0, full_disk=True), run(2.0), run(2.0)] == ["1.0 0", "2.0 0", "2.0 0", "2.0 1"]
    (code,) = (path for path in (tmp_path / "cache").rglob("*") if path.is_file())
    code.write_bytes(code.read_bytes()[:-100])
    assert run(2.0) == "2.0 0"


def test_without_the_compiler_the_package_imports_and_says_why_it_cannot_step():
    code = "import ecs_cloth as ec, ecs_cloth.fluid; print('imported', flush=True); ec.World().step()"
    lines = python(code, NUMBA_DISABLE_JIT="1").splitlines()
    assert lines[0] == "imported"
    assert lines[-1].startswith("RuntimeError: ecs-cloth cannot simulate while NUMBA_DISABLE_JIT is set")
