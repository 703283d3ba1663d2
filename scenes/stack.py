"""A heavy ball falls through three stacked sheets."""

import ecs_cloth as ec
from scenes.output import parser, save


def simulate(seconds: float = 0.45) -> ec.World:
    world = ec.World()
    for name, height in (("upper", 0.9), ("middle", 0.6), ("lower", 0.3)):
        world.create_entity(
            ec.Name(name),
            ec.Cloth.grid(24, 24, size=(0.7, 0.7), origin=(-0.35, -0.35, height), v=(0, 1, 0)),
            ec.Pins("top", "bottom", "left", "right"),
            ec.Tearing(0.06, toughness=1),
        )
    world.create_entity(ec.SphereCollider((0.01, 0, 1.05), 0.09, friction=0.1), ec.RigidBody(10, (0, 0, -3)))
    world.create_entity(ec.PlaneCollider())
    world.run(seconds=seconds)
    return world


if __name__ == "__main__":
    out, world = parser(__doc__).parse_args().out, simulate()
    save(out, stack=ec.plot.picture(world, color="style", elevation=20), stack_strain=ec.plot.strain_history(world))
