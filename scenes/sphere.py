"""A sphere rises through a sheet that is held all round."""

import ecs_cloth as ec
from scenes.output import parser, save


class Rise(ec.System):
    priority = ec.Priority.FRAME_START

    def process(self, world: ec.World, dt: float) -> None:
        for _, sphere in world.get_component(ec.SphereCollider):
            sphere.center[2] += 0.12 * dt


def simulate() -> ec.World:
    world = ec.World()
    world.create_entity(
        ec.Name("sheet"),
        ec.Cloth.grid(48, 48, origin=(-0.5, -0.5, 1), v=(0, 1, 0)),
        ec.Fabric.preset("cotton"),
        ec.Pins("top", "bottom", "left", "right"),
        ec.Tearing(threshold=0.08, toughness=1),
    )
    world.create_entity(ec.SphereCollider(center=(0.02, 0.01, 0.8), radius=0.2, friction=0.1))
    world.add_system(Rise())
    world.run(seconds=2)
    return world


if __name__ == "__main__":
    out, world = parser(__doc__).parse_args().out, simulate()
    save(out, sphere=ec.plot.picture(world, elevation=35), sphere_strain=ec.plot.strain_history(world))
