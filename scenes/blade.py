"""A blade slashes a curtain that hangs from a rail."""

import ecs_cloth as ec
from components.rail import Rail
from scenes.output import parser, save
from systems.rail import HoldOnRail


def simulate() -> ec.World:
    world = ec.World()
    curtain, blade = ec.Cloth.grid(32, 32), ec.Blade((-0.05, -0.3, -0.3), (-0.05, 0.3, -0.3))
    world.create_entity(ec.Name("curtain"), curtain, Rail(curtain.select("top")), ec.Drag(3))
    world.create_entity(blade)
    world.add_system(HoldOnRail())
    for _ in range(20):
        blade.a += (0.035, 0, -0.01)
        blade.b += (0.035, 0, -0.01)
        world.step()
    world.run(seconds=1)
    return world


if __name__ == "__main__":
    save(parser(__doc__).parse_args().out, blade=ec.plot.picture(simulate(), azimuth=-75, elevation=10))
