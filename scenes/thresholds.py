"""Three sheets, alike but for their thresholds, swing down from two corners."""

import ecs_cloth as ec
from scenes.output import parser, save

THRESHOLDS = {"weak": 0.01, "middling": 0.05, "strong": 0.25}


def simulate() -> ec.World:
    world = ec.World()
    world.create_entity(ec.PlaneCollider())
    for place, (name, threshold) in enumerate(THRESHOLDS.items()):
        world.create_entity(
            ec.Name(name),
            ec.Cloth.grid(32, 32, origin=(1.3 * place, 0, 1.4), v=(0, 1, 0)),
            ec.Fabric.preset("denim", stretch=2000),
            ec.Pins("top_corners"),
            ec.Drag(1.5),
            ec.Tearing(threshold, toughness=2.5),
        )
    world.run(seconds=2.5)
    return world


if __name__ == "__main__":
    out, world = parser(__doc__).parse_args().out, simulate()
    save(out, thresholds=ec.plot.picture(world, color="style"), thresholds_strain=ec.plot.strain_history(world))
