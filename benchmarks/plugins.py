"""What a system of one's own costs, and what a far island does, against a bare 48 x 48 cotton sheet on one thread."""

import ecs_cloth as ec
from components.strain_limit import StrainLimit
from ecs_cloth import ext
from systems.strain_limit import LimitStrain

from .common import in_turn, publish, seconds


class EmptyPython(ec.System):
    priority = ec.Priority.RELAX - 50

    def process(self, world, dt):
        pass


class Idle(EmptyPython):
    requires = (ec.Cloth, StrainLimit)


@ext.kernel
def nothing(cycle, cloth):
    pass


class EmptyCompiled(ext.CompiledSystem):
    priority, requires = ec.Priority.RELAX - 50, (ec.Cloth,)

    def kernel_for(self, world, entity):
        return nothing, (ext.arrays(world.component_for_entity(entity, ec.Cloth)),)


def frame_timer(system=None, *components, sheet=True, patch=False):
    world = ec.World(threads=1)
    if sheet:
        world.create_entity(ec.Cloth.grid(48, 48, v=(0, 1, 0)), ec.Fabric.preset("cotton"), ec.Pins("top"), *components)
    if patch:
        world.create_entity(ec.Cloth.grid(8, 8, (0.1, 0.1), (15, 0, 0.001), v=(0, 1, 0)), ec.Fabric(stretch=2e4))
        world.create_entity(ec.BoxCollider((15, 0, -0.1), (0.4, 0.4, 0.2)))
    if system is not None:
        world.add_system(system)
    world.run(5)
    return lambda: seconds(world.step, 4)


def main():
    sheet, patch = frame_timer(), frame_timer(sheet=False, patch=True)
    cases = {
        "A system whose `requires` no entity has": (frame_timer(Idle()), sheet),
        "An empty compiled constraint": (frame_timer(EmptyCompiled()), sheet),
        "The compiled strain limiter": (frame_timer(LimitStrain(), StrainLimit(0.001)), sheet),
        "An empty Python constraint": (frame_timer(EmptyPython()), sheet),
        "A small stiff patch on a box 15 m away, over the two apart": (
            frame_timer(patch=True),
            lambda: sheet() + patch(),
        ),
    }
    rows = []
    for name, pair in cases.items():
        added, bare, ratio = in_turn(*pair, rounds=15)
        rows.append((name, f"{1e3 * added:.3g} and {1e3 * bare:.3g}", f"{ratio:.2f}"))
    publish("plugins", ("Added", "ms a frame, with and without", "Ratio"), rows)
