"""ecs-cloth, with tearing and measuring on; or one of `contact_scenes`, by its name."""

import contact_scenes

import ecs_cloth as ec


def _sheet(world, scene):
    if side := int(scene["side"]):
        cloth = ec.Cloth.grid(side, side, v=(0, 1, 0))
        cloth.place(scene["points"])
    else:
        cloth = ec.Cloth.from_mesh(scene["points"], scene["triangles"])
    entity = world.create_entity(cloth, ec.Fabric(density=0.2, stretch=5000), ec.Tearing())
    if len(scene["pinned"]):
        world.add_component(entity, ec.Pins(scene["pinned"]))
    if scene["self_contact"]:
        world.add_component(entity, ec.SelfCollision())
    if scene["floor"]:
        world.create_entity(ec.PlaneCollider())


def build(scene, **settings):
    world = ec.World(**settings)
    if "name" in scene:
        getattr(contact_scenes, str(scene["name"]))(world, *scene.get("arguments", ()))
    else:
        _sheet(world, scene)
    world.run(3)  # loads the kernels, some of which the first frame does not need
    world.reset()
    cloths = [cloth for _, cloth in world.get_component(ec.Cloth)]
    return world.step, lambda: cloths[0].positions if cloths else ()
