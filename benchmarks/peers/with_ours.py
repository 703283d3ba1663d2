"""ecs-cloth, with its default settings, and with tearing and measuring on."""

import ecs_cloth as ec


def build(scene, threads):
    if side := int(scene["side"]):
        cloth = ec.Cloth.grid(side, side, v=(0, 1, 0))
        cloth.place(scene["points"])
    else:
        cloth = ec.Cloth.from_mesh(scene["points"], scene["triangles"])
    world = ec.World(threads=threads)
    entity = world.create_entity(cloth, ec.Fabric(density=0.2, stretch=5000), ec.Tearing())
    if len(scene["pinned"]):
        world.add_component(entity, ec.Pins(scene["pinned"]))
    if scene["self_contact"]:
        world.add_component(entity, ec.SelfCollision())
    if scene["floor"]:
        world.create_entity(ec.PlaneCollider())
    world.step()  # loads the kernels
    world.reset()
    return world.step, lambda: cloth.positions
