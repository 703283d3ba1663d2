"""A lump of dye dissolves. A white towel is dipped in that, and then rinsed in the next vat."""

import ecs_cloth as ec
from ecs_cloth import fluid
from scenes.output import film


def build(spacing: float = 0.0125) -> ec.World:
    world = ec.World()
    world.add_plugin(fluid.plugin)
    world.create_entity(ec.BoxCollider((0.26, 0.075, 0.2), (0.52, 0.15, 0.4), inside=True))
    world.create_entity(ec.BoxCollider((0.26, 0.075, 0.075), (0.02, 0.15, 0.15)))
    for name, left in (("vat", 0.0), ("rinse", 0.27)):
        water = fluid.Fluid.block((left, 0, 0), (left + 0.25, 0.15, 0.125), spacing, carve=True)
        dye = fluid.Solute(1.5e-3, color="crimson", strength=40)
        world.create_entity(ec.Name(name), water, dye, ec.Style("lightskyblue", clarity=0.2))
    lump = ec.SphereCollider((0.12, 0.04, 0.03), 0.03)
    world.create_entity(lump, fluid.Soluble(mass=0.005, saturation=20, rate=0.03), ec.Style("darkred"))
    towel = ec.Cloth.grid(10, 14, (0.14, 0.17), (0.055, 0.1, 0.37))
    soaks = fluid.Absorbent(capacity=1, rate=6, retention=0.9)
    sheet = world.create_entity(ec.Name("towel"), towel, ec.Fabric(1.5, 300), soaks, ec.Style("white"), ec.Drag(4))
    heights = {0.8: 0.37, 1.6: 0.2, 2.8: 0.2, 3.4: 0.37, 4.2: 0.37, 5: 0.2, 6.4: 0.2, 7: 0.37}
    path = {time: (0.125 if time < 4 else 0.395, 0.1, height) for time, height in heights.items()}
    world.create_entity(ec.Attach(sheet, "top"), ec.Motion(path))
    return world


if __name__ == "__main__":
    film(__doc__, "dye", build(), 7.5, ec.Camera((0.42, -0.85, 0.45), (0.26, 0.075, 0.18), 30, (480, 380)))
