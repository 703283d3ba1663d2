"""Users' own kernels."""

import subprocess
import sys
import textwrap
import types

import numpy as np
import pytest

import ecs_cloth as ec
from ecs_cloth import ext
from ecs_cloth.kernels.cache import _ingredients

from .helpers import hung, system


@ext.kernel
def nothing(cycle, cloth):
    pass


@ext.kernel
def lift(cycle, cloth, acceleration):
    for particle in range(len(cloth.mass)):
        cloth.force[2, particle] += cloth.mass[particle] * acceleration


@ext.kernel
def stray(cycle, cloth):
    cloth.mass[len(cloth.mass)] = 0.0


@ext.kernel
def mistyped(cycle, cloth):
    cloth.weight[0] = 0.0


def compiled(kernel, *more, priority=450):
    def kernel_for(self, world, entity):
        return kernel, (ext.arrays(world.component_for_entity(entity, ec.Cloth)), *more)

    return type(
        "Mine", (ext.CompiledSystem,), {"priority": priority, "requires": (ec.Cloth,), "kernel_for": kernel_for}
    )()


@pytest.mark.parametrize("idle", [lambda: compiled(nothing), lambda: system(450, lambda *_: None)])
def test_an_idle_constraint_leaves_the_physics_as_it_was(idle):
    def swung(*systems):
        world = ec.World()
        cloth = hung(world, 20)
        world.create_entity(ball := ec.SphereCollider((0.25, 0.4, -0.5), 0.4))
        for own in systems:
            world.add_system(own)
        world.run(seconds=0.2)
        return cloth.positions.copy(), np.linalg.norm(ball.force)

    (plain, force), (other, other_force) = swung(), swung(idle())
    assert force > 0 and other_force == pytest.approx(force, rel=0.1)
    assert np.abs(plain - other).max() < 1e-3


def test_a_compiled_force_acts_in_every_cycle_and_adds_no_substep():
    world = ec.World()
    world.create_entity(cloth := ec.Cloth.grid(6, 6))
    world.add_system(compiled(lift, 11.81, priority=ec.Priority.FORCES))
    assert world.profile(30).substeps == 30
    assert cloth.velocities[:, 2] == pytest.approx(np.full(36, 2 * 0.5))


@pytest.mark.parametrize(
    ("kernel", "error", "message"),
    [(mistyped, TypeError, "(?s)Mine: its kernel mistyped does not compile.*weight"), (stray, IndexError, "Mine: its")],
)
def test_a_mistake_in_a_kernel_names_its_system(kernel, error, message):
    hung(world := ec.World())
    world.add_system(mine := compiled(kernel))
    with pytest.raises(error, match=message):
        world.step()
    world.remove_system(type(mine))
    world.step()
    assert np.isfinite(world.particles.position).all()


def test_a_compiled_system_compiles_alone_and_is_cached_until_it_is_edited(tmp_path):
    source = textwrap.dedent("""
        import ecs_cloth as ec
        from ecs_cloth import ext
        from numba.core import event

        @ext.kernel
        def hold(cycle, cloth):
            cloth.position[2, 0] = 0.25

        class Hold(ext.CompiledSystem):
            priority, requires = 350, (ec.Cloth,)

            def kernel_for(self, world, entity):
                return hold, (ext.arrays(cloth),)

        world = ec.World()
        world.create_entity(cloth := ec.Cloth.grid(4, 4, origin=(0, 0, 0.25)))
        world.add_system(Hold())
        with event.install_recorder("numba:compile") as seen:
            world.step()
        names = {own.data["dispatcher"].py_func.__name__ for _, own in seen.buffer}
        print(cloth.positions[0, 2], "hold" in names, "relax_grid" in names)
    """)

    def run(text):
        if text is not None:
            (tmp_path / "mine.py").write_text(text)
        done = subprocess.run([sys.executable, "mine.py"], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.split()

    assert run(source)[:2] == ["0.25", "True"]
    assert run(None) == ["0.25", "False", "False"]
    assert run(source.replace("= 0.25\n", "= 0.251\n")) == ["0.251", "True", "False"]


@ext.kernel
def recite(cycle, cloth, flag, small, nested, table):
    if cycle.end == 1.0:
        print(flag, small, nested[0], nested[1][0], nested[1][1], table[1, 0], table.shape[1])


def test_a_kernel_gets_each_kind_of_argument_whole_and_can_print(capsys):
    hung(world := ec.World())
    world.add_system(
        compiled(recite, True, np.int16(-3), (False, (np.float32(0.5), 2**40)), np.arange(12).reshape(3, 4).T)
    )
    world.step()
    assert capsys.readouterr().out.split() == ["True", "-3", "False", "0.5", str(2**40), "1", "3"]


def test_an_argument_that_a_kernel_cannot_take_is_named():
    hung(world := ec.World())
    world.add_system(compiled(lift, [1.0]))
    with pytest.raises(TypeError, match="Mine: .*arrays, real numbers, and tuples of those, not list"):
        world.step()


def test_the_cache_sees_a_constant_through_a_dotted_name():
    package, package.settings = types.ModuleType("project"), types.ModuleType("project.settings")
    package.settings.project = package

    def source(value):
        package.settings.RATE = value
        return list(_ingredients(eval("lambda: project.settings.RATE", {"project": package}), (), set()))

    assert source(1) != source(25)
