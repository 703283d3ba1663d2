"""A nicked sheet is pulled until it rips, and is filmed."""

import ecs_cloth as ec
from scenes.output import parser


def build(columns: int = 72, rows: int = 54) -> ec.World:
    world = ec.World()
    cloth = ec.Cloth.grid(columns, rows, size=(1, 0.75), origin=(-0.5, 0, 1))
    fabric, tearing = ec.Fabric.preset("cotton", stretch=1000), ec.Tearing(0.08, toughness=0.5)
    sheet = world.create_entity(ec.Name("sheet"), cloth, fabric, tearing, ec.Drag(2))
    cloth.cut((0, 0, 1.1), (0, 0, 0.9))
    for side, way in (("left", -1), ("right", 1)):
        x = 0.52 * way
        bar = ec.CapsuleCollider((x, 0, 0.2), (x, 0, 1.05), 0.019)
        swing = ec.Motion({0: (x, 0, 0.625), 2.4: (x + 0.035 * way, 0, 0.625)}, {0: (0, 0, 0), 2.4: (0, 0.06 * way, 0)})
        world.create_entity(bar, ec.Attach(sheet, side), swing)
    world.create_entity(ec.Wind((0, 1.5, 0), gust=0.3))
    world.create_entity(ec.PlaneCollider())
    return world


if __name__ == "__main__":
    (out := parser(__doc__).parse_args().out).mkdir(parents=True, exist_ok=True)
    ec.plot.animate(
        build(), out / "rip.gif", seconds=1.9, speed=0.5, limits=(0, 0.06), elevation=12, azimuth=-75, size=(960, 540)
    )
    print(f"Wrote {out / 'rip.gif'}")
